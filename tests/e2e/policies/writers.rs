//! A writer for Jsonnet Applications, built outside the repository, beside the built-in one.

use std::fs;
use std::sync::LazyLock;

use serde_json::{Value, json};
use tagwright_tests::json;
use tagwright_tests::service::Service;

use super::{Project, tagwright};

const URL: &str = "https://git.example/ops/env.git";
/// What comes before the tag moves its bytes in each way.
pub(crate) const MAIN: &str =
    "\u{feff}// déploiement 🚀\r\nlocal tag = '1.0.0';\r\n{ image: 'registry.example/app:' + tag }";

/// The writer in Rust, as a component.
pub(crate) static JSONNET: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let project = Project::named("jsonnet", "rust", "writer");
    fs::write(project.folder.join("src/lib.rs"), include_str!("jsonnet/writer.rs")).unwrap();
    project.succeeds("policy build");
    fs::read(project.folder.join("jsonnet.wasm")).unwrap()
});

/// The metadata and spec of an Application with a rule.
fn application(name: &str, source: &str) -> String {
    let annotations =
        "{tagwright.dev/image-list: registry.example/app, tagwright.dev/write-back-target: origin}";
    format!(
        "metadata: {{name: '{name}', namespace: argocd, annotations: {annotations}}}, spec: {{source: {source}}}"
    )
}

fn jsonnet(name: &str) -> String {
    application(name, &format!("{{repoURL: '{URL}', path: '{name}', directory: {{jsonnet: {{}}}}}}"))
}

fn helm(name: &str, tag: &str) -> String {
    let values = format!("{{image: {{repository: registry.example/app, tag: '{tag}'}}}}");
    let chart = "repoURL: 'https://charts.example', chart: shop, targetRevision: 1.x";
    application(name, &format!("{{{chart}, helm: {{valuesObject: {values}}}}}"))
}

fn resource(kind: &str, rest: &str) -> String {
    format!("---\n{{apiVersion: argoproj.io/v1alpha1, kind: {kind}, {rest}}}\n")
}

fn set(row: &str, template: &str) -> String {
    let generators = format!("[{{list: {{elements: [{{name: {row}, tag: 1.0.0}}]}}}}]");
    let spec = format!("{{generators: {generators}, template: {{{template}}}}}");
    resource("ApplicationSet", &format!("metadata: {{name: {row}s, namespace: argocd}}, spec: {spec}"))
}

fn serves_jsonnet(language: &str, file: &str, source: &str) {
    let project = Project::named(&format!("{language}-jsonnet"), language, "writer");
    let write = |name: &str, text: &str| {
        let path = project.folder.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    };
    write(file, source);
    write("cases.yaml", include_str!("jsonnet/cases.yaml"));
    let parent =
        format!("spec: {{destination: {{namespace: argocd}}, source: {{repoURL: '{URL}', path: apps}}}}");
    let own = [
        resource("Application", &jsonnet("shop")),
        resource("Application", &jsonnet("shop").replacen("shop", "same-file", 1)),
        resource("Application", &helm("helm", "1.0.0")),
        set("row", &jsonnet("{{name}}")),
        set("helm-row", &helm("{{name}}", "{{tag}}")),
        resource("Application", &format!("metadata: {{name: root, namespace: argocd}}, {parent}")),
    ];
    let children = [jsonnet("child"), helm("helm-child", "1.0.0")].map(|it| resource("Application", &it));
    let files = [
        ("apps.yaml", own.concat()),
        ("env/apps/children.yaml", children.concat()),
        ("env/shop/main.jsonnet", MAIN.to_owned()),
        ("env/row/main.jsonnet", MAIN.to_owned()),
        ("env/child/main.jsonnet", MAIN.to_owned()),
    ];
    files.iter().for_each(|(name, text)| write(name, text));
    write("tags.yaml", "registry.example/app: [1.0.0, 1.10.0]");
    assert!(project.succeeds("policy test").ends_with("2 passed, 0 failed\n"));

    let arguments =
        format!("apply apps.yaml --tags tags.yaml --repo {URL}=env --policy jsonnet={}.wasm", project.name);
    let plan = json(&mut tagwright(&project.folder, &arguments)).unwrap();
    let row = |update: &Value| {
        let writer = &update["policies"].as_array().unwrap().last().unwrap()["name"];
        [&update["resource"]["name"], &update["status"], writer].map(|it| it.as_str().unwrap()).join(" ")
    };
    assert_eq!(
        Vec::from_iter(plan["updates"].as_array().unwrap().iter().map(row)),
        [
            "shop updated jsonnet",
            "same-file updated jsonnet",
            "helm updated argocd",
            "row updated jsonnet",
            "helm-row updated argocd",
            "child updated jsonnet",
            "helm-child updated argocd",
        ],
        "{plan:#}"
    );
    for (name, text) in &files {
        // The row of the Jsonnet set has a tag that nothing reads.
        let want =
            text.replace("1.0.0", "1.10.0").replace("{name: row, tag: 1.10.0}", "{name: row, tag: 1.0.0}");
        assert_eq!(fs::read_to_string(project.folder.join(name)).unwrap(), want, "{name}");
    }
}

#[test]
fn a_rust_writer_serves_jsonnet_beside_helm() {
    serves_jsonnet("rust", "src/lib.rs", include_str!("jsonnet/writer.rs"));
}

#[test]
fn a_python_writer_serves_jsonnet_beside_helm() {
    serves_jsonnet("python", "policy.py", include_str!("jsonnet/writer.py"));
}

#[test]
fn a_javascript_writer_serves_jsonnet_beside_helm() {
    serves_jsonnet("js", "policy.js", include_str!("jsonnet/writer.js"));
}

#[test]
fn the_service_answers_with_the_edited_text() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("jsonnet.wasm"), &*JSONNET).unwrap();
    fs::write(folder.path().join("tokens"), "secret").unwrap();
    let mut serve = tagwright(folder.path(), "serve --token-file=tokens --policy=jsonnet=jsonnet.wasm");
    let request = json!({
        "documents": [resource("Application", &jsonnet("shop"))],
        "tags": {"registry.example/app": ["1.0.0", "1.10.0"]},
        "files": {URL: {"shop/main.jsonnet": MAIN}},
    });
    let answer =
        Service::start(&mut serve).unwrap().post("/v1/plan", "secret", &request).unwrap().json(200).unwrap();
    let (file, edit) = (&answer["files"][0], &answer["textEdits"][0]);
    assert_eq!(
        json!([file["path"], file["text"]]),
        json!(["shop/main.jsonnet", MAIN.replace("1.0.0", "1.10.0")]),
        "{answer:#}"
    );
    assert_eq!(json!([edit["file"], edit["offset"]]), json!([file["name"], MAIN.find("1.0.0")]));
}
