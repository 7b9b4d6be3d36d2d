//! An OCI registry client for tagwright, and a file that stands in for one.
//!
//! Both are [`Provider`](tagwright_facts::Provider)s of tags, digests, builds and signatures.
//!
//! ```no_run
//! use tagwright_facts::{Facts, Image, Need, Provider};
//! use tagwright_registry::Client;
//!
//! let client = Client::builder().build()?;
//! let (api, mut facts) = (Image::new("registry.example/shop/api"), Facts::default());
//! client.fetch(&[Need::Tags(api.clone())], &mut facts);
//! println!("{:?}", facts.tags(&api));
//! # Ok::<(), tagwright_registry::SetupError>(())
//! ```

mod access;
mod artifact;
mod charts;
mod client;
mod directory;
mod document;
mod http;
mod images;
mod listing;
mod login;
mod manifest;
mod once;
mod pass;
mod registries;
mod round;
mod session;
mod signatures;
mod source;
mod tags_file;
mod text;

pub use access::{Access, Identity, Transport};
pub use artifact::WasmArtifact;
pub use charts::Page;
pub use client::{Client, ClientBuilder, SetupError};
pub use document::InvalidFile;
pub use http::is_loopback;
pub use login::SecretKey;
pub use registries::Registries;
pub use signatures::TrustedRoot;
pub use source::Source;
pub use tags_file::TagsFile;
