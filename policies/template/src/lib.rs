//! The two template syntaxes of Argo CD ApplicationSets: `{{key}}` substitution, and Go templates
//! with the common Sprig functions.
//!
//! What cannot be computed here, such as a cluster's name or the result of a function that is not
//! implemented, is never guessed. It is rendered as an [`unknown`] mark, and the caller decides
//! whether it landed where it matters.

mod execute;
mod functions;
mod lex;
mod parse;
mod substitute;
#[cfg(test)]
mod tests;
pub mod unknown;
mod value;

use std::fmt;

pub use functions::normalize;
pub use substitute::substitute;
pub use value::{Map, Value};

/// The most bytes in one rendered string.
pub const MAX_OUTPUT: usize = 1 << 20;
/// The most actions and loop turns for one string.
const MAX_STEPS: usize = 100_000;
/// How deep blocks, parentheses, template calls and the values they build may nest.
const MAX_DEPTH: usize = 40;

/// How a Go template runs.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// `missingkey=error`.
    pub strict: bool,
    /// Reads YAML or JSON, for `fromYaml` and its kin.
    pub parse_yaml: fn(&str) -> Option<Value>,
}

/// Why a Go template has no output.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Error {
    /// Go fails too, because nothing supplies this key.
    Missing(String),
    /// Go fails too.
    Invalid(String),
    /// Go may succeed, but the output depends on this, which cannot be computed here.
    Unknown(String),
}

impl Error {
    fn invalid(why: impl Into<String>) -> Self {
        Self::Invalid(why.into())
    }

    fn too_deep() -> Self {
        Self::Unknown(format!("nesting beyond {MAX_DEPTH} levels"))
    }

    fn too_large() -> Self {
        Self::Unknown(format!("output beyond {MAX_OUTPUT} bytes"))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Missing(key) => write!(f, "nothing supplies `{{{{{key}}}}}`"),
            Self::Invalid(why) => f.write_str(why),
            Self::Unknown(what) => write!(f, "it depends on {what}"),
        }
    }
}

impl std::error::Error for Error {}

/// Renders a Go template.
pub fn render(template: &str, data: &Value, options: Options) -> Result<String, Error> {
    execute::Run::new(options).render(template, data)
}
