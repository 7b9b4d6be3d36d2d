//! One pass over some parts: plan them, record the intents, write, and hand the parts back.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Instant;

use jiff::Timestamp;
use tagwright::{Delivery, Engine, Failure, Input, Options, Plan, Status, Update, UpdateId};
use tagwright_git::{PlanRequest, Receipt, Snapshot};
use tagwright_syntax::Code;

use super::patch::Miss;
use super::{Interruption, Leader};
use crate::answers::Reader;
use crate::decide::admission::Wish;
use crate::decide::handover;
use crate::decide::notice::{Level, Notice};
use crate::decide::outcome::Outcome;
use crate::decide::parts::Parts;
use crate::decide::scope::Scope;
use crate::fingerprint;

/// How often an update is planned while others keep editing its object.
const ROUNDS: usize = 5;

/// What a pass found and did.
#[derive(Default)]
pub(super) struct Findings {
    pub(super) outcomes: BTreeMap<UpdateId, Outcome>,
    /// About no image in particular.
    pub(super) notices: Vec<Notice>,
    /// The keys of the repositories whose sightings are needed, each with the object that needs it.
    pub(super) watched: BTreeSet<(String, String)>,
    /// The objects that wait for an answer.
    pub(super) pending: BTreeSet<String>,
}

pub(super) struct Pass<'a> {
    leader: &'a Arc<Leader>,
    engine: Engine,
    /// The parts that it has claimed, and not handed over.
    keys: BTreeSet<String>,
    /// Set if it writes to git: the parts that may read what it writes.
    readers: Option<BTreeSet<String>>,
    findings: Findings,
}

/// The objects as they were when a round began.
struct Round {
    parts: Parts,
    scope: Scope,
    inputs: Vec<Input>,
    /// The updates that may be written. None until the round's first plan is made.
    admitted: Option<BTreeSet<UpdateId>>,
    /// Whether the first plan holds other changes too, so that plans must be confined to those.
    is_confined: bool,
    /// The images that write nothing, but may have a pull request to close. Delivery must see them too.
    to_review: BTreeSet<UpdateId>,
}

/// What is left to do once git has its share of a plan.
struct Rest {
    plan: Plan,
    /// The updates that patch objects.
    patches: Plan,
    receipts: Vec<Receipt>,
}

impl<'a> Pass<'a> {
    /// A pass that waits for no server. It hands each part that writes to git over to its branch's task.
    pub(super) fn in_cluster(leader: &'a Arc<Leader>, keys: BTreeSet<String>) -> Result<Self, Interruption> {
        let engine = leader.engine();
        let grants =
            engine.grants().ok_or_else(|| Interruption::Planning("the engine has no grants".to_owned()))?;
        leader.tools.logins.begin_pass(grants.clone());
        Ok(Self { leader, engine, keys, readers: None, findings: Findings::default() })
    }

    pub(super) fn with_git(
        leader: &'a Arc<Leader>,
        keys: BTreeSet<String>,
        readers: BTreeSet<String>,
    ) -> Result<Self, Interruption> {
        Ok(Self { readers: Some(readers), ..Self::in_cluster(leader, keys)? })
    }

    pub(super) fn run(mut self) -> Result<(), Interruption> {
        let (arrivals, mut options) =
            (self.leader.answers.arrivals(), self.leader.tools.settings.options.clone());
        (options.now, options.delivery, options.pull_requests) = (Timestamp::now(), Delivery::Cluster, true);
        let mut round = self.read(true);
        let mut conflicted = self.round(&mut round, &mut options)?;
        for _ in 1..ROUNDS {
            if conflicted.is_empty() {
                break;
            }
            // Forget the old outcomes, since the concurrent edit may have removed these updates altogether.
            conflicted.iter().for_each(|id| _ = self.findings.outcomes.remove(id));
            options.only = Some(conflicted);
            let mut again = self.read(false);
            conflicted = self.round(&mut again, &mut options)?;
        }
        let failure = Failure::new(
            Code::PatchConflict,
            format!("the object was edited during each of {ROUNDS} attempts"),
        )
        .help("find what keeps editing its spec, labels or annotations");
        conflicted.iter().for_each(|id| self.stop(id, Status::Failed, &failure));
        self.leader.hand_back(&self.keys, &round.parts, self.findings, arrivals)
    }

    /// Gives the updates that must be planned again.
    fn round(
        &mut self,
        round: &mut Round,
        options: &mut Options,
    ) -> Result<BTreeSet<UpdateId>, Interruption> {
        (options.only_inputs, options.automation) = (Some(round.scope.own_keys()), round.scope.automation());
        let Rest { plan, patches, receipts } = match self.readers {
            Some(_) => self.push(round, options)?,
            None => {
                let plan = self.plan_and_intend(round, None, options)?;
                Rest { patches: plan.clone(), plan, receipts: Vec::new() }
            }
        };
        let (writes, mut conflicted) = (!self.leader.tools.settings.dry_run, BTreeSet::new());
        let misses = if writes { self.leader.patch(&round.scope, &patches)? } else { HashMap::new() };
        let admitted = round.admitted.take().unwrap_or_default();
        // An admitted update may have become pending since.
        admitted.iter().for_each(|id| _ = self.findings.outcomes.remove(id));
        let mut records = self.leader.records();
        for (update, mut outcome) in
            Outcome::all(&plan, &round.scope).into_iter().filter(|(it, _)| admitted.contains(it.id()))
        {
            if writes && update.status == Status::Updated {
                let waiting = receipts.iter().find(|it| it.branch != it.base && it.holds(update));
                if let Some(receipt) = waiting {
                    outcome.wait_in(receipt, records.history.age(&outcome, options.now), Timestamp::now());
                    records.history.review(&outcome);
                }
                match files(update).find_map(|file| misses.get(file)) {
                    Some(Miss::Conflict) => _ = conflicted.insert(update.id().clone()),
                    Some(Miss::Failed(failure)) => outcome.stop(Status::Failed, failure),
                    None if outcome.proposal.is_none() => records.history.land(&outcome),
                    None => {}
                }
            }
            records.history.end_attempt(&outcome);
            self.findings.outcomes.insert(update.id().clone(), outcome);
        }
        Ok(conflicted)
    }

    /// Plans on freshly fetched repositories, as often as their branches move, and pushes.
    fn push(&mut self, round: &mut Round, options: &Options) -> Result<Rest, Interruption> {
        let (leader, tools) = (self.leader, &self.leader.tools);
        let goes_on = || leader.goes_on();
        let mut delivery = tools
            .remotes
            .delivery(options)
            .only_while(&goes_on)
            .live(&**leader)
            .preview(tools.settings.dry_run);
        while let Some(PlanRequest { snapshot, options, .. }) = delivery.advance() {
            delivery.take_plan(Ok(self.plan_and_intend(round, Some(&snapshot), &options)?));
        }
        let delivered = delivery.finish().map_err(|failure| Interruption::Planning(failure.message))?;
        delivered
            .closed
            .iter()
            .for_each(|page| tracing::info!("closed {page}, which its base has overtaken"));
        delivered.untidy.iter().for_each(|failure| tracing::warn!("cannot tidy a pull request: {failure}"));
        let reviewed = round.to_review.iter().filter_map(|id| self.findings.outcomes.get(id));
        reviewed.filter(|_| delivered.untidy.is_empty()).for_each(|it| leader.records().history.review(it));
        delivered.receipts.iter().for_each(|receipt| leader.answers.forget_repository(&receipt.url));
        Ok(Rest { plan: delivered.plan, patches: delivered.rest, receipts: delivered.receipts })
    }

    fn read(&mut self, is_first: bool) -> Round {
        let parts = self.leader.parts();
        let mut scope = parts.scope(&self.keys, self.readers.as_ref().unwrap_or(&BTreeSet::new()));
        self.leader.add_companions(&mut scope);
        let mut inputs = Vec::new();
        for object in scope.inputs() {
            match object.input() {
                Ok(input) => inputs.push(input),
                Err(error) if is_first && scope.own(&object.key).is_some() => {
                    let message = format!("tagwright cannot read this object: {}", error.message);
                    self.findings.notices.push(Notice::new(
                        object,
                        Level::Warning,
                        "Error",
                        &[&error.message],
                        message,
                    ));
                }
                Err(_) => {}
            }
        }
        Round { parts, scope, inputs, admitted: None, is_confined: false, to_review: BTreeSet::new() }
    }

    /// A plan whose changes may be written, because the history has them as intents.
    fn plan_and_intend(
        &mut self,
        round: &mut Round,
        files: Option<&Snapshot>,
        options: &Options,
    ) -> Result<Plan, Interruption> {
        let first = if round.admitted.is_none() { Some(self.survey(round, files, options)?) } else { None };
        let plan = match (first, &round.admitted) {
            (Some(first), Some(admitted)) if admitted.is_empty() => return Ok(first.part(&round.to_review)),
            (_, Some(admitted)) if round.is_confined => {
                let (mut options, wanted) = (options.clone(), admitted | &round.to_review);
                options.only = Some(options.only.map_or_else(|| wanted.clone(), |only| &only & &wanted));
                self.plan(round, files, &options)
            }
            (first, _) => first.unwrap_or_else(|| self.plan(round, files, options)),
        };
        for (update, outcome) in
            Outcome::all(&plan, &round.scope).iter().filter(|(it, _)| it.status == Status::Updated)
        {
            round.admitted.get_or_insert_default().insert(update.id().clone());
            if !self.leader.tools.settings.dry_run {
                self.leader.records().history.intend(outcome, options.now);
            }
        }
        self.leader.save()?;
        Ok(plan)
    }

    /// The round's first plan. It shows what became of earlier intents, and what there is to admit.
    fn survey(
        &mut self,
        round: &mut Round,
        files: Option<&Snapshot>,
        options: &Options,
    ) -> Result<Plan, Interruption> {
        let mut outdated = BTreeSet::new();
        let (plan, handovers) = loop {
            let plan = self.plan(round, files, options);
            let outcomes = Outcome::all(&plan, &round.scope);
            let idle = outcomes.iter().filter(|(it, _)| it.status != Status::Updated);
            let to_review = idle.filter(|(_, it)| self.leader.records().history.needs_review(it));
            round.to_review = to_review.map(|(it, _)| it.id().clone()).collect();
            let handovers = if files.is_none() {
                handover::by_branch(&plan, &round.to_review, &round.scope, &round.parts)
            } else {
                BTreeMap::new()
            };
            let leaving: BTreeSet<_> = handovers.values().flatten().map(|it| it.key.as_str()).collect();
            let staying = outcomes.iter().filter(|(_, it)| !leaving.contains(round.parts.part_of(&it.input)));
            let corrected = staying.filter(|(_, it)| self.correct_history(it)).count();
            if !self.outdate_old_answers(&round.parts, &outcomes, &mut outdated) && corrected == 0 {
                break (plan, handovers);
            }
        };
        handovers.values().flatten().for_each(|it| _ = self.keys.remove(&it.key));
        self.leader.hand_over(handovers);
        let mut own = Outcome::all(&plan, &round.scope);
        own.retain(|(_, it)| self.keys.contains(round.parts.part_of(&it.input)));
        for (update, outcome) in &own {
            self.leader.records().history.settle(outcome);
            let watched = self.leader.answers.watch(update, options.now);
            self.findings.watched.extend(watched.map(|key| (key, outcome.input.clone())));
            self.findings.outcomes.insert(update.id().clone(), outcome.clone());
        }
        // Announce earlier updates first, since a new intent would overwrite one that has no event yet.
        self.leader.announce(own.iter().map(|(_, outcome)| outcome))?;
        if options.only.is_none() {
            self.findings
                .notices
                .extend(plan.diagnostics.iter().filter_map(|it| Notice::of_diagnostic(it, &round.scope)));
        }
        let admitted = self.admit(&own);
        round.is_confined =
            plan.updates.iter().any(|it| it.status == Status::Updated && !admitted.contains(it.id()));
        round.admitted = Some(admitted);
        Ok(plan)
    }

    /// True if an outcome shows that the history misled the plan, which must then be made again.
    fn correct_history(&mut self, outcome: &Outcome) -> bool {
        let history = &mut self.leader.records().history;
        let is_reset = history.forget_if_reset(outcome);
        self.findings.notices.extend(is_reset.then(|| Notice::reset(outcome)));
        is_reset || history.land_if_undone(outcome)
    }

    fn plan(&mut self, round: &Round, files: Option<&Snapshot>, options: &Options) -> Plan {
        let board = self.leader.board();
        let since =
            self.keys.iter().filter_map(|key| board.open_since(key)).max().unwrap_or_else(Instant::now);
        drop(board);
        // Gates are asked again at the time of the plan plus what has passed since, so that must be the present.
        let mut options = options.clone();
        options.now = Timestamp::now();
        let options = &options;
        let (reader, inputs) = (Reader::new(&self.leader.answers, since), round.inputs.clone());
        let plan = match files {
            Some(files) => self.engine.plan(inputs, options, &(self.leader, (files, &reader))),
            None => self.engine.plan(inputs, options, &(self.leader, &reader)),
        };
        let outdated = reader.finish();
        let behind =
            plan.updates.iter().filter(|it| outdated.contains(&it.image)).map(|it| it.input().to_owned());
        self.findings.pending.extend(behind.chain(plan.pending().iter().cloned()));
        plan
    }

    /// Marks registry answers as outdated if a write or a new event would rest on them, and they date from
    /// before the part became due. True if that adds to the images that are `done`. An image that is stopped
    /// before it asks the registry never renews its answer, so each counts only once.
    fn outdate_old_answers(
        &self,
        parts: &Parts,
        outcomes: &[(&Update, Outcome)],
        done: &mut BTreeSet<String>,
    ) -> bool {
        let is_news = |outcome: &Outcome| {
            let notices = Notice::standing(outcome, false);
            notices.iter().any(|notice| !self.leader.records().history.told.contains(&notice.key))
        };
        let acting = outcomes.iter().filter(|(_, it)| it.status == Status::Updated || is_news(it));
        let outdated = acting.filter(|(update, outcome)| {
            let since = self.leader.board().open_since(parts.part_of(&outcome.input));
            since.is_some_and(|since| self.leader.answers.outdate_if_older(update, since))
        });
        outdated.filter(|(_, outcome)| done.insert(outcome.id.clone())).count() > 0
    }

    /// Stops the updates that would not last or are over the limit, and gives the others.
    fn admit(&mut self, outcomes: &[(&Update, Outcome)]) -> BTreeSet<UpdateId> {
        let (leader, limit) = (self.leader, self.leader.tools.settings.max_changes.unwrap_or(usize::MAX));
        let mut records = leader.records();
        let updated = outcomes.iter().filter(|(update, _)| update.status == Status::Updated);
        let (futile, updated): (Vec<_>, Vec<_>) =
            updated.partition(|(_, it)| records.history.would_be_reset(it));
        let refusal = Failure::new(Code::OwnedByApplicationset, "its ApplicationSet has reset the last update, and would reset this one")
            .help("check the set's ignore rule, and the `--policy` of its controller; any edit of the set allows another try");
        futile.iter().for_each(|(update, _)| self.stop(update.id(), Status::Refused, &refusal));
        let wishes: Vec<_> = updated
            .iter()
            .map(|(it, outcome)| Wish {
                files: files(it).collect(),
                group: it.setting("group").map(|name| fingerprint(&(it.input(), &it.resource, name))),
                was_tried: records.history.was_tried(outcome),
            })
            .collect();
        let fitting = records.admit(&wishes, limit);
        let (admitted, over): (Vec<_>, Vec<_>) =
            updated.iter().map(|(it, _)| *it).partition(|it| files(it).all(|file| fitting.contains(file)));
        let hold = Failure::new(
            Code::MaxChanges,
            format!("at most {limit} objects and files change in one interval"),
        )
        .help("wait for a later one, or raise --max-changes");
        over.iter().for_each(|update| self.stop(update.id(), Status::Held, &hold));
        admitted.iter().map(|update| update.id().clone()).collect()
    }

    fn stop(&mut self, id: &UpdateId, status: Status, why: &Failure) {
        self.findings.outcomes.entry(id.clone()).and_modify(|outcome| outcome.stop(status, why));
    }
}

fn files(update: &Update) -> impl Iterator<Item = &str> {
    update.documents().map(|(file, _)| file)
}
