//! Resources that have no rule for an image, which must not move along with one that has.

mod choice;
mod survey;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use tagwright_syntax::settings::Key;

use self::survey::Bystander;
use super::Staged;
use super::job::{Job, Origin};
use super::writes::Write;
use crate::context::Context;
use crate::documents::{DocumentId, Edit, Library, View};
use crate::problem::{Halt, Stop, all};
use crate::sandbox::Policy;
use crate::workers;

/// A write, the bystander that it changes, and a description of the change.
struct Harm<'w, 'a> {
    write: &'w Write,
    bystander: &'a Bystander<'a>,
    effect: String,
}

/// Refuses each write that moves one. One whose rule says `shared` may move those that nothing holds back.
/// True if there were any.
pub(super) fn refuse(
    context: &Context,
    original: &View,
    writes: &[Write],
    jobs: &mut [Job],
    unruled: &[Arc<Origin>],
) -> Staged<bool> {
    Ok(refuse_among(context, original, writes, jobs, unruled, false)?
        || refuse_among(context, original, writes, jobs, unruled, true)?)
}

/// The same for the writes that are shared, or for those that are not.
fn refuse_among(
    context: &Context,
    original: &View,
    writes: &[Write],
    jobs: &mut [Job],
    unruled: &[Arc<Origin>],
    are_shared: bool,
) -> Staged<bool> {
    let is_guarded = |job: &Job| {
        let kind = job.origin.id.group_kind();
        // A writer that serves some resources of a kind may share files with the others.
        let shares_kind =
            |it: &Policy| it.says("kind", &kind) && context.catalog.any_writer_says("surveys", &kind);
        job.writer
            .as_ref()
            .is_some_and(|writer| writer.described("surveys").next().is_some() || shares_kind(writer))
            && job.rule.is_on(Key::Shared) == are_shared
    };
    let guarded = writes.iter().filter(|it| !it.edits.is_empty() && jobs.get(it.job).is_some_and(is_guarded));
    let guarded: Vec<_> = guarded.collect();
    let Some(first) = guarded.first() else { return Ok(false) };
    let effects = match effects(context, original, &guarded, jobs, unruled, are_shared) {
        Ok(effects) => effects,
        // An answer is pending, so the effects are unknown. Writes that reach beyond their own document wait
        // first, as the others may be harmless. If there are no such writes, all wait.
        Err(Halt::Needs(needs)) if needs.iter().any(|need| context.facts.is_pending(need)) => {
            let stays_in_itself = |write: &Write, job: &Job| {
                job.origin.lineage.is_none()
                    && write.documents.iter().all(|id| *id == job.origin.root.document)
            };
            let (own, reaching): (Vec<_>, Vec<_>) =
                guarded.iter().copied().partition(|it| stays_in_itself(it, &jobs[it.job]));
            let waiting = if reaching.is_empty() { own } else { reaching };
            waiting.iter().for_each(|write| jobs[write.job].end(Stop::pending()));
            return Ok(true);
        }
        Err(halt) => {
            let needs = jobs.get_mut(first.job).map(|job| job.halt(context, halt)).unwrap_or_default();
            return if needs.is_empty() { Ok(true) } else { Err(needs) };
        }
    };
    // A job that shares the value would only make the same write in the next pass.
    let locations =
        |job: &Job| job.changes().filter_map(|(place, _)| place.location.clone()).collect::<Vec<_>>();
    let by_locations: HashMap<_, _> =
        effects.iter().filter_map(|(job, it)| Some((locations(jobs.get(*job)?), it))).collect();
    let idle: HashSet<_> = writes.iter().filter(|it| it.edits.is_empty()).map(|it| it.job).collect();
    for (index, job) in jobs.iter_mut().enumerate() {
        let shares = || {
            if idle.contains(&index) && is_guarded(job) {
                by_locations.get(&locations(job)).copied()
            } else {
                None
            }
        };
        if let Some((edit, effect)) = effects.get(&index).or_else(shares) {
            job.end(job.moves_another(effect, "give each a value of its own, or the same rule", *edit));
        }
    }
    Ok(!effects.is_empty())
}

/// For each job whose write changes a bystander: the write's first edit, and a description of the change.
fn effects<'w>(
    context: &Context,
    original: &View,
    writes: &[&'w Write],
    jobs: &[Job],
    unruled: &[Arc<Origin>],
    are_shared: bool,
) -> Result<HashMap<usize, (Option<&'w Edit>, String)>, Halt> {
    let is_surveyed = |kind: String| context.catalog.any_writer_says("surveys", &kind);
    let resources = original.library.resources().filter(|(_, it)| is_surveyed(it.metadata.id.group_kind()));
    let surveyed = &resources.map(|(_, resource)| &resource.location.document).collect();
    let mut bystanders = choice::within_reach(context, original, writes, surveyed, jobs, unruled);
    bystanders.retain(|it| !are_shared || it.origin.may_restrain(context, &original.library));
    let harms = search(context, original, writes, surveyed, bystanders.iter().collect())?;
    let counting = harms.into_iter().rev().filter(|harm| counts(context, &original.library, harm, jobs));
    Ok(counting.map(|Harm { write, effect, .. }| (write.job, (write.edits.first(), effect))).collect())
}

/// Finds the harmful writes by bisection. Most runs change no bystander, and so need only one survey.
fn search<'w, 'a>(
    context: &Context,
    original: &View,
    writes: &[&'w Write],
    surveyed: &HashSet<&DocumentId>,
    bystanders: Vec<&'a Bystander<'a>>,
) -> Result<Vec<Harm<'w, 'a>>, Halt> {
    if bystanders.is_empty() {
        return Ok(Vec::new());
    }
    let views = survey::Views::new(original, writes, surveyed);
    let effects = all(workers::map(&bystanders, |bystander| bystander.effect(context, original, &views)))?;
    let moved: Vec<_> =
        bystanders.into_iter().zip(effects).filter_map(|(it, effect)| Some((it, effect?))).collect();
    let mut harms = Vec::new();
    if writes.len() > 1 {
        let halves = writes.chunks(writes.len().div_ceil(2));
        let within =
            |half| search(context, original, half, surveyed, moved.iter().map(|(it, _)| *it).collect());
        harms.extend(all(halves.map(within))?.into_iter().flatten());
    }
    // If neither half does harm alone, the writes do it together, so all of them are blamed.
    if harms.is_empty() {
        for (bystander, effect) in moved {
            harms.extend(writes.iter().map(|write| Harm { write, bystander, effect: effect.clone() }));
        }
    }
    Ok(harms)
}

/// Whether this stage must refuse the harm. Another stage judges it if the bystander has a rule for the
/// image, or is one of the parents in the writing job's lineage.
fn counts(
    context: &Context,
    library: &Library,
    Harm { write, bystander, .. }: &Harm<'_, '_>,
    jobs: &[Job],
) -> bool {
    let Some(job) = jobs.get(write.job) else { return false };
    let mut parents = job.origin.lineage.iter().flat_map(|lineage| lineage.parents.iter());
    let is_parent =
        bystander.origin.subject.metadata.is_none() && parents.any(|it| it.input == bystander.origin.input);
    !is_parent
        && !bystander.ruled.contains(job.rule.image.name.as_str())
        && !job.may_move(context, library, bystander.origin)
}
