//! What a patch sets. It may give a version alone, and leave the name to the resource that it patches.

use serde_json::{Value, json};
use tagwright_guest::Location;
use tagwright_guest::syntax::pointer;
use tagwright_guest::writer::{Dependency, rendering};
use tagwright_layers::Version;
use tagwright_layers::files::{self, Part};

use crate::{child, in_resource, not_listed, place};

/// The kinds that keep a name apart from its version, each with an `apiVersion`.
const KINDS: [(&str, &str); 4] = [
    ("Application", "argoproj.io"),
    ("HelmChart", "source.toolkit.fluxcd.io"),
    ("HelmRelease", "helm.toolkit.fluxcd.io"),
    ("OCIRepository", "source.toolkit.fluxcd.io"),
];

/// Where a HelmRelease has its chart's version.
const CHART_VERSION: &str = "/spec/chart/spec/version";

/// `target` is the one that its kustomization gives it, if that is in sight.
pub(crate) fn in_patch(patch: &Part, target: Option<&Part>) -> Vec<Dependency> {
    // Each value that it gives, by its pointer in the resource.
    let pieces: Vec<(String, Part)> = match patch.json.is_array() {
        true => patch
            .items("")
            .filter(|op| matches!(op.text("/op"), "add" | "replace"))
            .map(|op| (op.text("/path").to_owned(), child(&op, "/value")))
            .collect(),
        false => vec![(String::new(), patch.clone())],
    };
    let mut resource = patched_resource(patch, target).unwrap_or_else(|| json!({}));
    pieces.iter().for_each(|(at, piece)| merge(make(&mut resource, at), &piece.json));
    if let Some(metadata) = resource.get_mut("metadata").and_then(Value::as_object_mut) {
        // A kustomization gives it its namespace.
        metadata.insert("namespace".to_owned(), "*".into());
    }
    let (root, names_chart) = (&patch.at, resource.pointer("/spec/chart/spec/sourceRef").is_some());
    let found = in_resource(&Part { at: root.clone(), json: resource });
    let in_pieces = |mut dependency: Dependency| {
        let (within, inner) = within(root, &dependency.place.at)?;
        let mut given =
            pieces.iter().rev().filter_map(|(at, piece)| Some((pointer::under(&within, at)?, piece)));
        let (rest, piece) = given.find(|(rest, piece)| files::lookup(&piece.json, rest).is_some())?;
        let mut at = piece.at.descend(rest);
        at.inner.extend(inner);
        dependency.place = place(at, Version { tag: dependency.place.tag, digest: dependency.place.digest });
        Some(dependency)
    };
    let found: Vec<_> = found.into_iter().filter_map(in_pieces).collect();
    let versions =
        pieces.iter().filter_map(|(at, piece)| Some(child(piece, pointer::under(CHART_VERSION, at)?)));
    for version in versions.filter(|it| !it.text("").is_empty() && !names_chart) {
        let why = "no input tells which chart of which repository the patch is for";
        not_listed(
            &version.at,
            "a chart's version",
            why,
            "give its `target` the `kind` and `name` of one resource among the inputs",
        );
    }
    found
}

/// A location's pointer from a root, and the inner pointers that follow it.
fn within(root: &Location, at: &Location) -> Option<(String, Vec<String>)> {
    let mut pointers = [&at.pointer].into_iter().chain(&at.inner).skip(root.inner.len());
    let start = root.inner.last().unwrap_or(&root.pointer);
    Some((pointers.next()?.strip_prefix(start.as_str())?.to_owned(), pointers.cloned().collect()))
}

fn patched_resource(patch: &Part, target: Option<&Part>) -> Option<Value> {
    let field = |of_target, own| {
        target.map(|it| it.text(of_target)).filter(|it| !it.is_empty()).unwrap_or(patch.text(own))
    };
    let (kind, name) = (field("/kind", "/kind"), field("/name", "/metadata/name"));
    let (_, group) = KINDS.iter().find(|(known, _)| *known == kind)?;
    let unseen = || json!({"apiVersion": format!("{group}/"), "kind": kind});
    Some(rendering::lookup(&format!("{group}/{kind}"), "*", name).unwrap_or_else(unseen))
}

/// The value at a pointer, with maps made on the way where no list has the item.
fn make<'a>(root: &'a mut Value, at: &str) -> &'a mut Value {
    pointer::keys(at).fold(root, |json, key| {
        match key.parse::<usize>().ok().filter(|index| json.get(index).is_some()) {
            Some(index) => &mut json[index],
            None if json.is_object() => &mut json[key],
            None => {
                *json = json!({});
                &mut json[key]
            }
        }
    })
}

fn merge(lower: &mut Value, higher: &Value) {
    match (lower, higher) {
        (Value::Object(lower), Value::Object(higher)) => {
            higher.iter().for_each(|(key, value)| merge(lower.entry(key).or_insert(Value::Null), value));
        }
        (lower, higher) => lower.clone_from(higher),
    }
}
