//! The pushes of one plan: which go at once, and which updates have gone stale.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use tagwright::{Plan, Status, UpdateId};
use tagwright_facts::{Answer, parallel};

use super::ledger::{Fate, Ledger};
use super::route::{Batch, Route};
use super::send::{Sender, Unsent, out_of_date};
use crate::PARALLEL_REPOSITORIES;
use crate::remote::connection::PushError;
use crate::remote::snapshot::{Snapshot, StandIn};

/// How often a push is tried while others keep moving its branch.
const ATTEMPTS: u32 = 8;
/// A push that is declined though its branch has not moved may have met a lock, so it is tried once more. A
/// second refusal is taken to be permanent.
const ATTEMPTS_IF_DECLINED: u32 = 2;
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(3);

/// The pushes of one plan. In each round a batch finishes or uses up an attempt, so a delivery always ends.
pub(super) struct Round {
    plan: Arc<Plan>,
    /// The batches that have not had their turn.
    waiting: Vec<(Route, Batch)>,
    /// Those that are sent next.
    ready: Vec<(Route, Batch)>,
    /// Those that need a plan of their own first, perhaps on their push branch.
    unplanned: Vec<(Route, Batch, Option<StandIn>)>,
    /// The repositories and branches that a batch has gone to.
    moved: BTreeSet<(String, String)>,
    /// The updates that must be planned again.
    stale: BTreeSet<UpdateId>,
    most_rejections: u32,
}

impl Round {
    pub(super) fn new(plan: Arc<Plan>, batches: BTreeMap<Route, Batch>, ledger: &mut Ledger) -> Self {
        ledger.record(plan.updates.iter().map(|update| update.id()), &plan, &Fate::Passed);
        let (ready, unplanned, moved, stale) = Default::default();
        Self { plan, waiting: Vec::from_iter(batches), ready, unplanned, moved, stale, most_rejections: 0 }
    }

    /// Sends batches until none is left, or until it needs a plan of just these updates.
    pub(super) fn send(
        &mut self,
        sender: &Sender<'_>,
        ledger: &mut Ledger,
        rejections: &mut BTreeMap<UpdateId, u32>,
    ) -> Option<(BTreeSet<UpdateId>, Option<StandIn>)> {
        while self.unplanned.is_empty() && !(self.ready.is_empty() && self.waiting.is_empty()) {
            if self.ready.is_empty() {
                self.choose_ready(ledger);
            }
            let (plan, ready) = (&self.plan, std::mem::take(&mut self.ready));
            let results = parallel::map(PARALLEL_REPOSITORIES, &ready, |(route, batch)| {
                sender.send(plan, route, batch)
            });
            for ((route, batch), result) in ready.into_iter().zip(results) {
                match result {
                    Ok(None) => {}
                    Ok(Some(sent)) => {
                        ledger.record(&sent.updates, &sent.plan, &sent.fate);
                        ledger.receipts.extend(sent.receipt);
                    }
                    Err(Unsent::NeedsPlan(stand_in)) => self.unplanned.push((route, batch, stand_in)),
                    Err(Unsent::Rejected(error)) => self.note_rejection(&batch, &error, ledger, rejections),
                }
            }
        }
        self.unplanned.last().map(|(_, batch, stand_in)| (batch.updates.clone(), stand_in.clone()))
    }

    /// Takes one batch of each repository, unless an earlier batch has one of its updates or of their groups.
    fn choose_ready(&mut self, ledger: &mut Ledger) {
        let (mut earlier, mut repositories) = (BTreeSet::new(), BTreeSet::new());
        for (route, batch) in std::mem::take(&mut self.waiting) {
            let must_wait = repositories.contains(&route.repository)
                || batch.updates.iter().any(|id| ledger.waits_for(id, &earlier));
            earlier.extend(batch.updates.iter().cloned());
            if must_wait {
                self.waiting.push((route, batch));
                continue;
            }
            ledger.hold_groups(&batch.updates);
            let is_ready = |id| !ledger.is_stopped(id) && !ledger.waits_for(id, &self.stale);
            // Where another login has just pushed, this commit would have the wrong parent.
            if batch.updates.iter().all(is_ready)
                && self.moved.insert((route.repository.clone(), route.branch.clone()))
            {
                repositories.insert(route.repository.clone());
                self.ready.push((route, batch));
            } else {
                self.stale.extend(batch.updates);
            }
        }
    }

    fn note_rejection(
        &mut self,
        batch: &Batch,
        error: &PushError,
        ledger: &mut Ledger,
        rejections: &mut BTreeMap<UpdateId, u32>,
    ) {
        let (failure, limit) = match error {
            PushError::Overtaken(failure) => (failure, ATTEMPTS),
            PushError::Declined(failure) => (failure, ATTEMPTS_IF_DECLINED),
            PushError::Failed(failure) => (failure, 0),
        };
        for id in &batch.updates {
            let count = rejections.entry(id.clone()).or_default();
            *count += 1;
            if *count < limit {
                self.most_rejections = self.most_rejections.max(*count);
                self.stale.insert(id.clone());
            } else {
                ledger.stop(id, failure);
            }
        }
    }

    /// Takes the plan that [`send`](Self::send) asked for, and records what it says of the updates that it stops.
    pub(super) fn take_plan(&mut self, plan: Answer<Arc<Plan>>, ledger: &mut Ledger) {
        let Some((route, mut batch, stand_in)) = self.unplanned.pop() else { return };
        for (plan, id) in plan.iter().flat_map(|plan| batch.updates.iter().map(move |id| (plan, id))) {
            let update = plan.updates.iter().find(|update| update.id() == id);
            match (update.map(|update| update.status), &stand_in) {
                (Some(Status::Updated), _) | (Some(Status::Current), Some(_)) => {}
                // The rule works on the base, so the advice of this refusal would mislead.
                (Some(Status::Refused), Some(StandIn { branch, .. })) => {
                    let reason = update.map_or("", |update| &update.reason);
                    ledger.stop(id, &out_of_date(format!("on {branch}, {reason}")));
                }
                (Some(_), _) => ledger.record([id], plan, &Fate::Passed),
                (None, _) => {
                    ledger.stop(id, &out_of_date("the image is not configured on the push branch".into()))
                }
            }
        }
        *(if stand_in.is_some() { &mut batch.on_branch } else { &mut batch.alone }) = Some(plan);
        self.ready.push((route, batch));
    }

    /// Gives the updates to plan again, after a pause if a push has lost a race.
    pub(super) fn end(&mut self, snapshot: &Snapshot, ledger: &Ledger) -> BTreeSet<UpdateId> {
        self.moved.iter().for_each(|(repository, _)| snapshot.forget(repository));
        self.stale.retain(|id| !ledger.is_stopped(id));
        std::thread::sleep(pause(self.most_rejections));
        std::mem::take(&mut self.stale)
    }
}

/// Random, so that writers that collided do not do so again.
fn pause(rejections: u32) -> Duration {
    let Some(doublings) = rejections.checked_sub(1) else { return Duration::ZERO };
    FIRST_PAUSE.saturating_mul(2u32.saturating_pow(doublings)).min(LONGEST_PAUSE).mul_f64(fastrand::f64())
}
