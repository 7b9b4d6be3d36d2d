//! What a result was derived from, and whether that still holds.

use std::collections::HashMap;

use tagwright_facts::RepoPath;

use super::view::Stamp;
use super::{DocumentId, View};

#[derive(Clone, Default)]
pub(crate) struct Reads {
    documents: HashMap<DocumentId, Read>,
    /// Each pattern, and how many created files it matched.
    patterns: Vec<(RepoPath, usize)>,
}

#[derive(Clone)]
struct Read {
    stamp: Stamp,
    /// The `/items/N` of a `List` that it stayed within. Empty: it may be about any part.
    item: String,
}

impl Reads {
    pub(crate) fn documents(&self) -> impl Iterator<Item = &DocumentId> {
        self.documents.keys()
    }

    /// Each document with the `/items/N` that was read of it, or else the empty pointer.
    pub(crate) fn items(&self) -> impl Iterator<Item = (&DocumentId, &str)> {
        self.documents.iter().map(|(id, read)| (id, read.item.as_str()))
    }

    pub(crate) fn includes(&self, id: &DocumentId) -> bool {
        self.documents.contains_key(id)
    }

    /// Adds what `other` read, as it stands in `view`.
    pub(crate) fn add(&mut self, other: &Self, view: &View) {
        other.items().for_each(|(id, item)| self.add_item(id, item, view));
        other.patterns.iter().for_each(|(pattern, _)| self.add_pattern(pattern, view));
    }

    pub(crate) fn add_item(&mut self, id: &DocumentId, item: &str, view: &View) {
        match self.documents.get_mut(id) {
            Some(read) if read.item != item => read.item.clear(),
            Some(_) => {}
            None => {
                _ = self.documents.insert(id.clone(), Read { stamp: view.stamp(id), item: item.to_owned() })
            }
        }
    }

    pub(crate) fn add_pattern(&mut self, pattern: &RepoPath, view: &View) {
        self.patterns.push((pattern.clone(), view.created(pattern).len()));
    }

    /// Whether the same reads would give the same answers in `view`.
    pub(crate) fn hold_in(&self, view: &View) -> bool {
        self.documents.iter().all(|(id, read)| view.stamp(id) == read.stamp) && self.patterns_hold_in(view)
    }

    /// Whether no file has been created that one of its patterns matches.
    pub(crate) fn patterns_hold_in(&self, view: &View) -> bool {
        self.patterns.iter().all(|(pattern, count)| view.created(pattern).len() == *count)
    }
}
