//! Applications that a parent deploys, as live objects.

use serde_json::{Value, json};
use tagwright::{Delivery, Engine, Facts, Grants, Input, Need, Plan, Provider};

use crate::support::{API, ENGINE, Registry, builder, options, outcomes};

const MANIFEST: &str = "apps/shop.json";
const URL: &str = "https://git.example/ops/env.git";

/// A repository whose folder `apps` holds one manifest.
struct Repository(Registry);

impl Repository {
    fn with(manifest: &Value) -> Self {
        let mut registry = Registry::default().with(API, &["1.0.0", "1.2.0"]);
        registry.files.insert(MANIFEST, manifest.to_string().leak());
        Self(registry)
    }
}

impl Provider for Repository {
    fn fetch(&self, needs: &[Need], facts: &mut Facts) {
        self.0.fetch(needs, facts);
        for need in needs {
            if let Need::Names(pattern) = need {
                let is_listed = pattern.name == "apps/*";
                facts.set_names(pattern, Ok(Vec::from_iter(is_listed.then(|| MANIFEST.to_owned()))));
            }
        }
    }
}

fn application(name: &str, spec: Value) -> Value {
    let metadata = json!({"name": name, "namespace": "argocd"});
    json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": metadata, "spec": spec})
}

fn root() -> Value {
    let destination = json!({"name": "in-cluster", "namespace": "default"});
    let spec =
        json!({"project": "admin", "destination": destination, "source": {"repoURL": URL, "path": "apps"}});
    let mut root = application("root", spec);
    root["status"] = json!({"resources": [{"kind": "Application", "name": "shop", "namespace": "argocd"}]});
    root
}

/// The child as git has it.
fn manifest(method: &str) -> Value {
    let helm = json!({"valuesObject": {"image": {"repository": API, "tag": "1.0.0"}}});
    let source =
        json!({"repoURL": "https://charts.example", "chart": "api", "targetRevision": "1.0.0", "helm": helm});
    let mut shop = application("shop", json!({"project": "shop", "source": source}));
    shop["metadata"]["annotations"] = json!({
        "tagwright.dev/image-list": API,
        "tagwright.dev/write-back-method": method,
        "tagwright.dev/write-back-target": "origin",
    });
    shop
}

fn live(method: &str) -> Value {
    let mut shop = manifest(method);
    shop["metadata"]["annotations"]["argocd.argoproj.io/tracking-id"] =
        "root:argoproj.io/Application:argocd/shop".into();
    shop
}

fn plan(engine: &Engine, objects: &[Value], repository: &Repository) -> Plan {
    let input =
        |object: &Value| Input::parse(object["metadata"]["name"].as_str().unwrap(), &object.to_string());
    let mut options = options();
    options.delivery = Delivery::Cluster;
    engine.plan(objects.iter().map(|object| input(object).unwrap()).collect(), &options, repository)
}

#[test]
fn a_live_child_is_written_once_in_its_parents_files() {
    let plan = plan(&ENGINE, &[root(), live("git")], &Repository::with(&manifest("git")));
    assert_eq!(outcomes(&plan), ["updated 1.2.0"], "{:#?}", plan.diagnostics);
    assert_eq!(plan.updates[0].input(), "shop");
    let [file] = plan.files() else { panic!("{:?}", plan.files()) };
    assert_eq!(
        (&*file.name, &file.after),
        (MANIFEST, &manifest("git").to_string().replace(r#"g":"1.0.0"#, r#"g":"1.2.0"#))
    );
}

#[test]
fn a_child_that_is_not_live_is_left_alone() {
    assert!(plan(&ENGINE, &[root()], &Repository::with(&manifest("git"))).updates.is_empty());
}

#[test]
fn the_advice_lacks_what_is_there_already() {
    let mut drifted = live("git");
    drifted["spec"]["source"]["helm"]["parameters"] = json!([{"name": "image.tag", "value": "1.0.0"}]);
    for (objects, says, advises_git) in [
        (vec![root(), live("argocd")], "write to git", true),
        (vec![live("git")], "root is not among the objects", false),
        (vec![root(), drifted], "which the files of root do not give it", false),
    ] {
        let plan = plan(&ENGINE, &objects, &Repository::with(&manifest("git")));
        assert_eq!(outcomes(&plan), ["refused managed-by-parent"]);
        let help = plan.updates[0].diagnostics()[0].help.clone().unwrap();
        assert!(help.contains(says) && help.contains("write-back-method") == advises_git, "{help}");
    }
}

#[test]
fn a_child_under_another_grant_does_not_reach_its_parents_files() {
    let grants = "grants:\n  - {name: admin, projects: [admin]}\n  - {name: shop, projects: [shop]}\n";
    let engine = builder().grants(Grants::parse("grants.yaml", grants).unwrap()).build().unwrap();
    let plan = plan(&engine, &[root(), live("git")], &Repository::with(&manifest("git")));
    assert_eq!(outcomes(&plan), ["refused managed-by-parent"]);
    assert!(plan.files().is_empty());
}

#[test]
fn an_application_that_deploys_none_is_not_looked_into() {
    let mut plain = root();
    plain["spec"]["destination"]["namespace"] = "argocd".into();
    plain["status"]["resources"][0]["kind"] = "Deployment".into();
    let repository = Repository::with(&manifest("git"));
    plan(&ENGINE, &[plain], &repository);
    assert!(repository.0.rounds.borrow().is_empty());
}
