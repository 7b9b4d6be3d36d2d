//! What the controller answers over HTTP, what it counts, and whom it notifies.

mod message;
mod notify;
mod observer;
mod webhooks;

pub use message::Format as NotifyFormat;
pub use notify::Notifier;
pub use observer::observer;
pub use webhooks::router;
