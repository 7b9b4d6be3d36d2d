//! ApplicationSets: the Applications that they generate, and where those get their values.

mod advice;
mod applied;
mod expand;
mod generated;
mod generators;
mod ignore;
mod inputs;
mod live;
mod ownership;
pub(crate) mod parent;
mod placeholder;
pub(crate) mod proposals;
mod render;
mod rolling;
mod set;
pub(crate) mod spread;
pub(crate) mod template;
mod trace;
pub(crate) mod tree;
mod unseen;

pub(crate) use expand::{expand, is_setting, lists_images};
pub(crate) use generated::Generated;
pub(crate) use ownership::{dependencies, locate, write};

pub(crate) const APPLICATION: &str = "argoproj.io/Application";
pub(crate) const APPLICATION_SET: &str = "argoproj.io/ApplicationSet";
