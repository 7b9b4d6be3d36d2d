//! The Go module against the real service and child, and the example reconciler against a real API server.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, LazyLock};

use serde_json::{Value, json};
use tagwright_tests::cluster::{ADMIN, Cluster};
use tagwright_tests::daemon::Daemon;
use tagwright_tests::registry::{Access, Artifact, Scripted, encoded};
use tagwright_tests::{manual, run, stdout, tagwright};

use super::{TOKEN, deployment, go_test, project, serve};
use crate::registry::server::{Guard, LOGIN, Server};

const ROLE: &str = "
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: reconciler}
rules:
  - {apiGroups: [apps], resources: [deployments], verbs: [get, list, watch, patch]}
  - {apiGroups: [''], resources: [secrets], verbs: [get]}
  - {apiGroups: [''], resources: [configmaps], verbs: [get, create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: reconciler}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: reconciler}
subjects: [{kind: User, name: reconciler}]
";

fn images(cluster: &Cluster) -> Vec<String> {
    let found = cluster.get("default", "deployment/api").unwrap();
    let containers = found["spec"]["template"]["spec"]["containers"].as_array().unwrap();
    containers.iter().map(|container| container["image"].as_str().unwrap().to_owned()).collect()
}

/// What the API server says if it rejects the patch.
fn patch(cluster: &Cluster, kind: &str, patch: &Value) -> Result<(), String> {
    let arguments = ["patch", "deployment/api", "--type", kind, "--patch", &patch.to_string()];
    let output = run(cluster.kubectl(ADMIN).args(arguments)).unwrap();
    if output.status.success() { Ok(()) } else { Err(String::from_utf8(output.stderr).unwrap()) }
}

fn swap_containers(cluster: &Cluster) {
    let list = "/spec/template/spec/containers";
    patch(
        cluster,
        "json",
        &json!([{"op": "move", "from": format!("{list}/1"), "path": format!("{list}/0")}]),
    )
    .unwrap();
}

#[test]
fn the_client_reads_what_the_service_writes() {
    let folder = tempfile::tempdir().unwrap();
    let service = serve(folder.path(), &[]);
    let variables = [("TAGWRIGHT_URL", &*service.url), ("TAGWRIGHT_TOKEN", TOKEN)];
    let report = go_test(folder.path(), "^TestService", &variables);
    assert!(report.contains("--- PASS: TestServicePlan "), "{report}");
}

#[test]
fn the_module_runs_the_real_child() {
    let report = go_test(tempfile::tempdir().unwrap().path(), "^TestEngine", &[]);
    assert!(report.contains("--- PASS: TestEngineSurvivesAKillInMidRun "), "{report}");
}

/// The example, with a cluster in which it has only the rights of [`ROLE`].
fn start_reconciler(folder: &Path, cluster: &Cluster) -> Daemon {
    static PROGRAM: LazyLock<PathBuf> = LazyLock::new(|| {
        let program = Path::new(env!("CARGO_TARGET_TMPDIR")).join("reconciler");
        let mut build = Command::new("go");
        build.args(["build", "-buildvcs=false", "-o"]).arg(&program);
        stdout(build.current_dir(project("host/go/examples/reconciler"))).unwrap();
        program
    });
    cluster.apply(ROLE).unwrap();
    let (mut command, isolated) = (Command::new(&*PROGRAM), tagwright(folder).unwrap());
    command.args(["-interval", "200ms", "-tagwright"]).arg(isolated.get_program());
    command.envs(isolated.get_envs().filter_map(|(name, value)| Some((name, value?))));
    Daemon::start(command.env("KUBECONFIG", cluster.kubeconfig("reconciler")), &folder.join("log")).unwrap()
}

#[test]
fn the_reconciler_plans_again_when_its_patch_is_stale() {
    let (folder, registry) = (tempfile::tempdir().unwrap(), Scripted::start(Access::Open));
    for tag in ["1.0.0", "1.2.0", "2.0.0"] {
        registry.push("shop/api", tag, &Artifact::nth(1));
    }
    let (api, cluster) = (registry.name("shop/api"), Arc::new(Cluster::start(&["reconciler"]).unwrap()));
    cluster.apply(&deployment("api", &api).to_string()).unwrap();
    // While the first plan is being made, so that its patch would put the image into the sidecar.
    let meddler = Arc::downgrade(&cluster);
    registry.on("/tags/list", 1, move |reply| {
        swap_containers(&meddler.upgrade().unwrap());
        reply
    });

    let mut reconciler = start_reconciler(folder.path(), &cluster);
    reconciler.wait_for_line("to=1.2.0").unwrap();
    assert!(reconciler.log().contains("the patch was rejected"), "{}", reconciler.log());
    assert_eq!(images(&cluster), [&format!("{api}:1.2.0"), "registry.example/proxy:1.0.0"]);
}

#[test]
fn the_reconciler_logs_in_with_a_pull_secret_and_respects_a_rollback() {
    let (folder, registry) = (tempfile::tempdir().unwrap(), Server::start(Guard::Password));
    let push = |tag| registry.push("shop/api", tag, &Artifact::nth(1));
    ["1.0.0", "1.2.0"].into_iter().for_each(push);
    let (api, cluster) = (registry.name("shop/api"), Cluster::start(&["reconciler"]).unwrap());
    let login = json!({"auths": {&registry.host: {"auth": encoded(LOGIN)}}}).to_string();
    let secret = json!({
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": "registry", "namespace": "default"},
        "type": "kubernetes.io/dockerconfigjson",
        "stringData": {".dockerconfigjson": login},
    });
    let (mut own, anonymous) = (deployment("api", &api), deployment("anonymous", &api));
    own["metadata"]["annotations"]["tagwright.dev/api.pull-secret"] = json!("pullsecret:default/registry");
    let mut foreign = own.clone();
    foreign["metadata"]["namespace"] = json!("other");
    let other = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "other"}});
    [secret, other, own, anonymous, foreign].iter().for_each(|it| cluster.apply(&it.to_string()).unwrap());

    let mut reconciler = start_reconciler(folder.path(), &cluster);
    for line in ["to=1.2.0", "code=registry-unauthorized", "code=credential-denied"] {
        reconciler.wait_for_line(line).unwrap();
    }
    assert_eq!(images(&cluster)[1], format!("{api}:1.2.0"));

    stdout(cluster.kubectl(ADMIN).args(["set", "image", "deployment/api", &format!("api={api}:1.0.0")]))
        .unwrap();
    let holds = |it: &Daemon| it.log().matches("code=rolled-back").count();
    let before = holds(&reconciler);
    reconciler.wait_for("three more plans", |it| (holds(it) >= before + 3).then_some(())).unwrap();
    assert_eq!(images(&cluster)[1], format!("{api}:1.0.0"));

    push("1.3.0");
    reconciler.wait_for_line("to=1.3.0").unwrap();
    assert_eq!(images(&cluster)[1], format!("{api}:1.3.0"));
    for (namespace, name) in [("default", "deployment/anonymous"), ("other", "deployment/api")] {
        let pod = &cluster.get(namespace, name).unwrap()["spec"]["template"]["spec"];
        assert_eq!(pod["containers"][1]["image"], format!("{api}:1.0.0"));
    }
    assert!(!reconciler.log().contains("hunter2") && !reconciler.log().contains(&encoded(LOGIN)));
}

#[test]
fn each_kind_of_patch_applies_when_fresh_and_is_rejected_when_stale() {
    let (folder, api) = (tempfile::tempdir().unwrap(), "registry.example/shop/api");
    let (service, mut cluster) = (serve(folder.path(), &[]), Cluster::start(&["nobody"]).unwrap());
    let plan = |document: &Value, tag: &str| {
        let request = json!({"documents": [document], "tags": {api: [tag]}, "delivery": "cluster", "mergePatches": true});
        service.post("/v1/plan", TOKEN, &request).unwrap().json(200).unwrap()["patches"][0].take()
    };
    let manifest = deployment("api", api);
    cluster.apply(&manifest.to_string()).unwrap();
    assert!(!run(cluster.kubectl("nobody").args(["get", "deployments"])).unwrap().status.success());

    // The manifest has no resourceVersion, so only the tests of name and value guard its patch.
    let (unversioned, stale) =
        (plan(&manifest, "1.1.0"), plan(&cluster.get("default", "deployment/api").unwrap(), "1.1.0"));
    swap_containers(&cluster);
    cluster.resume().unwrap();
    for operations in [&unversioned["jsonPatch"], &stale["jsonPatch"]] {
        let rejection = patch(&cluster, "json", operations).unwrap_err();
        assert!(rejection.contains("The request is invalid"), "{rejection}");
    }
    assert!(patch(&cluster, "merge", &stale["mergePatch"]).unwrap_err().contains("Conflict"));
    assert_eq!(images(&cluster), [&format!("{api}:1.0.0"), "registry.example/proxy:1.0.0"]);

    for (kind, field, tag) in [("json", "jsonPatch", "1.1.0"), ("merge", "mergePatch", "1.2.0")] {
        let fresh = plan(&cluster.get("default", "deployment/api").unwrap(), tag);
        patch(&cluster, kind, &fresh[field]).unwrap();
        assert_eq!(images(&cluster), [&format!("{api}:{tag}"), "registry.example/proxy:1.0.0"]);
    }
}

#[test]
fn the_program_in_the_guide_works() -> anyhow::Result<()> {
    let folder = tempfile::tempdir()?;
    let mut shell = manual::shell(folder.path())?;
    manual::follow(&manual::section("embedding.md", "Go")?, shell.env("TAGWRIGHT", manual::root()))
}
