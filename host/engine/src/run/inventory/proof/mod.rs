//! The proof of writes for listed images and for charts.
//!
//! Such a write changes one value where it stands, and whoever reads that follows. So the witnesses are all the
//! sources that read it. Each is rendered before and after the writes of the phase.

mod charts;
mod dropped;
mod guards;
mod images;
mod witness;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use tagwright_syntax::Code;

use self::witness::Witness;
use super::{Lister, Listing};
use crate::context::Context;
use crate::documents::{Edit, Location, View};
use crate::problem::{Finding, Halt, Problem, Stop, all};
use crate::run::expansions::Expansions;
use crate::run::job::{Job, Origin};
use crate::run::writes::Write;
use crate::run::{Staged, deployed, proof};
use crate::{ImageMove, RenderedChange, workers};

/// The writes that make the same change, each for its own subject.
struct Cause<'a> {
    /// By their indexes.
    jobs: Vec<(usize, &'a Job)>,
    locations: Vec<&'a Location>,
    edits: Vec<Edit>,
}

/// What one source tells of a cause.
enum Evidence {
    /// The cause must not stand.
    Against(Stop),
    /// The source takes the change.
    For(Box<Support>),
    /// The source ought to show the change, and does not.
    Idle(Stop),
    Unrendered(Stop),
}

#[derive(Default)]
struct Support {
    rendered: Vec<RenderedChange>,
    moves: Vec<ImageMove>,
    findings: Vec<Finding>,
    link: Option<String>,
}

/// All that the witnesses share.
struct Trial<'a> {
    context: &'a Context,
    /// With the writes of the earlier phases, and as it was patched before any.
    base: &'a View,
    /// The same, and the same with this phase's writes, as they are patched now.
    before: Side,
    after: Side,
    causes: &'a [Cause<'a>],
    /// By their inputs.
    jobs: HashMap<u32, Vec<&'a Job>>,
    listings: &'a [&'a Listing],
}

impl Trial<'_> {
    /// The jobs for a subject, those of its setter comments too.
    fn jobs_of(&self, origin: &Origin) -> impl Iterator<Item = &Job> {
        self.jobs.get(&origin.input).into_iter().flatten().copied().filter(|job| job.origin.id == origin.id)
    }
}

/// A state of the documents, with what has become of the generated subjects.
struct Side {
    view: View,
    expansions: Expansions,
}

impl Side {
    fn new<'a>(context: &Context, view: &View, listings: impl Iterator<Item = &'a Listing>) -> Staged<Self> {
        let view = deployed::repatched(context, view)?;
        Ok(Self { expansions: Expansions::new(context, &view, listings.map(|it| &*it.origin)), view })
    }
}

/// Refuses or holds the writes that their witnesses speak against. True if there were any. The views are those
/// before the run, before the phase and after it.
pub(in crate::run) fn refuse_unproved(
    context: &Context,
    [original, base, view]: [&View; 3],
    writes: &[Write],
    jobs: &mut [Job],
    listers: &mut [Lister],
) -> Staged<bool> {
    if writes.is_empty() {
        return Ok(false);
    }
    if guards::hold_misplaced(context, &original.library, writes, jobs) {
        return Ok(true);
    }
    let verdicts = list_readers(context, original, writes, jobs, listers)
        .and_then(|()| verdicts(context, [base, view], writes, jobs, listers));
    let verdicts = match verdicts {
        Err(needs)
            if needs.iter().any(|need| context.facts.is_pending(need))
                || listers.iter().any(|it| it.stop().is_some_and(Stop::is_pending)) =>
        {
            writes.iter().for_each(|write| jobs[write.job].end(Stop::pending()));
            return Ok(true);
        }
        verdicts => verdicts?,
    };
    let any = verdicts.iter().any(|(_, verdict)| verdict.is_err());
    for (index, verdict) in verdicts {
        let job = &mut jobs[index];
        match verdict {
            Ok(support) => {
                job.write_findings.get_or_insert_default().extend(support.findings.iter().cloned());
                (job.rendered, job.moves, job.link) =
                    (support.rendered.clone(), support.moves.clone(), support.link.clone());
            }
            Err(stop) => job.end(stop),
        }
    }
    Ok(any)
}

/// A run that does not discover has listed only the subjects with a chart list. Others may read what those write.
fn list_readers(
    context: &Context,
    original: &View,
    writes: &[Write],
    jobs: &[Job],
    listers: &mut [Lister],
) -> Staged {
    let library = &original.library;
    let reaches_others = |write: &Write| {
        let origin = &jobs[write.job].origin;
        let Some(resource) = library.resource(origin.input) else { return false };
        let holds_chart =
            jobs[write.job].writer.as_ref().is_some_and(|it| it.says("holds-chart", &origin.id.group_kind()));
        holds_chart || write.edits.iter().any(|edit| !resource.holds(&edit.location))
    };
    let (reaches_all, inputs) = (
        writes.iter().any(reaches_others),
        writes.iter().map(|it| jobs[it.job].origin.input).collect::<HashSet<_>>(),
    );
    super::list(
        context,
        original,
        listers.iter_mut().filter(|it| reaches_all || inputs.contains(&it.origin.input)),
    )?;
    // An answer that is pending stops its subject, and it is not known what that reads.
    if listers.iter().any(|it| it.stop().is_some_and(Stop::is_pending)) { Err(Vec::new()) } else { Ok(()) }
}

type Verdict = Result<Arc<Support>, Stop>;

/// For each job that writes.
fn verdicts(
    context: &Context,
    [base, view]: [&View; 2],
    writes: &[Write],
    jobs: &[Job],
    listers: &[Lister],
) -> Staged<Vec<(usize, Verdict)>> {
    let (causes, listings) =
        (causes(writes, jobs), Vec::from_iter(listers.iter().filter_map(Lister::listing).map(|it| &**it)));
    let unasked = guards::unasked(context, &base.library, &causes, &listings);
    if !unasked.is_empty() {
        return Ok(unasked);
    }
    let witnesses = Witness::all(context, &base.library, &listings, &causes)?;
    let mut evidence = BTreeMap::<_, Vec<_>>::new();
    if !witnesses.is_empty() {
        let [before, after] =
            [base, view].map(|view| Side::new(context, view, witnesses.iter().map(|it| it.listing)));
        let mut by_input = HashMap::<_, Vec<_>>::new();
        jobs.iter().for_each(|job| by_input.entry(job.origin.input).or_default().push(job));
        let trial = Trial {
            context,
            base,
            before: before?,
            after: after?,
            causes: &causes,
            jobs: by_input,
            listings: &listings,
        };
        let heard = all(workers::map(&witnesses, |witness| witness.evidence(&trial)));
        let heard = heard.map_err(|halt| if let Halt::Needs(needs) = halt { needs } else { Vec::new() })?;
        heard.into_iter().flatten().for_each(|(cause, it)| evidence.entry(cause).or_default().push(it));
    }
    let of_cause = |(index, cause): (usize, &Cause)| {
        let verdict = weigh(cause, evidence.remove(&index).unwrap_or_default()).map(Arc::new);
        cause.jobs.iter().map(|(job, _)| (*job, verdict.clone())).collect::<Vec<_>>()
    };
    Ok(causes.iter().enumerate().flat_map(of_cause).collect())
}

fn causes<'a>(writes: &[Write], jobs: &'a [Job]) -> Vec<Cause<'a>> {
    let (mut causes, mut by_locations) = (Vec::new(), HashMap::new());
    for write in writes {
        let job = &jobs[write.job];
        let locations: Vec<_> = job.changes().filter_map(|(place, _)| place.location.as_ref()).collect();
        let index = *by_locations.entry(locations.clone()).or_insert(causes.len());
        if index == causes.len() {
            causes.push(Cause { jobs: Vec::new(), locations, edits: Vec::new() });
        }
        causes[index].jobs.push((write.job, job));
        causes[index].edits.extend_from_slice(&write.edits);
    }
    causes
}

/// One source that takes a change is enough, if none is harmed by it.
fn weigh(cause: &Cause, evidence: Vec<Evidence>) -> Result<Support, Stop> {
    let (mut support, mut idle, mut unrendered) = (None::<Support>, None, None);
    for it in evidence {
        match it {
            Evidence::Against(stop) => return Err(stop),
            Evidence::For(more) => support.get_or_insert_default().add(*more),
            Evidence::Idle(stop) => idle = idle.or(Some(stop)),
            Evidence::Unrendered(why) => unrendered = unrendered.or(Some(why)),
        }
    }
    let why = unrendered.or_else(|| cause.why_unseen(support.is_some() || idle.is_some()));
    match (support, why, idle) {
        (None, None, Some(stop)) => Err(stop),
        (support, why, _) => {
            let first = cause.first();
            let doubt = first.listed.as_ref().and_then(|it| it.doubt.clone()).filter(|_| support.is_none());
            // A chart must render for each of its users. An image need only show somewhere.
            let why = why.filter(|_| support.is_none() || first.rule.is_chart());
            let note =
                why.zip(first.changes().next()).map(|(why, (place, _))| proof::unverified(&why, place));
            let mut support = support.unwrap_or_default();
            support.findings.extend(note.or(doubt));
            Ok(support)
        }
    }
}

impl Cause<'_> {
    fn first(&self) -> &Job {
        self.jobs[0].1
    }

    /// The new version.
    fn wish(&self) -> String {
        self.first().changes().next().map(|(_, to)| to.to_string()).unwrap_or_default()
    }

    /// Why a source that takes it is not among the witnesses. `was_heard`: some witness was.
    fn why_unseen(&self, was_heard: bool) -> Option<Stop> {
        let mut dependencies =
            self.jobs.iter().flat_map(|(_, job)| &job.listed).flat_map(|it| &it.dependencies);
        // Without edits, it shares its value with an image, whose proof had both.
        let no_user = (self.first().rule.is_chart() && !was_heard && !self.edits.is_empty())
            .then_some("no input gives it values");
        let why = dependencies.find_map(|it| it.why_undeclared()).or(no_user)?;
        Some(
            Problem::new(Code::RenderUnavailable, why)
                .help("for proof, give the run all that deploys it")
                .refused(),
        )
    }

    /// The problem as one of its first place.
    fn at_its_place(&self, problem: Problem) -> Problem {
        problem.at(self.locations.first().copied().cloned())
    }
}

impl Support {
    fn add(&mut self, other: Self) {
        fn join<T: PartialEq>(own: &mut Vec<T>, more: Vec<T>) {
            let new: Vec<_> = more.into_iter().filter(|it| !own.contains(it)).collect();
            own.extend(new);
        }
        join(&mut self.rendered, other.rendered);
        join(&mut self.moves, other.moves);
        join(&mut self.findings, other.findings);
        self.link = self.link.take().or(other.link);
    }
}
