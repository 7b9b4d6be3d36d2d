use tagwright_guest::serde_json::{Value, json};
use tagwright_guest::{Rule, testing};

use super::*;

const IMAGE: &str = "registry.example/shop/api";

fn digest(digit: &str) -> String {
    format!("sha256:{}", digit.repeat(64))
}

/// The current tags, and the edits that move every place to 2.0, as `pointer=value`.
fn update(resource: Value, marks: &[(&str, &str)]) -> (Vec<Option<String>>, Vec<String>) {
    let mut target = Target::new(testing::input(resource), Rule::new("api", IMAGE));
    target.marks = marks.iter().map(|(at, mark)| (at.to_string(), mark.to_string())).collect();
    let places = Workload::locate(&target).unwrap();
    let change = |place: &Place| Change {
        place: place.clone(),
        tag: "2.0".into(),
        digest: place.digest.as_ref().map(|_| digest("b")),
    };
    let edits = Workload::write(&target, &places.iter().map(change).collect::<Vec<_>>()).unwrap();
    let edits = edits
        .into_iter()
        .map(|edit| format!("{}={}", edit.at.pointer, edit.value.unwrap().as_str().unwrap()));
    (places.into_iter().map(|place| place.tag).collect(), edits.collect())
}

#[test]
fn a_tag_mark_and_its_siblings_are_one_place() {
    let resource = json!({"a": {"name": IMAGE, "tag": "1.0"}, "b": {"tag": "1.1", "digest": digest("a")}});
    let marks = [("/a/name", "name"), ("/a/tag", "tag"), ("/b/tag", "tag"), ("/b/digest", "digest")];
    let (tags, edits) = update(resource, &marks);
    assert_eq!(tags, [Some("1.0".into()), Some("1.1".into())]);
    assert_eq!(edits, ["/a/tag=2.0".into(), "/b/tag=2.0".into(), format!("/b/digest={}", digest("b"))]);
}

#[test]
fn a_marked_name_of_another_image_is_replaced() {
    let resource = json!({"list": [{"value": "nginx"}, {"value": "2.0"}], "image": "nginx:9"});
    let (tags, edits) =
        update(resource, &[("/list/0/value", "name"), ("/list/1/value", "tag"), ("/image", "image")]);
    assert_eq!(tags, [None, None]);
    assert_eq!(edits, [format!("/list/0/value={IMAGE}"), format!("/image={IMAGE}:2.0")]);
}

#[test]
fn a_lone_digest_mark_goes_by_the_tag_beside_it() {
    let (tags, edits) = update(json!({"tag": "2.0", "digest": digest("a")}), &[("/digest", "digest")]);
    assert_eq!((tags, edits), (vec![Some("2.0".into())], vec![format!("/digest={}", digest("b"))]));
}

fn pod() -> Document {
    let spec = json!({"initContainers": [{"name": "a", "image": "x:1"}], "containers": [{"name": "b", "image": "y:2"}]});
    testing::input(json!({"apiVersion": "v1", "kind": "Pod", "spec": spec}))
}

#[test]
fn expanding_lists_the_containers() {
    let images = Workload::expand(&pod()).unwrap().remove(0).images;
    assert_eq!(images, [("init:a".into(), "x:1".into()), ("b".into(), "y:2".into())]);
}

#[test]
fn a_rule_from_elsewhere_is_held_by_a_workload_without_its_image() {
    let stop = Workload::locate(&Target::new(pod(), Rule::new("api", IMAGE))).unwrap_err();
    assert!(matches!(&stop, Stop::Held(problem) if problem.code == "image-not-used"), "{stop:?}");
}
