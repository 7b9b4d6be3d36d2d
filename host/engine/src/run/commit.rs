//! Writing every job's changes, and withdrawing those that do harm, until all of them stand together.

use std::collections::BTreeSet;

use super::discover::Discovery;
use super::job::{Job, Phase, hold_incomplete_groups};
use super::writes::{self, Write, Written};
use super::{Staged, aliases, bystanders, conflicts, inventory, pending, proof, siblings};
use crate::context::Context;
use crate::documents::View;
use crate::problem::Stop;
use crate::{FileChange, workers};

/// The writes of a phase, and how many jobs they were made for.
type Counted = (Written, usize);

#[derive(Default)]
pub(super) struct Commit {
    /// The phases that are proved, in their order.
    proved: Vec<Counted>,
    /// The next one, whose checks wait for answers.
    waiting: Option<Counted>,
}

impl Commit {
    /// The documents with every write that stands, and the files that this changes.
    pub(super) fn advance(
        &mut self,
        context: &Context,
        original: &View,
        jobs: &mut [Job],
        discovery: &mut Discovery,
    ) -> Staged<(View, Vec<FileChange>)> {
        let changing = |phase: Phase, jobs: &[Job]| {
            jobs[phase.range(jobs)].iter().filter(|job| job.has_changes()).count()
        };
        // Each pass that does not prove a phase stops at least one more job that had changes.
        loop {
            // A group may have taken back a write of an earlier phase.
            let standing = self
                .proved
                .iter()
                .zip(Phase::ALL)
                .take_while(|((_, count), phase)| *count == changing(*phase, jobs))
                .count();
            if standing < self.proved.len() {
                self.proved.truncate(standing);
                self.waiting = None;
            }
            let base = self.proved.last().map_or(original, |(written, _)| &written.view);
            let Some(&phase) = Phase::ALL.get(standing) else {
                match changed_files(base) {
                    Ok(files) => return Ok((base.clone(), files)),
                    Err((file, stop)) => self.refuse_writes_to(&file, &stop, jobs),
                }
                continue;
            };
            let written = match self.waiting.take() {
                Some((written, count)) if count == changing(phase, jobs) => written,
                _ => writes::all(context, base, jobs, phase)?,
            };
            let count = changing(phase, jobs);
            for write in &written.writes {
                jobs[write.job].edited.clone_from(&write.documents);
                jobs[write.job].write_findings = Some(write.findings.clone());
            }
            let earlier = self.proved.iter().flat_map(|(written, _)| &written.writes);
            let so_far: Vec<_> = earlier.chain(&written.writes).collect();
            match refuse_harmful(context, phase, [original, base], &written, &so_far, jobs, discovery) {
                Ok(true) => {}
                Ok(false) => self.proved.push((written, count)),
                Err(needs) => {
                    self.waiting = Some((written, count));
                    return Err(needs);
                }
            }
        }
    }

    fn refuse_writes_to(&self, file: &str, stop: &Stop, jobs: &mut [Job]) {
        for write in self.proved.iter().flat_map(|(written, _)| &written.writes) {
            if write.edits.iter().any(|edit| *edit.location.document.file == *file) {
                jobs[write.job].end(stop.clone());
            }
        }
    }
}

/// True if any write was refused, so that the others must be made again without it. `base` has the writes of
/// the earlier phases, and `so_far` are those with this phase's.
fn refuse_harmful(
    context: &Context,
    phase: Phase,
    [original, base]: [&View; 2],
    Written { view, writes }: &Written,
    so_far: &[&Write],
    jobs: &mut [Job],
    discovery: &mut Discovery,
) -> Staged<bool> {
    if hold_incomplete_groups(jobs) {
        return Ok(true);
    }
    let own = phase.range(jobs);
    if own.is_empty() {
        return Ok(false);
    }
    // The jobs of later phases are not written yet.
    let jobs = &mut jobs[..own.end];
    Ok(pending::withdraw_writes(context, &original.library, &discovery.unexpanded, writes, jobs)
        || aliases::refuse(writes, jobs)
        || siblings::refuse(context, original, writes, jobs)?
        || conflicts::refuse(context, original, view, so_far, jobs)?
        || match phase {
            Phase::Located => {
                proof::refuse(context, original, view, writes, jobs)?
                    || bystanders::refuse(context, original, writes, jobs, &discovery.unruled)?
            }
            _ => inventory::refuse_unproved(
                context,
                [original, base, view],
                writes,
                jobs,
                &mut discovery.listers,
            )?,
        })
}

/// The new text of each edited file. Err: the file that cannot be put together.
fn changed_files(view: &View) -> Result<Vec<FileChange>, (String, Stop)> {
    let names: BTreeSet<_> = view.accepted().files().collect();
    let changes = workers::map(names, |name| {
        let before = view.library.source(name).and_then(|source| source.text.clone());
        let after = view.edited_text(name).map_err(|stop| (name.to_string(), stop))?;
        let after = after.filter(|after| before.as_deref() != Some(after));
        Ok(after.map(|after| FileChange { name: name.to_string(), before, after }))
    });
    changes.into_iter().filter_map(Result::transpose).collect()
}
