//! Policies that are fetched in the background, brought by tenants, and changed while the engine runs.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use sha2::{Digest, Sha256};
use tagwright::{
    Answer, Engine, Failure, FetchedPolicy, GrantedPolicy, Grants, Limits, PolicyRequest, PolicySource,
    Signer,
};

use crate::guests::{ranking, strategy};
use crate::support::{API, Registry, builder, digest, inputs, options, outcomes, under};

/// A registry of policies, by their sources. While it is locked, it does not answer.
#[derive(Clone, Default)]
struct Shelf {
    components: Arc<Mutex<HashMap<String, Vec<u8>>>>,
    fetches: Arc<AtomicUsize>,
}

impl PolicySource for Shelf {
    fn fetch(&self, policy: &GrantedPolicy, _: usize) -> Answer<FetchedPolicy> {
        let source = policy.source.as_deref().unwrap();
        let component = self.components.lock().unwrap().get(source).cloned();
        self.fetches.fetch_add(1, Ordering::Relaxed);
        let manifest_digest = source.split_once('@').map(|(_, digest)| digest.to_owned());
        Ok(FetchedPolicy {
            component: component.ok_or(Failure::new("policy-not-found", "it is gone"))?,
            manifest_digest,
        })
    }
}

fn source(letter: char) -> String {
    format!("oci://registry.example/shop/mine@{}", digest(letter))
}

/// The policy at `source('a')` takes 1.1.0, and that at `source('b')` 1.2.0.
fn engine(grants: &str) -> (Engine, Shelf) {
    let shelf = Shelf::default();
    shelf.components.lock().unwrap().extend([(source('a'), ranking(&[1])), (source('b'), ranking(&[2]))]);
    (under(grants, &[]).policy_source(shelf.clone()).memo(1 << 20).build().unwrap(), shelf)
}

fn grants(text: &str) -> Grants {
    Grants::parse("grants.yaml", text).unwrap()
}

fn outcome(engine: &Engine, namespace: &str, strategy: &str) -> String {
    let pod = format!(
        "{{kind: Pod, apiVersion: v1, spec: {{containers: [{{name: api, image: '{API}:1.0.0'}}]}},
          metadata: {{name: api, namespace: {namespace},
            annotations: {{tagwright.dev/image-list: {API}, tagwright.dev/update-strategy: {strategy}}}}}}}"
    );
    let registry = Registry::default().with(API, &["1.0.0", "1.1.0", "1.2.0"]);
    outcomes(&engine.plan(inputs(&pod), &options(), &registry)).join(", ")
}

fn request(namespace: &str, name: &str, source: &str) -> PolicyRequest {
    let mut request = PolicyRequest::default();
    (request.namespace, request.name, request.source) = (namespace.into(), name.into(), source.into());
    request
}

fn bringing(engine: &Engine, request: &PolicyRequest) -> Engine {
    engine.with_own_policies([(request, &engine.own_policy(request))])
}

fn listing(policies: &[(&str, char)]) -> String {
    let policies: Vec<_> =
        policies.iter().map(|(name, at)| format!("{{name: {name}, source: '{}'}}", source(*at))).collect();
    format!("grants: [{{name: shop, namespaces: [shop], policies: [{}]}}]", policies.join(", "))
}

const BRINGS: &str = "
grants:
  - {name: platform, namespaces: [platform], trusted: true}
  - {name: payments, namespaces: [team-a], projects: [payments]}
  - {name: teams, namespaces: [team-*], ownPolicies: {registries: [registry.example/shop/*], count: 2}}
  - {name: gated, namespaces: [gated], ownPolicies: {registries: ['**']}, require: {gates: 'freeze, audit'}}
";

#[test]
fn a_policy_that_cannot_be_had_fails_only_its_images() {
    let (engine, _) = engine(&listing(&[("mine", 'a'), ("gone", 'c')]));
    let all = ["gone", "mine", "semver"].map(|name| outcome(&engine, "shop", name));
    assert_eq!(all, ["failed policy-not-found", "updated 1.1.0", "updated 1.2.0"]);
}

#[test]
fn a_digest_is_that_of_the_component_or_of_its_manifest() {
    let of_component = format!("sha256:{:x}", Sha256::digest(ranking(&[1])));
    for (digest, want) in [
        (of_component, "updated 1.1.0"),
        (digest('a'), "updated 1.1.0"),
        (digest('b'), "failed policy-invalid"),
    ] {
        let grants = listing(&[("mine", 'a')]).replace("source:", &format!("digest: '{digest}', source:"));
        assert_eq!(outcome(&engine(&grants).0, "shop", "mine"), want);
    }
}

#[test]
fn a_change_loads_only_what_has_changed_and_leaves_the_old_engine_alone() {
    let (first, shelf) = engine(&listing(&[("kept", 'a'), ("mine", 'a')]));
    assert_eq!(["kept", "mine"].map(|name| outcome(&first, "shop", name)), ["updated 1.1.0"; 2]);
    let second = first.with_grants(grants(&listing(&[("kept", 'a'), ("mine", 'b')]))).unwrap();
    let second = second.with_policy("operators", ranking(&[1])).unwrap();
    assert_eq!(
        ["kept", "mine"].map(|name| outcome(&second, "shop", name)),
        ["updated 1.1.0", "updated 1.2.0"]
    );
    assert_eq!(outcome(&first, "shop", "mine"), "updated 1.1.0");
    assert_eq!(shelf.fetches.load(Ordering::Relaxed), 3);
    assert!(second.inspect("operators").is_some() && first.inspect("operators").is_none());

    // Another signer must vouch for it anew.
    let signed = grants(&listing(&[("kept", 'a')])).with_policy_signer(Signer::Key("key".into()));
    assert_eq!(outcome(&second.with_grants(signed).unwrap(), "shop", "kept"), "updated 1.1.0");
    assert_eq!(shelf.fetches.load(Ordering::Relaxed), 4);
}

#[test]
fn a_run_need_not_wait_for_a_policy() {
    let (engine, shelf) = engine(&listing(&[("mine", 'a')]));
    let silence = shelf.components.lock().unwrap();
    assert_eq!(outcome(&engine.without_waiting(), "shop", "mine"), "held policy-loading");
    assert_eq!(outcome(&engine, "shop", "semver"), "updated 1.2.0");
    drop(silence);
    assert_eq!(outcome(&engine, "shop", "mine"), "updated 1.1.0");
}

#[test]
fn an_own_policy_serves_its_namespace_for_as_long_as_its_grant_allows() {
    let (mine, engine) = (request("team-a", "mine", &source('a')), engine(BRINGS).0);
    let policy = engine.own_policy(&mine);
    let with_it = engine.with_own_policies([(&mine, &policy)]);
    let all = ["team-a", "team-b", "other", "platform"].map(|namespace| outcome(&with_it, namespace, "mine"));
    assert_eq!(
        all,
        ["updated 1.1.0", "refused invalid-rule", "refused invalid-rule", "refused invalid-rule"]
    );

    let narrowed = with_it.with_grants(grants(&BRINGS.replace("example/shop", "example/blog"))).unwrap();
    assert_eq!(outcome(&narrowed, "team-a", "mine"), "refused invalid-rule");
    assert_eq!(
        outcome(&narrowed.with_own_policies([(&mine, &policy)]), "team-a", "mine"),
        "refused policy-denied"
    );
}

#[test]
fn a_request_outside_the_grant_is_never_fetched() {
    let ((engine, shelf), pinned) = (engine(BRINGS), source('a'));
    let mut third = request("team-a", "mine", &pinned);
    third.earlier = 2;
    for (request, help) in [
        (request("other", "mine", &pinned), "`ownPolicies`"),
        (request("platform", "mine", &pinned), "--policy mine="),
        (request("team-a", "mine", &pinned.replace("shop", "blog")), "`ownPolicies.registries`"),
        (request("team-a", "mine", "oci://registry.example/shop/mine:1"), "policy push"),
        (request("team-a", "mine", "/etc/mine.wasm"), "policy push"),
        (request("team-a", "my.policy", &pinned), "another name"),
        (request("team-a", "semver", &pinned), "another name"),
        (request("gated", "audit", &pinned), "another name"),
        (third, "`ownPolicies.count`"),
    ] {
        let state = engine.own_policy(&request).load();
        assert!(matches!(&state, tagwright::PolicyState::Failed(it) if it.help.contains(help)), "{state:?}");
    }
    assert_eq!(
        outcome(&bringing(&engine, &request("team-a", "semver", &pinned)), "team-a", "semver"),
        "updated 1.2.0"
    );
    assert_eq!(shelf.fetches.load(Ordering::Relaxed), 0);
}

#[test]
fn the_operators_logins_pull_an_own_policy_only_from_granted_registries() {
    for (registries, want) in [
        ("", false),
        ("registries: [other.example/*],", false),
        ("registries: ['registry.example/**'],", true),
    ] {
        let engine = engine(&BRINGS.replace("{name: teams,", &format!("{{name: teams, {registries}"))).0;
        let mut request = request("team-a", "mine", &source('a'));
        request.pull_secrets = vec!["login".into()];
        let image = engine.own_policy(&request).granted().unwrap().image.clone().unwrap();
        assert_eq!((image.may_use_own_login, image.pod_secrets), (want, vec!["team-a/login".to_owned()]));
    }
}

#[test]
fn a_slip_in_own_policies_is_an_error_with_its_line() {
    for (line, help) in [
        ("ownPolicies: {}", "add `registries`"),
        ("ownPolicies: true", "tagwright explain --grants"),
        ("ownPolicies: {registries: [], verify.keys: a}", "`verify.key`"),
        ("ownPolicies: {registries: [], verify.key: ''}", "give it a value"),
        ("ownPolicies: {registries: [], verify.key: 'secret:cosign'}", "NAMESPACE/NAME"),
        ("ownPolicies: {registries: [], verify.identity: me}", "`verify.issuer`"),
        ("ownPolicies: {registries: [], count: many}", "whole number"),
        ("ownPolicies: {registries: []}\n  projects: [a]", "no `projects`"),
        ("policies: [{name: mine, source: 'oci://registry.example/mine:1'}]", "policy push"),
        ("policies: [{name: mine, source: 'oci://Not a name'}]", "policy push"),
    ] {
        let error =
            Grants::parse("grants.yaml", &format!("grants:\n- name: shop\n  {line}\n  namespaces: [a]"))
                .unwrap_err();
        assert!(error.line == Some(3) && error.help.as_ref().unwrap().contains(help), "{line}: {error:?}");
    }
}

#[test]
fn calls_and_faults_are_reported_by_tenant() {
    let (calls, faults) = (Arc::new(Mutex::new(Vec::new())), Arc::new(Mutex::new(Vec::new())));
    let (called, failed) = (Arc::clone(&calls), Arc::clone(&faults));
    let engine = under(
        "grants: [{name: shop, namespaces: [shop], policies: [{name: mine, digest: DIGEST}]}]",
        &strategy("", "unreachable"),
    )
    .on_call(move |call| called.lock().unwrap().push(format!("{:?} {}", call.tenant, call.policy)))
    .on_fault(move |it| failed.lock().unwrap().push(format!("{:?} {} {}", it.tenant, it.policy, it.code)))
    .build()
    .unwrap();
    assert_eq!(outcome(&engine, "shop", "mine"), "failed policy-trap");
    assert!(calls.lock().unwrap().contains(&r#"Some("shop") mine"#.to_owned()));
    assert_eq!(*faults.lock().unwrap(), [r#"Some("shop") mine policy-trap"#]);
}

#[test]
fn the_operators_limits_are_not_a_tenants() {
    let mut limits = Limits::default();
    [("fuel", "1k"), ("fuelPerByte", "0")]
        .into_iter()
        .for_each(|(key, value)| limits.set(key, value).unwrap());
    let engine =
        builder().limits(limits).operator_limits(Limits::default()).grants(grants(BRINGS)).build().unwrap();
    assert_eq!(
        ["platform", "other"].map(|it| outcome(&engine, it, "semver")),
        ["updated 1.2.0", "failed policy-fuel"]
    );
}
