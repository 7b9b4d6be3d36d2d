//! From intervals, webhooks and changes to cycles, and from the queue to passes.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::pass::Pass;
use super::{Interruption, Leader};
use crate::cluster::Object;
use crate::decide::board::Cycle;
use crate::decide::outcome::STATUSES;
use crate::decide::parts::Parts;
use crate::queue::Queue;
use crate::trigger::Requests;
use crate::{Cause, Report, lock};

/// Changes often come in a burst, as when a folder is applied.
const AFTER_A_CHANGE: Duration = Duration::from_millis(200);
/// A rule affects every part, so a stream of changes to rules must leave time for other work.
const AFTER_A_RULE: Duration = Duration::from_secs(1);
const BETWEEN_ROLLOUT_STEPS: Duration = Duration::from_secs(1);

pub(crate) struct Dispatcher {
    leader: Arc<Leader>,
    queue: Queue,
    next_interval: Instant,
    next_rollout_step: Instant,
    /// The rule resources as they were when the last cycle over all parts began, once that has ended.
    rules: Vec<Arc<Object>>,
    /// The notices about rollouts that were told.
    told_of_rollouts: BTreeSet<String>,
}

impl Dispatcher {
    pub(crate) fn new(leader: Arc<Leader>) -> Self {
        let (queue, now) = (Queue::new(leader.tools.api.runtime.clone()), Instant::now());
        let told_of_rollouts = BTreeSet::new();
        Self {
            leader,
            queue,
            next_interval: now,
            next_rollout_step: now,
            rules: Vec::new(),
            told_of_rollouts,
        }
    }

    /// Err: the term is over, or a task has met something that ends it.
    pub(crate) fn check(&self) -> Result<(), Interruption> {
        self.leader.check_term()?;
        let Leader { answers, branches, apart, interruption, .. } = &*self.leader;
        if answers.has_failed() || branches.has_failed() || apart.has_failed() {
            return Err(Interruption::Planning("the thread of a task ended".to_owned()));
        }
        lock(interruption).take().map_or(Ok(()), Err)
    }

    pub(crate) fn is_delivering(&self) -> bool {
        !(self.leader.apart.is_idle() && self.leader.branches.is_idle())
    }

    /// Does what is due, after a wait of at most `patience`.
    pub(crate) fn step(&mut self, requests: Requests, patience: Duration) -> Result<(), Interruption> {
        let leader = Arc::clone(&self.leader);
        self.begin_cycles(requests);
        let arrivals = leader.answers.arrivals();
        self.queue.add(leader.board().wake(arrivals), Duration::ZERO);
        let due = self.queue.take(patience, |key| leader.board().is_busy(key));
        let claimed = leader.board().claim(due.clone(), Instant::now());
        // A delivery task has just taken the others.
        self.queue.add(due.difference(&claimed).cloned(), Duration::ZERO);
        let claimed = leader.set_apart(claimed);
        if !claimed.is_empty() {
            Pass::in_cluster(&leader, claimed)?.run()?;
        }
        let ended = leader.board().ended_cycles();
        if !ended.is_empty() {
            self.end_cycles(&ended)?;
        }
        leader.send_refreshes();
        if Instant::now() >= self.next_rollout_step {
            self.told_of_rollouts = leader.drive_rollouts(&self.told_of_rollouts)?;
            self.next_rollout_step = Instant::now() + BETWEEN_ROLLOUT_STEPS;
        }
        Ok(())
    }

    fn begin_cycles(&mut self, requests: Requests) {
        let Requests { mut objects, touched, everything, automations, repositories, tags } = requests;
        let (leader, now) = (Arc::clone(&self.leader), Instant::now());
        let is_interval = now >= self.next_interval;
        let alarmed = leader.board().alarmed(Timestamp::now());
        let followers = leader.board().followers_of(&touched);
        if !is_interval
            && !everything
            && [&objects, &repositories, &alarmed, &followers].iter().all(|it| it.is_empty())
        {
            return;
        }
        let parts = leader.parts();
        // A part that is gone is planned once more, to forget what was found of it.
        let all =
            || parts.keys().cloned().chain(leader.board().found().map(|(key, _)| key.clone())).collect();
        objects.extend(parts.keys().filter(|key| automations && parts.is_automation(key)).cloned());
        if is_interval {
            self.next_interval = now + leader.tools.settings.interval;
            leader.answers.begin_interval();
            leader.records().begin_interval();
        }
        let images = leader.answers.outdate(&repositories, tags);
        if is_interval {
            return self.begin(Cause::Interval, all(), &parts, Duration::ZERO);
        }
        if !images.is_empty() {
            let users = leader.board().users_of(&images);
            if !users.is_empty() {
                self.begin(Cause::Webhook, users, &parts, Duration::ZERO);
            }
        }
        if !alarmed.is_empty() {
            self.begin(Cause::Wait, alarmed, &parts, AFTER_A_CHANGE);
        }
        if everything {
            self.begin(Cause::Change, all(), &parts, AFTER_A_RULE);
        } else if !objects.is_empty() || !followers.is_empty() {
            self.begin(Cause::Change, &parts.affected_by(&objects) | &followers, &parts, AFTER_A_CHANGE);
        }
    }

    fn begin(&self, cause: Cause, keys: BTreeSet<String>, parts: &Parts, delay: Duration) {
        self.leader.board().begin_cycle(cause, &keys, parts.members(&keys), Instant::now());
        self.queue.add(keys, delay);
    }

    fn end_cycles(&mut self, ended: &[Cycle]) -> Result<(), Interruption> {
        let leader = Arc::clone(&self.leader);
        if ended.iter().any(|cycle| cycle.cause == Cause::Interval) {
            self.prune_history()?;
        }
        if let Some(cycle) = ended.iter().rfind(|cycle| !cycle.rules.is_empty()) {
            self.rules.clone_from(&cycle.rules);
        }
        if !leader.tools.settings.dry_run {
            leader.write_statuses(&self.rules);
        }
        let board = leader.board();
        let images =
            STATUSES.map(|status| (status, board.outcomes().filter(|it| it.status == status).count()));
        if board.is_idle() {
            leader.answers.keep_only_images();
        }
        drop(board);
        for &Cycle { cause, start, objects, .. } in ended {
            (leader.tools.observer)(Report::Cycle { cause, time: start.elapsed(), objects, images: &images });
        }
        Ok(())
    }

    fn prune_history(&self) -> Result<(), Interruption> {
        let (board, mut records) = (self.leader.board(), self.leader.records());
        let watched = board.found().flat_map(|(_, found)| &found.watched);
        let used: HashSet<_> = board.outcomes().map(|it| &it.id).chain(watched).map(String::as_str).collect();
        records.lags.prune(&used);
        records.history.prune(&used, Timestamp::now());
        records.history.told = board.found().flat_map(|(_, found)| found.told.iter().cloned()).collect();
        drop((board, records));
        self.leader.save()
    }
}

impl Drop for Dispatcher {
    fn drop(&mut self) {
        self.leader.is_over.store(true, Ordering::Relaxed);
    }
}
