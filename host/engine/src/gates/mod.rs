//! The gates of one image: which there are, and what they say together.

mod admission;
mod recheck;
mod secret;

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, PoisonError};

use serde_json::json;
use tagwright_facts::ResourceName;
use tagwright_syntax::settings::Key;

pub(crate) use self::admission::{Admission, Refusal};
pub(crate) use self::recheck::Recheck;
use crate::context::Context;
use crate::documents::{Library, Metadata};
use crate::problem::{Blame, Finding, Halt, Problem, Stop};
use crate::rules::{self, Rule};
use crate::sandbox::{Kind, Neighbours, Policy, Sight, Verdict};
use crate::{Status, Version};

/// The built-in gates with the settings that switch them on, in the order in which they are asked. Those that
/// leave a candidate out come before those that make it wait, so that a hold names one that could be taken.
/// `after` may pin an earlier digest, so it comes before `verify`, which pins the present one.
const ORDER: [(Option<&str>, &[Key]); 6] = [
    (Some("where"), &[Key::Where]),
    (Some("after"), &[Key::After, Key::Soak, Key::EarlierSteps]),
    (Some("verify"), &[Key::VerifyKey, Key::VerifyIdentity]),
    (None, &[Key::Gates]),
    (Some("approved"), &[Key::Approved]),
    (Some("window"), &[Key::Window, Key::Freeze]),
];

/// In the order in which they are asked.
#[derive(Clone, Default)]
pub(crate) struct Gates(Vec<Gate>);

#[derive(Clone)]
struct Gate {
    policy: Arc<Policy>,
    sight: Arc<Sight>,
    /// Whether the grant requires it.
    is_required: bool,
    /// Its place in [`ORDER`].
    rank: usize,
}

/// What an image's gates are about.
pub(crate) struct Surroundings<'a> {
    /// None: the choice is outside any resource.
    pub(crate) subject: Option<&'a Metadata>,
    /// Names the subject from run to run.
    pub(crate) identity: &'a str,
    pub(crate) library: &'a Library,
    pub(crate) neighbours: &'a Arc<Neighbours>,
}

impl Gates {
    /// Whether a rule has any, its own or its grant's.
    pub(crate) fn exist_for(rule: &Rule) -> bool {
        ORDER.iter().flat_map(|(_, keys)| *keys).any(|key| rule.get(*key).is_some())
            || rule.tenant.as_ref().is_some_and(|tenant| !tenant.grant.required.is_empty())
    }

    pub(crate) fn new(context: &Context, own: &Rule, surroundings: &Surroundings<'_>) -> Result<Self, Stop> {
        let required = rules::required_for(own, &context.options).map(|rule| (rule, true));
        let sights = required.into_iter().chain([(own.clone(), false)]);
        let sights = sights
            .map(|(rule, is_required)| Ok((sight(context, rule, is_required, surroundings)?, is_required)));
        let sights = sights.collect::<Result<Vec<_>, Stop>>()?;
        let mut gates = Vec::new();
        for (rank, (built_in, keys)) in ORDER.into_iter().enumerate() {
            for (sight, is_required) in &sights {
                let Some((key, value)) =
                    keys.iter().find_map(|key| Some((key.name(), sight.rule.get(*key)?)))
                else {
                    continue;
                };
                for name in built_in.map_or_else(|| rules::list(value).collect(), |name| vec![name]) {
                    let named = |tenant| context.catalog.named(tenant, Kind::Gate, name, key);
                    // The operator's own policies are not offered to tenants, but may be required of them.
                    let operators = if *is_required { named(None).ok() } else { None };
                    let policy = operators.map_or_else(|| named(own.tenant.as_deref()), Ok)?;
                    gates.push(Gate { policy, sight: Arc::clone(sight), is_required: *is_required, rank });
                }
            }
        }
        Ok(Self(gates))
    }

    pub(crate) fn join(&mut self, more: Self) {
        self.0.extend(more.0);
        self.0.sort_by_key(|gate| gate.rank);
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn policies(&self) -> impl Iterator<Item = &Arc<Policy>> {
        self.0.iter().map(|gate| &gate.policy)
    }

    /// The live objects that they have asked for.
    pub(crate) fn resources_read(&self) -> BTreeSet<ResourceName> {
        self.0
            .iter()
            .flat_map(|gate| gate.sight.asked_for.lock().unwrap_or_else(PoisonError::into_inner).clone())
            .collect()
    }

    /// Has each gate look at its settings, as far as it can without a fact. Gives their warnings.
    pub(crate) fn validate(&self, context: &Context) -> Result<Vec<Finding>, Stop> {
        let mut findings = Vec::new();
        for gate in &self.0 {
            match gate.check(context, &Version::default(), &[]) {
                Ok((_, more)) => findings.extend(more),
                Err(Halt::Stop(stop)) if stop.status != Status::Held => return Err(stop),
                Err(_) => {}
            }
        }
        Ok(findings)
    }
}

impl Gate {
    fn check(
        &self,
        context: &Context,
        current: &Version,
        candidates: &[&Version],
    ) -> Result<(Vec<Verdict>, Vec<Finding>), Halt> {
        let mut result = self.policy.check(context, &self.sight, current, candidates);
        match &mut result {
            Ok((verdicts, findings)) => {
                findings.iter_mut().for_each(|finding| self.attribute(&mut finding.problem));
                for verdict in verdicts {
                    if let Verdict::Flagged(problem) | Verdict::Wait(problem, _) = verdict {
                        self.attribute(problem);
                    }
                }
            }
            Err(Halt::Stop(stop)) => self.attribute(&mut stop.problem),
            Err(Halt::Needs(_)) => {}
        }
        result
    }

    /// A gate blames its settings, which may be another resource's, or the operator's.
    fn attribute(&self, problem: &mut Problem) {
        match &problem.blame {
            Blame::Setting(key) if self.is_required => {
                problem.help =
                    format!("the operator sets `{key}` for this tenant, under `require` in the grants file");
                problem.blame = Blame::Rule;
            }
            _ => self.sight.rule.point_at_setting(problem),
        }
    }
}

fn sight(
    context: &Context,
    rule: Rule,
    is_required: bool,
    surroundings: &Surroundings<'_>,
) -> Result<Arc<Sight>, Stop> {
    let subject = surroundings.subject.map(|Metadata { id, annotations, labels }| {
        let metadata =
            json!({"name": id.name, "namespace": id.namespace, "labels": labels, "annotations": annotations});
        (id.clone(), json!({"apiVersion": id.api_version, "kind": id.kind, "metadata": metadata}).to_string())
    });
    // A required key is the operator's choice, so neither the grant nor the tenant's inputs have a say in it.
    let signer = match &rule.signer {
        Some(signer) if is_required => Some(secret::of_operator(signer, &context.options.argocd_namespace)),
        Some(signer) => {
            Some(secret::of_rule(signer, &rule, surroundings, &context.options.argocd_namespace)?)
        }
        None => None,
    };
    let identity = json!([surroundings.identity, rule.alias, rule.image.name, is_required]).to_string();
    let (neighbours, catalog) = (Arc::clone(surroundings.neighbours), Arc::clone(&context.catalog));
    Ok(Arc::new(Sight { rule, signer, subject, identity, neighbours, catalog, asked_for: Mutex::default() }))
}
