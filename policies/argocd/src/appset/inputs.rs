//! The parts of documents that an Application is generated from, which can be changed on trial.

use std::collections::BTreeMap;
use std::rc::Rc;

use serde_json::Value;
use tagwright_guest::writer::documents::{self, Node};
use tagwright_guest::{Location, Problem};

use super::tree;

/// Each part that has been read. Cloning is cheap.
#[derive(Clone, Default)]
pub(super) struct Inputs(BTreeMap<Location, Rc<Node>>);

/// A scalar in one of the parts.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Origin {
    pub(super) part: Location,
    pub(super) pointer: String,
}

impl Origin {
    pub(super) fn at(&self) -> Location {
        self.part.descend(&self.pointer)
    }
}

impl Inputs {
    /// Reads parts in one batch.
    pub(super) fn load(&mut self, mut parts: Vec<Location>) -> Result<(), Problem> {
        parts.retain(|part| !self.0.contains_key(part));
        let nodes = if parts.is_empty() { Vec::new() } else { documents::read_all(&parts) };
        for (part, node) in parts.into_iter().zip(nodes) {
            self.0.insert(part, Rc::new(node?.unwrap_or_default()));
        }
        Ok(())
    }

    pub(super) fn has(&self, part: &Location) -> bool {
        self.0.contains_key(part)
    }

    /// Stores `node` as the content of a part, so that the part is not read from its document.
    pub(super) fn insert(&mut self, part: Location, node: Node) {
        self.0.insert(part, Rc::new(node));
    }

    /// A part, which is null if it is absent.
    pub(super) fn get(&mut self, part: &Location) -> Result<Rc<Node>, Problem> {
        self.load(vec![part.clone()])?;
        Ok(self.0.get(part).cloned().unwrap_or_default())
    }

    /// Makes each item of a list a part of its own, without reading it again. None: it is no list.
    pub(super) fn split(&mut self, list: &Location) -> Result<Option<usize>, Problem> {
        let node = self.get(list)?;
        let Some(items) = node.json.as_array() else { return Ok(None) };
        let mut parts: Vec<_> =
            items.iter().map(|json| Node { json: json.clone(), spellings: Vec::new() }).collect();
        for (at, text) in &node.spellings {
            let within = at.trim_start_matches('/').trim_start_matches(|c: char| c.is_ascii_digit());
            let index = at.split('/').nth(1).and_then(|index| index.parse::<usize>().ok());
            if let Some(part) = index.and_then(|index| parts.get_mut(index)) {
                part.spellings.push((within.to_owned(), text.clone()));
            }
        }
        self.0.extend(parts.into_iter().enumerate().map(|(index, part)| (list.key(index), Rc::new(part))));
        Ok(Some(items.len()))
    }

    /// Every string and number, as it is written.
    pub(super) fn scalars(&self) -> impl Iterator<Item = (Origin, String)> {
        self.0.iter().flat_map(|(part, node)| {
            let leaves = tree::leaves(&node.json).into_iter().filter(|(_, value)| !value.is_boolean());
            leaves.filter_map(|(pointer, _)| {
                let text = node.text(&pointer)?;
                Some((Origin { part: part.clone(), pointer }, text))
            })
        })
    }

    pub(super) fn value(&self, origin: &Origin) -> Option<&Value> {
        self.0.get(&origin.part)?.json.pointer(&origin.pointer)
    }

    /// These inputs with one value set.
    pub(super) fn with(&self, origin: &Origin, value: &Value) -> Self {
        let mut changed = self.clone();
        let part = changed.0.get_mut(&origin.part).map(Rc::make_mut);
        if let Some(destination) = part.and_then(|part| tree::make(&mut part.json, &origin.pointer)) {
            *destination = value.clone();
        }
        changed
    }
}
