//! One source of one subject, with every job that declared it.

use std::sync::Arc;

use tagwright_syntax::Code;

use super::{unless_refused, variants};
use crate::context::Context;
use crate::documents::View;
use crate::problem::{Halt, Problem};
use crate::rendering::{self, Claim, Comparison, Flaw, Manifests, Source};
use crate::run::expansions::Expansions;
use crate::run::job::Job;
use crate::run::writes::Write;

pub(super) struct Deployment<'a> {
    pub(super) context: &'a Context,
    pub(super) original: &'a View,
    pub(super) writes: &'a [Write],
    pub(super) jobs: &'a [Job],
    /// The jobs that declared it, by their indexes.
    pub(super) members: Vec<usize>,
    first_job: &'a Job,
    source: &'a Source,
    /// Set if it is of one variant of the subject.
    variant: Option<usize>,
}

impl<'a> Deployment<'a> {
    /// Those that the writes may have changed, or were meant to.
    pub(super) fn all(
        context: &'a Context,
        original: &'a View,
        view: &View,
        writes: &'a [Write],
        jobs: &'a [Job],
    ) -> Vec<Self> {
        let mut all: Vec<Self> = Vec::new();
        if !writes.is_empty() {
            for (index, job) in jobs.iter().enumerate() {
                let variants = [None].into_iter().chain((0..job.variants.len()).map(Some));
                for (variant, source) in
                    variants.flat_map(|it| job.sources_in(it).iter().map(move |source| (it, source)))
                {
                    let of_subject = |it: &&mut Self| Arc::ptr_eq(&it.first_job.origin, &job.origin);
                    let earlier = all
                        .iter_mut()
                        .rev()
                        .take_while(of_subject)
                        .find(|it| it.variant == variant && it.source.is_same(source));
                    match earlier {
                        Some(deployment) => deployment.members.push(index),
                        None => all.push(Self {
                            context,
                            original,
                            writes,
                            jobs,
                            members: vec![index],
                            first_job: job,
                            source,
                            variant,
                        }),
                    }
                }
            }
        }
        all.retain(|it| !it.is_known_unprovable() && (it.must_change() || it.may_differ_in(view)));
        all
    }

    pub(super) fn first_job(&self) -> &'a Job {
        self.first_job
    }

    pub(super) fn tool(&self) -> &str {
        &self.source.tool
    }

    /// The overlay that deploys it, if others differ.
    pub(super) fn overlay(&self) -> Option<&'a str> {
        let resource = self.original.library.resource(self.first_job.origin.input)?;
        Some(&resource.patched.variants.get(self.variant?)?.root)
    }

    fn member_jobs(&self) -> impl Iterator<Item = (usize, &'a Job)> {
        self.members.iter().filter_map(|index| Some((*index, self.jobs.get(*index)?)))
    }

    fn is_known_unprovable(&self) -> bool {
        self.variant.is_none()
            && self.member_jobs().any(|(_, job)| {
                job.provable.as_ref().is_some_and(|names| !names.contains(&self.source.name))
                    && job.places().iter().any(|place| self.source.owns(&place.id))
            })
    }

    fn must_change(&self) -> bool {
        self.member_jobs().any(|(_, job)| job.changes().any(|(place, _)| self.source.owns(&place.id)))
    }

    fn may_differ_in(&self, view: &View) -> bool {
        let has_read_an_edit = |job: &Job| job.located.as_ref().is_some_and(|it| !it.reads.hold_in(view));
        self.first_job.origin.lineage.is_some() || self.member_jobs().any(|(_, job)| has_read_an_edit(job))
    }

    /// How the source differs in `view`. None: not at all, or it cannot be rendered even unchanged.
    pub(super) fn compare(&self, view: &View, expansions: &Expansions) -> Result<Option<Comparison>, Halt> {
        let (context, facts) = (self.context, &self.context.facts);
        let Some(old) = unless_refused(self.source.request(facts, self.original))? else { return Ok(None) };
        let new = self.declared_in(view, expansions).and_then(|source| source.request(facts, view));
        if new.as_ref().is_ok_and(|new| *new == old) && !self.must_change() {
            return Ok(None);
        }
        let after = new.and_then(|new| context.renders.get(facts, &new));
        let (before, after) = match (context.renders.get(facts, &old), after) {
            (Err(Halt::Needs(mut needs)), Err(Halt::Needs(more))) => {
                needs.extend(more);
                return Err(Halt::Needs(needs));
            }
            (before, after) => (unless_refused(before)?, after),
        };
        let Some(before) = before else { return Ok(None) };
        Ok(Some(match after {
            Ok(after) => {
                rendering::compare(&before, &after, &self.claims(&before), self.source.tool == "helm")
            }
            Err(Halt::Stop(stop)) => {
                Comparison { flaws: vec![Flaw::Breaks(stop.problem.message)], changes: Vec::new() }
            }
            Err(needs) => return Err(needs),
        }))
    }

    /// The source as the writer declares it once the edits are made.
    fn declared_in(&self, view: &View, expansions: &Expansions) -> Result<Source, Halt> {
        let job = self.first_job;
        let lost = || Problem::new(Code::Unwritable, "the source is no longer deployed").refused();
        let subject = expansions.subject_of(&job.origin)?.ok_or_else(lost)?;
        let (Some(writer), Some(located)) = (&job.writer, &job.located) else { return Err(lost().into()) };
        if subject.is_same(&job.origin.subject) && located.reads.hold_in(view) {
            return Ok(self.source.clone());
        }
        let declared = match self.variant {
            Some(index) => {
                let view = view.in_variant(job.origin.input, index);
                variants::declared(self.context, &view, job, job.sources_in(self.variant))?.sources
            }
            None => writer.locate(self.context, view, job.target(&subject))?.sources,
        };
        Ok(declared.into_iter().find(|source| source.name == self.source.name).ok_or_else(lost)?)
    }

    fn claims(&self, before: &Manifests) -> Vec<Claim<'a>> {
        let claim = |(index, job): (usize, &'a Job)| {
            let source =
                job.sources_in(self.variant).iter().find(|source| source.name == self.source.name)?;
            // An overlay may switch the image off.
            if self.variant.is_some() && source.narrowed.is_none() {
                before.uses_of(&job.rule.image.name).next()?;
            }
            let own = job.wishes().filter(|(place, _)| source.owns(&place.id));
            let places = own.map(|(place, wish)| (&place.version, wish)).collect();
            Some(Claim {
                job: index,
                image: &job.rule.image.name,
                narrowed: source.narrowed.as_deref(),
                places,
            })
        };
        self.member_jobs().filter_map(claim).collect()
    }

    /// The writes that can have changed it: those of its own jobs, and those of others.
    pub(super) fn suspects(&self) -> [Vec<&'a Write>; 2] {
        let is_read = |write: &Write| {
            let mut reads =
                self.member_jobs().filter_map(|(_, job)| job.located.as_ref()).map(|it| &it.reads);
            reads.any(|reads| write.edits.iter().any(|edit| reads.includes(&edit.location.document)))
        };
        let generator = |job: &Job| job.origin.lineage.as_ref().map(|lineage| lineage.generator);
        let is_of_sibling = |write: &Write| {
            generator(self.first_job)
                .is_some_and(|own| self.jobs.get(write.job).and_then(generator) == Some(own))
        };
        let writes = self.writes.iter().filter(|write| !write.edits.is_empty());
        let (own, mut others): (Vec<_>, Vec<_>) = writes.partition(|write| self.members.contains(&write.job));
        if others.iter().any(|write| is_read(write) || is_of_sibling(write)) || !own.is_empty() {
            others.retain(|write| is_read(write) || is_of_sibling(write));
        }
        [own, others]
    }
}
