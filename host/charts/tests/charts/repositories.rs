use std::fs;
use std::time::Duration;

use tagwright_facts::render::Package;
use tagwright_tests::charts::{HelmRepository, archive};
use tagwright_tests::registry::{ALWAYS, Access, Artifact, Delivery, Reply, Scripted};

use crate::archives::gzip;
use crate::{api, assert_unavailable, assert_unsafe, builder, outcome, pull, tenant};

pub(crate) fn repository(login: Option<&'static str>) -> HelmRepository {
    let repository = HelmRepository::start(login);
    for version in ["1.0.0", "1.2.0", "2.0.0-rc.1"] {
        repository.publish("api", version, &api(version));
    }
    repository
}

#[test]
fn a_run_reads_the_index_once_and_each_archive_once() {
    let (repository, charts) = (repository(None), builder().remember_for(Duration::MAX).build());
    std::thread::scope(|scope| {
        for (wanted, want) in
            [("1.x", "1.2.0"), ("", "1.2.0"), ("1.2.0", "1.2.0"), ("~1.0", "1.0.0")].repeat(3)
        {
            let (charts, url) = (&charts, repository.url());
            scope.spawn(move || assert_eq!(pull(charts, &url, wanted), want));
        }
    });
    assert_eq!((repository.server.count("index.yaml"), repository.server.count(".tgz")), (1, 2));
}

#[test]
fn a_later_run_asks_only_what_may_have_changed() {
    let (repository, cache) = (repository(None), tempfile::tempdir().unwrap());
    let run = |wanted| pull(&builder().cache_dir(cache.path()).build(), &repository.url(), wanted);
    assert_eq!([run("1.0.0"), run("1.x")], ["1.0.0", "1.2.0"]);
    let asked = repository.server.count("");
    assert_eq!((run("1.0.0"), repository.server.count("")), ("1.0.0".into(), asked));
    assert_eq!((run("1.x"), repository.server.count("")), ("1.2.0".into(), asked + 1));
    assert_eq!(repository.server.requests("").pop().unwrap().headers["if-none-match"], "\"3\"");
    repository.publish("api", "1.3.0", &api("1.3.0"));
    assert_eq!(run("1.x"), "1.3.0");
}

#[test]
fn offline_only_the_cache_answers() {
    let (repository, cache) = (repository(None), tempfile::tempdir().unwrap());
    assert_eq!(pull(&builder().cache_dir(cache.path()).build(), &repository.url(), "1.x"), "1.2.0");
    let (offline, asked) =
        (builder().cache_dir(cache.path()).offline(true).build(), repository.server.count(""));
    assert_eq!(pull(&offline, &repository.url(), "1.x"), "1.2.0");
    assert_unavailable(&pull(&offline, &repository.url(), "1.0.0"), "downloads nothing");
    assert_eq!(repository.server.count(""), asked);
}

#[test]
fn the_cache_is_private_and_checked() {
    let (repository, folder) = (repository(None), tempfile::tempdir().unwrap());
    let cache = folder.path().join("charts");
    let charts = builder().cache_dir(&cache).build();
    assert_eq!(pull(&charts, &repository.url(), "1.0.0"), "1.0.0");
    for file in fs::read_dir(&cache).unwrap().map(|entry| entry.unwrap().path()) {
        #[cfg(unix)]
        for path in [&file, &cache] {
            assert_eq!(std::os::unix::fs::MetadataExt::mode(&path.metadata().unwrap()) & 0o077, 0);
        }
        if fs::read(&file).unwrap() == api("1.0.0") {
            fs::write(file, api("6.6.6")).unwrap();
        }
    }
    assert_eq!(
        (pull(&charts, &repository.url(), "1.0.0"), repository.server.count(".tgz")),
        ("1.0.0".into(), 2)
    );
}

#[test]
fn an_index_may_be_compressed_and_a_query_is_kept() {
    let repository = repository(None);
    repository.server.on("index.yaml", ALWAYS, |reply| Reply::new(200).body(gzip(&reply.body)));
    let url = format!("{}?token=hunter2", repository.url());
    assert_eq!(pull(&builder().build(), &url, "1.0.0"), "1.0.0");
    assert_eq!(repository.server.count("?token=hunter2"), 2);
    assert_unavailable(&pull(&builder().build(), &url, "9.x"), "it has no version `9.x`");
}

#[test]
fn an_index_may_point_into_a_registry() {
    let (repository, registry) = (repository(None), Scripted::start(Access::AnonymousToken));
    registry.push("charts/api", "3.0.0", &Artifact::chart_of(api("3.0.0")));
    repository.publish_at(&format!("oci://{}:3.0.0", registry.name("charts/api")), "api", "3.0.0", b"");
    let cache = tempfile::tempdir().unwrap();
    for is_offline in [false, true] {
        let charts = builder().cache_dir(cache.path()).offline(is_offline).build();
        assert_eq!(pull(&charts, &repository.url(), "3.x"), "3.0.0");
    }
    let granted = tenant("shop", Some(&[&repository.url()]));
    let denied = builder().build().pull(&Package::new(repository.url(), "api", "3.x"), &granted);
    assert_unavailable(&outcome(denied), "the grant does not allow oci://");
}

#[test]
fn a_tenant_is_led_only_where_its_grant_allows() {
    let (repository, other) = (repository(None), repository(None));
    let elsewhere = format!("{}/api-3.0.0.tgz", other.url());
    other.publish("api", "3.0.0", &api("3.0.0"));
    repository.publish_at(&elsewhere, "api", "3.0.0", &api("3.0.0"));
    repository.publish_at("../private/api.tgz", "api", "4.0.0", b"");
    repository.publish_at("..%2Fprivate/api.tgz", "api", "5.0.0", b"");
    let signed = format!("{}/api-1.0.0.tgz?signature=hunter2", other.url());
    repository.server.on("api-1.0.0.tgz", ALWAYS, move |_| Reply::new(302).header("location", &signed));
    let pull = |version, granted: &[&str]| {
        outcome(
            builder()
                .build()
                .pull(&Package::new(repository.url(), "api", version), &tenant("shop", Some(granted))),
        )
    };
    assert_unavailable(&pull("1.2.0", &[&other.url()]), "the grant does not allow");
    assert_eq!(repository.server.count(""), 0);
    for version in ["1.0.0", "3.0.0", "4.0.0", "5.0.0"] {
        assert_unavailable(&pull(version, &[&repository.url()]), "the grant does not allow");
    }
    assert_eq!((other.server.count(""), repository.server.count("private")), (0, 0));
    for version in ["1.0.0", "3.0.0"] {
        assert_eq!(pull(version, &[&repository.url(), &other.url()]), version);
    }
}

#[test]
fn a_fault_leaves_the_chart_unavailable_until_it_passes() {
    type Fault = fn(Reply) -> Reply;
    let faults: [(&str, usize, Fault, &str); 5] = [
        ("index.yaml", 1, |_| Reply::new(404), "answered 404"),
        ("index.yaml", 1, |_| Reply::new(200).body("<html>hunter2"), "no index of charts"),
        ("index.yaml", 4, |_| Reply::new(503).header("retry-after", "0"), "try again later"),
        ("index.yaml", 11, |_| Reply::new(302).header("location", "index.yaml"), "redirects more than"),
        (".tgz", 4, |reply| reply.delivered(Delivery::Cut), "broke off"),
    ];
    for (target, times, fault, words) in faults {
        let (repository, charts) = (repository(None), builder().build());
        repository.server.on(target, times, fault);
        assert_unavailable(&pull(&charts, &repository.url(), "1.0.0"), words);
        assert_eq!(pull(&charts, &repository.url(), "1.0.0"), "1.0.0");
    }
}

#[test]
fn an_archive_that_is_not_what_it_should_be_is_unsafe() {
    let (repository, charts) = (repository(None), builder().build());
    repository.server.on("api-1.0.0.tgz", ALWAYS, |reply| reply.body(api("6.6.6")));
    repository.server.on("api-1.2.0.tgz", ALWAYS, |reply| reply.body(vec![0; 21 << 20]));
    repository.publish("api", "3.0.0", &archive(&[("api/../../outside", b"")]));
    for (version, words) in
        [("1.0.0", "but the index says"), ("1.2.0", "more than 20 MiB"), ("3.0.0", "leaves")]
    {
        assert_unsafe(&pull(&charts, &repository.url(), version), words);
    }
}
