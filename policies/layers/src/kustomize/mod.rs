//! kustomize: which images a kustomization ends up with, and what set each of them.

mod build;
mod charts;
mod claim;
mod entry;
mod identity;
mod late;
mod library;
mod order;
mod patch;
mod selector;
mod usage;

pub use build::{Build, Extras};
pub use charts::{ChartValues, Given};
pub use claim::{CLAIM, Claims};
pub use entry::Entry;
pub use library::{FILE_NAMES, Library};
pub use usage::{Cause, Passage, Setter, Usage};
