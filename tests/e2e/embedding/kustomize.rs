//! `kustomize build` with `tagwright fn` as an exec function.

use std::fs;
use std::process::{Command, Output};

use serde_json::{Value, json};
use tagwright_tests::{run, tagwright};

use super::deployment;

const API: &str = "registry.example/shop/api";

fn build(resource: &Value, mut config: Value, arguments: &[&str]) -> Output {
    let folder = tempfile::tempdir().unwrap();
    let command = tagwright(folder.path()).unwrap();
    let exec = json!({"exec": {"path": command.get_program().to_str(), "args": arguments}});
    config["metadata"] =
        json!({"name": "images", "annotations": {"config.kubernetes.io/function": exec.to_string()}});
    for (name, content) in [
        (
            "kustomization.yaml",
            &json!({"namespace": "shop", "resources": ["app.yaml"], "transformers": ["fn.yaml"]}),
        ),
        ("app.yaml", resource),
        ("fn.yaml", &config),
        ("tags.yaml", &json!({API: ["1.0.0", "1.1.0", "1.2.0", "2.0.0"]})),
    ] {
        fs::write(folder.path().join(name), content.to_string()).unwrap();
    }
    let mut kustomize = Command::new("kustomize");
    kustomize.args(["build", "--enable-alpha-plugins", "--enable-exec"]).current_dir(&folder);
    run(kustomize.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))))).unwrap()
}

fn config_map() -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "data": {"tags": "tags.yaml"}})
}

#[track_caller]
fn assert_built(output: &Output, tag: &str) {
    let built = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    assert!(built.contains(&format!("image: {API}:{tag}\n")) && built.contains("proxy:1.0.0\n"), "{built}");
    assert_eq!(built.matches("kind:").count(), 1, "{built}");
}

#[test]
fn annotations_update_the_build() {
    assert_built(&build(&deployment("api", API), config_map(), &["fn"]), "1.2.0");
}

#[test]
fn an_image_rule_is_a_transformer() {
    let mut plain = deployment("api", API);
    plain["metadata"] = json!({"name": "api"});
    let spec = json!({"targets": [{"kind": "Deployment"}], "images": [{"alias": "api", "image": API, "constraint": "~1.1"}]});
    let rule = json!({"apiVersion": "tagwright.dev/v1", "kind": "ImageRule", "spec": spec});
    assert_built(&build(&plain, rule, &["fn", "--tags=tags.yaml"]), "1.1.0");
}

#[test]
fn a_failed_update_fails_the_build_with_its_reason() {
    let output = build(&deployment("web", "registry.example/shop/web"), config_map(), &["fn"]);
    assert!(!output.status.success() && output.stdout.is_empty(), "{output:?}");
    assert!(String::from_utf8_lossy(&output.stderr).contains("repository-not-found"), "{output:?}");
}
