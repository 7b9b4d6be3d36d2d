//! Every place in a kustomization, and in plain manifests.

use serde_json::{Value, json};

use super::{NEW_DIGEST, OLD_DIGEST, Project, source};

const MOVES: [(&str, &str); 1] = [("IMAGE:1.0.0", "IMAGE:2.10")];
const WORKER: &str = "registry.example/shop/worker";

fn deployment(image: &str) -> String {
    format!(
        "apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: api\nspec:\n  template:\n    spec:\n      containers:\n      \
         - name: api\n        image: {image}\n      - name: worker\n        image: {WORKER}:0.5.0\n"
    )
}

fn kustomization(resource: &str, mut more: Value) -> Value {
    more["resources"] = json!([resource]);
    more
}

/// A base whose manifest has `image`, and the overlay `prod`.
fn overlay(image: &str, base: Value, prod: Value) -> Project {
    let project = Project::new();
    project
        .file("base/d.yaml", deployment(image))
        .file("base/kustomization.yaml", kustomization("d.yaml", base));
    project.file("prod/kustomization.yaml", kustomization("../base", prod));
    project
}

fn prod(images: &[&str]) -> Value {
    source("prod", json!({"kustomize": {"images": images}}))
}

#[test]
fn every_target_reaches_an_image_however_it_is_set() {
    let none = || json!({});
    let tagged = json!({"images": [{"name": "IMAGE", "newTag": "1.0.0"}]});
    let renamed = json!({"images": [{"name": "app", "newName": "IMAGE", "newTag": "1.0.0"}]});
    let only_renamed = json!({"images": [{"name": "app", "newName": "IMAGE"}]});
    let pointer = "/spec/template/spec/containers/0/image";
    let operation = format!("- op: replace\n  path: {pointer}\n  value: IMAGE:1.0.0\n");
    for (about, image, base, top) in [
        ("the base's manifest", "IMAGE:1.0.0", none(), none()),
        ("the base's entry", "IMAGE:3.0.0", tagged.clone(), none()),
        ("the overlay's entry", "IMAGE", none(), tagged),
        ("renamed in the base", "app", renamed.clone(), none()),
        ("renamed in the overlay", "app:dev", none(), renamed),
        ("renamed without a tag", "app:1.0.0", none(), only_renamed),
        ("a component", "IMAGE:3.0.0", none(), json!({"components": ["../pin"]})),
        (
            "a merge patch",
            "IMAGE:3.0.0",
            json!({"namePrefix": "a-"}),
            json!({"patches": [{"path": "p.yaml"}]}),
        ),
        (
            "a JSON patch",
            "app",
            none(),
            json!({"patches": [{"target": {"kind": "Deployment"}, "patch": operation}]}),
        ),
    ] {
        for target in ["argocd", "git", "kustomization", "origin"] {
            let project = overlay(image, base.clone(), top.clone());
            let component = json!({"kind": "Component", "images": [{"name": "IMAGE", "newTag": "1.0.0"}]});
            project.file("pin/kustomization.yaml", component).file("prod/p.yaml", deployment("IMAGE:1.0.0"));
            project.application(target, &[], prod(&[&format!("{WORKER}:0.6.0")]));
            project.assert_changes(&format!("{about}, by {target}"), &MOVES);
        }
    }
}

#[test]
fn an_image_of_the_application_is_changed_or_repeated() {
    for (target, entry) in [("argocd", "app=*:1.0.0"), ("origin", "app=IMAGE:1.0.0"), ("git", "app=*:1.0.0")]
    {
        let project = overlay(
            "app",
            json!({}),
            json!({"images": [{"name": "app", "newName": "IMAGE", "newTag": "3"}]}),
        );
        project.application(target, &[], prod(&[entry])).assert_changes(target, &MOVES);
    }
}

#[test]
fn a_claimed_name_is_renamed() {
    for target in ["argocd", "kustomization", "kustomization:../base"] {
        let project = overlay("app:dev", json!({}), json!({}));
        project.application(target, &[("api.kustomize.image-name", "app")], prod(&[]));
        project.assert_changes(target, &[("app:dev", "IMAGE:2.10")]);
    }
}

#[test]
fn a_pin_moves_with_the_tag() {
    let (old, new) = (format!("1.0.0@{OLD_DIGEST}"), format!("2.10@{NEW_DIGEST}"));
    let entry = json!({"images": [{"name": "IMAGE", "newTag": "1.0.0", "digest": OLD_DIGEST}]});
    for target in ["argocd", "origin"] {
        for project in
            [overlay("IMAGE", json!({}), entry.clone()), overlay("IMAGE", entry.clone(), json!({}))]
        {
            project.application(target, &[], prod(&[])).assert_changes(target, &[(&old, &new)]);
        }
    }
}

#[test]
fn a_manifest_of_the_source_itself_changes_with_its_label() {
    let labelled = deployment("IMAGE:1.0.0")
        .replace("  name: api\nspec", "  name: api\n  labels:\n    keptn.sh/version: v1.0.0\nspec");
    for is_kustomized in [false, true] {
        let project = Project::new();
        project.file("own/d.yaml", &labelled).application("origin", &[], source("own", json!({})));
        if is_kustomized {
            project.file("own/kustomization.yaml", kustomization("d.yaml", json!({})));
        }
        project.assert_changes("a manifest", &[MOVES[0], ("version: v1.0.0", "version: v2.10")]);
    }
}
