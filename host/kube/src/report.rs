//! What the controller tells its host, for logs and metrics.

use std::sync::Arc;
use std::time::Duration;

use tagwright::Status;

/// Gets every [`Report`], from any thread.
pub type Observer = Arc<dyn Fn(Report<'_>) + Send + Sync>;

/// Something that happened.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Report<'a> {
    /// A line for the log. Its texts quote tenants and registries, so escape them.
    #[non_exhaustive]
    Log {
        /// How much it matters.
        level: Level,
        /// What happened.
        message: &'a str,
        /// What it happened to, as names and values.
        fields: &'a [(&'a str, &'a str)],
    },
    /// This process began or ceased to lead.
    Leading(bool),
    /// An update is in effect.
    Updated,
    /// An object changed between its plan and its patch.
    Conflict,
    /// A cycle ended.
    #[non_exhaustive]
    Cycle {
        /// `interval` if every registry was asked, else `webhook` or `change`.
        cause: &'static str,
        /// How long it took.
        time: Duration,
        /// How many objects were planned.
        objects: usize,
        /// How many images have each status.
        images: &'a [(Status, usize)],
    },
}

/// How much a line of the log matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Level {
    /// Needs no action.
    Info,
    /// Needs a look.
    Warning,
}

#[derive(Clone)]
pub(crate) struct Reporter(pub(crate) Observer);

impl Reporter {
    pub(crate) fn tell(&self, report: Report<'_>) {
        (self.0)(report);
    }

    pub(crate) fn log(&self, level: Level, message: &str, fields: &[(&str, &str)]) {
        self.tell(Report::Log { level, message, fields });
    }
}
