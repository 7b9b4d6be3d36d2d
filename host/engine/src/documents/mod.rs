//! The files of a run, the resources in them, and the edits made so far.

mod builds;
mod library;
mod lookup;
mod patched;
mod reads;
mod resource;
mod roles;
mod spans;
mod text;
mod view;

use std::ops::Range;
use std::sync::Arc;

pub(crate) use builds::Build;
pub(crate) use library::{Library, Source};
pub(crate) use lookup::Name;
pub(crate) use patched::{Changes, ConfigMaps, Doubt, Patched, Variant};
pub(crate) use reads::Reads;
pub(crate) use resource::{Metadata, Resource, SETTER};
pub(crate) use roles::Role;
pub(crate) use text::{RENOVATE, TEXT_KIND, text_format};
pub(crate) use view::{Edit, Edits, View};

/// One document of one file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct DocumentId {
    pub(crate) file: Arc<str>,
    pub(crate) index: usize,
}

impl DocumentId {
    pub(crate) fn root(&self) -> Location {
        Location { document: self.clone(), pointer: String::new(), inner: Vec::new() }
    }
}

/// A value in a document, named in one way however a policy reached it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Location {
    pub(crate) document: DocumentId,
    pub(crate) pointer: String,
    /// Pointers that each go on into the YAML held by the string reached so far.
    pub(crate) inner: Vec<String>,
}

impl Location {
    /// If it is in a text file, its bytes there as the file was read.
    pub(crate) fn span(&self) -> Option<Range<usize>> {
        tagwright_syntax::pointer::as_span(&self.pointer)
    }

    /// Its resource, or the YAML in its string.
    pub(crate) fn whole(&self) -> Self {
        let mut whole = self.clone();
        match whole.inner.last_mut() {
            Some(innermost) => innermost.clear(),
            None => whole.pointer = list_item(&self.pointer).to_owned(),
        }
        whole
    }

    /// Its pointer with the inner ones joined to it.
    pub(crate) fn path(&self) -> String {
        self.inner.iter().fold(self.pointer.clone(), |path, inner| path + inner)
    }

    /// Whether it is another location, or lies in that.
    pub(crate) fn is_within(&self, outer: &Self) -> bool {
        self.document == outer.document
            && tagwright_syntax::pointer::under(&self.path(), &outer.path()).is_some()
    }

    /// The value at a pointer from here.
    pub(crate) fn descend(&self, pointer: &str) -> Self {
        let mut below = self.clone();
        below.inner.last_mut().unwrap_or(&mut below.pointer).push_str(pointer);
        below
    }
}

/// The `/items/N` that a pointer starts with, if any.
pub(crate) fn list_item(pointer: &str) -> &str {
    let index = pointer.strip_prefix("/items/").and_then(|rest| rest.split_once('/'));
    let index = index.map(|(index, _)| index).filter(|index| index.parse::<usize>().is_ok());
    index.and_then(|index| pointer.get(.."/items/".len() + index.len())).unwrap_or_default()
}
