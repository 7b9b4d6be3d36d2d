//! Verified edits of one tree.
//!
//! An edit first works out the value that the document must have afterwards. The submodules propose
//! splices, least invasive first, and the first whose result parses to exactly that value is taken.

mod add;
mod delete;
mod draft;
mod emit;
mod replace;
mod scalar;
mod wave;

use std::cell::LazyCell;

use serde_json::{Map, Value};

use self::draft::Draft;
use self::emit::Emitter;
pub(crate) use self::wave::{Assignment, set_all};
use crate::error::Error;
use crate::layout::Layout;
use crate::limits::MAX_DEPTH;
use crate::text::{self, Splice};
use crate::tree::{Id, Kind, ROOT, Tree};
use crate::{parse, read};

/// Splices, in order, that together may make the edit.
type Proposal = Vec<Splice>;

/// The edited tree, or `None` if there was nothing to change.
pub(crate) type Edited = Result<Option<Tree>, Error>;

#[derive(Clone, Copy)]
struct Editor<'a> {
    tree: &'a Tree,
    emit: Emitter<'a>,
}

impl<'a> Editor<'a> {
    fn new(tree: &'a Tree, layout: &'a Layout, allows_literal: bool) -> Self {
        Self { tree, emit: Emitter { layout, allows_literal, pads_braces: false } }
    }

    fn text(&self) -> &'a str {
        &self.tree.text
    }

    /// Ways to put `value` at `keys` under a node.
    fn propose(&self, id: Id, keys: &[String], value: &Value) -> Vec<Proposal> {
        let (tree, node) = (self.tree, &self.tree[id]);
        match keys.split_first() {
            Some((key, rest)) if !node.children().is_empty() => {
                let inherited = tree.child(id, key).map(|(_, value)| value);
                let key = node.is_map().then(|| Draft::Text(key.clone()));
                self.add(id, key.as_ref(), &Draft::overriding(tree, inherited, rest, value))
            }
            _ => {
                let rewrites =
                    if keys.is_empty() { value.as_str().map(|new| self.rewrite(id, new)) } else { None };
                let mut proposals = rewrites.unwrap_or_default();
                proposals.push(self.replace(id, &Draft::overriding(tree, Some(id), keys, value)));
                proposals
            }
        }
    }
}

pub(crate) fn set(tree: &Tree, layout: &Layout, keys: &[String], value: &Value) -> Edited {
    if MAX_DEPTH.checked_sub(keys.len()).is_none_or(|room| is_deeper_than(value, room)) {
        return Err(Error::too_deep());
    }
    // A collection is changed entry by entry, so that what stays keeps its text and comments.
    let mut pending = vec![(keys.to_vec(), Some(value))];
    let (mut edited, mut was_split) = (None, false);
    while let Some((keys, value)) = pending.pop() {
        let current = edited.as_ref().unwrap_or(tree);
        let Some(value) = value else {
            edited = remove(current, layout, &keys)?.or(edited);
            continue;
        };
        if holds_at(current, &keys, value) {
            continue;
        }
        let (id, rest) = current.find_own(&keys)?;
        match entry_steps(current, id, value) {
            Some(steps) if rest.is_empty() => {
                pending.extend(
                    steps.into_iter().rev().map(|(key, value)| ([&keys[..], &[key]].concat(), value)),
                );
                was_split = true;
            }
            _ => edited = write(current, layout, id, rest, value)?,
        }
    }
    if was_split && !holds_at(edited.as_ref().unwrap_or(tree), keys, value) {
        return Err(unwritable(tree));
    }
    Ok(edited)
}

/// Puts `value` at the path `rest` under a node, in one step.
fn write(tree: &Tree, layout: &Layout, id: Id, rest: &[String], value: &Value) -> Edited {
    let mut wanted = tree.value(id);
    *place(&mut wanted, rest)? = value.clone();
    let proposals = [true, false]
        .into_iter()
        .flat_map(|literal| Editor::new(tree, layout, literal).propose(id, rest, value));
    first_verified(tree, id, &wanted, proposals)
}

pub(crate) fn remove(tree: &Tree, layout: &Layout, keys: &[String]) -> Edited {
    if tree.find(keys).is_none() {
        return Ok(None);
    }
    let (id, rest) = tree.find_own(keys)?;
    let (Some(parent), Some(key), []) = (tree[id].parent, keys.last(), rest) else {
        return Err(if keys.is_empty() {
            Error::new("a whole document cannot be removed")
        } else {
            inherited()
        });
    };
    let mut merges = tree[parent].pairs().filter(|&(key, _)| tree.is_merge_key(key));
    if merges.any(|(_, merged)| tree.merged(merged).iter().any(|&map| tree.child(map, key).is_some())) {
        return Err(inherited());
    }
    let mut wanted = tree.value(parent);
    match (&mut wanted, read::index(key)) {
        (Value::Array(items), Some(index)) if index < items.len() => drop(items.remove(index)),
        (Value::Object(map), _) => drop(map.remove(key)),
        _ => {}
    }
    first_verified(tree, parent, &wanted, Editor::new(tree, layout, false).delete(parent, id).into_iter())
}

fn inherited() -> Error {
    Error::new("the value cannot be removed here, since an alias or `<<` supplies it")
        .with_help("remove it where it is anchored, or write the map out")
}

fn is_deeper_than(value: &Value, room: usize) -> bool {
    match value {
        Value::Array(items) => room == 0 || items.iter().any(|item| is_deeper_than(item, room - 1)),
        Value::Object(map) => room == 0 || map.values().any(|item| is_deeper_than(item, room - 1)),
        _ => false,
    }
}

fn holds_at(tree: &Tree, keys: &[String], value: &Value) -> bool {
    tree.find(keys).is_some_and(|id| holds(tree, id, value))
}

/// Whether a node has this value already. An unquoted number also counts as its source text.
fn holds(tree: &Tree, id: Id, value: &Value) -> bool {
    let id = tree.target(id);
    match (&tree[id].kind, value) {
        (Kind::List(list), Value::Array(items)) => {
            list.children.len() == items.len()
                && list.children.iter().zip(items).all(|(&id, item)| holds(tree, id, item))
        }
        (Kind::Map(_), Value::Object(map)) => {
            let entries = tree.effective(id);
            entries.len() == map.len()
                && entries
                    .iter()
                    .all(|(key, id)| map.get(key.as_ref()).is_some_and(|value| holds(tree, *id, value)))
        }
        (Kind::Scalar(_), Value::String(text)) => {
            tree.content(id) == text && tree.typed(id).is_none_or(|typed| typed.is_number())
        }
        (Kind::Scalar(_), _) => tree.typed(id).as_ref() == Some(value),
        _ => false,
    }
}

/// The place at `keys` under a value, created where it is missing.
fn place<'v>(mut value: &'v mut Value, keys: &[String]) -> Result<&'v mut Value, Error> {
    for key in keys {
        if value.is_null() {
            *value = if key == "-" { Value::Array(Vec::new()) } else { Value::Object(Map::new()) };
        }
        value = match value {
            Value::Object(map) => map.entry(key).or_insert(Value::Null),
            Value::Array(items) => {
                let length = items.len();
                let index = if key == "-" { Some(length) } else { read::index(key) };
                if index == Some(length) {
                    items.push(Value::Null);
                }
                let missing =
                    || Error::new(format!("a list of {length} stands in the way: it has no item {key:?}"));
                index.and_then(|index| items.get_mut(index)).ok_or_else(missing)?
            }
            _ => {
                return Err(Error::new(format!(
                    "the key {key:?} cannot be set, since its parent is not a map"
                )));
            }
        };
    }
    Ok(value)
}

/// The entries to set or remove to make a collection `value`, unless it is better replaced whole.
///
/// Old entries go first and in order, so that an anchor has its new value before its aliases are judged.
fn entry_steps<'v>(tree: &Tree, id: Id, value: &'v Value) -> Option<Vec<(String, Option<&'v Value>)>> {
    let node = &tree[id];
    match value {
        Value::Array(items) if node.is_list() && !node.children().is_empty() && !items.is_empty() => {
            let kept = items.iter().map(Some).enumerate();
            let dropped = (items.len()..node.children().len()).rev().map(|index| (index, None));
            Some(kept.chain(dropped).map(|(index, item)| (index.to_string(), item)).collect())
        }
        Value::Object(map)
            if node.pairs().any(|(key, _)| map.contains_key(tree.key(key).as_ref()))
                && node.pairs().all(|(key, _)| !tree.is_merge_key(key)) =>
        {
            let old = tree.effective(id).into_iter().map(|(key, _)| (key.to_string(), map.get(key.as_ref())));
            let added = map.iter().filter(|(key, _)| tree.child(id, key).is_none());
            let mut steps: Vec<_> = old.chain(added.map(|(key, value)| (key.clone(), Some(value)))).collect();
            steps.sort_by_key(|(_, value)| value.is_none());
            Some(steps)
        }
        _ => None,
    }
}

/// The first proposal after which the document differs in node `id` and its aliases alone.
fn first_verified(tree: &Tree, id: Id, wanted: &Value, proposals: impl Iterator<Item = Proposal>) -> Edited {
    let expected = LazyCell::new(|| tree.value_with(ROOT, &|node| (node == id).then(|| wanted.clone())));
    let mut failure = None;
    for proposal in proposals {
        match parse::tree(text::spliced(&tree.text, &proposal), tree.first_line) {
            Ok(edited)
                if differs_in_one_scalar(tree, &edited, id, wanted) || edited.value(ROOT) == *expected =>
            {
                return Ok(Some(edited));
            }
            Err(error) if error.is_limit() => failure = Some(error),
            Err(error) if error.is_unknown_anchor() => {
                let error = Error::new("the change would drop an anchor that is still in use");
                failure = Some(error.with_help("move the anchor to a value that stays"));
            }
            _ => {}
        }
    }
    Err(failure.unwrap_or_else(|| unwritable(tree)))
}

/// Whether two trees have the same nodes, but that one scalar has become `wanted`. This is the usual edit, and
/// comparing nodes spares building both values.
fn differs_in_one_scalar(old: &Tree, new: &Tree, id: Id, wanted: &Value) -> bool {
    let is_same = |node: Id| match (&old[node].kind, &new[node].kind) {
        (Kind::Scalar(_), Kind::Scalar(_)) if node == id => new.value(id) == *wanted,
        (Kind::Scalar(one), Kind::Scalar(other)) => {
            (one.is_typed, one.is_merge_key) == (other.is_typed, other.is_merge_key)
                && old.content(node) == new.content(node)
        }
        (Kind::List(one), Kind::List(other)) | (Kind::Map(one), Kind::Map(other)) => {
            one.children == other.children
        }
        (Kind::Alias(one), Kind::Alias(other)) => one == other,
        _ => false,
    };
    old[id].scalar().is_some() && old.nodes.len() == new.nodes.len() && (0..old.nodes.len()).all(is_same)
}

fn unwritable(tree: &Tree) -> Error {
    if tree.text.split('\r').skip(1).any(|after| !after.starts_with('\n')) {
        return Error::new("lines end in a lone carriage return").with_help("save the file with LF or CRLF");
    }
    Error::new("the value cannot be written here without changing others")
        .with_help("write this part of the document as plain keys and values")
}
