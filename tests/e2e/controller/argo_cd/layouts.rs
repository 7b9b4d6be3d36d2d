//! In each layout, the Deployment gets the image and keeps it, and our render is what Argo CD syncs.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use tagwright_tests::argo_cd::NAMESPACE;
use tagwright_tests::charts::{self, HelmRepository};
use tagwright_tests::{git, gitea, stdout, tagwright};

use super::{Stack, TO_GIT, in_git, tag_parameter};

const NAMES: [&str; 7] = ["applied", "child", "element", "ignored", "referring", "sharing", "umbrella"];

/// A namespace, a resource, and its image before and after.
pub(super) type Moves = BTreeSet<[String; 4]>;

#[test]
fn each_layout_gets_the_image_that_was_rendered_and_keeps_it() {
    Stack::run(&[], |stack| {
        let charts = HelmRepository::start(None);
        stack.gitea.commit(files(stack)).unwrap();
        stack.world.apply(objects(stack, &charts));
        NAMES.iter().for_each(|name| stack.wait_until_it_runs(name, "1.0.0"));

        stack.push("1.1.0");
        let (before, rendered) = (deployed(stack), rendered(stack));
        let mut controller = stack.controller();
        NAMES.iter().for_each(|name| stack.wait_until_it_runs(name, "1.1.0"));
        assert_eq!(rendered, synced_since(stack, &before));
        assert_eq!(rendered.len(), NAMES.len());

        // The set changes its template, and the parents sync again.
        let patch = json!({"spec": {"template": {"spec": {"source": {"helm": {"releaseName": "renamed"}}}}}});
        stdout(stack.world.kubectl().args([
            "patch",
            "applicationset/spares",
            "--type=merge",
            "-p",
            &patch.to_string(),
        ]))
        .unwrap();
        for parent in ["root", "applier"] {
            stack.world.patch(parent, &json!({"operation": {"sync": {"syncOptions": stack.world.get(&format!("application/{parent}"))["spec"]["syncPolicy"]["syncOptions"]}}}));
        }
        stack.refresh_all();
        controller.settle();
        assert_eq!(
            stack.world.get("application/ignored")["spec"]["source"]["helm"]["releaseName"],
            "renamed"
        );
        stack.push("1.2.0");
        for name in NAMES {
            stack.wait_until_it_runs(name, "1.2.0");
            assert_eq!(stack.argo.kubelet.tags(name), ["1.0.0", "1.1.0", "1.2.0"], "{name}");
        }
        controller.settle();
        let updated =
            NAMES.iter().flat_map(|name| ["1.1.0", "1.2.0"].map(|tag| format!("{name} ImagesUpdated {tag}")));
        assert_eq!(stack.events(), Vec::from_iter(updated));
    });
}

fn files(stack: &Stack) -> Vec<(String, String)> {
    let folders = [
        ("chart/", "api"),
        ("web/", "web"),
        ("queue/", "queue"),
        ("all/charts/api/", "api"),
        ("all/charts/web/", "web"),
    ];
    let charts = folders.into_iter().flat_map(|(folder, name)| stack.chart(folder, name));
    let helm = json!({"parameters": [tag_parameter("{{ .Values.tag }}")]});
    let others = [
        ("env/values.yaml", "image:\n  tag: 1.0.0\n".to_owned()),
        ("all/Chart.yaml", "apiVersion: v2\nname: all\nversion: 1.0.0\n".to_owned()),
        ("all/values.yaml", "api: {image: {tag: 1.0.0}}\nweb: {image: {tag: 1.0.0}}\n".to_owned()),
        ("apps/Chart.yaml", "apiVersion: v2\nname: apps\nversion: 1.0.0\n".to_owned()),
        ("apps/values.yaml", "tag: 1.0.0\n".to_owned()),
        ("apps/templates/child.yaml", manifest(stack.application("child", in_git("chart", helm), &TO_GIT))),
        (
            "applied/child.yaml",
            manifest(stack.application("applied", in_git("chart", json!({"releaseName": "api"})), &[])),
        ),
    ];
    charts.chain(others.map(|(name, text)| (name.to_owned(), text))).collect()
}

fn manifest(mut application: Value) -> String {
    application["metadata"]["namespace"] = NAMESPACE.into();
    format!("{application:#}")
}

fn objects(stack: &Stack, repository: &HelmRepository) -> Vec<Value> {
    let packed = stack.chart("", "api");
    let packed: Vec<_> = packed.iter().skip(1).map(|(name, text)| (name.as_str(), text.as_str())).collect();
    repository.publish("api", "1.0.0", &charts::chart("api", "1.0.0", &packed));
    let referring = json!([
        {"repoURL": repository.url(), "chart": "api", "targetRevision": "1.0.0", "helm": {"valueFiles": ["$values/env/values.yaml"]}},
        {"repoURL": gitea::URL, "targetRevision": "main", "ref": "values"},
    ]);
    let sharing =
        ["web", "chart", "queue"].map(|path| in_git(path, json!({"parameters": [tag_parameter("1.0.0")]})));
    let of_element = json!({"parameters": [tag_parameter("{{.tag}}")]});
    let mut spares = stack.set("spares", json!([{"name": "ignored"}]), json!({"releaseName": "api"}));
    spares["spec"]["ignoreApplicationDifferences"] =
        json!([{"jsonPointers": ["/spec/source/helm/parameters"]}]);
    let parent = |name, path, option: &str| {
        let mut parent = stack.application(name, in_git(path, Value::Null), &[]);
        parent["metadata"]["annotations"] = json!({});
        parent["spec"]["destination"]["namespace"] = NAMESPACE.into();
        parent["spec"]["syncPolicy"]["syncOptions"] = json!([option]);
        parent
    };
    vec![
        stack.application("referring", referring, &TO_GIT),
        stack.application("sharing", json!(sharing), &[]),
        stack.application("umbrella", in_git("all", Value::Null), &TO_GIT),
        stack.set("lists", json!([{"name": "element", "tag": "1.0.0"}]), of_element),
        spares,
        parent("root", "apps", "Validate=true"),
        parent("applier", "applied", "ServerSideApply=true"),
    ]
}

/// The image of each Deployment, by its namespace and name.
pub(super) fn deployed(stack: &Stack) -> BTreeMap<[String; 2], String> {
    let all =
        stdout(stack.world.kubectl().args(["get", "deployments", "--all-namespaces", "-o=json"])).unwrap();
    let all: Value = serde_json::from_str(&all).unwrap();
    let image = |it: &Value| {
        let key =
            [text(&it["metadata"]["namespace"]), format!("Deployment/{}", text(&it["metadata"]["name"]))];
        (key, text(&it["spec"]["template"]["spec"]["containers"][0]["image"]))
    };
    all["items"].as_array().unwrap().iter().map(image).collect()
}

pub(super) fn synced_since(stack: &Stack, before: &BTreeMap<[String; 2], String>) -> Moves {
    let moved = deployed(stack).into_iter().filter(|(key, image)| before[key] != *image);
    moved.map(|(key, after)| [key[0].clone(), key[1].clone(), before[&key].clone(), after]).collect()
}

/// What the command's renders show for the live objects.
pub(super) fn rendered(stack: &Stack) -> Moves {
    let live: String =
        stack.world.items("applications,applicationsets").iter().map(|it| format!("---\n{it}\n")).collect();
    let live = stack.world.file("live.yaml", &live);
    let mut plan = tagwright(stack.world.folder.path()).unwrap();
    git::isolate(&mut plan).env("TAGWRIGHT_CACHE", stack.world.cache()).args([
        "plan",
        "--fetch",
        "--explain",
    ]);
    let plan = tagwright_tests::json(plan.arg(live)).unwrap();
    let updates = plan["updates"].as_array().unwrap().iter();
    let changes = updates
        .flat_map(|update| update["rendered"].as_array().into_iter().flatten().map(move |it| (update, it)));
    changes
        .map(|(update, it)| {
            [&update["resource"]["name"], &it["resource"], &it["before"], &it["after"]].map(text)
        })
        .collect()
}

fn text(value: &Value) -> String {
    value.as_str().unwrap().to_owned()
}
