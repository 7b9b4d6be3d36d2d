//! What a chart learns of this cluster: its version and its APIs.

use std::collections::BTreeSet;

use serde_json::Value;
use tagwright::render::Cluster;

use super::{Api, ApiError};

/// One answer with every kind, from servers that can give it. Older ones list only the groups.
const DISCOVERY: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,\
    application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList,application/json";

/// Every account may read these.
pub(crate) fn capabilities(api: &Api) -> Result<Cluster, ApiError> {
    let mut cluster = Cluster::default();
    cluster.kube_version = version(&api.get("/version")?.unwrap_or_default());
    let lists = [api.get_as("/api", DISCOVERY)?, api.get_as("/apis", DISCOVERY)?];
    cluster.api_versions = lists.iter().flat_map(api_versions).collect::<BTreeSet<_>>().into_iter().collect();
    Ok(cluster)
}

/// Without a vendor's suffix, which a chart's `kubeVersion` would take for a prerelease.
fn version(info: &Value) -> String {
    let version = info["gitVersion"].as_str().unwrap_or_default().trim_start_matches('v');
    version.split(['-', '+']).next().unwrap_or_default().to_owned()
}

/// As `apps/v1` and `apps/v1/Deployment`.
fn api_versions(list: &Value) -> Vec<String> {
    let plain = items(&list["groups"]).flat_map(|group| items(&group["versions"]));
    let mut names: Vec<_> = plain.filter_map(|it| it["groupVersion"].as_str()).map(str::to_owned).collect();
    for group in items(&list["items"]) {
        let prefix = group["metadata"]["name"].as_str().map(|name| format!("{name}/")).unwrap_or_default();
        for version in items(&group["versions"]) {
            let name = format!("{prefix}{}", version["version"].as_str().unwrap_or_default());
            let kinds = items(&version["resources"]).filter_map(|it| it["responseKind"]["kind"].as_str());
            names.extend(kinds.filter(|kind| !kind.is_empty()).map(|kind| format!("{name}/{kind}")));
            names.push(name);
        }
    }
    names
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_vendors_suffix_is_dropped() {
        for (given, want) in [("v1.33.4-eks-113cf36", "1.33.4"), ("v1.31.0+k3s1", "1.31.0")] {
            assert_eq!(version(&json!({"gitVersion": given})), want);
        }
    }

    #[test]
    fn both_forms_of_discovery_are_read() {
        let versions = |kind| json!([{"version": "v1", "resources": [{"responseKind": {"kind": kind}}]}]);
        let whole = json!({"items": [
            {"metadata": {}, "versions": versions("Pod")},
            {"metadata": {"name": "apps"}, "versions": versions("Deployment")},
        ]});
        assert_eq!(api_versions(&whole), ["v1/Pod", "v1", "apps/v1/Deployment", "apps/v1"]);
        assert_eq!(
            api_versions(&json!({"groups": [{"versions": [{"groupVersion": "apps/v1"}]}]})),
            ["apps/v1"]
        );
    }
}
