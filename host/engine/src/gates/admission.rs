//! Putting batches of candidates before all gates.

use std::collections::HashMap;

use super::{Gate, Gates};
use crate::Version;
use crate::context::Context;
use crate::problem::{Finding, Halt, all};
use crate::sandbox::Verdict;

/// What the gates have said about the candidates for one place.
pub(crate) struct Admission<'a> {
    context: &'a Context,
    current: &'a Version,
    /// A gate that has made a candidate wait moves to the front. It is likely to do so again, and so spares the
    /// others their requests.
    order: Vec<&'a Gate>,
    /// By tag.
    answers: HashMap<String, Progress>,
    pub(crate) findings: Vec<Finding>,
}

/// Why a gate did not pass a candidate.
pub(crate) struct Refusal {
    pub(crate) gate: String,
    /// Never one that passes.
    pub(crate) verdict: Verdict,
    /// How many gates had passed it before.
    pub(crate) passed: usize,
}

/// One candidate on its way through the gates.
struct Progress {
    /// With the digest that a gate has pinned.
    version: Version,
    /// The gates that have passed it with that digest, by their places in the order.
    passed: Vec<usize>,
    refusal: Option<Refusal>,
}

impl<'a> Admission<'a> {
    /// Calls each gate once with no candidate, so that it refuses wrong settings and keeps its streaks.
    pub(crate) fn new(context: &'a Context, gates: &'a Gates, current: &'a Version) -> Result<Self, Halt> {
        let first_calls = all(gates.0.iter().map(|gate| gate.check(context, current, &[])))?;
        let findings = first_calls.into_iter().flat_map(|(_, findings)| findings).collect();
        Ok(Self { context, current, order: gates.0.iter().collect(), answers: HashMap::new(), findings })
    }

    pub(crate) fn gate_count(&self) -> usize {
        self.order.len()
    }

    pub(crate) fn has_judged(&self, tag: &str) -> bool {
        self.order.is_empty() || self.answers.contains_key(tag)
    }

    /// The digest that a judged candidate was pinned to, if any, or else why it may not ship.
    pub(crate) fn answer(&self, tag: &str) -> Result<Option<&str>, &Refusal> {
        let progress = self.answers.get(tag);
        progress
            .and_then(|it| it.refusal.as_ref())
            .map_or(Ok(progress.and_then(|it| it.version.digest.as_deref())), Err)
    }

    /// Asks each gate about those candidates that no earlier one has refused.
    pub(crate) fn judge(&mut self, batch: Vec<Version>) -> Result<(), Halt> {
        let mut batch: Vec<_> = batch
            .into_iter()
            .map(|version| Progress { version, passed: Vec::new(), refusal: None })
            .collect();
        // A pin may name another image than earlier gates have seen, so those are asked again in a second turn.
        for (place, gate) in self.order.iter().enumerate().cycle().take(2 * self.order.len()) {
            let mut open: Vec<_> =
                batch.iter_mut().filter(|it| it.refusal.is_none() && !it.passed.contains(&place)).collect();
            if open.is_empty() {
                continue;
            }
            let versions: Vec<_> = open.iter().map(|it| &it.version).collect();
            let (verdicts, findings) = gate.check(self.context, self.current, &versions)?;
            self.findings.extend(findings);
            open.iter_mut().zip(verdicts).for_each(|(progress, verdict)| progress.note(place, gate, verdict));
        }
        let has_delayed = |gate: &Gate| {
            batch
                .iter()
                .flat_map(|it| &it.refusal)
                .any(|it| it.gate == gate.policy.id.name && matches!(it.verdict, Verdict::Wait(..)))
        };
        self.order.sort_by_cached_key(|gate| !has_delayed(gate));
        self.answers.extend(batch.into_iter().map(|it| (it.version.tag.clone().unwrap_or_default(), it)));
        Ok(())
    }
}

impl Progress {
    fn note(&mut self, place: usize, gate: &Gate, verdict: Verdict) {
        let verdict = match (verdict, &self.version.digest) {
            (Verdict::Pin(digest), None) => {
                (self.version.digest, self.passed) = (Some(digest), vec![place]);
                return;
            }
            (Verdict::Pin(digest), Some(pinned)) if digest != *pinned => {
                Verdict::Unfit(format!("is admitted only as {digest}, and by another gate only as {pinned}"))
            }
            (Verdict::Pass | Verdict::Pin(_), _) => return self.passed.push(place),
            (verdict, _) => verdict,
        };
        self.refusal =
            Some(Refusal { gate: gate.policy.id.name.clone(), verdict, passed: self.passed.len() });
    }
}
