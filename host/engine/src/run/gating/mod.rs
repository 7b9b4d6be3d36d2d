//! A run's side of gates: what they see of the other resources, and the versions that they wish for.

mod versions;

use std::sync::{Arc, OnceLock};

use super::job::{Job, Origin};
use super::keepers::Keeper;
use super::{Staged, history, wait_for};
use crate::context::Context;
use crate::documents::Library;
use crate::gates::{Gates, Surroundings};
use crate::problem::{Halt, Stop};
use crate::rules::Rule;
use crate::sandbox::{Generated, Neighbours};
use crate::workers;

#[derive(Default)]
pub(super) struct Gating {
    /// The subjects that an input generates.
    pub(super) generated: Vec<Arc<Origin>>,
    /// Made for the first job that has a gate.
    neighbours: OnceLock<Arc<Neighbours>>,
}

impl Gating {
    pub(super) fn gates_of(
        &self,
        context: &Context,
        library: &Arc<Library>,
        job: &Job,
    ) -> Result<Gates, Stop> {
        let generated = |it: &Arc<Origin>| {
            Some(Generated { input: it.input, id: it.id.clone(), json: it.subject.json()?.to_owned() })
        };
        let neighbours = self.neighbours.get_or_init(|| {
            Arc::new(Neighbours::new(Arc::clone(library), self.generated.iter().filter_map(generated)))
        });
        let gates = |origin: &Origin, rule: &Rule, identity: &str| {
            let own = library.resource(origin.input).map(|it| &it.metadata);
            let subject = origin.subject.metadata.as_ref().or(own).filter(|it| !it.id.kind.is_empty());
            Gates::new(context, rule, &Surroundings { subject, identity, library, neighbours })
        };
        let identity = history::identities(context, library, job, None).next().unwrap_or_default();
        let mut all = gates(&job.origin, &job.rule, &identity)?;
        for Keeper { origin, rule } in &job.keepers {
            all.join(gates(origin, &rule.clone().about(&job.rule), &format!("{identity} {}", origin.name))?);
        }
        Ok(all)
    }

    /// Answers the wishes that gates have left. False: there were none.
    pub(super) fn grant_wishes(
        &self,
        context: &Context,
        library: &Arc<Library>,
        jobs: &[Job],
    ) -> Staged<bool> {
        let Some(neighbours) = self.neighbours.get() else { return Ok(false) };
        let wishes = neighbours.open_wishes();
        let known =
            versions::Known::new(library, &self.generated, if wishes.is_empty() { &[] } else { jobs });
        wait_for(workers::map(&wishes, |wish| {
            let answer = match known.versions(context, wish) {
                Ok(versions) => Ok(versions),
                Err(Halt::Needs(needs)) if !needs.iter().any(|need| context.facts.is_pending(need)) => {
                    return needs;
                }
                Err(Halt::Needs(_)) => Err(Stop::pending()),
                Err(Halt::Stop(stop)) => Err(stop),
            };
            neighbours.grant(wish, answer);
            Vec::new()
        }))?;
        Ok(!wishes.is_empty())
    }
}
