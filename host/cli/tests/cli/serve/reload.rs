//! Following files without a restart.

use std::fs;

use serde_json::json;
use sha2::{Digest, Sha256};
use tagwright_tests::service::Service;

use super::{API, problem, request, serve, wait_for_metric};
use crate::support::Scratch;

const ALPHABETICAL: &[u8] = include_bytes!("../../../../engine/policies/alphabetical.wasm");
const NUMERICAL: &[u8] = include_bytes!("../../../../engine/policies/numerical.wasm");

/// Replaces a file in one step, and waits for the reload with this outcome and count.
fn replace(
    scratch: &Scratch,
    service: &Service,
    name: &str,
    bytes: impl AsRef<[u8]>,
    reload: (&str, &str, u32),
) {
    fs::rename(scratch.write("new", bytes).path("new"), scratch.path(name)).unwrap();
    let (part, outcome, count) = reload;
    wait_for_metric(
        service,
        &format!("tagwright_reloads_total{{part=\"{part}\",outcome=\"{outcome}\"}} {count}"),
    );
}

/// What the strategy `mine` makes of 9 and 10.
fn choice(service: &Service, token: &str) -> String {
    let body = json!({"image": API, "strategy": "mine", "tags": {API: ["9", "10"]}});
    let selection = service.post("/v1/select", token, &body).unwrap().json(200).unwrap();
    selection["to"]["tag"].as_str().or(selection["code"].as_str()).unwrap().to_owned()
}

#[test]
fn tokens_follow_their_file() {
    let scratch = Scratch::new();
    let service = serve(scratch.write("tokens", "old\n"), "--token-file tokens");
    let statuses =
        || ["old", "new", ""].map(|token| service.post("/v1/plan", token, &request()).unwrap().status);

    replace(&scratch, &service, "tokens", "new\n", ("tokens", "done", 1));
    assert_eq!(statuses(), [401, 200, 401]);
    replace(&scratch, &service, "tokens", "old\nhunter2 and more\n", ("tokens", "failed", 1));
    assert_eq!(statuses(), [401, 200, 401]);
    replace(&scratch, &service, "tokens", "", ("tokens", "done", 2));
    assert_eq!(statuses(), [401, 401, 401]);
    let log = service.daemon.log();
    assert!(log.contains("keeping the old tokens") && !log.contains("hunter2"), "{log}");
}

#[test]
fn a_policy_is_replaced_only_by_one_that_loads() {
    let scratch = Scratch::new();
    let service = serve(scratch.write("mine.wasm", ALPHABETICAL), "--policy mine=mine.wasm");
    assert_eq!(choice(&service, ""), "9");
    replace(&scratch, &service, "mine.wasm", &NUMERICAL[..999], ("policies", "failed", 1));
    wait_for_metric(&service, "tagwright_reload_failing{part=\"policies\"} 1");
    assert_eq!(choice(&service, ""), "9");
    replace(&scratch, &service, "mine.wasm", NUMERICAL, ("policies", "done", 1));
    assert_eq!(choice(&service, ""), "10");

    service.daemon.signal("HUP").unwrap();
    wait_for_metric(&service, "tagwright_reloads_total{part=\"policies\",outcome=\"done\"} 2");
}

#[test]
fn grants_follow_their_file_and_a_deleted_one_shuts_its_tenant_out() {
    let scratch = Scratch::new();
    scratch.write("tokens", "secret shop\n").write("grants.yaml", "grants: [{name: shop}]");
    let service = serve(&scratch, "--token-file tokens --grants grants.yaml");
    assert_eq!(choice(&service, "secret"), "invalid-rule");

    let policy = json!({"name": "mine", "digest": format!("sha256:{:x}", Sha256::digest(NUMERICAL)), "source": "mine.wasm"});
    let grants = json!({"grants": [{"name": "shop", "policies": [policy]}]}).to_string();
    replace(&scratch, &service, "grants.yaml", grants, ("policies", "done", 1));
    assert_eq!(choice(&service, "secret"), "policy-not-found");
    replace(&scratch, &service, "mine.wasm", NUMERICAL, ("policies", "done", 2));
    assert_eq!(choice(&service, "secret"), "10");
    assert!(service.get("/v1/policies", "secret").unwrap().text.contains("\"mine\""));

    replace(&scratch, &service, "grants.yaml", "grants: []", ("policies", "done", 3));
    problem(&service.post("/v1/plan", "secret", &request()).unwrap(), 403, "forbidden");
}

#[test]
fn grants_take_effect_beside_policies_that_cannot_be_had() {
    let scratch = Scratch::new();
    let grants = |other: &str| {
        let policy = |file| json!([{"name": "mine", "digest": format!("sha256:{:x}", Sha256::digest(NUMERICAL)), "source": file}]);
        json!({"grants": [{"name": "shop", "policies": policy("gone.wasm")}, {"name": other, "policies": policy("mine.wasm")}]}).to_string()
    };
    scratch.write("tokens", "one shop\ntwo blog\n").write("grants.yaml", grants("blog"));
    scratch.write("mine.wasm", NUMERICAL).write("own.wasm", ALPHABETICAL);
    let service = serve(&scratch, "--token-file tokens --grants grants.yaml --policy own=own.wasm");
    assert_eq!([choice(&service, "one"), choice(&service, "two")], ["policy-not-found", "10"]);
    wait_for_metric(&service, "tagwright_policy_calls_total{tenant=\"blog\",policy=\"mine\"} 1");

    replace(&scratch, &service, "own.wasm", "broken", ("policies", "failed", 1));
    replace(&scratch, &service, "grants.yaml", grants("news"), ("policies", "failed", 2));
    problem(&service.post("/v1/plan", "two", &request()).unwrap(), 403, "forbidden");
}
