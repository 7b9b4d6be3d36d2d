//! What the host knows of rendering: how to ask for it, and how to read and compare the results.
//!
//! Nothing here knows how Helm or kustomize arrive at their output. A writer says how a source is
//! deployed, and a provider runs the program.

mod compare;
mod labels;
mod manifests;
mod options;
mod renders;
mod source;
mod uses;

pub(crate) use compare::{Claim, Comparison, Flaw, compare};
pub(crate) use manifests::Manifests;
pub(crate) use renders::Renders;
pub(crate) use source::{Content, Mount, Source};
pub(crate) use uses::{Kind as UseKind, container_images, versions_in};
