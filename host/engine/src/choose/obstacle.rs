//! The candidates that a walk passes over, and what that means for the image.

use jiff::Timestamp;

use crate::Gated;
use crate::gates::Refusal;
use crate::problem::{Finding, Problem};
use crate::sandbox::Verdict;

/// Why a candidate is passed over.
#[derive(Clone)]
pub(super) enum Obstacle {
    /// It would never do.
    Unfit(String),
    /// It only seems to be a later version.
    Stray(String),
    /// It would not do, and somebody should look at that.
    Flagged(Problem),
    /// It is wanted, but not now: perhaps at this time.
    Wait(Problem, Option<Timestamp>),
}

/// A candidate that was passed over.
pub(super) struct Passed {
    pub(super) tag: String,
    pub(super) obstacle: Obstacle,
    /// None: it is the host's own doing.
    pub(super) gate: Option<String>,
    /// How many gates had let it through.
    pub(super) progress: usize,
}

impl Obstacle {
    pub(super) fn reason(&self) -> &str {
        match self {
            Self::Unfit(reason) | Self::Stray(reason) => reason,
            Self::Flagged(problem) | Self::Wait(problem, _) => &problem.message,
        }
    }
}

impl Passed {
    pub(super) fn by_host(tag: &str, obstacle: Obstacle, progress: usize) -> Self {
        Self { tag: tag.to_owned(), obstacle, gate: None, progress }
    }

    pub(super) fn by_gate(tag: &str, Refusal { gate, verdict, passed }: &Refusal) -> Self {
        let obstacle = match verdict {
            Verdict::Flagged(problem) => Obstacle::Flagged(problem.clone()),
            Verdict::Wait(problem, until) => Obstacle::Wait(problem.clone(), *until),
            Verdict::Unfit(reason) => Obstacle::Unfit(reason.clone()),
            Verdict::Pass | Verdict::Pin(_) => Obstacle::Unfit(String::new()),
        };
        Self { tag: tag.to_owned(), obstacle, gate: Some(gate.clone()), progress: *passed }
    }

    /// A sentence about it.
    pub(super) fn told(&self) -> String {
        match &self.obstacle {
            Obstacle::Unfit(reason) | Obstacle::Stray(reason) => format!("{} {reason}", self.tag),
            Obstacle::Flagged(problem) | Obstacle::Wait(problem, _) => problem.message.clone(),
        }
    }

    pub(super) fn until(&self) -> Option<Timestamp> {
        if let Obstacle::Wait(_, until) = self.obstacle { until } else { None }
    }

    /// None: no gate passed it over.
    pub(super) fn gated(&self) -> Option<Gated> {
        Some(Gated {
            tag: self.tag.clone(),
            gate: self.gate.clone()?,
            reason: self.told(),
            until: self.until(),
        })
    }
}

/// The candidates that a walk has passed over, best first.
#[derive(Default)]
pub(super) struct Trail {
    pub(super) passed: Vec<Passed>,
    /// Of those that wait, the first that got through the most gates: its progress, and why it waits.
    nearest: Option<(usize, Problem)>,
}

impl Trail {
    pub(super) fn push(&mut self, passed: Passed) {
        if let (Obstacle::Wait(problem, _), true) = (&passed.obstacle, self.would_hold(&passed)) {
            self.nearest = Some((passed.progress, problem.clone()));
        }
        self.passed.push(passed);
    }

    /// Whether a further candidate would be why the image is held.
    pub(super) fn would_hold(&self, passed: &Passed) -> bool {
        matches!(passed.obstacle, Obstacle::Wait(..))
            && self.nearest.as_ref().is_none_or(|(most, _)| passed.progress > *most)
    }

    /// Why the image is held if no candidate is taken.
    pub(super) fn hold(&self) -> Option<&Problem> {
        self.nearest.as_ref().map(|(_, problem)| problem).or_else(|| self.flagged().next())
    }

    /// One warning for all that are flagged, unless the image is held with that problem.
    pub(super) fn warning(&self, held_with: Option<&Problem>) -> Option<Finding> {
        let first = self.flagged().next().filter(|first| held_with != Some(*first))?;
        let message = format!("{}; it was left out{}", first.message, and_more(self.flagged().count() - 1));
        Some(Problem { message, ..first.clone() }.warning())
    }

    fn flagged(&self) -> impl Iterator<Item = &Problem> {
        self.passed
            .iter()
            .filter_map(|it| if let Obstacle::Flagged(problem) = &it.obstacle { Some(problem) } else { None })
    }
}

pub(super) fn and_more(count: usize) -> String {
    if count > 0 { format!(", and so were {count} more") } else { String::new() }
}
