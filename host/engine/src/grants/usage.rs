//! Keeping one tenant from taking the engine: a share of the cores, and a pause for a failing policy.

use std::collections::HashMap;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use tagwright_syntax::Code;

use crate::problem::{Problem, Stop};
use crate::{PolicyId, workers};

/// A tenant counts against the others' shares for this long after its last call.
const ACTIVE_FOR: Duration = Duration::from_secs(10);
const FAULTS_BEFORE_PAUSE: u32 = 3;
const FIRST_PAUSE: Duration = Duration::from_secs(5);
const LONGEST_PAUSE: Duration = Duration::from_secs(600);

/// Shared by all runs of an engine.
#[derive(Default)]
pub(crate) struct Usage {
    state: Mutex<State>,
    freed: Condvar,
}

#[derive(Default)]
struct State {
    active: HashMap<String, Activity>,
    /// By tenant and policy digest.
    faults: HashMap<(String, String), Faults>,
}

struct Activity {
    running: usize,
    last_seen: Instant,
}

struct Faults {
    in_a_row: u32,
    last: Instant,
    code: String,
}

/// Leave to make one call.
pub(crate) struct Turn<'a> {
    usage: &'a Usage,
    tenant: String,
}

impl Usage {
    /// Waits until the tenant is within its share. Err: the policy is backing off.
    pub(crate) fn turn(&self, tenant: &str, policy: &PolicyId) -> Result<Turn<'_>, Stop> {
        let key = (tenant.to_owned(), policy.digest.clone());
        let mut state = self.lock();
        loop {
            if let Some(faults) =
                state.faults.get(&key).filter(|faults| faults.last.elapsed() < pause(faults.in_a_row))
            {
                let (name, pause) = (&policy.name, pause(faults.in_a_row));
                let message = format!(
                    "the policy `{name}` keeps failing ({}), and is paused for {pause:?}",
                    faults.code
                );
                return Err(Problem::new(Code::PolicyBackoff, message)
                    .help("fix the policy; tagwright tries it again after the pause")
                    .failed());
            }
            if state.start(tenant) {
                return Ok(Turn { usage: self, tenant: key.0 });
            }
            state = self.freed.wait(state).unwrap_or_else(PoisonError::into_inner);
        }
    }

    /// Records how a call ended: with the code of a fault, or well.
    pub(crate) fn record(&self, tenant: &str, policy: &PolicyId, fault: Option<&str>) {
        let (key, faults) = ((tenant.to_owned(), policy.digest.clone()), &mut self.lock().faults);
        let in_a_row = faults.remove(&key).map_or(0, |faults| faults.in_a_row).saturating_add(1);
        if let Some(code) = fault {
            faults.retain(|_, faults| faults.last.elapsed() < LONGEST_PAUSE * 2);
            faults.insert(key, Faults { in_a_row, last: Instant::now(), code: code.to_owned() });
        }
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn start(&mut self, tenant: &str) -> bool {
        let now = Instant::now();
        let is_active = |activity: &Activity| activity.running > 0 || now - activity.last_seen < ACTIVE_FOR;
        if !self.active.contains_key(tenant) || self.active.get(tenant).is_some_and(|own| own.running > 0) {
            self.active.retain(|_, activity| is_active(activity));
        }
        let others = self.active.len() - usize::from(self.active.contains_key(tenant));
        let own = self.active.entry(tenant.to_owned()).or_insert(Activity { running: 0, last_seen: now });
        let may_start = own.running < (workers::cores() / (others + 1)).max(1);
        own.running += usize::from(may_start);
        own.last_seen = now;
        may_start
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        if let Some(activity) = self.usage.lock().active.get_mut(&self.tenant) {
            activity.running = activity.running.saturating_sub(1);
        }
        self.usage.freed.notify_all();
    }
}

fn pause(faults_in_a_row: u32) -> Duration {
    match faults_in_a_row.checked_sub(FAULTS_BEFORE_PAUSE) {
        Some(further) => (FIRST_PAUSE * 2u32.pow(further.min(10))).min(LONGEST_PAUSE),
        None => Duration::ZERO,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pause_doubles_up_to_a_limit() {
        assert_eq!(
            [0, 2, 3, 4, 9, 10, u32::MAX].map(|faults| pause(faults).as_secs()),
            [0, 0, 5, 10, 320, 600, 600]
        );
    }

    #[test]
    fn a_tenant_alone_has_every_core_and_a_newcomer_never_waits() {
        let mut state = State::default();
        assert_eq!((0..1000).take_while(|_| state.start("first")).count(), workers::cores());
        assert_eq!((0..1000).take_while(|_| state.start("second")).count(), (workers::cores() / 2).max(1));
    }
}
