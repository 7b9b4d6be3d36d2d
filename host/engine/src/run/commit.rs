//! Writing every job's changes, each on top of those before it, until all of them stand together.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use super::attempt::{Attempt, attempt};
use super::job::{Job, Origin, hold_incomplete_groups};
use super::{Staged, aliases, bystanders, conflicts, proof, siblings, wait_for};
use crate::context::Context;
use crate::documents::{DocumentId, Edit, Reads, Spot, View};
use crate::problem::{Halt, Stop};
use crate::{FileChange, workers};

/// A job's accepted write.
pub(super) struct Write {
    pub(super) job: usize,
    pub(super) edits: Vec<Edit>,
    /// What the writer read when it located again.
    pub(super) relocated: Reads,
    /// The values of other images that follow it through a YAML alias.
    pub(super) followers: Vec<Spot>,
}

/// The documents with every write that stands, and the files that this changes.
pub(super) fn all(
    context: &Context,
    original: &View,
    jobs: &mut [Job],
    unruled: &[Arc<Origin>],
) -> Staged<(View, Vec<FileChange>)> {
    // Each pass that does not end the loop stops at least one more job that had changes.
    loop {
        let (view, writes) = write_all(context, original, jobs)?;
        if hold_incomplete_groups(jobs)
            || aliases::refuse(&writes, jobs)
            || siblings::refuse(context, original, &writes, jobs)?
            || conflicts::refuse(context, original, &view, &writes, jobs)?
            || proof::refuse(context, original, &view, &writes, jobs)?
            || bystanders::refuse(context, original, &writes, jobs, unruled)?
        {
            continue;
        }
        match changed_files(&view) {
            Ok(files) => return Ok((view, files)),
            Err((file, stop)) => {
                let touches =
                    |write: &&Write| write.edits.iter().any(|edit| *edit.spot.document.file == *file);
                let culprits: HashSet<_> = writes.iter().filter(touches).map(|write| write.job).collect();
                for (_, job) in jobs.iter_mut().enumerate().filter(|(index, _)| culprits.contains(index)) {
                    job.end(stop.clone());
                }
            }
        }
    }
}

fn write_all(context: &Context, original: &View, jobs: &mut [Job]) -> Staged<(View, Vec<Write>)> {
    let early = attempt_early(context, original, jobs);
    let (mut view, mut writes, mut waiting, mut stopped) =
        (original.clone(), Vec::new(), Vec::new(), Vec::new());
    for ((index, job), early) in
        jobs.iter_mut().enumerate().zip(early).filter(|((_, job), _)| job.has_changes())
    {
        let attempted = match early {
            Some(Ok(early)) if early.premises.hold_in(&view) => Ok(early),
            Some(Err(Halt::Needs(needs))) => Err(Halt::Needs(needs)),
            Some(Err(stop)) if job.located.as_ref().is_some_and(|located| located.reads.hold_in(&view)) => {
                Err(stop)
            }
            _ => attempt(context, &view, job),
        };
        match attempted {
            Ok(Attempt { edits, trial, relocated, findings, followers, .. }) => {
                job.edited = edited(job, &edits, &relocated, &view);
                view.accept(trial);
                job.write_findings = Some(findings);
                writes.push(Write { job: index, edits, relocated, followers });
            }
            Err(Halt::Stop(stop)) => stopped.push((job, stop)),
            Err(needs) => waiting.push(job.halt(context, needs)),
        }
    }
    // A refusal counts only in a pass in which every earlier write took place.
    wait_for(waiting)?;
    stopped.into_iter().for_each(|(job, stop)| job.end(stop));
    Ok((view, writes))
}

/// The documents that a write edits, and those of `before` in which an earlier one did its work for it.
fn edited(job: &Job, edits: &[Edit], relocated: &Reads, before: &View) -> BTreeSet<DocumentId> {
    let is_edited = |id: &&DocumentId| before.stamp(id) != 0;
    let places = job.changes().filter_map(|(place, _)| Some(&place.spot.as_ref()?.document));
    let own = edits.iter().map(|edit| &edit.spot.document);
    let found: BTreeSet<_> = own.chain(places.filter(is_edited)).cloned().collect();
    // The earlier write went to another layer than this one would have.
    if found.is_empty() { relocated.documents().filter(is_edited).cloned().collect() } else { found }
}

/// Most jobs read nothing that an earlier one writes. Those are attempted at once, on every core.
fn attempt_early(context: &Context, original: &View, jobs: &[Job]) -> Vec<Option<Result<Attempt, Halt>>> {
    let mut claimed = HashSet::new();
    let independent = jobs.iter().map(|job| {
        let reads = &job.located.as_ref().filter(|_| job.has_changes())?.reads;
        let is_independent = !reads.documents().any(|document| claimed.contains(document));
        claimed.extend(job.changes().filter_map(|(place, _)| place.spot.as_ref()).map(|spot| &spot.document));
        is_independent.then_some(job)
    });
    workers::map(independent, |job| job.map(|job| attempt(context, original, job)))
}

/// The new text of each edited file. Err: the file that cannot be put together.
fn changed_files(view: &View) -> Result<Vec<FileChange>, (String, Stop)> {
    let names: BTreeSet<_> = view.accepted().documents().map(|(id, _)| &id.file).collect();
    let changes = workers::map(names, |name| {
        let before = view.library.source(name).and_then(|source| source.text.clone());
        let after = view.edited_text(name).map_err(|stop| (name.to_string(), stop))?;
        let after = after.filter(|after| before.as_deref() != Some(after));
        Ok(after.map(|after| FileChange { name: name.to_string(), before, after }))
    });
    changes.into_iter().filter_map(Result::transpose).collect()
}
