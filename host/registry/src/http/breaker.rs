//! Giving up on what keeps failing, so that 700 tags do not each wait out their own retries.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use tagwright_facts::{Answer, Failure};

use crate::once::{FAILURE_LIFETIME, lock};

const FAILURES_IN_A_ROW: u32 = 12;

#[derive(Default)]
pub(crate) struct Breaker(Mutex<State>);

#[derive(Default)]
struct State {
    failures: u32,
    open: Option<(Failure, Instant)>,
}

impl Breaker {
    /// The failure that opened it, for as long as it is open.
    pub(crate) fn check(&self) -> Answer<()> {
        match &lock(&self.0).open {
            Some((failure, until)) if Instant::now() < *until => Err(failure.clone()),
            _ => Ok(()),
        }
    }

    pub(crate) fn succeeded(&self) {
        lock(&self.0).failures = 0;
    }

    pub(crate) fn failed(&self, failure: &Failure) {
        let mut state = lock(&self.0);
        state.failures += 1;
        if state.failures >= FAILURES_IN_A_ROW {
            drop(state);
            self.open(failure, FAILURE_LIFETIME);
        }
    }

    pub(crate) fn open(&self, failure: &Failure, duration: Duration) {
        let (mut state, until) = (lock(&self.0), Instant::now() + duration);
        if state.open.as_ref().is_none_or(|(_, earlier)| *earlier < until) {
            *state = State { failures: 0, open: Some((failure.clone(), until)) };
        }
    }
}
