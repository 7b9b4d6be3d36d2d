//! Every place in a chart made by `helm create`.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use super::{IMAGE, NEW_DIGEST, OLD_DIGEST, Project, REPOSITORY, source};

const MOVES: [(&str, &str); 1] = [("IMAGE:1.0.0", "IMAGE:2.10")];

/// Charts whose image is ours, with an empty tag and the `appVersion` 1.0.0.
fn with_charts(paths: &[&str]) -> Project {
    let project = Project::new();
    project.file("envs/plain.yaml", "replicaCount: 3\n").file("envs/tagged.yaml", "image:\n  tag: 1.0.0\n");
    for path in paths {
        let folder = project.repository().join(path);
        fs::create_dir_all(&folder).unwrap();
        tagwright_tests::stdout(Command::new("helm").arg("create").arg(&folder)).unwrap();
        for (name, old, new) in
            [("values.yaml", "repository: nginx", "repository: IMAGE"), ("Chart.yaml", "1.16.0", "1.0.0")]
        {
            project.file(
                &format!("{path}/{name}"),
                fs::read_to_string(folder.join(name)).unwrap().replace(old, new),
            );
        }
    }
    project
}

fn api(helm: Value) -> Value {
    source("api", json!({"helm": helm}))
}

#[test]
fn each_layer_takes_the_tag() {
    let tag = json!({"image": {"tag": "1.0.0"}});
    let replicas = json!({"name": "replicaCount", "value": "2"});
    let files = json!({"valueFiles": ["/envs/tagged.yaml", "../envs/plain.yaml"]});
    for (about, target, helm) in [
        ("a new parameter", "argocd", json!({})),
        ("a parameter over a values file", "argocd", files.clone()),
        ("a parameter", "argocd", json!({"parameters": [{"name": "image.tag", "value": "1.0.0"}]})),
        ("valuesObject", "argocd", json!({"valuesObject": tag})),
        ("the values string", "argocd", json!({"values": "replicaCount: 2\nimage:\n  tag: 1.0.0\n"})),
        ("a new override file", "git", json!({"parameters": [replicas], "valuesObject": tag})),
        ("the chart's values.yaml", "helmvalues", json!({})),
        ("a named values file", "helmvalues:/envs/plain.yaml", files.clone()),
        ("the values file that sets it", "origin", files),
        ("the last values file", "origin", json!({"valueFiles": ["/envs/plain.yaml"]})),
        ("inline values as the origin", "origin", json!({"valuesObject": tag})),
    ] {
        with_charts(&["api"]).application(target, &[], api(helm)).assert_changes(about, &MOVES);
    }
}

#[test]
fn an_override_file_keeps_its_other_parameters() {
    let list = "helm:\n  parameters:\n  - {name: replicaCount, value: '4'}\n";
    for (name, target) in [(".argocd-source.yaml", "git"), (".argocd-source-shop.yaml", "git")] {
        let project = with_charts(&["api"]);
        let hidden = json!({"parameters": [{"name": "image.tag", "value": "3.0.0"}]});
        project
            .file(&format!("api/{name}"), list)
            .application(target, &[], api(hidden))
            .assert_changes(name, &MOVES);
    }
}

#[test]
fn a_tag_of_digits_stays_a_string() {
    let parameter = json!({"parameters": [{"name": "image.tag", "value": "1.0.0"}]});
    for (target, helm) in [("argocd", parameter), ("origin", json!({"valueFiles": ["/envs/tagged.yaml"]}))] {
        let project = with_charts(&["api"]);
        project.tags(json!(["31087000"]));
        project.application(target, &[("update-strategy", "numerical")], api(helm));
        project.assert_changes(target, &[("IMAGE:1.0.0", "IMAGE:31087000")]);
    }
}

#[test]
fn a_pin_moves_with_the_tag() {
    let (old, new) = (format!("1.0.0@{OLD_DIGEST}"), format!("2.10@{NEW_DIGEST}"));
    let spec = api(json!({"valuesObject": {"image": {"tag": old}}}));
    with_charts(&["api"]).application("argocd", &[], spec).assert_changes("pinned", &[(&old, &new)]);
}

#[test]
fn of_two_charts_only_the_one_with_the_image_changes() {
    for target in ["argocd", "git", "origin", "helmvalues:$values/envs/tagged.yaml"] {
        let project = with_charts(&["worker", "api"]);
        project.file("envs/worker.yaml", "image: {repository: registry.example/shop/worker, tag: 1.0.0}\n");
        let chart = |path, file| source(path, json!({"helm": {"valueFiles": [file]}}))["source"].take();
        let values = json!({"repoURL": REPOSITORY, "ref": "values"});
        let sources =
            [chart("worker", "$values/envs/worker.yaml"), chart("api", "$values/envs/tagged.yaml"), values];
        project.application(target, &[], json!({"sources": sources})).assert_changes(target, &MOVES);
    }
}

#[test]
fn a_subchart_is_set_under_its_alias() {
    for target in ["argocd", "origin"] {
        let project = with_charts(&["shop/charts/api"]);
        let dependency = json!({"name": "api", "version": "0.1.0", "alias": "backend"});
        let chart =
            json!({"apiVersion": "v2", "name": "shop", "version": "1.0.0", "dependencies": [dependency]});
        project.file("shop/Chart.yaml", chart).application(target, &[], source("shop", json!({})));
        project.assert_changes(target, &MOVES);
    }
}

#[test]
fn an_indexed_parameter_keeps_the_rest_of_a_list() {
    let project = with_charts(&["api"]);
    let volumes =
        json!([{"name": "a", "emptyDir": {}}, {"name": "b", "image": {"reference": "IMAGE:1.0.0"}}]);
    project.file("envs/volumes.yaml", json!({"volumes": volumes}));
    project.application("argocd", &[], api(json!({"valueFiles": ["/envs/volumes.yaml"]})));
    project.assert_changes("a list", &MOVES);
}

#[test]
fn version_labels_follow_when_asked_to() {
    let project = with_charts(&["api"]);
    project.application(
        "origin",
        &[("sync-version-label", "true")],
        api(json!({"valueFiles": ["/envs/tagged.yaml"]})),
    );
    project.assert_changes("appVersion", &[MOVES[0], ("version: \"1.0.0\"", "version: \"2.10\"")]);

    let project = with_charts(&["api"]);
    project.file("envs/keptn.yaml", "podAnnotations: {keptn.sh/version: 1.0.0}\n");
    let also = [("also-set", r"podAnnotations.keptn\.sh/version")];
    project.application("argocd", &also, api(json!({"valueFiles": ["/envs/keptn.yaml"]})));
    project
        .assert_changes("also-set", &[MOVES[0], ("keptn.sh/version: 1.0.0", "keptn.sh/version: \"2.10\"")]);
}

#[test]
fn a_configured_name_replaces_the_image() {
    let project = with_charts(&["api"]);
    let keys = [("api.helm.image-name", "image.repository"), ("api.helm.image-tag", "image.tag")];
    project.application("git", &keys, api(json!({"valuesObject": {"image": {"repository": "nginx"}}})));
    project.assert_changes("renamed", &[("nginx:1.0.0", &format!("{IMAGE}:2.10"))]);
}

#[test]
fn of_two_tags_the_one_that_the_template_prefers_is_written() {
    for choice in [
        "OWN | default GLOBAL",
        "default GLOBAL OWN",
        "coalesce OWN GLOBAL .Chart.AppVersion",
        "GLOBAL | default OWN | default .Chart.AppVersion",
        "default (default .Chart.AppVersion OWN) $GLOBAL",
        "or (GLOBAL | toString) OWN",
    ] {
        let project = with_charts(&["api"]);
        let (file, usual) =
            ("api/templates/deployment.yaml", ".Values.image.tag | default .Chart.AppVersion");
        let template = fs::read_to_string(project.repository().join(file)).unwrap();
        assert!(template.contains(usual));
        let action = choice.replace("OWN", ".Values.image.tag").replace("GLOBAL", ".Values.global.imageTag");
        project.file(file, template.replace(usual, &action));
        let spec = api(json!({"valuesObject": {"global": {"imageTag": "1.1.0"}}}));
        project.application("argocd", &[], spec);
        project.assert_changes(choice, &[("IMAGE:1.1.0", "IMAGE:2.10")]);
    }
}
