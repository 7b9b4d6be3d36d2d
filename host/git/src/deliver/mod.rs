//! From plans to commits. The caller makes each plan, and is asked for another when one has gone stale.

mod automation;
mod automerge;
mod groups;
mod ledger;
mod leftovers;
mod review;
mod round;
mod route;
mod send;
pub(crate) mod words;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use tagwright::{Options, Plan, UpdateId};
use tagwright_facts::{Answer, Failure, Provider};
use tagwright_syntax::Code;

pub use self::automerge::Automerge;
use self::ledger::Ledger;
pub use self::ledger::{Delivered, Receipt};
use self::round::Round;
use self::send::Sender;
use crate::remote::Remotes;
use crate::remote::snapshot::Snapshot;

/// Is told of each push that takes effect at once, so that a run that is killed leaves a record of it.
pub trait Journal: Sync {
    /// These entries of [`Plan::written`] are about to be pushed on top of the commit `parent`.
    ///
    /// # Errors
    ///
    /// Any failure stops the push.
    fn intend(&self, written: &[(String, String)], parent: &str) -> Answer<()>;

    /// That push did not go through.
    fn withdraw(&self, parent: &str);
}

/// Makes one commit and one push for each repository and branch, to several repositories at once.
///
/// Give it a plan for each request, always of the same inputs. It asks again when a push has lost a race, and
/// for updates that share a file but not a commit.
#[must_use]
pub struct GitDelivery<'a> {
    sender: Sender<'a>,
    snapshot: Arc<Snapshot>,
    options: Options,
    /// The moment that stands for the time in the options.
    dated: Instant,
    stage: Stage,
    /// None before the first plan.
    ledger: Option<Ledger>,
    /// How often each update's push was rejected.
    rejections: BTreeMap<UpdateId, u32>,
    is_preview: bool,
}

enum Stage {
    Planning,
    Sending(Box<Round>),
    Done,
    /// The first plan could not be made.
    Failed(Failure),
}

/// A plan that a [`GitDelivery`] needs.
#[derive(Debug)]
#[non_exhaustive]
pub struct PlanRequest {
    /// The plan's source of files.
    pub snapshot: Arc<Snapshot>,
    /// The options to plan with.
    pub options: Options,
}

impl Remotes {
    /// Starts a delivery. Nothing is fetched until a plan needs it.
    pub fn delivery<'a>(&self, options: &Options) -> GitDelivery<'a> {
        let mut options = options.clone();
        options.pull_requests = true;
        GitDelivery {
            sender: Sender { remotes: self.clone(), goes_on: &|| true, journal: None, live: None },
            snapshot: Arc::new(self.snapshot()),
            options,
            dated: Instant::now(),
            stage: Stage::Planning,
            ledger: None,
            rejections: BTreeMap::new(),
            is_preview: false,
        }
    }

    /// A whole [`delivery`](Self::delivery), for a caller that plans in one way each time.
    ///
    /// # Errors
    ///
    /// As for [`GitDelivery::finish`].
    pub fn deliver(
        &self,
        options: &Options,
        mut plan: impl FnMut(&Snapshot, &Options) -> Answer<Plan>,
    ) -> Answer<Delivered> {
        let mut delivery = self.delivery(options);
        while let Some(request) = delivery.advance() {
            delivery.take_plan(plan(&request.snapshot, &request.options));
        }
        delivery.finish()
    }
}

impl<'a> GitDelivery<'a> {
    /// Has it send nothing more once `goes_on` is false, as when a controller has lost its lease.
    pub fn only_while(mut self, goes_on: &'a (dyn Fn() -> bool + Sync)) -> Self {
        self.sender.goes_on = goes_on;
        self
    }

    /// Has it record its pushes.
    pub fn journal(mut self, journal: &'a dyn Journal) -> Self {
        self.sender.journal = Some(journal);
        self
    }

    /// Gives the gates live objects when they are [asked again](tagwright::Update::recheck) before each push.
    pub fn live(mut self, provider: &'a (dyn Provider + Sync)) -> Self {
        self.sender.live = Some(provider);
        self
    }

    /// With true, it writes nothing, and ends with the plan that it would start from.
    pub fn preview(self, is_preview: bool) -> Self {
        Self { is_preview, ..self }
    }

    /// Pushes what it can. It blocks. None: it is over.
    pub fn advance(&mut self) -> Option<PlanRequest> {
        if let (Stage::Sending(round), Some(ledger)) = (&mut self.stage, &mut self.ledger) {
            if let Some((only, stand_in)) = round.send(&self.sender, ledger, &mut self.rejections) {
                let mut options = self.present_options();
                options.only = Some(only);
                let other = stand_in.map(|stand_in| Arc::new(self.snapshot.with(stand_in)));
                return Some(PlanRequest {
                    snapshot: other.unwrap_or_else(|| Arc::clone(&self.snapshot)),
                    options,
                });
            }
            let stale = round.end(&self.snapshot, ledger);
            self.stage = if stale.is_empty() { Stage::Done } else { Stage::Planning };
            self.options.only = Some(stale);
        }
        matches!(self.stage, Stage::Planning)
            .then(|| PlanRequest { snapshot: Arc::clone(&self.snapshot), options: self.present_options() })
    }

    /// Takes the answer to the last request.
    pub fn take_plan(&mut self, plan: Answer<Plan>) {
        match (&mut self.stage, &mut self.ledger) {
            (Stage::Sending(round), Some(ledger)) => round.take_plan(plan.map(Arc::new), ledger),
            (Stage::Planning, _) => {
                if let Err(failure) = plan.and_then(|plan| self.start_round(plan)) {
                    self.give_up(failure);
                }
            }
            _ => {}
        }
    }

    /// What became of each update. It first closes the pull requests that the base has overtaken, and so blocks.
    ///
    /// # Errors
    ///
    /// If the first plan could not be made. Every other fault is in the result.
    pub fn finish(self) -> Answer<Delivered> {
        match (self.stage, self.ledger) {
            (Stage::Failed(failure), _) => Err(failure),
            (Stage::Done, Some(ledger)) if self.is_preview => Ok(ledger.close()),
            (Stage::Done, Some(ledger)) => {
                let delivered = ledger.close();
                let tidied =
                    leftovers::tidy(&self.sender, &self.snapshot, &delivered.plan, &delivered.receipts);
                Ok(Delivered { closed: tidied.closed, untidy: tidied.failures, ..delivered })
            }
            _ => Err(Failure::new(Code::CommitFailed, "the delivery still waits for a plan")),
        }
    }

    /// A later plan is made at a later time, by which a window may have closed.
    fn present_options(&self) -> Options {
        let mut options = self.options.clone();
        if self.ledger.is_some() {
            options.now = options.now.checked_add(self.dated.elapsed()).unwrap_or(options.now);
        }
        options
    }

    /// Starts a round of pushes. If some changes cannot be routed to a branch, they are withheld instead, and
    /// the caller is asked for a new plan.
    fn start_round(&mut self, plan: Plan) -> Answer<()> {
        let routing = route::route(&plan, &self.snapshot);
        if routing.withheld.keys().any(|id| self.options.withheld.contains_key(id)) {
            return Err(Failure::new(
                Code::CommitFailed,
                "the plan was not made with the options that were given",
            ));
        }
        if !routing.withheld.is_empty() {
            self.options.withheld.extend(routing.withheld);
            return Ok(());
        }
        if let Some(ledger) = &mut self.ledger {
            self.options.only.iter().flatten().for_each(|id| ledger.forget(id));
        }
        let ledger = self.ledger.get_or_insert_with(|| Ledger::new(&plan));
        let round = Round::new(Arc::new(plan), routing.batches, ledger);
        self.stage = if self.is_preview { Stage::Done } else { Stage::Sending(Box::new(round)) };
        Ok(())
    }

    fn give_up(&mut self, failure: Failure) {
        self.stage = match &mut self.ledger {
            Some(ledger) => {
                self.options.only.iter().flatten().for_each(|id| ledger.stop(id, &failure));
                Stage::Done
            }
            None => Stage::Failed(failure),
        };
    }
}

impl std::fmt::Debug for GitDelivery<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("GitDelivery").finish_non_exhaustive()
    }
}
