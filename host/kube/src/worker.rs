//! The thread that leads: it waits for the Lease, starts cycles, and plans what the queue gives it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use crate::cluster::{Leadership, Term, Watches};
use crate::history::{Pages, PagesError, Records};
use crate::leader::{Dispatcher, Interruption, Leader};
use crate::tools::Tools;
use crate::{Kind, Report, Trigger};

const TICK: Duration = Duration::from_millis(50);
const PAUSE_AFTER_FAULT: Duration = Duration::from_secs(3);
const LONGEST_PAUSE: Duration = Duration::from_secs(120);

pub(crate) struct Worker {
    pub(crate) tools: Arc<Tools>,
    pub(crate) trigger: Trigger,
    /// None: a dry run.
    pub(crate) leadership: Option<Leadership>,
    /// Where the Lease is, and its name.
    pub(crate) namespace: String,
    pub(crate) name: String,
    pub(crate) is_stopping: Arc<AtomicBool>,
}

impl Worker {
    pub(crate) fn run(&self) {
        let lease = format!("{}/{}", self.namespace, self.name);
        match self.leadership {
            Some(_) => tracing::info!(lease, "waiting for the Lease"),
            None => tracing::info!(lease, "dry run: nothing is written"),
        }
        self.set_leading(false);
        while self.pause(TICK) {
            let Some(term) = self.leadership.as_ref().map_or(Some(Term::endless()), Leadership::term) else {
                continue;
            };
            tracing::info!(lease, "leading");
            self.set_leading(true);
            let led = self.lead(term);
            self.set_leading(false);
            if let Err(interruption) = led {
                tracing::warn!(lease, "{interruption}");
                let until = Instant::now() + pause_after(&interruption, self.tools.settings.interval);
                while Instant::now() < until && self.pause(TICK) {}
            }
        }
    }

    /// Everything is read anew, since another leader may have written in between.
    fn lead(&self, term: Term) -> Result<(), Interruption> {
        let Tools { api, settings, .. } = &*self.tools;
        let watches = Watches::start(api, settings.all_kinds(), settings, &self.trigger);
        // A change of a `Policy` plans nothing until the new version has loaded.
        let policies = Watches::start(api, [Kind::policy()], settings, &Trigger::default());
        let records = match self.leadership {
            Some(_) => Records::saved(Pages::load(api, &self.namespace, &self.name)?),
            None => Records::default(),
        };
        let (store, policy_store) = (Arc::clone(&watches.store), Arc::clone(&policies.store));
        let leader = Leader::new(Arc::clone(&self.tools), term, store, policy_store, records);
        let (is_leading, ended) = mpsc::channel::<()>();
        std::thread::scope(|scope| {
            let (leader, policies, _is_leading) = (&leader, &policies, is_leading);
            // Until they are listed, the policies would seem to be deleted.
            let waits = move |time| loop {
                let is_over = ended.recv_timeout(time) != Err(RecvTimeoutError::Timeout);
                if is_over || policies.are_complete() {
                    return !is_over;
                }
            };
            scope.spawn(|| leader.follow_policies(&self.trigger, waits));
            self.dispatch(Dispatcher::new(Arc::clone(leader)), || {
                watches.are_complete() && policies.are_complete()
            })
        })
    }

    fn dispatch(&self, mut dispatcher: Dispatcher, may_plan: impl Fn() -> bool) -> Result<(), Interruption> {
        while !self.is_stopping.load(Ordering::Relaxed) {
            dispatcher.check()?;
            if may_plan() {
                dispatcher.step(self.trigger.take(), TICK)?;
            } else {
                std::thread::sleep(TICK);
            }
        }
        while dispatcher.is_delivering() {
            std::thread::sleep(TICK);
        }
        Ok(())
    }

    fn set_leading(&self, is_leading: bool) {
        self.trigger.set_open(is_leading);
        (self.tools.observer)(Report::Leading(is_leading));
    }

    /// False: it is time to stop.
    fn pause(&self, time: Duration) -> bool {
        std::thread::sleep(time);
        !self.is_stopping.load(Ordering::Relaxed)
    }
}

/// Each new start asks every registry again, so a fault that will not pass by itself waits longer.
fn pause_after(interruption: &Interruption, interval: Duration) -> Duration {
    let is_lasting = match interruption {
        // A ConfigMap that was deleted or changed only has to be read again.
        Interruption::History(PagesError::Api(_, error)) => {
            error.is_lasting() && !error.is(404) && !error.is(409)
        }
        other => matches!(other, Interruption::History(PagesError::Full(_))),
    };
    if is_lasting { interval.clamp(PAUSE_AFTER_FAULT, LONGEST_PAUSE) } else { PAUSE_AFTER_FAULT }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cluster::ApiError;

    #[test]
    fn a_history_that_will_not_be_saved_is_waited_for_longer() {
        let answered =
            |status| PagesError::Api("page".into(), ApiError { status, message: String::new() }).into();
        for (interruption, interval, want) in [
            (Interruption::Deposed, 60, 3),
            (answered(None), 60, 3),
            (answered(Some(409)), 60, 3),
            (answered(Some(403)), 60, 60),
            (answered(Some(422)), 60, 60),
            (answered(Some(403)), 1, 3),
            (PagesError::Full("page".into()).into(), 3600, 120),
        ] {
            assert_eq!(
                pause_after(&interruption, Duration::from_secs(interval)).as_secs(),
                want,
                "{interruption:?}"
            );
        }
    }
}
