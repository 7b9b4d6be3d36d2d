//! The one error of this crate.

use crate::limits::MAX_DEPTH;

/// Why a text could not be read or edited. It displays as the cause alone.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{cause}")]
pub struct Error {
    cause: String,
    line: Option<usize>,
    help: Option<&'static str>,
    is_limit: bool,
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
        self.is_limit
    }

    pub(crate) fn new(cause: impl Into<String>) -> Self {
        Self { cause: cause.into(), line: None, help: None, is_limit: false }
    }

    pub(crate) fn limit(cause: String) -> Self {
        Self { is_limit: true, ..Self::new(cause) }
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
