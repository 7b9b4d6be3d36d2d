//! The proof of a run's writes: each source that they touch is rendered before and after all of them.
//!
//! A writer is no witness of its own write. Where its source can be rendered, the program's output
//! decides, and what the writer locates afterwards does not count.

mod blame;
mod deployment;

use std::collections::BTreeMap;

use self::deployment::Deployment;
use super::commit::Write;
use super::expansions::Expansions;
use super::job::{Job, by_subject};
use super::{Mode, Staged, wait_for};
use crate::context::Context;
use crate::documents::View;
use crate::problem::{Halt, Problem, Stop};
use crate::{Status, workers};

/// Finds out, for each job that will write, which of its sources can be rendered. True if a job must be
/// located and decided again, since its writer spared itself a render that a write must rest on.
pub(super) fn prepare(context: &Context, original: &View, jobs: &mut [Job], mode: Mode) -> Staged<bool> {
    let will_write = |job: &Job| if mode == Mode::Check { job.stop.is_none() } else { job.has_changes() };
    let open =
        jobs.iter_mut().filter(|job| job.provable.is_none() && !job.sources().is_empty() && will_write(job));
    wait_for(workers::map(open, |job| {
        prepare_one(context, original, job).err().map(|halt| job.halt(context, halt)).unwrap_or_default()
    }))?;
    let has_spared_a_render = |job: &Job| {
        !job.must_render
            && job.stop.is_none()
            && job.provable.as_ref().is_some_and(|names| !names.is_empty())
            && job.sources().iter().any(|source| !source.was_rendered)
    };
    let mut any = false;
    for siblings in by_subject(jobs).filter(|siblings| siblings.iter().any(has_spared_a_render)) {
        let groups: Vec<_> = siblings
            .iter()
            .filter(|job| has_spared_a_render(job))
            .filter_map(|job| job.group().map(str::to_owned))
            .collect();
        for job in siblings.iter_mut().filter(|job| job.stop.is_none()) {
            if has_spared_a_render(job) || job.group().is_some_and(|own| groups.iter().any(|it| it == own)) {
                job.start_over_with_render();
            }
        }
        any = true;
    }
    Ok(any)
}

fn prepare_one(context: &Context, original: &View, job: &mut Job) -> Result<(), Halt> {
    let (mut provable, mut notes, mut needs) = (Vec::new(), Vec::new(), Vec::new());
    for source in job.sources() {
        let Some(place) = job.places().iter().find(|place| source.owns(&place.id)) else { continue };
        match deployment::render(context, source, original) {
            Ok(_) => provable.push(source.name.clone()),
            Err(Halt::Stop(Stop { status: Status::Refused, problem: why })) => {
                let message =
                    format!("the write is not verified, as its source cannot be rendered: {}", why.message);
                let help = Some(why.help).filter(|help| !help.is_empty());
                let help =
                    help.unwrap_or_else(|| format!("for proof, make {} render it as it is", source.tool));
                notes.push(Problem::new("unverified", message).help(help).at(place.spot.clone()).note());
            }
            Err(Halt::Needs(more)) => needs.extend(more),
            Err(failure) => return Err(failure),
        }
    }
    if !needs.is_empty() {
        return Err(Halt::Needs(needs));
    }
    job.findings.extend(notes);
    job.provable = Some(provable);
    Ok(())
}

/// Refuses the writes whose renders do not change as decided. True if there were any.
pub(super) fn refuse(
    context: &Context,
    original: &View,
    view: &View,
    writes: &[Write],
    jobs: &mut [Job],
) -> Staged<bool> {
    let deployments = Deployment::all(context, original, view, writes, jobs);
    let expansions = Expansions::new(context, view, deployments.iter().map(Deployment::first_job));
    let verdicts = workers::map(&deployments, |it| (it.members.clone(), blame::judge(it, view, &expansions)));

    let (mut waiting, mut refusals, mut changes) = (Vec::new(), BTreeMap::new(), Vec::new());
    for (members, verdict) in verdicts {
        match verdict {
            Ok(blame::Verdict::Proved(found)) => changes.extend(found),
            Ok(blame::Verdict::Refused(found)) => refusals.extend(found),
            Err(Halt::Needs(needs)) => waiting.push((members, needs)),
            Err(Halt::Stop(stop)) => refusals.extend(members.into_iter().map(|job| (job, stop.clone()))),
        }
    }
    let mut needs = Vec::new();
    for (members, own) in waiting {
        let Some(job) = members.first().and_then(|job| jobs.get_mut(*job)) else { continue };
        let own = job.halt(context, Halt::Needs(own));
        if own.is_empty() {
            // It asks without end, so it cannot be checked, and its own write must go.
            job.located = None;
            return Ok(true);
        }
        needs.push(own);
    }
    wait_for(needs)?;

    jobs.iter_mut().for_each(|job| job.rendered.clear());
    for (job, change) in changes {
        jobs.get_mut(job).into_iter().for_each(|job| job.rendered.push(change.clone()));
    }
    let mut any = false;
    for (job, stop) in refusals {
        if let Some(job) = jobs.get_mut(job).filter(|job| job.has_changes()) {
            job.end(stop);
            any = true;
        }
    }
    Ok(any)
}
