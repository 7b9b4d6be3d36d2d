//! The controller's reports, as log lines and metrics.

use std::sync::Arc;

use tagwright::{Status, Timestamp};
use tagwright_kube::{Observer, Report};

use super::Notifier;
use crate::{Monitor, PolicyMetrics};

/// Puts reports into the metrics of `monitor`, logs each cycle, and hands events to the `notifier`.
pub fn observer(
    Monitor { metrics, .. }: &Monitor,
    policies: Arc<PolicyMetrics>,
    notifier: Option<Arc<Notifier>>,
) -> Observer {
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
        Report::Event(event) => notifier.iter().for_each(|it| it.tell(event)),
        Report::Conflict => conflicts.increment([]),
        Report::Cycle { cause, time, objects, images, .. } => {
            for (status, count) in images {
                statuses.set([&status.to_string()], *count as f64);
            }
            planned.set([], objects as f64);
            last_cycle.set([], Timestamp::now().as_second() as f64);
            cycles.observe([cause.name()], time);
            let policy_calls = policies.take_recent_calls();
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
