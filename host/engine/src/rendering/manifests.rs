//! A program's output, reduced to what is compared.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use serde_json::Value;
use tagwright_facts::Rendered;
use tagwright_syntax::Code;

use super::labels::Labels;
use super::uses::{self, Kind, Use};
use crate::Version;
use crate::problem::{Problem, Stop};

pub(crate) struct Manifests {
    pub(super) resources: Vec<Resource>,
    pub(crate) rendered: Rendered,
    whole: OnceLock<Result<Vec<Value>, Stop>>,
}

pub(super) struct Resource {
    pub(super) kind: String,
    pub(super) namespace: String,
    pub(super) name: String,
    pub(super) uses: Vec<Use>,
    pub(super) labels: Labels,
}

impl std::fmt::Display for Resource {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}/{}", self.kind, self.name)
    }
}

impl Manifests {
    pub(super) fn read(rendered: &Rendered) -> Result<Self, Stop> {
        let summary = |resource: &Value| {
            let text =
                |pointer| resource.pointer(pointer).and_then(Value::as_str).unwrap_or_default().to_owned();
            Resource {
                kind: text("/kind"),
                namespace: text("/metadata/namespace"),
                name: text("/metadata/name"),
                uses: uses::in_resource(resource),
                labels: Labels::of(resource),
            }
        };
        let resources: Vec<_> = deployed(&rendered.manifests)?.iter().map(summary).collect();
        Ok(Self { resources, rendered: rendered.clone(), whole: OnceLock::new() })
    }

    /// Nothing can be learned of images from a render without resources.
    pub(crate) fn require_resources(&self) -> Result<(), Stop> {
        if self.resources.is_empty() { Err(broken("it renders no resources".to_owned())) } else { Ok(()) }
    }

    /// Each use, with its resource and field.
    pub(crate) fn uses(&self) -> impl Iterator<Item = (String, &Use)> {
        self.resources
            .iter()
            .flat_map(|it| it.uses.iter().map(move |found| (format!("{it} {}", found.field), found)))
    }

    /// The uses of the image with a normalised name.
    pub(crate) fn uses_of<'a>(&'a self, image: &'a str) -> impl Iterator<Item = &'a Use> {
        self.resources.iter().flat_map(|it| &it.uses).filter(move |found| found.name() == image)
    }

    /// Each whole reference, with the kind and name of its resource.
    pub(crate) fn images(&self) -> impl Iterator<Item = (&str, &str, &str)> {
        self.resources.iter().flat_map(|it| {
            let whole = it.uses.iter().filter(|found| found.kind != Kind::Word);
            whole.map(|found| (&*it.kind, &*it.name, &*found.reference))
        })
    }

    /// The versions of each image that a whole reference names, by its normalised name.
    pub(crate) fn versions(&self) -> BTreeMap<String, Vec<Version>> {
        let mut versions = BTreeMap::<_, Vec<_>>::new();
        for found in self.resources.iter().flat_map(|it| &it.uses).filter(|it| it.kind != Kind::Word) {
            let known = versions.entry(found.name()).or_default();
            known.extend(found.version().filter(|version| !known.contains(version)));
        }
        versions
    }

    /// The resources of some kinds, whole. They are read on demand, since few callers want any.
    pub(crate) fn of_kinds(&self, kinds: &[String]) -> Result<Vec<Value>, Stop> {
        let is_wanted = |resource: &Value| {
            let [version, kind] =
                ["apiVersion", "kind"].map(|key| resource[key].as_str().unwrap_or_default());
            let kind =
                version.split_once('/').map_or(kind.to_owned(), |(group, _)| format!("{group}/{kind}"));
            kinds.iter().any(|wanted| wanted == "*" || *wanted == kind)
        };
        if kinds.is_empty() {
            return Ok(Vec::new());
        }
        let whole =
            self.whole.get_or_init(|| deployed(&self.rendered.manifests)).as_ref().map_err(Stop::clone)?;
        Ok(whole.iter().filter(|resource| is_wanted(resource)).cloned().collect())
    }
}

fn deployed(text: &str) -> Result<Vec<Value>, Stop> {
    let unreadable = |error: tagwright_yaml::Error| broken(format!("its output is not YAML: {error}"));
    let mut resources = Vec::new();
    for document in tagwright_yaml::File::parse(text).map_err(unreadable)?.documents() {
        let Some(mut value) = document.get("", &[]).map_err(unreadable)?.map(|whole| whole.value) else {
            continue;
        };
        let is_list = value["kind"].as_str().is_some_and(|kind| kind.ends_with("List"));
        match value.get_mut("items").and_then(Value::as_array_mut) {
            Some(items) if is_list => resources.append(items),
            _ => resources.push(value),
        }
    }
    resources.retain(|resource| {
        let hooks = resource["metadata"]["annotations"]["helm.sh/hook"].as_str().unwrap_or_default();
        let is_test = hooks.split(',').all(|hook| hook.trim().starts_with("test"));
        !is_test && !matches!(resource["kind"].as_str(), None | Some("Secret" | "CustomResourceDefinition"))
    });
    Ok(resources)
}

fn broken(message: String) -> Stop {
    Problem::new(Code::RenderBroken, message).refused()
}
