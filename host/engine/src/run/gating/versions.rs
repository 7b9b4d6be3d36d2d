//! The versions of an image or chart that another resource's files hold, and when they were committed.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use jiff::Timestamp;
use tagwright_facts::{FileLine, Need};
use tagwright_syntax::Code;
use tagwright_syntax::settings::Key;

use super::Gating;
use crate::Version;
use crate::context::Context;
use crate::documents::{Library, Location, Reads, View};
use crate::overlays::{Step, Substitutes};
use crate::problem::{Halt, Problem, Stop, all, known};
use crate::rendering;
use crate::rules::{Draft, Patterns, Rule};
use crate::run::inventory::{self, Lister};
use crate::run::job::{Job, Origin};
use crate::run::{deployed, discover, locate};
use crate::sandbox::{Configured, Neighbour, Place, Subject, Wish};
use crate::{Delivery, ResourceId};

/// A version, and the lines that make it the one in effect.
type Found = (Version, Vec<FileLine>);

/// What a run has found out already.
pub(super) struct Known<'a> {
    library: &'a Arc<Library>,
    generated: HashMap<(u32, &'a ResourceId), &'a Arc<Origin>>,
    /// The jobs that rules ask for, by their subjects.
    ruled: HashMap<(u32, &'a ResourceId), Vec<&'a Job>>,
}

impl<'a> Known<'a> {
    pub(super) fn new(library: &'a Arc<Library>, generated: &'a [Arc<Origin>], jobs: &'a [Job]) -> Self {
        let mut ruled = HashMap::<_, Vec<_>>::new();
        for job in jobs.iter().filter(|job| job.listed.is_none() && job.located.is_some()) {
            ruled.entry((job.origin.input, &job.origin.id)).or_default().push(job);
        }
        Self { library, generated: generated.iter().map(|it| ((it.input, &it.id), it)).collect(), ruled }
    }

    pub(super) fn versions(&self, context: &Context, wish: &Wish) -> Result<Vec<Configured>, Halt> {
        let Wish { neighbour, rule, with_times } = wish;
        let (library, origin) = (&neighbour.library, self.origin(neighbour)?);
        let is_workload =
            library.resource(neighbour.input).is_some_and(|it| !deployed::is_read_whole(context, it));
        let found = match () {
            () if rule.is_chart() => listed(context, library, Arc::clone(&origin), rule)?,
            () if is_workload && !neighbour.roots.is_empty() => built(context, neighbour, rule)?,
            () => self.located(context, library, &origin, rule)?,
        };
        let files = found.iter().flat_map(|(_, lines)| lines).map(|line| &*line.file);
        require_pushed(library, files.chain([&*origin.root.document.file]))?;
        let with_time = |(version, lines): Found| {
            let is_asked = *with_times && context.options.delivery == Delivery::Files;
            Ok((version, if is_asked { committed(context, library, &lines)? } else { None }))
        };
        all(found.into_iter().map(with_time))
    }

    fn origin(&self, Neighbour { library, input, id, .. }: &Neighbour) -> Result<Arc<Origin>, Stop> {
        let generated =
            if Arc::ptr_eq(library, self.library) { self.generated.get(&(*input, id)) } else { None };
        let own = || {
            library
                .resource(*input)
                .map(|it| Arc::new(discover::origin(library, *input, it, Subject::default(), None)))
        };
        let origin = generated.copied().cloned().or_else(own);
        origin.ok_or_else(|| Problem::new(Code::ImageNotFound, format!("{id} is gone")).refused())
    }

    /// By the resource's own rule for the image, or else by one that only names it.
    fn located(
        &self,
        context: &Context,
        library: &Arc<Library>,
        origin: &Arc<Origin>,
        rule: &Rule,
    ) -> Result<Vec<Found>, Halt> {
        let ruled = if Arc::ptr_eq(library, self.library) {
            self.ruled.get(&(origin.input, &origin.id))
        } else {
            None
        };
        let mut jobs: Vec<_> =
            ruled.into_iter().flatten().copied().filter(|it| it.rule.image.name == rule.image.name).collect();
        let name = rule.get(Key::ImageAsWritten).unwrap_or(&rule.image.name);
        let mut bare = Rule::new(Draft::listed(name, None), &Patterns::default(), &context.options);
        // Nothing is written, so it must not matter whether a new entry could be.
        bare.write_at_origin(&context.options);
        let mut bare = [Job::new(origin, bare)];
        if jobs.is_empty() {
            locate::all(context, &View::new(library), &Gating::default(), &mut bare).map_err(Halt::Needs)?;
            jobs.extend(&bare);
        }
        let places = |job: &Job| match &job.stop {
            // Its places are then not what is deployed.
            Some(stop) if job.located.is_none() || stop.problem.code == Code::Shadowed => {
                Err(stop.clone().into())
            }
            _ => Ok(job
                .places()
                .iter()
                .map(|place| found(library, origin, place, job.located.iter().map(|it| &it.reads)))
                .collect::<Vec<_>>()),
        };
        Ok(all(jobs.into_iter().map(places))?.concat())
    }
}

fn listed(
    context: &Context,
    library: &Arc<Library>,
    origin: Arc<Origin>,
    rule: &Rule,
) -> Result<Vec<Found>, Halt> {
    let mut lister = Lister::new(context, library, origin);
    inventory::list(context, &View::new(library), [&mut lister].into_iter()).map_err(Halt::Needs)?;
    lister.stop().cloned().map_or(Ok(()), Err)?;
    let charts =
        lister.listing().into_iter().flat_map(|it| it.dependencies()).filter(|it| it.name == rule.image.name);
    all(charts.map(|it| match it.is_range() {
        true => {
            let problem =
                Problem::new(Code::NotPromoted, format!("its files have the range {}", it.place.version));
            Err(problem.help("give it an exact version, and a rule that keeps that current").held().into())
        }
        false => Ok(found(library, &lister.origin, &it.place, [])),
    }))
}

/// A workload's own file may be a base, so kustomize says what its overlay makes of it.
fn built(context: &Context, neighbour: &Neighbour, rule: &Rule) -> Result<Vec<Found>, Halt> {
    let Neighbour { library, input, id, .. } = neighbour;
    let mut roots =
        library.overlays().roots(library, &|other, step: &Step| other == *input && !step.only_annotates());
    roots.retain(|root| neighbour.roots.contains(&root.index));
    // A deployer among the inputs counts as a root too, beside the kustomization that it builds.
    let has_deployer = roots.iter().any(|root| root.deployer(library.overlays()).is_some());
    roots.retain(|root| !has_deployer || root.deployer(library.overlays()).is_some());
    let ([root], Some(resource)) = (&roots[..], library.resource(*input)) else {
        let message = format!("{} kustomizations deploy {id} there", roots.len());
        let help = "name the Application or Flux Kustomization that deploys one of them";
        return Err(Problem::new(Code::AmbiguousSource, message).help(help).refused().into());
    };
    let steps = root.reached.get(input).map_or(&[][..], Vec::as_slice);
    let deployed = match steps.is_empty() {
        true => vec![library.stored(resource)],
        false => {
            let outputs =
                deployed::build(context, library, &roots, &Substitutes::new()).map_err(Halt::Needs)?;
            outputs
                .into_iter()
                .collect::<Result<Vec<_>, _>>()?
                .iter()
                .flat_map(|it| it.of_input(*input))
                .cloned()
                .collect()
        }
    };
    let files: Vec<_> = [resource.location.clone()]
        .into_iter()
        .chain(steps.iter().flat_map(|step| step.locations()))
        .collect();
    let found = |version: Version| {
        let mut lines = lines_with(library, &files, &version);
        // It may have come into effect only when an entry or a patch above it was removed.
        let top = lines.last().map(|line| line.file.clone());
        let above = top.iter().flat_map(|top| root.above(library.overlays(), top, steps));
        lines.extend(above.map(|file| FileLine::new(&*file, None)));
        (version, lines)
    };
    Ok(deployed.iter().flat_map(|json| rendering::versions_in(json, &rule.image.name)).map(found).collect())
}

/// The lines of some documents' files that hold a version's tag or digest.
fn lines_with(library: &Library, locations: &[Location], version: &Version) -> Vec<FileLine> {
    let holds = |line: &str| version.tag.iter().chain(&version.digest).any(|part| line.contains(part));
    let of_file = |at: &Location| {
        let text =
            library.source(&at.document.file).and_then(|source| source.text.clone()).unwrap_or_default();
        let numbers = (1..).zip(text.lines()).filter(|(_, line)| holds(line));
        numbers.map(|(number, _)| FileLine::new(&*at.document.file, Some(number))).collect::<Vec<_>>()
    };
    locations.iter().flat_map(of_file).collect()
}

/// A value may have come into effect only when another file stopped hiding it. So all that `reads` have count as a
/// whole, unless they are known to lie below it.
fn found<'r>(
    library: &Library,
    origin: &Origin,
    place: &Place,
    reads: impl IntoIterator<Item = &'r Reads>,
) -> Found {
    let winner = place
        .layers
        .iter()
        .find(|layer| layer.wins)
        .map_or(place.location.as_ref(), |it| it.location.as_ref());
    let mut lines = lines_with(library, &Vec::from_iter(winner.cloned()), &place.version);
    if let Some(winner) =
        winner.filter(|at| !lines.is_empty() && at.document.file != origin.root.document.file)
    {
        let layers = place.layers.iter().filter_map(|layer| layer.location.as_ref()).chain([winner]);
        let known: HashSet<_> = layers.map(|at| &at.document.file).collect();
        let read =
            reads.into_iter().flat_map(Reads::documents).map(|id| &id.file).filter(|it| !known.contains(it));
        lines.extend(read.chain([&origin.root.document.file]).map(|file| FileLine::new(&**file, None)));
    }
    (place.version.clone(), lines)
}

/// What is pushed must not follow a stage that exists only in somebody's checkout.
fn require_pushed<'f>(library: &Library, mut files: impl Iterator<Item = &'f str>) -> Result<(), Stop> {
    let is_unpushed = |file: &&str| library.source(file).is_some_and(|source| source.is_unpushed);
    let Some(file) = files.find(is_unpushed) else { return Ok(()) };
    Err(Problem::new(Code::NotPromoted, format!("{file} has changes that are not pushed"))
        .help("push them, or undo them")
        .held())
}

/// The latest of the lines' times. None: one of them is not committed, or is in no checkout.
fn committed(context: &Context, library: &Library, lines: &[FileLine]) -> Result<Option<Timestamp>, Halt> {
    let time =
        |line: &FileLine| match library.source(&line.file).is_some_and(|source| source.stored.is_some()) {
            true => known(context.facts.commit_time(line), || Need::CommitTime(line.clone())).copied(),
            false => Ok(None),
        };
    Ok(all(lines.iter().map(time))?
        .into_iter()
        .collect::<Option<Vec<_>>>()
        .and_then(|times| times.into_iter().max()))
}
