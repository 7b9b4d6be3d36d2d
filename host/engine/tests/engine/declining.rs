//! Writers that leave a subject to the next one for its kind.

use serde_json::{Value, json};
use tagwright::{Engine, Facts, Input, Need, Plan, Provider};

use crate::guests::{Document, FAILED, HELD, REFUSED, crashing, editing, stopping};
use crate::support::{API, ENGINE, Registry, builder, options, outcomes};

const APPLICATION: &str = "argoproj.io/Application";
const SET: &str = "argoproj.io/ApplicationSet";
const URL: &str = "https://git.example/ops/env.git";
/// All that the built-in writer for Argo CD says of its kinds.
const EVERYTHING: [(&str, &str); 8] = [
    ("kind", APPLICATION),
    ("kind", SET),
    ("generates", SET),
    ("deploys", APPLICATION),
    ("surveys", APPLICATION),
    ("surveys", SET),
    ("inventory", "/status/resources"),
    ("destination", "/spec/destination"),
];

fn declining(description: &[(&str, &str)], reason: &str) -> Vec<u8> {
    stopping(description, REFUSED, "declined", reason)
}

fn engine(writer: Vec<u8>) -> Engine {
    builder().policy("mine", writer).build().unwrap()
}

/// Its folder `apps` holds the Application `child`, and `values.json` sets the image.
struct Repository(Registry);

impl Repository {
    fn new() -> Self {
        let mut registry = Registry::default().with(API, &["1.0.0", "1.2.0"]);
        registry.files.insert("apps/child.json", with_rule(inline("child")).to_string().leak());
        registry.files.insert("values.json", values().to_string().leak());
        Self(registry)
    }
}

impl Provider for Repository {
    fn fetch(&self, needs: &[Need], facts: &mut Facts) {
        self.0.fetch(needs, facts);
        for need in needs {
            if let Need::Names(pattern) = need {
                let is_listed = pattern.name == "apps/*";
                facts.set_names(pattern, Ok(Vec::from_iter(is_listed.then(|| "apps/child.json".to_owned()))));
            }
        }
    }
}

fn values() -> Value {
    json!({"image": {"repository": API, "tag": "1.0.0"}})
}

fn resource(kind: &str, name: &str, spec: Value) -> Value {
    let metadata = json!({"name": name, "namespace": "argocd"});
    json!({"apiVersion": "argoproj.io/v1alpha1", "kind": kind, "metadata": metadata, "spec": spec})
}

fn chart(helm: Value) -> Value {
    json!({"repoURL": "https://charts.example", "chart": "api", "targetRevision": "1.x", "helm": helm})
}

fn inline(name: &str) -> Value {
    resource("Application", name, json!({"source": chart(json!({"valuesObject": values()}))}))
}

fn with_file(name: &str) -> Value {
    let sources = [chart(json!({"valueFiles": ["$env/values.json"]})), json!({"repoURL": URL, "ref": "env"})];
    resource("Application", name, json!({"sources": sources}))
}

fn with_rule(mut resource: Value) -> Value {
    resource["metadata"]["annotations"] = json!({
        "tagwright.dev/image-list": API,
        "tagwright.dev/write-back-method": "git",
        "tagwright.dev/write-back-target": "origin",
    });
    resource
}

fn set() -> Value {
    let mut template = with_rule(inline("{{name}}"));
    template["spec"]["source"]["helm"]["valuesObject"]["image"]["tag"] = "{{tag}}".into();
    let generators = json!([{"list": {"elements": [{"name": "dev", "tag": "1.0.0"}]}}]);
    let template = json!({"metadata": template["metadata"], "spec": template["spec"]});
    resource("ApplicationSet", "shop", json!({"generators": generators, "template": template}))
}

fn parent() -> Value {
    let source = json!({"repoURL": URL, "path": "apps"});
    resource("Application", "root", json!({"destination": {"namespace": "argocd"}, "source": source}))
}

fn follower() -> Value {
    let mut follower = with_rule(inline("prod"));
    follower["metadata"]["annotations"]["tagwright.dev/after"] = "dev".into();
    follower
}

fn run(engine: &Engine, resources: &[Value], all: bool) -> Plan {
    let input =
        |(index, it): (usize, &Value)| Input::parse(format!("{index}.json"), &format!("{it:#}")).unwrap();
    let mut options = options();
    options.all = all;
    engine.plan(resources.iter().enumerate().map(input).collect(), &options, &Repository::new())
}

#[test]
fn a_writer_that_declines_everything_changes_no_plan() {
    let mut stage = inline("dev");
    stage["spec"]["source"]["helm"]["valuesObject"]["image"]["tag"] = "1.2.0".into();
    let engines =
        [&EVERYTHING[..1], &EVERYTHING[..2], &EVERYTHING].map(|it| engine(declining(it, "not mine")));
    for (what, resources, all, want) in [
        ("an Application", vec![with_rule(inline("shop"))], false, "updated 1.2.0"),
        ("a set's row", vec![set()], false, "updated 1.2.0"),
        ("a parent's child", vec![parent()], false, "updated 1.2.0"),
        ("discovery", vec![inline("shop")], true, "updated 1.2.0"),
        ("a gate's stage", vec![stage, follower()], false, "updated 1.2.0"),
        (
            "a bystander",
            vec![with_rule(with_file("dev")), with_file("prod")],
            false,
            "refused conflicting-updates",
        ),
    ] {
        let alone = run(&ENGINE, &resources, all);
        assert_eq!(outcomes(&alone), [want], "{what}: {:?}", alone.diagnostics);
        for engine in &engines {
            let beside = run(engine, &resources, all);
            assert_eq!((json!(beside), beside.files()), (json!(alone), alone.files()), "{what}");
        }
    }
}

#[test]
fn a_writer_that_lists_nothing_leaves_discovery_to_the_next() {
    let plan = run(&engine(editing(&EVERYTHING[..1], &[])), &[inline("shop")], true);
    assert_eq!(outcomes(&plan), ["updated 1.2.0"], "{:?}", plan.diagnostics);
    assert_eq!(plan.updates[0].policies.last().unwrap().name, "argocd");
}

#[test]
fn keel_gets_its_images_from_the_first_writer_that_has_any() {
    let metadata = json!({"name": "p", "annotations": {"keel.sh/policy": "minor"}});
    let spec =
        json!({"template": {"spec": {"containers": [{"name": "c", "image": format!("{API}:1.0.0")}]}}});
    let deployment =
        json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": spec});
    let claim = [("kind", "apps/Deployment")];
    // The second has no images to give, and then claims a write without making one.
    for (writer, want) in
        [(declining(&claim, "not mine"), "updated 1.2.0"), (editing(&claim, &[]), "refused shadowed")]
    {
        assert_eq!(outcomes(&run(&engine(writer), std::slice::from_ref(&deployment), false)), [want]);
    }
}

#[test]
fn only_a_refusal_with_the_code_is_a_decline() {
    let claim = &EVERYTHING[..1];
    for (writer, want) in [
        (crashing(claim), "failed policy-trap"),
        (stopping(claim, FAILED, "declined", "broken"), "failed declined"),
        (stopping(claim, HELD, "declined", "later"), "held declined"),
        (stopping(claim, REFUSED, "ambiguous-source", "which?"), "refused ambiguous-source"),
        (declining(claim, ""), "failed policy-output"),
    ] {
        let engine = engine(writer);
        for resource in [with_rule(inline("shop")), set(), parent()] {
            let plan = run(&engine, &[resource], false);
            assert_eq!(outcomes(&plan), [want]);
            assert_eq!((plan.files(), &*plan.updates[0].policies.last().unwrap().name), (&[][..], "mine"));
        }
    }
}

#[test]
fn if_all_decline_the_image_is_refused_with_each_reason() {
    let database =
        with_rule(json!({"apiVersion": "db.example/v1", "kind": "Database", "metadata": {"name": "d"}}));
    let claim = [("kind", "db.example/Database"), ("generates", "db.example/Database")];
    for claim in [&claim[..1], &claim] {
        let builder =
            builder().policy("two", declining(claim, "too new")).policy("one", declining(claim, "too old"));
        let plan = run(&builder.build().unwrap(), std::slice::from_ref(&database), false);
        assert_eq!(outcomes(&plan), ["refused declined"]);
        assert_eq!(
            plan.updates[0].reason,
            "the writer `one` declines: too old; the writer `two` declines: too new"
        );
    }
}

#[test]
fn a_guest_may_not_edit_what_generates_its_subject() {
    let edit = (Document::Input(0), "/spec/template/spec/source/targetRevision", "\"1.2.0\"");
    let plan = run(&engine(editing(&EVERYTHING[..1], &[edit])), &[set()], false);
    assert_eq!(outcomes(&plan), ["refused unwritable"]);
    assert!(plan.updates[0].reason.contains("Application/dev is generated"), "{}", plan.updates[0].reason);
}
