//! `list` and `outdated`, and the reports of large runs.

use serde_json::{Value, json};
use tagwright_tests::registry::{Access, Artifact, Scripted};

use crate::support::{Scratch, pod};

const API: &str = "registry.example/shop/api";

fn fields(inventory: &Value, names: &[&str]) -> Vec<Value> {
    let row = |row: &Value| names.iter().map(|name| row[name].clone()).collect();
    inventory["dependencies"].as_array().unwrap().iter().map(row).collect()
}

#[test]
fn list_names_each_version_with_its_place_and_its_users() {
    let scratch = Scratch::new();
    scratch
        .write("base/pod.yaml", pod("shop", "redis:7.0"))
        .write("base/kustomization.yaml", "resources: [pod.yaml]\n");
    scratch.write("prod/kustomization.yaml", "resources: [../base]\n");
    scratch.write(
        "chart/Chart.yaml",
        "apiVersion: v2\nname: all\nversion: 1.0.0\ndependencies:\n  - {name: queue, version: 4.x, repository: 'https://charts.example'}\n",
    );
    let inventory = scratch.run("list -o json").exits(0).json().unwrap();
    assert_eq!(
        fields(&inventory, &["type", "name", "current", "file", "line"]),
        [
            json!(["image", "docker.io/library/redis", "7.0", "base/pod.yaml", 7]),
            json!(["chart", "https://charts.example/queue", "4.x", "chart/Chart.yaml", 5]),
        ]
    );
    let users = &inventory["dependencies"][0]["usedBy"];
    assert_eq!([&users[0]["resource"]["name"], &users[1]["file"]], ["shop", "prod/kustomization.yaml"]);
}

#[test]
fn only_outdated_asks_a_registry_and_one_that_is_down_costs_only_its_rows() {
    let (scratch, registry) = (Scratch::new(), Scripted::start(Access::Open));
    let down = Scripted::start(Access::Open).name("gone");
    for tag in ["1.0.0", "1.0.1", "1.1.0", "1.2", "2.0.0", "3.0.0-rc.1"] {
        registry.push("api", tag, &Artifact::of_day(1));
    }
    scratch.write("a.yaml", pod("a", &format!("{}:1.0.0", registry.name("api"))));
    scratch.write("b.yaml", pod("b", &format!("{down}:1.0.0")));
    scratch.write("c.yaml", pod("c", &format!("{down}:latest")));
    scratch.run("list").exits(0);
    assert_eq!(registry.count(""), 0);

    let inventory = scratch.run("outdated -o json").exits(1).json().unwrap();
    assert_eq!(
        fields(&inventory, &["patch", "minor", "major", "code"]),
        [
            json!(["1.0.1", "1.1.0", "2.0.0", null]),
            json!([null, null, null, "registry-unreachable"]),
            json!([null, null, null, null])
        ]
    );
    scratch.run("outdated a.yaml --exit-code").exits(3);
}

#[test]
fn a_large_plan_folds_what_is_current_and_tells_a_cause_once() {
    let scratch = Scratch::with_tags();
    for index in 0..12 {
        scratch.write(&format!("current/{index}.yaml"), pod("shop", &format!("{API}:1.2.0")));
        scratch.write(&format!("lost/{index}.yaml"), pod("shop", "registry.example/lost:1.0.0"));
    }
    scratch.write("prod/pod.yaml", pod("shop", &format!("{API}:0.9.0")));
    scratch.write("tagwright.yaml", "apiVersion: tagwright.dev/v1\nkind: Config\nrules: [{match: {paths: prod}, options: {bump: major}}]\n");
    let text = scratch.run("plan . --all --tags tags.yaml").exits(1).stdout;
    assert!(text.contains("1.2.0 (major)  prod/pod.yaml") && !text.contains("current/"), "{text}");
    assert_eq!(text.matches("error[repository-not-found]").count(), 1, "{text}");
    assert!(
        text.contains("and 6 more") && text.contains("25 images: 1 to update, 12 current, 12 failed"),
        "{text}"
    );
}

#[test]
fn markdown_links_to_a_source_and_keeps_foreign_text_as_text() {
    let scratch = Scratch::new();
    let labelled =
        |url: &str| json!(["1.0.0", {"tag": "1.1.0", "labels": {"org.opencontainers.image.source": url}}]);
    let tags = json!({API: labelled("https://git.example/shop/api"), "redis": labelled("https://x.example/) @all <img src=x>")});
    scratch.write("tags.json", tags.to_string());
    scratch
        .write("a.yaml", pod("'a` | @all <b>'", &format!("{API}:1.0.0")))
        .write("b.yaml", pod("b", "redis:1.0.0"));
    let text = scratch.run("plan . --all --tags tags.json -o markdown").exits(0).stdout;
    assert!(
        text.contains(&format!(
            "| image `{API}` ([source](https://git.example/shop/api)) | `1.0.0` to `1.1.0` |"
        )),
        "{text}"
    );
    assert!(text.contains(r"`Pod/a' \| @all <b>`") && !text.contains("x.example"), "{text}");
}
