//! The proof of a run's writes: each source that they touch is rendered before and after all of them.
//!
//! A writer is not trusted to verify its own write. If the source can be rendered, the output of Helm or
//! kustomize decides, and what the writer locates afterwards is ignored.

mod blame;
mod deployment;
mod marks;
mod variants;

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use tagwright_syntax::Code;

use self::deployment::Deployment;
use super::expansions::Expansions;
use super::job::Job;
use super::writes::Write;
use super::{Mode, Staged, wait_for};
use crate::context::Context;
use crate::documents::View;
use crate::problem::{Finding, Halt, Problem, Stop};
use crate::rendering::{Manifests, Source};
use crate::sandbox::Place;
use crate::{Status, workers};

/// Finds out, for each job that will write, which of its sources can be rendered. True if a job must be
/// located and decided again, because its writer skipped a render that the write must be based on.
pub(super) fn prepare(context: &Context, original: &View, jobs: &mut [Job], mode: Mode) -> Staged<bool> {
    let will_write = |job: &Job| if mode == Mode::Check { job.stop.is_none() } else { job.has_changes() };
    let has_sources = |job: &Job| {
        job.listed.is_none() && !(job.sources().is_empty() && variants::of(original, job).is_empty())
    };
    let open = jobs.iter_mut().filter(|job| job.provable.is_none() && has_sources(job) && will_write(job));
    wait_for(workers::map(open, |job| {
        prepare_one(context, original, job).err().map(|halt| job.halt(context, halt)).unwrap_or_default()
    }))?;
    let has_spared_a_render = |job: &Job| {
        !job.must_render
            && job.stop.is_none()
            && job.provable.as_ref().is_some_and(|names| !names.is_empty())
            && job.sources().iter().any(|source| !source.was_rendered)
    };
    let groups: HashSet<_> =
        jobs.iter().filter(|job| has_spared_a_render(job)).filter_map(|job| job.group.clone()).collect();
    let mut any = false;
    for job in jobs.iter_mut().filter(|job| job.stop.is_none()) {
        if has_spared_a_render(job) || job.group.as_ref().is_some_and(|group| groups.contains(group)) {
            job.start_over_with_render();
            any = true;
        }
    }
    Ok(any)
}

fn prepare_one(context: &Context, original: &View, job: &mut Job) -> Result<(), Halt> {
    let (mut provable, mut notes, mut needs) = (Vec::new(), Vec::new(), Vec::new());
    for source in job.sources() {
        let Some(place) = job.places().iter().find(|place| source.owns(&place.id)) else { continue };
        match render(context, source, original) {
            Ok(_) => provable.push(source.name.clone()),
            Err(Halt::Stop(why)) if why.status == Status::Refused => notes.push(unverified(&why, place)),
            Err(Halt::Needs(more)) => needs.extend(more),
            Err(failure) => return Err(failure),
        }
    }
    if !needs.is_empty() {
        return Err(Halt::Needs(needs));
    }
    let (variants, faults): (Vec<_>, Vec<_>) = variants::sources(context, original, job)?.into_iter().unzip();
    let fault = if !provable.is_empty() { faults.iter().flatten().zip(job.places()).next() } else { None };
    notes.extend(fault.map(|(why, place)| unverified(why, place)));
    job.variants = variants;
    job.findings.extend(notes);
    job.provable = Some(provable);
    Ok(())
}

pub(super) fn unverified(Stop { problem: why, .. }: &Stop, place: &Place) -> Finding {
    let message = format!("the write is not verified, as its source cannot be rendered: {}", why.message);
    let help = if why.help.is_empty() { "for proof, make it render as it is" } else { &why.help };
    Problem::new(Code::Unverified, message).help(help).at(place.location.clone()).note()
}

/// Refuses the writes whose renders do not change as decided. True if there were any.
pub(super) fn refuse(
    context: &Context,
    original: &View,
    view: &View,
    writes: &[Write],
    jobs: &mut [Job],
) -> Staged<bool> {
    if marks::refuse(context, original, view, jobs)? {
        return Ok(true);
    }
    let deployments = Deployment::all(context, original, view, writes, jobs);
    let expansions = Expansions::new(context, view, deployments.iter().map(|it| &*it.first_job().origin));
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
            // The job was ended instead of waiting for answers. It cannot be checked, so redo the writes
            // without it.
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

/// A refusal means that the source cannot be rendered.
pub(super) fn render(context: &Context, source: &Source, view: &View) -> Result<Arc<Manifests>, Halt> {
    context.renders.get(&context.facts, &source.request(&context.facts, view)?)
}

fn unless_refused<T>(result: Result<T, Halt>) -> Result<Option<T>, Halt> {
    match result {
        Err(Halt::Stop(Stop { status: Status::Refused, .. })) => Ok(None),
        other => other.map(Some),
    }
}
