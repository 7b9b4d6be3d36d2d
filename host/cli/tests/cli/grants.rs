//! `--grants` through the command: its own compiler, and real links.

use sha2::{Digest, Sha256};

use crate::support::{Scratch, deployment};

const NUMERICAL: &[u8] = include_bytes!("../../../engine/policies/numerical.wasm");

fn with_policy(digest: &str) -> Scratch {
    let scratch = Scratch::new();
    let manifest = deployment("api", "9")
        .replace("  annotations:\n", "  annotations:\n    tagwright.dev/update-strategy: mine\n");
    let policy = format!("{{name: mine, digest: 'sha256:{digest}', source: mine.wasm}}");
    scratch.write(
        "ops/grants.yaml",
        format!("grants: [{{name: shop, namespaces: ['*'], policies: [{policy}]}}]"),
    );
    scratch.write("ops/mine.wasm", NUMERICAL).write("api.yaml", manifest);
    scratch.write("tags.yaml", "registry.example/shop/api: [9, 10]");
    scratch
}

#[test]
fn a_granted_component_decides() {
    let scratch = with_policy(&format!("{:x}", Sha256::digest(NUMERICAL)));
    scratch.run("apply api.yaml --tags tags.yaml --grants ops/grants.yaml").exits(0);
    assert!(scratch.read("api.yaml").ends_with("shop/api:10\n"));
}

#[test]
fn a_component_with_another_digest_is_not_run() {
    let run = with_policy(&"0".repeat(64))
        .run("plan api.yaml --tags tags.yaml --grants ops/grants.yaml -o json")
        .exits(1);
    let update = &run.json().unwrap()["updates"][0];
    assert!(
        update["code"] == "policy-invalid" && update["reason"].as_str().unwrap().contains("digest"),
        "{update}"
    );
}

#[test]
fn a_flag_changes_the_limits_of_the_operator_alone() {
    let scratch = with_policy(&format!("{:x}", Sha256::digest(NUMERICAL)));
    let plan = "plan api.yaml --tags tags.yaml -o json --limit fuelPerByte=0 --limit fuel";
    let code =
        |more: &str| scratch.run(&format!("{plan}{more}")).json().unwrap()["updates"][0]["code"].clone();
    assert_eq!(code("=100k --policy mine=ops/mine.wasm"), "policy-fuel");
    assert!(code("=10G --policy mine=ops/mine.wasm").is_null());
    assert!(code("=100k --grants ops/grants.yaml").is_null());
    assert!(scratch.run(&format!("{plan}s=1")).exits(2).stderr.contains("did you mean `fuel`?"));
}

#[test]
fn a_wrong_file_is_named_with_its_line_and_fix() {
    let scratch = with_policy("");
    scratch.write("ops/grants.yaml", "grants:\n- name: shop\n  file: []\n");
    let run = scratch.run("plan api.yaml --tags tags.yaml --grants ops/grants.yaml").exits(2);
    assert!(run.stderr.contains("grants.yaml:3") && run.stderr.contains("`files`"), "{}", run.stderr);
}

#[cfg(unix)]
#[test]
fn a_link_leads_neither_out_of_the_grant_nor_out_of_the_checkout() {
    const APPLICATION: &str = "
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: shop
  annotations:
    tagwright.dev/image-list: registry.example/shop/api
    tagwright.dev/write-back-method: git
    tagwright.dev/write-back-target: helmvalues:$env/shop/link.yaml
spec:
  sources:
    - {repoURL: https://charts.example, chart: api, helm: {valueFiles: [$env/shop/link.yaml]}}
    - {repoURL: https://git.example/env, ref: env}
";
    const VALUES: &str = "image: registry.example/shop/api:1.0.0\n";
    for (target, code) in [
        ("env/shop/real.yaml", None),
        ("env/blog/real.yaml", Some("policy-denied")),
        ("real.yaml", Some("outside-repository")),
    ] {
        let scratch = Scratch::with_tags();
        scratch.write("app.yaml", APPLICATION).write("env/shop/.keep", "").write(target, VALUES);
        scratch.write(
            "grants.yaml",
            "grants: [{name: shop, namespaces: ['*'], repositories: [git.example/env], files: [shop/**]}]",
        );
        std::os::unix::fs::symlink(scratch.path(target), scratch.path("env/shop/link.yaml")).unwrap();
        let run = scratch.run(
            "apply app.yaml --tags tags.yaml --grants grants.yaml --repo https://git.example/env=env -o json",
        );
        assert_eq!(run.json().unwrap()["updates"][0]["code"].as_str(), code, "{run:?}");
        assert_eq!(scratch.read(target) == VALUES, code.is_some());
    }
}
