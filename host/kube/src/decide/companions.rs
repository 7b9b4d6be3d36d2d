//! The objects that one of Flux's cannot be rendered without.

use serde_json::Value;

/// The kinds that are read, each with its API versions, the newest first, and its plural.
const KINDS: [(&str, &[&str], &str); 5] = [
    ("ConfigMap", &["v1"], "configmaps"),
    ("GitRepository", SOURCES, "gitrepositories"),
    ("HelmChart", SOURCES, "helmcharts"),
    ("HelmRepository", SOURCES, "helmrepositories"),
    ("OCIRepository", SOURCES, "ocirepositories"),
];
const SOURCES: &[&str] = &["source.toolkit.fluxcd.io/v1", "source.toolkit.fluxcd.io/v1beta2"];

/// An object that another names.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Companion {
    pub(crate) kind: &'static str,
    pub(crate) api_versions: &'static [&'static str],
    pub(crate) plural: &'static str,
    pub(crate) namespace: String,
    pub(crate) name: String,
}

/// Its source and the ConfigMaps with its values. Secrets are never inputs.
pub(crate) fn companions(object: &Value) -> Vec<Companion> {
    let (spec, home) = (&object["spec"], &object["metadata"]["namespace"]);
    let companion = |reference: &Value| {
        let (kind, api_versions, plural) = KINDS.into_iter().find(|(kind, ..)| reference["kind"] == *kind)?;
        let elsewhere = reference["namespace"].as_str().filter(|it| !it.is_empty() && kind != "ConfigMap");
        let name = reference["name"].as_str().filter(|name| !name.is_empty())?.to_owned();
        Some(Companion {
            kind,
            api_versions,
            plural,
            namespace: elsewhere.or(home.as_str())?.to_owned(),
            name,
        })
    };
    let sources = [&spec["chart"]["spec"]["sourceRef"], &spec["chartRef"], &spec["sourceRef"]];
    sources
        .into_iter()
        .chain(spec["valuesFrom"].as_array().into_iter().flatten())
        .filter_map(companion)
        .collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_source_may_be_elsewhere_and_values_may_not() {
        let release = json!({"metadata": {"namespace": "shop"}, "spec": {
            "chart": {"spec": {"sourceRef": {"kind": "HelmRepository", "name": "a", "namespace": "flux-system"}}},
            "chartRef": {"kind": "OCIRepository", "name": "b"},
            "valuesFrom": [{"kind": "ConfigMap", "name": "c", "namespace": "other"}, {"kind": "Secret", "name": "d"}],
        }});
        let found =
            companions(&release).into_iter().map(|it| format!("{} {}/{}", it.kind, it.namespace, it.name));
        assert_eq!(
            found.collect::<Vec<_>>(),
            ["HelmRepository flux-system/a", "OCIRepository shop/b", "ConfigMap shop/c"]
        );
    }
}
