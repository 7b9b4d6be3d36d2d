//! Collecting edits.

use serde_json::Value;
use tagwright_guest::Location;
use tagwright_guest::writer::Edit;

/// Edits in order. Several places can lead to one location; the first edit of it stands.
#[derive(Debug, Default)]
pub struct Edits(Vec<Edit>);

impl Edits {
    /// Sets a value.
    pub fn set(&mut self, at: &Location, value: impl Into<Value>) {
        if !self.touches(at) {
            self.0.push(Edit::set(at, value));
        }
    }

    /// Sets a text unless it is there already, so that a number is not rewritten only to quote it.
    pub fn replace(&mut self, at: &Location, old: Option<&str>, new: &str) {
        if old != Some(new) {
            self.set(at, new);
        }
    }

    /// Removes a value.
    pub fn remove(&mut self, at: &Location) {
        if !self.touches(at) {
            self.0.push(Edit::remove(at));
        }
    }

    /// Adds an item to a list, once.
    pub fn append(&mut self, list: &Location, item: Value) {
        let edit = Edit::set(&list.key("-"), item);
        if !self.0.contains(&edit) {
            self.0.push(edit);
        }
    }

    /// The value that an earlier edit sets, to amend it.
    pub fn pending(&mut self, at: &Location) -> Option<&mut Value> {
        self.0.iter_mut().find(|edit| edit.at == *at)?.value.as_mut()
    }

    /// Whether a location has an edit.
    pub fn touches(&self, at: &Location) -> bool {
        self.0.iter().any(|edit| edit.at == *at)
    }
}

impl From<Edits> for Vec<Edit> {
    fn from(edits: Edits) -> Self {
        edits.0
    }
}
