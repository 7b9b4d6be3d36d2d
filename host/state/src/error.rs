//! Why the state cannot be used.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use tagwright_facts::Code;
use tagwright_facts::Failure;

use crate::database;

#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("the history in {} is damaged: {reason}", path.display())]
    Damaged { path: PathBuf, reason: String },
    #[error("{} has format {found}, and this tagwright knows only format {}", path.display(), database::FORMAT)]
    TooNew { path: PathBuf, found: i64 },
    #[error("cannot use the state in {}: {reason}", path.display())]
    Unavailable { path: PathBuf, reason: String },
}

impl Error {
    pub(crate) fn unavailable(path: &Path, reason: impl Display) -> Self {
        Self::Unavailable { path: path.to_owned(), reason: reason.to_string() }
    }

    pub(crate) fn damaged(path: &Path, reason: impl Display) -> Self {
        Self::Damaged { path: path.to_owned(), reason: reason.to_string() }
    }

    pub(crate) fn from_sqlite(path: &Path, error: &rusqlite::Error) -> Self {
        if database::is_damage(error) { Self::damaged(path, error) } else { Self::unavailable(path, error) }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let (code, help) = match error {
            Error::Damaged { .. } => (
                Code::StateDamaged,
                "restore the file from a backup, or delete it to forget rollbacks and when digests appeared",
            ),
            Error::TooNew { .. } => (Code::StateTooNew, "upgrade tagwright, or give --state another folder"),
            Error::Unavailable { .. } => {
                (Code::StateUnavailable, "give --state a folder that can be written, or run with --no-state")
            }
        };
        Self::new(code, error.to_string()).help(help)
    }
}
