//! HTTP, whatever the routes are.

pub(crate) mod body;
pub(crate) mod listener;
pub(crate) mod monitor;
pub(crate) mod reply;
pub(crate) mod tls;
