//! Many writes at once: all are proposed on one view, applied with one parse of each document, and checked
//! on the result. A write that does not fit is left for later, and no refusal is decided here.

use std::collections::{HashMap, HashSet};

use super::Write;
use super::claims::{Claims, Fit};
use crate::context::Context;
use crate::documents::{DocumentId, Edit, Reads, View, list_item};
use crate::problem::Halt;
use crate::run::attempt::{Proposal, check, propose};
use crate::run::job::Job;
use crate::workers;

/// Jobs are known by their indexes.
pub(super) struct Wave {
    pub(super) view: View,
    pub(super) writes: Vec<Write>,
    /// Those whose edits overlap one of this wave, and may fit the next.
    pub(super) later: Vec<usize>,
    /// Those that must be written on their own.
    pub(super) alone: Vec<usize>,
    /// Those whose writer gave no edits, and why.
    pub(super) halted: Vec<(usize, Halt)>,
}

struct Member<'a> {
    index: usize,
    job: &'a Job,
    proposal: &'a Proposal,
    /// Its edits, without those that an earlier member makes too.
    edits: Vec<&'a Edit>,
}

pub(super) fn run(context: &Context, before: &View, jobs: &[Job], open: &[usize]) -> Wave {
    let open = open.iter().filter_map(|&index| Some((index, jobs.get(index)?)));
    let (mut proposed, mut halted) = (Vec::new(), Vec::new());
    for (index, job, proposal) in
        workers::map(open, |(index, job)| (index, job, propose(context, before, job)))
    {
        match proposal {
            Ok(proposal) => proposed.push((index, job, proposal)),
            Err(halt) => halted.push((index, halt)),
        }
    }
    let mut alone = HashSet::new();
    // Each pass that does not end the loop takes at least one member out.
    loop {
        let (mut claims, mut members, mut later) = (Claims::default(), Vec::new(), Vec::new());
        for &(index, job, ref proposal) in &proposed {
            match if alone.contains(&index) { Fit::Never } else { claims.admit(before, job, &proposal.edits) }
            {
                Fit::With(edits) => members.push(Member { index, job, proposal, edits }),
                Fit::Later => later.push(index),
                Fit::Never => _ = alone.insert(index),
            }
        }
        match apply(context, before, &members) {
            Ok((view, writes)) => return Wave { view, writes, later, alone: Vec::from_iter(alone), halted },
            Err(misfits) => alone.extend(misfits),
        }
    }
}

/// Err: the members whose edits fail, or whose places do not show what was decided.
fn apply(context: &Context, before: &View, members: &[Member<'_>]) -> Result<(View, Vec<Write>), Vec<usize>> {
    let view =
        before.with_all(members.iter().flat_map(|it| it.edits.iter().copied())).map_err(|documents| {
            let edits_one =
                |it: &&Member<'_>| it.edits.iter().any(|edit| documents.contains(&edit.location.document));
            members.iter().filter(edits_one).map(|it| it.index).collect::<Vec<_>>()
        })?;
    let editors = Editors::of(members);
    let checked = workers::map(members, |member| {
        let Member { index, job, proposal, edits } = member;
        let located = &proposal.before(job).map_err(|_| *index)?.reads;
        let is_undisturbed = editors.are_only(*index, located) && located.patterns_hold_in(&view);
        let mut checked = Reads::default();
        if is_undisturbed && proposal.only_replaces_versions(job, before) {
            checked.add(located, &view);
        } else {
            checked = check(context, &view, &view, job).map_err(|_| *index)?;
        }
        let mut write = Write::new(*index, job, proposal, checked, before);
        write.edits.retain(|edit| {
            edits.iter().any(|own| (&own.location, &own.value) == (&edit.location, &edit.value))
        });
        // An edit that several share is warned of once, by the first.
        if edits.is_empty() && !proposal.edits.is_empty() {
            write.findings.clear();
        }
        Ok(write)
    });
    let misfits: Vec<_> = checked.iter().filter_map(|it| it.as_ref().err().copied()).collect();
    if misfits.is_empty() { Ok((view, checked.into_iter().flatten().collect())) } else { Err(misfits) }
}

/// Who edits each document, and each item of a `List`. None: several do.
#[derive(Default)]
struct Editors<'a> {
    anywhere: HashMap<&'a DocumentId, Option<usize>>,
    /// The empty pointer stands for all that is in no item.
    by_item: HashMap<(&'a DocumentId, &'a str), Option<usize>>,
}

impl<'a> Editors<'a> {
    fn of(members: &[Member<'a>]) -> Self {
        let mut editors = Self::default();
        for member in members {
            let add = |editor: &mut Option<usize>| _ = editor.take_if(|other| *other != member.index);
            for Edit { location, .. } in member.edits.iter().copied() {
                add(editors.anywhere.entry(&location.document).or_insert(Some(member.index)));
                add(editors
                    .by_item
                    .entry((&location.document, list_item(&location.pointer)))
                    .or_insert(Some(member.index)));
            }
        }
        editors
    }

    /// Whether nobody but one job edits what it has read.
    fn are_only(&self, job: usize, reads: &Reads) -> bool {
        let is_own = |editor: Option<&Option<usize>>| editor.is_none_or(|editor| *editor == Some(job));
        reads.items().all(|(document, item)| match item {
            "" => is_own(self.anywhere.get(document)),
            item => is_own(self.by_item.get(&(document, item))) && is_own(self.by_item.get(&(document, ""))),
        })
    }
}
