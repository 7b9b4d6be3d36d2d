//! One job's write, and the writer's own check that it takes effect.

use std::collections::HashMap;

use tagwright_syntax::Code;
use tagwright_syntax::settings::Key;

use super::expand::Subjects;
use super::job::Job;
use super::{aliases, siblings};
use crate::Version;
use crate::context::Context;
use crate::documents::{Edit, Edits, Library, Location, Reads, View};
use crate::grants::{check_chart_edits, check_edits};
use crate::problem::{Finding, Halt, Problem, Stop};
use crate::sandbox::{Called, Change, Place, Policy};

/// The edits that a writer proposes for a job.
pub(super) struct Proposal {
    pub(super) edits: Vec<Edit>,
    pub(super) findings: Vec<Finding>,
    /// The places before the edits. None: they are as the job was first located.
    relocated: Option<Called<Vec<Place>>>,
    /// Whether another job shares every value, and has written it.
    is_written: bool,
}

/// A write that showed the decided values.
pub(super) struct Attempt {
    pub(super) proposal: Proposal,
    pub(super) trial: Edits,
    /// What the writer read when it last confirmed that the places show the decided versions.
    pub(super) checked: Reads,
    /// The values of other images that follow it through a YAML alias.
    pub(super) followers: Vec<Location>,
}

/// A place that does not show what was decided for it.
pub(super) struct Mismatch<'a> {
    pub(super) place: Option<&'a Place>,
    /// What is there instead, if the place can still be found.
    pub(super) found: Option<Place>,
}

/// Writes a job's changes on top of `view`, and checks them.
pub(super) fn attempt(context: &Context, view: &View, job: &Job) -> Result<Attempt, Halt> {
    let mut proposal = propose(context, view, job)?;
    let edited = view.with(&proposal.edits)?;
    let alone =
        siblings::traced(view, job).map(|_| View::new(&view.library).with(&proposal.edits)).transpose()?;
    let checked = match proposal.is_written {
        true => require_wishes(job, proposal.before(job)?)?,
        false => check(context, &edited, alone.as_ref().unwrap_or(&edited), job)?,
    };
    let followers = aliases::followers(job, view, &edited, &proposal.edits, &mut proposal.findings);
    Ok(Attempt { proposal, trial: edited.into_trial(), checked, followers })
}

/// Asks a job's writer for the edits that make its changes on top of `view`.
pub(super) fn propose<'a>(context: &Context, view: &View, job: &'a Job) -> Result<Proposal, Halt> {
    let (Some(writer), Some(located)) = (&job.writer, &job.located) else { return Err(lost(job).into()) };
    let target = job.target(&job.origin.subject);
    let relocated =
        if located.reads.hold_in(view) { None } else { Some(job.locate(context, view, target.subject)?) };
    let before = relocated.as_ref().unwrap_or(located);
    let change = |(place, to): (&'a Place, &'a Version)| {
        let now = || before.value.iter().find(|now| now.id == place.id && now.version != *to);
        // A render shows the source as it was, so such a place is as it was first located.
        job.is_proved_by_render(&place.id).then_some(place).or_else(now).map(|place| Change { place, to })
    };
    let changes: Vec<_> = job.changes().filter_map(change).collect();
    let is_written = changes.is_empty();
    let written = if is_written {
        Called::default()
    } else if siblings::traced(view, job).is_some() {
        job.trace.written(|| writer.write(context, &View::new(&view.library), target, &changes))?
    } else {
        writer.write(context, view, target, &changes)?
    };
    require_generator_kept(&view.library, job, writer, &written.value)?;
    if let Some(tenant) = &job.rule.tenant {
        let versions: Vec<_> = job.changes().map(|(place, to)| (&place.version, to)).collect();
        let chosen: Vec<_> = versions.iter().map(|(_, to)| *to).collect();
        match job.rule.is_chart() {
            true => check_chart_edits(tenant, &versions, view, &written.value)?,
            false => {
                check_edits(tenant, &job.rule.image.name, &chosen, view, &written.reads, &written.value)?
            }
        }
    }
    Ok(Proposal { edits: written.value, findings: written.findings, relocated, is_written })
}

/// Only the writer that generates a resource knows what its generator would put back, or hand on to others.
fn require_generator_kept(library: &Library, job: &Job, writer: &Policy, edits: &[Edit]) -> Result<(), Stop> {
    let (origin, name) = (&job.origin, &writer.id.name);
    let is_guest = job.rule.get(Key::Writer).is_none()
        && writer.says("kind", &origin.id.group_kind())
        && origin.generating_writer(library).is_some_and(|it| it.id.name != *name);
    let Some(lineage) = origin.lineage.as_ref().filter(|_| is_guest) else { return Ok(()) };
    let inputs = [origin.input, lineage.generator].into_iter().chain(lineage.twin);
    let holders: Vec<_> = inputs.filter_map(|input| library.resource(input)).collect();
    let Some(edit) = edits.iter().find(|edit| holders.iter().any(|it| it.holds(&edit.location))) else {
        return Ok(());
    };
    let message = format!("{} is generated, and the writer `{name}` does not know from what", origin.id);
    let help = format!(
        "keep the version in a file that it reads; if this edit is safe, add `{}: {name}`",
        job.rule.annotation("writer")
    );
    Err(Problem::new(Code::Unwritable, message).help(help).at(Some(edit.location.clone())).refused())
}

impl Proposal {
    /// The places that it was made for.
    pub(super) fn before<'a>(&'a self, job: &'a Job) -> Result<&'a Called<Vec<Place>>, Stop> {
        self.relocated.as_ref().or(job.located.as_ref()).ok_or_else(|| lost(job))
    }

    /// Whether the edits only replace the old version with the new one, at each place's winning location. If
    /// so, parsing the edited document is proof enough, and the writer need not locate the places again.
    pub(super) fn only_replaces_versions(&self, job: &Job, before: &View) -> bool {
        let replaces = |(place, to): (&Place, &Version)| {
            let edit = self.edits.iter().find(|edit| Some(&edit.location) == place.location.as_ref())?;
            // Nothing parses a text file, so its writer must read it again.
            let Location { document, pointer, inner } = edit.as_text().is_none().then_some(&edit.location)?;
            let (old, new) =
                (before.document(document)?.text(pointer, inner)?, edit.value.as_ref()?.as_str()?);
            let name =
                new.strip_suffix(&to.to_string()).filter(|name| name.is_empty() || name.ends_with(':'))?;
            let decides = place.layers.is_empty()
                || place.layers.iter().any(|it| it.wins && it.location == place.location);
            Some(decides && place.version != *to && old == format!("{name}{}", place.version))
        };
        self.relocated.is_none()
            && job.origin.lineage.is_none()
            && self.edits.len() == job.places().len()
            && self
                .edits
                .iter()
                .all(|edit| job.places().iter().any(|place| place.location.as_ref() == Some(&edit.location)))
            && job.wishes().all(|wish| replaces(wish) == Some(true))
    }
}

/// Locates a job again in an edited view, where each place must show what was decided. Ok: what that read.
pub(super) fn check(context: &Context, view: &View, to_expand: &View, job: &Job) -> Result<Reads, Halt> {
    require_wishes(job, &locate_after(context, view, to_expand, job)?)
}

fn require_wishes(job: &Job, found: &Called<Vec<Place>>) -> Result<Reads, Halt> {
    match mismatch(job, &found.value) {
        Some(mismatch) => Err(no_effect(job, &mismatch).into()),
        None => Ok(found.reads.clone()),
    }
}

/// Locates a job after its edits. Expanding the generator again for every job would take quadratic time, so
/// that is left to the run's last check, unless the old subject does not show the change.
fn locate_after(
    context: &Context,
    view: &View,
    to_expand: &View,
    job: &Job,
) -> Result<Called<Vec<Place>>, Halt> {
    let after = job.locate(context, view, &job.origin.subject);
    let is_settled = match &after {
        Ok(after) => mismatch(job, &after.value).is_none(),
        Err(halt) => matches!(halt, Halt::Needs(_)),
    };
    let Some(lineage) = job.origin.lineage.as_ref() else { return after };
    if is_settled {
        return after;
    }
    let subjects = Subjects::expand(context, to_expand, lineage)?;
    let subject = subjects.find(&job.origin).ok_or_else(|| lost(job))?;
    job.locate(context, view, &subject)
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
        let problem = Problem::new(Code::ConflictingUpdates, message)
            .help("give each use of the image a value of its own");
        return problem.at(found.location.clone()).refused();
    };
    let winner = found.layers.iter().find(|layer| layer.wins);
    let from = winner.map(|layer| format!(", from {}", layer.name)).unwrap_or_default();
    Problem::new(
        Code::Shadowed,
        format!("writing {wish} would have no effect: {} would show {shown}{from}", found.id),
    )
    .help("`tagwright plan --explain` shows which layer wins; write there, or remove the value from it")
    .at(winner.and_then(|layer| layer.location.clone()).or_else(|| found.location.clone()))
    .refused()
}

fn lost(job: &Job) -> Stop {
    Problem::new(Code::Unwritable, format!("after the change, the place of {job} could not be found again"))
        .help("give the tag a value of its own, which nothing else depends on")
        .refused()
}
