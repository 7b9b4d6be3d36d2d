//! Small grammars that the tagwright host and its policies must agree on.

pub mod attestation;
pub mod chart;
pub mod cloud;
mod code;
pub mod credential;
pub mod duration;
pub mod glob;
pub mod key;
pub mod pattern;
pub mod pointer;
mod reference;
pub mod repository;
pub mod selector;
pub mod settings;
pub mod write_back;

pub use code::{Code, is_kebab_case};
pub use reference::{InvalidReference, Reference, is_digest, is_tag};
