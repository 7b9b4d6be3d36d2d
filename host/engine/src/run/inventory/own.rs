//! Which of the listed versions are the repository's own to change.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use tagwright_syntax::Code;
use tagwright_syntax::repository::normalize_url;

use super::{Found, Lister, Listing};
use crate::Options;
use crate::context::Context;
use crate::documents::{Library, Location, Role, View};
use crate::problem::{Blame, Finding, Problem};

/// Adds to `notes` what the writers said, and why a subject or a version is left out.
pub(super) fn all(
    context: &Context,
    view: &View,
    listers: &[Lister],
    notes: &mut Vec<Finding>,
) -> Vec<Found> {
    let inputs =
        view.library.files().filter_map(|file| view.library.source(file)?.stored.as_ref()?.url.clone());
    let judge = Judge {
        context,
        view,
        repositories: inputs.collect::<HashSet<_>>().iter().map(|url| normalize_url(url)).collect(),
    };
    let mut found = Vec::new();
    for lister in
        listers.iter().filter(|it| it.is_wanted() && judge.is_own_file(&it.origin.root.document.file))
    {
        if let Some(stop) = lister.stop() {
            let message = format!("{} is not listed in full: {}", lister.origin.id, stop.problem.message);
            notes.push(
                Problem::new(Code::NotListed, message)
                    .help(&stop.problem.help)
                    .at(Some(lister.origin.root.clone()))
                    .warning(),
            );
        }
        found.extend(lister.listing().into_iter().flat_map(|listing| judge.own_of(listing)));
    }
    let listed: HashSet<_> = found.iter().map(|it| it.location.clone()).collect();
    // One subject may name the image that another cannot.
    let is_open = |note: &&Finding| match &note.problem.blame {
        Blame::At(at) => !listed.contains(at) && judge.is_own_file(&at.document.file),
        _ => true,
    };
    let said = listers.iter().filter_map(Lister::listing).flat_map(|it| it.findings());
    let mut told = HashSet::new();
    let is_new = |note: &&Finding| !matches!(&note.problem.blame, Blame::At(at) if !told.insert(at.clone()));
    notes
        .extend(said.filter(|it| it.problem.code == Code::NotListed).filter(is_open).filter(is_new).cloned());
    leave_to_the_best_witness(found, notes)
}

/// Whether the user has left a file out.
pub(super) fn is_excluded(options: &Options, library: &Library, file: &str) -> bool {
    let path = library.path_of(file);
    let holds = |name: &String| {
        path.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with(['/', '\\']))
    };
    options.excluded.iter().any(holds)
        || options.config.as_ref().is_some_and(|it| it.excludes_file(library, file))
}

struct Judge<'a> {
    context: &'a Context,
    view: &'a View,
    /// Those of the inputs, normalised.
    repositories: HashSet<String>,
}

impl Judge<'_> {
    fn own_of(&self, listing: &Arc<Listing>) -> Vec<Found> {
        let versioned = listing.dependencies().iter().filter(|it| it.place.version.is_known());
        let found = versioned.filter_map(|dependency| {
            let location = dependency.origin()?.clone();
            (self.is_own_file(&location.document.file) && !self.is_patched(listing, &location)).then(|| {
                Found {
                    listing: Arc::clone(listing),
                    written: if dependency.package.is_some() {
                        &dependency.name
                    } else {
                        &dependency.written
                    }
                    .clone(),
                    dependency: dependency.clone(),
                    location,
                    roots: Vec::new(),
                    ways: Vec::new(),
                    reaches: Vec::new(),
                    doubt: None,
                }
            })
        });
        found.collect()
    }

    /// A source may read a file of somebody else's repository, or one that the user has left out.
    fn is_own_file(&self, file: &str) -> bool {
        let library = &self.view.library;
        let is_ours = library.source(file).is_some_and(|source| {
            let url = source.stored.as_ref().and_then(|stored| stored.url.as_deref());
            source.is_input || url.is_none_or(|url| self.repositories.contains(&normalize_url(url)))
        });
        is_ours && !library.is_vendored(file) && !is_excluded(&self.context.options, library, file)
    }

    /// Whether the writer saw a patch's value there. The patch is listed on its own.
    fn is_patched(&self, listing: &Listing, location: &Location) -> bool {
        let resource = self.view.library.resource(listing.origin.input);
        let Some(resource) = resource.filter(|it| it.holds(location) && !it.patched.changes.is_empty())
        else {
            return false;
        };
        let value = |document: &tagwright_yaml::Document| {
            document.get(&location.pointer, &location.inner).ok().flatten().map(|it| it.value)
        };
        self.view
            .library
            .document(resource)
            .is_some_and(|stored| value(&stored) != value(&resource.deployed(stored, None)))
    }
}

/// A resource that reads a file knows more of it than the file alone tells, and a generator's own text speaks for
/// all that it generates.
fn leave_to_the_best_witness(mut found: Vec<Found>, notes: &mut Vec<Finding>) -> Vec<Found> {
    let standing = |it: &Found| match it.listing.role {
        Some(Role::Values | Role::Other | Role::Patch) => 0,
        Some(Role::Chart) => 1,
        Some(Role::Kustomization) => 2,
        None => 3 + u8::from(it.listing.is_own_text()),
    };
    let mut best = HashMap::new();
    for it in &found {
        let best = best.entry(it.location.clone()).or_default();
        *best = standing(it).max(*best);
    }
    let layers = found.iter().flat_map(|it| &it.dependency.place.layers);
    let overridden: HashSet<_> = layers.filter(|it| !it.wins).filter_map(|it| it.location.clone()).collect();
    found.retain(|it| best.get(&it.location) == Some(&standing(it)));
    let idle = found.extract_if(.., |it| standing(it) <= 1 && overridden.contains(&it.location));
    notes.extend(idle.map(|it| it.left_out("higher values override it wherever it is read")));
    found
}
