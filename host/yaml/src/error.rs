//! The one error of this crate.

use crate::limits::MAX_DEPTH;

/// Why a text could not be read or edited. It displays as the cause alone.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{cause}")]
pub struct Error {
    cause: String,
    line: Option<usize>,
    help: Option<&'static str>,
    kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Limit,
    UnknownAnchor,
    Other,
}

impl Error {
    /// The line of the file, from 1.
    pub fn line(&self) -> Option<usize> {
        self.line
    }

    /// What to do about it.
    pub fn help(&self) -> Option<&str> {
        self.help
    }

    /// Whether the input is past one of the [`limits`](crate::limits).
    pub fn is_limit(&self) -> bool {
        self.kind == Kind::Limit
    }

    pub(crate) fn is_unknown_anchor(&self) -> bool {
        self.kind == Kind::UnknownAnchor
    }

    pub(crate) fn unknown_anchor() -> Self {
        Self { kind: Kind::UnknownAnchor, ..Self::new("an alias names no anchor") }
    }

    /// Whether two say the same, wherever they are.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        (self.kind, self.help) == (other.kind, other.help)
    }

    pub(crate) fn new(cause: impl Into<String>) -> Self {
        Self { cause: cause.into(), line: None, help: None, kind: Kind::Other }
    }

    pub(crate) fn limit(cause: String) -> Self {
        Self { kind: Kind::Limit, ..Self::new(cause) }
    }

    pub(crate) fn too_deep() -> Self {
        Self::limit(format!("maps and lists nest more than {MAX_DEPTH} deep"))
    }

    pub(crate) fn at(self, line: usize) -> Self {
        Self { line: Some(line), ..self }
    }

    pub(crate) fn with_help(self, help: &'static str) -> Self {
        Self { help: Some(help), ..self }
    }

    pub(crate) fn within(self, context: &str) -> Self {
        Self { cause: format!("{context}: {}", self.cause), ..self }
    }
}
