//! Merged values that remember which layer each part came from.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::{Key, Step};

/// A value, and the layer that gave it. For a map that is the highest of those merged.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tree {
    /// Counted from the lowest.
    pub layer: usize,
    /// The value.
    pub shape: Shape,
}

/// What a [`Tree`] holds.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Shape {
    /// Helm deletes such a key. It is kept here, since the layer that deletes a key rules it.
    #[default]
    Null,
    /// Any other scalar.
    Text(String),
    /// A map.
    Map(BTreeMap<String, Tree>),
    /// A list.
    List(Vec<Tree>),
}

/// How far a key leads.
#[derive(Clone, Copy, Debug)]
pub struct Lookup<'a> {
    /// The deepest value on the way.
    pub tree: &'a Tree,
    /// How many of the key's steps lead to it.
    pub depth: usize,
}

impl Tree {
    /// The values of one layer.
    pub fn new(json: &Value, layer: usize) -> Self {
        let shape = match json {
            Value::Null => Shape::Null,
            Value::String(text) => Shape::Text(text.clone()),
            Value::Bool(_) | Value::Number(_) => Shape::Text(json.to_string()),
            Value::Array(items) => Shape::List(items.iter().map(|item| Self::new(item, layer)).collect()),
            Value::Object(map) => {
                Shape::Map(map.iter().map(|(k, v)| (k.clone(), Self::new(v, layer))).collect())
            }
        };
        Self { layer, shape }
    }

    /// Lays `higher` over this: maps merge, and anything else, lists included, replaces.
    pub fn merge(&mut self, higher: Self) {
        self.layer = higher.layer;
        match (&mut self.shape, higher.shape) {
            (Shape::Map(lower), Shape::Map(higher)) => {
                for (name, value) in higher {
                    lower.entry(name).or_default().merge(value);
                }
            }
            (lower, higher) => *lower = higher,
        }
    }

    /// The value at a key, made if need be, as `--set` does: an index goes into the list that is there.
    pub fn entry(&mut self, steps: &[Step], layer: usize) -> Option<&mut Self> {
        let Some((step, rest)) = steps.split_first() else { return Some(self) };
        match (step, &self.shape) {
            (Step::Name(_), Shape::Map(_)) | (Step::Index(_), Shape::List(_)) => {}
            (Step::Name(_), _) => *self = Self { layer, shape: Shape::Map(BTreeMap::new()) },
            (Step::Index(_), _) => *self = Self { layer, shape: Shape::List(Vec::new()) },
        }
        let child = match (step, &mut self.shape) {
            (Step::Name(name), Shape::Map(map)) => map.entry(name.clone()).or_default(),
            (Step::Index(index), Shape::List(items)) => {
                items.resize(items.len().max(index + 1), Self { layer, shape: Shape::Null });
                items.get_mut(*index)?
            }
            _ => return None,
        };
        child.entry(rest, layer)
    }

    /// Follows a key as far as it exists.
    pub fn lookup(&self, key: &Key) -> Lookup<'_> {
        let mut found = Lookup { tree: self, depth: 0 };
        for step in key.steps() {
            let child = match (step, &found.tree.shape) {
                (Step::Name(name), _) => found.tree.field(name),
                (Step::Index(index), Shape::List(items)) => items.get(*index),
                (Step::Index(_), _) => None,
            };
            let Some(tree) = child else { break };
            found = Lookup { tree, depth: found.depth + 1 };
        }
        found
    }

    /// The value at a key.
    pub fn get(&self, key: &Key) -> Option<&Self> {
        let found = self.lookup(key);
        (found.depth == key.steps().len()).then_some(found.tree)
    }

    /// The value under a name, if this is a map.
    pub fn field(&self, name: &str) -> Option<&Self> {
        match &self.shape {
            Shape::Map(map) => map.get(name),
            _ => None,
        }
    }

    /// Whether this is a map.
    pub fn is_map(&self) -> bool {
        matches!(self.shape, Shape::Map(_))
    }

    /// The name of a key such as `imageTag` or `version`, if this is a map with one.
    pub fn version_key(&self) -> Option<&str> {
        let Shape::Map(map) = &self.shape else { return None };
        let is_it =
            |name: &&String| ["tag", "version"].iter().any(|end| name.to_ascii_lowercase().ends_with(end));
        map.keys().find(is_it).map(String::as_str)
    }

    /// This scalar, unless it is empty.
    pub fn text(&self) -> Option<&str> {
        match &self.shape {
            Shape::Text(text) if !text.is_empty() => Some(text),
            _ => None,
        }
    }

    /// The scalar at a key, unless it is empty.
    pub fn text_at(&self, key: &Key) -> Option<&str> {
        self.get(key)?.text()
    }

    /// Calls `visit` with every value, its path and what holds it.
    pub fn walk<'a>(&'a self, visit: &mut dyn FnMut(&[Step], &'a Self, &'a Self)) {
        self.walk_from(&mut Vec::new(), visit);
    }

    fn walk_from<'a>(&'a self, path: &mut Vec<Step>, visit: &mut dyn FnMut(&[Step], &'a Self, &'a Self)) {
        let mut descend = |step, child: &'a Self| {
            path.push(step);
            visit(path, child, self);
            child.walk_from(path, visit);
            path.pop();
        };
        match &self.shape {
            Shape::Map(map) => map.iter().for_each(|(name, child)| descend(Step::Name(name.clone()), child)),
            Shape::List(items) => {
                items.iter().enumerate().for_each(|(i, child)| descend(Step::Index(i), child))
            }
            Shape::Null | Shape::Text(_) => {}
        }
    }
}
