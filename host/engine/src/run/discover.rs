//! From inputs to jobs: expand each resource, and read the rules of what it stands for.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use super::expand::{Expanded, Lineage};
use super::job::{Job, Origin};
use super::{Staged, parents, pending, wait_for};
use crate::context::Context;
use crate::documents::{Build, Library, Resource, View};
use crate::problem::{Blame, Finding};
use crate::rules::{self, Candidate, Draft, Reach, Rule, Rulebook};
use crate::sandbox::Subject;
use crate::{Delivery, workers};

pub(super) struct Discovery {
    /// One for each input, until the jobs are handed over.
    inputs: Vec<Expanded>,
    /// Whether a chart template among the inputs makes Applications, so that any input may be a parent.
    expects_parents: bool,
    /// What concerns a resource rather than one image.
    pub(super) findings: Vec<Finding>,
    /// The subjects without a rule, which a write for another may move.
    pub(super) unruled: Vec<Arc<Origin>>,
    /// The inputs whose subjects are not known, since an answer is pending.
    pub(super) unexpanded: BTreeSet<u32>,
}

/// What the rules of one input give.
struct Found {
    input: u32,
    jobs: Vec<Job>,
    findings: Vec<Finding>,
    unruled: Vec<Arc<Origin>>,
}

impl Discovery {
    pub(super) fn new(library: &Library, expects_parents: bool) -> Self {
        let inputs = library.resources().map(|_| Expanded::default()).collect();
        Self {
            inputs,
            expects_parents,
            findings: Vec::new(),
            unruled: Vec::new(),
            unexpanded: BTreeSet::new(),
        }
    }

    /// The jobs, in the order of the inputs. They are handed over once.
    pub(super) fn advance(&mut self, context: &Context, view: &View) -> Staged<Vec<Job>> {
        if self.inputs.is_empty() {
            return Ok(Vec::new());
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

        let book = &Rulebook::read(&view.library);
        let find =
            |((input, resource), expanded)| Finder { context, view, book }.find(input, resource, expanded);
        let has_twins = |(input, _): (u32, _), expanded: &Expanded| {
            let mut lineages = expanded.subjects.iter().flat_map(|(_, lineage)| lineage);
            lineages.any(|lineage| lineage.generator == input && lineage.twin.is_some())
        };
        let inputs = view.library.resources().zip(std::mem::take(&mut self.inputs));
        let (mut owners, others): (Vec<_>, Vec<_>) =
            inputs.partition(|(it, expanded)| has_twins(*it, expanded));
        let mut found = workers::map(others, find);
        // If a twin has rules of its own, drop its generated copy, so the resource is planned only once.
        let served: HashSet<_> =
            found.iter().filter(|it| !it.jobs.is_empty()).map(|it| Some(it.input)).collect();
        for (_, owner) in &mut owners {
            owner
                .subjects
                .retain(|(_, lineage)| lineage.as_ref().is_none_or(|it| !served.contains(&it.twin)));
        }
        found.extend(workers::map(owners, find));
        found.sort_by_key(|found| found.input);
        self.findings.extend(found.iter_mut().flat_map(|found| std::mem::take(&mut found.findings)));
        if self.unexpanded.is_empty() {
            self.findings.extend(book.unused());
        }
        self.unruled.extend(found.iter_mut().flat_map(|found| std::mem::take(&mut found.unruled)));
        let mut jobs: Vec<_> = found.into_iter().flat_map(|found| found.jobs).collect();
        pending::hold_dependents(&view.library, &self.unexpanded, &mut jobs);
        Ok(jobs)
    }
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

struct Finder<'a> {
    context: &'a Context,
    view: &'a View,
    book: &'a Rulebook,
}

impl Finder<'_> {
    fn find(&self, input: u32, resource: &Resource, expanded: Expanded) -> Found {
        let kind = resource.metadata.id.group_kind();
        let says = |key| self.context.catalog.writer_for(&kind).is_ok_and(|writer| writer.says(key, &kind));
        let (has_own_writer, is_surveyed) = (says("kind"), says("surveys"));
        let mut found = Found { input, jobs: Vec::new(), findings: expanded.findings, unruled: Vec::new() };
        for (subject, lineage) in expanded.subjects {
            let origin = self.origin(input, resource, subject, lineage);
            let drafts = self.drafts(resource, &origin, has_own_writer, &mut found.findings);
            if drafts.is_empty() && is_surveyed {
                found.unruled.push(Arc::new(origin));
            } else {
                self.add_jobs(origin, drafts, &mut found);
            }
        }
        self.read_setters(input, resource, &mut found);
        self.read_remarks(input, resource, &mut found);
        for finding in found.findings.iter_mut().filter(|it| !matches!(it.problem.blame, Blame::At(_))) {
            finding.problem.blame = Blame::At(resource.location.clone().into());
        }
        found
    }

    fn origin(&self, input: u32, resource: &Resource, subject: Subject, lineage: Option<Lineage>) -> Origin {
        let id = subject.metadata.as_ref().unwrap_or(&resource.metadata).id.clone();
        let source = self.view.library.source(&resource.location.document.file);
        let file = source.as_ref().map_or("", |source| &source.identity);
        let name = if id.name.is_empty() { &resource.location.document.index.to_string() } else { &id.name };
        let name = [&id.group_kind(), id.namespace.as_deref().unwrap_or_default(), name].join(" ");
        let (root, identity) = (resource.location.descend(&subject.pointer), format!("{file} {name}"));
        Origin { input, id, root, subject, lineage, name, identity }
    }

    fn drafts(
        &self,
        resource: &Resource,
        origin: &Origin,
        has_own_writer: bool,
        findings: &mut Vec<Finding>,
    ) -> Vec<Draft> {
        let is_child = origin.lineage.as_ref().is_some_and(|lineage| lineage.is_child);
        let (metadata, generator) = match &origin.subject.metadata {
            Some(generated) => (generated, if is_child { None } else { Some(resource) }),
            None => (&resource.metadata, self.generator_of(origin.input, resource)),
        };
        let candidate = Candidate {
            metadata,
            generator,
            input: if is_child { metadata } else { &resource.metadata },
            root: &origin.root,
            document: origin
                .subject
                .metadata
                .is_none()
                .then(|| self.view.library.document(resource))
                .flatten(),
            builds: if is_child { Build::as_stored() } else { resource.builds() },
            images: &origin.subject.images,
            tenant: self.view.library.tenant(origin.input).map(Arc::as_ref),
            has_own_writer,
            is_rendered: origin.subject.stop.is_none(),
        };
        self.book.drafts(resource, &candidate, &self.context.options, findings)
    }

    /// The input that owns and generates this one.
    fn generator_of(&self, input: u32, resource: &Resource) -> Option<&Resource> {
        let library = &self.view.library;
        let mut named = resource.owners.iter().flat_map(|(_, name)| library.named(name));
        let (_, generator) = named.find(|(other, owner)| {
            let kind = owner.metadata.id.group_kind();
            resource.is_owned_by(owner)
                && library.are_neighbours(input, *other, &self.context.options.argocd_namespace)
                && self.context.catalog.writer_for(&kind).is_ok_and(|writer| writer.says("generates", &kind))
        })?;
        Some(generator)
    }

    /// Setter comments are about the input's own text, whatever it generates.
    fn read_setters(&self, input: u32, resource: &Resource, found: &mut Found) {
        let file = || self.view.library.source(&resource.location.document.file);
        if let Some(file) = (!resource.setters.is_empty()).then(file).flatten() {
            let tenant = self.view.library.tenant(input).map(Arc::as_ref);
            let reach = Reach { tenant, default_namespace: &self.context.options.argocd_namespace };
            let drafts = self.book.marked(resource, &file, reach, &mut found.findings);
            self.add_jobs(self.origin(input, resource, Subject::default(), None), drafts, found);
        }
    }

    /// What is amiss in the input, if it is a rule resource.
    fn read_remarks(&self, input: u32, resource: &Resource, found: &mut Found) {
        let Some(remarks) = self.book.remarks(input) else { return };
        found.findings.extend_from_slice(&remarks.findings);
        for draft in &remarks.refused {
            let mut subject = Subject::default();
            subject.stop.clone_from(&draft.fault);
            self.add_jobs(self.origin(input, resource, subject, None), vec![draft.clone()], found);
        }
    }

    fn add_jobs(&self, origin: Origin, drafts: Vec<Draft>, found: &mut Found) {
        let check = |draft| Rule::new(draft, &self.book.patterns, &self.context.options);
        let mut rules: Vec<_> = drafts.into_iter().map(check).collect();
        rules::introduce(&mut rules);
        let origin = Arc::new(origin);
        found.jobs.extend(rules.into_iter().map(|rule| Job::new(&origin, rule)));
    }
}
