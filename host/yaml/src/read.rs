//! Finds nodes by path and builds their values, with aliases and merge keys resolved.
//!
//! The parser has bounded the depth and size of every expansion, so recursion here is safe.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use serde_json::{Map, Value};
use tagwright_syntax::pointer;

use crate::error::Error;
use crate::resolve;
use crate::text;
use crate::tree::{Id, Kind, ROOT, Style, Tree};

/// A map with so many entries is worth an index.
const WIDE_MAP: usize = 48;

/// A list index as RFC 6901 spells it.
pub(crate) fn index(key: &str) -> Option<usize> {
    if key.starts_with(['+', '0']) && key != "0" { None } else { key.parse().ok() }
}

/// The keys of a pointer, or `None` if it is not one.
pub(crate) fn keys(pointer: &str) -> Option<Vec<String>> {
    (pointer.is_empty() || pointer.starts_with('/')).then(|| pointer::keys(pointer).collect())
}

impl Tree {
    /// The value of a scalar that is not a string.
    pub(crate) fn typed(&self, id: Id) -> Option<Value> {
        self[id].scalar()?.is_typed.then(|| resolve::typed(self.content(id)))?
    }

    pub(crate) fn string(&self, id: Id) -> Option<&str> {
        let id = self.target(id);
        self[id].scalar().filter(|scalar| !scalar.is_typed).map(|_| self.content(id))
    }

    pub(crate) fn is_null(&self, id: Id) -> bool {
        self.typed(self.target(id)) == Some(Value::Null)
    }

    pub(crate) fn key(&self, id: Id) -> Cow<'_, str> {
        let id = self.target(id);
        match self.typed(id) {
            None => self.content(id).into(),
            Some(Value::Number(number)) if number.is_f64() => {
                number.as_f64().unwrap_or_default().to_string().into()
            }
            Some(other) => other.to_string().into(),
        }
    }

    pub(crate) fn is_merge_key(&self, id: Id) -> bool {
        self[id].scalar().is_some_and(|scalar| scalar.is_merge_key)
    }

    /// The maps that the value of a merge key brings in, strongest first.
    pub(crate) fn merged(&self, value: Id) -> Vec<Id> {
        let value = self.target(value);
        if self[value].is_list() {
            self[value].children().iter().map(|&id| self.target(id)).collect()
        } else {
            vec![value]
        }
    }

    pub(crate) fn check_merges(&self) -> Result<(), Error> {
        if !self.text.contains("<<") {
            return Ok(());
        }
        let is_broken = |&(key, value): &(Id, Id)| {
            self.is_merge_key(key) && self.merged(value).iter().any(|&id| !self[id].is_map())
        };
        match self.nodes.iter().flat_map(|node| node.pairs()).find(is_broken) {
            Some((key, _)) => {
                Err(Error::new("`<<` takes a map or a list of maps").at(self.line(self[key].start)))
            }
            None => Ok(()),
        }
    }

    /// The first node and the value of the entry that is in effect under `key`.
    ///
    /// As in go-yaml v2 the later entry wins, even a merge key over a key written before it.
    pub(crate) fn child(&self, id: Id, key: &str) -> Option<(Id, Id)> {
        let node = &self[self.target(id)];
        if node.is_list() {
            return node.children().get(index(key)?).map(|&item| (item, item));
        }
        if let Some(found) = self.indexed_child(self.target(id), key) {
            return found;
        }
        node.pairs().rev().find_map(|(name, value)| {
            if self.is_merge_key(name) {
                self.merged(value).into_iter().find_map(|map| self.child(map, key))
            } else {
                (self.key(name) == key).then_some((name, value))
            }
        })
    }

    /// The same from an index. None: the map has none, as it is small or its keys are not plain.
    fn indexed_child(&self, map: Id, key: &str) -> Option<Option<(Id, Id)>> {
        if self[map].children().len() < 2 * WIDE_MAP {
            return None;
        }
        let index = self.caches().entries.get_or(map, || {
            let plain = self[map].pairs().filter(|&(name, _)| !self.is_merge_key(name));
            let index: HashMap<_, _> = plain.map(|entry| (self.key(entry.0).into_owned(), entry)).collect();
            (2 * index.len() == self[map].children().len()).then_some(index)
        });
        Option::as_ref(&index).map(|index| index.get(key).copied())
    }

    /// The entries of a map that are in effect, in order.
    pub(crate) fn effective(&self, id: Id) -> Vec<(Cow<'_, str>, Id)> {
        let mut entries = Vec::with_capacity(self[id].children().len() / 2);
        self.strongest_first(id, &mut entries);
        // Most maps are so small that comparing their keys is quicker than hashing them.
        let is_new = |(index, (key, _)): (usize, &(Cow<str>, Id))| {
            entries.iter().take(index).all(|(earlier, _)| earlier != key)
        };
        if entries.len() > 16 || !entries.iter().enumerate().all(is_new) {
            let mut seen = HashSet::with_capacity(entries.len());
            entries.retain(|(key, _)| seen.insert(key.clone()));
        }
        entries.reverse();
        entries
    }

    fn strongest_first<'a>(&'a self, id: Id, entries: &mut Vec<(Cow<'a, str>, Id)>) {
        for (key, value) in self[id].pairs().rev() {
            if self.is_merge_key(key) {
                self.merged(value).into_iter().for_each(|map| self.strongest_first(map, entries));
            } else {
                entries.push((self.key(key), value));
            }
        }
    }

    pub(crate) fn find(&self, keys: &[String]) -> Option<Id> {
        keys.iter().try_fold(ROOT, |id, key| Some(self.child(id, key)?.1))
    }

    /// Follows a path as far as it is written out in place, without entering an alias or a merged map.
    ///
    /// Returns the node reached and the keys left. Fails where readers disagree on the entry that counts.
    pub(crate) fn find_own<'k>(&self, keys: &'k [String]) -> Result<(Id, &'k [String]), Error> {
        let (mut id, mut keys) = (ROOT, keys);
        while let Some((key, rest)) = keys.split_first() {
            let Some((name, value)) = self.child(id, key) else { break };
            let is_own = self[value].parent == Some(id);
            if self.indexed_child(id, key).is_none() {
                let repeats =
                    |&(own, _): &(Id, Id)| own != name && !self.is_merge_key(own) && self.key(own) == *key;
                if let Some((other, _)) = self[id].pairs().find(repeats) {
                    return Err(self.conflict(key, other, name, is_own));
                }
            }
            if !is_own {
                break;
            }
            (id, keys) = (value, rest);
        }
        Ok((id, keys))
    }

    /// Each entry that a later one of its map repeats the key of, with its text.
    pub(crate) fn duplicates(&self) -> impl Iterator<Item = (Error, &str)> {
        self.nodes.iter().flat_map(move |node| {
            let mut seen = HashMap::new();
            node.pairs().filter(|&(name, _)| !self.is_merge_key(name)).filter_map(move |(name, value)| {
                let (loser, its_value) = seen.insert(self.key(name), (name, value))?;
                let entry = text::slice(&self.text, self[loser].start..self[its_value].end);
                Some((self.conflict(&self.key(name), loser, name, true), entry))
            })
        })
    }

    fn conflict(&self, key: &str, loser: Id, winner: Id, is_duplicate: bool) -> Error {
        let (first, second) = (self.line(self[loser].start), self.line(self[winner].start));
        if is_duplicate {
            let lines =
                if first == second { format!("line {first}") } else { format!("lines {first} and {second}") };
            Error::new(format!("the key {key:?} appears twice, on {lines}"))
                .with_help("remove one of them")
                .at(second)
        } else {
            Error::new(format!(
                "the key {key:?} on line {first} is set again from line {second} by a later `<<`"
            ))
            .with_help("move `<<` above the key: Helm and kustomize disagree on which of them wins")
            .at(first)
        }
    }

    pub(crate) fn value(&self, id: Id) -> Value {
        self.value_with(id, &|_| None)
    }

    /// The value that a node would have if other nodes held what `change` gives for them.
    pub(crate) fn value_with(&self, id: Id, change: &impl Fn(Id) -> Option<Value>) -> Value {
        if let Some(value) = change(id) {
            return value;
        }
        match &self[id].kind {
            Kind::Scalar(_) => self.typed(id).unwrap_or_else(|| self.content(id).into()),
            Kind::Alias(target) => self.value_with(*target, change),
            Kind::List(list) => list.children.iter().map(|&item| self.value_with(item, change)).collect(),
            Kind::Map(map) => {
                let mut entries = Map::with_capacity(map.children.len() / 2);
                for (key, value) in self[id].pairs() {
                    let value = self.value_with(value, change);
                    if self.is_merge_key(key) {
                        merge(&mut entries, value);
                    } else {
                        entries.insert(self.key(key).into_owned(), value);
                    }
                }
                Value::Object(entries)
            }
        }
    }

    /// Collects the pointer and source text of every number and boolean under a node, which is at `at`.
    pub(crate) fn spellings(
        &self,
        id: Id,
        at: &mut String,
        left_out: &[String],
        found: &mut Vec<(String, String)>,
    ) {
        if left_out.contains(at) {
            return;
        }
        let (id, length) = (self.target(id), at.len());
        let mut visit = |key: &str, child: Id| {
            if self.string(child).is_none() {
                at.push_str(&pointer::join("", key));
                self.spellings(child, at, left_out, found);
                at.truncate(length);
            }
        };
        match &self[id].kind {
            Kind::List(list) => {
                list.children.iter().enumerate().for_each(|(i, &item)| visit(&i.to_string(), item))
            }
            // Most maps hold only strings.
            Kind::Map(_) if self[id].pairs().all(|(_, value)| self.string(value).is_some()) => {}
            Kind::Map(_) => self.effective(id).into_iter().for_each(|(key, value)| visit(&key, value)),
            _ if matches!(self.typed(id), Some(Value::Number(_) | Value::Bool(_))) => {
                found.push((at.clone(), self.content(id).to_owned()));
            }
            _ => {}
        }
    }

    /// Collects the pointer and comment of every scalar under a node that has one on its line.
    pub(crate) fn comments(&self, id: Id, at: &str, with_above: bool, found: &mut Vec<(String, String)>) {
        let node = &self[id];
        if node.is_list() {
            for (i, &item) in node.children().iter().enumerate() {
                self.comments(item, &pointer::join(at, &i.to_string()), with_above, found);
            }
        } else if node.is_map() {
            // What an alias merges in is written elsewhere, and reported there.
            for (key, value) in self.effective(id).into_iter().filter(|&(_, value)| value > id) {
                self.comments(value, &pointer::join(at, &key), with_above, found);
            }
        } else if self[self.target(id)].scalar().is_some() && (node.parent.is_some() || node.start < node.end)
        {
            let end = if node.has_style(Style::is_block) {
                text::header_end(&self.text, node.start)
            } else {
                node.end
            };
            let rest = text::from(&self.text, end).trim_start_matches([' ', '\t', ',']);
            if let Some(comment) = rest.strip_prefix('#') {
                found.push((at.to_owned(), comment.lines().next().unwrap_or_default().to_owned()));
            }
            if with_above {
                let before = text::slice(&self.text, 0..text::line_start(&self.text, node.start));
                let above = before.lines().rev().map_while(|line| line.trim_start().strip_prefix('#'));
                found.extend(above.map(|comment| (at.to_owned(), comment.to_owned())));
            }
        }
    }
}

fn merge(entries: &mut Map<String, Value>, source: Value) {
    match source {
        Value::Object(map) => entries.extend(map),
        Value::Array(maps) => maps.into_iter().rev().for_each(|map| merge(entries, map)),
        _ => {}
    }
}
