//! Policies that tenants bring as resources, with no rights beyond their namespace.

use std::path::Path;

use serde_json::{Value, json};
use tagwright_tests::registry::{Artifact, encoded};
use tagwright_tests::{run, stdout, tagwright};

use super::fixtures::{application, registry, secret};
use super::world::{Controller, World};
use crate::registry::server::{Guard, LOGIN, Server};
use crate::signatures::{Format, Signing};

const ALPHABETICAL: &str = "policies/alphabetical.wasm";
const NUMERICAL: &str = "policies/numerical.wasm";
/// It leaves out the tags that end in `-unfit`.
const GATE: &str = "tests/frozen/0.1.1/gate.wasm";

/// A namespace whose user may write its Applications, Secrets and policies.
fn tenant(namespace: &'static str) -> World {
    let (world, group) = (World::new(namespace), "rbac.authorization.k8s.io");
    let object = |kind, name, key: &str, value: Value| json!({"apiVersion": format!("{group}/v1"), "kind": kind, "metadata": {"name": name}, key: value});
    let binding = |kind, name| {
        let mut binding =
            object("RoleBinding", name, "subjects", json!([{"kind": "User", "name": namespace}]));
        binding["roleRef"] = json!({"apiGroup": group, "kind": kind, "name": name});
        binding
    };
    let resources = ["applications", "secrets", "serviceaccounts"];
    let rules = json!([{"apiGroups": ["", "argoproj.io"], "resources": resources, "verbs": ["*"]}]);
    world.apply([
        object("Role", "team", "rules", rules),
        binding("Role", "team"),
        binding("ClusterRole", "tagwright-policy-author"),
    ]);
    world
}

fn applying(world: &World, objects: &[Value]) -> std::process::Command {
    let file = world
        .file("objects.json", &json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string());
    let mut kubectl = world.kubectl();
    kubectl.args(["--as", world.namespace, "apply", "--validate=false", "--filename"]).arg(file);
    kubectl
}

fn apply_as_tenant(world: &World, objects: &[Value]) {
    stdout(&mut applying(world, objects)).unwrap();
}

/// Gives what `policy push` prints. The login is not in the controller's home.
fn publish(server: &Server, component: &str, name: &str) -> String {
    let home = tempfile::tempdir().unwrap();
    server.log_in(home.path(), LOGIN);
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("../host/engine").join(component);
    let mut push = tagwright(home.path()).unwrap();
    stdout(push.args(["policy", "push"]).arg(file).arg(server.name(name))).unwrap().trim().to_owned()
}

fn policy(name: &str, source: &str) -> Value {
    json!({"apiVersion": "tagwright.dev/v1", "kind": "Policy", "metadata": {"name": name}, "spec": {"source": source}})
}

fn digest(source: &str) -> &str {
    source.split_once('@').unwrap().1
}

/// Waits until the present spec has a reason, and gives the status.
fn status_when(controller: &mut Controller, world: &World, name: &str, reason: &str) -> Value {
    let get = || world.get(&format!("twpolicy/{name}"));
    controller.until(&format!("{name} to be {reason}"), |_| {
        let (found, ready) = (get(), "/status/conditions/0/reason");
        found["status"]["observedGeneration"] == found["metadata"]["generation"]
            && found.pointer(ready) == Some(&json!(reason))
    });
    get()["status"].clone()
}

fn message(status: &Value) -> &str {
    status["conditions"][0]["message"].as_str().unwrap()
}

#[test]
fn a_tenant_publishes_uses_upgrades_and_breaks_its_policies() {
    let (shop, blog, server) = (tenant("brings"), tenant("borrows"), Server::start(Guard::Password));
    let (images, image) = registry(&["9", "10", "90-unfit", "1.1.0"]);
    let grants = |names: &[&str]| {
        let own = json!({"registries": [server.name("policies/*")]});
        let grant = |name| json!({"name": name, "namespaces": [name], "ownPolicies": own});
        shop.file("grants.yaml", &json!({"grants": names.iter().map(grant).collect::<Value>()}).to_string());
    };
    grants(&["brings", "borrows"]);
    // No interval comes, so each update follows from the change that it needs.
    let flags = "--namespace=borrows --grants=grants.yaml --interval=1h";
    let mut controller = shop.controller(flags);

    let (first, gate) =
        (publish(&server, ALPHABETICAL, "policies/order:1"), publish(&server, GATE, "policies/fit:1"));
    let order = |source: &str| {
        let mut policy = policy("order", source);
        policy["spec"]["imagePullSecrets"] = json!([{"name": "login"}]);
        policy
    };
    let config =
        json!({".dockerconfigjson": json!({"auths": {&server.host: {"auth": encoded(LOGIN)}}}).to_string()});
    let account = json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default"}, "imagePullSecrets": [{"name": "login"}]});
    let settings = [("update-strategy", "order"), ("gates", "fit")];
    let user = |name| application(name, &image, &settings);
    apply_as_tenant(
        &shop,
        &[secret("login", &config), account, user("api"), order(&first), policy("fit", &gate)],
    );
    let status = status_when(&mut controller, &shop, "order", "Loaded");
    assert_eq!([&status["kind"], &status["digest"]], ["strategy", digest(&first)]);
    assert_eq!(status["options"], json!(["order"]));
    assert_eq!(status_when(&mut controller, &shop, "fit", "Loaded")["kind"], "gate");
    controller.until("the first version to decide", |_| shop.tag("api") == "9");

    // Neither the name nor the digest gives another tenant the policy.
    let elsewhere = first.replace("policies/", "other/");
    apply_as_tenant(
        &blog,
        &[user("api"), policy("copy", &first), policy("far", &elsewhere), policy("semver", &first)],
    );
    assert!(
        message(&status_when(&mut controller, &blog, "copy", "PullFailed"))
            .starts_with("registry-unauthorized")
    );
    assert!(
        message(&status_when(&mut controller, &blog, "far", "Denied")).contains("ownPolicies.registries")
    );
    assert!(message(&status_when(&mut controller, &blog, "semver", "Invalid")).contains("another name"));
    controller.until("the refusal", |_| blog.events() == ["api UpdateRefused invalid-rule"]);
    let by_tag = run(&mut applying(&blog, &[policy("tag", first.split('@').next().unwrap())])).unwrap();
    assert!(String::from_utf8_lossy(&by_tag.stderr).contains("policy push"), "{by_tag:?}");

    let second = publish(&server, NUMERICAL, "policies/order:2");
    apply_as_tenant(&shop, &[order(&second)]);
    controller.until("the second version to decide", |_| shop.tag("api") == "10");
    assert!(controller.metric("tagwright_policy_fuel_total{tenant=\"brings\",policy=\"order\"}") > 0);
    assert_eq!(controller.metric("tagwright_policy_calls_total{tenant=\"borrows\",policy=\"order\"}"), 0);

    server.push("policies/order", "3", &Artifact::nth(1));
    let broken = format!("oci://{}@{}", server.name("policies/order"), Artifact::nth(1).digest());
    apply_as_tenant(&shop, &[order(&broken)]);
    let status = status_when(&mut controller, &shop, "order", "Invalid");
    assert!(
        message(&status).starts_with("the earlier version keeps running")
            && status["digest"] == digest(&second),
        "{status}"
    );
    apply_as_tenant(
        &blog,
        &[application("plain", &image, &[("update-strategy", "semver"), ("constraint", "1.x")])],
    );
    controller.until("the other tenant's update", |_| blog.tag("plain") == "1.1.0");

    controller.stop();
    images.push("api", "11", &Artifact::nth(11));
    let mut controller = shop.controller(flags);
    controller.until("the second version to outlast a restart", |_| shop.tag("api") == "11");

    grants(&["borrows"]);
    assert!(status_when(&mut controller, &shop, "order", "Denied")["digest"].is_null());
    controller
        .until("the refusal", |_| shop.events().contains(&"api UpdateRefused policy-denied".to_owned()));
}

#[test]
fn a_grant_can_require_a_signature_which_may_come_later() {
    let (world, signing) = (tenant("signs"), Signing::new());
    let source = publish(&signing.server, NUMERICAL, "order:1");
    let own = json!({"registries": [signing.server.name("*")], "verify.key": signing.read("ours.pub")});
    world.file(
        "grants.yaml",
        &json!({"grants": [{"name": "signs", "namespaces": ["signs"], "ownPolicies": own}]}).to_string(),
    );
    let (_images, image) = registry(&["9", "10"]);
    signing.sign(Format::Bundle, "theirs", "order", digest(&source));
    apply_as_tenant(
        &world,
        &[policy("order", &source), application("api", &image, &[("update-strategy", "order")])],
    );

    let mut controller = world.controller("--grants=grants.yaml --interval=1h");
    assert!(message(&status_when(&mut controller, &world, "order", "Unsigned")).contains("cosign sign"));
    controller
        .until("the failure", |_| world.events().contains(&"api UpdateFailed signature-missing".to_owned()));
    assert_eq!(world.tag("api"), "1.0.0");
    signing.sign(Format::Bundle, "ours", "order", digest(&source));
    controller.until("the signed policy to decide", |_| world.tag("api") == "10");
}

#[test]
fn a_missing_policy_and_an_endless_call_hold_up_no_other_tenant() {
    let (slow, other, server) = (tenant("spins"), tenant("goes-on"), Server::start(Guard::Nothing));
    let (_images, image) = registry(&["1.1.0"]);
    let gate = publish(&server, GATE, "fit:1");
    let missing = json!({"name": "gone", "source": gate.replace(digest(&gate), &Artifact::nth(1).digest())});
    let grants = json!({"grants": [
        {"name": "spins", "namespaces": ["spins"], "ownPolicies": {"registries": [server.name("*")]}, "limits": {"time": "1h", "fuel": "1000000G"}},
        {"name": "goes-on", "namespaces": ["goes-on"], "policies": [missing, {"name": "fit", "source": gate}]},
    ]});
    slow.file("grants.yaml", &grants.to_string());
    let endless =
        (0..12).fold("true".to_owned(), |inner, _| format!("[0,1,2,3,4,5,6,7,8,9].all(x, {inner})"));
    apply_as_tenant(&slow, &[policy("fit", &gate)]);
    let mut controller = slow.controller("--namespace=goes-on --grants=grants.yaml --interval=1h");
    status_when(&mut controller, &slow, "fit", "Loaded");

    apply_as_tenant(&slow, &[application("api", &image, &[("gates", "fit"), ("where", &endless)])]);
    controller.until("its plan to begin", |it| {
        it.metric("tagwright_policy_calls_total{tenant=\"spins\",policy=\"argocd\"}") > 0
    });
    apply_as_tenant(
        &other,
        &[
            application("api", &image, &[("gates", "fit")]),
            application("lacks", &image, &[("gates", "gone")]),
        ],
    );
    controller.until("the other tenant's outcomes", |_| {
        other.tag("api") == "1.1.0"
            && other.events().contains(&"lacks UpdateFailed policy-not-found".to_owned())
    });
    assert!(slow.events().is_empty(), "its call has ended: {:?}", slow.events());
}
