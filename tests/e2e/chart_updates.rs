//! Updates of charts from a Helm repository and from a real registry, with Helm as the judge.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use tagwright_tests::charts::{HelmRepository, chart};
use tagwright_tests::registry::{Access, Artifact, Scripted};
use tagwright_tests::scratch::{Binary, Run, Scratch};

use crate::registry::server::{Guard, LOGIN, Server};

struct OwnCache;

impl Binary for OwnCache {
    fn command(folder: &Path) -> Command {
        let mut command = tagwright_tests::tagwright(folder).unwrap();
        command.env("TAGWRIGHT_CACHE", folder.join(".cache"));
        command
    }
}

type Folder = Scratch<OwnCache>;

fn helm(folder: &Folder, arguments: &str) -> String {
    let mut helm = Command::new("helm");
    helm.env("HELM_CONFIG_HOME", folder.path(".helm")).env("HELM_CACHE_HOME", folder.path(".helm-cache"));
    helm.env("DOCKER_CONFIG", folder.path(".docker")).current_dir(folder.path(""));
    Run::of(helm.args(arguments.split(' '))).exits(0).stdout
}

/// It runs `registry.example/queue` at its own version. From 4.2 on `legacy` is an error, and `size` has no default.
fn queue(version: &str) -> Vec<u8> {
    let is_new = !version.starts_with("4.1.");
    let check = if is_new {
        r#"{{ if .Values.legacy }}{{ fail "legacy is gone: use modern" }}{{ end }}"#
    } else {
        ""
    };
    let containers =
        r#"[{name: queue, image: 'registry.example/queue:{{ .Chart.Version | replace "+" "_" }}'}]"#;
    let pod = format!(
        "{check}\napiVersion: v1\nkind: Pod\nmetadata: {{name: queue}}\nspec:\n  containers: {containers}\n"
    );
    let values = if is_new { "storage: 1\n" } else { "size: 1\nlegacy: false\n" };
    chart("queue", version, &[("templates/pod.yaml", &pod), ("values.yaml", values)])
}

fn repository() -> HelmRepository {
    let repository = HelmRepository::start(None);
    for version in ["4.1.0", "4.2.0+up3", "5.0.0"] {
        repository.publish("queue", version, &queue(version));
    }
    repository
}

fn application(name: &str, repository: &str, values: &Value) -> String {
    let source = json!({"repoURL": repository, "chart": "queue", "targetRevision": "4.1.0", "helm": {"valuesObject": values}});
    json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": {"name": name}, "spec": {"source": source}}).to_string()
}

fn apply_all(folder: &Folder, flags: &str, status: i32) -> Value {
    folder.run(&format!("apply env --all --no-state -o json {flags}")).exits(status).json().unwrap()
}

fn outcomes(plan: &Value) -> Vec<Value> {
    let outcome =
        |it: &Value| json!([it["type"], it["status"], it["code"].as_str().or(it["to"]["tag"].as_str())]);
    plan["updates"].as_array().unwrap().iter().map(outcome).collect()
}

fn message<'a>(plan: &'a Value, code: &str) -> &'a str {
    let found = plan["diagnostics"].as_array().unwrap().iter().find(|it| it["code"] == code);
    found.map_or("", |it| it["message"].as_str().unwrap())
}

#[test]
fn from_a_helm_repository_unless_it_breaks_on_the_users_values() {
    let (folder, repository) = (Folder::new(), repository());
    let unfit = application("unfit", &repository.url(), &json!({"legacy": true}));
    folder
        .write("env/fit.json", application("fit", &repository.url(), &json!({"size": 3})))
        .write("env/unfit.json", &unfit);
    let outdated = folder.run("outdated env --no-state -o json").exits(0).json().unwrap();
    assert_eq!(
        [&outdated["dependencies"][0]["minor"], &outdated["dependencies"][0]["major"]],
        ["4.2.0+up3", "5.0.0"]
    );

    let plan = apply_all(&folder, "", 1);
    assert_eq!(
        outcomes(&plan),
        [json!(["chart", "updated", "4.2.0+up3"]), json!(["chart", "refused", "render-broken"])],
        "{plan:#}"
    );
    assert!(folder.read("env/fit.json").contains(r#""targetRevision":"4.2.0+up3""#));
    assert_eq!(folder.read("env/unfit.json"), unfit);
    assert!(message(&plan, "render-broken").contains("legacy is gone: use modern"), "{plan:#}");
    assert!(message(&plan, "dropped-value").contains("`size`"), "{plan:#}");
    assert_eq!(
        plan["updates"][0]["moves"],
        json!([{"image": "registry.example/queue", "from": "4.1.0", "to": "4.2.0_up3"}])
    );
    assert_eq!(message(&plan, "unverified"), "");
}

#[test]
fn a_recorded_tags_file_has_a_charts_versions() {
    let (folder, repository) = (Folder::new(), repository());
    let recorded = folder.run(&format!("tags {}/queue --no-state", repository.url())).exits(0);
    folder
        .write("tags.yaml", recorded.stdout)
        .write("env/fit.json", application("fit", &repository.url(), &json!({})));
    assert_eq!(
        outcomes(&apply_all(&folder, "--tags tags.yaml", 0)),
        [json!(["chart", "updated", "4.2.0+up3"])]
    );
}

#[test]
fn from_a_registry_for_argo_cd_and_for_flux() {
    let (folder, registry) = (Folder::new(), Server::start(Guard::PasswordAndTls));
    let (repository, authority) = (registry.name("charts"), registry.authority());
    let entry = json!({"name": "own", "prefix": registry.host, "api_url": format!("https://{}", registry.host), "ca_file": authority});
    folder.write("registries.conf", json!({"registries": [entry]}).to_string());
    registry.log_in(&folder.path(""), LOGIN);
    for version in ["4.1.0", "4.2.0+up3"] {
        folder.write("queue.tgz", queue(version));
        helm(&folder, &format!("push queue.tgz oci://{repository} --ca-file={}", authority.display()));
    }
    let flux = |name: &str, values: &str| {
        format!(
            "apiVersion: source.toolkit.fluxcd.io/v1\nkind: OCIRepository\nmetadata: {{name: {name}}}\n\
             spec: {{url: 'oci://{repository}/queue', ref: {{tag: 4.1.0}}}}\n---\n\
             apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {{name: {name}}}\n\
             spec: {{chartRef: {{kind: OCIRepository, name: {name}}}, values: {values}}}\n"
        )
    };
    folder.write("env/argo.json", application("argo", &repository, &json!({})));
    folder.write("env/fit.yaml", flux("fit", "{}")).write("env/unfit.yaml", flux("unfit", "{legacy: true}"));

    let plan = apply_all(&folder, "--registries registries.conf", 1);
    let updated = json!(["chart", "updated", "4.2.0+up3"]);
    assert_eq!(
        outcomes(&plan),
        [updated.clone(), updated, json!(["chart", "refused", "render-broken"])],
        "{plan:#}"
    );
    assert_eq!(message(&plan, "unverified"), "");
    assert!(
        folder.read("env/argo.json").contains("4.2.0+up3")
            && folder.read("env/fit.yaml").contains("tag: 4.2.0_up3")
    );
    assert!(folder.read("env/unfit.yaml").contains("tag: 4.1.0"));
}

#[test]
fn helm_builds_from_the_lock_that_was_written() {
    let (folder, repository) = (Folder::new(), repository());
    let url = repository.url();
    for version in ["4.1.0", "4.3.0"] {
        repository.publish("front", version, &chart("front", version, &[]));
    }
    let manifest = format!(
        "apiVersion: v2\nname: all\nversion: 1.0.0\ndependencies:\n\
         - {{name: queue, version: 4.1.0, repository: '{url}', condition: queue.enabled, tags: [a&b]}}\n\
         - {{name: queue, alias: second, version: 4.1.0, repository: '{url}'}}\n\
         - {{name: front, version: 4.1.0, repository: '{url}'}}\n\
         - {{name: queue, alias: ranged, version: '>=5.0.0 <6', repository: '{url}'}}\n"
    );
    folder.write("env/Chart.yaml", manifest);
    helm(&folder, &format!("repo add shop {url}"));
    helm(&folder, "dependency update env");
    let vendored = apply_all(&folder, "", 1);
    assert_eq!(vendored["updates"][0]["code"], "shadowed", "{vendored:#}");

    std::fs::remove_dir_all(folder.path("env/charts")).unwrap();
    let plan = apply_all(&folder, "", 0);
    assert_eq!(folder.read("env/Chart.lock").matches("4.2.0+up3").count(), 2, "{plan:#}");
    helm(&folder, "dependency build env");
    assert!(helm(&folder, "template env").contains("registry.example/queue:4.2.0_up3"));
}

#[test]
fn a_chart_and_its_image_are_proved_together() {
    let (folder, repository, images) =
        (Folder::new(), HelmRepository::start(None), Scripted::start(Access::Open));
    let name = images.name("api");
    ["1.0.0", "1.1.0"].iter().for_each(|tag| _ = images.push("api", tag, &Artifact::of_day(1)));
    // The new chart reads another key, and so would take the image back to its default.
    for (version, key) in [("4.1.0", "image"), ("4.2.0", "server")] {
        let containers = format!("[{{name: api, image: '{name}:{{{{ .Values.{key}.tag }}}}'}}]");
        let pod = format!(
            "apiVersion: v1\nkind: Pod\nmetadata: {{name: api}}\nspec:\n  containers: {containers}\n"
        );
        let files = [("templates/pod.yaml", &*pod), ("values.yaml", &format!("{key}: {{tag: 0.1.0}}\n"))];
        repository.publish("queue", version, &chart("queue", version, &files));
    }
    folder
        .write("env/shop.json", application("shop", &repository.url(), &json!({"image": {"tag": "1.0.0"}})));
    let plan = apply_all(&folder, "", 1);
    let mut outcomes = outcomes(&plan);
    outcomes.sort_by_key(Value::to_string);
    assert_eq!(
        outcomes,
        [json!(["chart", "refused", "conflicting-updates"]), json!(["image", "updated", "1.1.0"])],
        "{plan:#}"
    );
}
