//! Reading, editing and comparing JSON in memory.

use serde_json::{Map, Value};
use tagwright_guest::Location;
use tagwright_guest::syntax::pointer;
use tagwright_guest::writer::Edit;
use tagwright_guest::writer::documents::{self, Node};

use crate::application::parse_with_placeholders;

/// The string at a pointer, or else the empty one.
pub(crate) fn text<'a>(json: &'a Value, pointer: &str) -> &'a str {
    tagwright_layers::files::lookup(json, pointer).and_then(Value::as_str).unwrap_or_default()
}

/// The items of a list; none for anything else.
pub(crate) fn items(json: &Value) -> &[Value] {
    json.as_array().map_or(&[], Vec::as_slice)
}

/// The members of a list or map, each with its key.
pub(crate) fn members(json: &Value) -> impl Iterator<Item = (String, &Value)> {
    let entries = json.as_object().into_iter().flatten().map(|(key, value)| (key.clone(), value));
    entries.chain(items(json).iter().enumerate().map(|(index, item)| (index.to_string(), item)))
}

/// Every scalar, with its pointer.
pub(crate) fn leaves(json: &Value) -> Vec<(String, &Value)> {
    let (mut open, mut leaves) = (std::collections::VecDeque::from([(String::new(), json)]), Vec::new());
    while let Some((at, value)) = open.pop_front() {
        if value.is_object() || value.is_array() {
            open.extend(members(value).map(|(key, member)| (pointer::join(&at, &key), member)));
        } else {
            leaves.push((at, value));
        }
    }
    leaves
}

/// The pointers that lead down to a pointer, itself included.
pub(crate) fn ancestors(pointer: &str) -> impl Iterator<Item = &str> {
    pointer.match_indices('/').skip(1).filter_map(|(end, _)| pointer.get(..end)).chain([pointer])
}

/// A scalar as it is written, and as it is read.
pub(crate) struct Scalar {
    pub(crate) text: String,
    pub(crate) json: Value,
}

impl Scalar {
    /// Joins the tag of `other` to this value's digest, since a tag and a digest can have separate origins.
    /// None: one of the two values has no digest.
    pub(crate) fn with_tag_of(&self, other: &str) -> Option<Self> {
        let ((tag, _), (_, digest)) = other.split_once('@').zip(self.text.split_once('@'))?;
        Some(Self { text: format!("{tag}@{digest}"), json: self.json.clone() })
    }
}

/// The scalar at a location within `root`, whatever document the location names.
pub(crate) fn scalar(root: &Node, at: &Location) -> Option<Scalar> {
    let read = |node: &Node, pointer: &str| {
        let json = node.json.pointer(pointer)?.clone();
        Some(Scalar { text: node.text(pointer).or_else(|| json.is_null().then(String::new))?, json })
    };
    let inside = |outer: Scalar, pointer: &String| read(&parse_with_placeholders(&outer.text).ok()?, pointer);
    at.inner.iter().try_fold(read(root, &at.pointer)?, inside)
}

/// `root` after the edits. None: one of them does not fit.
pub(crate) fn edited(root: &Value, edits: &[Edit]) -> Option<Value> {
    let mut root = root.clone();
    for Edit { at, value } in edits {
        let destination = make(&mut root, &at.pointer)?;
        let value = value.clone().unwrap_or_default();
        *destination = match at.inner.as_slice() {
            [] => value,
            [inner] => {
                documents::rewrite(destination.as_str().unwrap_or_default(), inner, &value).ok()?.into()
            }
            _ => return None,
        };
    }
    Some(root)
}

/// The value at a pointer, made with all above it if need be. `-` adds to a list.
pub(crate) fn make<'a>(root: &'a mut Value, at: &str) -> Option<&'a mut Value> {
    pointer::keys(at).try_fold(root, |node, key| {
        if node.is_null() {
            *node = if key == "-" { Value::Array(Vec::new()) } else { Value::Object(Map::new()) };
        }
        match node {
            Value::Object(entries) => Some(entries.entry(key).or_insert(Value::Null)),
            Value::Array(items) => {
                let index = if key == "-" { items.len() } else { key.parse().ok()? };
                items.extend((key == "-").then_some(Value::Null));
                items.get_mut(index)
            }
            _ => None,
        }
    })
}

/// Whether Argo CD leaves it out when it stores an Application.
pub(crate) fn is_blank(json: &Value) -> bool {
    match json {
        Value::Object(entries) => entries.values().all(is_blank),
        Value::Array(items) => items.is_empty(),
        _ => json.is_null() || json == false || json == "",
    }
}

/// Equality, but for what is blank.
pub(crate) fn same(one: &Value, other: &Value) -> bool {
    match (one, other) {
        (Value::Object(a), Value::Object(b)) => {
            a.iter().all(|(key, value)| same(value, &other[key]))
                && b.iter().all(|(key, value)| a.contains_key(key) || is_blank(value))
        }
        (Value::Array(a), Value::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b)),
        _ => one == other || is_blank(one) && is_blank(other),
    }
}

/// Makes a node of `json`. A number keeps its spelling from the first of `sources` that has the same number
/// at the same pointer.
pub(crate) fn spelled(json: Value, sources: &[&Node]) -> Node {
    let kept = sources.iter().flat_map(|source| {
        source.spellings.iter().filter(|(at, _)| source.json.pointer(at) == json.pointer(at)).cloned()
    });
    Node { spellings: kept.collect(), json }
}
