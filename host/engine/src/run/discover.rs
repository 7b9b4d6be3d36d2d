//! From inputs to jobs: expand each resource, and read the rules of what it stands for.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use tagwright_syntax::Code;
use tagwright_syntax::settings::Key;

use super::expand::{Expanded, Lineage};
use super::inventory::{self, Lister, Listing};
use super::job::{Job, Origin};
use super::{Staged, parents, pending, wait_for};
use crate::context::Context;
use crate::documents::{Build, Library, Resource, View};
use crate::problem::{Blame, Finding, Problem};
use crate::rules::{self, Candidate, Draft, Reach, Rule, Rulebook};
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
}

/// The subjects of one input.
struct Settled {
    input: u32,
    subjects: Vec<Lister>,
    findings: Vec<Finding>,
}

/// What the rules of one input give.
struct Found {
    input: u32,
    jobs: Vec<Job>,
    findings: Vec<Finding>,
    unruled: Vec<Arc<Origin>>,
    listers: Vec<Lister>,
}

impl Discovery {
    pub(super) fn new(library: &Library, expects_parents: bool) -> Self {
        let inputs = library.resources().map(|_| Expanded::default()).collect();
        let (settled, findings, unruled, unexpanded, listers) = Default::default();
        Self { inputs, settled, expects_parents, findings, unruled, unexpanded, listers }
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
        let inputs = view.library.resources().zip(std::mem::take(&mut self.inputs));
        self.settled = workers::map(inputs, |((input, resource), Expanded { subjects, findings, .. })| {
            let origin =
                |(subject, lineage)| Arc::new(origin(&view.library, input, resource, subject, lineage));
            let subjects = subjects.into_iter().map(origin).map(|it| Lister::new(context, &view.library, it));
            Settled { input, subjects: subjects.collect(), findings }
        });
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

fn origin(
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
    Origin { input, id, root, subject, lineage, name, identity }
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
    fn find(&self, Settled { input, subjects, findings }: Settled) -> Found {
        let mut found = Found { input, jobs: Vec::new(), findings, unruled: Vec::new(), listers: Vec::new() };
        let Some(resource) = self.view.library.resource(input) else { return found };
        let kind = resource.metadata.id.group_kind();
        let says = |key| self.context.catalog.writer_for(&kind).is_ok_and(|writer| writer.says(key, &kind));
        let (has_own_writer, is_surveyed, holds_chart) = (says("kind"), says("surveys"), says("holds-chart"));
        for lister in subjects {
            if !lister.is_own_text() {
                let (mut drafts, mut charts) =
                    self.drafts(resource, &lister, has_own_writer, &mut found.findings);
                if holds_chart {
                    charts.append(&mut drafts);
                }
                if drafts.is_empty() && is_surveyed {
                    found.unruled.push(Arc::clone(&lister.origin));
                }
                self.add_jobs(&lister.origin, drafts, &mut found);
                charts.into_iter().for_each(|draft| self.add_chart_jobs(&lister, draft, &mut found));
            }
            found.listers.extend((is_surveyed || lister.is_wanted()).then_some(lister));
        }
        self.read_setters(input, resource, &mut found);
        self.read_remarks(input, resource, &mut found);
        found.findings.extend(self.unread_config(resource));
        for finding in found.findings.iter_mut().filter(|it| !matches!(it.problem.blame, Blame::At(_))) {
            finding.problem.blame = Blame::At(resource.location.clone().into());
        }
        found
    }

    /// Those for images, and the items of the chart list.
    fn drafts(
        &self,
        resource: &Resource,
        lister: &Lister,
        has_own_writer: bool,
        findings: &mut Vec<Finding>,
    ) -> (Vec<Draft>, Vec<Draft>) {
        let (origin, library) = (&*lister.origin, &self.view.library);
        let is_child = origin.lineage.as_ref().is_some_and(|lineage| lineage.is_child);
        let rules::Annotated { metadata, root, generator } =
            origin.annotated(self.context, library, resource);
        let candidate = Candidate {
            metadata,
            generator,
            input: if is_child { metadata } else { &resource.metadata },
            root,
            document: origin.subject.metadata.is_none().then(|| library.document(resource)).flatten(),
            builds: if is_child { Build::as_stored() } else { resource.builds() },
            images: &origin.subject.images,
            dependencies: lister.listing().map_or(&[], |it| it.dependencies()),
            tenant: library.tenant(origin.input).map(Arc::as_ref),
            has_own_writer,
            is_rendered: origin.subject.stop.is_none(),
        };
        let (mut drafts, charts) = self.book.drafts(resource, &candidate, &self.context.options, findings);
        // What a glob would have matched is not known.
        for draft in drafts.iter_mut().filter(|it| rules::NamePattern::has_wildcard(&it.name)) {
            draft.fault = lister.stop().cloned().or(draft.fault.take());
        }
        (drafts, charts)
    }

    /// A job for each chart that an item of a chart list names, or one that tells why there is none.
    fn add_chart_jobs(&self, lister: &Lister, draft: Draft, found: &mut Found) {
        let listing = lister.listing();
        match (draft.for_charts(listing.map_or(&[], |it| it.dependencies())), listing) {
            (Ok(charts), Some(listing)) => {
                for (mut draft, dependencies) in charts {
                    if let Some(range) = dependencies.iter().find(|it| it.is_range()) {
                        let message = format!(
                            "`{}` is a range, which Helm resolves whenever it deploys",
                            range.place.version
                        );
                        let problem = Problem::new(Code::VersionRange, message)
                            .help("write one version in its place, and put the range in the list");
                        draft.fault.get_or_insert(problem.at(range.place.location.clone()).held());
                    }
                    found.jobs.push(Listing::job(
                        listing,
                        self.rule(&lister.origin, draft),
                        &dependencies,
                        false,
                    ));
                }
            }
            (result, _) => {
                let unlisted = listing.and_then(|it| {
                    it.findings().iter().find(|it| {
                        it.problem.code == Code::NotListed && it.problem.message.contains("chart `")
                    })
                });
                let problem = result.err().map(|it| {
                    unlisted
                        .map_or(it, |why| Problem { code: Code::ImageNotFound.into(), ..why.problem.clone() })
                });
                let name = draft.name.clone();
                let mut rule = self.rule(&lister.origin, draft);
                rule.image.name = name;
                rule.fault = lister.stop().cloned().or(problem.map(Problem::refused));
                [Key::IsListed, Key::IsChart].into_iter().for_each(|key| rule.derive(key, "true"));
                found.jobs.push(Job::new(&lister.origin, rule));
            }
        }
    }

    /// A `Config` has an effect only as the run's own.
    fn unread_config(&self, resource: &Resource) -> Option<Finding> {
        let is_own = self
            .context
            .options
            .config
            .as_ref()
            .is_some_and(|it| it.file().name == *resource.location.document.file);
        let problem = || {
            Problem::new(Code::NotRead, "this Config has no effect on this run")
                .help("keep it as tagwright.yaml at the root, or name it with `--config`")
        };
        (resource.metadata.id.group_kind() == "tagwright.dev/Config" && !is_own).then(|| problem().warning())
    }

    /// Setter comments are about the input's own text, whatever it generates.
    fn read_setters(&self, input: u32, resource: &Resource, found: &mut Found) {
        let file = || self.view.library.source(&resource.location.document.file);
        if let Some(file) = (!resource.setters.is_empty()).then(file).flatten() {
            let tenant = self.view.library.tenant(input).map(Arc::as_ref);
            let reach = Reach { tenant, default_namespace: &self.context.options.argocd_namespace };
            let drafts = self.book.marked(resource, &file, reach, &mut found.findings);
            self.add_jobs(
                &Arc::new(origin(&self.view.library, input, resource, Subject::default(), None)),
                drafts,
                found,
            );
        }
    }

    /// What is amiss in the input, if it is a rule resource.
    fn read_remarks(&self, input: u32, resource: &Resource, found: &mut Found) {
        let Some(remarks) = self.book.remarks(input) else { return };
        found.findings.extend_from_slice(&remarks.findings);
        for draft in &remarks.refused {
            let mut subject = Subject::default();
            subject.stop.clone_from(&draft.fault);
            self.add_jobs(
                &Arc::new(origin(&self.view.library, input, resource, subject, None)),
                vec![draft.clone()],
                found,
            );
        }
    }

    fn add_jobs(&self, origin: &Arc<Origin>, drafts: Vec<Draft>, found: &mut Found) {
        let mut rules: Vec<_> = drafts.into_iter().map(|draft| self.rule(origin, draft)).collect();
        rules::introduce(&mut rules);
        found.jobs.extend(rules.into_iter().map(|rule| Job::new(origin, rule)));
    }

    /// A draft's rule, over the settings that `tagwright.yaml` has for it.
    fn rule(&self, origin: &Origin, mut draft: Draft) -> Rule {
        if let Some(config) = &self.context.options.config {
            let files = [&*origin.root.document.file];
            let weaker =
                config.settings_for(&self.view.library, &draft.normalized_name(), draft.is_chart(), &files);
            draft.underlay(weaker.unwrap_or_default());
        }
        Rule::new(draft, &self.book.patterns, &self.context.options)
    }
}
