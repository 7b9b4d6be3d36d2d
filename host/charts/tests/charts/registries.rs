use tagwright_facts::render::Package;
use tagwright_tests::registry::{ALWAYS, Access, Artifact, Scripted};

use crate::{api, assert_unavailable, assert_unsafe, builder, outcome, pull};

pub(crate) fn registry(access: Access) -> Scripted {
    let registry = Scripted::start(access);
    for (tag, version) in
        [("1.0.0", "1.0.0"), ("1.2.0_b7", "1.2.0+b7"), ("latest", "0.9.0"), ("2024", "0.1.0")]
    {
        registry.push("charts/api", tag, &Artifact::chart_of(api(version)));
    }
    registry
}

#[test]
fn a_version_is_a_tag_a_range_or_a_digest() {
    let (registry, charts) = (registry(Access::AnonymousToken), builder().build());
    let digest = Artifact::chart_of(api("1.0.0")).digest();
    for (wanted, want) in [
        ("1.0.0", "1.0.0"),
        ("1.2.0+b7", "1.2.0+b7"),
        ("1.x", "1.2.0+b7"),
        ("", "1.2.0+b7"),
        ("latest", "0.9.0"),
        (&digest, "1.0.0"),
        (&format!("9.9.9@{digest}"), "1.0.0"),
    ] {
        assert_eq!(pull(&charts, &registry.name("charts"), wanted), want, "{wanted}");
    }
    for (repository, name) in
        [(format!("oci://{}", registry.name("charts/api")), ""), (registry.host(), "charts/api")]
    {
        assert_eq!(
            outcome(charts.pull(&Package::new(repository, name, "1.0.0"), &Default::default())),
            "1.0.0"
        );
    }
}

#[test]
fn a_version_is_cached_for_good_and_another_tag_is_asked_for_again() {
    let (registry, cache) = (registry(Access::Open), tempfile::tempdir().unwrap());
    let run = |wanted| pull(&builder().cache_dir(cache.path()).build(), &registry.name("charts"), wanted);
    assert_eq!([run("1.0.0"), run("latest")], ["1.0.0", "0.9.0"]);
    registry.reset();
    assert_eq!((run("1.0.0"), registry.count("")), ("1.0.0".into(), 0));
    registry.push("charts/api", "latest", &Artifact::chart_of(api("1.0.0")));
    assert_eq!((run("latest"), registry.count("blobs")), ("1.0.0".into(), 0));
}

#[test]
fn what_is_missing_or_wrong_is_told_apart() {
    let (registry, charts) = (registry(Access::Open), builder().build());
    let url = registry.name("charts");
    registry.push("charts/api", "3.0.0", &Artifact::of_day(1));
    assert_unavailable(&pull(&charts, &url, "2.0.0"), "it has no version `2.0.0`");
    assert_unavailable(&pull(&charts, &url, "3.0.0"), "is no Helm chart");
    assert_unavailable(&pull(&charts, &registry.name("other"), "1.x"), "check the chart's name");
    registry.on("blobs", ALWAYS, |reply| reply.body(api("6.6.6")));
    assert_unsafe(&pull(&charts, &url, "1.0.0"), "sha256:");
}
