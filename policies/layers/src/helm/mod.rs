//! Helm: charts, the layering of values, and the keys that hold an image.

mod chained;
mod chart;
mod fallbacks;
mod find;
mod globals;
mod helpers;
mod plain;
mod preference;
mod reading;
mod rival;
mod set;
mod settings;
mod sites;
mod templates;
mod tree;
mod values;

pub use chained::Chained;
pub use chart::{Chart, Subchart};
pub use find::{Findings, find};
pub use preference::Preference;
pub use rival::Rival;
pub use set::{parse_value, retypes};
pub use settings::{configured, default_tag, objection, require_no_template};
pub use sites::{Naming, Site, as_digest, default_tags, digest_like};
pub use tree::{Lookup, Shape, Tree};
pub use values::{Body, Layer, Values};
