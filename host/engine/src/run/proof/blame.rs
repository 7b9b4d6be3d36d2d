//! Which writes are at fault when a render does not change as decided, and what to tell their owners.

use tagwright_syntax::Code;
use tagwright_syntax::settings::Key;

use super::deployment::Deployment;
use crate::RenderedChange;
use crate::documents::View;
use crate::problem::{Halt, Problem, Stop, all};
use crate::rendering::Flaw;
use crate::run::expansions::Expansions;
use crate::run::job::Job;
use crate::run::writes::Write;

pub(super) enum Verdict {
    /// The rendered changes, each with its job.
    Proved(Vec<(usize, RenderedChange)>),
    Refused(Vec<(usize, Stop)>),
}

/// Err: the needs of the check.
pub(super) fn judge(
    deployment: &Deployment<'_>,
    view: &View,
    expansions: &Expansions,
) -> Result<Verdict, Halt> {
    let mut comparison = match deployment.compare(view, expansions) {
        Ok(comparison) => comparison.unwrap_or_default(),
        // It broke a limit even unchanged, so no write that reaches it can be proved.
        Err(Halt::Stop(stop)) => {
            let writers = deployment.suspects().concat().into_iter().map(|write| write.job);
            let jobs = writers.chain(deployment.members.iter().copied());
            return Ok(Verdict::Refused(jobs.map(|job| (job, stop.clone())).collect()));
        }
        Err(needs) => return Err(needs),
    };
    // An image without a rule may change only through writes whose rules set `shared`.
    let is_any_shared = deployment.suspects().concat().iter().any(|write| is_shared(deployment, write));
    if is_any_shared && comparison.flaws.iter().any(is_unruled) {
        let others = deployment.suspects().concat().into_iter().filter(|write| !is_shared(deployment, write));
        if all(others.map(|write| harm_alone(deployment, write)))?.iter().all(Option::is_none) {
            comparison.flaws.retain(|flaw| !is_unruled(flaw));
        }
    }
    if comparison.flaws.is_empty() {
        return Ok(Verdict::Proved(comparison.changes));
    }
    let culprits = match comparison.flaws.iter().find(|flaw| is_harm(flaw)) {
        Some(harm) => harmful_writes(deployment, harm)?,
        None => comparison.flaws.into_iter().rev().filter_map(with_its_job).collect(),
    };
    let refusal =
        |(index, flaw): (usize, Flaw)| Some((index, refusal(deployment, deployment.jobs.get(index)?, &flaw)));
    Ok(Verdict::Refused(culprits.into_iter().filter_map(refusal).collect()))
}

/// A write that merely has no effect needs no search: its job is known.
fn is_harm(flaw: &Flaw) -> bool {
    !matches!(flaw, Flaw::Stays { .. })
}

fn is_unruled(flaw: &Flaw) -> bool {
    matches!(flaw, Flaw::Moves { job: None, .. })
}

fn is_shared(deployment: &Deployment<'_>, write: &Write) -> bool {
    deployment.jobs.get(write.job).is_some_and(|job| job.rule.is_on(Key::Shared))
}

fn with_its_job(flaw: Flaw) -> Option<(usize, Flaw)> {
    let Flaw::Stays { job, .. } = flaw else { return None };
    Some((job, flaw))
}

/// Renders the suspects one by one, so that one image's fault does not stop the others.
fn harmful_writes(deployment: &Deployment<'_>, harm: &Flaw) -> Result<Vec<(usize, Flaw)>, Halt> {
    let suspects = deployment.suspects();
    let everyone = suspects.concat();
    if everyone.len() > 1 {
        for writes in suspects.iter() {
            let alone = all(writes.iter().map(|write| harm_alone(deployment, write)))?;
            if alone.iter().any(Option::is_some) {
                return Ok(alone.into_iter().flatten().collect());
            }
        }
    }
    Ok(everyone.iter().map(|write| (write.job, harm.clone())).collect())
}

fn harm_alone(deployment: &Deployment<'_>, write: &Write) -> Result<Option<(usize, Flaw)>, Halt> {
    // Edits that build on another write cannot be tried without it.
    let Ok(view) = deployment.original.with(&write.edits) else { return Ok(None) };
    let expansions =
        Expansions::new(deployment.context, &view, [&*deployment.first_job().origin].into_iter());
    let flaws = deployment.compare(&view, &expansions)?.unwrap_or_default().flaws;
    let counts = |flaw: &Flaw| is_harm(flaw) && !(is_unruled(flaw) && is_shared(deployment, write));
    Ok(flaws.into_iter().find(counts).map(|flaw| (write.job, flaw)))
}

fn refusal(deployment: &Deployment<'_>, job: &Job, flaw: &Flaw) -> Stop {
    let Some((place, wish)) = job.changes().next() else {
        return Problem::new(Code::ConflictingUpdates, format!("{job} cannot be written")).refused();
    };
    let (tool, subject) = (deployment.tool(), &deployment.first_job().origin.id);
    let shown = |reference: &Option<String>| reference.clone().unwrap_or_else(|| "nothing".to_owned());
    let own_key = "give the image a value of its own; `tagwright plan --explain` shows what sets it now";
    let mut problem = match flaw {
        Flaw::Stays { wish, shown: Some(RenderedChange { resource, field, before, .. }), .. } => {
            let message = format!(
                "after writing {wish}, {tool} would still render {} at {field} of {resource}",
                shown(before)
            );
            Problem::new(Code::Shadowed, message)
                .help("set that use of the image from the same value, or leave it to another alias")
        }
        Flaw::Stays { wish, shown: None, .. } => Problem::new(
            Code::Shadowed,
            format!("writing {wish} would have no effect on what {tool} renders"),
        )
        .help(
            "if the rule names a key, as with `helm.image-tag`, remove that setting to have the right key found",
        ),
        Flaw::Moves { job: owner, change: RenderedChange { resource, field, before, after } } => {
            let effect = format!(
                "{tool} would render {} in place of {} at {field} of {resource}",
                shown(after),
                shown(before)
            );
            match owner.and_then(|owner| deployment.jobs.get(owner)) {
                Some(owner) if std::ptr::eq(owner, job) => {
                    Problem::new(Code::Shadowed, format!("{job} wants {wish}, but {effect}")).help(own_key)
                }
                Some(owner) => {
                    let message = format!("{job} wants {wish}, but it shares a value with {owner}: {effect}");
                    Problem::new(Code::ConflictingUpdates, message)
                        .help(job.how_to_part_from(owner))
                }
                None => {
                    let effect = format!("that would change another image of {subject}: {effect}");
                    let way_out = "give the image a value of its own, or list both and give them the same `group`";
                    *job.moves_another(&effect, way_out, None).problem
                }
            }
        }
        Flaw::Breaks(why) => {
            let help = format!(
                "update the chart or its values for this version, or leave it out with `{}`",
                job.rule.annotation("ignore-tags")
            );
            Problem::new(Code::RenderBroken, format!("with {wish}, {subject} could not be deployed: {why}"))
                .help(help)
        }
    };
    if problem.code != Code::ConflictingUpdates
        && tool == "helm"
        && wish.digest.is_some()
        && place.version.digest.is_none()
    {
        let key = job.rule.annotation("helm.image-digest");
        problem.help = format!(
            "if the source cannot take a digest with its tag, give it a value for one, and name that with `{key}`; else {}",
            problem.help
        );
    }
    problem.message.extend(deployment.overlay().map(|root| format!(", as {root} deploys it")));
    problem.at(place.location.clone()).refused()
}
