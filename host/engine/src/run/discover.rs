//! From inputs to jobs: expand each resource, and read the rules of what it stands for.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use super::expand::{Expanded, Lineage};
use super::finder::{Finder, Found, Settled};
use super::gating::Gating;
use super::inventory::{self, Lister};
use super::job::{Job, Origin};
use super::steps::Steps;
use super::{Staged, keepers, parents, pending, wait_for};
use crate::context::Context;
use crate::documents::{Library, Resource, View};
use crate::problem::Finding;
use crate::rules::Rulebook;
use crate::sandbox::Subject;
use crate::{Delivery, workers};

pub(super) struct Discovery {
    /// One for each input, until their subjects are settled.
    inputs: Vec<Expanded>,
    /// One for each input from then on, until the jobs are handed over.
    settled: Vec<Settled>,
    /// Whether a chart template among the inputs makes Applications, so that any input may be a parent.
    expects_parents: bool,
    /// What concerns a resource rather than one image.
    pub(super) findings: Vec<Finding>,
    /// The subjects without a rule, which a write for another may move.
    pub(super) unruled: Vec<Arc<Origin>>,
    /// The inputs whose subjects are not known, since an answer is pending.
    pub(super) unexpanded: BTreeSet<u32>,
    /// The subjects that have been listed, or may have to be.
    pub(super) listers: Vec<Lister>,
    pub(super) gating: Gating,
}

impl Discovery {
    pub(super) fn new(library: &Library, expects_parents: bool) -> Self {
        let inputs = library.resources().map(|_| Expanded::default()).collect();
        let (settled, findings, unruled, unexpanded, listers, gating) = Default::default();
        Self { inputs, settled, expects_parents, findings, unruled, unexpanded, listers, gating }
    }

    /// The jobs that rules ask for, in the order of the inputs. They are handed over once.
    pub(super) fn advance(&mut self, context: &Context, view: &View) -> Staged<Vec<Job>> {
        self.settle(context, view)?;
        if self.settled.is_empty() {
            return Ok(Vec::new());
        }
        let wanted = self.settled.iter_mut().flat_map(|it| &mut it.subjects).filter(|it| it.is_wanted());
        inventory::list(context, view, wanted)?;

        let book = &Rulebook::read(&view.library);
        let find = |settled| Finder { context, view, book }.find(settled);
        let has_twins = |settled: &Settled| {
            let mut lineages = settled.subjects.iter().flat_map(|it| &it.origin.lineage);
            lineages.any(|lineage| lineage.generator == settled.input && lineage.twin.is_some())
        };
        let (mut owners, others): (Vec<_>, Vec<_>) =
            std::mem::take(&mut self.settled).into_iter().partition(has_twins);
        let mut found = workers::map(others, find);
        // If a twin has rules of its own, or is listed, drop its generated copy, so the resource is planned only once.
        let is_served = |it: &&Found| !it.jobs.is_empty() || view.library.discovers();
        let served: HashSet<_> = found.iter().filter(is_served).map(|it| Some(it.input)).collect();
        for owner in &mut owners {
            owner
                .subjects
                .retain(|it| it.origin.lineage.as_ref().is_none_or(|it| !served.contains(&it.twin)));
        }
        found.extend(workers::map(owners, find));
        found.sort_by_key(|found| found.input);
        self.findings.extend(found.iter_mut().flat_map(|found| std::mem::take(&mut found.findings)));
        if self.unexpanded.is_empty() {
            self.findings.extend(book.unused());
        }
        self.unruled.extend(found.iter_mut().flat_map(|found| std::mem::take(&mut found.unruled)));
        self.listers.extend(found.iter_mut().flat_map(|found| std::mem::take(&mut found.listers)));
        let mut jobs: Vec<_> = found.into_iter().flat_map(|found| found.jobs).collect();
        keepers::give_to_ruled(context, &view.library, &self.unruled, &mut jobs);
        keepers::excuse(&jobs, &mut self.findings);
        pending::hold_dependents(&view.library, &self.unexpanded, &mut jobs);
        Ok(jobs)
    }

    /// Expands the inputs, and leaves one subject for each resource.
    fn settle(&mut self, context: &Context, view: &View) -> Staged {
        if self.inputs.is_empty() {
            return Ok(());
        }
        let open = view.library.resources().zip(&mut self.inputs).filter(|(_, expanded)| !expanded.is_done);
        wait_for(workers::map(open, |(input, expanded)| {
            expanded.advance(context, view, input, self.expects_parents)
        }))?;
        self.unexpanded
            .extend((0..).zip(&self.inputs).filter(|(_, it)| it.is_pending).map(|(input, _)| input));
        parents::settle(&mut self.inputs, &view.library, &context.options);
        remind_twins(&mut self.inputs);
        if context.options.delivery == Delivery::Cluster {
            parents::leave_children_to_live_objects(&mut self.inputs);
        }
        let steps = Steps::read(&view.library, &self.inputs);
        let inputs = view.library.resources().zip(std::mem::take(&mut self.inputs));
        self.settled = workers::map(inputs, |((input, resource), Expanded { subjects, findings, .. })| {
            let origin = |(subject, lineage)| {
                let earlier_steps = steps.before(input, &subject);
                Arc::new(Origin { earlier_steps, ..origin(&view.library, input, resource, subject, lineage) })
            };
            let subjects = subjects.into_iter().map(origin).map(|it| Lister::new(context, &view.library, it));
            Settled { input, subjects: subjects.collect(), findings }
        });
        let origins = self.settled.iter().flat_map(|it| &it.subjects).map(|it| &it.origin);
        self.gating.generated.extend(origins.filter(|it| it.subject.json().is_some()).cloned());
        if view.library.discovers() {
            self.settled.iter_mut().for_each(|it| add_own_text(context, &view.library, it));
        }
        Ok(())
    }
}

/// What a generator's own text sets can be listed even if some of its subjects cannot be made.
fn add_own_text(context: &Context, library: &Library, Settled { input, subjects, .. }: &mut Settled) {
    let is_unmade = |it: &&Lister| {
        it.origin.subject.stop.is_some() && it.origin.lineage.as_ref().is_some_and(|it| !it.is_child)
    };
    if let Some((unmade, resource)) = subjects.iter().find(is_unmade).zip(library.resource(*input)) {
        let own = Arc::new(origin(library, *input, resource, Subject::default(), None));
        subjects.push(Lister::new(context, library, own).standing_for(Arc::clone(&unmade.origin)));
    }
}

pub(super) fn origin(
    library: &Library,
    input: u32,
    resource: &Resource,
    subject: Subject,
    lineage: Option<Lineage>,
) -> Origin {
    let id = subject.metadata.as_ref().unwrap_or(&resource.metadata).id.clone();
    let source = library.source(&resource.location.document.file);
    let file = source.as_ref().map_or("", |source| &source.identity);
    let name = if id.name.is_empty() { &resource.location.document.index.to_string() } else { &id.name };
    let name = [&id.group_kind(), id.namespace.as_deref().unwrap_or_default(), name].join(" ");
    let (root, identity) = (resource.location.descend(&subject.pointer), format!("{file} {name}"));
    Origin { input, id, root, subject, lineage, name, identity, earlier_steps: None }
}

/// A twin is an input that another input also generates. This copies the writer's memo and the lineage from
/// the generated subject to the twin, so that the writer need not search for where the twin came from.
fn remind_twins(inputs: &mut [Expanded]) {
    let generated = inputs.iter().flat_map(|expanded| &expanded.subjects).filter(|(it, _)| it.stop.is_none());
    let twins = generated.filter_map(|generated| Some((generated.1.as_ref()?.twin?, generated.clone())));
    for (twin, (generated, lineage)) in twins.rev().collect::<HashMap<_, _>>() {
        if let Some([(own, own_lineage @ None), ..]) =
            inputs.get_mut(twin as usize).map(|it| &mut it.subjects[..])
        {
            (*own, *own_lineage) = (std::mem::take(own).reminded_by(&generated), lineage);
        }
    }
}
