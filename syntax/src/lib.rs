//! Small grammars that the tagwright host and its policies must agree on.

pub mod glob;
pub mod key;
pub mod pattern;
pub mod pointer;
mod reference;
pub mod repository;
pub mod selector;

pub use reference::{InvalidReference, Reference, is_digest, is_tag};
