//! From a strategy's ranking to the tag that a place should have.
//!
//! The order is the strategy's alone. What is decided here holds for every strategy: downgrades,
//! gates, platforms, age, pins, rollbacks and groups.

mod checks;
mod chooser;
mod conclude;
mod explain;
mod obstacle;
mod rollback;
mod stray;

use std::collections::HashSet;

pub(crate) use explain::rejections;

pub(crate) use chooser::Chooser;
use chooser::Verdict;
pub(crate) use conclude::Choice;
use tagwright_facts::spelling::did_you_mean;
use tagwright_syntax::Code;

use crate::Version;
use crate::context::Context;
use crate::offer::Offer;
use crate::problem::{Finding, Halt, Problem, Stop};
use crate::rules::Rule;
use crate::sandbox::{Policy, Question};

/// Takes the best candidate that nothing stands in the way of.
pub(crate) fn alone(chooser: &mut Chooser<'_>) -> Result<Choice, Halt> {
    let mut position = 0;
    while chooser.tag_at(position)?.is_some() {
        match chooser.judge(position)? {
            Verdict::Pass => position += 1,
            verdict => return Ok(chooser.conclude(verdict)),
        }
    }
    Ok(chooser.conclude(Verdict::Pass))
}

/// Takes the best candidate that every chooser has and accepts, in the first chooser's order. The error has
/// one entry for each chooser, so that one image's fault is not blamed on the others.
pub(crate) fn together(choosers: &mut [Chooser<'_>]) -> Result<Vec<Choice>, Vec<Option<Halt>>> {
    let candidates = each(choosers.iter_mut().map(Chooser::all_candidates))?;
    if candidates.iter().any(Vec::is_empty) {
        let hold = |chooser: &Chooser<'_>| chooser.conclude(Verdict::Pass).to.err().map(Halt::from);
        return Err(choosers
            .iter()
            .zip(candidates)
            .map(|(chooser, own)| own.is_empty().then(|| hold(chooser))?)
            .collect());
    }
    let mut candidates = candidates.into_iter();
    let order = candidates.next().unwrap_or_default();
    let others: Vec<HashSet<_>> = candidates.map(HashSet::from_iter).collect();
    for tag in order.iter().filter(|tag| others.iter().all(|other| other.contains(*tag))) {
        let verdicts = each(choosers.iter_mut().map(|chooser| chooser.judge_tag(tag)))?;
        if verdicts.iter().any(|verdict| matches!(verdict, Verdict::Pass)) {
            continue;
        }
        // An image that waits for a better tag must not keep another from catching up with it.
        let catches_up = verdicts.iter().any(|verdict| matches!(verdict, Verdict::Take(_)));
        let conclude = |(chooser, verdict): (&Chooser<'_>, Verdict)| match verdict {
            Verdict::Stay if catches_up => chooser.conclude(Verdict::Take(chooser.current.clone())),
            verdict => chooser.conclude(verdict),
        };
        return Ok(choosers.iter().zip(verdicts).map(conclude).collect());
    }
    Ok(choosers.iter().map(|chooser| chooser.conclude(Verdict::Pass)).collect())
}

/// Every result, or else what halts each.
pub(crate) fn each<T>(results: impl Iterator<Item = Result<T, Halt>>) -> Result<Vec<T>, Vec<Option<Halt>>> {
    let results: Vec<_> = results.collect();
    if results.iter().any(Result::is_err) {
        return Err(results.into_iter().map(Result::err).collect());
    }
    Ok(results.into_iter().flatten().collect())
}

/// A rule that can never work is reported as such even while its registry is down.
pub(crate) fn blame_settings_first(context: &Context, rule: &Rule, strategy: &Policy, halt: Halt) -> Halt {
    match halt {
        Halt::Stop(stop) if context.facts.tags(&rule.image).is_some_and(Result::is_err) => {
            validate(context, rule, strategy).err().unwrap_or(stop).into()
        }
        halt => halt,
    }
}

/// Has the strategy look at a rule's settings, with no tags and no registry.
pub(crate) fn validate(context: &Context, rule: &Rule, strategy: &Policy) -> Result<(), Stop> {
    let (offer, current) = (&Offer::default().into(), &Version::default());
    match strategy.rank(context, Question { rule, offer, current, limit: 1, explain: false }) {
        Err(Halt::Stop(stop)) if stop.status != crate::Status::Held => Err(stop),
        _ => Ok(()),
    }
}

/// Settings that none of a rule's policies will look at.
pub(crate) fn idle_settings(rule: &Rule, policies: &[&Policy]) -> Vec<Finding> {
    let declared = policies.iter().flat_map(|policy| policy.described("option"));
    let undeclared =
        rule.options().filter(|option| !declared.clone().any(|known| known == *option)).map(|option| {
            let names: Vec<_> = policies.iter().map(|policy| policy.id.name.as_str()).collect();
            let message = format!("`option.{option}` is not an option of {}", names.join(" or "));
            let help =
                did_you_mean(option, declared.clone(), "use an option that `tagwright policy list` shows");
            Problem::new(Code::UnknownOption, message)
                .help(help)
                .setting(&format!("option.{option}"))
                .warning()
        });
    let ignoring =
        policies.iter().find(|policy| !rule.any_platform.is_empty() && policy.says("platforms", "ignored"));
    let platforms = ignoring.map(|strategy| {
        Problem::new(
            Code::PlatformsIgnored,
            format!("`platforms` does not apply to the strategy {}", strategy.id.name),
        )
        .help(format!("to check platforms, set `{}`", rule.annotation("require-platforms")))
        .setting("platforms")
        .note()
    });
    undeclared.chain(platforms).collect()
}
