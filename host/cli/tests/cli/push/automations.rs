//! Commits under Flux's `ImageUpdateAutomation`.

use serde_json::{Value, json};

use super::{World, statuses};
use crate::support::Run;

const MARKED: &str = "apiVersion: v1
kind: Pod
metadata: {name: shop}
spec:
  containers:
    - name: api
      image: registry.example/shop/api:1.0.0 # {\"$imagepolicy\": \"flux-system:api\"}
";

/// Pushes from a clone in which `dev` and `prod` are marked, and only `dev` is automated.
fn push(git: &Value, status: i32) -> (World, Vec<String>) {
    let resource = |kind: &str, spec: Value| {
        let metadata = json!({"name": "api", "namespace": "flux-system"});
        format!(
            "--- {}\n",
            json!({"apiVersion": "image.toolkit.fluxcd.io/v1", "kind": kind, "metadata": metadata, "spec": spec})
        )
    };
    let flux = [
        resource("ImageRepository", json!({"image": "registry.example/shop/api"})),
        resource(
            "ImagePolicy",
            json!({"imageRepositoryRef": {"name": "api"}, "policy": {"semver": {"range": "1.x"}}}),
        ),
        resource("ImageUpdateAutomation", json!({"git": git, "update": {"path": "./dev"}})),
    ];
    let world = World::new(&[("shop", &[])]);
    world
        .repository
        .write("flux.yaml", &flux.concat())
        .write("dev/pod.yaml", MARKED)
        .write("prod/pod.yaml", MARKED);
    world.repository.publish("main");
    world.scratch.git(&format!("clone {} env", world.repository.url()));
    let plan = Run::of(&mut world.command("apply env --push --tags tags.yaml -o json")).exits(status);
    (world, statuses(&plan.json().unwrap()))
}

#[test]
fn the_commit_has_the_automations_path_branch_author_and_message() {
    let template = "{{ .AutomationObject }} in {{ .Values.cluster }}
{{- range $file, $objects := .Changed.FileChanges }}: {{ $file }}{{ end }}
{{- range $object, $changes := .Changed.Objects }}, {{ $object.Kind }} {{ $object.Name }}
{{- range $changes }} {{ .OldValue }} -> {{ .NewValue }} by {{ .Setter }}{{ end }}{{ end }}
{{- range .Updated.Images }}, {{ . }} of {{ .Policy.Name }}{{ end }}";
    let author = json!({"name": "Flux", "email": "flux@git.example"});
    let commit =
        json!({"author": author, "messageTemplate": template, "messageTemplateValues": {"cluster": "dev"}});
    let git =
        json!({"checkout": {"ref": {"branch": "main"}}, "push": {"branch": "review"}, "commit": commit});
    let (world, statuses) = push(&git, 0);
    assert_eq!(statuses, ["updated", "held not-automated"]);
    assert_eq!(world.repository.git(&["diff", "--name-only", "main", "review"]), "dev/pod.yaml");
    assert_eq!(
        world
            .repository
            .git(&["log", "-1", "--format=%an <%ae> %s", "review"])
            .replace("registry.example/shop/", ""),
        "Flux <flux@git.example> flux-system/api in dev: dev/pod.yaml, Pod shop api:1.0.0 -> api:1.2.0 by flux-system:api, api:1.2.0 of api"
    );
}

#[test]
fn what_cannot_be_obeyed_is_refused() {
    for git in [
        json!({"checkout": {"ref": {"branch": "prod"}}}),
        json!({"push": {"branch": "${BRANCH}"}}),
        json!({"push": {"refspec": "refs/heads/main:refs/for/main"}}),
        json!({"commit": {"signingKey": {"secretRef": {"name": "key"}}}}),
        json!({"commit": {"messageTemplate": "{{ end }}"}}),
    ] {
        let (world, statuses) = push(&git, 1);
        assert!(statuses[0].starts_with("refused"), "{git}: {statuses:?}");
        assert_eq!(world.repository.commits("main"), 2);
    }
}
