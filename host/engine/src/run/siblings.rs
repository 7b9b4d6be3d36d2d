//! Checks that a write to a parent's values changes no other child, unless that child wants the same edit.
//!
//! Each such write is made and rendered on the documents as they were read. If the writes built on each
//! other, each would have to wait a round for the render of the one before.

use std::collections::{HashMap, HashSet};
use std::sync::OnceLock;

use tagwright_syntax::pointer;
use tagwright_syntax::settings::Key;

use super::expand::{Lineage, Subjects};
use super::job::Job;
use super::parents::Parent;
use super::writes::Write;
use super::{Staged, wait_for};
use crate::context::Context;
use crate::documents::{Edit, Location, View};
use crate::problem::{Halt, Stop, all};
use crate::sandbox::Called;
use crate::{ResourceId, workers};

/// What is known of such a write. It depends on no other, so it holds for every later round and pass.
#[derive(Default)]
pub(super) struct Trace {
    written: OnceLock<Called<Vec<Edit>>>,
    moved: OnceLock<Moved>,
}

/// The resources that a write changes, each with its parent.
type Moved = Vec<(u32, ResourceId)>;

impl Trace {
    pub(super) fn written(
        &self,
        write: impl FnOnce() -> Result<Called<Vec<Edit>>, Halt>,
    ) -> Result<Called<Vec<Edit>>, Halt> {
        once(&self.written, write).cloned()
    }
}

fn once<T>(cell: &OnceLock<T>, make: impl FnOnce() -> Result<T, Halt>) -> Result<&T, Halt> {
    match cell.get() {
        Some(known) => Ok(known),
        None => make().map(|made| cell.get_or_init(|| made)),
    }
}

/// The lineage of a job that changes what a parent renders. Its writer puts such a place in the parent.
pub(super) fn traced<'a>(view: &View, job: &'a Job) -> Option<&'a Lineage> {
    let lineage = job.origin.lineage.as_ref().filter(|lineage| lineage.is_child)?;
    let parent = &view.library.resource(lineage.generator)?.location;
    let is_in_parent = |location: &Location| {
        location.document == parent.document && pointer::under(&location.pointer, &parent.pointer).is_some()
    };
    job.changes().any(|(place, _)| place.location.as_ref().is_some_and(is_in_parent)).then_some(lineage)
}

/// Refuses each write that changes a sibling for which the same edit is not made. True if there were any.
pub(super) fn refuse(context: &Context, original: &View, writes: &[Write], jobs: &mut [Job]) -> Staged<bool> {
    let traced = writes.iter().filter_map(|write| {
        let job = jobs.get(write.job)?;
        Some((write, job, traced(original, job)?))
    });
    let (mut parents, mut edits) = (HashMap::new(), HashMap::<_, Vec<&Edit>>::new());
    for (write, _, lineage) in traced.clone() {
        parents.extend(reached(write, lineage).map(|parent| (parent.input, parent)));
        edits.entry((lineage.generator, lineage.id.as_ref())).or_default().extend(&write.edits);
    }
    let expand = |view: &View, parent: &Parent| Subjects::of(context, view, &parent.writer, parent.input);
    let before = workers::map(parents, |(input, parent)| (input, expand(original, parent)));
    let before: HashMap<_, _> = before.into_iter().collect();

    let is_own = |job: &&Job| job.origin.subject.metadata.is_none() && !job.sources().is_empty();
    let with_own_proof: HashSet<_> = jobs.iter().filter(is_own).map(|job| job.origin.input).collect();

    let moved = |write: &Write, parent: &Parent| -> Result<Moved, Halt> {
        let Some(before) = before.get(&parent.input) else { return Ok(Vec::new()) };
        let after = expand(&original.with(&write.edits)?, parent)?;
        let before = before.as_ref().map_err(Halt::clone)?;
        let is_proved = with_own_proof.contains(&parent.input);
        let [old, new] = [before, &after].map(|it| beside_children(it, parent, is_proved));
        let (old, new) = (old?, new?);
        let others = old.symmetric_difference(&new).map(|(id, _)| id);
        Ok(before.changed_in(&after).chain(others).map(|id| (parent.input, id.clone())).collect())
    };
    let check = |write: &Write, job: &Job, lineage: &Lineage| -> Result<(), Halt> {
        let of_all = || Ok(all(reached(write, lineage).map(|parent| moved(write, parent)))?.concat());
        let agrees = |(parent, sibling): &(u32, ResourceId)| {
            let mut theirs = edits.get(&(*parent, Some(sibling))).into_iter().flatten();
            theirs.any(|it| {
                write.edits.iter().any(|own| (&own.location, &own.value) == (&it.location, &it.value))
            })
        };
        let moved = once(&job.trace.moved, of_all)?;
        let Some((parent, sibling)) =
            moved.iter().filter(|it| !agrees(it)).min_by_key(|it| (it.0, &it.1.name))
        else {
            return Ok(());
        };
        let parent = original.library.resource(*parent).map_or("", |it| &it.metadata.id.name);
        let effect = format!("{parent} also renders {sibling} from that value, which must not follow");
        Err(job
            .moves_another(&effect, "give each a value of its own, or the same settings", write.edits.first())
            .into())
    };
    let faults =
        workers::map(traced.filter(|(_, job, _)| !job.rule.is_on(Key::Shared)), |(write, job, lineage)| {
            Some((write.job, check(write, job, lineage).err()?))
        });

    let (stops, needs): (Vec<_>, Vec<_>) =
        faults.into_iter().flatten().partition(|(_, halt)| matches!(halt, Halt::Stop(_)));
    let any = !stops.is_empty() || !needs.is_empty();
    let mut halt = |(job, halt): (usize, Halt)| Some(jobs.get_mut(job)?.halt(context, halt));
    wait_for(needs.into_iter().filter_map(&mut halt))?;
    stops.into_iter().for_each(|stop| _ = halt(stop));
    Ok(any)
}

/// What else a parent renders that must stay: generators whole, since they are not expanded, and each image.
/// The images are left to the parent's own proof if it has one, as its rules may want them to move.
fn beside_children(
    subjects: &Subjects,
    parent: &Parent,
    is_proved: bool,
) -> Result<HashSet<(ResourceId, String)>, Stop> {
    let id =
        |kind: &str, name: &str| ResourceId { kind: kind.into(), name: name.into(), ..ResourceId::default() };
    let is_child = |kind| parent.writer.described("deploys").any(|it| it.rsplit('/').next() == Some(kind));
    let generators: Vec<_> = parent.writer.described("generates").map(str::to_owned).collect();
    let mut found = HashSet::new();
    for render in &subjects.renders {
        let images = render.images().filter(|(kind, ..)| !is_proved && !is_child(kind));
        found.extend(images.map(|(kind, name, reference)| (id(kind, name), reference.to_owned())));
        for set in render.of_kinds(&generators)? {
            let [kind, name] =
                [&set["kind"], &set["metadata"]["name"]].map(|it| it.as_str().unwrap_or_default());
            found.insert((id(kind, name), set["spec"].to_string()));
        }
    }
    Ok(found)
}

/// The parents whose children a write may change.
fn reached<'a>(write: &'a Write, lineage: &'a Lineage) -> impl Iterator<Item = &'a Parent> {
    let reads =
        |parent: &Parent| write.edits.iter().any(|edit| parent.reads.includes(&edit.location.document));
    lineage.parents.iter().filter(move |parent| parent.input == lineage.generator || reads(parent))
}
