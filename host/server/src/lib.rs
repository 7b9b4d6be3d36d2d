//! The HTTP service of tagwright, and what it shares with the controller: the listener, the log, metrics, and
//! files that are read again when they change.
//!
//! This crate serves the `tagwright` command, and its names may change in any release.

use anyhow::Result;

pub mod api;
pub mod controller;
mod http;
mod images;
pub mod log;
mod metrics;
mod policy_metrics;
mod reload;
pub mod signals;
pub mod stdio;

pub use http::listener::{Listener, address};
pub use http::monitor::Monitor;
pub use http::tls::follow_certificate;
pub use images::Images;
pub use policy_metrics::PolicyMetrics;
pub use reload::{Live, Load, Reloader};

/// Runs a command's asynchronous part to its end.
pub fn block_on(work: impl Future<Output = Result<()>>) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
    let ended = runtime.block_on(work);
    // Work whose caller has gone is not worth waiting for.
    runtime.shutdown_background();
    ended
}
