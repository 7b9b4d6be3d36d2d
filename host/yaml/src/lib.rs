//! Byte-exact YAML and JSON edits, internal to tagwright.
//!
//! Values are read as Kubernetes and Helm read them. An edit changes only the bytes that it must, and is
//! refused unless its result parses to the intended value.
//!
//! ```
//! use tagwright_yaml::File;
//!
//! let file = File::parse("image:\n  tag: 1.9.2  # pinned\n")?;
//! let edited = file.documents()[0].set("/image/tag", &[], &"1.10".into())?;
//! assert_eq!(file.render(&[(0, edited)].into())?, "image:\n  tag: \"1.10\"  # pinned\n");
//! # Ok::<(), tagwright_yaml::Error>(())
//! ```

mod cache;
mod document;
mod edit;
mod error;
mod excerpt;
mod explain;
mod file;
mod inner;
mod items;
mod json;
mod layout;
pub mod limits;
mod parse;
mod read;
mod resolve;
mod search;
mod split;
mod text;
mod tree;

pub use document::{Document, Fragment};
pub use error::Error;
pub use excerpt::{Excerpt, LeaveOut};
pub use file::File;
pub use json::as_document;
pub use search::Query;
