//! Places in the inputs that a kustomization among them overrides.
//!
//! Each place is given a unique probe tag, and a kustomize build shows which of those tags survive.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use serde_json::Value;
use tagwright_syntax::Code;
use tagwright_syntax::Reference;

use super::patched::is_read_whole;
use super::{Output, build};
use crate::context::Context;
use crate::documents::{Library, Location, Resource};
use crate::overlays::{ENTRIES, Root, Step, Substitutes};
use crate::problem::{Problem, Stop};
use crate::run::Staged;
use crate::run::job::Job;

/// A place in its job's own input.
struct Probe {
    job: usize,
    location: Location,
    /// The last part of the image's name.
    image: String,
    /// What it is given. None: it cannot be edited.
    tag: Option<String>,
}

/// What the roots do to one job.
#[derive(Default)]
struct Verdict<'a> {
    hidden_by: Option<&'a Step>,
    /// Whether some root deploys a place as it is written.
    shows: bool,
    /// Why a root that may matter could not be built.
    unproved: Option<(&'a Step, &'a Stop)>,
}

pub(super) fn all(context: &Context, library: &Library, jobs: &mut [&mut Job]) -> Staged {
    let (probes, substitutes) = probes(library, jobs);
    let matters = |input, step: &Step| {
        let may_set = |Probe { image, location, .. }: &Probe| {
            step.is_patch() && !location.pointer.starts_with(ENTRIES)
                || step.seems_to_set(image, &location.pointer)
        };
        !step.only_annotates() && probes.get(&input).is_some_and(|probes| probes.iter().any(may_set))
    };
    let is_changing = |root: &Root| root.reached.values().any(|steps| !steps.is_empty());
    let (changing, others): (Vec<_>, Vec<_>) =
        library.overlays().roots(library, &matters).into_iter().partition(is_changing);
    let outputs = build(context, library, &changing, &substitutes)?;

    let mut verdicts = BTreeMap::<_, Verdict>::new();
    let built = changing.iter().zip(outputs.iter().map(Some));
    for (root, output) in built.chain(others.iter().map(|root| (root, None))) {
        for (input, steps) in &root.reached {
            let (Some(probes), Some(resource)) = (probes.get(input), library.resource(*input)) else {
                continue;
            };
            for probe in probes {
                let verdict = verdicts.entry(probe.job).or_default();
                let suspect =
                    steps.iter().rfind(|step| step.seems_to_set(&probe.image, &probe.location.pointer));
                let survives = match (output, &probe.tag) {
                    (Some(Ok(output)), Some(tag)) => {
                        survives(context, root, (*input, resource), probe, tag, output)
                    }
                    _ => Some(suspect.is_none()),
                };
                verdict.shows |= survives == Some(true);
                if survives == Some(false) {
                    verdict.hidden_by = verdict.hidden_by.or(suspect.or(steps.last()).copied());
                } else if let (Some(Err(why)), Some(step)) = (output, steps.first()) {
                    verdict.unproved = Some((step, why));
                }
            }
        }
    }
    let marked = marked_files(jobs);
    for (index, job) in jobs.iter_mut().enumerate() {
        judge(job, &verdicts.remove(&index).unwrap_or_default(), &marked);
        require_no_doubt(library, job);
    }
    Ok(())
}

/// The places by their input, and the documents with a tag of its own at each.
fn probes(library: &Library, jobs: &[&mut Job]) -> (HashMap<u32, Vec<Probe>>, Substitutes) {
    let (mut probes, mut substitutes) = (HashMap::<_, Vec<_>>::new(), Substitutes::new());
    let mut tags = HashMap::<&Location, Option<String>>::new();
    for (index, job) in jobs
        .iter()
        .enumerate()
        .filter(|(_, job)| job.stop.is_none() && !job.is_left_out && !is_discovered(job))
    {
        let Some(resource) = library.resource(job.origin.input) else { continue };
        let image = job.rule.image.name.rsplit('/').next().unwrap_or_default();
        for place in job.places() {
            let Some(location) = place.location.as_ref().filter(|location| resource.holds(location)) else {
                continue;
            };
            let tag = format!("0.0.0-probe-{}-", tags.len());
            let tag = tags.entry(location).or_insert_with(|| {
                let source = library.source(&location.document.file)?;
                let document = substitutes
                    .get(&location.document)
                    .or_else(|| source.document(location.document.index))?;
                let old = document.get(&location.pointer, &location.inner).ok().flatten().map(|it| it.value);
                let new = with_tag(old.as_ref().and_then(Value::as_str).unwrap_or_default(), image, &tag);
                substitutes.insert(
                    location.document.clone(),
                    document.set(&location.pointer, &location.inner, &new.into()).ok()?,
                );
                Some(tag)
            });
            let probe =
                Probe { job: index, location: location.clone(), image: image.to_owned(), tag: tag.clone() };
            probes.entry(job.origin.input).or_default().push(probe);
        }
    }
    (probes, substitutes)
}

/// Puts `tag` into a value. An image reference keeps its name, since `images` entries match by name.
fn with_tag(old: &str, image: &str, tag: &str) -> String {
    match Reference::parse(old).ok().filter(|it| it.name().ends_with(image)) {
        Some(reference) => format!("{}:{tag}", reference.name()),
        None => tag.to_owned(),
    }
}

/// None: the root does not deploy the resource.
fn survives(
    context: &Context,
    root: &Root,
    (input, resource): (u32, &Resource),
    probe: &Probe,
    tag: &str,
    output: &Output,
) -> Option<bool> {
    let Some(deployed) = output.by_input.get(&input) else {
        return root.has_step_in(&resource.location.document).then(|| output.text.contains(tag));
    };
    // A writer that sees the patched resource means the same pointer there.
    let within = if is_read_whole(context, resource) {
        probe.location.pointer.strip_prefix(&resource.location.pointer)
    } else {
        None
    };
    let within = within.map_or("", |pointer| pointer.split_once("/-").map_or(pointer, |(list, _)| list));
    Some(
        deployed.iter().all(|json| json.pointer(within).is_some_and(|value| value.to_string().contains(tag))),
    )
}

/// Each image with the files whose setter comments name it.
fn marked_files(jobs: &[&mut Job]) -> HashSet<(String, Arc<str>)> {
    let marked = jobs.iter().filter(|job| !job.rule.marks.is_empty());
    marked.map(|job| (job.rule.image.name.clone(), job.origin.root.document.file.clone())).collect()
}

fn judge(job: &mut Job, verdict: &Verdict, marked: &HashSet<(String, Arc<str>)>) {
    if let Some(step) = verdict.hidden_by {
        // A setter comment asks for its own line to be written. So its job is refused only if no root deploys
        // that value, and the overriding file has no setter comment for the image.
        let file = &step.document.as_ref().unwrap_or(&step.at.document).file;
        let is_marked_too = marked.contains(&(job.rule.image.name.clone(), file.clone()));
        if job.rule.marks.is_empty() || !(verdict.shows || is_marked_too) {
            let message = format!(
                "{step} decides the version of {} in {}, so a write there would not be deployed",
                job.rule.image.name, job.origin.id
            );
            let help = "put the rule where the tag is decided: in a setter comment there, or on the Application or \
 Flux Kustomization that deploys it";
            job.end(Problem::new(Code::Shadowed, message).help(help).at(Some(step.at.clone())).refused());
        }
    } else if verdict.unproved.is_some_and(|(_, why)| why.is_pending()) {
        job.end(Stop::pending());
    } else if let Some((step, why)) = verdict.unproved
        && job.rule.marks.is_empty()
    {
        let message = format!("the effect of {step} is not verified: {}", why.problem.message);
        let problem = Problem::new(Code::Unverified, message).help(&why.problem.help);
        job.findings.push(problem.at(Some(step.at.clone())).note());
    }
}

/// Refuses a job if it is unknown how its resource is deployed, and that could affect its settings or which
/// other files are written. Places inside the resource are safe, as they were just probed.
fn require_no_doubt(library: &Library, job: &mut Job) {
    let Some(resource) = library.resource(job.origin.input) else { return };
    if !job.rule.marks.is_empty() {
        return;
    }
    let Some(doubt) = &resource.patched.doubt else { return };
    let mut locations = job.places().iter().map(|place| place.location.as_ref());
    if doubt.is_about_settings
        || !is_discovered(job)
            && !locations.all(|location| location.is_some_and(|location| resource.holds(location)))
    {
        job.end(doubt.stop.clone());
    } else if job.stop.as_ref().is_some_and(|stop| stop.problem.code == Code::ImageNotFound) {
        // A patch may be what names the image.
        job.stop = Some(doubt.stop.clone());
    }
}

/// Discovery has left out the versions that are overridden.
fn is_discovered(job: &Job) -> bool {
    job.listed.as_ref().is_some_and(|listed| listed.is_discovered)
}
