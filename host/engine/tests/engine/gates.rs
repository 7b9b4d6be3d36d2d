//! Gates during the walk, under grants, and just before delivery.

use serde_json::json;
use tagwright::{Delivery, Facts, Grants, Need, Provider, Query};

use crate::guests::gate;
use crate::support::{API, ENGINE, Registry, api_pod, builder, inputs, options, outcomes, plan};

fn registry() -> Registry {
    Registry::default().with(API, &["1.0.0", "1.1.0", "1.2.0"])
}

/// A Pod at `tag`. With settings, it has a rule.
fn pod(name: &str, tag: &str, settings: &[(&str, &str)]) -> serde_json::Value {
    let mut pod: serde_json::Value = api_pod(settings, &[tag]).parse().unwrap();
    let (namespace, name) = name.split_once('/').unwrap();
    let annotations = if settings.is_empty() { json!({}) } else { pod["metadata"]["annotations"].take() };
    pod["metadata"] = json!({"name": name, "namespace": namespace, "annotations": annotations});
    pod
}

fn outcome_under(grants: &str, documents: &[serde_json::Value]) -> String {
    let engine = builder().grants(Grants::parse("grants.yaml", grants).unwrap()).build().unwrap();
    let list = json!({"apiVersion": "v1", "kind": "List", "items": documents});
    outcomes(&engine.plan(inputs(&format!("{list:#}")), &options(), &registry())).join(", ")
}

#[test]
fn an_expression_over_names_filters_ten_thousand_tags_within_the_default_limits() {
    let tags: Vec<_> = (0..10_000).map(|n| format!("1.{}.{}", n / 100, n % 100)).collect();
    for expression in [
        "tag == '1.0.7'",
        r"tag.matches('^v?1\\.0\\.[0-7]$') && !tag.matches('(?i)(alpha|beta|rc)\\d*$')",
        "tag.split('.').map(part, int(part)).all(n, n < 8) && tag.startsWith('1.0.')",
    ] {
        let registry = Registry::default().with(API, &tags);
        let plan = plan(&api_pod(&[("where", expression)], &["1.0.0"]), &registry);
        assert_eq!(outcomes(&plan), ["updated 1.0.7"], "{expression}: {:?}", plan.diagnostics);
        let asked = registry.rounds.take().concat();
        assert!(!asked.iter().any(|need| matches!(need, Need::Build(..) | Need::Digest(..))), "{asked:?}");
    }
}

#[test]
fn an_explanation_names_the_gate_of_each_tag() {
    let mut options = options();
    options.explain = true;
    let pod = api_pod(&[("where", "tag != '1.2.0'"), ("freeze", "2026-05-30")], &["1.0.0"]);
    let update = ENGINE.plan(inputs(&pod), &options, &registry()).updates.remove(0);
    let gated: Vec<_> = update.gated.iter().map(|it| [&it.tag, &it.gate]).collect();
    assert_eq!(gated, [["1.2.0", "where"], ["1.1.0", "window"]]);
    assert_eq!(update.next_check, Some(crate::support::day(31)));
}

#[test]
fn a_gate_that_breaks_fails_its_image() {
    for (body, want) in [("unreachable", "policy-trap"), ("i32.const 0", "policy-output")] {
        let engine = builder().policy("mine", gate(body)).build().unwrap();
        let mut query = Query::new(API);
        query.settings.push(("gates".into(), "mine".into()));
        let update = engine.select(&query, &options(), &registry()).update;
        assert_eq!((update.status.to_string().as_str(), update.code.as_deref()), ("failed", Some(want)));
    }
}

#[test]
fn a_gate_reads_only_what_its_grant_allows() {
    let grants = "grants: [{name: shop, namespaces: [shop, shop-dev], resources: [shared/open]}]";
    for (stage, want) in [
        ("shop/dev", "updated 1.1.0"),
        ("shop-dev/dev", "updated 1.1.0"),
        ("shared/open", "updated 1.1.0"),
        ("shared/closed", "refused policy-denied"),
    ] {
        let documents = [pod(stage, "1.1.0", &[]), pod("shop/prod", "1.0.0", &[("after", stage)])];
        assert_eq!(outcome_under(grants, &documents), want, "{stage}");
    }
}

#[test]
fn a_tenant_cannot_loosen_a_required_gate() {
    let grants = |required| format!("grants: [{{name: shop, namespaces: [shop], require: {{{required}}}}}]");
    for (required, setting, want) in [
        ("where: tag != '1.2.0'", ("where", "true"), "updated 1.1.0"),
        ("where: tag != '1.2.0'", ("where", "tag != '1.1.0'"), "current"),
        ("window: Mon", ("window", "Mon-Sun"), "held outside-window"),
        ("freeze: 2026-05-30", ("window", "00:00-24:00 America/Denver"), "held outside-window"),
        ("approved: none", ("approved", "1.2.0"), "held awaiting-approval"),
    ] {
        assert_eq!(
            outcome_under(&grants(required), &[pod("shop/prod", "1.0.0", &[setting])]),
            want,
            "{required}"
        );
    }
}

/// The live objects of a controller.
struct Live(serde_json::Value);

impl Provider for Live {
    fn fetch(&self, needs: &[Need], facts: &mut Facts) {
        for need in needs {
            if let Need::Resources(name) = need {
                facts.set_resources(name, Ok(vec![self.0.to_string()]));
            }
        }
    }
}

#[test]
fn a_stage_that_breaks_after_the_plan_stops_the_delivery() {
    let stage = |ready: &str| {
        let mut stage = pod("shop/dev", "1.1.0", &[]);
        stage["status"] = json!({"conditions": [{"type": "Ready", "status": ready}]});
        Live(stage)
    };
    let mut options = options();
    options.delivery = Delivery::Cluster;
    let follower = pod("shop/prod", "1.0.0", &[("after", "dev")]).to_string();
    let plan = ENGINE.plan(inputs(&follower), &options, &(stage("True"), registry()));
    assert_eq!(outcomes(&plan), ["updated 1.1.0"]);
    assert!(plan.updates[0].recheck(Some(&stage("True"))).is_ok());
    assert_eq!(plan.updates[0].recheck(Some(&stage("False"))).unwrap_err().code, "not-promoted");
}
