//! Where the source of a new version is, for those who review the change.

use tagwright_facts::Need;
use tagwright_syntax::settings::Key;

use super::job::Job;
use super::{Staged, wait_for};
use crate::context::Context;

const SOURCE: &str = "org.opencontainers.image.source";
const LONGEST: usize = 500;

/// Asks for the details of each chosen image, if somebody will read its link. Nothing depends on the answers.
pub(super) fn fetch(context: &Context, jobs: &[Job]) -> Staged {
    let is_read = |job: &&Job| {
        !job.rule.is_chart() && (context.options.links || job.rule.get(Key::PullRequest).is_some())
    };
    let need = |job: &Job| Some(Need::Build(job.rule.image.clone(), job.changes().next()?.1.tag.clone()?));
    let is_open = |need: &Need| !context.facts.answers(need) && !context.facts.is_pending(need);
    wait_for([jobs.iter().filter(is_read).filter_map(need).filter(is_open).collect()])
}

/// None unless it is a plain URL of the web, which is safe to put in a link.
pub(super) fn of(context: &Context, job: &Job) -> Option<String> {
    let (_, to) = job.changes().next()?;
    let build =
        to.tag.as_ref().and_then(|tag| context.facts.build(&job.rule.image, tag)?.as_ref().ok()?.as_ref());
    let labelled = build.and_then(|build| build.labels.get(SOURCE).or(build.annotations.get(SOURCE)));
    let is_plain = |url: &&String| {
        let rest = url.strip_prefix("https://").or(url.strip_prefix("http://")).unwrap_or_default();
        (1..LONGEST).contains(&rest.len())
            && rest.chars().all(|c| c.is_ascii_alphanumeric() || "-._~:/?#=&%+".contains(c))
    };
    job.link.iter().chain(labelled).find(is_plain).cloned()
}
