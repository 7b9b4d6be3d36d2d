//! Merged values that remember which layer each part came from.

use std::hash::{Hash, Hasher};

use serde_json::Value;
use tagwright_guest::Document;
use tagwright_guest::writer::documents::Query;

use super::Fields;
use crate::files::Part;
use crate::{Key, Step, unread};

/// A value, and the layer that gave it. For a map that is the highest of those merged.
#[derive(Clone, Debug, Default)]
pub struct Tree {
    /// Counted from the lowest.
    pub layer: usize,
    /// The value.
    pub shape: Shape,
}

/// What a [`Tree`] holds.
#[derive(Clone, Debug, Default)]
pub enum Shape {
    /// Helm deletes such a key. It is kept here, since the layer that deletes a key rules it.
    #[default]
    Null,
    /// Any other scalar.
    Text(String),
    /// A map.
    Map(Fields),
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
    /// The values of one layer, which were all read.
    pub fn new(json: &Value, layer: usize) -> Self {
        Self::of_json(json, layer, None)
    }

    /// The values of one layer, whose large maps may be [`unread`].
    pub fn of(part: &Part, layer: usize) -> Self {
        Self::of_json(&part.json, layer, Some(&part.at.document))
    }

    fn of_json(json: &Value, layer: usize, document: Option<&Document>) -> Self {
        let child = |json| Self::of_json(json, layer, document);
        let shape = match json {
            Value::Null => Shape::Null,
            Value::String(text) => Shape::Text(text.clone()),
            Value::Bool(_) | Value::Number(_) => Shape::Text(json.to_string()),
            Value::Array(items) => Shape::List(items.iter().map(child).collect()),
            Value::Object(map) => Shape::Map(match document.and_then(|it| unread::location(json, it)) {
                Some(at) => Fields::stored(at, layer),
                None => map.iter().map(|(name, value)| (name.clone(), child(value))).collect(),
            }),
        };
        Self { layer, shape }
    }

    /// Lays `higher` over this: maps merge, and anything else, lists included, replaces.
    pub fn merge(&mut self, higher: Self) {
        self.layer = higher.layer;
        match (&mut self.shape, higher.shape) {
            (Shape::Map(lower), Shape::Map(higher)) => lower.merge(higher),
            (lower, higher) => *lower = higher,
        }
    }

    /// The value at a key, made if need be, as `--set` does: an index goes into the list that is there.
    pub fn entry(&mut self, steps: &[Step], layer: usize) -> Option<&mut Self> {
        let Some((step, rest)) = steps.split_first() else { return Some(self) };
        match (step, &self.shape) {
            (Step::Name(_), Shape::Map(_)) | (Step::Index(_), Shape::List(_)) => {}
            (Step::Name(_), _) => *self = Self { layer, shape: Shape::Map(Fields::default()) },
            (Step::Index(_), _) => *self = Self { layer, shape: Shape::List(Vec::new()) },
        }
        let child = match (step, &mut self.shape) {
            (Step::Name(name), Shape::Map(map)) => map.entry(name),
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

    /// Whether this deletes its key.
    pub fn is_null(&self) -> bool {
        matches!(self.shape, Shape::Null)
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
        map.iter().map(|(name, _)| name).find(is_it).map(String::as_str)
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

    /// Calls `visit` with every value, its path and what holds it. This reads large maps whole.
    pub fn walk<'a>(&'a self, visit: &mut Visit<'a, '_>) {
        self.walk_from(None, &mut Vec::new(), visit);
    }

    /// The same, but of a large map only the entries that may match a query.
    pub fn walk_matching<'a>(&'a self, query: Query, visit: &mut Visit<'a, '_>) {
        self.walk_from(Some(query), &mut Vec::new(), visit);
    }

    fn walk_from<'a>(&'a self, query: Option<Query>, path: &mut Vec<Step>, visit: &mut Visit<'a, '_>) {
        let mut descend = |step, child: &'a Self| {
            path.push(step);
            visit(path, child, self);
            child.walk_from(query, path, visit);
            path.pop();
        };
        match (&self.shape, query) {
            (Shape::Map(map), Some(query)) => {
                map.visit_matching(query, |name, child| descend(Step::Name(name.to_owned()), child));
            }
            (Shape::Map(map), None) => {
                map.iter().for_each(|(name, child)| descend(Step::Name(name.clone()), child))
            }
            (Shape::List(items), _) => {
                items.iter().enumerate().for_each(|(index, child)| descend(Step::Index(index), child));
            }
            (Shape::Null | Shape::Text(_), _) => {}
        }
    }
}

/// Takes a path, the value there, and the map or list that holds it.
type Visit<'tree, 'f> = dyn FnMut(&[Step], &'tree Tree, &'tree Tree) + 'f;

/// By the values alone, whichever layers they came from.
impl Hash for Tree {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::mem::discriminant(&self.shape).hash(state);
        match &self.shape {
            Shape::Null => {}
            Shape::Text(text) => text.hash(state),
            Shape::Map(map) => map.iter().collect::<Vec<_>>().hash(state),
            Shape::List(items) => items.hash(state),
        }
    }
}
