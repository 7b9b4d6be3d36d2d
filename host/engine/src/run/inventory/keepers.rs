//! The users of a discovered version that hold it back, although it is set elsewhere.
//!
//! A kustomization may set the version that a frozen Application deploys. The Application is then a keeper of
//! that version: its gates, its pause and the gates that its grant requires count beside the version's own rule.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use tagwright_syntax::settings::Key;

use super::{Found, Lister, Users};
use crate::context::Context;
use crate::documents::{Library, Role};
use crate::gates::Gates;
use crate::overlays::{self, DeployedFolders};
use crate::rules::{Patterns, Rule};
use crate::run::job::{Job, Origin};

/// A user, with its rule for the version's image or chart.
pub(in crate::run) struct Keeper {
    pub(in crate::run) origin: Arc<Origin>,
    pub(in crate::run) rule: Rule,
}

/// The subjects that may hold something back.
pub(super) struct Keepers<'a> {
    context: &'a Context,
    library: &'a Library,
    by_input: HashMap<u32, Vec<&'a Arc<Origin>>>,
    by_folder: DeployedFolders<&'a Arc<Origin>>,
    rules: HashMap<(*const Origin, &'a str), &'a Rule>,
}

impl<'a> Keepers<'a> {
    pub(super) fn of(
        context: &'a Context,
        library: &'a Library,
        listers: &'a [Lister],
        ruled: &'a [Job],
    ) -> Self {
        let restrained = ruled.iter().filter(|job| restrains(&job.rule));
        let rules: HashMap<_, _> = restrained
            .map(|job| ((Arc::as_ptr(&job.origin), job.rule.image.name.as_str()), &job.rule))
            .collect();
        let with_rules: HashSet<_> = rules.keys().map(|(origin, _)| *origin).collect();
        let origins = listers.iter().filter(|it| !it.is_own_text()).map(|it| &it.origin);
        let origins: Vec<_> = origins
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
        let by_folder = overlays::deployed_folders(library, origins.into_iter().filter_map(with_manifest));
        Self { context, library, by_input, by_folder, rules }
    }

    /// Those of the uses of one version.
    pub(super) fn of_uses(&self, uses: &[&'a Found], users: &Users<'a>, patterns: &Patterns) -> Vec<Keeper> {
        let Some(first) = uses.first().filter(|_| !self.by_input.is_empty()) else { return Vec::new() };
        let own = first.listing.annotated_origin();
        let mut seen = HashSet::from([Arc::as_ptr(own)]);
        let origins = uses.iter().flat_map(|found| self.among_users(found, users));
        origins
            .filter(|it| seen.insert(Arc::as_ptr(it)))
            .filter_map(|it| self.keeper(it, first, patterns))
            .collect()
    }

    fn among_users(&self, found: &'a Found, users: &Users<'a>) -> Vec<&'a Arc<Origin>> {
        let of_input = |input| self.by_input.get(&input).into_iter().flatten().copied();
        let readers = users
            .subjects(found)
            .flat_map(|reader| of_input(reader.input).filter(move |it| std::ptr::eq(&***it, reader)));
        let workloads = found.reaches.iter().copied().flat_map(of_input);
        // A chart's folder may hold the values of other releases too.
        let is_manifest = matches!(found.listing.role, None | Some(Role::Kustomization | Role::Patch))
            && found.location.document == found.listing.origin.root.document;
        let files = found.ways.iter().flatten().chain(is_manifest.then_some(&found.location.document.file));
        let deployers = files.flat_map(|file| self.by_folder.deployers_of(self.library, file)).copied();
        readers.chain(workloads).chain(deployers).collect()
    }

    /// None: it asks no more than the version's own rule does.
    fn keeper(&self, origin: &Arc<Origin>, found: &Found, patterns: &Patterns) -> Option<Keeper> {
        let (context, library) = (self.context, self.library);
        let mut rule = match self.rules.get(&(Arc::as_ptr(origin), &*found.name())) {
            Some(rule) => Rule::clone(rule),
            None => {
                let annotated = origin.annotated(context, library, library.resource(origin.input)?);
                Rule::new(annotated.restraints(&found.dependency, &found.written), patterns, &context.options)
            }
        };
        let counts = restrains(&rule)
            || rule.fault.is_some()
            || library.requires_more(origin.input, found.listing.origin.input);
        rule.tenant = library.tenant(origin.input).cloned();
        counts.then(|| Keeper { origin: Arc::clone(origin), rule })
    }
}

impl Keeper {
    /// Gives a job what the keeper asks apart from gates, which are made when the job is located.
    pub(super) fn restrain(&self, job: &mut Job) {
        if let Some(mut stop) = self.rule.pause().or_else(|| self.rule.fault.clone()) {
            self.rule.point_at_setting(&mut stop.problem);
            job.end(stop);
        }
        job.rule.min_age = job.rule.min_age.max(self.rule.min_age);
    }
}

fn restrains(rule: &Rule) -> bool {
    Gates::exist_for(rule) || rule.is_on(Key::Paused) || rule.min_age.is_some()
}
