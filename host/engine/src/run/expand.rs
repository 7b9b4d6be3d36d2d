//! What each input stands for: itself, or the resources that it generates.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

use tagwright_facts::Need;

use super::job::Origin;
use crate::ResourceId;
use crate::context::Context;
use crate::documents::{Library, Resource, View};
use crate::problem::{Finding, Halt};
use crate::rules::Rulebook;
use crate::sandbox::{Policy, Subject};

/// An input's subjects, before any edit.
#[derive(Default)]
pub(super) struct Expanded {
    pub(super) subjects: Vec<(Subject, Option<Lineage>)>,
    pub(super) findings: Vec<Finding>,
    pub(super) is_done: bool,
    rounds: u32,
}

/// How a generated subject is found again.
#[derive(Clone)]
pub(super) struct Lineage {
    writer: Arc<Policy>,
    /// The input that generates it.
    pub(super) generator: u32,
    id: Option<ResourceId>,
    /// How many with that id come before it.
    namesakes: usize,
    /// The input that is the same resource, as where both were read from a cluster.
    pub(super) twin: Option<u32>,
}

impl Expanded {
    /// Expands an input, or says what that waits for.
    pub(super) fn advance(
        &mut self,
        context: &Context,
        view: &View,
        input: u32,
        resource: &Resource,
    ) -> Vec<Need> {
        let kind = resource.metadata.id.group_kind();
        let writer = context.catalog.writer_for(&kind).ok();
        let generator = writer.clone().filter(|writer| writer.says("generates", &kind));
        let expander = writer.filter(|_| generator.is_some() || Rulebook::needs_images(resource));
        let mut subjects = Vec::new();
        match expander.map(|writer| writer.expand(context, view, input)) {
            None => subjects.push(Subject::default()),
            Some(Ok(called)) => (subjects, self.findings) = (called.value, called.findings),
            Some(Err(halt)) => match context.wait(halt, &mut self.rounds) {
                Ok(needs) => return needs,
                // Nothing is known of its images, so the resource is reported whole.
                Err(stop) => self.findings.push(stop.into()),
            },
        }
        let owned = generator.as_ref().map(|_| owned_by(context, &view.library, input, resource));
        let mut counts = HashMap::<_, usize>::new();
        let mut lineage = |subject: &Subject| {
            let (writer, id) = (generator.clone()?, id_of(subject));
            let namesakes = *counts.entry(id.clone()).and_modify(|count| *count += 1).or_default();
            let twin = id.as_ref().and_then(|id| owned.as_ref()?.get(&(id.group_kind(), &id.name)).copied());
            Some(Lineage { writer, generator: input, id, namesakes, twin })
        };
        let lineages: Vec<_> = subjects.iter().map(&mut lineage).collect();
        (self.subjects, self.is_done) = (subjects.into_iter().zip(lineages).collect(), true);
        Vec::new()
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
pub(super) struct Subjects(HashMap<Option<ResourceId>, Vec<Subject>>);

impl Subjects {
    pub(super) fn expand(context: &Context, view: &View, lineage: &Lineage) -> Result<Self, Halt> {
        let mut by_id = HashMap::<_, Vec<_>>::new();
        let subjects = lineage.writer.expand(context, view, lineage.generator)?.value;
        for subject in subjects.into_iter().filter(|subject| subject.stop.is_none()) {
            by_id.entry(id_of(&subject)).or_default().push(subject);
        }
        Ok(Self(by_id))
    }

    /// What has become of a subject.
    pub(super) fn find(&self, origin: &Origin) -> Option<Cow<'_, Subject>> {
        let lineage = origin.lineage.as_ref()?;
        let found = self.0.get(&lineage.id)?.get(lineage.namesakes)?;
        Some(match origin.input == lineage.generator {
            true => Cow::Borrowed(found),
            false => Cow::Owned(origin.subject.clone().reminded_by(found)),
        })
    }
}
