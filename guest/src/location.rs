//! Where things are.

use std::fmt;
use std::ops::Range;

use tagwright_syntax::pointer;

use crate::bindings::types as wit;

/// A file or folder in a repository.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Path {
    /// A URL in any of git's spellings.
    pub repository: String,
    /// A branch, tag or commit. Empty or `HEAD`: the default branch.
    pub revision: String,
    /// From the repository's root.
    pub name: String,
}

impl Path {
    /// The root of the file's first document.
    pub fn root(&self) -> Location {
        Document::File(self.clone(), 0).root()
    }
}

/// One YAML or JSON document, or a text file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Document {
    /// One of the run's resources, by a number that the host gave.
    Input(u32),
    /// A file's document, counted from 0.
    File(Path, u32),
}

impl Document {
    /// The whole document.
    pub fn root(&self) -> Location {
        self.at("")
    }

    /// The value at a JSON pointer.
    pub fn at(&self, pointer: &str) -> Location {
        Location { document: self.clone(), pointer: pointer.to_owned(), inner: Vec::new() }
    }

    /// Some bytes of a text file, as [`read_text`](crate::writer::documents::read_text) gives it in this call.
    pub fn span(&self, bytes: Range<usize>) -> Location {
        self.at(&pointer::span(bytes))
    }
}

/// A value in a document.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Location {
    /// The document that holds it.
    pub document: Document,
    /// A JSON pointer; empty for the whole document.
    pub pointer: String,
    /// Pointers that each go on into the YAML held by the string reached so far.
    pub inner: Vec<String>,
}

impl Location {
    /// The value under a key or index. `-` is the end of a list.
    #[must_use]
    pub fn key(&self, key: impl fmt::Display) -> Self {
        self.descend(&pointer::join("", &key.to_string()))
    }

    /// The value at a pointer from here.
    #[must_use]
    pub fn descend(&self, pointer: &str) -> Self {
        let mut below = self.clone();
        below.inner.last_mut().unwrap_or(&mut below.pointer).push_str(pointer);
        below
    }

    /// The root of the YAML that the string here holds.
    #[must_use]
    pub fn inside(&self) -> Self {
        let mut inside = self.clone();
        inside.inner.push(String::new());
        inside
    }
}

impl From<Path> for wit::Path {
    fn from(Path { repository, revision, name }: Path) -> Self {
        Self { repository, revision, name }
    }
}

impl From<Location> for wit::Location {
    fn from(Location { document, pointer, inner }: Location) -> Self {
        let document = match document {
            Document::Input(input) => wit::Document::Input(input),
            Document::File(path, index) => wit::Document::File((path.into(), index)),
        };
        Self { document, pointer, inner }
    }
}

impl From<wit::Location> for Location {
    fn from(wit::Location { document, pointer, inner }: wit::Location) -> Self {
        let document = match document {
            wit::Document::Input(input) => Document::Input(input),
            wit::Document::File((wit::Path { repository, revision, name }, index)) => {
                Document::File(Path { repository, revision, name }, index)
            }
        };
        Self { document, pointer, inner }
    }
}
