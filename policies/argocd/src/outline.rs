//! What the host and other writers are shown of a generated Application's spec.

use serde_json::Value;

/// The sources, without what an update of a chart or kustomization changes: their `helm` and `kustomize`
/// blocks, and a chart's version. The host takes any change of an outline for a change of its Application.
pub(crate) fn outline(spec: &Value) -> Value {
    let one = spec.get("source").map(|it| ("source", source(it)));
    let many = spec["sources"].as_array().map(|all| ("sources", all.iter().map(source).collect()));
    one.into_iter().chain(many).collect()
}

fn source(source: &Value) -> Value {
    let is_chart = source["chart"].as_str().is_some_and(|name| !name.is_empty());
    let is_shown = |key: &str| match key {
        "helm" | "kustomize" => false,
        "targetRevision" => !is_chart,
        _ => true,
    };
    let fields = source.as_object().into_iter().flatten();
    fields.filter(|(key, _)| is_shown(key)).map(|(key, value)| (key, value.clone())).collect()
}
