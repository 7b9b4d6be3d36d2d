//! The files that a kustomization names beside its members, from its own folder.

use serde_json::Value;

/// Patches, generators' files, schemas, values files and charts.
pub(super) fn by_kustomization(kustomization: &Value) -> Vec<String> {
    let mut names = Vec::new();
    for list in ["patchesStrategicMerge", "configurations", "crds"] {
        names.extend(texts(&kustomization[list]));
    }
    for list in ["patches", "patchesJson6902", "replacements"] {
        names.extend(items(&kustomization[list]).flat_map(|item| texts(item.get("path").unwrap_or(item))));
    }
    names.extend(texts(&kustomization["openapi"]["path"]));
    for list in ["configMapGenerator", "secretGenerator"] {
        names.extend(items(&kustomization[list]).flat_map(by_generator));
    }
    for chart in items(&kustomization["helmCharts"]) {
        names.extend(by_chart(chart, &kustomization["helmGlobals"]));
    }
    names
}

/// The same for the configuration of one of kustomize's own generators and transformers.
pub(super) fn by_plugin(plugin: &Value) -> Vec<String> {
    let mut names = by_generator(plugin);
    names.extend(["path", "paths", "targetFilePath"].iter().flat_map(|field| texts(&plugin[field])));
    names.extend(items(&plugin["replacements"]).flat_map(|item| texts(&item["path"])));
    if plugin["kind"] == "HelmChartInflationGenerator" {
        names.extend(by_chart(plugin, plugin));
    }
    names
}

fn by_generator(generator: &Value) -> Vec<String> {
    let without_key = |text: String| text.split_once('=').map_or(text.clone(), |(_, name)| name.to_owned());
    let files = texts(&generator["files"]).into_iter().map(without_key);
    files.chain(texts(&generator["envs"])).chain(texts(&generator["env"])).collect()
}

fn by_chart(chart: &Value, globals: &Value) -> Vec<String> {
    let mut names = [texts(&chart["valuesFile"]), texts(&chart["additionalValuesFiles"])].concat();
    let home = globals["chartHome"].as_str().unwrap_or("charts");
    if let Some(name) = chart["name"].as_str() {
        names.push(match (chart["repo"].as_str(), chart["version"].as_str()) {
            (Some(_), Some(version)) => format!("{home}/{name}-{version}/{name}"),
            _ => format!("{home}/{name}"),
        });
    }
    names
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// A name, or those of a list. A text of several lines is an inline patch.
fn texts(value: &Value) -> Vec<String> {
    let texts = items(value).chain([value]).filter_map(Value::as_str);
    texts.filter(|text| !text.contains('\n') && !text.starts_with('{')).map(str::to_owned).collect()
}
