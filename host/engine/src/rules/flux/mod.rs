//! Rules from Flux: an `ImagePolicy` and its `ImageRepository` say what, and setter comments say where.

mod automation;
mod marker;
mod policy;
mod root;

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::Value;
use tagwright_facts::spelling::nearest;
use tagwright_syntax::Code;

use self::automation::Automated;
pub(crate) use self::automation::Followed;
use self::marker::{Marker, Marks};
use self::root::Roots;
use super::Draft;
use super::annotations::{self, Annotations};
use super::field::Field;
use super::help::Dialect;
use crate::documents::{Library, Location, Metadata, Resource, Source};
use crate::grants::Tenant;
use crate::problem::{Finding, Problem, Stop};

pub(super) const GROUP: &str = "image.toolkit.fluxcd.io/";
pub(super) const POLICY: &str = "image.toolkit.fluxcd.io/ImagePolicy";
pub(super) const REPOSITORY: &str = "image.toolkit.fluxcd.io/ImageRepository";

pub(super) const AUTOMATION: &str = "image.toolkit.fluxcd.io/ImageUpdateAutomation";
pub(crate) const SOURCE: &str = "source.toolkit.fluxcd.io/GitRepository";

#[derive(Default)]
pub(super) struct Flux {
    objects: Vec<(&'static str, Object)>,
    /// Indexes into those, by kind and name.
    by_name: HashMap<(&'static str, String), Vec<usize>>,
    automations: Vec<Automated>,
}

struct Object {
    metadata: Metadata,
    root: Location,
    spec: Value,
    location: Location,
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
        Field { value: &self.spec, location: self.location.clone(), name: "spec" }
    }
}

impl Reach<'_> {
    fn covers(&self, namespace: Option<&str>) -> bool {
        self.tenant.is_none_or(|tenant| tenant.covers_namespace(namespace.unwrap_or(self.default_namespace)))
    }
}

/// The aliases that keys on a resource may name: those of its setter comments or, on a policy, its own.
pub(super) fn aliases(resource: &Resource) -> impl Iterator<Item = String> {
    let own = Some(&resource.metadata.id).filter(|id| id.group_kind() == POLICY).map(|id| id.name.clone());
    marker::read(resource, &mut Vec::new()).into_keys().map(|marker| marker.name).chain(own)
}

impl Flux {
    pub(super) fn add(
        &mut self,
        kind: &'static str,
        resource: &Resource,
        spec: &Field<'_>,
        doubt: Option<&Stop>,
    ) {
        let (metadata, root, location) =
            (resource.metadata.clone(), resource.location.clone(), spec.location.clone());
        self.by_name.entry((kind, metadata.id.name.clone())).or_default().push(self.objects.len());
        let doubt = doubt.map(|stop| Problem::clone(&stop.problem));
        let object =
            Object { metadata, root, spec: spec.value.clone(), location, doubt, is_used: false.into() };
        self.objects.push((kind, object));
    }

    /// Call this once every object is added.
    pub(super) fn read_automations(&mut self, library: &Library) {
        let roots = std::cell::LazyCell::new(|| Roots::of(library.files()));
        let read = |automation: &Object| {
            let source = &automation.spec["sourceRef"];
            let namespace = source["namespace"].as_str().or(automation.metadata.id.namespace.as_deref());
            let (name, reach) = (source["name"].as_str(), Reach { tenant: None, default_namespace: "" });
            let repository =
                self.find(SOURCE, namespace.unwrap_or_default(), name.unwrap_or_default(), reach);
            Automated::read(automation, repository.ok().flatten(), library, &roots)
        };
        self.automations = self.of_kind(AUTOMATION).map(read).collect();
    }

    pub(super) fn followed(&self) -> Result<Followed, Problem> {
        match &self.automations[..] {
            [only] => only.followed(),
            _ => Err(Problem::new(Code::NotAutomated, "the run must have exactly one ImageUpdateAutomation")),
        }
    }

    fn of_kind(&self, wanted: &str) -> impl Iterator<Item = &Object> {
        self.objects.iter().filter(move |(kind, _)| *kind == wanted).map(|(_, object)| object)
    }

    /// The drafts that a resource's setter comments ask for.
    pub(super) fn drafts(
        &self,
        resource: &Resource,
        file: &Source,
        reach: Reach<'_>,
        findings: &mut Vec<Finding>,
    ) -> Vec<Draft> {
        let mut drafts = Vec::new();
        for (Marker { namespace, name }, marks) in marker::read(resource, findings) {
            // The other comments in a repository are for other automations.
            if file.is_automated
                && !self.automations.iter().any(|it| it.id.namespace.as_ref() == Some(&namespace))
            {
                continue;
            }
            let origin = marks.first(resource);
            match self.find(POLICY, &namespace, &name, reach) {
                Ok(Some(policy))
                    if file.is_automated && !self.automations.iter().any(|it| it.selects(policy)) => {}
                Ok(Some(policy)) => {
                    let mut marked = self.marked(policy, &namespace, marks, resource, reach);
                    marked.iter_mut().for_each(|draft| self.automate(policy, &namespace, file, reach, draft));
                    drafts.extend(marked);
                }
                Ok(None) => {
                    let known = self
                        .of_kind(POLICY)
                        .filter(|policy| reach.covers(policy.metadata.id.namespace.as_deref()));
                    let known: Vec<_> =
                        known.map(|policy| marker::spell(&policy.metadata.id, &namespace)).collect();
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
        self.of_kind(POLICY).filter(|policy| !policy.is_used.load(Ordering::Relaxed)).map(|policy| {
            let marker = marker::spell(&policy.metadata.id, "NAMESPACE");
            Problem::new(
                Code::RuleUnused,
                format!("no setter comment among the inputs names {}", policy.metadata.id),
            )
            .help(format!(
                "put `# {{\"$imagepolicy\": \"{marker}\"}}` after the image, and give that file too"
            ))
            .at(Some(policy.location.clone()))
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
        let mut draft = Draft::new(&policy.metadata.id.name, "", marks.first(resource));
        (draft.dialect, draft.resource) = (Dialect::Flux, Some(policy.metadata.id.clone()));
        let pinning = self.repository(policy, namespace, reach).and_then(|(repository, namespace)| {
            policy::repository(&repository.spec(), namespace, &mut draft)?;
            policy.doubt.clone().or_else(|| repository.doubt.clone()).map_or(Ok(()), Err)?;
            let pinning = policy::policy(&policy.spec(), &mut draft)?;
            annotate(policy, resource, &mut draft);
            [repository, policy].iter().try_for_each(|it| policy::suspend(&it.spec(), &mut draft))?;
            Ok(pinning)
        });
        match pinning {
            Ok(pinning) => marks.drafts(&draft, &pinning, resource),
            Err(problem) => vec![Draft { fault: Some(problem.refused()), marks: marks.pairs(), ..draft }],
        }
    }

    /// With no automation among the inputs, they alone say which files change.
    fn automate(&self, policy: &Object, namespace: &str, file: &Source, reach: Reach<'_>, draft: &mut Draft) {
        let in_reach = self.automations.iter().filter(|it| reach.covers(it.id.namespace.as_deref()));
        let near: Vec<_> =
            in_reach.clone().filter(|it| it.id.namespace.iter().all(|own| own == namespace)).collect();
        if in_reach.count() > 0 {
            let stop = automation::govern(&near, policy, file, draft).err();
            draft.fault = draft.fault.take().or(stop);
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
        if let Some(tenant) = reach.tenant
            && !reach.covers(Some(namespace))
        {
            let act = format!("use Flux resources of the namespace {namespace}");
            return Err(tenant.denial(act, "namespaces"));
        }
        let indexes = self.by_name.get(&(kind, name.to_owned())).into_iter().flatten();
        let named = indexes.filter_map(|at| Some(&self.objects.get(*at)?.1));
        let within = |namespace: Option<&str>| -> Vec<_> {
            named.clone().filter(|object| object.metadata.id.namespace.as_deref() == namespace).collect()
        };
        let mut found = within(Some(namespace));
        if found.is_empty() && reach.covers(None) {
            found = within(None);
        }
        found.iter().for_each(|object| object.is_used.store(true, Ordering::Relaxed));
        let Some(first) = found.first() else { return Ok(None) };
        let says = |it: &Object| (it.spec.clone(), it.doubt.clone(), annotations::ours(&it.metadata));
        match found.iter().skip(1).find(|other| says(other) != says(first)) {
            None => Ok(Some(first)),
            Some(other) => {
                let message = format!(
                    "{} is defined differently here and in {}",
                    other.metadata.id, first.location.document.file
                );
                let help = "give the files of one cluster at a time";
                Err(Problem::new(Code::InvalidRule, message).help(help).at(Some(other.location.clone())))
            }
        }
    }
}

/// Adds the annotations of the policy, and then those of the marked resource.
fn annotate(policy: &Object, marked: &Resource, draft: &mut Draft) {
    let named: Vec<_> = aliases(marked).collect();
    for (metadata, root) in [(&policy.metadata, &policy.root), (&marked.metadata, &marked.location)] {
        let annotations = Annotations::of(metadata, root, None);
        annotations.add_to(draft, &annotations.aliases(&named), annotations.has_list());
    }
}

fn unknown_policy(marker: &str, known: &[String]) -> Problem {
    let message = format!("the setter comment has no effect: no ImagePolicy `{marker}` is among the inputs");
    let help = match nearest(marker, known.iter().map(String::as_str)) {
        Some(name) => format!("did you mean `{name}`?"),
        None => "add the file of that ImagePolicy to the inputs".to_owned(),
    };
    Problem::new(Code::UnknownPolicy, message).help(help)
}
