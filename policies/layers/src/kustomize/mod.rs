//! kustomize: which images a kustomization ends up with, and what set each of them.

mod build;
mod chart_keys;
mod charts;
mod claim;
mod entry;
mod identity;
mod inflate;
mod late;
mod library;
mod mounts;
mod named;
mod order;
mod patch;
mod pattern;
mod remote;
mod selector;
mod usage;
mod witness;

pub use build::{Build, Extras};
pub use chart_keys::ChartKeys;
pub use charts::{ChartKeySet, ChartValues, Given, HelmChart, given_values};
pub use claim::{CLAIM, Claims};
pub use entry::Entry;
pub use inflate::inflate;
pub use library::{FILE_NAMES, Library};
pub use mounts::{StoredAt, amended_source, source};
pub use usage::{Cause, Passage, Setter, Usage};
