//! What each input stands for: itself, or the resources that it generates.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

use tagwright_facts::Need;
use tagwright_syntax::Code;

use super::job::Origin;
use super::parents::{self, Parent};
use crate::context::Context;
use crate::documents::{Library, Metadata, Reads, Resource, View};
use crate::problem::{Finding, Halt, Problem, Stop};
use crate::rendering::Manifests;
use crate::rules::Rulebook;
use crate::sandbox::{Called, Policy, Subject};
use crate::{Delivery, ResourceId};

/// An input's subjects, before any edit.
#[derive(Default)]
pub(super) struct Expanded {
    pub(super) subjects: Vec<(Subject, Option<Lineage>)>,
    pub(super) findings: Vec<Finding>,
    pub(super) reads: Reads,
    pub(super) is_done: bool,
    /// Whether its subjects are not known, since an answer is pending.
    pub(super) is_pending: bool,
    rounds: u32,
}

/// How a generated subject is found again.
#[derive(Clone)]
pub(super) struct Lineage {
    pub(super) writer: Arc<Policy>,
    /// The input that generates it.
    pub(super) generator: u32,
    pub(super) id: Option<ResourceId>,
    /// How many with that id come before it.
    namesakes: usize,
    /// The input that is the same resource, as where both were read from a cluster.
    pub(super) twin: Option<u32>,
    /// Whether the generator only deploys it, and so hands down no settings.
    pub(super) is_child: bool,
    /// For a child, all the parents of the run, since several may render from one file.
    pub(super) parents: Arc<[Parent]>,
}

impl Expanded {
    /// Expands an input, or says what that waits for. With `expects_parents`, any input may be one.
    pub(super) fn advance(
        &mut self,
        context: &Context,
        view: &View,
        (input, resource): (u32, &Resource),
        expects_parents: bool,
    ) -> Vec<Need> {
        if view.library.is_automated(resource) {
            self.is_done = true;
            return Vec::new();
        }
        let (kind, home) = (resource.metadata.id.group_kind(), &context.options.argocd_namespace);
        let writers = context.catalog.writers_for(&kind).unwrap_or_default();
        let has_subjects = |writer: &Policy| {
            writer.says("generates", &kind)
                || writer.says("deploys", &kind)
                    && parents::shows_sign(writer, view, resource, home, expects_parents)
        };
        let needs_images = Rulebook::needs_images(resource);
        let asked = writers.only(|writer| needs_images || has_subjects(writer));
        let is_enough = |writer: &Policy, called: &Called<Vec<Subject>>| {
            has_subjects(writer) || called.value.iter().any(|it| !it.images.is_empty())
        };
        let mut own = Subject::default();
        let (expander, outcome) = match asked.ask_until(|it| it.expand(context, view, input), is_enough) {
            Ok(turn) => Some(turn).unzip(),
            Err(declined) if needs_images && !asked.is_empty() => (None, Some(Err(declined.into()))),
            Err(declined) => {
                // A writer that was not asked may still serve the input as it is.
                let is_left = writers.is_empty() || writers.iter().any(|it| !it.says("generates", &kind));
                own.stop = (!is_left).then_some(declined);
                (None, None)
            }
        };
        let [generates, deploys] =
            ["generates", "deploys"].map(|key| expander.as_ref().is_some_and(|it| it.says(key, &kind)));
        let mut subjects = Vec::new();
        match outcome {
            None => subjects.push(own),
            Some(Ok(called)) => {
                (subjects, self.findings, self.reads) = (called.value, called.findings, called.reads);
            }
            Some(Err(halt)) => match context.wait(halt, &mut self.rounds) {
                Ok(needs) => return needs,
                Err(stop) if stop.is_pending() => self.is_pending = true,
                // A parent's own images do not depend on its children, so report the failure and carry on.
                Err(Stop { problem, .. }) if deploys => {
                    let (id, why) = (&resource.metadata.id, &problem.message);
                    let message = format!("what {id} deploys was not read: {why}");
                    let problem = Problem::new(Code::NotRead, message).help(problem.help);
                    // In a cluster the children are inputs of their own.
                    let is_live = context.options.delivery == Delivery::Cluster;
                    self.findings.push(if is_live { problem.note() } else { problem.warning() });
                    subjects.push(Subject::default());
                }
                // Nothing is known of its images, so the resource is reported whole.
                Err(stop) => self.findings.push(stop.into()),
            },
        }
        let owned = generates.then(|| owned_by(context, &view.library, input, resource));
        let mut counts = HashMap::<_, usize>::new();
        let mut lineage = |subject: &Subject| {
            let id = id_of(subject);
            let is_child = deploys && id.is_some();
            if !generates && !is_child {
                return None;
            }
            let writer = expander.clone()?;
            let namesakes = *counts.entry(id.clone()).and_modify(|count| *count += 1).or_default();
            let twin = id.as_ref().and_then(|id| owned.as_ref()?.get(&(id.group_kind(), &id.name)).copied());
            Some(Lineage { writer, generator: input, id, namesakes, twin, is_child, parents: Arc::default() })
        };
        let lineages: Vec<_> = subjects.iter().map(&mut lineage).collect();
        (self.subjects, self.is_done) = (subjects.into_iter().zip(lineages).collect(), true);
        Vec::new()
    }

    /// What it deploys as a parent.
    pub(super) fn children(&self) -> impl Iterator<Item = &Metadata> {
        let children = self.subjects.iter().filter(|(_, it)| it.as_ref().is_some_and(|it| it.is_child));
        children.filter_map(|(subject, _)| subject.metadata.as_ref())
    }
}

/// The inputs that one owns, within its namespace and grant, by kind and name.
fn owned_by<'a>(
    context: &Context,
    library: &'a Library,
    input: u32,
    owner: &'a Resource,
) -> HashMap<(String, &'a String), u32> {
    let owned = library.owned_by(owner);
    let near =
        owned.filter(|(other, _)| library.are_neighbours(input, *other, &context.options.argocd_namespace));
    near.map(|(other, owned)| ((owned.metadata.id.group_kind(), &owned.metadata.id.name), other)).collect()
}

fn id_of(subject: &Subject) -> Option<ResourceId> {
    subject.metadata.as_ref().map(|metadata| metadata.id.clone())
}

/// What a generating input stands for in some view.
pub(super) struct Subjects {
    by_id: HashMap<Option<ResourceId>, Vec<Subject>>,
    /// What they were taken from, if the input is a parent.
    pub(super) renders: Vec<Arc<Manifests>>,
}

impl Subjects {
    pub(super) fn expand(context: &Context, view: &View, lineage: &Lineage) -> Result<Self, Halt> {
        Self::of(context, view, &lineage.writer, lineage.generator)
    }

    pub(super) fn of(context: &Context, view: &View, writer: &Policy, input: u32) -> Result<Self, Halt> {
        let mut by_id = HashMap::<_, Vec<_>>::new();
        let Called { value: subjects, renders, .. } = writer.expand(context, view, input)?;
        for subject in subjects.into_iter().filter(|subject| subject.stop.is_none()) {
            by_id.entry(id_of(&subject)).or_default().push(subject);
        }
        Ok(Self { by_id, renders })
    }

    /// The generated resources that differ in `after`, are gone or are new.
    pub(super) fn changed_in<'a>(&'a self, after: &'a Self) -> impl Iterator<Item = &'a ResourceId> {
        let differs = move |id: &&Option<ResourceId>| {
            let [old, new] = [self, after].map(|it| it.by_id.get(*id).map_or(&[][..], Vec::as_slice));
            old.len() != new.len() || old.iter().zip(new).any(|(old, new)| !old.is_same_resource(new))
        };
        self.by_id.keys().chain(after.by_id.keys()).filter(differs).flatten()
    }

    /// What has become of a subject.
    pub(super) fn find(&self, origin: &Origin) -> Option<Cow<'_, Subject>> {
        let lineage = origin.lineage.as_ref()?;
        let found = self.by_id.get(&lineage.id)?.get(lineage.namesakes)?;
        Some(match origin.input == lineage.generator {
            true => Cow::Borrowed(found),
            false => Cow::Owned(origin.subject.clone().reminded_by(found)),
        })
    }
}
