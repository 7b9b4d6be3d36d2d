//! From the end of a walk to what a place should show, and what is said about it.

use jiff::Timestamp;
use tagwright_syntax::Code;
use tagwright_syntax::settings::Key;

use super::chooser::{Chooser, GONE, Verdict};
use super::obstacle::{Obstacle, Passed, and_more};
use crate::problem::{Finding, Problem, Stop};
use crate::{Gated, Version};

/// What a place should show.
#[derive(Clone)]
pub(crate) struct Choice {
    /// The current version if it stays; a stop is always a hold.
    pub(crate) to: Result<Version, Stop>,
    pub(crate) reason: String,
    pub(crate) findings: Vec<Finding>,
    /// With the option `explain`, the candidates that a gate did not pass.
    pub(crate) gated: Vec<Gated>,
    /// When the first wait of a better candidate ends.
    pub(crate) next_check: Option<Timestamp>,
}

impl Choice {
    /// One that no walk has led to.
    pub(crate) fn plain(to: Result<Version, Stop>) -> Self {
        Self { to, reason: String::new(), findings: Vec::new(), gated: Vec::new(), next_check: None }
    }
}

impl Chooser<'_> {
    pub(super) fn conclude(&self, verdict: Verdict) -> Choice {
        let to = match (verdict, self.trail.hold().cloned()) {
            (Verdict::Take(to), _) => Ok(to),
            (_, Some(wait)) => Err(wait.held()),
            (Verdict::Stay, None) => Ok(self.current.clone()),
            (Verdict::Downgrade(best), None) => Err(self.would_downgrade(&best).held()),
            (Verdict::Pass, None) => Err(self.no_candidate().held()),
        };
        let mut reason = match self.ranking.reason.trim() {
            "" => format!("ranked first by {}", self.strategy.id.name),
            reason => reason.to_owned(),
        };
        reason.extend(self.first_passed().map(|passed| format!("; {passed}")));
        let flagged = self.trail.warning(to.as_ref().err().map(|hold| &*hold.problem));
        // A gate may warn of the very thing that the image is held with.
        let of_gates = self
            .admission
            .findings
            .iter()
            .filter(|it| !to.as_ref().is_err_and(|hold| *hold.problem == it.problem));
        let findings = self
            .ranking
            .findings
            .iter()
            .chain(of_gates)
            .cloned()
            .chain(flagged)
            .chain(self.gone())
            .chain(self.strays());
        let explained = if self.context.options.explain { &self.trail.passed[..] } else { &[] };
        Choice {
            reason,
            findings: findings.collect(),
            gated: explained.iter().filter_map(Passed::gated).collect(),
            next_check: self
                .trail
                .passed
                .iter()
                .filter_map(Passed::until)
                .filter(|time| *time > self.context.options.now)
                .min(),
            to,
        }
    }

    fn first_passed(&self) -> Option<String> {
        self.trail.passed.first().map(Passed::told)
    }

    fn would_downgrade(&self, best: &str) -> Problem {
        let message = format!("the best tag, {best}, is lower than the current {}", self.current);
        Problem::new(Code::WouldDowngrade, message).help(format!(
            "check the constraint, the filters and the registry; to go down, set `{}: \"true\"`",
            self.rule.annotation("allow-downgrade")
        ))
    }

    fn no_candidate(&self) -> Problem {
        let (name, strategy) = (&self.rule.image.name, &self.strategy.id.name);
        let (message, help) = match (self.first_passed(), self.rule.get(Key::Group)) {
            (Some(passed), _) => {
                (format!("no tag of {name} is eligible: {passed}"), "check what the registry has")
            }
            (None, Some(group)) if !self.ranking.candidates.is_empty() => {
                (format!("the images of the group `{group}` share no tag"), "publish one tag for all of them")
            }
            _ if self.offer.len() == 0 => (
                format!("no tag of {name} passes the filters"),
                "check the name, `allow-tags` and `ignore-tags`",
            ),
            _ => (
                format!(
                    "{strategy} takes none of the {} tags of {name} ({})",
                    self.offer.len(),
                    self.ranking.reason
                ),
                self.ranking
                    .help
                    .as_deref()
                    .unwrap_or("`tagwright select --explain` tells why each tag lost"),
            ),
        };
        Problem::new(Code::NoCandidate, message).help(help)
    }

    fn strays(&self) -> Option<Finding> {
        let mut strays = self.trail.passed.iter().filter(|it| matches!(it.obstacle, Obstacle::Stray(_)));
        let Passed { tag: first, obstacle: why, .. } = strays.next()?;
        let (name, others) = (&self.rule.image.name, and_more(strays.count()));
        let message = format!("{name}:{first} {}; it was left out as a stray{others}", why.reason());
        let help =
            format!("if it is a real release, set `{}: semver`", self.rule.annotation("update-strategy"));
        Some(Problem::new(Code::StrayTag, message).help(help).note())
    }

    fn gone(&self) -> Option<Finding> {
        let passed = self.trail.passed.iter().filter(|it| it.obstacle.reason() == GONE).map(|it| &it.tag);
        let gone = self.ranking.gone.iter().chain(passed);
        let first = gone.clone().min()?;
        let (name, others) = (&self.rule.image.name, and_more(gone.count() - 1));
        let message = format!("{name}:{first} {GONE}; it was left out{others}");
        Some(
            Problem::new(Code::TagGone, message).help("if this stays so, list it in `ignore-tags`").warning(),
        )
    }
}
