//! The `streaks` interface, answered from the caller's history.

use std::sync::Arc;

use tagwright_facts::Need;
use tagwright_facts::streak::{Observation, Streak, Streaks};
use wasmtime::Result;

use super::bindings::streaks;
use super::call::Call;
use crate::problem::{Halt, known};

/// These bound what one image can put into the history.
const MOST_VALUES: usize = 8;
const VALUE_BYTES: usize = 512;

impl Call {
    fn observe_now(
        &mut self,
        now_true: Vec<streaks::Observation>,
        goal: i64,
    ) -> Result<Vec<streaks::Streak>, Halt> {
        self.charge(now_true.iter().map(|it| it.value.len()).sum())?;
        if now_true.len() > MOST_VALUES || now_true.iter().any(|it| it.value.len() > VALUE_BYTES) {
            let what = format!("more than {MOST_VALUES} observations, or one of over {VALUE_BYTES} bytes");
            return Err(self.bad_output(what).into());
        }
        let sight = Arc::clone(&self.gate()?.sight);
        let key = serde_json::json!([sight.identity, sight.rule.image.grant, self.policy]).to_string();
        let observation =
            Observation::new(key, now_true.into_iter().map(|it| (it.value, it.since)).collect(), goal);
        let now = self.options()?.now.as_millisecond();
        let kept = known(self.facts()?.streaks(&observation), || Need::Streaks(observation.clone().into()))?;
        // A caller without a history has no answer, and then this is the first observation.
        let all = if kept.is_empty() { Streaks::default().observe(&observation, now) } else { kept.clone() };
        // The history goes by its own clock, and the gate by the time of the run.
        let for_gate = |Streak { value, since, lasted, is_running, .. }| {
            let lasted = if is_running { now.saturating_sub(since) } else { lasted };
            streaks::Streak { value, since, is_running, has_lasted: lasted >= goal }
        };
        Ok(all.into_iter().map(for_gate).collect())
    }
}

impl streaks::Host for Call {
    fn observe(&mut self, now_true: Vec<streaks::Observation>, goal: i64) -> Result<Vec<streaks::Streak>> {
        self.import((now_true, goal), |call, (now_true, goal)| Ok(call.observe_now(now_true, goal)?))
    }
}
