//! Asking each subject's writer what the subject sets, and asking again after edits.

use std::sync::{Arc, Mutex, PoisonError};

use tagwright_facts::Need;
use tagwright_syntax::settings::Key;

use crate::context::Context;
use crate::documents::{Library, Location, Role, View};
use crate::problem::{Finding, Halt, Stop};
use crate::rules::{Draft, Patterns, Rule, Rulebook};
use crate::run::job::{Job, Origin};
use crate::run::{Staged, wait_for};
use crate::sandbox::{Called, Dependency, Place, Policy, Subject, Target};
use crate::workers;

type Answer = Arc<Called<Vec<Dependency>>>;

/// A subject, which is listed once that is wanted.
pub(in crate::run) struct Lister {
    pub(in crate::run) origin: Arc<Origin>,
    /// Set if it is a generator's own text: the subject that could not be made, whose annotations count.
    unmade: Option<Arc<Origin>>,
    is_wanted: bool,
    outcome: Option<Result<Arc<Listing>, Stop>>,
    rounds: u32,
}

/// What a subject set before any edit.
pub(in crate::run) struct Listing {
    pub(super) origin: Arc<Origin>,
    unmade: Option<Arc<Origin>>,
    /// Set if the subject is a file, and no resource of a cluster.
    pub(super) role: Option<Role>,
    writer: Arc<Policy>,
    rule: Rule,
    pub(super) first: Answer,
    /// All jobs of the subject ask about the same view, so the last answer is kept.
    latest: Mutex<Option<(Subject, Answer)>>,
}

/// Where a job's places come from.
pub(in crate::run) struct Listed {
    pub(super) listing: Arc<Listing>,
    /// One for each place.
    pub(super) dependencies: Vec<Dependency>,
    /// Whether no list names it.
    pub(in crate::run) is_discovered: bool,
    /// Why it is not known that a change would be deployed.
    pub(super) doubt: Option<Finding>,
    /// Set if builds have it under different rules: the kustomization whose rule this job follows.
    pub(in crate::run) build: Option<Arc<str>>,
}

/// Lists those that are not listed yet.
pub(in crate::run) fn list<'a>(
    context: &Context,
    view: &View,
    listers: impl Iterator<Item = &'a mut Lister>,
) -> Staged {
    let open = listers.filter(|it| it.outcome.is_none() && it.origin.subject.stop.is_none());
    wait_for(workers::map(open, |lister| lister.advance(context, view)))
}

impl Lister {
    pub(in crate::run) fn new(context: &Context, library: &Library, origin: Arc<Origin>) -> Self {
        let is_wanted = library.resource(origin.input).is_some_and(|resource| {
            let (asks, kind) =
                (origin.annotated(context, library, resource).listable(), resource.metadata.id.group_kind());
            // The images of a rule resource are no uses, and a Pod's are its controller's.
            let is_own =
                !Rulebook::is_rule(resource) && !resource.is_copy() && !kind.starts_with("tagwright.dev/");
            let has_role = resource.role.is_some() || !resource.metadata.id.kind.is_empty();
            library.discovers() && is_own && has_role
                || asks.chart.is_some()
                || asks.has_glob
                || context.catalog.any_writer_says("holds-chart", &kind)
        });
        Self { origin, unmade: None, is_wanted, outcome: None, rounds: 0 }
    }

    /// The same as a generator's own text.
    pub(in crate::run) fn standing_for(self, unmade: Arc<Origin>) -> Self {
        Self { unmade: Some(unmade), ..self }
    }

    pub(in crate::run) fn is_own_text(&self) -> bool {
        self.unmade.is_some()
    }

    /// Whether it is listed whatever is written.
    pub(in crate::run) fn is_wanted(&self) -> bool {
        self.is_wanted
    }

    pub(in crate::run) fn listing(&self) -> Option<&Arc<Listing>> {
        self.outcome.as_ref()?.as_ref().ok()
    }

    /// Why it could not be listed.
    pub(in crate::run) fn stop(&self) -> Option<&Stop> {
        self.origin.subject.stop.as_ref().or(self.outcome.as_ref().and_then(|it| it.as_ref().err()))
    }

    fn advance(&mut self, context: &Context, view: &View) -> Vec<Need> {
        let outcome = match self.ask(context, view).map_err(|halt| context.wait(halt, &mut self.rounds)) {
            Ok(None) => return Vec::new(),
            Ok(Some(listing)) => Ok(Arc::new(listing)),
            Err(Ok(needs)) => return needs,
            Err(Err(stop)) => Err(stop),
        };
        self.outcome = Some(outcome);
        Vec::new()
    }

    fn ask(&self, context: &Context, view: &View) -> Result<Option<Listing>, Halt> {
        let (library, origin) = (&view.library, Arc::clone(&self.origin));
        let Some(resource) = library.resource(origin.input) else { return Ok(None) };
        let asks = origin.annotated(context, library, resource).listable();
        let mut rule = Rule::new(Draft::for_listing(asks.chart), &Patterns::default(), &context.options);
        resource.format.or(resource.role.map(Role::name)).inspect(|it| rule.derive(Key::Holds, it));
        if resource.role == Some(Role::Patch)
            && let Some(target) = library.overlays().target_of(&resource.location.document)
        {
            rule.derive(Key::PatchTarget, &target.to_string());
        }
        if asks.has_glob {
            rule.derive(Key::WantsNames, "true");
        }
        rule.place_in(origin.id.namespace.as_ref().unwrap_or(&context.options.argocd_namespace));
        if let Some(tenant) = library.tenant(origin.input) {
            rule.bind_logins(tenant)?;
        }
        let target = Target {
            input: origin.input,
            subject: &origin.subject,
            rule: &rule,
            sources: &[],
            must_render: false,
        };
        // A writer that takes no part in discovery must not hide what the next one lists.
        let says_anything = |_: &Policy, it: &Called<Vec<_>>| {
            !(it.value.is_empty() && it.sources.is_empty() && it.findings.is_empty())
        };
        let writers = origin.writers(context, library)?;
        let (writer, first) =
            writers.ask_until(|it| it.dependencies(context, view, target), says_anything)?;
        let mut first = first?;
        first.value.retain(|it| !it.name.is_empty());
        let first = Arc::new(first);
        Ok(Some(Listing {
            origin,
            unmade: self.unmade.clone(),
            role: resource.role,
            writer,
            rule,
            first,
            latest: Mutex::default(),
        }))
    }
}

impl Listing {
    pub(in crate::run) fn dependencies(&self) -> &[Dependency] {
        &self.first.value
    }

    pub(in crate::run) fn findings(&self) -> &[Finding] {
        &self.first.findings
    }

    /// The job for some of its dependencies.
    pub(in crate::run) fn job(
        listing: &Arc<Self>,
        rule: Rule,
        dependencies: &[&Dependency],
        is_discovered: bool,
    ) -> Job {
        let mut job = Job::new(&listing.origin, rule);
        let dependencies = dependencies.iter().copied().cloned().collect();
        job.listed = Some(Listed {
            listing: Arc::clone(listing),
            dependencies,
            is_discovered,
            doubt: None,
            build: None,
        });
        job
    }

    /// The subject whose annotations count for it.
    pub(super) fn annotated_origin(&self) -> &Arc<Origin> {
        self.unmade.as_ref().unwrap_or(&self.origin)
    }

    pub(super) fn is_own_text(&self) -> bool {
        self.unmade.is_some()
    }

    /// What it sets in a view of the run's own library, in which its subject has become `subject`.
    pub(super) fn in_view(&self, context: &Context, view: &View, subject: &Subject) -> Result<Answer, Halt> {
        if subject.is_same(&self.origin.subject) && self.first.reads.hold_in(view) {
            return Ok(Arc::clone(&self.first));
        }
        let mut latest = self.latest.lock().unwrap_or_else(PoisonError::into_inner);
        match latest.as_ref().filter(|(known, answer)| known.is_same(subject) && answer.reads.hold_in(view)) {
            Some((_, answer)) => Ok(Arc::clone(answer)),
            None => Ok(Arc::clone(&latest.insert((subject.clone(), self.again(context, view, subject)?)).1)),
        }
    }

    /// The same in any view. The writer's own renders show the sources as they were, so it may no longer
    /// know the name that goes with a changed version.
    pub(super) fn again(&self, context: &Context, view: &View, subject: &Subject) -> Result<Answer, Halt> {
        let target = Target {
            input: self.origin.input,
            subject,
            rule: &self.rule,
            sources: &self.first.sources,
            must_render: false,
        };
        self.writer.dependencies(context, view, target).map(Arc::new)
    }
}

impl Listed {
    /// Where the version of one of its places is set.
    pub(in crate::run) fn origin_of(&self, place: &Place) -> Option<&Location> {
        self.dependencies.iter().find(|it| it.place.id == place.id)?.origin()
    }

    pub(in crate::run) fn writer(&self) -> Arc<Policy> {
        Arc::clone(&self.listing.writer)
    }

    pub(in crate::run) fn places(
        &self,
        context: &Context,
        view: &View,
        subject: &Subject,
    ) -> Result<Called<Vec<Place>>, Halt> {
        let answer = self.listing.in_view(context, view, subject)?;
        let is_own = |place: &&Place| self.dependencies.iter().any(|own| own.place.id == place.id);
        let value = answer.value.iter().map(|it| &it.place).filter(is_own).cloned().collect();
        Ok(Called {
            value,
            reads: answer.reads.clone(),
            project: answer.project.clone(),
            ..Called::default()
        })
    }
}
