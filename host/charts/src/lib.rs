//! Helm charts for tagwright to render, and their versions, from Helm repositories, OCI registries and local folders.
//!
//! ```no_run
//! use tagwright_charts::Charts;
//! use tagwright_facts::render::{Package, Requester};
//!
//! let charts = Charts::builder().cache_dir("cache/charts").build();
//! let chart = charts.pull(&Package::new("https://charts.example", "api", "1.x"), &Requester::default())?;
//! println!("{} has {} files", chart.digest(), chart.files()?.len());
//! # Ok::<(), tagwright_facts::Failure>(())
//! ```

mod address;
mod archive;
mod cache;
mod chart;
mod charts;
mod download;
mod failure;
mod folder;
mod index;
mod login;
mod memo;
mod repository;
mod version;
mod visit;
mod yaml;

pub use archive::unpack;
pub use chart::Chart;
pub use charts::{Charts, ChartsBuilder};
pub use login::{Fields, SecretStore, Secrets};
