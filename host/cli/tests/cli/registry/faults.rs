//! Each fault ends in the right choice or in `failed`, never in another tag.

use tagwright_tests::registry::{ALWAYS, Access, Artifact, Delivery, Reply, pod};

use super::{NEWEST, Stage};

/// Strikes the page with the best tag, and then each step of fetching the newest image.
fn assert_survived_once_and_fatal_for_ever(fault: fn(Reply) -> Reply, code: &str) {
    let newest = Artifact::of_day(5).digest();
    let targets = [
        ("", "last=1.4.0"),
        (NEWEST, "HEAD /v2/api/manifests/1.5.0"),
        (NEWEST, &newest),
        (NEWEST, "/blobs/"),
    ];
    for (settings, target) in targets {
        let stage = Stage::new(Access::AnonymousToken);
        stage.deploy("1.1.0", settings);
        stage.configure("timeout: 1s");
        stage.registry.on(target, 1, fault);
        assert_eq!(
            stage.outcome("plan --no-state --registries registries.conf"),
            "updated 1.5.0",
            "{target}"
        );

        let before = stage.scratch.read("pod.yaml");
        stage.registry.on(target, ALWAYS, fault);
        assert_eq!(stage.outcome("apply --registries registries.conf"), format!("failed {code}"), "{target}");
        assert_eq!(stage.scratch.read("pod.yaml"), before);
    }
}

#[test]
fn a_500() {
    assert_survived_once_and_fatal_for_ever(|_| Reply::new(500), "registry-error");
}

#[test]
fn a_cut_body() {
    assert_survived_once_and_fatal_for_ever(|reply| reply.delivered(Delivery::Cut), "registry-unreachable");
}

#[test]
fn a_stall() {
    assert_survived_once_and_fatal_for_ever(|reply| reply.delivered(Delivery::Stalled), "registry-timeout");
}

#[test]
fn a_429() {
    assert_survived_once_and_fatal_for_ever(|_| Reply::new(429).header("retry-after", "0"), "rate-limited");
}

#[test]
fn an_expired_token() {
    assert_survived_once_and_fatal_for_ever(|_| Reply::new(401), "registry-unauthorized");
}

#[test]
fn a_wrong_digest() {
    let stage = Stage::new(Access::Open);
    stage.deploy("1.1.0", NEWEST);
    let lie = |reply: Reply| reply.header("docker-content-digest", Artifact::of_day(9).digest());
    stage.registry.on("manifests/1.5.0", ALWAYS, lie);
    assert_eq!(stage.outcome("plan"), "failed digest-mismatch");

    stage.registry.reset();
    stage.registry.on(&Artifact::of_day(5).digest(), ALWAYS, |reply| reply.body("{\"manifests\": []}"));
    assert_eq!(stage.outcome("plan"), "failed digest-mismatch");

    stage.registry.reset();
    assert_eq!(stage.outcome("plan"), "updated 1.5.0");
}

#[test]
fn a_tag_that_is_gone_or_no_image_is_left_out_with_a_warning() {
    let stage = Stage::new(Access::Open);
    stage.deploy("1.1.0", NEWEST);
    stage.push("chart", &Artifact::chart());
    stage.registry.on("manifests/1.5.0", ALWAYS, |_| Reply::new(404));
    assert_eq!(stage.outcome("plan"), "updated 1.4.0");
    let diagnostics = stage.scratch.run("plan pod.yaml -o json").json().unwrap()["diagnostics"].to_string();
    assert!(["tag-gone", "1.5.0", "1 more"].iter().all(|word| diagnostics.contains(word)), "{diagnostics}");
}

#[test]
fn one_broken_repository_fails_its_image_alone() {
    let stage = Stage::new(Access::Open);
    let pods = ["api", "missing"].map(|name| pod(&stage.registry.name(name), "1.1.0", ""));
    stage.scratch.write("pod.yaml", pods.concat());
    assert_eq!(stage.outcome("apply"), "updated 1.5.0, failed repository-not-found");
    assert_eq!(stage.scratch.read("pod.yaml"), pods.concat().replace("api:1.1.0", "api:1.5.0"));
}
