use serde_json::{Value, json};
use tagwright_facts::Rendered;

use super::*;

const API: &str = "docker.io/shop/api";

fn manifests(resources: &[Value]) -> Manifests {
    let text: String = resources.iter().map(|resource| format!("--- {resource}\n")).collect();
    Manifests::read(&Rendered::new(text, None)).unwrap()
}

fn deployment(name: &str, images: &str, labels: Value, selector: Value) -> Value {
    let container = |(index, image)| json!({"name": format!("c{index}"), "image": image});
    let containers: Vec<_> = images.split(' ').enumerate().map(container).collect();
    let template = json!({"metadata": {"labels": labels}, "spec": {"containers": containers}});
    let spec = json!({"selector": {"matchLabels": selector}, "template": template});
    json!({"kind": "Deployment", "metadata": {"name": name}, "spec": spec})
}

fn running(images: &str) -> Value {
    deployment("shop", images, json!({}), json!({}))
}

/// The kinds of flaw, when the api is to go from 1 to `wish`.
fn flaws(before: &[Value], after: &[Value], wish: &str, narrowed: Option<&[String]>) -> String {
    let (from, to) = (Version::parse("1"), Version::parse(wish));
    let claims = [Claim { job: 0, image: API, narrowed, places: vec![(&from, &to)] }];
    let name = |flaw: &Flaw| match flaw {
        Flaw::Stays { .. } => "stays",
        Flaw::Moves { .. } => "moves",
        Flaw::Breaks(_) => "breaks",
    };
    let mut names: Vec<_> =
        compare(&manifests(before), &manifests(after), &claims, true).flaws.iter().map(name).collect();
    names.dedup();
    names.join(" ")
}

#[test]
fn every_use_must_move_as_decided_and_nothing_else() {
    for (after, want) in [
        ("shop/api:2 shop/api:2 shop/db:1", ""),
        ("shop/api:1 shop/api:1 shop/db:1", "stays"),
        ("shop/api:2 shop/api:1 shop/db:1", "stays"),
        ("shop/api:2 shop/api:2 shop/db:2", "moves"),
        ("shop/api:2-ga shop/api:2-ga shop/db:1", "moves stays"),
        ("shop/api:2 shop/api:2 shop/api:2", "moves"),
        ("shop/api:2 shop/api:2", "moves"),
        ("shop/api:2 shop/api:2 shop/db:1 shop/job:1", "moves"),
        ("shop/api:2 shop/api:2 shop/db:1 shop/api:2", ""),
    ] {
        let before = running("shop/api:1 shop/api:1 shop/db:1");
        assert_eq!(flaws(&[before], &[running(after)], "2", None), want, "{after}");
    }
}

#[test]
fn a_digest_must_show_and_may_stand_for_the_tag() {
    let digest = format!("sha256:{}", "a".repeat(64));
    for (after, is_right) in [
        (format!(":2@{digest}"), true),
        (format!("@{digest}"), true),
        (format!(":1@{digest}"), false),
        (":2".into(), false),
    ] {
        let found = flaws(
            &[running("shop/api:1")],
            &[running(&format!("shop/api{after}"))],
            &format!("2@{digest}"),
            None,
        );
        assert_eq!(found.is_empty(), is_right, "{after}");
    }
}

#[test]
fn a_narrowed_rule_moves_some_uses_but_not_none() {
    let (before, mirror) = ([running("shop/api:1 shop/api:1 copy/api:1")], ["docker.io/copy/api".to_owned()]);
    let judge = |after, names| flaws(&before, &[running(after)], "2", Some(names));
    assert_eq!(judge("shop/api:2 shop/api:1 copy/api:1", &[]), "");
    assert_eq!(judge("shop/api:1 shop/api:1 copy/api:1", &[]), "stays");
    assert_eq!(judge("shop/api:1 shop/api:1 copy/api:2", &[]), "moves stays");
    assert_eq!(judge("shop/api:1 shop/api:1 copy/api:2", &mirror), "");
}

#[test]
fn labels_and_selectors_must_stay_valid() {
    let at = |version: Value| json!({"version": version});
    let service =
        json!({"kind": "Service", "metadata": {"name": "shop"}, "spec": {"selector": at("1".into())}});
    let old = |selector| deployment("shop", "shop/api:1", at("1".into()), selector);
    let new = |name, label: Value, selector| deployment(name, "shop/api:2", at(label), selector);
    let none = || json!({});
    for (before, after, want) in [
        (vec![old(none())], vec![new("shop", "2".into(), none())], ""),
        (vec![old(none())], vec![new("shop", 2.into(), none())], "breaks"),
        (vec![old(none())], vec![new("shop", "2@sha256:a".into(), none())], "breaks"),
        (vec![old(at("1".into()))], vec![new("shop", "2".into(), at("2".into()))], "breaks"),
        (vec![old(at("1".into()))], vec![new("shop-2", "2".into(), at("2".into()))], ""),
        (vec![old(none()), service.clone()], vec![new("shop", "2".into(), none()), service], "breaks"),
    ] {
        assert_eq!(flaws(&before, &after, "2", None), want, "{after:?}");
    }
}
