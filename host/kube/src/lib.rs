//! The Kubernetes controller of tagwright: it watches objects, has the engine plan them, and delivers the
//! plan to the API server and to git.
//!
//! ```no_run
//! use std::sync::Arc;
//!
//! use tagwright::{Engine, Grants, Provider};
//! use tagwright_git::Remotes;
//! use tagwright_kube::{Controller, Settings};
//!
//! # async fn example(provider: impl Provider + Send + Sync + 'static) -> Result<(), Box<dyn std::error::Error>> {
//! let engine = Engine::builder().grants(Grants::default()).memo(128 << 20).build()?;
//! let controller = Controller::connect(Settings::default(), Arc::new(|report| println!("{report:?}"))).await?;
//! let stop = async { _ = tokio::signal::ctrl_c().await };
//! controller.run(move || engine.clone(), provider, Remotes::new("/var/cache/git"), stop).await?;
//! # Ok(()) }
//! ```

mod answers;
mod cluster;
mod controller;
mod decide;
mod history;
mod lanes;
mod leader;
mod logins;
mod name;
mod policies;
mod queue;
mod report;
mod settings;
#[cfg(test)]
mod tests;
mod tools;
mod trigger;
pub mod webhook;
mod worker;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use cluster::{InvalidKind, Kind, Secrets};
pub use controller::{Controller, Error};
pub use decide::selector::{InvalidSelector, Selector};
pub use name::kubernetes_name;
pub use report::{Cause, Event, Observer, Report};
pub use settings::Settings;
pub use trigger::Trigger;

/// 24 hexadecimal digits that stand for a value, in names and in the history.
fn fingerprint(value: &impl serde::Serialize) -> String {
    let digest = ring::digest::digest(&ring::digest::SHA256, &serde_json::to_vec(value).unwrap_or_default());
    hex(digest.as_ref()).chars().take(24).collect()
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
