//! From a plan to commits: plan, route, push, and plan again for whatever lost a race.

mod automation;
mod groups;
mod outcome;
mod route;
mod send;
pub(crate) mod words;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::time::Duration;

use tagwright::{Options, Plan, UpdateId};
use tagwright_facts::{Answer, Failure};

use self::outcome::{Fate, Ledger};
pub use self::outcome::{Outcome, Receipt};
use self::route::{Batch, Route};
use crate::remote::Remotes;
use crate::remote::connection::Rebuff;
use crate::remote::snapshot::Snapshot;

/// How often a push is tried while others keep moving its branch.
const ATTEMPTS: u32 = 8;
/// A push that is declined though its branch stood still may have met a lock. A second time is a rule.
const ATTEMPTS_IF_DECLINED: u32 = 2;
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(3);

type Planner<'a> = dyn FnMut(&Snapshot<'_>, &Options) -> Answer<Plan> + 'a;

/// Is told of each push that takes effect at once, so that a run that is killed leaves a record of it.
pub trait Journal {
    /// These entries of [`Plan::written`] are about to be pushed on top of the commit `parent`.
    ///
    /// # Errors
    ///
    /// Any failure stops the push.
    fn intend(&self, written: &[(String, String)], parent: &str) -> Answer<()>;

    /// That push did not go through.
    fn withdraw(&self, parent: &str);
}

impl Remotes {
    /// Plans, and makes one commit and one push for each repository and branch.
    ///
    /// `plan` must plan the same inputs each time, with the options that it is given and with the
    /// snapshot as its source of files. It is called again when a push lost a race, and for updates
    /// that share a file but not a commit.
    ///
    /// # Errors
    ///
    /// If `plan` fails before anything was pushed. Every other fault is in the outcome.
    pub fn deliver(
        &self,
        options: &Options,
        plan: impl FnMut(&Snapshot<'_>, &Options) -> Answer<Plan>,
    ) -> Answer<Outcome> {
        self.deliver_while(options, &|| true, plan)
    }

    /// Like [`deliver`](Self::deliver), but sends nothing more once `goes_on` is false, as when a
    /// controller has lost its lease.
    ///
    /// # Errors
    ///
    /// As for [`deliver`](Self::deliver).
    pub fn deliver_while(
        &self,
        options: &Options,
        goes_on: &dyn Fn() -> bool,
        mut plan: impl FnMut(&Snapshot<'_>, &Options) -> Answer<Plan>,
    ) -> Answer<Outcome> {
        self.deliver_all(options, goes_on, None, &mut plan)
    }

    /// Like [`deliver`](Self::deliver), with a journal.
    ///
    /// # Errors
    ///
    /// As for [`deliver`](Self::deliver).
    pub fn deliver_recorded(
        &self,
        options: &Options,
        journal: &dyn Journal,
        mut plan: impl FnMut(&Snapshot<'_>, &Options) -> Answer<Plan>,
    ) -> Answer<Outcome> {
        self.deliver_all(options, &|| true, Some(journal), &mut plan)
    }

    fn deliver_all<'a>(
        &'a self,
        options: &Options,
        goes_on: &'a dyn Fn() -> bool,
        journal: Option<&'a dyn Journal>,
        plan: &'a mut Planner<'a>,
    ) -> Answer<Outcome> {
        let mut planning = Planning::new(self, options, plan);
        let (plan, batches) = planning.routable()?;
        let mut delivery =
            Delivery { ledger: Ledger::new(&plan), planning, rebuffs: BTreeMap::new(), goes_on, journal };
        let mut again = delivery.round(plan, batches);
        while !again.is_empty() {
            delivery.planning.options.only = Some(again.clone());
            match delivery.planning.routable() {
                Ok((plan, batches)) => {
                    again.iter().for_each(|id| delivery.ledger.forget(id));
                    again = delivery.round(plan, batches);
                }
                Err(failure) => {
                    std::mem::take(&mut again).iter().for_each(|id| delivery.ledger.stop(id, &failure))
                }
            }
        }
        Ok(delivery.ledger.close())
    }

    /// The plan that [`deliver`](Self::deliver) would start from. Nothing is written.
    ///
    /// # Errors
    ///
    /// If `plan` fails.
    pub fn preview(
        &self,
        options: &Options,
        mut plan: impl FnMut(&Snapshot<'_>, &Options) -> Answer<Plan>,
    ) -> Answer<Plan> {
        Ok(Planning::new(self, options, &mut plan).routable()?.0)
    }
}

struct Planning<'a> {
    remotes: &'a Remotes,
    snapshot: Snapshot<'a>,
    options: Options,
    planner: &'a mut Planner<'a>,
}

impl<'a> Planning<'a> {
    fn new(remotes: &'a Remotes, options: &Options, planner: &'a mut Planner<'a>) -> Self {
        let mut options = options.clone();
        options.pull_requests = true;
        Self { remotes, snapshot: remotes.snapshot(), options, planner }
    }

    /// A plan without the changes that have nowhere to go.
    fn routable(&mut self) -> Answer<(Plan, BTreeMap<Route, Batch>)> {
        loop {
            let plan = (self.planner)(&self.snapshot, &self.options)?;
            let routing = route::route(&plan, &self.snapshot);
            if routing.withheld.is_empty() {
                return Ok((plan, routing.batches));
            }
            if routing.withheld.keys().any(|id| self.options.withheld.contains_key(id)) {
                return Err(Failure::new(
                    "commit-failed",
                    "the plan was not made with the options that were given",
                ));
            }
            self.options.withheld.extend(routing.withheld);
        }
    }
}

struct Delivery<'a> {
    planning: Planning<'a>,
    ledger: Ledger,
    /// How often each update's push was rejected.
    rebuffs: BTreeMap<UpdateId, u32>,
    goes_on: &'a dyn Fn() -> bool,
    journal: Option<&'a dyn Journal>,
}

impl Delivery<'_> {
    /// Sends each batch, and gives the updates that must be planned again. At least one batch either
    /// ends or uses up an attempt, so rounds come to an end.
    fn round(&mut self, plan: Plan, batches: BTreeMap<Route, Batch>) -> BTreeSet<UpdateId> {
        let plan = Rc::new(plan);
        self.ledger.record(plan.updates.iter().map(|update| update.id()), &plan, &Fate::Passed);
        let (mut again, mut moved, mut most_rebuffs) = (BTreeSet::new(), BTreeSet::new(), 0);
        for (route, batch) in &batches {
            self.ledger.hold_groups(&batch.updates);
            let is_ready = |id| !self.ledger.is_stopped(id) && !self.ledger.waits_for(id, &again);
            // Where another login has just pushed, this commit would have the wrong parent.
            if !batch.updates.iter().all(is_ready) || !moved.insert((&route.repository, &route.branch)) {
                again.extend(batch.updates.iter().cloned());
                continue;
            }
            let Err(rebuff) = self.send(&plan, route, batch) else { continue };
            let (failure, limit) = match &rebuff {
                Rebuff::Overtaken(failure) => (failure, ATTEMPTS),
                Rebuff::Declined(failure) => (failure, ATTEMPTS_IF_DECLINED),
                Rebuff::Failed(failure) => (failure, 0),
            };
            for id in &batch.updates {
                let count = self.rebuffs.entry(id.clone()).or_default();
                *count += 1;
                if *count < limit {
                    most_rebuffs = most_rebuffs.max(*count);
                    again.insert(id.clone());
                } else {
                    self.ledger.stop(id, failure);
                }
            }
        }
        moved.iter().for_each(|(repository, _)| self.planning.snapshot.forget(repository));
        again.retain(|id| !self.ledger.is_stopped(id));
        std::thread::sleep(pause(most_rebuffs));
        again
    }
}

/// Random, so that writers that collided do not do so again.
fn pause(rebuffs: u32) -> Duration {
    let Some(doublings) = rebuffs.checked_sub(1) else { return Duration::ZERO };
    FIRST_PAUSE.saturating_mul(2u32.saturating_pow(doublings)).min(LONGEST_PAUSE).mul_f64(fastrand::f64())
}
