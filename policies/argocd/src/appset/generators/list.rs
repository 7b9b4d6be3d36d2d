//! The `list` generator.

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use tagwright_guest::writer::documents::{self, Node};
use tagwright_guest::{Location, Problem};
use tagwright_template::{Map, Value, unknown};

use super::{Generators, Outer, Recipe, Row};
use crate::appset::set::{Set, Syntax, to_data};
use crate::appset::tree;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(in crate::appset) struct Element {
    generator: String,
    kind: Kind,
    index: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
enum Kind {
    Listed,
    /// In `elementsYaml`.
    Yaml,
    /// In an `elementsYaml` that has to be rendered before it is YAML.
    Rendered,
}

impl Element {
    /// The `elementsYaml` that is rendered to give it, and its index there.
    pub(super) fn rendered_from(&self, set: &Set) -> Option<(Location, usize)> {
        (self.kind == Kind::Rendered)
            .then(|| (set.document.at(&self.generator).key("elementsYaml"), self.index))
    }
}

impl Generators<'_> {
    pub(super) fn list(&mut self, at: &Location, body: &Json, outer: Outer) -> Result<Vec<Row>, Problem> {
        let recipe = |kind, index| Recipe::List(Element { generator: at.pointer.clone(), kind, index });
        let mut rows = Vec::new();
        for index in 0..self.inputs.split(&at.key("elements"))?.unwrap_or_default() {
            rows.push(self.row(recipe(Kind::Listed, index), outer)?);
        }
        let (yaml, text) = (at.key("elementsYaml"), tree::text(body, "/elementsYaml"));
        if outer.is_some() && text.contains("{{") {
            for (index, element) in self.rendered_elements(&yaml, outer)?.iter().enumerate() {
                rows.push(Row {
                    recipe: recipe(Kind::Rendered, index),
                    parameters: self.as_map(element, &yaml)?,
                });
            }
        } else if !text.trim().is_empty() {
            for index in
                0..self.inputs.split(&yaml.inside()).ok().flatten().ok_or_else(|| self.no_list(&yaml))?
            {
                rows.push(self.row(recipe(Kind::Yaml, index), outer)?);
            }
        }
        Ok(rows)
    }

    pub(super) fn element(&mut self, element: &Element, outer: Outer) -> Result<Map, Problem> {
        let generator = self.set.document.at(&element.generator);
        let yaml = generator.key("elementsYaml");
        let at = match element.kind {
            Kind::Listed => generator.key("elements").key(element.index),
            Kind::Yaml => yaml.inside().key(element.index),
            Kind::Rendered => {
                let found = self.rendered_elements(&yaml, outer)?.get(element.index).cloned();
                return self.as_map(&found.unwrap_or_default(), &yaml);
            }
        };
        let raw = self.inputs.get(&at)?;
        let node = Node { json: self.interpolate(&raw.json, &at, outer)?, spellings: raw.spellings.clone() };
        let parameters = self.as_map(&to_data(&node), &at)?;
        if self.set.syntax != Syntax::Flat || element.kind == Kind::Yaml {
            return Ok(parameters);
        }
        self.check_strings(&node, &at)?;
        Ok(super::flatten(&parameters))
    }

    /// Without Go templates an element holds strings, and a map of them under `values`.
    fn check_strings(&self, element: &Node, at: &Location) -> Result<(), Problem> {
        let values =
            tree::members(&element.json["values"]).map(|(key, value)| (at.key("values"), key, value));
        let others =
            tree::members(&element.json).filter(|(key, value)| key != "values" || !value.is_object());
        let mut all = others.map(|(key, value)| (at.clone(), key, value)).chain(values);
        let Some((parent, key, _)) = all.find(|(_, _, value)| !value.is_string()) else { return Ok(()) };
        let wrong = parent.key(&key);
        let help = match wrong.pointer.strip_prefix(&at.pointer).and_then(|within| element.text(within)) {
            Some(text) => format!("quote it: `{key}: \"{text}\"`"),
            None => "set `goTemplate: true`, under which an element can hold anything".to_owned(),
        };
        Err(self.set.invalid(&wrong, format!("`{key}` of a list element is not a string")).help(help))
    }

    fn rendered_elements(&mut self, at: &Location, outer: Outer) -> Result<Vec<Value>, Problem> {
        let raw = self.inputs.get(at)?;
        let text = self.interpolate(&raw.json, at, outer)?;
        match documents::parse(tree::text(&text, "")).map(|node| to_data(&node)) {
            Ok(Value::List(elements)) => Ok(elements.to_vec()),
            Ok(Value::Nil) => Ok(Vec::new()),
            _ => Err(match unknown::first(tree::text(&text, "")) {
                Some(what) => {
                    crate::appset::placeholder::uncomputable(self.set, "`elementsYaml`", what).at(at)
                }
                None => self.no_list(at),
            }),
        }
    }

    fn no_list(&self, at: &Location) -> Problem {
        self.set
            .invalid(at, "`elementsYaml` does not hold a YAML list")
            .help("write one `- key: value` per element")
    }

    pub(super) fn as_map(&self, row: &Value, at: &Location) -> Result<Map, Problem> {
        match row {
            Value::Map(map) => Ok(Map::clone(map)),
            _ => Err(self.set.invalid(at, "a row is not a map").help("write it as `key: value` pairs")),
        }
    }
}
