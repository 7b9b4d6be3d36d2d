//! The thread that plans and writes: when it leads, and when its cycles run.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use crate::cluster::{Leadership, Term, Watches};
use crate::cycle::{Interruption, Leader, Tools};
use crate::history::{Pages, PagesError};
use crate::{Level, Report, Trigger};

const TICK: Duration = Duration::from_millis(100);
const SHORTEST_REST: Duration = Duration::from_secs(1);
const PAUSE_AFTER_FAULT: Duration = Duration::from_secs(3);
const LONGEST_PAUSE: Duration = Duration::from_secs(120);

pub(crate) struct Worker {
    pub(crate) tools: Tools,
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
        let (reporter, lease) = (&self.tools.reporter, format!("{}/{}", self.namespace, self.name));
        let log = |level, message: &str| reporter.log(level, message, &[("lease", &lease)]);
        log(
            Level::Info,
            if self.leadership.is_some() { "waiting for the Lease" } else { "dry run: nothing is written" },
        );
        reporter.tell(Report::Leading(false));
        while self.pause(TICK) {
            let Some(term) = self.leadership.as_ref().map_or(Some(Term::endless()), Leadership::term) else {
                continue;
            };
            log(Level::Info, "leading");
            self.set_leading(true);
            let led = self.lead(term);
            self.set_leading(false);
            if let Err(interruption) = led {
                log(Level::Warning, &interruption.to_string());
                let until = Instant::now() + pause_after(&interruption, self.tools.settings.interval);
                while Instant::now() < until && self.pause(TICK) {}
            }
        }
    }

    /// Everything is read anew, since another leader may have written in between.
    fn lead(&self, term: Term) -> Result<(), Interruption> {
        let Tools { api, settings, reporter, .. } = &self.tools;
        let watches = Watches::start(api, settings, &self.trigger, reporter);
        let pages = self.leadership.as_ref().map(|_| Pages::load(api, &self.namespace, &self.name));
        let mut leader = Leader::new(&self.tools, term, &watches.store, pages.transpose()?);
        let (mut next_interval, mut rested) = (Instant::now(), Instant::now());
        while self.pause(TICK) {
            leader.check_term()?;
            let start = Instant::now();
            if !watches.are_complete() || start < rested {
                continue;
            }
            let requests = self.trigger.take();
            if start >= next_interval {
                next_interval = start + settings.interval;
                leader.begin_interval();
                leader.cycle("interval", requests.tags)?;
            } else if leader.forget_repositories(&requests.repositories) {
                leader.cycle("webhook", requests.tags)?;
            } else if requests.objects_changed {
                leader.cycle("change", requests.tags)?;
            } else if !leader.has_rollouts() {
                continue;
            }
            leader.drive_rollouts()?;
            // A stream of changes or webhooks keeps the controller busy for half of the time at most.
            rested = Instant::now() + start.elapsed().max(SHORTEST_REST).min(settings.interval / 2);
        }
        Ok(())
    }

    fn set_leading(&self, is_leading: bool) {
        self.trigger.set_open(is_leading);
        self.tools.reporter.tell(Report::Leading(is_leading));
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
