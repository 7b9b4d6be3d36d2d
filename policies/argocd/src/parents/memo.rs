//! How a child is found again.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tagwright_guest::{Document, Location, Path};

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Memo {
    /// The input that it descends from.
    pub(super) root: u32,
    /// The name of its own parent.
    pub(super) parent: String,
    /// From the root's child down to itself.
    pub(super) links: Vec<Link>,
    /// As it is rendered. Null if it is stored.
    pub(super) app: Value,
    /// The manifests and patches that have its name.
    pub(super) manifests: Vec<Stored>,
    /// Why its parent could not be read, which leaves only its name known.
    pub(super) unread: Option<String>,
}

/// From a parent to one child.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Link {
    pub(super) name: String,
    pub(super) namespace: String,
    pub(super) supply: Supply,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Supply {
    /// By the parent's source with this name.
    Rendered(String),
    /// A plain manifest.
    Stored(Stored),
}

/// A resource in a file.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Stored {
    repository: String,
    revision: String,
    name: String,
    document: u32,
    pointer: String,
}

impl Stored {
    /// None: it lies in an input.
    pub(super) fn of(at: &Location) -> Option<Self> {
        let Document::File(Path { repository, revision, name }, document) = at.document.clone() else {
            return None;
        };
        Some(Self { repository, revision, name, document, pointer: at.pointer.clone() })
    }

    pub(super) fn at(&self) -> Location {
        let Self { repository, revision, name, document, pointer } = self.clone();
        Document::File(Path { repository, revision, name }, document).at(&pointer)
    }
}
