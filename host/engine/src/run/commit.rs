//! Writing every job's changes, each on top of those before it, until all of them stand together.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::attempt::{Attempt, attempt};
use super::job::{Job, hold_incomplete_groups};
use super::{Staged, conflicts, wait_for};
use crate::context::Context;
use crate::documents::{DocumentId, Edit, Reads, View};
use crate::problem::{Halt, Problem, Stop};
use crate::{FileChange, workers};

/// A job's accepted write.
pub(super) struct Write {
    pub(super) job: usize,
    pub(super) edits: Vec<Edit>,
    pub(super) proof: Reads,
}

/// The documents with every write that stands, and the files that this changes.
pub(super) fn all(context: &Context, original: &View, jobs: &mut [Job]) -> Staged<(View, Vec<FileChange>)> {
    // Each pass that does not end the loop stops at least one more job that had changes.
    loop {
        let (view, writes) = write_all(context, original, jobs)?;
        if hold_incomplete_groups(jobs) || conflicts::refuse(context, original, &view, &writes, jobs)? {
            continue;
        }
        match render(&view) {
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
            Ok(Attempt { edits, trial, proof, findings, .. }) => {
                job.edited = edited(job, &edits, &proof, &view);
                view.accept(trial);
                job.write_findings = Some(findings);
                writes.push(Write { job: index, edits, proof });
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
fn edited(job: &Job, edits: &[Edit], proof: &Reads, before: &View) -> BTreeSet<DocumentId> {
    let is_edited = |id: &&DocumentId| before.stamp(id) != 0;
    let places = job.changes().filter_map(|(place, _)| Some(&place.spot.as_ref()?.document));
    let own = edits.iter().map(|edit| &edit.spot.document);
    let found: BTreeSet<_> = own.chain(places.filter(is_edited)).cloned().collect();
    // The earlier write went to another layer than this one would have.
    if found.is_empty() { proof.documents().filter(is_edited).cloned().collect() } else { found }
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

/// The new text of each edited file, checked by parsing it again. Err: the file that fails that.
fn render(view: &View) -> Result<Vec<FileChange>, (String, Stop)> {
    let mut by_file = BTreeMap::<_, BTreeMap<_, _>>::new();
    for (id, document) in view.accepted().documents() {
        by_file.entry(&id.file).or_default().insert(id.index, document.clone());
    }
    let sources =
        by_file.into_iter().filter_map(|(name, documents)| Some((view.library.source(name)?, documents)));
    let changes = workers::map(sources, |(source, documents)| {
        let name = source.name.to_string();
        let text = source
            .parsed()
            .map_err(ToString::to_string)
            .and_then(|file| file.render(&documents).map_err(|e| e.to_string()));
        match text {
            Ok(after) => Ok(FileChange { name, before: source.text.clone(), after }),
            Err(why) => Err((
                name.clone(),
                Problem::new("unwritable", format!("cannot edit {name}: {why}")).refused(),
            )),
        }
    });
    let changes = changes.into_iter().collect::<Result<Vec<_>, _>>()?;
    Ok(changes.into_iter().filter(|change| change.before.as_deref() != Some(&change.after)).collect())
}
