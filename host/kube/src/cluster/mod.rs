//! Talking to the API server.

mod api;
mod capabilities;
mod kind;
mod lease;
mod object;
mod secrets;
mod store;
mod watch;

pub(crate) use api::{Api, ApiError, in_parallel, path};
pub(crate) use capabilities::capabilities;
pub use kind::{InvalidKind, Kind};
pub(crate) use lease::{Leadership, Lease, Term};
pub(crate) use object::{Object, namespace_in};
pub use secrets::Secrets;
pub(crate) use secrets::{Fields, pull_secret_names};
pub(crate) use store::Store;
pub(crate) use watch::Watches;
