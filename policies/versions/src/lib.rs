//! How `auto`, `semver` and `variant` read and order versions.

pub mod auto;
mod family;
mod filter;
mod parts;
mod precedence;
pub mod semver;
pub mod variant;
