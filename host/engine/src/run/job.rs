//! One image or chart on its way through a run.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use tagwright_facts::Need;
use tagwright_syntax::Code;
use tagwright_syntax::settings::Key;

use super::expand::Lineage;
use super::inventory::Listed;
use super::keepers::Keeper;
use super::pending;
use super::siblings::Trace;
use crate::choose::Choice;
use crate::context::Context;
use crate::documents::{DocumentId, Edit, Library, Location, Resource, View};
use crate::gates::Gates;
use crate::problem::{Finding, Halt, Problem, Stop};
use crate::rendering::Source;
use crate::rules::{Annotated, Rule};
use crate::sandbox::{Called, Place, Policy, Subject, Target, Writers};
use crate::{ImageMove, RenderedChange, ResourceId, UpdateId, Version};

/// A subject, and where it came from.
pub(super) struct Origin {
    pub(super) input: u32,
    pub(super) id: ResourceId,
    /// The manifest or template that stands for it.
    pub(super) root: Location,
    pub(super) subject: Subject,
    /// Set if an input generates it.
    pub(super) lineage: Option<Lineage>,
    /// What names it within its file, from run to run.
    pub(super) name: String,
    /// `name`, prefixed with the identity of the input's file.
    pub(super) identity: String,
    /// Set if it is in a later [step](super::steps) of a RollingSync.
    pub(super) earlier_steps: Option<Arc<str>>,
}

impl Origin {
    /// None: it is a document with setter comments, and no resource.
    pub(super) fn resource(&self) -> Option<&ResourceId> {
        Some(&self.id).filter(|id| !id.kind.is_empty())
    }

    /// Where its annotations are. `resource` is its input.
    pub(super) fn annotated<'a>(
        &'a self,
        context: &Context,
        library: &'a Library,
        resource: &'a Resource,
    ) -> Annotated<'a> {
        let is_child = self.lineage.as_ref().is_some_and(|lineage| lineage.is_child);
        let (metadata, generator) = match &self.subject.metadata {
            Some(generated) => (generated, if is_child { None } else { Some(resource) }),
            None => (&resource.metadata, self.generator(context, library, resource)),
        };
        Annotated { metadata, root: &self.root, generator }
    }

    /// Has one of its rules wait for the earlier steps.
    pub(super) fn keep_order(&self, rule: &mut Rule) {
        if let Some(names) = self.earlier_steps.as_ref().filter(|_| !rule.is_on(Key::IgnoreSteps)) {
            rule.derive(Key::EarlierSteps, names);
        }
    }

    /// Whether its annotations, its step or its grant may hold back what it uses.
    pub(super) fn may_restrain(&self, context: &Context, library: &Library) -> bool {
        self.earlier_steps.is_some()
            || library.tenant(self.input).is_some_and(|it| !it.grant.required.is_empty())
            || library
                .resource(self.input)
                .is_some_and(|it| self.annotated(context, library, it).may_restrain())
    }

    /// Those that are asked about it unless a rule names one.
    pub(super) fn writers(&self, context: &Context, library: &Library) -> Result<Writers, Stop> {
        match self.generating_writer(library) {
            Some(writer) => Ok(context.catalog.writers_for_generated(&self.id.group_kind(), writer)),
            None => context.catalog.writers_for(&self.input_kind(library)),
        }
    }

    /// The writer that has generated it, if that also serves its input.
    pub(super) fn generating_writer(&self, library: &Library) -> Option<&Arc<Policy>> {
        let Lineage { writer, generator, .. } = self.lineage.as_ref()?;
        (*generator == self.input || writer.says("kind", &self.input_kind(library))).then_some(writer)
    }

    pub(super) fn input_kind(&self, library: &Library) -> String {
        library.resource(self.input).map(Resource::writer_kind).unwrap_or_default()
    }

    /// The input that owns and generates its own.
    fn generator<'a>(
        &self,
        context: &Context,
        library: &'a Library,
        resource: &Resource,
    ) -> Option<&'a Resource> {
        let mut named = resource.owners.iter().flat_map(|(_, name)| library.named(name));
        let (_, generator) = named.find(|(other, owner)| {
            let kind = owner.metadata.id.group_kind();
            resource.is_owned_by(owner)
                && library.are_neighbours(self.input, *other, &context.options.argocd_namespace)
                && context.catalog.any_writer_says("generates", &kind)
        })?;
        Some(generator)
    }
}

pub(super) struct Job {
    pub(super) id: UpdateId,
    /// Whether it only keeps its places as they are, and is not reported.
    pub(super) is_left_out: bool,
    pub(super) origin: Arc<Origin>,
    pub(super) rule: Rule,
    /// Set if its places come from its writer's listing.
    pub(super) listed: Option<Listed>,
    /// Names its group within the run.
    pub(super) group: Option<String>,
    pub(super) writer: Option<Arc<Policy>>,
    pub(super) strategy: Option<Arc<Policy>>,
    pub(super) keepers: Vec<Keeper>,
    /// Its own, and those of its keepers.
    pub(super) gates: Gates,
    /// The places before any edit. A stopped job has them too where possible, so that no other
    /// image's edit can move them unnoticed.
    pub(super) located: Option<Called<Vec<Place>>>,
    pub(super) is_located: bool,
    /// Whether the writer must render its sources, even where it could skip the render.
    pub(super) must_render: bool,
    /// One for each place, once decided.
    pub(super) choices: Vec<Choice>,
    /// The names of its places' sources that can be rendered. None: it has not been asked.
    pub(super) provable: Option<Vec<String>>,
    /// The sources of each variant of its resource, once it is to write.
    pub(super) variants: Vec<Vec<Source>>,
    /// The changes that this job causes in the renders of its sources.
    pub(super) rendered: Vec<RenderedChange>,
    /// For a chart, the images that its new version moves.
    pub(super) moves: Vec<ImageMove>,
    /// For a chart, where its source is.
    pub(super) link: Option<String>,
    pub(super) findings: Vec<Finding>,
    /// What its write warned of, which counts only if the write stands.
    pub(super) write_findings: Option<Vec<Finding>>,
    /// The documents that hold its write, whichever job made it.
    pub(super) edited: BTreeSet<DocumentId>,
    pub(super) trace: Trace,
    pub(super) stop: Option<Stop>,
    /// Whether it lacks a postponed answer, even if it was stopped for another reason before.
    has_pending_answer: bool,
    rounds: u32,
}

/// Jobs are written and proved phase by phase, each on top of those before it. They stand in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Phase {
    /// Images that a rule names.
    Located,
    ListedImages,
    /// Last, so that a new chart is rendered with the images that it will run.
    Charts,
}

impl Phase {
    pub(super) const ALL: [Self; 3] = [Self::Located, Self::ListedImages, Self::Charts];

    /// The indexes of its jobs.
    pub(super) fn range(self, jobs: &[Job]) -> std::ops::Range<usize> {
        jobs.partition_point(|job| job.phase() < self)..jobs.partition_point(|job| job.phase() <= self)
    }
}

impl Job {
    pub(super) fn new(origin: &Arc<Origin>, mut rule: Rule) -> Self {
        origin.keep_order(&mut rule);
        // A pause must not hide a mistake from `check` until the day it is lifted.
        let is_valid = rule.fault.as_ref().is_none_or(|fault| fault.problem.code != Code::InvalidRule);
        Self {
            stop: rule
                .pause()
                .filter(|_| is_valid)
                .or_else(|| origin.subject.stop.clone())
                .or_else(|| rule.fault.clone()),
            id: UpdateId::default(),
            is_left_out: false,
            origin: Arc::clone(origin),
            rule,
            listed: None,
            group: None,
            writer: None,
            strategy: None,
            keepers: Vec::new(),
            gates: Gates::default(),
            located: None,
            is_located: false,
            must_render: false,
            choices: Vec::new(),
            provable: None,
            variants: Vec::new(),
            rendered: Vec::new(),
            moves: Vec::new(),
            link: None,
            findings: Vec::new(),
            write_findings: None,
            edited: BTreeSet::new(),
            trace: Trace::default(),
            has_pending_answer: false,
            rounds: 0,
        }
    }

    /// Forgets its places and choices, so that they are made again from a render.
    pub(super) fn start_over_with_render(&mut self) {
        (self.must_render, self.is_located, self.located, self.provable) = (true, false, None, None);
        self.choices.clear();
        self.findings.clear();
    }

    /// Those that it has so far, in the order in which they decide.
    pub(super) fn policies(&self) -> impl Iterator<Item = &Policy> {
        self.strategy.iter().chain(self.gates.policies()).chain(&self.writer).map(Arc::as_ref)
    }

    /// Ends the job. The first reason stands.
    pub(super) fn end(&mut self, stop: Stop) {
        self.stop.get_or_insert(stop);
    }

    /// What the job waits for; nothing if the halt ends it.
    pub(super) fn halt(&mut self, context: &Context, halt: Halt) -> Vec<Need> {
        context.wait(halt, &mut self.rounds).unwrap_or_else(|stop| {
            self.has_pending_answer |= stop.is_pending();
            self.end(stop);
            Vec::new()
        })
    }

    pub(super) fn is_pending(&self) -> bool {
        self.stop.as_ref().is_some_and(Stop::is_pending)
    }

    /// Whether it is not known what it reads, since an answer is pending.
    pub(super) fn is_unchecked(&self) -> bool {
        self.located.is_none() && (self.has_pending_answer || self.is_pending())
    }

    pub(super) fn has_waited(&self) -> bool {
        self.rounds > 0
    }

    pub(super) fn target<'a>(&'a self, subject: &'a Subject) -> Target<'a> {
        Target {
            input: self.origin.input,
            subject,
            rule: &self.rule,
            sources: self.sources(),
            must_render: self.must_render,
        }
    }

    /// Its places in a view, in which its subject has become `subject`.
    pub(super) fn locate(
        &self,
        context: &Context,
        view: &View,
        subject: &Subject,
    ) -> Result<Called<Vec<Place>>, Halt> {
        match (&self.listed, &self.writer) {
            (Some(listed), _) => listed.places(context, view, subject),
            (None, Some(writer)) => writer.locate(context, view, self.target(subject)),
            (None, None) => Ok(Called::default()),
        }
    }

    pub(super) fn phase(&self) -> Phase {
        match (&self.listed, self.rule.is_chart()) {
            (None, _) => Phase::Located,
            (Some(_), false) => Phase::ListedImages,
            (Some(_), true) => Phase::Charts,
        }
    }

    /// As its writer declared them before any edit.
    pub(super) fn sources(&self) -> &[Source] {
        self.located.as_ref().map_or(&[], |located| &located.sources)
    }

    /// The same for one variant of its resource, or for what they agree on.
    pub(super) fn sources_in(&self, variant: Option<usize>) -> &[Source] {
        variant.map_or(self.sources(), |index| self.variants.get(index).map_or(&[], Vec::as_slice))
    }

    pub(super) fn is_proved_by_render(&self, place_id: &str) -> bool {
        let is_provable = |source: &Source| self.provable.iter().flatten().any(|name| *name == source.name);
        self.sources().iter().any(|source| source.owns(place_id) && is_provable(source))
    }

    pub(super) fn places(&self) -> &[Place] {
        self.located.as_ref().map_or(&[], |located| &located.value)
    }

    /// Each place, and what it must show when the run is over.
    pub(super) fn wishes(&self) -> impl Iterator<Item = (&Place, &Version)> {
        self.places().iter().enumerate().map(|(index, place)| {
            let choice =
                if self.stop.is_none() && !self.is_left_out { self.choices.get(index) } else { None };
            let chosen = choice.and_then(|choice| choice.to.as_ref().ok());
            (place, chosen.unwrap_or(&place.version))
        })
    }

    pub(super) fn changes(&self) -> impl Iterator<Item = (&Place, &Version)> {
        self.wishes().filter(|(place, wish)| place.version != **wish)
    }

    pub(super) fn has_changes(&self) -> bool {
        self.changes().next().is_some()
    }

    /// Whether another subject, which has no rule for its image, may follow its write.
    pub(super) fn may_move(&self, context: &Context, library: &Library, other: &Origin) -> bool {
        let Some(resource) = library.resource(other.input) else { return false };
        let is_keeper = self.keepers.iter().any(|it| std::ptr::eq(&*it.origin, other));
        let is_free = || {
            !other.annotated(context, library, resource).may_restrain()
                && !library.requires_more(other.input, self.origin.input)
        };
        self.rule.is_on(Key::Shared) && (is_keeper || std::ptr::eq(&*self.origin, other) || is_free())
    }

    /// The refusal of a write that would move something without a rule.
    pub(super) fn moves_another(&self, effect: &str, way_out: &str, edit: Option<&Edit>) -> Stop {
        let (place, wish) = self.changes().next().unzip();
        let wish = wish.map(Version::to_string).unwrap_or_default();
        let shared = self.rule.annotation("shared");
        let help = match self.rule.is_on(Key::Shared) {
            true => format!("{way_out}; `shared` moves nothing past a gate or a pause"),
            false => format!("{way_out}; if it is meant to follow, add `{shared}: \"true\"`"),
        };
        Problem::new(Code::ConflictingUpdates, format!("{self} wants {wish}, but {effect}"))
            .help(help)
            .at(edit.map(|edit| edit.location.clone()).or_else(|| place?.location.clone()))
            .refused()
    }

    /// Whether its rule selects many resources, and this one does not use the image.
    pub(super) fn is_unused(&self) -> bool {
        self.rule.is_on(Key::IsWide)
            && self.stop.as_ref().is_some_and(|it| it.problem.code == Code::ImageNotUsed)
    }
}

impl std::fmt::Display for Job {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.origin.resource() {
            Some(id) => write!(f, "`{}` of {id}", self.rule.alias),
            None => write!(f, "`{}` in {}", self.rule.alias, self.origin.root.document.file),
        }?;
        self.listed.iter().flat_map(|it| &it.build).try_for_each(|build| write!(f, " under {build}"))
    }
}

/// Holds the rest of each group that has a stopped member. True if that withdrew a change.
pub(super) fn hold_incomplete_groups(jobs: &mut [Job]) -> bool {
    let mut withdrew = pending::spread_in_groups(jobs);
    let hold = |job: &Job| {
        let (group, stop) = (job.group.clone()?, job.stop.as_ref()?);
        let name = job.rule.get(Key::Group).unwrap_or_default();
        let message =
            format!("`{}` of the group `{name}` is {} ({})", job.rule.alias, stop.status, stop.problem.code);
        let problem =
            Problem::new(Code::GroupIncomplete, message).help("the group moves when all its images can");
        Some((group, problem.setting("group").held()))
    };
    let holds: HashMap<_, _> = jobs.iter().rev().filter_map(hold).collect();
    for job in jobs {
        if let Some(stop) = job.group.as_ref().and_then(|group| holds.get(group)) {
            withdrew |= job.has_changes();
            job.end(stop.clone());
        }
    }
    withdrew
}
