//! One cycle's plans and writes.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use jiff::Timestamp;
use tagwright::{Delivery, Engine, Failure, Input, Options, Plan, Provider, Status, Update, UpdateId};

use super::answers::Informant;
use super::patch::{self, Miss};
use super::renders::Renders;
use super::{Interruption, Leader};
use crate::cluster::{Object, in_parallel};
use crate::decide::admission::{Wish, admit};
use crate::decide::notice::Notice;
use crate::decide::outcome::Outcome;
use crate::decide::scope::Scope;
use crate::{Level, Report, fingerprint};

/// How often an update is planned while others keep editing its object.
const ROUNDS: usize = 5;

/// What a cycle found and did.
#[derive(Default)]
pub(super) struct Findings {
    pub(super) objects: usize,
    pub(super) outcomes: BTreeMap<UpdateId, Outcome>,
    /// About no image in particular.
    pub(super) notices: Vec<Notice>,
    /// The keys of the repositories whose sightings are needed.
    pub(super) watched: BTreeSet<String>,
    /// The rule resources whose status is this shard's to write, as they were planned.
    pub(super) rules: Vec<Arc<Object>>,
}

pub(super) struct Cycle<'l, 'a> {
    leader: &'l mut Leader<'a>,
    engine: Engine,
    findings: Findings,
}

/// The objects as they were when a round began.
struct Round {
    scope: Scope,
    inputs: Vec<Input>,
    /// The updates that may be written. None until the round's first plan is made.
    admitted: Option<BTreeSet<UpdateId>>,
    /// Whether the first plan holds other changes too, so that plans must be confined to those.
    is_confined: bool,
}

impl<'l, 'a> Cycle<'l, 'a> {
    pub(super) fn new(leader: &'l mut Leader<'a>) -> Result<Self, Interruption> {
        let engine = (leader.tools.engine)();
        let grants =
            engine.grants().ok_or_else(|| Interruption::Planning("the engine has no grants".to_owned()))?;
        leader.tools.logins.begin_cycle(grants.clone());
        Ok(Self { leader, engine, findings: Findings::default() })
    }

    pub(super) fn run(mut self) -> Result<Findings, Interruption> {
        let mut options = self.leader.tools.settings.options.clone();
        (options.now, options.delivery) = (Timestamp::now(), Delivery::Cluster);
        for _ in 0..ROUNDS {
            let conflicted = self.round(&options)?;
            if conflicted.is_empty() {
                return Ok(self.findings);
            }
            options.only = Some(conflicted);
        }
        let failure =
            Failure::new("patch-conflict", format!("the object was edited during each of {ROUNDS} attempts"))
                .help("find what keeps editing its spec, labels or annotations");
        options.only.iter().flatten().for_each(|id| self.stop(id, Status::Failed, &failure));
        Ok(self.findings)
    }

    /// Gives the updates that must be planned again.
    fn round(&mut self, options: &Options) -> Result<BTreeSet<UpdateId>, Interruption> {
        let (tools, mut round, mut interruption) =
            (self.leader.tools, self.read(options.only.is_none()), None);
        // What a concurrent edit removed is in no new plan.
        options.only.iter().flatten().for_each(|id| _ = self.findings.outcomes.remove(id));
        let term = self.leader.term.clone();
        let mut planner = |files: &dyn Provider, options: &Options| {
            self.plan_and_intend(&mut round, files, options).map_err(|why| {
                let failure = Failure::new("patch-failed", why.to_string());
                interruption = Some(why);
                failure
            })
        };
        let delivered = match tools.settings.dry_run {
            true => tools
                .remotes
                .preview(options, |files, options| planner(files, options))
                .map(|plan| (plan, None)),
            false => (tools
                .remotes
                .deliver_while(options, &|| term.goes_on(), |files, options| planner(files, options)))
            .map(|it| (it.plan.clone(), Some(it))),
        };
        interruption.map_or(Ok(()), Err)?;
        let (plan, delivered) = delivered.map_err(|failure| Interruption::Planning(failure.message))?;

        let (admitted, mut conflicted) = (round.admitted.unwrap_or_default(), BTreeSet::new());
        let misses =
            delivered.as_ref().map(|it| self.patch(&round.scope, &it.rest)).transpose()?.unwrap_or_default();
        for (update, mut outcome) in
            Outcome::all(&plan, &round.scope).into_iter().filter(|(it, _)| admitted.contains(it.id()))
        {
            if let Some(delivered) = delivered.as_ref().filter(|_| update.status == Status::Updated) {
                let waiting = delivered.receipts.iter().find(|it| it.branch != it.base && it.holds(update));
                outcome.proposal = waiting.map(|it| {
                    it.pull_request
                        .clone()
                        .unwrap_or_else(|| format!("the branch {} of {}", it.branch, it.url))
                });
                match files(update).find_map(|file| misses.get(file)) {
                    Some(Miss::Conflict) => _ = conflicted.insert(update.id().clone()),
                    Some(Miss::Failed(failure)) => outcome.stop(Status::Failed, failure),
                    None if outcome.proposal.is_none() => self.leader.history.land(&outcome),
                    None => {}
                }
            }
            self.leader.history.end_attempt(&outcome);
            self.findings.outcomes.insert(update.id().clone(), outcome);
        }
        Ok(conflicted)
    }

    fn read(&mut self, is_first: bool) -> Round {
        let mut scope =
            Scope::new(self.leader.store.snapshot(), self.leader.tools.settings.selector.as_ref());
        self.leader.add_companions(&mut scope);
        let mut inputs = Vec::new();
        for object in scope.inputs() {
            match object.input() {
                Ok(input) => inputs.push(input),
                Err(error) if is_first => {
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
        if is_first {
            let rules = scope.inputs().filter(|it| it.kind().is_rule() && scope.own(&it.key).is_some());
            (self.findings.objects, self.findings.rules) = (inputs.len(), rules.cloned().collect());
        }
        Round { scope, inputs, admitted: None, is_confined: false }
    }

    /// A plan whose changes may be written, because the history has them as intents.
    fn plan_and_intend(
        &mut self,
        round: &mut Round,
        files: &dyn Provider,
        options: &Options,
    ) -> Result<Plan, Interruption> {
        let survey = if round.admitted.is_none() { Some(self.survey(round, files, options)?) } else { None };
        let plan = survey.filter(|_| !round.is_confined).unwrap_or_else(|| {
            let mut options = options.clone();
            if let Some(admitted) = round.admitted.as_ref().filter(|_| round.is_confined) {
                options.only = Some(options.only.map_or_else(|| admitted.clone(), |only| &only & admitted));
            }
            self.plan(round, files, &options)
        });
        for (update, outcome) in
            Outcome::all(&plan, &round.scope).iter().filter(|(it, _)| it.status == Status::Updated)
        {
            round.admitted.get_or_insert_default().insert(update.id().clone());
            if !self.leader.tools.settings.dry_run {
                self.leader.history.intend(outcome, options.now);
            }
        }
        self.leader.save()?;
        Ok(plan)
    }

    /// The round's first plan. It shows what became of earlier intents, and what there is to admit.
    fn survey(
        &mut self,
        round: &mut Round,
        files: &dyn Provider,
        options: &Options,
    ) -> Result<Plan, Interruption> {
        let plan = loop {
            let plan = self.plan(round, files, options);
            let outcomes = Outcome::all(&plan, &round.scope);
            let undone = outcomes.iter().filter(|(_, it)| self.leader.history.land_if_undone(it)).count();
            if !self.forget_old_answers(&outcomes) && undone == 0 {
                break plan;
            }
        };
        let own = Outcome::all(&plan, &round.scope);
        for (update, outcome) in &own {
            self.leader.history.settle(outcome);
            self.findings.watched.extend(self.leader.answers.watch(
                update,
                &mut self.leader.history,
                options.now,
            ));
            self.findings.outcomes.insert(update.id().clone(), outcome.clone());
        }
        // An image's next intent would take the place of one that has no event yet.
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

    fn plan(&mut self, round: &Round, files: &dyn Provider, options: &Options) -> Plan {
        let Leader { answers, history, tools, capabilities, .. } = &mut *self.leader;
        let informant = Informant::new(answers, history, &*tools.provider, options.now);
        self.engine.plan(
            round.inputs.clone(),
            options,
            &(files, (informant, Renders { tools, capabilities })),
        )
    }

    /// No write and no event may rest on what a registry said in an earlier cycle. True if one would have.
    fn forget_old_answers(&mut self, outcomes: &[(&Update, Outcome)]) -> bool {
        let Leader { answers, history, .. } = &mut *self.leader;
        let is_news = |it: &Outcome| {
            Notice::standing(it, false).iter().any(|notice| !history.told.contains(&notice.key))
        };
        let acting =
            outcomes.iter().map(|(_, it)| it).filter(|it| it.status == Status::Updated || is_news(it));
        acting.filter(|outcome| answers.forget_if_old(&outcome.image)).count() > 0
    }

    /// Holds the updates that are over the limit, and gives the others.
    fn admit(&mut self, outcomes: &[(&Update, Outcome)]) -> BTreeSet<UpdateId> {
        let Leader { history, changed, tools, intervals, .. } = &mut *self.leader;
        let updated: Vec<_> =
            outcomes.iter().filter(|(update, _)| update.status == Status::Updated).collect();
        let wishes: Vec<_> = updated
            .iter()
            .map(|(it, outcome)| Wish {
                files: files(it).collect(),
                group: it.setting("group").map(|name| fingerprint(&(it.input(), &it.resource, name))),
                was_tried: history.was_tried(outcome),
            })
            .collect();
        let limit = tools.settings.max_changes.unwrap_or(usize::MAX);
        let fitting = admit(&wishes, changed, limit.saturating_sub(changed.len()), *intervals);
        changed.extend(fitting.iter().map(|file| (*file).to_owned()));

        let (admitted, over): (Vec<_>, Vec<_>) =
            updated.iter().map(|(it, _)| *it).partition(|it| files(it).all(|file| fitting.contains(file)));
        let hold =
            Failure::new("max-changes", format!("at most {limit} objects and files change in one interval"))
                .help("wait for a later one, or raise --max-changes");
        over.iter().for_each(|update| self.stop(update.id(), Status::Held, &hold));
        admitted.iter().map(|update| update.id().clone()).collect()
    }

    /// Sends a plan's patches, and gives those that missed, by their object's key.
    fn patch(&self, scope: &Scope, plan: &Plan) -> Result<HashMap<String, Miss>, Interruption> {
        let (Leader { tools, store, term, .. }, reporter) = (&*self.leader, &self.leader.tools.reporter);
        let (api, refusal) = (&tools.api, |why| Miss::Failed(Failure::new("patch-failed", why)));
        let misses = in_parallel(&plan.patches, |patch| {
            let sent = match scope.own(&patch.file) {
                _ if !term.goes_on() => Err(refusal("lost the Lease".to_owned())),
                Some(object) => patch::send(api, store, object, &patch.json_patch),
                None => Err(refusal(format!("{} is not this shard's to write", patch.file))),
            };
            if matches!(sent, Err(Miss::Conflict)) {
                reporter.tell(Report::Conflict);
            }
            Some((patch.file.clone(), sent.err()?))
        });
        self.leader.check_term()?;
        Ok(misses.into_iter().flatten().collect())
    }

    fn stop(&mut self, id: &UpdateId, status: Status, why: &Failure) {
        self.findings.outcomes.entry(id.clone()).and_modify(|outcome| outcome.stop(status, why));
    }
}

fn files(update: &Update) -> impl Iterator<Item = &str> {
    update.documents().map(|(file, _)| file)
}
