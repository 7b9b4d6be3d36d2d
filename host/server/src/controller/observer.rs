//! The controller's reports, as log lines and metrics.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use tagwright::{Status, Timestamp};
use tagwright_kube::{Observer, Report};

use crate::Monitor;
use crate::metrics::Counter;

/// Counts calls into the sandbox, in all and since the last cycle.
pub struct PolicyCalls {
    total: Counter<1>,
    recent: AtomicU64,
}

impl PolicyCalls {
    /// The total shows in the metrics of `monitor`.
    pub fn new(Monitor { metrics, .. }: &Monitor) -> Arc<Self> {
        let total = metrics.counter("tagwright_policy_calls_total", ["policy"], "Calls into the sandbox.");
        Arc::new(Self { total, recent: AtomicU64::new(0) })
    }

    /// Counts one call.
    pub fn count(&self, policy: &str) {
        self.total.increment([policy]);
        self.recent.fetch_add(1, Ordering::Relaxed);
    }
}

/// Puts reports into the metrics of `monitor`, and logs each cycle.
pub fn observer(Monitor { metrics, .. }: &Monitor, calls: Arc<PolicyCalls>) -> Observer {
    let leader = metrics.gauge("tagwright_leader", [], "1 while this process leads.");
    let updates = metrics.counter("tagwright_images_updated_total", [], "Updates that took effect.");
    let conflicts = metrics.counter("tagwright_conflicts_total", [], "Patches that met a concurrent edit.");
    let cycles =
        metrics.histogram("tagwright_cycle_duration_seconds", ["cause"], "Cycles that ran to their end.");
    let last_cycle = metrics.gauge("tagwright_last_cycle_timestamp_seconds", [], "When the last one ended.");
    let planned = metrics.gauge("tagwright_objects", [], "Objects in the last cycle.");
    let statuses = metrics.gauge("tagwright_images", ["status"], "Images in the last cycle.");
    Arc::new(move |report| match report {
        Report::Leading(is_leading) => leader.set([], is_leading.into()),
        Report::Updated => updates.increment([]),
        Report::Conflict => conflicts.increment([]),
        Report::Cycle { cause, time, objects, images, .. } => {
            for (status, count) in images {
                statuses.set([&status.to_string()], *count as f64);
            }
            planned.set([], objects as f64);
            last_cycle.set([], Timestamp::now().as_second() as f64);
            cycles.observe([cause.name()], time);
            let policy_calls = calls.recent.swap(0, Ordering::Relaxed);
            let count = |wanted| images.iter().find(|(status, _)| *status == wanted).map_or(0, |it| it.1);
            tracing::info!(
                cause = cause.name(),
                seconds = format!("{:.3}", time.as_secs_f64()),
                objects,
                policy_calls,
                updated = count(Status::Updated),
                current = count(Status::Current),
                held = count(Status::Held),
                refused = count(Status::Refused),
                failed = count(Status::Failed),
                "cycle"
            );
        }
        _ => {}
    })
}
