//! How Helm, kustomize and workloads arrive at an image. Nothing here knows who runs those tools,
//! so that writers for different GitOps controllers can share it.

pub mod also_set;
mod edits;
pub mod files;
pub mod helm;
mod image;
mod key;
pub mod kustomize;
pub mod labels;
pub mod manifest;
pub mod survey;
pub mod unread;

pub use edits::Edits;
use image::may_share;
pub use image::{Image, Spelled, Version, last_part, or_share, unless_unrelated};
pub use key::{Key, Step};
