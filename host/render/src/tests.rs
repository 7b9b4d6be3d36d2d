//! What is refused before any program runs.

use serde_json::{Value, json};
use tagwright_charts::Charts;
use tagwright_facts::render::{Cluster, Helm, Kustomize, Tool};
use tagwright_facts::{Answer, Render};

use crate::chart::Store;
use crate::job::{Context, Job};
use crate::{Confinement, files};

const FULL: Confinement = Confinement { files: true, network: true };

fn job(tool: Tool, tree: &[(&str, &str)], confinement: Confinement) -> Answer<Job> {
    let mut render = Render::new(tool, "app");
    render.files = files::of(tree);
    let store = Store::new(Charts::builder().offline(true).build());
    let charts = store.assembler(&render.requester);
    Job::of(&render, &Context { charts, cluster: Cluster::default(), confinement })
}

fn code(job: Answer<Job>) -> String {
    job.map_or_else(|failure| failure.code, |_| "ok".to_owned())
}

/// Puts the kustomization in a base, which must be checked like the first one.
fn base(kustomization: &Value, reads_outside_root: bool, confinement: Confinement) -> String {
    let mut options = Kustomize::default();
    options.reads_outside_root = reads_outside_root;
    let text = kustomization.to_string();
    let tree = [("app/Kustomization", "resources: [../base, ../app]"), ("base/kustomization.yml", &text)];
    code(job(Tool::Kustomize(options), &tree, confinement))
}

#[test]
fn every_path_of_a_kustomization_stays_among_the_files() {
    let expected = [
        ("../shared/a.yaml", "ok"),
        ("/a.yaml", "unsafe-chart"),
        ("a/../../../a.yaml", "unsafe-chart"),
        ("file:///repository", "unsafe-chart"),
        ("https://git.example/a.yaml", "render-unavailable"),
        ("git@git.example:ops/base", "render-unavailable"),
    ];
    for (path, want) in expected {
        for kustomization in [
            json!({"resources": [path]}),
            json!({"Reſources": [path]}),
            json!({"components": [path]}),
            json!({"crds": [path]}),
            json!({"transformers": [path]}),
            json!({"patchesStrategicMerge": ["kind: Pod\nmetadata: {name: a@b}", path]}),
            json!({"patches": [{"path": path}]}),
            json!({"openapi": {"path": path}}),
            json!({"configMapGenerator": [{"files": [format!("key={path}")]}]}),
            json!({"secretGenerator": [{"envs": [path]}]}),
            json!({"helmGlobals": {"chartHome": path}}),
            json!({"helmCharts": [{"name": "db", "valuesFile": path}]}),
            json!({"helmCharts": [{"name": "db", "additionalValuesFiles": [path]}]}),
        ] {
            assert_eq!(base(&kustomization, true, FULL), want, "{kustomization}");
        }
    }
}

#[test]
fn a_kustomization_cannot_give_helm_flags_or_further_files() {
    for entry in [
        json!({"name": "db", "releaseName": "--debug"}),
        json!({"name": "../../../db"}),
        json!({"name": "db", "Name": "other"}),
        json!({"name": "db", "additionalValuesFiles": ["a.yaml,/b.yaml"]}),
    ] {
        assert_eq!(base(&json!({"helmCharts": [entry]}), false, FULL), "unsafe-chart", "{entry}");
    }
    let generator = json!({"helmCharts": [{"name": "db"}], "generators": ["a.yaml"]});
    assert_eq!(base(&generator, false, FULL), "render-unavailable");
}

#[test]
fn plugins_run_only_where_something_holds_them_in() {
    let (plugin, without_landlock) =
        (json!({"transformers": ["a.yaml"]}), Confinement { files: false, ..FULL });
    assert_eq!(base(&plugin, true, FULL), "ok");
    assert_eq!(base(&plugin, false, without_landlock), "ok");
    assert_eq!(base(&plugin, true, without_landlock), "render-unavailable");
    assert_eq!(base(&plugin, false, Confinement::default()), "render-unavailable");
}

#[test]
fn only_the_edits_of_argo_cd_are_run() {
    for (edit, want) in [
        ("set namesuffix -- -a", "edit set namesuffix -- -a"),
        ("set image --stack-trace", "edit set image -- --stack-trace"),
        ("add label a:b --force", "edit add label --force -- a:b"),
        ("add resource a.yaml", "unsafe-chart"),
        ("fix", "unsafe-chart"),
        ("add component ../../a", "unsafe-chart"),
        ("add component ../*", "unsafe-chart"),
        ("add component ../leaving", "unsafe-chart"),
    ] {
        let mut options = Kustomize::default();
        options.edits = vec![edit.split(' ').map(String::from).collect()];
        let job = job(Tool::Kustomize(options), &[("leaving/Kustomization", "resources: [/a]")], FULL);
        assert_eq!(job.map_or_else(|why| why.code, |job| job.steps[0].arguments.join(" ")), want);
    }
}

#[test]
fn dependencies_that_cannot_be_had_are_told_apart() {
    let helm = |tree: &[(&str, &str)]| code(job(Tool::Helm(Helm::default()), tree, FULL));
    let needing = |repository: &str| {
        format!("dependencies: [{{name: db, version: 1.0.0, repository: '{repository}'}}]")
    };
    for (repository, want) in [
        ("file://../../db", "unsafe-chart"),
        ("file:///db", "unsafe-chart"),
        ("file://../app", "render-limit"),
        ("file://../absent", "render-unavailable"),
        ("@stable", "render-unavailable"),
        ("https://charts.example", "render-unavailable"),
    ] {
        assert_eq!(helm(&[("app/Chart.yaml", &needing(repository))]), want, "{repository}");
    }
    let (declared, stale) = (needing("@stable"), "dependencies: [{name: db, version: 0.9.0}]");
    assert_eq!(helm(&[("app/Chart.yaml", &declared), ("app/Chart.lock", stale)]), "render-broken");
    assert_eq!(helm(&[("app/Chart.yaml", &declared), ("app/charts/db/Chart.yaml", "name: db")]), "ok");
    assert_eq!(helm(&[("app/../../a", "")]), "unsafe-chart");
}
