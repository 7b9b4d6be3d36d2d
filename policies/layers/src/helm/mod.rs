//! Helm: charts, the layering of values, and the keys that hold an image.

mod by_render;
mod by_values;
mod chart;
mod doubts;
mod experiment;
mod fields;
mod find;
mod globals;
mod key_sets;
mod reached;
mod rendered;
mod search;
mod set;
mod settings;
mod tree;
mod umbrella;
mod values;

pub use chart::{Chart, PACKAGE_FOLDER, STORED_FOLDER, Subchart};
pub use experiment::Setting;
pub use fields::Fields;
pub use find::{Findings, find};
pub use key_sets::{KeySet, Naming, as_digest, default_tags, digest_like};
pub(crate) use reached::Reached;
pub(crate) use rendered::Carrier;
pub use rendered::Rendered;
pub use search::{Holder, Search, with_unrendered};
pub use set::{parse_value, retypes};
pub(crate) use settings::objection;
pub use settings::{configured, require_no_template};
pub use tree::{Lookup, Shape, Tree};
pub use umbrella::Umbrella;
pub use values::{Body, Layer, Values};
