//! Digests and builds.

use serde_json::json;
use tagwright_facts::{Facts, Image, Need, Provider};
use tagwright_tests::registry::{ALWAYS, Access, Artifact, Format, Reply, Scripted};

use crate::{build, client, code, digest, fetch, three_tags};

#[test]
fn a_digest_is_one_head() {
    let (registry, image) = three_tags(Access::AnonymousToken);
    assert_eq!(digest(&client(), &image, "2"), Ok(Some(Artifact::of_day(2).digest())));
    assert_eq!((registry.count("HEAD /v2/api/manifests/2"), registry.count("/v2/api/")), (1, 1));
    assert_eq!(digest(&client(), &image, "4"), Ok(None));
}

#[test]
fn without_a_digest_from_head_the_manifest_is_hashed_and_used() {
    let changes: [fn(Reply) -> Reply; 3] = [
        |reply| reply.without("docker-content-digest"),
        |reply| reply.header("docker-content-digest", "sha256:\"x"),
        |_| Reply::new(405),
    ];
    for change in changes {
        let (registry, image) = three_tags(Access::Open);
        registry.on("HEAD", ALWAYS, change);
        registry.on("GET", ALWAYS, |reply| reply.without("docker-content-digest"));
        assert_eq!(build(&client(), &image, "2").unwrap().unwrap().digest, Artifact::of_day(2).digest());
        assert_eq!(registry.count("GET /v2/api/manifests/"), 1);
    }
}

#[test]
fn single_images_and_indexes_are_read_in_both_formats() {
    for format in [Format::Oci, Format::Docker] {
        let (registry, image) = three_tags(Access::Open);
        let arm = format.image("linux/arm64/v8", "2026-05-03T02:00:00.5+02:00");
        let attestation = format.image("unknown/unknown", "2030-01-01T00:00:00Z");
        let index = format.index([
            arm.clone(),
            format.image("linux/amd64", "2026-05-02T00:00:00Z"),
            attestation.clone(),
        ]);
        registry.push("api", "arm", &arm);
        registry.push("api", "all", &index);

        let single = build(&client(), &image, "arm").unwrap().unwrap();
        assert_eq!((single.digest, single.platforms), (arm.digest(), vec!["linux/arm64/v8".to_owned()]));
        let all = build(&client(), &image, "all").unwrap().unwrap();
        assert_eq!((all.digest, all.created), (index.digest(), "2026-05-03T00:00:00.5Z".parse().ok()));
        assert_eq!(all.platforms, ["linux/arm64/v8", "linux/amd64"]);
        assert_eq!(
            (all.labels["platform"].as_str(), all.annotations["kind"].as_str()),
            ("linux/amd64", "index")
        );
        assert_eq!(registry.count(&attestation.digest()), 0);
    }
}

#[test]
fn what_is_gone_or_no_image_has_no_build() {
    let (registry, image) = three_tags(Access::Open);
    let schema_1 = "application/vnd.docker.distribution.manifest.v1+prettyjws";
    registry.push("api", "chart", &Artifact::chart());
    registry.push("api", "signature", &Artifact::signature());
    registry.push("api", "old", &Artifact::raw(schema_1, &json!({"schemaVersion": 1})));
    registry.push("api", "empty", &Format::Oci.index([]));
    registry.push("api", "collected", &Format::Oci.index([Artifact::of_day(9)]));
    registry.on(&Artifact::of_day(9).digest(), ALWAYS, |_| Reply::new(404));
    for tag in ["chart", "signature", "old", "empty", "collected", "absent"] {
        assert_eq!(build(&client(), &image, tag), Ok(None), "{tag}");
    }
}

#[test]
fn a_platform_that_a_mirror_lacks_is_not_claimed() {
    let (registry, image) = three_tags(Access::Open);
    let arm = Format::Oci.image("linux/arm64", "2026-05-01T00:00:00Z");
    registry.push("api", "all", &Format::Oci.index([Artifact::of_day(1), arm.clone()]));
    registry.on(&arm.digest(), ALWAYS, |_| Reply::new(404));
    assert_eq!(build(&client(), &image, "all").unwrap().unwrap().platforms, ["linux/amd64"]);
}

#[test]
fn details_are_fetched_once_for_each_digest() {
    let registry = Scripted::start(Access::Open);
    let image = Image::new(registry.name("api"));
    let pushed: Vec<_> = (0..40)
        .map(|n| (n.to_string(), registry.push("api", &n.to_string(), &Artifact::nth(n % 2))))
        .collect();
    let needs = pushed
        .iter()
        .flat_map(|(tag, _)| [Need::Build, Need::Digest].map(|need| need(image.clone(), tag.clone())));
    let facts = fetch(&client(), &needs.collect::<Vec<_>>());
    for (tag, digest) in pushed {
        assert_eq!(facts.build(&image, &tag).unwrap().clone().unwrap().unwrap().digest, digest);
    }
    assert_eq!(["HEAD", "GET /v2/api/manifests/", "/blobs/"].map(|text| registry.count(text)), [40, 2, 2]);
}

#[test]
fn a_build_brings_its_digest_and_obeys_a_known_one() {
    let ((registry, image), client) = (three_tags(Access::Open), client());
    let need = [Need::Build(image.clone(), "1".into())];
    assert_eq!(fetch(&client, &need).digest(&image, "1"), Some(&Ok(Some(Artifact::of_day(1).digest()))));

    registry.reset();
    let (mut facts, known) = (Facts::default(), Artifact::of_day(3).digest());
    facts.set_digest(&image, "1", Ok(Some(known.clone())));
    client.fetch(&need, &mut facts);
    assert_eq!(facts.build(&image, "1").unwrap().clone().unwrap().unwrap().digest, known);
    assert_eq!(registry.count("HEAD"), 0);
}

#[test]
fn content_must_match_its_digest() {
    for text in ["GET /v2/api/manifests/", "/blobs/"] {
        let (registry, image) = three_tags(Access::Open);
        registry.on(text, ALWAYS, |mut reply| {
            reply.body.push(b' ');
            reply
        });
        assert_eq!(code(build(&client(), &image, "1")), "digest-mismatch", "{text}");
    }
}

#[test]
fn a_wrong_digest_does_not_make_a_tag_vanish() {
    let (registry, image) = three_tags(Access::Open);
    let lie = |reply: Reply| reply.header("docker-content-digest", Artifact::of_day(9).digest());
    registry.on("HEAD", ALWAYS, lie);
    let facts = fetch(&client(), &[Need::Build(image.clone(), "1".into())]);
    assert_eq!(
        facts.build(&image, "1").unwrap().clone().unwrap().unwrap().digest,
        Artifact::of_day(1).digest()
    );
    assert_eq!(facts.digest(&image, "1"), Some(&Ok(Some(Artifact::of_day(1).digest()))));

    registry.on("GET", ALWAYS, lie);
    assert_eq!(code(build(&client(), &image, "1")), "digest-mismatch");
}

#[test]
fn a_broken_image_fails_and_is_named() {
    let (registry, image) = three_tags(Access::Open);
    registry.push("api", "odd", &Artifact::raw("application/vnd.oci.image.manifest.v1+json", &json!({})));
    registry.on("/blobs/", ALWAYS, |_| Reply::new(404));
    for tag in ["odd", "1"] {
        let failure = build(&client(), &image, tag).unwrap_err();
        assert!(
            failure.code == "registry-bad-answer" && failure.message.contains(&format!("tag {tag}")),
            "{failure:?}"
        );
    }
}

#[test]
fn an_index_may_nest_and_need_not_name_platforms() {
    let (registry, image) = three_tags(Access::Open);
    let arm = Format::Oci.image("linux/arm64/v8", "2026-05-03T00:00:00Z");
    registry.push(
        "api",
        "all",
        &Format::Oci.index([Format::Oci.index([arm]), Artifact::of_day(4).unnamed()]),
    );
    let all = build(&client(), &image, "all").unwrap().unwrap();
    assert_eq!(all.platforms, ["linux/amd64", "linux/arm64/v8"]);
    assert_eq!(all.created, "2026-05-04T00:00:00Z".parse().ok());
}
