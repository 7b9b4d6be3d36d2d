//! Writes that meet: every place must end up showing what was decided for it.

use serde_json::json;

use crate::support::{API, ENGINE, Registry, WORKER, api_pod, codes, inputs, options, outcomes, plan, pod};

fn registry() -> Registry {
    Registry::default().with(API, &["1.0.0", "1.1.0", "1.2.0"]).with(WORKER, &["1.0.0", "1.2.0"])
}

/// Two rules for one container, beside an image that has nothing to do with them.
fn two_rules(first: &str, second: &str, settings: &[(&str, &str)]) -> String {
    let list = format!("a={API}:{first}, b={API}:{second}, {WORKER}");
    pod(
        &[&[("image-list", list.as_str())], settings].concat(),
        &[format!("{API}:1.0.0"), format!("{WORKER}:1.0.0")],
    )
}

#[test]
fn rules_that_share_a_place_must_agree() {
    const CONFLICT: &str = "refused conflicting-updates";
    for (text, want, api) in [
        (two_rules("1.x", "1.2.x", &[]), ["updated 1.2.0", "updated 1.2.0"], "1.2.0"),
        (two_rules("1.x", "1.1.x", &[]), [CONFLICT, CONFLICT], "1.0.0"),
        (two_rules("1.x", "1.0.x", &[]), [CONFLICT, "current"], "1.0.0"),
        (two_rules("1.x", "1.x", &[("a.paused", "true")]), ["held paused", CONFLICT], "1.0.0"),
        (two_rules("1.x", "1.x", &[("b.allow-tags", "oops")]), [CONFLICT, "refused invalid-rule"], "1.0.0"),
    ] {
        let plan = plan(&text, &registry());
        assert_eq!(outcomes(&plan), [want[0], want[1], "updated 1.2.0"]);
        let after = text.replace("api:1.0.0", &format!("api:{api}")).replace("worker:1.0.0", "worker:1.2.0");
        assert_eq!(plan.files()[0].after, after);
    }
}

#[test]
fn a_refused_write_holds_its_group() {
    let text = two_rules("1.x", "1.1.x", &[("a.group", "g"), ("worker.group", "g")]);
    let plan = plan(&text, &registry());
    assert_eq!(outcomes(&plan)[2], "held group-incomplete");
    assert!(plan.patches.is_empty() && plan.files().is_empty() && plan.written().is_empty());
}

#[test]
fn an_alias_does_not_carry_a_tag_to_a_paused_image() {
    let text = format!(
        "kind: List
items:
- kind: Pod
  metadata: {{name: dev, annotations: {{tagwright.dev/image-list: {API}}}}}
  spec: {{containers: [{{name: c, image: &shared '{API}:1.0.0'}}]}}
- kind: Pod
  metadata: {{name: prod, annotations: {{tagwright.dev/image-list: {API}, tagwright.dev/paused: true}}}}
  spec: {{containers: [{{name: c, image: *shared}}]}}
"
    );
    let plan = plan(&text, &registry());
    assert_eq!(outcomes(&plan), ["refused conflicting-updates", "held paused"]);
    assert!(plan.files().is_empty());
}

#[test]
fn each_item_of_a_list_gets_its_own_patch() {
    let item = api_pod(&[], &["1.0.0"]);
    let plan = plan(
        &format!(r#"{{"kind": "List", "items": [{item}, {{"kind": "Service"}}, {item}]}}"#),
        &registry(),
    );
    let replaced: Vec<_> =
        plan.patches.iter().map(|patch| patch.json_patch.last().unwrap()["path"].clone()).collect();
    assert_eq!(
        replaced,
        [json!("/items/0/spec/containers/0/image"), json!("/items/2/spec/containers/0/image")]
    );
}

#[test]
fn inputs_with_one_name_do_not_take_each_others_edits() {
    let twins = [inputs(&api_pod(&[], &["1.0.0"])), inputs(&api_pod(&[], &["1.1.0"]))].concat();
    let plan = ENGINE.plan(twins, &options(), &registry());
    assert_eq!(plan.files().len(), 2);
}

#[test]
fn check_asks_no_registry_and_foresees_conflicts() {
    let registry = Registry::default();
    let check = ENGINE.check(
        inputs(&two_rules("1.x", "1.1.x", &[("worker.constraint", "x.y")])),
        &options(),
        &registry,
    );
    let found: Vec<_> =
        check.diagnostics.iter().map(|d| (d.alias.as_deref().unwrap(), d.code.as_str())).collect();
    assert_eq!(found, [("b", "conflicting-updates"), ("worker", "invalid-rule")]);
    assert!(check.has_errors() && registry.rounds.borrow().is_empty());
}

#[test]
fn a_need_that_nobody_answers_fails_its_image() {
    let mut run = ENGINE.start(inputs(&api_pod(&[], &["1.0.0"])), &options());
    let plan = std::iter::repeat_with(|| run.advance()).take(5).find_map(|step| match step {
        tagwright::Step::Done(plan) => Some(plan),
        tagwright::Step::Needs(_) => None,
    });
    assert_eq!(codes(&plan.unwrap()), ["unanswered"]);
}
