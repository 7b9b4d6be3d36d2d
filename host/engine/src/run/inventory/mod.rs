//! What the inputs set, whether or not a rule names it.
//!
//! Writers list each subject ([`listing`]). Of that, [`own`] keeps what is the repository's to change, and
//! [`reach`] what its kustomizations deploy. The rest becomes jobs, or the rows of an inventory. The writes of
//! such jobs, and those for a chart list, have a [`proof`] of their own.

mod listing;
mod newest;
mod own;
mod proof;
mod reach;
mod rows;
mod users;

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use tagwright_syntax::{Code, Reference};

pub(super) use self::listing::{Listed, Lister, Listing, list};
pub(super) use self::proof::refuse_unproved;
pub(super) use self::rows::Rows;
use self::users::Users;
use super::Staged;
use super::job::{Job, Origin};
use super::keepers::{Keepers, User};
use crate::context::Context;
use crate::documents::{Library, Location, Role, View};
use crate::problem::{Finding, Problem};
use crate::rules::{Draft, Patterns, Rule};
use crate::sandbox::Dependency;

/// A dependency that is the repository's own, as one subject lists it.
pub(super) struct Found {
    listing: Arc<Listing>,
    dependency: Dependency,
    location: Location,
    /// The name that it is deployed under. An image's is as it is written.
    written: String,
    /// The top kustomizations and the deployers whose builds have it.
    roots: Vec<Location>,
    /// For each of those builds, the files through which it has it.
    ways: Vec<Vec<Arc<str>>>,
    /// If it is in a step of those builds: the inputs that the step meets, each with the root of its build.
    reaches: Vec<(u32, usize)>,
    /// Why it is not known that a change would be deployed.
    doubt: Option<Finding>,
}

impl Found {
    /// As plans have it.
    fn name(&self) -> String {
        let renamed = Reference::parse(&self.written).ok().filter(|_| self.dependency.package.is_none());
        renamed.map_or_else(|| self.dependency.name.clone(), |it| it.normalized())
    }

    fn left_out(&self, why: &str) -> Finding {
        let message = format!("{} {} is not listed: {why}", self.written, self.dependency.place.version);
        Problem::new(Code::NotListed, message)
            .help("if nothing needs it, remove it")
            .at(Some(self.location.clone()))
            .note()
    }

    /// Those of `keepers` that read, run or deploy it.
    fn users_among<'a>(&'a self, keepers: &Keepers<'a>, users: &Users<'a>) -> Vec<User<'a>> {
        let is_other = |it: &&Origin| {
            !std::ptr::eq(*it, &**self.listing.annotated_origin())
                && self.reaches.iter().all(|(input, _)| *input != it.input)
        };
        let readers = users.subjects(self).filter(is_other);
        let readers = readers.flat_map(|it| {
            keepers.of_input(it.input, None).filter(move |(other, _)| std::ptr::eq(&***other, it))
        });
        let workloads = self.reaches.iter().flat_map(|(input, root)| keepers.of_input(*input, Some(*root)));
        // A chart's folder may hold the values of other releases too.
        let is_manifest = matches!(self.listing.role, None | Some(Role::Kustomization | Role::Patch))
            && self.location.document == self.listing.origin.root.document;
        let files = self.ways.iter().flatten().chain(is_manifest.then_some(&self.location.document.file));
        let deployers =
            [keepers.deployers(files), keepers.deployers_of_text(self.listing.origin.input)].concat();
        readers.chain(workloads).chain(deployers).collect()
    }

    /// One for each way in which `tagwright.yaml` treats the builds that have it.
    fn drafts(&self, context: &Context, library: &Library, has_rules: bool) -> Vec<Ruled> {
        let origin = self.listing.annotated_origin();
        let Some(resource) = library.resource(origin.input) else { return Vec::new() };
        let (config, is_chart) = (context.options.config.as_ref(), self.dependency.package.is_some());
        let mut drafts = Vec::<Ruled>::new();
        for way in self.ways.iter().map(Vec::as_slice).chain(self.ways.is_empty().then_some(&[][..])) {
            let own = [&self.location.document.file, &origin.root.document.file];
            let files: Vec<_> = own.into_iter().chain(way).map(|file| &**file).collect();
            let weaker = config.and_then(|it| it.settings_for(library, &self.name(), is_chart, &files));
            let (annotated, is_matched) = (origin.annotated(context, library, resource), weaker.is_some());
            let draft =
                annotated.draft(&self.dependency, &self.written, weaker.unwrap_or_default(), has_rules);
            if !drafts.iter().any(|it| {
                (it.is_matched == is_matched || context.options.all) && it.draft.has_settings_of(&draft)
            }) {
                drafts.push(Ruled { draft, is_matched, build: way.last().cloned() });
            }
        }
        drafts
    }
}

/// A dependency with the settings of `tagwright.yaml` and of its subject.
struct Ruled {
    draft: Draft,
    /// Whether a rule of that file matches it.
    is_matched: bool,
    /// The first build that has it so.
    build: Option<Arc<str>>,
}

/// What the listers set and deploy, and the notes on what is left out.
pub(super) fn find(context: &Context, view: &View, listers: &[Lister]) -> Staged<(Vec<Found>, Vec<Finding>)> {
    let mut notes = Vec::new();
    let own = own::all(context, view, listers, &mut notes);
    Ok((reach::all(context, view, own, &mut notes)?, notes))
}

/// A job for what `--all` or `tagwright.yaml` asks for, unless one of the jobs `ruled` has it already.
pub(super) fn jobs(
    context: &Context,
    library: &Library,
    found: &[Found],
    listers: &[Lister],
    ruled: &[Job],
) -> Vec<Job> {
    let subjects = listers.iter().filter(|it| !it.is_own_text()).map(|it| &it.origin);
    let (users, keepers) = (Users::of(library, listers), Keepers::among(context, library, subjects, ruled));
    let taken = users.with_rules(found, ruled);
    let with_rules: HashSet<_> =
        ruled.iter().filter(|job| job.rule.marks.is_empty()).map(|job| Arc::as_ptr(&job.origin)).collect();
    let open: Vec<_> = found.iter().filter(|it| !taken.contains(&it.location)).collect();
    let (patterns, mut jobs) = (Patterns::default(), Vec::new());
    for of_subject in open.chunk_by(|one, next| Arc::ptr_eq(&one.listing, &next.listing)) {
        // The uses of one version in one file are one job, as a rule's are.
        let mut alike = BTreeMap::<_, (usize, Vec<&Found>)>::new();
        for (order, found) in of_subject.iter().enumerate() {
            let key = (
                found.name(),
                found.dependency.place.version.to_string(),
                &found.location.document.file,
                found.dependency.source(),
            );
            alike.entry(key).or_insert((order, Vec::new())).1.push(found);
        }
        let mut alike: Vec<_> = alike.into_values().collect();
        alike.sort_by_key(|(order, _)| *order);
        for (first, all) in alike.iter().filter_map(|(_, all)| Some((all.first()?, all))) {
            let has_rules = with_rules.contains(&Arc::as_ptr(first.listing.annotated_origin()));
            let drafts = first.drafts(context, library, has_rules);
            // The builds share the value, so it stays if any of them has no rule for it.
            if !drafts
                .iter()
                .all(|it| (it.is_matched || context.options.all) && it.draft.may_move(&first.dependency))
            {
                continue;
            }
            let (dependencies, is_split) =
                (Vec::from_iter(all.iter().map(|it| &it.dependency)), drafts.len() > 1);
            for Ruled { draft, build, .. } in drafts {
                let rule = Rule::new(draft, &patterns, &context.options);
                let mut job = Listing::job(&first.listing, rule, &dependencies, true);
                if !keepers.is_empty() {
                    keepers
                        .give(&mut job, all.iter().flat_map(|it| it.users_among(&keepers, &users)).collect());
                }
                if let Some(listed) = &mut job.listed {
                    (listed.doubt, listed.build) = (first.doubt.clone(), if is_split { build } else { None });
                }
                jobs.push(job);
            }
        }
    }
    jobs
}
