use serde_json::{Value, json};

use super::{Ignored, Weakness, jq};

/// The paths that `del(EXPRESSION)` deletes; where jq fails, there are none.
#[test]
fn jq_expressions_select_paths() {
    let root =
        json!({"a-b": 1, "list": [{"name": "api.tag", "v": 1}, {"name": "web.tag"}, {"name": "x", "v": 2}]});
    for (expression, want) in [
        (".list", "/list"),
        (r#"."a-b", .["list"][1].name"#, "/a-b /list/1/name"),
        (".list[-1]", "/list/2"),
        (".list.[] | .v", "/list/0/v /list/1/v /list/2/v"),
        (r#".list[] | select(.name == "api.tag")"#, "/list/0"),
        (r#".list[]?|select(.name=="x").v"#, "/list/2/v"),
        (r#".list[] | select(.name != "x" and has("v"))"#, "/list/0"),
        (r#".list[] | select(.name == "x" or .v == 1)"#, "/list/0 /list/2"),
        (r#".list[] | select(.name | endswith(".tag") | not)"#, "/list/2"),
        (r#".list[] | select(.name | startswith("web") or contains("pi"))"#, "/list/0 /list/1"),
        (r#".list[] | select(.name | test("^(api|web)\\.tag$"))"#, "/list/0 /list/1"),
        (r#".list[] | select(.name | IN("x", "web.tag"))"#, "/list/1 /list/2"),
        (r#".list[] | select((.v // 0) == 0)"#, "/list/1"),
        (r#".. | select(.name? == "x")"#, "/list/2"),
        (".nope[]?, .list", "/list"),
        (".nope[], .list", ""),
        (r#".list[] | select(.v | startswith("a"))"#, ""),
        (r#".list[0].name == "x""#, ""),
    ] {
        let paths = jq::paths(&jq::parse(expression).expect(expression), &root);
        assert_eq!(paths.into_iter().collect::<Vec<_>>().join(" "), want, "{expression}");
    }
}

#[test]
fn other_jq_is_not_misread() {
    let (deep, long) = ("(".repeat(10_000), ".a".repeat(10_000));
    for expression in ["", ".a[1:]", ".a | map(.b)", ".a-b", ".a |= 1", "select(.a > 1)", "(.a", &deep, &long]
    {
        assert!(jq::parse(expression).is_none(), "{expression:.40}");
    }
}

fn app(helm: Value) -> Value {
    json!({"spec": {"source": {"path": "chart", "helm": helm}}})
}

fn ignoring(rule: &str) -> Ignored {
    let key = if rule.starts_with('/') { "jsonPointers" } else { "jqPathExpressions" };
    Ignored::from_rules([json!({key: [rule]})].iter())
}

const LIST: &str = "/spec/source/helm/parameters";
const ITEM: &str = r#".spec.source.helm.parameters[]? | select(.name == "tag")"#;

#[test]
fn the_controller_sends_what_differs_as_a_merge_patch() {
    let (ours, theirs) = (json!({"name": "tag", "value": "2"}), json!({"name": "tag", "value": "1"}));
    let (other, newer) = (json!({"name": "n", "value": "1"}), json!({"name": "n", "value": "2"}));
    let list = |items: &[&Value]| json!({"parameters": items});
    for (about, rule, stored, desired, want) in [
        ("not ignored", "/spec/project", list(&[&ours]), list(&[&theirs]), list(&[&theirs])),
        ("a whole list", LIST, list(&[&ours, &other]), list(&[&theirs, &newer]), list(&[&ours, &other])),
        ("a block absent on both sides", LIST, list(&[&ours]), Value::Null, list(&[&ours])),
        (
            "a block that goes",
            LIST,
            json!({"releaseName": "a", "parameters": [ours]}),
            Value::Null,
            Value::Null,
        ),
        ("an item", ITEM, list(&[&ours, &other]), list(&[&theirs, &other]), list(&[&ours, &other])),
        (
            "an item, and another differs",
            ITEM,
            list(&[&ours, &other]),
            list(&[&theirs, &newer]),
            list(&[&newer]),
        ),
    ] {
        assert_eq!(ignoring(rule).settle(&app(stored), &app(desired)), app(want), "{about}");
    }
}

#[test]
fn a_rule_for_less_than_a_list_or_a_new_block_is_weak() {
    let edited = app(json!({"parameters": [{"name": "tag", "value": "2"}]}));
    let named = app(json!({"releaseName": "shop"}));
    for (rule, desired, want) in [
        (LIST, &named, None),
        ("/spec/source/helm", &app(Value::Null), None),
        (LIST, &app(Value::Null), Some(Weakness::EmptyBlock("/spec/source/helm".into()))),
        (".spec.source.helm.parameters[]", &named, None),
        (ITEM, &named, Some(Weakness::InList(LIST.into()))),
    ] {
        assert_eq!(ignoring(rule).weakness(&edited, desired, &format!("{LIST}/0/value")), want, "{rule}");
    }
}
