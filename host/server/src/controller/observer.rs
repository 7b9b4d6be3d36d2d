//! The controller's reports, as log lines and metrics.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use tagwright::Timestamp;
use tagwright_kube::{Level, Observer, Report};

use crate::serve::log;
use crate::serve::metrics::{Counter, Metrics};

/// Counts calls into the sandbox, in all and since the last cycle.
pub(super) struct PolicyCalls {
    total: Counter<1>,
    recent: AtomicU64,
}

impl PolicyCalls {
    pub(super) fn new(metrics: &Metrics) -> Arc<Self> {
        let total = metrics.counter("tagwright_policy_calls_total", ["policy"], "Calls into the sandbox.");
        Arc::new(Self { total, recent: AtomicU64::new(0) })
    }

    pub(super) fn count(&self, policy: &str) {
        self.total.increment([policy]);
        self.recent.fetch_add(1, Ordering::Relaxed);
    }
}

pub(super) fn new(metrics: &Metrics, calls: Arc<PolicyCalls>) -> Observer {
    let leader = metrics.gauge("tagwright_leader", [], "1 while this process leads.");
    let updates = metrics.counter("tagwright_images_updated_total", [], "Updates that took effect.");
    let conflicts = metrics.counter("tagwright_conflicts_total", [], "Patches that met a concurrent edit.");
    let cycles =
        metrics.histogram("tagwright_cycle_duration_seconds", ["cause"], "Cycles that ran to their end.");
    let last_cycle = metrics.gauge("tagwright_last_cycle_timestamp_seconds", [], "When the last one ended.");
    let planned = metrics.gauge("tagwright_objects", [], "Objects in the last cycle.");
    let statuses = metrics.gauge("tagwright_images", ["status"], "Images in the last cycle.");
    Arc::new(move |report| match report {
        Report::Log { level, message, fields, .. } => {
            log::event(if level == Level::Info { "info" } else { "warning" }, &message, fields);
        }
        Report::Leading(is_leading) => leader.set([], is_leading.into()),
        Report::Updated => updates.increment([]),
        Report::Conflict => conflicts.increment([]),
        Report::Cycle { cause, time, objects, images, .. } => {
            let mut fields = vec![
                ("cause".to_owned(), cause.to_owned()),
                ("seconds".to_owned(), format!("{:.3}", time.as_secs_f64())),
                ("objects".to_owned(), objects.to_string()),
                ("policy_calls".to_owned(), calls.recent.swap(0, Ordering::Relaxed).to_string()),
            ];
            for (status, count) in images {
                statuses.set([&status.to_string()], *count as f64);
                fields.push((status.to_string(), count.to_string()));
            }
            planned.set([], objects as f64);
            last_cycle.set([], Timestamp::now().as_second() as f64);
            cycles.observe([cause], time);
            let fields: Vec<_> = fields.iter().map(|(name, value)| (name.as_str(), value.as_str())).collect();
            log::event("info", &"cycle", &fields);
        }
        _ => {}
    })
}
