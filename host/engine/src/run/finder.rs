//! The jobs that the rules of one input ask for.

use std::sync::Arc;

use tagwright_syntax::Code;
use tagwright_syntax::settings::Key;

use super::discover::origin;
use super::inventory::{Lister, Listing};
use super::job::{Job, Origin};
use crate::context::Context;
use crate::documents::{Build, Resource, View};
use crate::problem::{Blame, Finding, Problem};
use crate::rules::{self, Candidate, Draft, Reach, Rule, Rulebook};
use crate::sandbox::Subject;

/// The subjects of one input.
pub(super) struct Settled {
    pub(super) input: u32,
    pub(super) subjects: Vec<Lister>,
    pub(super) findings: Vec<Finding>,
}

/// What the rules of one input give.
pub(super) struct Found {
    pub(super) input: u32,
    pub(super) jobs: Vec<Job>,
    pub(super) findings: Vec<Finding>,
    pub(super) unruled: Vec<Arc<Origin>>,
    pub(super) listers: Vec<Lister>,
}

pub(super) struct Finder<'a> {
    pub(super) context: &'a Context,
    pub(super) view: &'a View,
    pub(super) book: &'a Rulebook,
}

impl Finder<'_> {
    pub(super) fn find(&self, Settled { input, subjects, findings }: Settled) -> Found {
        let mut found = Found { input, jobs: Vec::new(), findings, unruled: Vec::new(), listers: Vec::new() };
        let Some(resource) = self.view.library.resource(input) else { return found };
        let kind = resource.metadata.id.group_kind();
        let says = |key| self.context.catalog.any_writer_says(key, &kind);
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
                        it.problem.code == Code::NotListed
                            && it.problem.message.contains(&format!("chart `{}`", draft.alias))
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
        let mut rule = Rule::new(draft, &self.book.patterns, &self.context.options);
        self.view
            .library
            .resource(origin.input)
            .and_then(|it| it.format)
            .inspect(|it| rule.derive(Key::Holds, it));
        rule
    }
}
