//! What a run costs the registry.

use tagwright_tests::registry::{Access, Artifact, Reply, pod};

use super::Stage;

#[test]
fn semver_lists_each_repository_once_and_fetches_no_manifest() {
    let stage = Stage::new(Access::AnonymousToken);
    let api =
        |more: &str| pod(&stage.registry.name("api"), "1.1.0", &format!("update-strategy=semver {more}"));
    stage.scratch.write("pod.yaml", api("") + &api("constraint=<1.4").replacen("name: api", "name: old", 1));
    assert_eq!(stage.outcome("plan"), "updated 1.5.0, updated 1.3.0");
    assert_eq!(["/tags/list", "/v2/api/", "/token"].map(|text| stage.registry.count(text)), [3, 3, 1]);
}

#[test]
fn digest_makes_one_head_and_no_listing() {
    for state in ["plan", "plan --no-state"] {
        let stage = Stage::new(Access::AnonymousToken);
        stage.deploy("1.2.0", "update-strategy=digest constraint=1.2.0");
        assert_eq!(stage.outcome(state), format!("updated 1.2.0@{}", Artifact::of_day(2).digest()));
        assert_eq!(["HEAD", "/v2/api/"].map(|text| stage.registry.count(text)), [1, 1]);
    }
}

#[test]
fn follow_fetches_no_details() {
    let stage = Stage::new(Access::Open);
    stage.push("stable", &Artifact::of_day(3));
    stage.deploy("1.1.0", "update-strategy=follow constraint=stable");
    assert_eq!(stage.outcome("plan"), "updated 1.3.0");
    assert_eq!(["HEAD", "GET /v2/api/manifests"].map(|text| stage.registry.count(text)), [6, 0]);
}

#[test]
fn a_second_run_over_700_tags_is_cheap_and_notices_moves() {
    let stage = Stage::with_builds(700);
    let plan = |most: usize| {
        stage.registry.reset();
        let outcome = stage.outcome("plan");
        assert!(stage.registry.count("") <= most, "{} requests for {outcome}", stage.registry.count(""));
        outcome
    };
    assert_eq!(plan(2 + 7 + 3 * 700), "updated b699");
    assert_eq!(plan(15), "updated b699");

    stage.push("b699", &Artifact::nth(5));
    assert_eq!(plan(20), "updated b698", "the winner moved to an old image");
    stage.push("b010", &Artifact::of_day(1));
    assert_eq!(plan(20), "current", "the current tag moved to a new image");
    stage.push("c000", &Artifact::of_day(2));
    assert_eq!(plan(20), "updated c000");
}

#[test]
fn a_run_cut_short_by_rate_limits_keeps_what_it_fetched() {
    let stage = Stage::with_builds(100);
    stage.registry.after("/blobs/", 60, |_| Reply::new(429).header("retry-after", "3600"));
    assert_eq!(stage.outcome("plan"), "failed rate-limited");
    assert!(stage.registry.count("/blobs/") <= 60 + 8);

    stage.registry.reset();
    assert_eq!(stage.outcome("plan"), "updated b099");
    assert_eq!(stage.registry.count("/blobs/"), 40);
}
