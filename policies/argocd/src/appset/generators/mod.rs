//! Generators: the rows of parameters that an ApplicationSet's template is rendered with.

mod combine;
mod git;
mod list;
mod relay;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use tagwright_guest::syntax::selector;
use tagwright_guest::writer::documents::Node;
use tagwright_guest::{Location, Problem};
use tagwright_template::{Map, Value, unknown};

use super::inputs::Inputs;
use super::set::{Set, Syntax, to_data};
use super::tree;

/// The most rows that one generator may give.
const MAX_ROWS: usize = 10_000;

/// How to make one row again without making the others. It holds no value that a tag could be.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Recipe {
    List(list::Element),
    Git(git::Entry),
    /// Any row of a generator that needs a cluster or a service. Only its `values` are known.
    Opaque {
        generator: String,
    },
    /// Any row at all.
    Unknown,
    Matrix(Box<Recipe>, Box<Recipe>),
    Merge(Vec<Recipe>),
    Relayed(relay::Relayed),
}

#[derive(Clone)]
pub(super) struct Row {
    pub(super) recipe: Recipe,
    pub(super) parameters: Map,
}

impl Recipe {
    /// The pointer of a generator in it that cannot be run here.
    pub(super) fn opaque_generator(&self) -> Option<&str> {
        match self {
            Self::Opaque { generator } => Some(generator),
            Self::Matrix(first, second) => first.opaque_generator().or_else(|| second.opaque_generator()),
            Self::Merge(parts) => parts.iter().find_map(Self::opaque_generator),
            Self::List(_) | Self::Git(_) | Self::Relayed(_) | Self::Unknown => None,
        }
    }
}

/// Runs generators.
pub(super) struct Generators<'a> {
    pub(super) set: &'a Set,
    pub(super) inputs: &'a mut Inputs,
}

/// The row of a matrix's first generator, with which its second is rendered.
type Outer<'a> = Option<&'a Map>;

impl Generators<'_> {
    /// The rows of each top-level generator.
    pub(super) fn all(&mut self) -> Result<Vec<Result<Vec<Row>, Problem>>, Problem> {
        let list = self.set.document.at("/spec/generators");
        let generators = self.inputs.split(&list)?.unwrap_or_default();
        self.prefetch((0..generators).map(|index| (list.key(index), None)));
        Ok((0..generators).map(|index| self.rows(&list.key(index), None, 0)).collect())
    }

    /// One row's parameters. This reads only what they come from.
    pub(super) fn parameters(&mut self, recipe: &Recipe, outer: Outer) -> Result<Map, Problem> {
        match recipe {
            Recipe::List(element) => self.element(element, outer),
            Recipe::Git(entry) => self.git_entry(entry, outer),
            Recipe::Relayed(relayed) => self.relayed_row(relayed, outer),
            Recipe::Unknown => Ok(Map { open: true, ..Map::default() }),
            Recipe::Opaque { generator } => {
                let parameters = self.parameters(&Recipe::Unknown, None)?;
                self.with_values(parameters, generator, outer)
            }
            Recipe::Matrix(first, second) => {
                let first = self.parameters(first, outer)?;
                let second = self.parameters(second, Some(&first))?;
                self.product(first, &second)
            }
            Recipe::Merge(parts) => parts.iter().try_fold(Map::default(), |merged, part| {
                Ok(combine::overridden(merged, &self.parameters(part, outer)?))
            }),
        }
    }

    fn rows(&mut self, at: &Location, outer: Outer, depth: usize) -> Result<Vec<Row>, Problem> {
        let node = self.inputs.get(at)?;
        let mut kinds = tree::members(&node.json).filter(|(key, body)| key != "selector" && !body.is_null());
        let (Some((kind, body)), None) = (kinds.next(), kinds.next()) else {
            return Err(self
                .set
                .invalid(at, "a generator must be of exactly one kind")
                .help("give each its own item"));
        };
        let at = at.key(&kind);
        let rows = match kind.as_str() {
            "list" => self.list(&at, body, outer)?,
            "git" => self.git(&at, body, outer)?,
            "matrix" | "merge" if depth > 1 => {
                return Err(self
                    .set
                    .invalid(&at, "`matrix` and `merge` nest one level only")
                    .help("split the set"));
            }
            "matrix" => self.matrix(&at, outer, depth + 1)?,
            "merge" => self.merge(&at, body, outer, depth + 1)?,
            _ => vec![self.row(Recipe::Opaque { generator: at.pointer.clone() }, outer)?],
        };
        self.check_count(&at, rows.len())?;
        self.select(rows, &node.json["selector"], &at, outer)
    }

    fn row(&mut self, recipe: Recipe, outer: Outer) -> Result<Row, Problem> {
        Ok(Row { parameters: self.parameters(&recipe, outer)?, recipe })
    }

    fn check_count(&self, at: &Location, rows: usize) -> Result<(), Problem> {
        if rows <= MAX_ROWS {
            return Ok(());
        }
        let message = format!("a generator of {} gives more than {MAX_ROWS} rows", self.set.name());
        Err(Problem::new("unsupported-generator", message).help("split the ApplicationSet").at(at))
    }

    fn select(
        &self,
        rows: Vec<Row>,
        selector: &Json,
        at: &Location,
        outer: Outer,
    ) -> Result<Vec<Row>, Problem> {
        if selector.is_null() {
            return Ok(rows);
        }
        let selector = self.interpolate(selector, at, outer)?;
        let mut selected = Vec::new();
        for row in rows {
            let labels = flatten(&row.parameters);
            let is_unknown = std::cell::Cell::new(false);
            let label = |key: &str| {
                let value = labels.get(key)?.to_string();
                is_unknown.set(is_unknown.get() || unknown::first(&value).is_some());
                Some(value)
            };
            let invalid =
                |why| self.set.invalid(at, format!("in a selector, {why}")).help("correct the selector");
            if selector::matches(&selector, label).map_err(invalid)? || is_unknown.get() {
                selected.push(row);
            }
        }
        Ok(selected)
    }

    fn interpolate(&self, json: &Json, at: &Location, parameters: Outer) -> Result<Json, Problem> {
        let Some(parameters) = parameters else { return Ok(json.clone()) };
        let mut fault = None;
        let filled = self.set.fill(json, at, &parameters.clone().into(), &mut fault);
        fault.map_or(Ok(filled), Err)
    }

    /// Adds a generator's `values`, which are templates over the row's other parameters.
    fn with_values(&mut self, mut parameters: Map, generator: &str, outer: Outer) -> Result<Map, Problem> {
        let at = self.set.document.at(generator).key("values");
        let values = self.inputs.get(&at)?;
        if !tree::is_blank(&values.json) {
            let visible = outer
                .map_or_else(|| parameters.clone(), |outer| combine::overridden(parameters.clone(), outer));
            let json = self.interpolate(&values.json, &at, Some(&visible))?;
            self.add(&mut parameters, "values", to_data(&Node { json, spellings: values.spellings.clone() }));
        }
        Ok(parameters)
    }

    /// Sets a parameter: whole for Go templates, and else as strings under dotted keys.
    fn add(&self, parameters: &mut Map, key: &str, value: Value) {
        match self.set.syntax {
            Syntax::Flat => add_flat(parameters, key, &value),
            Syntax::Go { .. } => parameters.set(key, value),
        }
    }
}

fn flatten(parameters: &Map) -> Map {
    let mut flat = Map { open: parameters.open, ..Map::default() };
    parameters.entries.iter().for_each(|(key, value)| add_flat(&mut flat, key, value));
    flat
}

fn add_flat(flat: &mut Map, key: &str, value: &Value) {
    match value {
        Value::Map(map) => {
            map.entries.iter().for_each(|(inner, value)| add_flat(flat, &format!("{key}.{inner}"), value))
        }
        Value::List(items) => {
            (0..).zip(items.iter()).for_each(|(index, item)| add_flat(flat, &format!("{key}.{index}"), item))
        }
        scalar => flat.set(key, scalar.to_string()),
    }
}
