//! Reading a rule resource: each value comes with its location, so that a problem has a line.

use serde_json::Value;
use tagwright_facts::spelling::did_you_mean;
use tagwright_syntax::Code;
use tagwright_syntax::pointer;
use tagwright_syntax::settings::{Key, Type};

use super::{Setting, keys, near_miss, values};
use crate::documents::Location;
use crate::problem::{Finding, Problem};

/// A value that may be absent. Every scalar is a string of its source text.
#[derive(Clone)]
pub(super) struct Field<'a> {
    pub(super) value: &'a Value,
    pub(super) location: Location,
    /// What messages call it: its key, or that of the list which holds it.
    pub(super) name: &'a str,
}

impl<'a> Field<'a> {
    pub(super) fn get(&self, name: &'a str) -> Self {
        Self { value: &self.value[name], location: self.location.descend(&pointer::join("", name)), name }
    }

    pub(super) fn is_set(&self) -> bool {
        !self.value.is_null()
    }

    pub(super) fn origin(&self) -> Option<Location> {
        Some(self.location.clone())
    }

    /// `what` goes on from the field's name: "is missing".
    pub(super) fn invalid(&self, what: &str, help: impl Into<String>) -> Problem {
        Problem::new(Code::InvalidRule, format!("`{}` {what}", self.name)).help(help).at(self.origin())
    }

    /// Empty if it is absent.
    pub(super) fn text(&self) -> Result<&'a str, Problem> {
        match self.value {
            Value::Null => Ok(""),
            Value::String(text) => Ok(text.trim()),
            _ => Err(self.invalid("is a list or a map, not text", "write one value, in quotes")),
        }
    }

    pub(super) fn required(&self, example: &str) -> Result<&'a str, Problem> {
        match self.text()? {
            "" => Err(self.invalid("is missing", format!("add it, as in `{}: {example}`", self.name))),
            text => Ok(text),
        }
    }

    /// Kubernetes reads manifests as YAML 1.1, which has more words for a boolean than Go.
    pub(super) fn switch(&self) -> Result<Option<bool>, Problem> {
        let text = self.text()?;
        match text.to_ascii_lowercase().as_str() {
            "" => Ok(None),
            "y" | "yes" | "on" => Ok(Some(true)),
            "n" | "no" | "off" => Ok(Some(false)),
            _ => values::switch(text)
                .map(Some)
                .map_err(|_| self.invalid(&format!("cannot be `{text}`"), "write true or false")),
        }
    }

    pub(super) fn items(&self) -> Result<Vec<Self>, Problem> {
        let item =
            |(index, value)| Self { value, location: self.location.descend(&format!("/{index}")), ..*self };
        match self.value {
            Value::Null => Ok(Vec::new()),
            Value::Array(items) => Ok(items.iter().enumerate().map(item).collect()),
            _ => Err(self.invalid("is not a list", "start each item with `- `")),
        }
    }

    pub(super) fn entries(&self) -> Result<Vec<Self>, Problem> {
        match self.value {
            Value::Null => Ok(Vec::new()),
            Value::Object(map) => Ok(map.keys().map(|name| self.get(name)).collect()),
            _ => Err(self.invalid("does not hold a map", "write its fields as `KEY: VALUE`")),
        }
    }

    /// Warns of the fields of this map that are not `known`, and refuses one that promises a check or
    /// seems to hold updates back.
    pub(super) fn expect(&self, known: &[&str], findings: &mut Vec<Finding>) -> Result<(), Problem> {
        let mut strays = self.entries()?.into_iter().filter(|entry| !known.contains(&entry.name));
        strays.try_for_each(|stray| stray.unknown(known.iter().copied(), findings))
    }

    pub(super) fn unknown<'k>(
        &self,
        known: impl Iterator<Item = &'k str> + Clone,
        findings: &mut Vec<Finding>,
    ) -> Result<(), Problem> {
        if keys::sounds_like_assurance(&keys::kebab_case(self.name)) {
            return Err(self.unsupported());
        }
        let help = did_you_mean(self.name, known, keys::LOOK_IT_UP);
        let problem = keys::no_setting(self.name).help(help).at(self.origin());
        if near_miss::is_restraint(self.name) {
            return Err(near_miss::refusal(problem));
        }
        findings.push(problem.warning());
        Ok(())
    }

    pub(super) fn unsupported(&self) -> Problem {
        keys::unsupported(self.name).at(self.origin())
    }

    /// This value as the setting `key`, in the form that an annotation would have.
    pub(super) fn setting(&self, key: &str) -> Result<Setting, Problem> {
        let text = match Key::of(key).map(|key| key.definition().holds) {
            Some(Type::Switch) => self.switch()?.map(|is_on| is_on.to_string()).unwrap_or_default(),
            Some(Type::List | Type::Paths) if self.value.is_array() => {
                self.items()?.iter().map(Self::text).collect::<Result<Vec<_>, _>>()?.join(",")
            }
            Some(Type::Phrases) if self.value.is_array() => {
                self.items()?.iter().map(Self::text).collect::<Result<Vec<_>, _>>()?.join("; ")
            }
            _ => self.text()?.to_owned(),
        };
        Ok(self.says(key, &text))
    }

    /// The `pull-secret` for the Secret that this names.
    pub(super) fn pull_secret(&self, namespace: Option<&str>) -> Result<Setting, Problem> {
        let secret =
            format!("pullsecret:{}/{}", namespace.unwrap_or("default"), self.required("registry-login")?);
        Ok(self.says("pull-secret", &secret))
    }

    /// A setting that follows from this field.
    pub(super) fn says(&self, key: &str, value: &str) -> Setting {
        Setting::new(key, value, self.origin())
    }
}
