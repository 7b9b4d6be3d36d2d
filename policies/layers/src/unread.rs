//! Large maps, which are read entry by entry so that a call costs the same in a document of any size.
//!
//! In the JSON of a [`Part`], such a map has one entry: a mark, with the map's pointer in its document.

use serde_json::{Value, json};
use tagwright_guest::writer::documents::{self, Excerpt, Node};
use tagwright_guest::{Document, Location, Problem};

use crate::files::Part;

/// A character for private use.
const MARK: &str = "\u{e002}";

/// Values, with a mark in place of each large map at the pointers `leave_out`. None: nothing is there.
pub fn read(locations: &[Location], leave_out: &[&str]) -> Vec<Result<Option<Node>, Problem>> {
    let marked = |at: &Location, Excerpt { mut node, left_out }| {
        for pointer in &left_out {
            match node.json.pointer_mut(pointer) {
                Some(map @ Value::Object(_)) => *map = json!({MARK: at.descend(pointer).pointer}),
                _ => return documents::read(at),
            }
        }
        Ok(Some(node))
    };
    let excerpts =
        if locations.is_empty() { Vec::new() } else { documents::read_excerpts(locations, leave_out) };
    locations.iter().zip(excerpts).map(|(at, found)| found?.map_or(Ok(None), |it| marked(at, it))).collect()
}

/// The same for parts that may be large themselves.
pub fn read_parts(locations: &[Location]) -> Vec<Result<Option<Part>, Problem>> {
    let nodes = locations.iter().zip(read(locations, &[""]));
    nodes.map(|(at, node)| Ok(node?.map(|node| Part::new(at.clone(), node)))).collect()
}

/// Where the map is that some JSON of a document stands for. None: the JSON is the value itself.
pub fn location(json: &Value, document: &Document) -> Option<Location> {
    let map = json.as_object().filter(|map| map.len() == 1)?;
    Some(document.at(map.iter().find(|(key, _)| *key == MARK)?.1.as_str()?))
}

impl Part {
    /// Whether it stands for a large map.
    pub fn is_unread(&self) -> bool {
        location(&self.json, &self.at.document).is_some()
    }

    /// The value at a pointer, which is read if need be.
    pub fn value_at(&self, pointer: &str) -> Option<Value> {
        if !self.is_unread() {
            return crate::files::lookup(&self.json, pointer).cloned();
        }
        let at = self.at.descend(pointer);
        documents::read(&at).ok()?.map(|node| Part::new(at, node).json)
    }

    /// The same with every large map in it read.
    #[must_use]
    pub fn read_through(&self) -> Self {
        let mut whole = self.clone();
        fill(&mut whole.json, &self.at.document);
        whole
    }
}

fn fill(json: &mut Value, document: &Document) {
    match (location(json, document), json) {
        (Some(at), json) => *json = whole(&at).json,
        (None, Value::Object(map)) => map.values_mut().for_each(|child| fill(child, document)),
        (None, Value::Array(items)) => items.iter_mut().for_each(|item| fill(item, document)),
        (None, _) => {}
    }
}

/// A large map with all its entries. Its document has been read before, so this does not fail.
pub(crate) fn whole(at: &Location) -> Part {
    Part::new(at.clone(), documents::read(at).ok().flatten().unwrap_or_default())
}
