//! Promotion: only what an earlier stage runs in health.

mod soak;
mod stage;
mod status;
mod steps;
#[cfg(test)]
mod tests;

use jiff::Timestamp;
use tagwright_guest::gate::{Query, Verdict, Version, registry};
use tagwright_guest::syntax::duration;
use tagwright_guest::{Code, Problem, Rule, Stop, host};

use crate::stage::Stage;

tagwright_guest::gate!(check, name = "after", summary = "Only what the stage in `after` runs in health");

const KEY: &str = "after";

/// What may be taken from a stage.
struct Promoted {
    /// The latest last.
    versions: Vec<Version>,
    /// The versions that are still soaking, each with the time at which it will be done.
    soaking: Vec<(Version, i64)>,
}

impl Promoted {
    fn running_in(stage: &Stage) -> Self {
        Self { versions: stage.healthy().map(|it| it.version.clone()).collect(), soaking: Vec::new() }
    }
}

fn check(query: &Query) -> Result<Vec<Verdict>, Stop> {
    let soak = soak_time(&query.rule)?;
    let mut verdicts = match query.rule.get(KEY) {
        Some(stage) => follow(query, stage, soak)?,
        None => query.each(|_| Verdict::Pass),
    };
    steps::narrow(query, &mut verdicts);
    Ok(verdicts)
}

/// The verdicts of the stage that `after` names.
fn follow(query: &Query, stage: &str, soak: Option<i64>) -> Result<Vec<Verdict>, Problem> {
    let stage = match Stage::find(&query.rule, stage, soak.is_some())? {
        Ok(stage) => stage,
        Err(problem) => {
            // A misspelled name should not go unnoticed until there is something to promote.
            host::warn(problem.clone());
            return Ok(query.each(|_| Verdict::Wait { problem: problem.clone(), until: None }));
        }
    };
    let promoted = match soak {
        Some(goal) => soak::promoted(&stage, goal, query.current.as_ref()),
        None => Promoted::running_in(&stage),
    };
    Ok(query.each(|candidate| {
        judge(query, &promoted, candidate)
            .unwrap_or_else(|why| wait(query, &stage, &promoted, candidate, why))
    }))
}

/// In milliseconds. None: a version need not soak.
fn soak_time(rule: &Rule) -> Result<Option<i64>, Problem> {
    let Some(text) = rule.get("soak") else { return Ok(None) };
    if rule.get(KEY).is_none() {
        return Err(Problem::invalid_setting("soak", "`soak` names no stage to soak in")
            .help("add `after`, or use `min-age` for the age of an image"));
    }
    let time = duration::parse(text).and_then(|it| i64::try_from(it.as_millis()).ok());
    let invalid =
        || Problem::invalid_setting("soak", format!("`soak` cannot be `{text}`")).help(duration::HELP);
    Ok(Some(time.ok_or_else(invalid)?).filter(|time| *time > 0))
}

/// Err: it waits, with the reason if the stage does run its tag.
fn judge(query: &Query, promoted: &Promoted, candidate: &Version) -> Result<Verdict, Option<&'static str>> {
    let fits = |it: &&Version| {
        it.tag == candidate.tag
            && it.digest.as_ref().zip(candidate.digest.as_ref()).is_none_or(|(a, b)| a == b)
    };
    let version = promoted.versions.iter().rfind(fits).ok_or(None)?;
    let pinned =
        query.current.as_ref().filter(|current| current.tag == candidate.tag && current.digest.is_some());
    match &version.digest {
        None if pinned.is_some() => Err(Some("without a digest, so it is not known which image that is")),
        None => Ok(Verdict::Pass),
        Some(_) if pinned == Some(version) => Err(None),
        Some(digest) => match registry::digests([version.to_string().as_str()]).pop().flatten() {
            Some(_) => Ok(Verdict::Pin(digest.clone())),
            None => Err(Some("with a digest that the registry no longer has")),
        },
    }
}

fn wait(
    query: &Query,
    stage: &Stage,
    promoted: &Promoted,
    candidate: &Version,
    why: Option<&str>,
) -> Verdict {
    let (tag, name) = (&candidate.tag, &stage.name);
    let soaking = promoted.soaking.iter().find(|(it, _)| it.tag == *tag).or(promoted.soaking.last());
    let message = match (why, soaking) {
        (Some(why), _) => format!("{name} runs {tag} {why}"),
        (None, Some((version, end))) => {
            let end = Timestamp::from_millisecond(*end).unwrap_or(Timestamp::MAX).strftime("%F %H:%M UTC");
            match version.tag == *tag {
                true => format!("{tag} soaks in {name} until {end}"),
                false => {
                    format!("{tag} is not promoted: {name} runs {}, which soaks until {end}", version.tag)
                }
            }
        }
        (None, None) => format!("{tag} is not promoted: {stage}"),
    };
    let help = match soaking {
        Some(_)
            if host::context("delivery").as_deref() == Some("files")
                && stage.healthy().any(|it| it.since.is_none()) =>
        {
            "wait; no commit or status dates it, so keep the state folder from run to run"
        }
        Some(_) => "wait, or lower `soak`",
        None if stage.healthy().any(|it| Some(&it.version) == query.current.as_ref()) => {
            "it follows once that stage runs it in health; for that, the stage needs a value of its own and no `after` that leads back"
        }
        None => "it follows once that stage runs it in health",
    };
    let problem = Problem::new(Code::NotPromoted, message).help(help).setting(KEY);
    Verdict::Wait { problem, until: promoted.soaking.iter().map(|(_, end)| *end).min() }
}
