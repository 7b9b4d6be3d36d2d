//! What each tenant's policies use, as metrics.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use tagwright::{CallReport, FaultReport};

use crate::Monitor;
use crate::metrics::{Counter, OVERFLOW};

/// Tenants name their own policies, and one must not use up the series of all.
const NAMES_FOR_A_TENANT: usize = 40;

/// Counts calls into the sandbox, by tenant and policy.
pub struct PolicyMetrics {
    calls: Counter<2>,
    faults: Counter<3>,
    fuel: Counter<2>,
    seconds: Counter<2>,
    waiting: Counter<2>,
    /// The policies of each tenant that have series of their own.
    names: Mutex<HashMap<String, HashSet<String>>>,
    recent_calls: AtomicU64,
}

impl PolicyMetrics {
    /// They show in the metrics of `monitor`.
    pub fn new(Monitor { metrics, .. }: &Monitor) -> Arc<Self> {
        let counter = |name, help| metrics.counter(name, ["tenant", "policy"], help);
        Arc::new(Self {
            calls: counter("tagwright_policy_calls_total", "Calls into the sandbox."),
            faults: metrics.counter(
                "tagwright_policy_faults_total",
                ["tenant", "policy", "code"],
                "Calls that failed by their own fault.",
            ),
            fuel: counter("tagwright_policy_fuel_total", "Fuel that calls used."),
            seconds: counter("tagwright_policy_seconds_total", "Time that calls ran."),
            waiting: counter(
                "tagwright_policy_waiting_seconds_total",
                "Time that calls waited for their turn.",
            ),
            names: Mutex::default(),
            recent_calls: AtomicU64::new(0),
        })
    }

    /// Counts one call.
    pub fn count_call(&self, call: &CallReport<'_>) {
        let labels = self.labels(call.tenant, call.policy);
        self.calls.increment(labels);
        self.fuel.add(labels, call.fuel as f64);
        self.seconds.add(labels, call.time.as_secs_f64());
        self.waiting.add(labels, call.waited.as_secs_f64());
        self.recent_calls.fetch_add(1, Ordering::Relaxed);
    }

    /// Counts one fault.
    pub fn count_fault(&self, fault: &FaultReport<'_>) {
        let [tenant, policy] = self.labels(fault.tenant, fault.policy);
        self.faults.increment([tenant, policy, fault.code]);
    }

    /// The calls since this was last asked.
    pub(crate) fn take_recent_calls(&self) -> u64 {
        self.recent_calls.swap(0, Ordering::Relaxed)
    }

    fn labels<'a>(&self, tenant: Option<&'a str>, policy: &'a str) -> [&'a str; 2] {
        let tenant = tenant.unwrap_or_default();
        // A caller of the service can claim any namespace, so only grants get series of their own.
        let tenant = if tenant.starts_with("namespace:") { "(default)" } else { tenant };
        let mut names = self.names.lock().unwrap_or_else(PoisonError::into_inner);
        let names = names.entry(tenant.to_owned()).or_default();
        let has_series =
            names.contains(policy) || names.len() < NAMES_FOR_A_TENANT && names.insert(policy.to_owned());
        [tenant, if has_series { policy } else { OVERFLOW }]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tenant_cannot_use_up_the_series_of_another() {
        let metrics = PolicyMetrics::new(&Monitor::new());
        let names: Vec<_> = (0..2000).map(|n| format!("policy-{n}")).collect();
        let series: HashSet<_> = names.iter().map(|name| metrics.labels(Some("busy"), name)).collect();
        assert_eq!(series.len(), NAMES_FOR_A_TENANT + 1);
        assert_eq!(metrics.labels(Some("busy"), "policy-0"), ["busy", "policy-0"]);
        assert_eq!(metrics.labels(Some("shop"), "policy-1999"), ["shop", "policy-1999"]);
        assert_eq!(metrics.labels(Some("namespace:any"), "semver"), ["(default)", "semver"]);
    }
}
