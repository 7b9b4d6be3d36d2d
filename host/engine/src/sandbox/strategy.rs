//! Calling a strategy, and checking what it returns.

use std::collections::HashSet;
use std::sync::Arc;

use tagwright_syntax::settings::Key;

use super::Policy;
use super::bindings::{ordering, types};
use super::call::{Access, Call, clip};
use super::policy::Exports;
use super::registry::RegistryAccess;
use crate::Version;
use crate::context::Context;
use crate::offer::Offer;
use crate::problem::{Finding, Halt, Stop};
use crate::rules::Rule;

pub(crate) use super::bindings::strategy::exports::tagwright::policy::ordering::{Candidate, Standing};

#[derive(Clone, Copy)]
pub(crate) struct Question<'a> {
    pub(crate) rule: &'a Rule,
    pub(crate) offer: &'a Arc<Offer>,
    pub(crate) current: &'a Version,
    pub(crate) limit: usize,
    pub(crate) explain: bool,
}

/// A ranking whose every index is that of an offered tag.
#[derive(Default)]
pub(crate) struct Ranking {
    pub(crate) candidates: Vec<Candidate>,
    /// Whether there are no more candidates.
    pub(crate) is_complete: bool,
    pub(crate) rejected: Vec<(u32, String)>,
    pub(crate) reason: String,
    pub(crate) help: Option<String>,
    pub(crate) pins_digest: bool,
    /// The indexes of the candidates that may be strays.
    pub(crate) age_checked: HashSet<u32>,
    /// Whether it rests on builds, which may have come from an earlier run.
    pub(crate) read_builds: bool,
    pub(crate) gone: Vec<String>,
    pub(crate) findings: Vec<Finding>,
}

impl Policy {
    pub(crate) fn rank(&self, context: &Context, question: Question<'_>) -> Result<Ranking, Halt> {
        self.tally(context, question.rule.tenant.as_deref(), self.call_rank(context, question))
    }

    fn call_rank(&self, context: &Context, question: Question<'_>) -> Result<Ranking, Halt> {
        let Question { rule, offer, current, limit, explain } = question;
        let query = ordering::Query {
            rule: rule.into(),
            current: current.tag.as_ref().map(|tag| ordering::Current {
                tag: tag.clone(),
                key: rule.filter.key(tag),
                digest: current.digest.clone(),
                allowed: rule.filter.rejects(tag).is_none(),
            }),
            tags: offer.packed_tags().to_owned(),
            keys: offer.packed_keys().map(str::to_owned),
            limit: u32::try_from(limit).unwrap_or(u32::MAX),
            explain,
        };
        let access = || {
            let (image, offer) = (rule.image.clone(), Arc::clone(offer));
            let named = [current.tag.clone(), rule.get(Key::Constraint).map(str::to_owned)];
            Access::Registry(RegistryAccess { image, offer, named, read_builds: false, gone: Vec::new() })
        };
        let (answer, call) = self.call(
            context,
            rule.tenant.as_deref(),
            access,
            (&query, query.tags.len()),
            |store| match &self.exports {
                Exports::Strategy(pre) => {
                    pre.instantiate(&mut *store)?.tagwright_policy_ordering().call_rank(store, &query)
                }
                _ => wasmtime::bail!("only a strategy can rank"),
            },
        )?;
        let ranking = answer.map_err(|stop| call.stop(stop))?;
        Ok(checked(ranking, question, call)?)
    }
}

fn checked(ranking: ordering::Ranking, question: Question<'_>, mut call: Call) -> Result<Ranking, Stop> {
    let ordering::Ranking { candidates, rejected, reason, more } = ranking;
    let offered = question.offer.len();
    let indexes = candidates.iter().map(|candidate| candidate.index);
    if let Some(index) =
        indexes.clone().chain(rejected.iter().map(|r| r.0)).find(|index| *index as usize >= offered)
    {
        return Err(call.bad_output(format_args!("tag number {index}, but only {offered} were offered")));
    }
    if indexes.collect::<HashSet<_>>().len() < candidates.len() {
        return Err(call.bad_output("one tag twice"));
    }
    let findings = call.findings()?;
    let (read_builds, gone) = match call.access {
        Access::Registry(access) => (access.read_builds, access.gone),
        _ => Default::default(),
    };
    let value = |key| more.iter().find(|(other, _)| other == key).map(|(_, value)| clip(value.clone()));
    Ok(Ranking {
        is_complete: candidates.len() < question.limit || candidates.len() == offered,
        candidates,
        rejected: rejected.into_iter().map(|(index, why)| (index, clip(why))).collect(),
        reason: clip(reason),
        help: value("help"),
        pins_digest: value("pin-digest").as_deref() == Some("true"),
        age_checked: more
            .iter()
            .filter(|it| it.0 == "check-age")
            .filter_map(|it| it.1.parse().ok())
            .collect(),
        read_builds,
        gone,
        findings,
    })
}

impl From<&Rule> for types::Rule {
    fn from(rule: &Rule) -> Self {
        Self {
            alias: rule.alias.clone(),
            image: rule.image.name.clone(),
            settings: rule.settings_for_policies(),
        }
    }
}
