//! The `matrix` and `merge` generators.

use std::collections::BTreeMap;

use serde_json::Value as Json;
use tagwright_guest::{Location, Problem};
use tagwright_template::{Map, Value, unknown};

use super::{Generators, Outer, Recipe, Row};
use crate::appset::set::Syntax;
use crate::appset::tree;

impl Generators<'_> {
    pub(super) fn matrix(&mut self, at: &Location, outer: Outer, depth: usize) -> Result<Vec<Row>, Problem> {
        let children = at.key("generators");
        if self.inputs.split(&children)? != Some(2) {
            return Err(self
                .set
                .invalid(at, "a `matrix` needs exactly two generators")
                .help("nest another `matrix` for a third"));
        }
        let (firsts, mut rows) = (self.rows(&children.key(0), outer, depth)?, Vec::new());
        self.prefetch(firsts.iter().map(|first| (children.key(1), Some(&first.parameters))));
        for first in firsts {
            for second in self.rows(&children.key(1), Some(&first.parameters), depth)? {
                let parameters = self
                    .product(first.parameters.clone(), &second.parameters)
                    .map_err(|problem| problem.at(at))?;
                rows.push(Row {
                    recipe: Recipe::Matrix(first.recipe.clone().into(), second.recipe.into()),
                    parameters,
                });
            }
            self.check_count(at, rows.len())?;
        }
        Ok(rows)
    }

    /// The first generator wins under Go templates; otherwise the two must agree.
    pub(super) fn product(&self, mut first: Map, second: &Map) -> Result<Map, Problem> {
        let differs =
            |(key, value): &(&String, &Value)| first.entries.get(*key).is_some_and(|other| other != *value);
        if let Some((key, _)) = second.entries.iter().find(differs)
            && self.set.syntax == Syntax::Flat
        {
            let why = format!("both generators of a `matrix` set `{key}`, to different values");
            let help = "set it in one only; for two git generators, give each a `pathParamPrefix`";
            return Err(self.set.invalid(&self.set.document.at("/spec/generators"), why).help(help));
        }
        first.merge(second, |_| false);
        Ok(first)
    }

    pub(super) fn merge(
        &mut self,
        at: &Location,
        body: &Json,
        outer: Outer,
        depth: usize,
    ) -> Result<Vec<Row>, Problem> {
        let children = at.key("generators");
        let count = self.inputs.split(&children)?.unwrap_or_default();
        let keys: Vec<_> = tree::items(&body["mergeKeys"]).iter().filter_map(Json::as_str).collect();
        if count < 2 || keys.is_empty() {
            return Err(self
                .set
                .invalid(at, "a `merge` needs `mergeKeys` and two or more generators")
                .help("add them"));
        }
        self.prefetch((0..count).map(|index| (children.key(index), outer)));
        let base = self.rows(&children.key(0), outer, depth)?;
        self.by_identity(&base, &keys, at)?;
        let mut rows: Vec<_> =
            base.into_iter().map(|row| Row { recipe: Recipe::Merge(vec![row.recipe]), ..row }).collect();
        for index in 1..count {
            let later = self.rows(&children.key(index), outer, depth)?;
            // Which rows it overrides, and with what, cannot be known.
            if let Some(generator) = later.iter().find_map(|row| row.recipe.opaque_generator()) {
                let recipe = Recipe::Opaque {
                    generator: generator.rsplit_once('/').map_or("", |(item, _)| item).to_owned(),
                };
                return Ok(vec![self.row(recipe, outer)?]);
            }
            let by_identity = self.by_identity(&later, &keys, at)?;
            for row in std::mem::take(&mut rows) {
                let identity = identity(&row, &keys);
                if unknown::first(&identity).is_some() {
                    // Any of them may apply, or none; a generated Application will tell.
                    rows.extend(later.iter().map(|later| merged(row.clone(), later)));
                }
                rows.push(by_identity.get(&identity).into_iter().copied().fold(row, merged));
                self.check_count(at, rows.len())?;
            }
        }
        Ok(rows)
    }

    fn by_identity<'r>(
        &self,
        rows: &'r [Row],
        keys: &[&str],
        at: &Location,
    ) -> Result<BTreeMap<String, &'r Row>, Problem> {
        let mut found = BTreeMap::new();
        for (identity, row) in rows.iter().map(|row| (identity(row, keys), row)) {
            if unknown::first(&identity).is_none() && found.insert(identity.clone(), row).is_some() {
                let why = format!("two rows of one generator in a `merge` have {identity}");
                return Err(self.set.invalid(at, why).help("make `mergeKeys` tell the rows apart"));
            }
        }
        Ok(found)
    }
}

/// The later row wins, deeply.
pub(super) fn overridden(mut row: Map, later: &Map) -> Map {
    row.merge(later, |_| true);
    row
}

fn merged(row: Row, later: &Row) -> Row {
    let mut parts = if let Recipe::Merge(parts) = row.recipe { parts } else { vec![row.recipe] };
    parts.push(later.recipe.clone());
    Row { recipe: Recipe::Merge(parts), parameters: overridden(row.parameters, &later.parameters) }
}

/// A dotted key is looked up as it stands, so under Go templates it finds nothing.
fn identity(row: &Row, keys: &[&str]) -> String {
    let show = |key: &&str| match row.parameters.get(key).unwrap_or_default() {
        Value::Text(text) => format!("{key}: {}", Json::from(&*text)),
        other => format!("{key}: {other}"),
    };
    keys.iter().map(show).collect::<Vec<_>>().join(", ")
}
