//! An ApplicationSet, without its generators, templates and annotations, which can be large.

use serde_json::Value;
use tagwright_guest::Code;
use tagwright_guest::syntax::pointer;
use tagwright_guest::writer::documents::{self, Node};
use tagwright_guest::{Document, Location, Problem};
use tagwright_template::{self as template, Error, Options, unknown};

use super::tree;

pub(super) struct Set {
    pub(super) document: Document,
    name: Value,
    pub(super) syntax: Syntax,
    pub(super) ignore_rules: Value,
    /// `create-only` or `create-delete`, under which an Application is never updated.
    pub(super) create_policy: Option<String>,
    pub(super) is_rolling: bool,
    /// Whose logins its git generators use. None: the template computes it.
    pub(super) project: Option<String>,
}

impl Set {
    pub(super) fn read(document: &Document) -> Result<Self, Problem> {
        let pointers = [
            "/metadata/name",
            "/spec/goTemplate",
            "/spec/goTemplateOptions",
            "/spec/ignoreApplicationDifferences",
            "/spec/syncPolicy/applicationsSync",
            "/spec/strategy/type",
            "/spec/template/spec/project",
        ];
        let mut found = documents::read_all(&pointers.map(|pointer| document.at(pointer))).into_iter();
        let mut next = || Ok::<_, Problem>(found.next().transpose()?.flatten().unwrap_or_default().json);
        let (name, is_go, options) = (next()?, next()? == true, next()?);
        let strict = tree::items(&options).last().is_some_and(|option| option == "missingkey=error");
        Ok(Self {
            document: document.clone(),
            name,
            syntax: if is_go { Syntax::Go { strict } } else { Syntax::Flat },
            ignore_rules: next()?,
            create_policy: next()?
                .as_str()
                .filter(|policy| ["create-only", "create-delete"].contains(policy))
                .map(Into::into),
            is_rolling: next()? == "RollingSync",
            project: next()?.as_str().filter(|project| !project.contains("{{")).map(Into::into),
        })
    }

    pub(super) fn name(&self) -> &str {
        tree::text(&self.name, "")
    }

    /// Something for which Argo CD generates nothing.
    pub(super) fn invalid(&self, at: &Location, why: impl std::fmt::Display) -> Problem {
        let message = format!("Argo CD cannot generate from the ApplicationSet {}: {why}", self.name());
        Problem::new(Code::InvalidApplicationset, message).at(at)
    }

    /// Renders every string and key of a part. An error leaves its best guess, and is noted once.
    pub(super) fn fill(
        &self,
        json: &Value,
        at: &Location,
        data: &template::Value,
        fault: &mut Option<Problem>,
    ) -> Value {
        let mut first = None;
        let filled = self.syntax.tree(json, "", data, &mut first);
        if let (None, Some((pointer, error))) = (&fault, first) {
            let raw = tree::text(json, &pointer);
            *fault = Some(match error {
                Error::Missing(key) => {
                    super::placeholder::missing_key(self, &key, raw).at(&at.descend(&pointer))
                }
                error => self.invalid(&at.descend(&pointer), error).help("correct the template"),
            });
        }
        filled
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Syntax {
    /// `{{key}}`, over parameters that are flat strings.
    Flat,
    Go {
        strict: bool,
    },
}

impl Syntax {
    pub(super) fn string(self, text: &str, data: &template::Value) -> Result<String, Error> {
        let parse_yaml = |text: &str| documents::parse(text).ok().map(|node| to_data(&node));
        match (self, data) {
            _ if !text.contains("{{") => Ok(text.to_owned()),
            (Self::Flat, template::Value::Map(parameters)) => template::substitute(text, parameters),
            (Self::Flat, _) => Ok(text.to_owned()),
            (Self::Go { strict }, _) => template::render(text, data, Options { strict, parse_yaml }),
        }
    }

    fn tree(
        self,
        json: &Value,
        at: &str,
        data: &template::Value,
        fault: &mut Option<(String, Error)>,
    ) -> Value {
        let string = |text: &str, fault: &mut Option<_>| match self.string(text, data) {
            Ok(text) => text,
            Err(Error::Unknown(what)) => unknown::mark(&what),
            Err(error) => {
                fault.get_or_insert((at.to_owned(), error));
                Self::Go { strict: false }.string(text, data).unwrap_or_else(|_| text.to_owned())
            }
        };
        match json {
            Value::String(text) => string(text, fault).into(),
            Value::Array(_) => tree::members(json)
                .map(|(key, item)| self.tree(item, &pointer::join(at, &key), data, fault))
                .collect(),
            Value::Object(entries) => {
                let entry = |(key, value): (&String, _)| {
                    (string(key, fault), self.tree(value, &pointer::join(at, key), data, fault))
                };
                Value::Object(entries.iter().map(entry).collect())
            }
            _ => json.clone(),
        }
    }
}

/// A document as data for templates. As everywhere, a number counts as its source text.
pub(super) fn to_data(node: &Node) -> template::Value {
    template::Value::from_json(&node.json, &|pointer| node.text(pointer))
}
