//! Setter comments in a resource that can be rendered, such as a HelmRelease.
//!
//! A comment asks for its own line, whatever else reads it. So the render need only show the tag.

use std::sync::Arc;

use tagwright_syntax::Code;

use super::{render, unverified};
use crate::context::Context;
use crate::documents::View;
use crate::problem::{Finding, Halt, Problem, Stop, all};
use crate::rendering::Manifests;
use crate::run::job::Job;
use crate::run::{Staged, wait_for};
use crate::sandbox::Policy;
use crate::workers;

/// Refuses the marked writes that do not show in the render. True if there were any.
pub(super) fn refuse(context: &Context, original: &View, view: &View, jobs: &mut [Job]) -> Staged<bool> {
    let marked = jobs.iter_mut().filter(|job| !job.rule.marks.is_empty() && job.has_changes());
    let outcomes = workers::map(marked, |job| {
        let needs = match check(context, original, view, job) {
            Ok(note) => {
                job.write_findings.get_or_insert_default().extend(note);
                Vec::new()
            }
            Err(halt) => job.halt(context, halt),
        };
        (needs, job.stop.is_some())
    });
    let any = outcomes.iter().any(|(_, is_refused)| *is_refused);
    wait_for(outcomes.into_iter().map(|(needs, _)| needs)).map(|()| any)
}

/// Ok: the note that there is no proof, if there is none.
fn check(context: &Context, original: &View, view: &View, job: &Job) -> Result<Option<Finding>, Halt> {
    let Some((place, _)) = job.changes().next() else { return Ok(None) };
    let before = match renders(context, original, job) {
        Err(Halt::Stop(why)) => return Ok(Some(unverified(&why, place))),
        before => before?,
    };
    // The comment may be about the chart's version, or about a variable that Flux fills in afterwards.
    let before = references(&before, job);
    if before.is_empty() || before.iter().any(|reference| reference.contains("${")) {
        return Ok(None);
    }
    let after = match renders(context, view, job) {
        Err(Halt::Stop(Stop { status, problem })) => {
            let message = format!("with its new version, {job} could not be deployed: {}", problem.message);
            return Err(Stop { status, problem: Box::new(Problem { message, ..*problem }) }.into());
        }
        after => references(&after?, job),
    };
    for (place, wish) in job.changes() {
        let parts = || wish.tag.iter().chain(&wish.digest);
        let showing = || after.iter().filter(|reference| parts().any(|part| reference.contains(part)));
        // A gate has passed the digest, and the tag alone may be another image by the time it is pulled.
        let passed = if job.gates.is_empty() { None } else { wish.digest.as_ref() };
        if let Some(bare) = passed.and_then(|digest| showing().find(|reference| !reference.contains(digest)))
        {
            let message =
                format!("after writing {wish}, {} would render {bare} without that digest", job.origin.id);
            let help = "mark a value that the chart reads as the digest of every use with `:digest`";
            return Err(Problem::new(Code::Shadowed, message)
                .help(help)
                .at(place.location.clone())
                .refused()
                .into());
        }
        if showing().next().is_none() {
            let (id, shown) = (&job.origin.id, after.first().map_or("nothing", String::as_str));
            let message =
                format!("after writing {wish} at the setter comment, {id} would still render {shown}");
            let help = "move the comment to the value that sets the image, or remove what overrides it";
            return Err(Problem::new(Code::Shadowed, message)
                .help(help)
                .at(place.location.clone())
                .refused()
                .into());
        }
    }
    Ok(None)
}

/// As the writer of the resource's own kind declares them.
fn renders(context: &Context, view: &View, job: &Job) -> Result<Vec<Arc<Manifests>>, Halt> {
    let writers = context.catalog.special_writers_for(&job.origin.id.group_kind());
    let declare = |writer: &Policy| writer.declare(context, view, job.target(&job.origin.subject));
    let Ok((_, declared)) = writers.ask(declare) else { return Ok(Vec::new()) };
    all(declared?.sources.iter().map(|source| render(context, source, view)))
}

fn references(renders: &[Arc<Manifests>], job: &Job) -> Vec<String> {
    let uses = renders.iter().flat_map(|it| it.uses_of(&job.rule.image.name));
    uses.map(|found| found.reference.clone()).collect()
}
