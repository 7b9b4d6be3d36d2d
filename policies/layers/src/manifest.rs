//! Kubernetes resources, and the containers in them.

use serde_json::Value;
use tagwright_guest::Code;
use tagwright_guest::syntax::pointer;
use tagwright_guest::{Location, Problem};

use crate::Spelled;
use crate::files::Part;

/// Each workload's `apiVersion` and `kind`, and the pointer to its pod template.
const WORKLOADS: [(&str, &str, &str); 8] = [
    ("v1", "Pod", ""),
    ("apps/v1", "Deployment", "/spec/template"),
    ("apps/v1", "StatefulSet", "/spec/template"),
    ("apps/v1", "DaemonSet", "/spec/template"),
    ("apps/v1", "ReplicaSet", "/spec/template"),
    ("batch/v1", "Job", "/spec/template"),
    ("batch/v1", "CronJob", "/spec/jobTemplate/spec/template"),
    ("argoproj.io/v1alpha1", "Rollout", "/spec/template"),
];

/// A container that names an image.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Container {
    /// Its `name`.
    pub name: String,
    /// Whether it is among `initContainers`.
    pub is_init: bool,
    /// To its `image`, from the resource.
    pub pointer: String,
    /// The reference.
    pub image: String,
}

/// The pointer to a workload's pod template, which for a Pod is empty. None: it is no workload.
pub fn pod_template(resource: &Part) -> Option<&'static str> {
    let group = resource.text("/apiVersion").rsplit_once('/').map_or("", |(group, _)| group);
    let is_it = |(version, kind, _): &&(&str, &str, &str)| {
        version.rsplit_once('/').map_or("", |(group, _)| group) == group && *kind == resource.text("/kind")
    };
    WORKLOADS.iter().find(is_it).map(|(.., template)| *template)
}

/// The `apiVersion` and `kind` that a resource likely means, if it is a workload but for their spelling.
pub fn meant_workload(resource: &Part) -> Option<(&'static str, &'static str)> {
    // A group with a dot in it is someone's own, and so is its kind.
    let is_custom = resource.text("/apiVersion").contains('.');
    let found = WORKLOADS.iter().find(|(_, kind, _)| kind.eq_ignore_ascii_case(resource.text("/kind")))?;
    (!is_custom && pod_template(resource).is_none()).then_some((found.0, found.1))
}

/// The containers anywhere in a resource, which is where kustomize looks for images too.
pub fn containers(resource: &Part) -> Vec<Container> {
    let mut found = Vec::new();
    if resource.text("/kind") != "CustomResourceDefinition" {
        collect(&resource.json, "", &mut found);
    }
    found
}

// The JSON parser has limited the depth.
fn collect(value: &Value, at: &str, found: &mut Vec<Container>) {
    let is_nested = |value: &Value| value.is_object() || value.is_array();
    for (index, item) in
        value.as_array().into_iter().flatten().enumerate().filter(|(_, item)| is_nested(item))
    {
        collect(item, &format!("{at}/{index}"), found);
    }
    for (key, child) in value.as_object().into_iter().flatten().filter(|(_, child)| is_nested(child)) {
        let below = pointer::join(at, key);
        match (key.as_str(), child.as_array()) {
            ("status" | "metadata", _) if at.is_empty() => {}
            ("containers" | "initContainers", Some(items)) => {
                found.extend(items.iter().enumerate().filter_map(|(index, item)| {
                    Some(Container {
                        name: item["name"].as_str().unwrap_or_default().to_owned(),
                        is_init: key == "initContainers",
                        pointer: format!("{below}/{index}/image"),
                        image: item["image"].as_str()?.to_owned(),
                    })
                }));
            }
            _ => collect(child, &below, found),
        }
    }
}

/// Whether a name is that of a YAML or JSON file.
pub fn is_file_name(name: &str) -> bool {
    [".yaml", ".yml", ".json"].iter().any(|ending| name.ends_with(ending))
}

/// The documents of a file, with each `List` opened.
pub fn resources(documents: Vec<Part>) -> Vec<Part> {
    let open = |document: Part| {
        let is_list = document.text("/kind").ends_with("List") && document.json["items"].is_array();
        if is_list { document.items("/items").collect() } else { vec![document] }
    };
    documents.into_iter().flat_map(open).collect()
}

/// Refuses a reference whose version another tool substitutes: a tag written there would cut that off.
pub fn require_literal(reference: &Spelled, at: &Location) -> Result<(), Problem> {
    if !reference.has_placeholder() {
        return Ok(());
    }
    let message = format!("another tool fills in the version of `{}{}`", reference.name, reference.rest);
    Err(Problem::new(Code::UnresolvedPlaceholder, message)
        .help("put the rule where that value is set, or write a tag here")
        .at(at))
}

/// Refuses a document that SOPS encrypted.
pub fn require_unencrypted(document: &Part) -> Result<(), Problem> {
    if !document.is_encrypted() {
        return Ok(());
    }
    Err(Problem::new(
        Code::UnreadableValues,
        "SOPS encrypted this document, and an edit would break its checksum",
    )
    .help("keep the image in a file that is not encrypted")
    .at(&document.at))
}
