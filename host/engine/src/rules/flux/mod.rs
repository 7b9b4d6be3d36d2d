//! Rules from Flux: an `ImagePolicy` and its `ImageRepository` say what, and setter comments say where.

mod marker;
mod policy;

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::Value;

use self::marker::{Marker, Marks};
use super::Draft;
use super::field::Field;
use super::help::Dialect;
use crate::ResourceId;
use crate::documents::{Resource, Spot};
use crate::grants::Tenant;
use crate::problem::{Finding, Problem, Stop, did_you_mean};

pub(super) const GROUP: &str = "image.toolkit.fluxcd.io/";
pub(super) const POLICY: &str = "image.toolkit.fluxcd.io/ImagePolicy";
pub(super) const REPOSITORY: &str = "image.toolkit.fluxcd.io/ImageRepository";

#[derive(Default)]
pub(super) struct Flux {
    policies: Vec<Object>,
    repositories: Vec<Object>,
    /// Indexes into either list, by kind and name.
    by_name: HashMap<(&'static str, String), Vec<usize>>,
}

struct Object {
    id: ResourceId,
    spec: Value,
    spot: Spot,
    /// Why it is not known how its kustomizations patch it.
    doubt: Option<Problem>,
    is_used: AtomicBool,
}

/// Who looks an object up. None: the operator.
#[derive(Clone, Copy)]
pub(crate) struct Reach<'a> {
    pub(crate) tenant: Option<&'a Tenant>,
    /// The namespace that grants take an object without one to be in.
    pub(crate) default_namespace: &'a str,
}

impl Object {
    fn spec(&self) -> Field<'_> {
        Field { value: &self.spec, spot: self.spot.clone(), name: "spec" }
    }
}

impl Reach<'_> {
    fn covers(&self, namespace: Option<&str>) -> bool {
        self.tenant.is_none_or(|tenant| tenant.covers_namespace(namespace.unwrap_or(self.default_namespace)))
    }
}

impl Flux {
    pub(super) fn add(
        &mut self,
        kind: &'static str,
        id: &ResourceId,
        spec: &Field<'_>,
        doubt: Option<&Stop>,
    ) {
        let list = if kind == POLICY { &mut self.policies } else { &mut self.repositories };
        self.by_name.entry((kind, id.name.clone())).or_default().push(list.len());
        let (id, spot) = (id.clone(), spec.spot.clone());
        let doubt = doubt.map(|stop| Problem::clone(&stop.problem));
        list.push(Object { id, spec: spec.value.clone(), spot, doubt, is_used: false.into() });
    }

    /// The drafts that a resource's setter comments ask for.
    pub(super) fn drafts(
        &self,
        resource: &Resource,
        reach: Reach<'_>,
        findings: &mut Vec<Finding>,
    ) -> Vec<Draft> {
        let mut drafts = Vec::new();
        for (Marker { namespace, name }, marks) in marker::read(resource, findings) {
            let origin = marks.first(resource);
            match self.find(POLICY, &namespace, &name, reach) {
                Ok(Some(policy)) => drafts.extend(self.marked(policy, &namespace, marks, resource, reach)),
                Ok(None) => {
                    let known =
                        self.policies.iter().filter(|policy| reach.covers(policy.id.namespace.as_deref()));
                    let known: Vec<_> = known.map(|policy| marker::spell(&policy.id, &namespace)).collect();
                    findings
                        .push(unknown_policy(&format!("{namespace}:{name}"), &known).at(origin).warning());
                }
                Err(problem) => {
                    drafts.push(Draft { fault: Some(problem.refused()), ..Draft::new(&name, "", origin) })
                }
            }
        }
        drafts
    }

    pub(super) fn unused(&self) -> impl Iterator<Item = Finding> {
        self.policies.iter().filter(|policy| !policy.is_used.load(Ordering::Relaxed)).map(|policy| {
            let marker = marker::spell(&policy.id, "NAMESPACE");
            Problem::new("rule-unused", format!("no setter comment among the inputs names {}", policy.id))
                .help(format!(
                    "put `# {{\"$imagepolicy\": \"{marker}\"}}` after the image, and give that file too"
                ))
                .at(Some(policy.spot.clone()))
                .warning()
        })
    }

    fn marked(
        &self,
        policy: &Object,
        namespace: &str,
        marks: Marks,
        resource: &Resource,
        reach: Reach<'_>,
    ) -> Vec<Draft> {
        let mut draft = Draft::new(&policy.id.name, "", marks.first(resource));
        (draft.dialect, draft.resource) = (Dialect::Flux, Some(policy.id.clone()));
        let pinning = self.repository(policy, namespace, reach).and_then(|(repository, namespace)| {
            policy::repository(&repository.spec(), namespace, &mut draft)?;
            policy.doubt.clone().or_else(|| repository.doubt.clone()).map_or(Ok(()), Err)?;
            policy::policy(&policy.spec(), &mut draft)
        });
        match pinning {
            Ok(pinning) => marks.drafts(&draft, &pinning, resource),
            Err(problem) => vec![Draft { fault: Some(problem.refused()), marks: marks.pairs(), ..draft }],
        }
    }

    /// A policy's repository, and the namespace that it is in.
    fn repository<'a>(
        &'a self,
        policy: &'a Object,
        namespace: &'a str,
        reach: Reach<'_>,
    ) -> Result<(&'a Object, &'a str), Problem> {
        let reference = policy.spec().get("imageRepositoryRef");
        let name = reference.get("name").required("api")?;
        let namespace =
            Some(reference.get("namespace").text()?).filter(|it| !it.is_empty()).unwrap_or(namespace);
        let missing = || {
            let what = format!("names the ImageRepository {namespace}/{name}, which is not among the inputs");
            reference.invalid(&what, "correct the name, or give the file that holds it too")
        };
        Ok((self.find(REPOSITORY, namespace, name, reach)?.ok_or_else(missing)?, namespace))
    }

    /// The object in a namespace, or else one that leaves its namespace to a kustomization.
    fn find(
        &self,
        kind: &'static str,
        namespace: &str,
        name: &str,
        reach: Reach<'_>,
    ) -> Result<Option<&Object>, Problem> {
        // Before looking, so that a tenant cannot learn what exists elsewhere.
        if let Some(tenant) = reach.tenant.filter(|_| !reach.covers(Some(namespace))) {
            let act = format!("use Flux resources of the namespace {namespace}");
            return Err(tenant.denial(act, "namespaces"));
        }
        let list = if kind == POLICY { &self.policies } else { &self.repositories };
        let named =
            self.by_name.get(&(kind, name.to_owned())).into_iter().flatten().filter_map(|at| list.get(*at));
        let within = |namespace: Option<&str>| -> Vec<_> {
            named.clone().filter(|object| object.id.namespace.as_deref() == namespace).collect()
        };
        let mut found = within(Some(namespace));
        if found.is_empty() && reach.covers(None) {
            found = within(None);
        }
        found.iter().for_each(|object| object.is_used.store(true, Ordering::Relaxed));
        let Some(first) = found.first() else { return Ok(None) };
        match found.iter().find(|other| other.spec != first.spec || other.doubt != first.doubt) {
            None => Ok(Some(first)),
            Some(other) => {
                let message =
                    format!("{} is defined differently here and in {}", other.id, first.spot.document.file);
                let help = "give the files of one cluster at a time";
                Err(Problem::new("invalid-rule", message).help(help).at(Some(other.spot.clone())))
            }
        }
    }
}

fn unknown_policy(marker: &str, known: &[String]) -> Problem {
    let message = format!("the setter comment has no effect: no ImagePolicy `{marker}` is among the inputs");
    let guess = did_you_mean(marker, known.iter().map(String::as_str));
    let help = if guess.ends_with('?') { &guess } else { "correct the name, or give the policy's file too" };
    Problem::new("unknown-policy", message).help(help)
}
