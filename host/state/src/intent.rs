//! Writes that were begun. A write and its record cannot be one transaction, so a killed run leaves these.

use std::path::{Path, PathBuf};

use tagwright_facts::Facts;

/// What lasts for just as long as a write has not happened.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Witness {
    /// A temporary file that the write renames, by its absolute path.
    File(PathBuf),
    /// The commit that a branch is at before the push.
    Commit(String),
}

impl Witness {
    /// As it is stored. No path that is absolute is a commit's id.
    pub(crate) fn text(&self) -> String {
        match self {
            Self::File(path) => path.to_string_lossy().into_owned(),
            Self::Commit(id) => id.clone(),
        }
    }
}

/// Whether a stored witness is still there.
pub(crate) fn stands(witness: &str, facts: &Facts) -> bool {
    match Path::new(witness).is_absolute() {
        true => Path::new(witness).exists(),
        false => facts.checkouts().any(|checkout| checkout.commit.as_deref() == Some(witness)),
    }
}
