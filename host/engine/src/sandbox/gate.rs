//! Calling a gate, and checking what it returns.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex};

use jiff::Timestamp;
use tagwright_facts::{ResourceName, Signer};
use tagwright_syntax::is_digest;

use super::bindings::admission;
use super::call::{Access, Call, clip};
use super::policy::Exports;
use super::{Neighbour, Neighbours, Policy};
use crate::catalog::Catalog;
use crate::context::Context;
use crate::problem::{Finding, Halt, Problem, Stop};
use crate::rules::Rule;
use crate::{ResourceId, Version};

/// What a gate is told and may read about one image.
pub(crate) struct Sight {
    pub(crate) rule: Rule,
    pub(crate) signer: Option<Signer>,
    /// The resource, with the JSON of its metadata.
    pub(crate) subject: Option<(ResourceId, String)>,
    /// Names the image from run to run.
    pub(crate) identity: String,
    pub(crate) neighbours: Arc<Neighbours>,
    /// Its grants say whose a live object is.
    pub(crate) catalog: Arc<Catalog>,
    /// The live objects that have been asked for.
    pub(crate) asked_for: Mutex<BTreeSet<ResourceName>>,
}

pub(super) struct GateAccess {
    pub(super) sight: Arc<Sight>,
    /// The digest that each candidate is pinned to, by its tag. The current tag is there too.
    pins: Arc<HashMap<String, Option<String>>>,
    /// The resources that the call has found, by their ids.
    pub(super) found: Vec<Neighbour>,
}

/// As in the WIT.
pub(crate) enum Verdict {
    Pass,
    Pin(String),
    Unfit(String),
    Flagged(Problem),
    Wait(Problem, Option<Timestamp>),
}

impl GateAccess {
    /// The tag and digest that `TAG[@DIGEST]` means. None: the gate may not ask about it.
    pub(super) fn offered<'a>(&'a self, text: &'a str) -> Option<(&'a str, Option<&'a str>)> {
        let (tag, digest) = text.split_once('@').map_or((text, None), |(tag, digest)| (tag, Some(digest)));
        Some((tag, digest.or(self.pins.get(tag)?.as_deref())))
    }
}

impl Call {
    pub(super) fn gate(&mut self) -> Result<&mut GateAccess, Halt> {
        let denied = self.denied("ask for that here");
        match &mut self.access {
            Access::Gate(access) => Ok(access),
            _ => Err(denied.into()),
        }
    }
}

impl Policy {
    /// A verdict for each candidate, and the gate's warnings and notes.
    pub(crate) fn check(
        &self,
        context: &Context,
        sight: &Arc<Sight>,
        current: &Version,
        candidates: &[&Version],
    ) -> Result<(Vec<Verdict>, Vec<Finding>), Halt> {
        self.tally(
            context,
            sight.rule.tenant.as_deref(),
            self.call_check(context, sight, current, candidates),
        )
    }

    fn call_check(
        &self,
        context: &Context,
        sight: &Arc<Sight>,
        current: &Version,
        candidates: &[&Version],
    ) -> Result<(Vec<Verdict>, Vec<Finding>), Halt> {
        let version =
            |it: &Version| Some(admission::Version { tag: it.tag.clone()?, digest: it.digest.clone() });
        let query = admission::Query {
            rule: (&sight.rule).into(),
            subject: sight.subject.as_ref().map(|(_, json)| json.clone()),
            current: version(current),
            candidates: candidates.iter().filter_map(|it| version(it)).collect(),
        };
        let pins =
            query.current.iter().chain(&query.candidates).map(|it| (it.tag.clone(), it.digest.clone()));
        let pins = Arc::new(pins.collect::<HashMap<_, _>>());
        let access = || {
            Access::Gate(Box::new(GateAccess {
                sight: Arc::clone(sight),
                pins: Arc::clone(&pins),
                found: Vec::new(),
            }))
        };
        let bytes = query.candidates.iter().map(|it| it.tag.len()).sum();
        let (answer, mut call) =
            self.call(context, sight.rule.tenant.as_deref(), access, (&query, bytes), |store| {
                match &self.exports {
                    Exports::Gate(pre) => {
                        pre.instantiate(&mut *store)?.tagwright_policy_admission().call_check(store, &query)
                    }
                    _ => wasmtime::bail!("only a gate can check"),
                }
            })?;
        let verdicts = answer.map_err(|stop| call.stop(stop))?;
        if verdicts.len() != candidates.len() {
            return Err(call
                .bad_output(format_args!("{} verdicts on {} candidates", verdicts.len(), candidates.len()))
                .into());
        }
        let verdicts =
            verdicts.into_iter().map(|verdict| checked(verdict, &call)).collect::<Result<_, _>>()?;
        Ok((verdicts, call.findings()?))
    }
}

fn checked(verdict: admission::Verdict, call: &Call) -> Result<Verdict, Stop> {
    Ok(match verdict {
        admission::Verdict::Pass => Verdict::Pass,
        admission::Verdict::Pin(digest) if is_digest(&digest) => Verdict::Pin(digest),
        admission::Verdict::Pin(_) => return Err(call.bad_output("a pin that is no digest")),
        admission::Verdict::Unfit(reason) => Verdict::Unfit(clip(reason)),
        admission::Verdict::Flagged(problem) => Verdict::Flagged(call.problem(problem)?),
        admission::Verdict::Wait(admission::Delay { problem, until }) => Verdict::Wait(
            call.problem(problem)?,
            until.and_then(|time| Timestamp::from_millisecond(time).ok()),
        ),
    })
}
