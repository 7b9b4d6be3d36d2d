//! What the controller answers over HTTP, and what it counts.

mod observer;
mod webhooks;

pub use observer::observer;
pub use webhooks::router;
