//! The Go client against the real service, and the example reconciler against a real API server.

use std::process::Command;
use std::sync::Arc;

use serde_json::{Value, json};
use tagwright_tests::cluster::{ADMIN, Cluster};
use tagwright_tests::daemon::Daemon;
use tagwright_tests::registry::{Access, Artifact, Scripted};
use tagwright_tests::{run, stdout};

use super::{TLS, TOKEN, deployment, make_certificate, project, serve};

const ROLE: &str = "
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: reconciler}
rules: [{apiGroups: [apps], resources: [deployments], verbs: [get, list, watch, patch]}]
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
    let mut go = Command::new("go");
    go.args(["test", "-tags=e2e", "-count=1", "-v"]).current_dir(project("host/go"));
    let report = stdout(go.env("TAGWRIGHT_URL", &service.url).env("TAGWRIGHT_TOKEN", TOKEN)).unwrap();
    assert!(report.contains("--- PASS: TestPlan "), "{report}");
}

#[test]
fn the_reconciler_patches_a_deployment_and_a_stale_patch_is_rejected() {
    let folder = tempfile::tempdir().unwrap();
    let program = folder.path().join("reconciler");
    let mut build = Command::new("go");
    build.args(["build", "-buildvcs=false", "-o"]).arg(&program);
    stdout(build.current_dir(project("host/go/examples/reconciler"))).unwrap();

    let registry = Scripted::start(Access::Open);
    for tag in ["1.0.0", "1.2.0", "2.0.0"] {
        registry.push("shop/api", tag, &Artifact::nth(1));
    }
    let (api, cluster) = (registry.name("shop/api"), Arc::new(Cluster::start(&["reconciler"]).unwrap()));
    cluster.apply(ROLE).unwrap();
    cluster.apply(&deployment("api", &api).to_string()).unwrap();
    // While the first plan is being made, so that its patch would put the image into the sidecar.
    let meddler = Arc::downgrade(&cluster);
    registry.on("/tags/list", 1, move |reply| {
        swap_containers(&meddler.upgrade().unwrap());
        reply
    });

    make_certificate(folder.path(), "service");
    let service = serve(folder.path(), &TLS);
    let mut command = Command::new(program);
    command.args(["-url", &service.url, "-interval", "200ms"]).env("TAGWRIGHT_TOKEN", TOKEN);
    command
        .env("KUBECONFIG", cluster.kubeconfig("reconciler"))
        .env("SSL_CERT_FILE", folder.path().join("tls.crt"));
    let mut reconciler = Daemon::start(&mut command, &folder.path().join("log")).unwrap();

    reconciler.wait_for_line("to=1.2.0").unwrap();
    assert!(reconciler.log().contains("the patch was rejected"), "{}", reconciler.log());
    assert_eq!(images(&cluster), [&format!("{api}:1.2.0"), "registry.example/proxy:1.0.0"]);
    registry.push("shop/api", "1.3.0", &Artifact::nth(2));
    reconciler.wait_for_line("to=1.3.0").unwrap();
    assert_eq!(images(&cluster)[0], format!("{api}:1.3.0"));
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
