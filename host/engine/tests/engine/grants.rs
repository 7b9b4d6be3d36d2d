//! What a grant allows, and whom it covers.

use tagwright::{Engine, Error, Grants, Need, Options, Query};

use crate::guests::{ranking, strategy};
use crate::support::{API, Registry, builder, inputs, options, outcomes, under};

const GRANTS: &str = "
grants:
  - name: shop
    namespaces: [shop, shop-*]
    policies: [{name: mine, digest: DIGEST}]
    registries: ['registry.example/*']
    pointers: [/spec/release]
    credentials: ['pullsecret:shared/*', 'env:SHOP_LOGIN']
  - {name: payments, projects: [payments]}
  - {name: platform, namespaces: [platform], trusted: true}
";

fn registry() -> Registry {
    Registry::default().with(API, &["1.0.0", "1.1.0", "1.2.0"]).with("other.example/api", &["1.2.0"])
}

fn engine() -> Engine {
    under(GRANTS, &ranking(&[1])).policy("operators", ranking(&[1])).build().unwrap()
}

fn pod(namespace: &str, settings: &str) -> String {
    format!(
        "kind: Pod
metadata: {{name: p, namespace: {namespace}, annotations: {{tagwright.dev/image-list: {API}, {settings}}}}}
spec: {{release: old, user: old, containers: [{{name: c, image: '{API}:1.0.0'}}]}}
"
    )
}

fn outcome(engine: &Engine, options: &Options, text: &str) -> String {
    outcomes(&engine.plan(inputs(text), options, &registry())).remove(0)
}

#[test]
fn a_grant_bounds_policies_registries_pointers_and_credentials() {
    let (engine, mut options) = (engine(), options());
    options.allow_local_credentials = true;
    for (namespace, setting, want) in [
        ("shop-eu", "update-strategy: mine", "updated 1.1.0"),
        ("blog", "update-strategy: mine", "refused invalid-rule"),
        ("shop", "update-strategy: operators", "refused invalid-rule"),
        ("platform", "update-strategy: operators", "updated 1.1.0"),
        ("shop", "also-set: spec.release", "updated 1.2.0"),
        ("shop", "also-set: spec.user", "refused policy-denied"),
        ("blog", "also-set: spec.release", "refused policy-denied"),
        ("platform", "also-set: spec.user", "updated 1.2.0"),
        ("shop", "pull-secret: 'pullsecret:shop/login'", "updated 1.2.0"),
        ("shop", "pull-secret: 'pullsecret:shared/login'", "updated 1.2.0"),
        ("shop", "pull-secret: 'env:SHOP_LOGIN'", "updated 1.2.0"),
        ("shop", "pull-secret: 'secret:blog/login#field'", "refused credential-denied"),
        ("shop", "pull-secret: 'pullsecret:shop/../blog/login'", "refused credential-denied"),
        ("shop", "pull-secret: 'env:HOME'", "refused credential-denied"),
        ("blog", "pull-secret: 'ext:/bin/true'", "refused credential-denied"),
        ("blog", "write-back-method: 'git:secret:shop/key'", "refused credential-denied"),
    ] {
        let text = pod(namespace, &format!("tagwright.dev/{setting}"));
        assert_eq!(outcome(&engine, &options, &text), want, "{setting} in {namespace}");
    }
    let elsewhere = pod("shop", "").replace(API, "other.example/api");
    assert_eq!(outcome(&engine, &options, &elsewhere), "refused policy-denied");
}

#[test]
fn needs_say_who_asks_and_with_whose_secret() {
    let registry = registry();
    let text =
        [pod("shop", "tagwright.dev/pull-secret: 'pullsecret:login'"), pod("blog", ""), pod("platform", "")];
    engine().plan(inputs(&text.join("---\n")), &options(), &registry);
    let listings = registry.rounds.take().concat().into_iter().filter_map(|need| match need {
        Need::Tags(image) => Some(format!("{:?} {:?}", image.grant, image.credential)),
        _ => None,
    });
    let want =
        ["None None", r#"Some("namespace:blog") None"#, r#"Some("shop") Some("pullsecret:shop/login")"#];
    assert_eq!(listings.collect::<Vec<_>>(), want);
}

#[test]
fn the_operators_logins_serve_its_own_namespace_and_granted_registries() {
    let grants =
        "grants: [{name: shop, namespaces: [shop], registries: ['**']}, {name: pay, namespaces: [pay]}]";
    let engine = Engine::builder().grants(Grants::parse("grants.yaml", grants).unwrap()).build().unwrap();
    for (namespace, want) in [("argocd", true), ("shop", true), ("pay", false), ("blog", false)] {
        let registry = registry();
        engine.plan(inputs(&pod(namespace, "")), &options(), &registry);
        let asked = registry.rounds.take().concat();
        let is_so = |need: &Need| matches!(need, Need::Tags(image) if image.may_use_own_login == want);
        assert!(asked.iter().any(is_so), "{namespace}");
    }
}

#[test]
fn a_named_tenant_cannot_claim_a_namespace() {
    let (engine, mut options) = (engine(), options());
    let secret = |namespace| pod(namespace, "tagwright.dev/pull-secret: 'pullsecret:login'");
    options.tenant = Some("shop".to_owned());
    assert_eq!(outcome(&engine, &options, &secret("shop")), "updated 1.2.0");
    assert_eq!(outcome(&engine, &options, &secret("platform")), "refused credential-denied");
    let selection = engine.select(&Query::new("other.example/api"), &options, &registry());
    assert_eq!(selection.update.code.as_deref(), Some("policy-denied"));
    options.tenant = Some("nobody".to_owned());
    assert_eq!(
        outcome(&engine, &options, &pod("platform", "tagwright.dev/also-set: spec.user")),
        "refused policy-denied"
    );
}

#[test]
fn a_project_counts_only_in_the_namespace_of_argo_cd() {
    let asker = |namespace: &str| {
        let text = format!(
            "{{apiVersion: argoproj.io/v1alpha1, kind: Application,
              metadata: {{name: a, namespace: {namespace}, annotations: {{tagwright.dev/image-list: {API}}}}},
              spec: {{project: payments, source: {{chart: api, helm: {{valuesObject: {{image: '{API}:1.0.0'}}}}}}}}}}"
        );
        let registry = registry();
        assert_eq!(outcomes(&engine().plan(inputs(&text), &options(), &registry)), ["updated 1.2.0"]);
        registry
            .rounds
            .take()
            .concat()
            .into_iter()
            .find_map(|need| if let Need::Tags(image) = need { image.grant } else { None })
    };
    assert_eq!(asker("argocd").as_deref(), Some("payments"));
    assert_eq!(asker("blog").as_deref(), Some("namespace:blog"));
}

#[test]
fn a_policy_that_keeps_failing_backs_off() {
    for (component, fault) in
        [(strategy("", "unreachable"), "failed policy-trap"), (ranking(&[9]), "failed policy-output")]
    {
        let engine = under(GRANTS, &component).build().unwrap();
        let failing = pod("shop", "tagwright.dev/update-strategy: mine");
        let codes = [(); 4].map(|()| outcome(&engine, &options(), &failing));
        assert_eq!(codes, [fault, fault, fault, "failed policy-backoff"]);
        assert_eq!(outcome(&engine, &options(), &pod("shop", "")), "updated 1.2.0");
    }
}

#[test]
fn a_granted_policy_needs_its_own_name_and_its_very_bytes() {
    let component = ranking(&[1]);
    assert!(matches!(
        under(&GRANTS.replace("mine", "semver"), &component).build(),
        Err(Error::PolicyName(_))
    ));
    let other_digest = GRANTS.replace("DIGEST", &crate::support::digest('0'));
    assert!(matches!(under(&other_digest, &component).build(), Err(Error::GrantedPolicy { .. })));
}

#[test]
fn without_a_file_each_namespace_is_a_tenant() {
    let engine = builder().grants(Grants::default()).build().unwrap();
    assert_eq!(outcome(&engine, &options(), &pod("shop", "")), "updated 1.2.0");
    assert_eq!(
        outcome(&engine, &options(), &pod("shop", "tagwright.dev/also-set: spec.user")),
        "refused policy-denied"
    );
}

#[test]
fn a_slip_in_the_file_is_an_error_with_its_line() {
    for (line, help) in [
        ("registires: []", "did you mean `registries`?"),
        ("files: shop/**", "`[a, b]`"),
        ("files:", "`[a, b]`"),
        ("files: ['[']", "unclosed"),
        ("namespaces: ['shop, pay']", "an item of its own"),
        ("namespaces: [Shop]", "lower-case"),
        ("limits: {memory: 64MB}", "`64Mi`"),
        ("policies: [{name: mine, digest: latest}]", "policy inspect"),
        ("files: []\n  trusted: true", "remove"),
    ] {
        let error = Grants::parse("grants.yaml", &format!("grants:\n- name: shop\n  {line}\n")).unwrap_err();
        assert!(error.line == Some(3) && error.help.as_ref().unwrap().contains(help), "{error:?}");
    }
}

fn application(project: &str, more: &str) -> String {
    format!(
        "{{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {{name: a, namespace: argocd}},
          spec: {{project: {project}, {more} source: {{chart: api, helm: {{valuesObject: {{image: '{API}:1.0.0'}}}}}}}}}}"
    )
}

#[test]
fn a_rule_resource_reaches_only_its_own_tenant() {
    let updater = format!(
        "{{apiVersion: argocd-image-updater.argoproj.io/v1alpha1, kind: ImageUpdater, metadata: {{name: u}},
          spec: {{applicationRefs: [{{namePattern: a, images: [{{alias: api, imageName: {API}}}]}}]}}}}"
    );
    let rule = format!(
        "{{apiVersion: tagwright.dev/v1, kind: ImageRule, metadata: {{name: r}},
          spec: {{targets: [{{name: a}}], images: [{{image: {API}}}]}}}}"
    );
    let with_operator = under(&GRANTS.replace("[platform]", "[argocd]"), &ranking(&[1])).build().unwrap();
    let without = engine();
    for (engine, target, is_reached) in [
        (&without, application("default", ""), true),
        (&without, application("payments", ""), false),
        // Argo CD would not read this project, so it is not the Application's.
        (&without, application("default", "template: {spec: {project: payments}},"), true),
        (&with_operator, application("payments", ""), true),
    ] {
        for rule in [&updater, &rule] {
            let plan = engine.plan(inputs(&format!("{rule}\n---\n{target}")), &options(), &registry());
            let want = if is_reached { &["updated 1.2.0"][..] } else { &[] };
            assert_eq!(outcomes(&plan), want, "{rule} {target}");
        }
    }
}
