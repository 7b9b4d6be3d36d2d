//! After each update, an Application is for a while "synced" with pods of the old version. That is no fault.

use std::collections::{HashMap, HashSet};

use jiff::{SignedDuration, Timestamp};
use tagwright_syntax::Code;

use super::outcome::Outcome;

/// Argo CD may report from its cache of a repository until its next poll.
const GRACE: SignedDuration = SignedDuration::from_mins(4);

/// Since when each image has not been deployed, by [`Outcome::id`].
#[derive(Default)]
pub(crate) struct Lags(HashMap<String, Timestamp>);

impl Lags {
    /// Drops the warning `not-deployed` until it has outlasted a reconciliation that must have seen the change.
    pub(crate) fn excuse(&mut self, outcome: &mut Outcome, now: Timestamp) {
        if outcome.warnings.iter().all(|(code, _)| *code != Code::NotDeployed) {
            self.0.remove(&outcome.id);
            return;
        }
        let since = *self.0.entry(outcome.id.clone()).or_insert(now);
        let reconciled =
            outcome.subject.value()["status"]["reconciledAt"].as_str().and_then(|it| it.parse().ok());
        if reconciled.is_some_and(|time: Timestamp| time.duration_since(since) < GRACE) {
            outcome.warnings.retain(|(code, _)| *code != Code::NotDeployed);
        }
    }

    pub(crate) fn prune(&mut self, used: &HashSet<&str>) {
        self.0.retain(|id, _| used.contains(id.as_str()));
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::cluster::Object;

    #[test]
    fn only_a_lag_that_outlasts_a_poll_is_told() {
        let mut lags = Lags::default();
        for (minute, is_lagging, is_told) in
            [(0, true, false), (3, true, false), (6, true, true), (7, false, false), (8, true, false)]
        {
            let now = Timestamp::from_second(minute * 60).unwrap();
            let subject = Object::sample("Application", "shop", json!({"status": {"reconciledAt": now}}));
            let warnings = Vec::from_iter(is_lagging.then(|| ("not-deployed".to_owned(), String::new())));
            let mut outcome = Outcome { subject, warnings, ..Outcome::sample("current 1 1") };
            lags.excuse(&mut outcome, now);
            assert_eq!(!outcome.warnings.is_empty(), is_told, "minute {minute}");
        }
    }
}
