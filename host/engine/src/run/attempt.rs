//! One job's write, and the writer's own check that it takes effect.

use std::collections::HashMap;

use super::expand::Subjects;
use super::job::Job;
use super::{aliases, siblings};
use crate::Version;
use crate::context::Context;
use crate::documents::{Edit, Edits, Reads, Spot, View};
use crate::grants::check_edits;
use crate::problem::{Finding, Halt, Problem, Stop};
use crate::sandbox::{Called, Change, Place, Policy};

/// A write that showed the decided values. It is good in any view in which `premises` hold.
#[derive(Clone)]
pub(super) struct Attempt {
    pub(super) edits: Vec<Edit>,
    pub(super) trial: Edits,
    pub(super) premises: Reads,
    /// What the writer read when it located again, with the edits applied.
    pub(super) relocated: Reads,
    pub(super) findings: Vec<Finding>,
    /// The values of other images that follow it through a YAML alias.
    pub(super) followers: Vec<Spot>,
}

/// A place that does not show what was decided for it.
pub(super) struct Mismatch<'a> {
    pub(super) place: Option<&'a Place>,
    /// What is there instead, if the place can still be found.
    pub(super) found: Option<Place>,
}

/// Writes a job's changes on top of `view`, and locates again.
pub(super) fn attempt<'a>(context: &Context, view: &View, job: &'a Job) -> Result<Attempt, Halt> {
    let (writer, located) = match (&job.writer, &job.located) {
        (Some(writer), Some(located)) => (writer, located),
        _ => return Err(lost(job).into()),
    };
    let target = job.target(&job.origin.subject);
    let relocated =
        if located.reads.hold_in(view) { None } else { Some(writer.locate(context, view, target)?) };
    let before = relocated.as_ref().unwrap_or(located);
    let change = |(place, to): (&'a Place, &'a Version)| {
        let now = || before.value.iter().find(|now| now.id == place.id && now.version != *to);
        // A render shows the source as it was, so such a place is as it was first located.
        job.is_proved_by_render(&place.id).then_some(place).or_else(now).map(|place| Change { place, to })
    };
    let changes: Vec<_> = job.changes().filter_map(change).collect();
    let unedited = siblings::traced(view, job).map(|_| View::new(&view.library));
    // No changes left: another job shares the value, and has written it.
    let written = match changes.is_empty() {
        true => Called::default(),
        false => match &unedited {
            Some(unedited) => job.trace.written(|| writer.write(context, unedited, target, &changes))?,
            None => writer.write(context, view, target, &changes)?,
        },
    };
    if let Some(tenant) = &job.rule.tenant {
        let chosen: Vec<_> = job.changes().map(|(_, to)| to).collect();
        check_edits(tenant, &job.rule.image.name, &chosen, view, &written.reads, &written.value)?;
    }
    let edited = view.with(&written.value)?;
    let alone = unedited.map(|unedited| unedited.with(&written.value)).transpose()?;
    let after = match changes.is_empty() {
        true => before.clone(),
        false => locate_after(context, &edited, alone.as_ref().unwrap_or(&edited), job, writer)?,
    };
    if let Some(mismatch) = mismatch(job, &after.value) {
        return Err(no_effect(job, &mismatch).into());
    }

    let mut premises = before.reads.clone();
    premises.add(&written.reads, view);
    premises.add(&after.reads, view);
    written.value.iter().for_each(|edit| premises.add_document(&edit.spot.document, view));
    let Called { value: edits, mut findings, .. } = written;
    let followers = aliases::followers(job, view, &edited, &edits, &mut findings);
    Ok(Attempt { edits, trial: edited.into_trial(), premises, relocated: after.reads, findings, followers })
}

/// Expanding again for every job would take a large set the square of its size, so that waits for
/// the last check of the run, unless the old subject does not show the change.
fn locate_after(
    context: &Context,
    view: &View,
    to_expand: &View,
    job: &Job,
    writer: &Policy,
) -> Result<Called<Vec<Place>>, Halt> {
    let after = writer.locate(context, view, job.target(&job.origin.subject));
    let is_settled = match &after {
        Ok(after) => mismatch(job, &after.value).is_none(),
        Err(halt) => matches!(halt, Halt::Needs(_)),
    };
    let Some(lineage) = job.origin.lineage.as_ref().filter(|_| !is_settled) else { return after };
    let subjects = Subjects::expand(context, to_expand, lineage)?;
    let subject = subjects.find(&job.origin).ok_or_else(|| lost(job))?;
    writer.locate(context, view, job.target(&subject))
}

/// The first place among `found` that is missing, is wrong, or is new and shows something undecided.
/// Places that a render will judge are left out.
pub(super) fn mismatch<'a>(job: &'a Job, found: &[Place]) -> Option<Mismatch<'a>> {
    let counts = |place: &Place| !job.is_proved_by_render(&place.id);
    let mut by_id: HashMap<_, _> =
        found.iter().filter(|it| counts(it)).map(|place| (&place.id, place)).collect();
    for (place, wish) in job.wishes().filter(|(place, _)| counts(place)) {
        let now = by_id.remove(&place.id);
        if now.is_none_or(|now| now.version != *wish) {
            return Some(Mismatch { place: Some(place), found: now.cloned() });
        }
    }
    let is_stray =
        |new: &&Place| by_id.contains_key(&new.id) && job.wishes().all(|(_, wish)| *wish != new.version);
    found.iter().find(is_stray).map(|new| Mismatch { place: None, found: Some(new.clone()) })
}

fn no_effect(job: &Job, Mismatch { place, found }: &Mismatch<'_>) -> Stop {
    let Some(found) = found else { return lost(job) };
    let shown = Some(&found.version)
        .filter(|version| version.is_known())
        .map_or("no tag".to_owned(), Version::to_string);
    let wish = job.changes().find(|(changed, _)| Some(&changed.id) == place.map(|place| &place.id));
    let Some((_, wish)) = wish else {
        let message =
            format!("the change would also set {} to {shown}, which was not chosen for it", found.id);
        let problem = Problem::new("conflicting-updates", message)
            .help("give each use of the image a value of its own");
        return problem.at(found.spot.clone()).refused();
    };
    let winner = found.layers.iter().find(|layer| layer.wins);
    let from = winner.map(|layer| format!(", from {}", layer.name)).unwrap_or_default();
    Problem::new(
        "shadowed",
        format!("writing {wish} would have no effect: {} would show {shown}{from}", found.id),
    )
    .help("`tagwright plan --explain` shows which layer wins; write there, or remove the value from it")
    .at(winner.and_then(|layer| layer.spot.clone()).or_else(|| found.spot.clone()))
    .refused()
}

fn lost(job: &Job) -> Stop {
    Problem::new("unwritable", format!("after the change, the place of {job} could not be found again"))
        .help("give the tag a value of its own, which nothing else depends on")
        .refused()
}
