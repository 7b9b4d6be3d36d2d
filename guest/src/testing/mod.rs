//! A stand-in host for native tests. Each thread, and so each test, has its own.
//!
//! It has no YAML parser: documents are JSON values, `parse` and `rewrite` take only JSON, and
//! `span` finds nothing. It renders nothing either. Test what depends on those in the real sandbox.

pub(crate) mod documents;
pub(crate) mod gate;
pub(crate) mod host;
mod outcome;
pub(crate) mod registry;
pub(crate) mod rendering;

pub use documents::{file, input};
pub use gate::{resource, signed};
pub use host::{set_context, set_now, warnings};
pub use outcome::outcome;
pub use registry::{image, lookups};
