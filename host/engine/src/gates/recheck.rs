//! Asking the gates about a planned update again, since time has passed and stages have moved on.

use std::sync::Arc;
use std::time::Instant;

use tagwright_facts::{Answer, Facts, Failure, Need, Provider};
use tagwright_syntax::Code;

use super::{Admission, Gates};
use crate::context::Context;
use crate::problem::{Halt, Problem, Stop};
use crate::sandbox::Verdict;
use crate::{Engine, Options, Update, Version, workers};

/// What it takes to repeat the admission of one update.
pub(crate) struct Recheck {
    engine: Engine,
    options: Arc<Options>,
    facts: Arc<Facts>,
    began: Instant,
    gates: Gates,
    /// For each place that changes, what it holds and what it is to hold.
    changes: Vec<(Version, Version)>,
}

impl Update {
    /// Asks its gates whether it may still ship. Call this just before delivering it, and if it fails, plan again.
    ///
    /// The gates see the time of the plan plus the time that has passed since. `live` may answer
    /// [`Need::Resources`] and [`Need::Streaks`] anew; all else is as the plan knew it.
    pub fn recheck(&self, live: Option<&dyn Provider>) -> Answer<()> {
        let (Some(recheck), Some(_)) = (&self.provenance.recheck, &self.to) else { return Ok(()) };
        recheck
            .run(live)
            .map_err(|Stop { problem, .. }| Failure::new(problem.code, problem.message).help(problem.help))
    }
}

impl Recheck {
    pub(crate) fn new(context: &Context, gates: &Gates, changes: Vec<(Version, Version)>) -> Self {
        Self {
            engine: Engine { catalog: Arc::clone(&context.catalog) },
            options: Arc::clone(&context.options),
            facts: Arc::clone(&context.facts),
            began: context.began,
            gates: gates.clone(),
            changes,
        }
    }

    fn run(&self, live: Option<&dyn Provider>) -> Result<(), Stop> {
        let Options { now, argocd_namespace, delivery, tenant, .. } = &*self.options;
        let options = Options {
            now: now.checked_add(self.began.elapsed()).unwrap_or(*now),
            argocd_namespace: argocd_namespace.clone(),
            delivery: *delivery,
            tenant: tenant.clone(),
            ..Options::default()
        };
        let (mut context, mut rounds) = (Context::new(&self.engine, &options), 0);
        while let Err(halt) = workers::on_large_stack(|| self.admit(&context)) {
            let needs = context.wait(halt, &mut rounds)?;
            let (needs, facts) = (context.ask(needs), context.facts_mut());
            let (changing, fixed): (Vec<_>, Vec<_>) = needs
                .into_iter()
                .partition(|need| live.is_some() && matches!(need, Need::Resources(_) | Need::Streaks(_)));
            live.inspect(|live| live.fetch(&changing, facts));
            fixed.iter().for_each(|need| facts.copy_answer(need, &self.facts));
            context.settle();
        }
        Ok(())
    }

    fn admit(&self, context: &Context) -> Result<(), Halt> {
        for (from, to) in &self.changes {
            let (mut admission, tag) =
                (Admission::new(context, &self.gates, from)?, to.tag.as_deref().unwrap_or_default());
            admission.judge(vec![to.clone()])?;
            let problem = match admission.answer(tag).map_err(|refusal| &refusal.verdict) {
                Ok(digest) if digest == to.digest.as_deref() => continue,
                Err(Verdict::Flagged(problem) | Verdict::Wait(problem, _)) => problem.clone(),
                _ => Problem::new(Code::NoCandidate, format!("the gates no longer admit {to}"))
                    .help("plan again"),
            };
            return Err(problem.held().into());
        }
        Ok(())
    }
}

/// It says nothing about the outcome, so any two are equal.
impl PartialEq for Recheck {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Recheck {}

impl std::fmt::Debug for Recheck {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Recheck").finish_non_exhaustive()
    }
}
