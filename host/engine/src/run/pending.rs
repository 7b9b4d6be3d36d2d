//! The part of a run that waits for an answer which the caller has postponed.
//!
//! A job that needs such an answer is pending. So is each job that cannot be judged without it: one of its
//! group or generator, or one whose write it might read. All others are independent of it, and finish.

use std::collections::{BTreeSet, HashSet};

use tagwright_syntax::Code;
use tagwright_syntax::repository::normalize_url;

use super::job::Job;
use super::writes::Write;
use crate::context::Context;
use crate::documents::{DocumentId, Library};
use crate::problem::Stop;
use crate::rules::GIT_REPOSITORY;

/// Makes the rest of a pending job's group pending too. True if that withdrew a change.
pub(super) fn spread_in_groups(jobs: &mut [Job]) -> bool {
    let groups: HashSet<_> =
        jobs.iter().filter(|job| job.is_pending()).filter_map(|job| job.group.clone()).collect();
    let mut withdrew = false;
    for job in jobs.iter_mut().filter(|job| job.group.as_ref().is_some_and(|group| groups.contains(group))) {
        withdrew |= job.has_changes();
        job.end(Stop::pending());
    }
    withdrew
}

/// Withdraws each write that may reach something whose check is pending. True if there were any.
/// `unexpanded` are the inputs whose subjects are not known yet.
pub(super) fn withdraw_writes(
    context: &Context,
    library: &Library,
    unexpanded: &BTreeSet<u32>,
    writes: &[Write],
    jobs: &mut [Job],
) -> bool {
    let unchecked = jobs.iter().filter(|job| job.is_unchecked());
    let inputs: BTreeSet<_> =
        unchecked.map(|job| job.origin.input).chain(unexpanded.iter().copied()).collect();
    if inputs.is_empty() {
        return false;
    }
    let reach = Reach::of(context, library, &inputs);
    let mut any = false;
    for write in writes.iter().filter(|write| write.documents.iter().any(|id| reach.includes(id))) {
        jobs[write.job].end(Stop::pending());
        any = true;
    }
    any
}

/// What some inputs may read, as far as their text tells.
struct Reach<'a> {
    /// Their own, and those of their owners.
    documents: HashSet<&'a DocumentId>,
    /// The files of the repositories that they name.
    files: HashSet<&'a str>,
}

impl<'a> Reach<'a> {
    fn of(context: &'a Context, library: &'a Library, inputs: &BTreeSet<u32>) -> Self {
        let own: Vec<_> = inputs.iter().filter_map(|&input| library.resource(input)).collect();
        let owners = own.iter().flat_map(|it| {
            it.owners.iter().flat_map(|(_, name)| library.named(name)).filter(|owner| it.is_owned_by(owner.1))
        });
        let resources: Vec<_> = owners.map(|(_, owner)| owner).chain(own.iter().copied()).collect();
        let mut repositories = HashSet::new();
        for resource in &resources {
            let stored = library.stored(resource);
            repositories.extend(crate::repositories_named_in(&stored));
            // Flux's resources name a repository by a source.
            let text = stored.to_string();
            let sources =
                library.of_kind(GIT_REPOSITORY).filter(|(_, it)| text.contains(&it.metadata.id.name));
            repositories
                .extend(sources.flat_map(|(_, it)| crate::repositories_named_in(&library.stored(it))));
        }
        let named =
            context.facts.files().filter(|(path, _)| repositories.contains(&normalize_url(&path.url)));
        Self {
            documents: resources.iter().map(|it| &it.location.document).collect(),
            files: named.map(|(_, file)| file.name.as_str()).collect(),
        }
    }

    fn includes(&self, id: &DocumentId) -> bool {
        self.documents.contains(id) || self.files.contains(&*id.file)
    }
}

/// Marks a job as pending if an unexpanded input owns or may deploy its resource, since that input decides
/// where the job writes.
pub(super) fn hold_dependents(library: &Library, unexpanded: &BTreeSet<u32>, jobs: &mut [Job]) {
    let names: Vec<_> =
        unexpanded.iter().filter_map(|&it| Some(&library.resource(it)?.metadata.id.name)).collect();
    if names.is_empty() {
        return;
    }
    for job in jobs {
        let Some(resource) = library.resource(job.origin.input) else { continue };
        // Argo CD tracks what it syncs with a label or an annotation that starts with the parent's name.
        let marks = resource.metadata.labels.values().chain(resource.metadata.annotations.values());
        let marks = marks.filter_map(|mark| mark.as_str()?.split(':').next()?.rsplit('_').next());
        let mut named = marks.chain(resource.owners.iter().map(|(_, name)| name.as_str()));
        if named.any(|name| name != resource.metadata.id.name && names.iter().any(|it| *it == name)) {
            (job.stop, job.is_located) = (Some(Stop::pending()), true);
        }
    }
}

/// Turns a conflict into a pending stop if a pending job reads a document that the refused job edited. The
/// two may still agree once the answer arrives.
pub(super) fn take_back_conflicts(jobs: &mut [Job]) {
    let pending = jobs.iter().filter(|job| job.is_pending()).filter_map(|job| job.located.as_ref());
    let read: HashSet<_> = pending.flat_map(|located| located.reads.documents()).cloned().collect();
    for job in jobs {
        let is_conflict = job.stop.as_ref().is_some_and(|stop| stop.problem.code == Code::ConflictingUpdates);
        if is_conflict && job.edited.iter().any(|id| read.contains(id)) {
            job.stop = Some(Stop::pending());
        }
    }
}
