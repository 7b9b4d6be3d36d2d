//! Reading, answering from and writing tags files.

use serde_json::json;
use tagwright_facts::{Image, Need};
use tagwright_registry::TagsFile;
use tagwright_tests::registry::{ALWAYS, Access, Artifact, Format, Reply};

use crate::{build, client, code, digest, fetch, tags, three_tags};

fn redis() -> Image {
    Image::new("docker.io/library/redis")
}

#[test]
fn tags_keep_their_text_and_names_are_normalised() {
    for text in
        ["redis: [1.10, 010, 1e3, true, '7']", r#"{"index.docker.io/redis": [1.10, "010", 1e3, true, 7]}"#]
    {
        assert_eq!(tags(&TagsFile::parse(text).unwrap(), &redis()).unwrap(), "1.10 010 1e3 true 7");
    }
    let error = TagsFile::from_value(json!({"redis": ["1", 1.10]})).unwrap_err();
    assert_eq!(error.to_string(), "at /redis/1: expected a string; put the value in quotes");
}

#[test]
fn what_the_file_does_not_say_decides_nothing() {
    let known = Artifact::of_day(1).digest();
    let text = format!(
        "redis: [bare, {{tag: dated, created: '2026-05-01T00:00:00Z'}}, {{tag: known, digest: '{known}'}}, 'a b']"
    );
    let file = TagsFile::parse(&text).unwrap();
    assert_eq!(tags(&file, &redis()).unwrap(), "bare dated known");
    assert_eq!(digest(&file, &redis(), "known"), Ok(Some(known)));
    assert_eq!((digest(&file, &redis(), "gone"), build(&file, &redis(), "gone")), (Ok(None), Ok(None)));
    for tag in ["bare", "dated"] {
        assert_eq!(code(digest(&file, &redis(), tag)), "missing-details");
    }
    assert_eq!(code(build(&file, &redis(), "bare")), "missing-details");
    assert!(build(&file, &redis(), "dated").unwrap().unwrap().created.is_some());
    assert_eq!(TagsFile::parse(&file.to_yaml()).unwrap().to_value(), file.to_value());
    let absent = Image::new("registry.example/api");
    assert_eq!([code(tags(&file, &absent)), code(digest(&file, &absent, "1"))], ["repository-not-found"; 2]);
}

#[test]
fn mistakes_name_their_line() {
    for (text, line, want) in [
        ("- redis", 1, "maps each repository"),
        ("a: []\nredis: 7", 2, "expected a list"),
        ("a: []\nredis:7: []", 2, "write `redis`"),
        ("a: []\nRedis: []", 2, "no repository"),
        ("redis: []\ndocker.io/redis: []", 2, "listed twice"),
        ("redis:\n- 1\n- [2]", 3, "expected a string"),
        ("redis:\n- tag: 1\n  digets: x", 3, "unknown key `digets`"),
        ("redis:\n- tag: 1\n  digest: sha256:1", 3, "64 hexadecimal"),
        ("redis:\n- tag: 1\n  created: yesterday", 3, "a time is"),
        ("redis:\n- tag: 1\n  platforms:\n  - amd64", 4, "linux/amd64"),
        ("redis:\n- {tag: 1, image: no}\n- {tag: 1, image: no}", 3, "described twice"),
        ("{\"redis\": [\n\"1\",\n{}]}", 3, "needs `tag`"),
        ("a: []\n---\nb: []", 3, "more than one document"),
        ("a: []\nb: ]", 2, ""),
    ] {
        let error = TagsFile::parse(text).unwrap_err();
        assert!(error.line() == Some(line) && error.message().contains(want), "{text}: {error}");
    }
}

#[test]
fn a_snapshot_answers_as_its_registry_did() {
    let ((registry, image), client) = (three_tags(Access::Open), client());
    let signature = Artifact::of_day(1).digest().replace(':', "-") + ".sig";
    registry.push(
        "api",
        "1.10",
        &Format::Oci.index([Format::Oci.image("linux/\u{85}\u{7f}\u{2028}\"", ""), Artifact::of_day(4)]),
    );
    registry.push("api", "odd", &Format::Oci.image("linux/\u{85}\u{7f}\u{2028}\"", ""));
    registry.push("api", "chart", &Artifact::chart());
    registry.push("api", &signature, &Artifact::signature());

    let images = [image.clone()];
    let bare = TagsFile::snapshot(&client, &images, false).unwrap();
    assert_eq!((tags(&bare, &image), registry.count("/manifests/")), (tags(&client, &image), 0));
    let file = TagsFile::snapshot(&client, &images, true).unwrap();
    assert_eq!((registry.count("HEAD"), registry.count(&format!("manifests/{signature}"))), (6, 0));

    for replay in [TagsFile::parse(&file.to_yaml()).unwrap(), TagsFile::from_value(file.to_value()).unwrap()]
    {
        assert_eq!(tags(&replay, &image), tags(&client, &image));
        for tag in ["1", "1.10", "odd", "chart", "gone"] {
            assert_eq!(build(&replay, &image, tag), build(&client, &image, tag), "{tag}");
        }
    }
    registry.on("/blobs/", ALWAYS, |_| Reply::new(400));
    assert_eq!(code(TagsFile::snapshot(&client, &images, true)), "registry-error");
}

#[test]
fn many_tags_can_each_be_asked_about() {
    let listed: Vec<_> = (0..100_000).map(|n| format!("1.{n}")).collect();
    let file = TagsFile::parse(&json!({"redis": listed}).to_string()).unwrap();
    let needs: Vec<_> = (0..20_000).map(|n| Need::Digest(redis(), format!("2.{n}"))).collect();
    assert_eq!(fetch(&file, &needs).digest(&redis(), "2.19999"), Some(&Ok(None)));
    assert_eq!(code(digest(&file, &redis(), "1.99999")), "missing-details");
}
