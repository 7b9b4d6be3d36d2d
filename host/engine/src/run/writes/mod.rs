//! Making every job's write: most in waves, and the rest one by one on top of those.

mod claims;
mod wave;

use std::collections::BTreeSet;

use super::attempt::{Attempt, Proposal, attempt};
use super::job::{Job, Phase};
use super::{Staged, siblings, wait_for};
use crate::context::Context;
use crate::documents::{DocumentId, Edit, Location, Reads, View};
use crate::problem::{Finding, Halt};

/// The number of waves. The first makes most writes, and later ones add to lists that it has created.
const WAVES: usize = 3;

/// A job's accepted write.
pub(super) struct Write {
    pub(super) job: usize,
    /// Without those that an earlier write has made.
    pub(super) edits: Vec<Edit>,
    /// What the writer read when it last confirmed that the places show the decided versions.
    pub(super) checked: Reads,
    /// The values of other images that follow it through a YAML alias.
    pub(super) followers: Vec<Location>,
    pub(super) findings: Vec<Finding>,
    /// The documents that hold it, whichever job edited them.
    pub(super) documents: BTreeSet<DocumentId>,
}

/// The documents with every write, and the writes in the order in which they were made.
pub(super) struct Written {
    pub(super) view: View,
    pub(super) writes: Vec<Write>,
}

/// Makes the writes of a phase on top of `original`, and ends the jobs that cannot be written.
pub(super) fn all(context: &Context, original: &View, jobs: &mut [Job], phase: Phase) -> Staged<Written> {
    let changing = phase.range(jobs).filter(|&index| jobs[index].has_changes());
    let (mut alone, mut open): (Vec<_>, Vec<_>) =
        changing.partition(|&index| siblings::traced(original, &jobs[index]).is_some());
    let (mut view, mut writes, mut halted) = (original.clone(), Vec::new(), Vec::new());
    for _ in 0..WAVES {
        let wave = wave::run(context, &view, jobs, &open);
        (view, open) = (wave.view, wave.later);
        writes.extend(wave.writes);
        alone.extend(wave.alone);
        halted.extend(wave.halted);
    }
    // Another write may have cleared the way for one that was stopped.
    let is_outdated = |(index, halt): &mut (usize, Halt)| {
        matches!(halt, Halt::Stop(_))
            && jobs[*index].located.as_ref().is_some_and(|it| !it.reads.hold_in(&view))
    };
    alone.extend(halted.extract_if(.., is_outdated).map(|(index, _)| index).chain(open));
    alone.sort_unstable();
    for index in alone {
        match attempt(context, &view, &jobs[index]) {
            Ok(Attempt { proposal, trial, checked, followers }) => {
                writes
                    .push(Write { followers, ..Write::new(index, &jobs[index], &proposal, checked, &view) });
                view.accept(trial);
            }
            Err(halt) => halted.push((index, halt)),
        }
    }
    // A refusal counts only in a pass in which every other write took place.
    let (waiting, stopped): (Vec<_>, Vec<_>) =
        halted.into_iter().partition(|it| matches!(it.1, Halt::Needs(_)));
    wait_for(waiting.into_iter().map(|(index, needs)| jobs[index].halt(context, needs)))?;
    stopped.into_iter().for_each(|(index, stop)| _ = jobs[index].halt(context, stop));
    Ok(Written { view, writes })
}

impl Write {
    /// `before` is the view that the proposal was made on.
    fn new(index: usize, job: &Job, proposal: &Proposal, checked: Reads, before: &View) -> Self {
        let was_edited = |id: &&DocumentId| before.stamp(id) != 0;
        let places = job.changes().filter_map(|(place, _)| Some(&place.location.as_ref()?.document));
        let own = proposal.edits.iter().map(|edit| &edit.location.document);
        let mut documents: BTreeSet<_> = own.chain(places.filter(was_edited)).cloned().collect();
        if documents.is_empty() {
            // An earlier write did its work, in another layer than this one would have.
            documents.extend(checked.documents().filter(was_edited).cloned());
        }
        let (edits, findings) = (proposal.edits.clone(), proposal.findings.clone());
        Self { job: index, edits, checked, followers: Vec::new(), findings, documents }
    }
}
