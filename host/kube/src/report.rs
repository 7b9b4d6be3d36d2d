//! What the controller tells its host, for metrics and notifications. Its log goes to `tracing`.

use std::sync::Arc;
use std::time::Duration;

use tagwright::Status;

/// Gets every [`Report`], from any thread.
pub type Observer = Arc<dyn Fn(Report<'_>) + Send + Sync>;

/// Something that happened.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Report<'a> {
    /// This process began or ceased to lead.
    Leading(bool),
    /// An update is in effect.
    Updated,
    /// Something was told for the first time, as an event of Kubernetes.
    Event(&'a Event<'a>),
    /// An object changed between its plan and its patch.
    Conflict,
    /// Every object that one cause affected has been planned, and its updates delivered.
    #[non_exhaustive]
    Cycle {
        /// What started it.
        cause: Cause,
        /// How long it took.
        time: Duration,
        /// How many objects were affected.
        objects: usize,
        /// How many of all the shard's images have each status.
        images: &'a [(Status, usize)],
    },
}

/// What an object was told. Its texts quote manifests and registries.
#[derive(Debug)]
#[non_exhaustive]
pub struct Event<'a> {
    /// The same whenever the same thing is told.
    pub id: &'a str,
    /// As `ImagesUpdated`.
    pub reason: &'a str,
    /// The object's kind.
    pub kind: &'a str,
    /// The object's namespace.
    pub namespace: &'a str,
    /// The object's name.
    pub name: &'a str,
    /// What happened, and what to do.
    pub message: &'a str,
    /// Those of `alias`, `image`, `code`, `from` and `to` that it has.
    pub fields: &'a [(&'static str, String)],
}

/// Why objects are planned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cause {
    /// It is time to ask every registry.
    Interval,
    /// A registry told of a push.
    Webhook,
    /// An object changed in more than its status, or in anything that a gate has read.
    Change,
    /// A version's wait has ended.
    Wait,
}

impl Cause {
    /// As in metrics and the log.
    pub fn name(self) -> &'static str {
        match self {
            Self::Interval => "interval",
            Self::Webhook => "webhook",
            Self::Change => "change",
            Self::Wait => "wait",
        }
    }
}
