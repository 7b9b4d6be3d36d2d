//! The fields of a kustomization that hold paths.

use serde_json::Value;

pub(super) const PLUGINS: [&str; 3] = ["generators", "transformers", "validators"];

/// Go matches a field's name in any case, and takes `ſ` for `s`.
pub(super) fn is_named(key: &str, field: &str) -> bool {
    key.to_uppercase().to_lowercase().eq_ignore_ascii_case(field)
}

/// What a field holds, or each item if that is a list.
pub(super) fn values<'a>(map: &'a Value, field: &'a str) -> impl Iterator<Item = &'a Value> {
    let entries = map.as_object().into_iter().flatten();
    let found = entries.filter(move |(key, _)| is_named(key, field));
    let items =
        found.flat_map(|(_, value)| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice));
    items.filter(|value| !value.is_null())
}

pub(super) fn maps<'a>(map: &'a Value, field: &'a str) -> impl Iterator<Item = &'a Value> {
    values(map, field).filter(|value| value.is_object())
}

pub(super) fn texts<'a>(map: &'a Value, field: &'a str) -> impl Iterator<Item = &'a str> {
    values(map, field).filter_map(Value::as_str)
}

/// The paths that may lead to another kustomization.
pub(super) fn files_or_folders(kustomization: &Value) -> impl Iterator<Item = &str> {
    ["resources", "bases", "components"]
        .into_iter()
        .chain(PLUGINS)
        .flat_map(|field| texts(kustomization, field))
}

/// The other paths, apart from those of `helmCharts`.
pub(super) fn files(kustomization: &Value) -> Vec<&str> {
    let within = |fields: &'static [&str]| fields.iter().flat_map(|field| maps(kustomization, field));
    let mut paths = Vec::new();
    for field in ["crds", "configurations", "patchesStrategicMerge", "patches"] {
        paths.extend(texts(kustomization, field));
    }
    for entry in within(&["patches", "patchesJson6902", "replacements", "openapi"]) {
        paths.extend(texts(entry, "path"));
    }
    for generator in within(&["configMapGenerator", "secretGenerator"]) {
        paths.extend(texts(generator, "envs").chain(texts(generator, "env")));
        paths.extend(
            texts(generator, "files").map(|file| file.split_once('=').map_or(file, |(_, path)| path)),
        );
    }
    for globals in within(&["helmGlobals"]) {
        paths.extend(texts(globals, "chartHome").chain(texts(globals, "configHome")));
    }
    paths
}
