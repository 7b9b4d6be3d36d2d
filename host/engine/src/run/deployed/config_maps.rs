//! The ConfigMaps that a HelmRelease takes values from, which a kustomization may generate or patch.

use serde_json::{Value, json};

use super::Output;
use crate::ResourceId;
use crate::documents::{ConfigMaps, Library};
use crate::overlays::{Root, Step};

const RELEASE: &str = "helm.toolkit.fluxcd.io/HelmRelease";

/// Lets the steps that shape such a ConfigMap reach the release, so that the root is built for it.
pub(super) fn add_steps<'a>(library: &'a Library, root: &mut Root<'a>) {
    let all: Vec<_> = root.steps(library.overlays()).collect();
    let ids = root.reached.keys().filter_map(|input| Some(&library.resource(*input)?.metadata.id));
    let stored = ids.filter(|id| id.kind == "ConfigMap").map(|id| id.name.as_str());
    let names: Vec<_> = stored.chain(all.iter().filter_map(|step| step.generates())).collect();
    if !names.is_empty() {
        for (input, steps) in root.reached.iter_mut() {
            let Some(release) = library.resource(*input).filter(|it| it.metadata.id.group_kind() == RELEASE)
            else {
                continue;
            };
            // A patch may be what names the ConfigMap.
            let texts = steps.iter().map(|step| step.text()).chain([library.stored(release).to_string()]);
            let said: String = texts.filter(|text| text.contains("valuesFrom")).collect();
            for id in names.iter().filter(|name| said.contains(*name)).map(|name| config_map(name)) {
                steps.extend(all.iter().filter(|step| !step.only_annotates() && step.may_patch(&id, true)));
            }
        }
    }
}

/// What a root gives a resource. `steps` are those that reach it, and `deployed` is what the root makes of
/// it, if that can be built.
pub(super) fn of(id: &ResourceId, steps: &[&Step], deployed: Option<(&Value, &Output)>) -> ConfigMaps {
    if steps.iter().all(|step| step.may_patch(id, true)) {
        return ConfigMaps::default();
    }
    let Some((release, output)) = deployed else { return ConfigMaps::Unknown };
    let items = release["spec"]["valuesFrom"].as_array().map(Vec::as_slice).unwrap_or_default();
    let is_named = |name: &str| items.iter().any(|it| it["kind"] == "ConfigMap" && it["name"] == name);
    let is_meant = |map: &&Value| {
        let homes = [release, map].map(|it| it["metadata"]["namespace"].as_str());
        map["metadata"]["name"].as_str().is_some_and(is_named)
            && (homes[0] == homes[1] || homes.contains(&None))
    };
    // A kustomization may add a prefix, so match any name that contains the generator's name.
    let lacks_files = |step: &&Step| {
        let is_for_release =
            |name| items.iter().any(|it| it["name"].as_str().is_some_and(|it| it.contains(name)));
        step.is_unread() && step.generates().is_some_and(is_for_release)
    };
    if steps.iter().any(lacks_files) {
        return ConfigMaps::Unknown;
    }
    // Overlays that differ only in a namespace or a label still agree.
    let content = |map: &Value| json!({"metadata": {"name": map["metadata"]["name"]}, "data": map["data"]});
    ConfigMaps::Built(output.config_maps.iter().filter(is_meant).map(content).collect())
}

fn config_map(name: &str) -> ResourceId {
    ResourceId { kind: "ConfigMap".to_owned(), name: name.to_owned(), ..ResourceId::default() }
}
