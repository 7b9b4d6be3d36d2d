//! Writing every job's changes, and withdrawing those that do harm, until all of them stand together.

use std::collections::BTreeSet;

use super::discover::Discovery;
use super::job::{Job, hold_incomplete_groups};
use super::writes::{self, Written};
use super::{Staged, aliases, bystanders, conflicts, pending, proof, siblings};
use crate::context::Context;
use crate::documents::View;
use crate::problem::Stop;
use crate::{FileChange, workers};

#[derive(Default)]
pub(super) struct Commit {
    /// The writes whose checks wait for answers, and how many jobs they were made for.
    waiting: Option<(Written, usize)>,
}

impl Commit {
    /// The documents with every write that stands, and the files that this changes.
    pub(super) fn advance(
        &mut self,
        context: &Context,
        original: &View,
        jobs: &mut [Job],
        discovery: &Discovery,
    ) -> Staged<(View, Vec<FileChange>)> {
        let changing = |jobs: &[Job]| jobs.iter().filter(|job| job.has_changes()).count();
        // Each pass that does not end the loop stops at least one more job that had changes.
        loop {
            let written = match self.waiting.take() {
                Some((written, count)) if count == changing(jobs) => written,
                _ => writes::all(context, original, jobs)?,
            };
            let count = changing(jobs);
            for write in &written.writes {
                jobs[write.job].edited.clone_from(&write.documents);
                jobs[write.job].write_findings = Some(write.findings.clone());
            }
            match refuse_harmful(context, original, &written, jobs, discovery) {
                Ok(true) => continue,
                Ok(false) => {}
                Err(needs) => {
                    self.waiting = Some((written, count));
                    return Err(needs);
                }
            }
            let (file, stop) = match changed_files(&written.view) {
                Ok(files) => return Ok((written.view, files)),
                Err(unwritable) => unwritable,
            };
            for write in &written.writes {
                if write.edits.iter().any(|edit| *edit.location.document.file == *file) {
                    jobs[write.job].end(stop.clone());
                }
            }
        }
    }
}

/// True if any write was refused, so that the others must be made again without it.
fn refuse_harmful(
    context: &Context,
    original: &View,
    Written { view, writes }: &Written,
    jobs: &mut [Job],
    discovery: &Discovery,
) -> Staged<bool> {
    Ok(hold_incomplete_groups(jobs)
        || pending::withdraw_writes(context, &original.library, &discovery.unexpanded, writes, jobs)
        || aliases::refuse(writes, jobs)
        || siblings::refuse(context, original, writes, jobs)?
        || conflicts::refuse(context, original, view, writes, jobs)?
        || proof::refuse(context, original, view, writes, jobs)?
        || bystanders::refuse(context, original, writes, jobs, &discovery.unruled)?)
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
