//! With every write applied, the writers must still find what was decided in each place.

use std::collections::{BTreeMap, HashMap};

use tagwright_syntax::Code;

use super::attempt::mismatch;
use super::expansions::Expansions;
use super::job::Job;
use super::writes::Write;
use super::{Staged, wait_for};
use crate::context::Context;
use crate::documents::{Location, Reads, View};
use crate::problem::{Halt, Problem, Stop};
use crate::sandbox::Place;
use crate::{Version, workers};

/// How a job's places differ from what was decided.
struct Harm {
    /// The place that is wrong, if the job can be located at all.
    location: Option<Location>,
    wish: Option<Version>,
}

/// Refuses the writes that disturb another job, and that job's own. True if there were any.
pub(super) fn refuse(
    context: &Context,
    original: &View,
    view: &View,
    writes: &[&Write],
    jobs: &mut [Job],
) -> Staged<bool> {
    if writes.is_empty() {
        return Ok(false);
    }
    let judge = Judge { context, original, writes, jobs };
    let verdicts = judge.verdicts(view);
    let (mut waiting, mut refusals) = (Vec::new(), BTreeMap::new());
    for (victim, verdict) in verdicts {
        match verdict {
            Ok(found) => found.into_iter().for_each(|(job, stop)| _ = refusals.entry(job).or_insert(stop)),
            Err(needs) => match jobs.get_mut(victim).map(|job| (job.halt(context, needs), job)) {
                // The job was ended instead of waiting for answers. It cannot be checked, so redo the writes
                // without it.
                Some((needs, job)) if needs.is_empty() => {
                    job.located = None;
                    return Ok(true);
                }
                other => waiting.extend(other.map(|(needs, _)| needs)),
            },
        }
    }
    wait_for(waiting)?;
    let any = !refusals.is_empty();
    for (index, stop) in refusals {
        jobs.get_mut(index).into_iter().for_each(|job| job.end(stop.clone()));
    }
    Ok(any)
}

struct Judge<'a> {
    context: &'a Context,
    original: &'a View,
    writes: &'a [&'a Write],
    jobs: &'a [Job],
}

type Refusals = Vec<(usize, Stop)>;

impl Judge<'_> {
    /// For each job that is harmed, the jobs to refuse. Err: the needs of the check.
    fn verdicts(&self, view: &View) -> Vec<(usize, Result<Refusals, Halt>)> {
        let checked: HashMap<_, _> = self.writes.iter().map(|write| (write.job, &write.checked)).collect();
        let located = self.jobs.iter().enumerate().filter_map(|(index, job)| {
            Some((index, job, checked.get(&index).copied().unwrap_or(&job.located.as_ref()?.reads)))
        });
        let expansions = Expansions::new(self.context, view, located.clone().map(|(_, job, _)| &*job.origin));

        let verdicts = workers::map(located, |(index, job, checked)| {
            let harm = self.harm(view, job, &expansions, Some(checked)).transpose()?;
            Some((index, harm.and_then(|harm| self.blame(index, job, &harm))))
        });
        verdicts.into_iter().flatten().collect()
    }

    /// How a job's places in `view` differ from what was decided. The job is not located again if its subject
    /// and `checked`, the reads of its last check, are unchanged. An error is always `Halt::Needs`.
    fn harm(
        &self,
        view: &View,
        job: &Job,
        expansions: &Expansions,
        checked: Option<&Reads>,
    ) -> Result<Option<Harm>, Halt> {
        let lost = || Ok(Some(Harm { location: None, wish: None }));
        let Some(subject) = expansions.subject_of(&job.origin)? else { return lost() };
        if subject.is_same(&job.origin.subject) && checked.is_some_and(|reads| reads.hold_in(view)) {
            return Ok(None);
        }
        match job.locate(self.context, view, &subject) {
            Ok(found) => Ok(mismatch(job, &found.value).map(|mismatch| {
                let wish =
                    job.wishes().find(|(place, _)| Some(&place.id) == mismatch.place.map(|place| &place.id));
                Harm {
                    location: mismatch.place.and_then(|place| place.location.clone()),
                    wish: wish.map(|(_, wish)| wish.clone()),
                }
            })),
            Err(Halt::Stop(_)) => lost(),
            Err(needs) => Err(needs),
        }
    }

    fn blame(&self, victim_index: usize, victim: &Job, harm: &Harm) -> Result<Refusals, Halt> {
        let mut culprits = self.rivals(victim, harm);
        if culprits.is_empty() {
            culprits.extend(self.replay(victim_index, victim)?);
        }
        let culprits = culprits.into_iter().filter_map(|index| Some((index, self.jobs.get(index)?)));
        let mut refusals = Vec::new();
        for (index, culprit) in culprits {
            if refusals.is_empty() && victim.has_changes() {
                refusals.push((victim_index, conflict(victim, culprit, harm)));
            }
            refusals.push((index, conflict(culprit, victim, harm)));
        }
        Ok(refusals)
    }

    /// The other jobs that write a different version of the same image to the harmed location.
    fn rivals(&self, victim: &Job, harm: &Harm) -> Vec<usize> {
        let clashes = |(place, to): (&Place, &Version)| {
            place.location.is_some() && place.location == harm.location && Some(to) != harm.wish.as_ref()
        };
        let is_rival = |job: &Job| {
            !std::ptr::eq(job, victim)
                && job.rule.image.name == victim.rule.image.name
                && job.changes().any(clashes)
        };
        self.writes
            .iter()
            .map(|write| write.job)
            .filter(|index| self.jobs.get(*index).is_some_and(is_rival))
            .collect()
    }

    /// Applies the writes one by one to find the first that harms the victim, from the victim's own write on.
    /// This is slow, so it is used only when comparing locations finds no culprit, as with a YAML alias.
    fn replay(&self, victim_index: usize, victim: &Job) -> Result<Option<usize>, Halt> {
        let mut view = self.original.clone();
        let own = self.writes.iter().position(|write| write.job == victim_index).unwrap_or(0);
        for (position, write) in self.writes.iter().enumerate() {
            let Ok(trial) = view.with(&write.edits).map(View::into_trial) else { return Ok(Some(write.job)) };
            view.accept(trial);
            if position >= own && !write.edits.is_empty() {
                let expansions = Expansions::new(self.context, &view, [&*victim.origin].into_iter());
                let checked = if !victim.has_changes() {
                    victim.located.as_ref().map(|located| &located.reads)
                } else {
                    None
                };
                if self.harm(&view, victim, &expansions, checked)?.is_some() {
                    return Ok(Some(write.job));
                }
            }
        }
        // The replay did not reproduce the harm, as can happen after a timeout. Blame the victim's own write,
        // or else the first, since the writes cannot stand unproved.
        Ok(self.writes.get(own).map(|write| write.job))
    }
}

fn conflict(job: &Job, other: &Job, harm: &Harm) -> Stop {
    let wants = |job: &Job| {
        let at_location = job.wishes().find(|(place, _)| place.location == harm.location);
        match at_location.or_else(|| job.changes().next()).or_else(|| job.wishes().next()) {
            Some((place, wish)) if place.version != *wish => format!("wants {wish}"),
            Some((_, wish)) if wish.is_known() => format!("must stay at {wish}"),
            _ => "must stay as it is".to_owned(),
        }
    };
    let message = match std::ptr::eq(job, other) {
        true => format!("{job} {}, but that change would also alter what it is generated from", wants(job)),
        false => format!("{job} {}, but it shares a value with {other}, which {}", wants(job), wants(other)),
    };
    let location =
        harm.location.clone().or_else(|| job.changes().find_map(|(place, _)| place.location.clone()));
    let are_aliases = job.origin.identity == other.origin.identity
        && job.rule.image.name == other.rule.image.name
        && job.rule.alias != other.rule.alias;
    let help = match are_aliases {
        true => "give each alias its own place, with `container`, `path`, `source` or `helm.image-tag`",
        false => job.how_to_part_from(other),
    };
    Problem::new(Code::ConflictingUpdates, message).help(help).at(location).refused()
}
