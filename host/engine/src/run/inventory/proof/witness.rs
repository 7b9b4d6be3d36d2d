//! The subjects whose sources may read what is written, and their renders before and after.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use tagwright_facts::Render;
use tagwright_facts::render::Tool;
use tagwright_syntax::Code;

use super::{Cause, Evidence, Side, Trial, charts, images};
use crate::context::Context;
use crate::documents::{Library, Role, View};
use crate::problem::{Halt, Problem, Stop, all};
use crate::rendering::{Manifests, Source};
use crate::run::Staged;
use crate::run::inventory::Listing;
use crate::sandbox::{Called, Dependency};

pub(super) struct Witness<'a> {
    pub(super) listing: &'a Listing,
    /// The causes that may reach it, by their indexes. True if it takes their values, and does not merely have
    /// their files in a folder that it mounts.
    suspects: BTreeMap<usize, bool>,
}

/// One source of a witness, as one overlay deploys it.
pub(super) struct Hearing<'a> {
    pub(super) trial: &'a Trial<'a>,
    pub(super) witness: &'a Witness<'a>,
    /// What the witness set before the phase.
    pub(super) listed: &'a [Dependency],
    pub(super) source: &'a Source,
    root: Option<&'a str>,
}

/// A source before and after some writes. Err: why it cannot be rendered.
pub(super) struct Renders {
    pub(super) before: Result<Arc<Manifests>, Stop>,
    pub(super) after: Result<Arc<Manifests>, Stop>,
}

impl<'a> Witness<'a> {
    pub(super) fn all(
        context: &Context,
        library: &Library,
        listings: &[&'a Listing],
        causes: &[Cause],
    ) -> Staged<Vec<Self>> {
        let (mut by_file, mut by_subject) = (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
        for (index, cause) in causes.iter().enumerate() {
            cause
                .locations
                .iter()
                .for_each(|at| by_file.entry(&*at.document.file).or_default().push((index, *at)));
            cause
                .jobs
                .iter()
                .for_each(|(_, job)| by_subject.entry(Arc::as_ptr(&job.origin)).or_default().push(index));
        }
        let in_file = |file: &str| by_file.get(file).into_iter().flatten();
        let witness = |listing: &'a Listing| {
            let patched = library.resource(listing.origin.input).map(|it| &it.patched);
            if listing.first.sources.is_empty() && patched.is_none_or(|it| it.variants.is_empty()) {
                return Ok(None);
            }
            let mounted =
                all(listing.first.sources.iter().map(|source| source.stored_files(&context.facts)))?;
            let mut suspects: BTreeMap<_, _> = mounted
                .iter()
                .flatten()
                .flat_map(|file| in_file(file))
                .map(|(cause, _)| (*cause, false))
                .collect();
            let read = listing
                .first
                .reads
                .documents()
                .flat_map(|id| in_file(&id.file).filter(move |(_, at)| at.document == *id));
            let steps = patched.into_iter().flat_map(|it| &it.steps);
            let patching =
                steps.flat_map(|step| in_file(&step.document.file).filter(move |(_, at)| at.is_within(step)));
            suspects.extend(read.chain(patching).map(|(cause, _)| (*cause, true)));
            suspects.extend(
                by_subject
                    .get(&Arc::as_ptr(&listing.origin))
                    .into_iter()
                    .flatten()
                    .map(|cause| (*cause, true)),
            );
            Ok((!suspects.is_empty()).then_some(Self { listing, suspects }))
        };
        match all(listings.iter().copied().map(witness)) {
            Ok(witnesses) => Ok(witnesses.into_iter().flatten().collect()),
            Err(Halt::Needs(needs)) => Err(needs),
            Err(Halt::Stop(_)) => Ok(Vec::new()),
        }
    }

    /// What its sources tell of each cause. An error is always `Halt::Needs`.
    pub(super) fn evidence(&self, trial: &Trial) -> Result<Vec<(usize, Evidence)>, Halt> {
        let variants = |side: &Side| {
            side.view
                .library
                .resource(self.listing.origin.input)
                .into_iter()
                .flat_map(|it| &it.patched.variants)
                .map(|it| it.root.clone())
                .collect::<Vec<_>>()
        };
        let roots: BTreeSet<_> = [&trial.before, &trial.after].into_iter().flat_map(variants).collect();
        let roots = roots.iter().map(|root| Some(root.as_str())).chain(roots.is_empty().then_some(None));
        let in_root = |root| {
            let listed = match self.listed(trial.context, &trial.before, root) {
                Err(Halt::Stop(_)) => return Ok(Vec::new()),
                listed => listed?,
            };
            let hear = |source| {
                let hearing = Hearing { trial, witness: self, listed: &listed.value, source, root };
                let is_chart = trial.causes.first().is_some_and(|it| it.first().rule.is_chart());
                if is_chart { charts::hear(&hearing) } else { images::hear(&hearing) }
            };
            Ok(all(listed.sources.iter().map(hear))?.into_iter().flatten().collect::<Vec<_>>())
        };
        Ok(all(roots.map(in_root))?.into_iter().flatten().collect())
    }

    fn view_in(&self, side: &Side, root: Option<&str>) -> View {
        root.map_or_else(|| side.view.clone(), |root| side.view.in_root(self.listing.origin.input, root))
    }

    fn listed(
        &self,
        context: &Context,
        side: &Side,
        root: Option<&str>,
    ) -> Result<Arc<Called<Vec<Dependency>>>, Halt> {
        let subject = side.expansions.subject_of(&self.listing.origin)?.ok_or_else(no_longer_deployed)?;
        let is_patched = side
            .view
            .library
            .resource(self.listing.origin.input)
            .is_some_and(|it| !it.patched.steps.is_empty());
        match is_patched {
            true => self.listing.again(context, &self.view_in(side, root), &subject),
            false => self.listing.in_view(context, &side.view, &subject),
        }
    }
}

impl<'a> Hearing<'a> {
    pub(super) fn suspects(&self) -> impl Iterator<Item = (usize, &'a Cause<'a>)> {
        self.witness.suspects.keys().map(|index| (*index, &self.trial.causes[*index]))
    }

    /// Whether the source ought to show a cause: its writer says so, or it is a chart that takes the value from
    /// a patch, a file or a source.
    pub(super) fn ought_to_show(&self, index: usize) -> bool {
        let (jobs, listing) = (&self.trial.causes[index].jobs, self.witness.listing);
        let listed = || jobs.iter().filter_map(|(_, job)| job.listed.as_ref());
        match listed().find(|it| Arc::ptr_eq(&it.listing.origin, &listing.origin)) {
            Some(own) => own.dependencies.iter().any(|it| it.source() == Some(&self.source.name)),
            None => {
                let has_own_source = listed()
                    .flat_map(|it| &it.dependencies)
                    .any(|it| it.source().or(it.why_undeclared()).is_some());
                let takes_it = self.witness.suspects.get(&index) == Some(&true) && self.source.tool == "helm";
                takes_it && listing.role.is_none() && !has_own_source
            }
        }
    }

    /// Whether a cause is a dependency of a chart among the source's files, which only that chart lists.
    pub(super) fn takes_dependency(&self, index: usize) -> bool {
        let mut listed = self.trial.causes[index].jobs.iter().filter_map(|(_, job)| job.listed.as_ref());
        self.source.tool == "helm" && listed.any(|it| it.listing.role == Some(Role::Chart))
    }

    /// Who is rendered, for messages.
    pub(super) fn subject(&self) -> String {
        let origin = &self.witness.listing.origin;
        let subject = origin
            .resource()
            .filter(|id| !id.name.is_empty())
            .map_or_else(|| origin.root.document.file.to_string(), ToString::to_string);
        self.root.map_or_else(|| subject.clone(), |root| format!("{subject}, as {root} deploys it,"))
    }

    /// With all writes of the phase. None: they change nothing that it reads.
    pub(super) fn renders(&self, describes_charts: bool) -> Result<Option<Renders>, Halt> {
        self.renders_in(&self.trial.after, describes_charts)
    }

    /// The same with one cause alone.
    pub(super) fn renders_with(
        &self,
        cause: &Cause,
        describes_charts: bool,
    ) -> Result<Option<Renders>, Halt> {
        let Ok(view) = self.trial.base.with(&cause.edits) else { return Ok(None) };
        let side =
            Side::new(self.trial.context, &view, [self.witness.listing].into_iter()).map_err(Halt::Needs)?;
        self.renders_in(&side, describes_charts)
    }

    fn renders_in(&self, side: &Side, describes_charts: bool) -> Result<Option<Renders>, Halt> {
        let (context, facts) = (self.trial.context, &*self.trial.context.facts);
        let request = |source: &Source, side| {
            let mut render = Render::clone(&*source.request(facts, &self.witness.view_in(side, self.root))?);
            if let Tool::Helm(helm) = &mut render.tool {
                helm.describes_charts = describes_charts;
            }
            Ok(Arc::new(render))
        };
        let new = self.witness.listed(context, side, self.root).and_then(|listed| {
            request(
                listed
                    .sources
                    .iter()
                    .find(|it| it.name == self.source.name)
                    .ok_or_else(no_longer_deployed)?,
                side,
            )
        });
        let requests = [request(self.source, &self.trial.before), new];
        if matches!(&requests, [Ok(old), Ok(new)] if old == new) {
            return Ok(None);
        }
        let render = |request: Result<Arc<Render>, Halt>| match request
            .and_then(|it| context.renders.get_even_empty(facts, &it))
        {
            Err(Halt::Stop(stop)) => Ok(Err(stop)),
            other => other.map(Ok),
        };
        let mut renders = all(requests.map(render))?.into_iter();
        Ok(renders.next().zip(renders.next()).map(|(before, after)| Renders { before, after }))
    }
}

fn no_longer_deployed() -> Stop {
    Problem::new(Code::RenderBroken, "the source is no longer deployed").refused()
}
