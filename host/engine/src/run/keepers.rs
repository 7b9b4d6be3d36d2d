//! The resources that hold back a version which they deploy or run, although its rule is not theirs.
//!
//! A kustomization may set the version that a frozen Application deploys. The Application is then a keeper of
//! that version: its gates, its pause and the gates that its grant requires count beside the version's own rule.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use tagwright_syntax::settings::Key;

use super::job::{Job, Origin};
use crate::Delivery;
use crate::context::Context;
use crate::documents::{Library, Metadata};
use crate::gates::Gates;
use crate::overlays::DeployedFolders;
use crate::problem::{Blame, Finding};
use crate::rules::{Patterns, Rule};

/// A resource, with its rule for the version's image or chart.
pub(super) struct Keeper {
    pub(super) origin: Arc<Origin>,
    pub(super) rule: Rule,
}

/// A subject that uses a version. With metadata, an overlay deploys it so.
pub(super) type User<'a> = (&'a Arc<Origin>, Option<&'a Metadata>);

/// The subjects that may hold something back.
pub(super) struct Keepers<'a> {
    context: &'a Context,
    library: &'a Library,
    by_input: HashMap<u32, Vec<&'a Arc<Origin>>>,
    by_folder: DeployedFolders<&'a Arc<Origin>>,
    rules: HashMap<(*const Origin, &'a str), &'a Rule>,
    patterns: Patterns,
}

/// Gives the jobs that rules ask for the deployers of their files that have no rule of their own.
pub(super) fn give_to_ruled(context: &Context, library: &Library, unruled: &[Arc<Origin>], jobs: &mut [Job]) {
    if context.options.delivery != Delivery::Files {
        return;
    }
    let keepers = Keepers::among(context, library, unruled.iter(), &[]);
    if keepers.is_empty() {
        return;
    }
    // An Application is a deployer itself, under a project of its own.
    for job in jobs.iter_mut().filter(|job| !job.origin.id.kind.starts_with("Application")) {
        let files = keepers.by_folder.with_builders(&job.origin.root.document.file);
        keepers.give(
            job,
            [keepers.deployers(files.iter()), keepers.deployers_of_text(job.origin.input)].concat(),
        );
    }
}

/// Drops the warnings about settings that seemed to have no effect, and that a keeper turned out to read.
pub(super) fn excuse(jobs: &[Job], findings: &mut Vec<Finding>) {
    let read: HashSet<_> =
        jobs.iter().flat_map(|job| &job.keepers).flat_map(|it| it.rule.setting_origins()).collect();
    findings.retain(|it| !matches!(&it.problem.blame, Blame::At(at) if read.contains(&**at)));
}

impl<'a> Keepers<'a> {
    /// `ruled` are the jobs that rules ask for.
    pub(super) fn among(
        context: &'a Context,
        library: &'a Library,
        subjects: impl Iterator<Item = &'a Arc<Origin>>,
        ruled: &'a [Job],
    ) -> Self {
        let restrained = ruled.iter().filter(|job| restrains(&job.rule));
        let rules: HashMap<_, _> = restrained
            .map(|job| ((Arc::as_ptr(&job.origin), job.rule.image.name.as_str()), &job.rule))
            .collect();
        let with_rules: HashSet<_> = rules.keys().map(|(origin, _)| *origin).collect();
        let origins: Vec<_> = subjects
            .filter(|it| with_rules.contains(&Arc::as_ptr(it)) || it.may_restrain(context, library))
            .collect();
        let mut by_input = HashMap::<_, Vec<_>>::new();
        origins.iter().for_each(|it| by_input.entry(it.input).or_default().push(*it));
        let with_manifest = |origin: &'a Arc<Origin>| {
            let json = match origin.subject.json() {
                Some(json) => serde_json::from_str(json).ok()?,
                None => library.stored(library.resource(origin.input)?),
            };
            Some((origin, &*origin.root.document.file, json))
        };
        let by_folder = DeployedFolders::new(library, origins.into_iter().filter_map(with_manifest));
        Self { context, library, by_input, by_folder, rules, patterns: Patterns::default() }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.by_input.is_empty()
    }

    /// The subjects of an input, as the kustomization at `root` deploys them.
    pub(super) fn of_input(&self, input: u32, root: Option<usize>) -> impl Iterator<Item = User<'a>> {
        let metadata =
            self.library.resource(input).zip(root).and_then(|(it, root)| it.patched.metadata.get(&root));
        self.by_input.get(&input).into_iter().flatten().map(move |origin| (*origin, metadata))
    }

    /// Those that deploy any of some files.
    pub(super) fn deployers<'f>(&self, files: impl Iterator<Item = &'f Arc<str>>) -> Vec<User<'a>> {
        files.flat_map(|file| self.by_folder.deployers_of(self.library, file)).map(|it| (*it, None)).collect()
    }

    /// Those that may deploy an input, if it is a text file.
    pub(super) fn deployers_of_text(&self, input: u32) -> Vec<User<'a>> {
        let Some(text) = self.library.resource(input).filter(|it| it.format.is_some()) else {
            return Vec::new();
        };
        self.deployers(
            self.by_folder.with_nearest_builders(self.library, &text.location.document.file).iter(),
        )
    }

    /// Gives a job those of `users` that ask more than its own rule. Their gates are made when it is located.
    pub(super) fn give(&self, job: &mut Job, users: Vec<User<'a>>) {
        let mut seen = HashSet::from([(Arc::as_ptr(&job.origin), None)]);
        for user in users
            .into_iter()
            .filter(|(it, as_deployed)| seen.insert((Arc::as_ptr(it), as_deployed.map(std::ptr::from_ref))))
        {
            let Some(keeper) = self.keeper(user, job) else { continue };
            if let Some(mut stop) = keeper.rule.pause().or_else(|| keeper.rule.fault.clone()) {
                keeper.rule.point_at_setting(&mut stop.problem);
                job.end(stop);
            }
            job.rule.min_age = job.rule.min_age.max(keeper.rule.min_age);
            job.keepers.push(keeper);
        }
    }

    fn keeper(&self, (origin, as_deployed): User<'a>, job: &Job) -> Option<Keeper> {
        let (context, library) = (self.context, self.library);
        let mut rule = match self.rules.get(&(Arc::as_ptr(origin), &*job.rule.image.name)) {
            Some(rule) => Rule::clone(rule),
            None => {
                let mut annotated = origin.annotated(context, library, library.resource(origin.input)?);
                annotated.metadata = as_deployed.unwrap_or(annotated.metadata);
                Rule::new(annotated.restraints(&job.rule.alias), &self.patterns, &context.options)
            }
        };
        origin.keep_order(&mut rule);
        let counts =
            restrains(&rule) || rule.fault.is_some() || library.requires_more(origin.input, job.origin.input);
        rule.tenant = library.tenant(origin.input).cloned();
        counts.then(|| Keeper { origin: Arc::clone(origin), rule })
    }
}

fn restrains(rule: &Rule) -> bool {
    Gates::exist_for(rule) || rule.is_on(Key::Paused) || rule.min_age.is_some()
}
