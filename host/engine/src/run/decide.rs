//! Choosing a tag for each place.

use std::collections::BTreeMap;
use std::sync::Arc;

use tagwright_facts::Need;

use super::gating::Gating;
use super::job::{Job, hold_incomplete_groups};
use super::{Staged, history, wait_for};
use crate::choose::{self, Choice, Chooser};
use crate::context::Context;
use crate::documents::Library;
use crate::problem::{self, Finding, Halt};
use crate::sandbox::Place;
use crate::{Version, workers};

pub(super) fn all(context: &Context, library: &Arc<Library>, gating: &Gating, jobs: &mut [Job]) -> Staged {
    hold_incomplete_groups(jobs);
    loop {
        let needs = workers::map(undecided(jobs), |mut unit| decide(context, library, &mut unit));
        let granted = gating.grant_wishes(context, library, jobs);
        wait_for(needs.into_iter().chain(granted.clone().err()))?;
        if granted == Ok(false) {
            break;
        }
    }
    hold_incomplete_groups(jobs);
    Ok(())
}

/// The open jobs, in the units that are decided at once: a group, or one job.
fn undecided(jobs: &mut [Job]) -> Vec<Vec<&mut Job>> {
    let (mut alone, mut groups) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
    for job in jobs.iter_mut().filter(|job| job.stop.is_none() && job.choices.is_empty()) {
        match job.group.clone() {
            Some(group) => groups.entry(group).or_default().push(job),
            None if job.is_left_out => {}
            None => alone.push(vec![job]),
        }
    }
    alone.into_iter().chain(groups.into_values()).collect()
}

fn decide(context: &Context, library: &Library, unit: &mut [&mut Job]) -> Vec<Need> {
    match choices(context, library, unit) {
        Ok(choices) => {
            let mut choices = choices.into_iter();
            for job in unit {
                let own = choices.by_ref().take(job.places().len()).collect();
                adopt(job, own);
            }
            Vec::new()
        }
        Err(halts) => unit
            .iter_mut()
            .zip(halts)
            .flat_map(|(job, halt)| Some(job.halt(context, halt?)))
            .flatten()
            .collect(),
    }
}

/// A choice for each place of each job, or else what halts each job.
fn choices(
    context: &Context,
    library: &Library,
    unit: &[&mut Job],
) -> Result<Vec<Choice>, Vec<Option<Halt>>> {
    let choosing = choose::each(unit.iter().map(|job| choosers(context, library, job)))?;
    let mut choosers: Vec<_> = choosing.into_iter().flatten().collect();
    if unit.iter().all(|job| job.group.is_none()) {
        return problem::all(choosers.iter_mut().map(choose::alone)).map_err(|halt| vec![Some(halt)]);
    }
    choose::together(&mut choosers).map_err(|halts| {
        let mut halts = halts.into_iter();
        let of_job = |job: &&mut Job| {
            let own: Vec<_> = halts.by_ref().take(job.places().len()).flatten().collect();
            problem::all(own.into_iter().map(Err::<(), _>)).err()
        };
        unit.iter().map(of_job).collect()
    })
}

fn choosers<'a>(context: &'a Context, library: &Library, job: &'a Job) -> Result<Vec<Chooser<'a>>, Halt> {
    let Some(strategy) = job.strategy.as_deref() else { return Ok(Vec::new()) };
    let written =
        problem::all(job.places().iter().map(|place| history::last_written(context, library, job, place)))?;
    let chooser = |(place, written): (&'a Place, Option<Version>)| {
        Chooser::new(context, &job.rule, (strategy, &job.gates), &place.version, written.as_ref())
    };
    problem::all(job.places().iter().zip(written).map(chooser))
        .map_err(|halt| choose::blame_settings_first(context, &job.rule, strategy, halt))
}

/// A held place holds the job, unless another place is updated; then it only warns.
fn adopt(job: &mut Job, mut choices: Vec<Choice>) {
    job.findings.extend(choices.iter_mut().flat_map(|choice| std::mem::take(&mut choice.findings)));
    for (place, choice) in job.places().iter().zip(&mut choices) {
        // A chart that prints only a digest has no room for the tag, so the same digest is no change.
        let is_same_image = |to: &Version| to.digest.is_some() && to.digest == place.version.digest;
        let is_digest_only = place.version.tag.is_none() && job.sources().iter().any(|it| it.owns(&place.id));
        if is_digest_only && choice.to.as_ref().is_ok_and(is_same_image) {
            choice.to = Ok(place.version.clone());
        }
    }
    job.choices = choices;
    let held = job
        .places()
        .iter()
        .zip(&job.choices)
        .filter_map(|(place, choice)| Some((place, choice.to.clone().err()?)));
    let mut holds: Vec<_> = held
        .map(|(place, mut hold)| {
            *hold.problem =
                hold.problem.clone().at(if job.places().len() > 1 { place.location.clone() } else { None });
            hold
        })
        .collect();
    if !holds.is_empty() && !job.has_changes() {
        job.end(holds.remove(0));
    }
    job.findings.extend(holds.into_iter().map(Finding::from));
}
