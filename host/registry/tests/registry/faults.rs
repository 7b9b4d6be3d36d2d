//! Outages, limits and redirects.

use std::net::TcpListener;
use std::sync::{Mutex, mpsc};
use std::time::Duration;

use tagwright_facts::{Facts, Image, Need};
use tagwright_registry::Source;
use tagwright_tests::registry::{ALWAYS, Access, Artifact, Delivery, Reply, Scripted};

use crate::{build, builder, client, code, configured, fetch, tags, three_tags};

fn at_once(status: u16) -> Reply {
    Reply::new(status).header("retry-after", "0")
}

#[test]
fn a_passing_fault_is_retried_and_a_lasting_one_fails_after_a_bounded_number_of_tries() {
    type Change = fn(Reply) -> Reply;
    let faults: [(Change, &str, usize); 4] = [
        (|_| Reply::new(500), "registry-error", 4),
        (|_| at_once(503), "registry-error", 4),
        (|_| at_once(429), "rate-limited", 6),
        (|reply| reply.delivered(Delivery::Cut), "registry-unreachable", 4),
    ];
    for (fault, want, tries) in faults {
        let (registry, image) = three_tags(Access::Open);
        registry.on("last=", 1, fault);
        assert_eq!(tags(&client(), &image).unwrap(), "1 2 3", "{want}");
        registry.reset();
        registry.on("last=", ALWAYS, fault);
        assert_eq!((code(tags(&client(), &image)).as_str(), registry.count("last=")), (want, tries));
    }
}

#[test]
fn a_stall_times_out() {
    for delivery in [Delivery::Silent, Delivery::Stalled] {
        let (registry, image) = three_tags(Access::Open);
        registry.on("last=", ALWAYS, move |reply| reply.delivered(delivery));
        let client = configured(&registry, "timeout: 300ms").build().unwrap();
        assert_eq!(code(tags(&client, &image)), "registry-timeout");
    }
}

#[test]
fn a_long_retry_after_is_obeyed_by_not_asking_again() {
    let ((registry, image), client) = (three_tags(Access::Open), client());
    registry.push("web", "1", &Artifact::of_day(1));
    registry.on("/v2/api/", 1, |_| Reply::new(429).header("retry-after", "600"));
    for _ in 0..2 {
        let failure = tags(&client, &image).unwrap_err();
        assert!(failure.code == "rate-limited" && failure.help.contains("in 600 s"), "{failure:?}");
    }
    assert_eq!(registry.count("/v2/api/"), 1);
    assert_eq!(tags(&client, &Image::new(registry.name("web"))).unwrap(), "1");
}

#[test]
fn a_repository_that_keeps_failing_is_not_asked_about_every_tag() {
    let (registry, image) = three_tags(Access::Open);
    registry.on("/manifests/", ALWAYS, |_| at_once(500));
    let needs: Vec<_> = (0..700).map(|n| Need::Build(image.clone(), n.to_string())).collect();
    let facts = fetch(&client(), &needs);
    assert!((0..700).all(|n| code(facts.build(&image, &n.to_string()).unwrap().clone()) == "registry-error"));
    assert!(registry.count("") <= 100, "{}", registry.count(""));
}

#[test]
fn a_host_that_hangs_up_is_named() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let host = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || listener.incoming().for_each(drop));
    let failure = tags(&client(), &Image::new(format!("{host}/api"))).unwrap_err();
    assert!(failure.code == "registry-unreachable" && failure.message.contains(&host), "{failure:?}");
}

#[test]
fn a_slow_registry_or_repository_holds_up_no_other() {
    let ((slow, stuck), (_quick, elsewhere)) = (three_tags(Access::Open), three_tags(Access::Open));
    slow.push("web", "1", &Artifact::of_day(1));
    let (release, released) = mpsc::channel::<()>();
    let (mut release, released) = (Some(release), Mutex::new(released));
    slow.on("/v2/api/", ALWAYS, move |reply| {
        let _ = released.lock().unwrap().recv();
        reply
    });
    let mut needs: Vec<_> = (0..100).map(|n| Need::Digest(stuck.clone(), n.to_string())).collect();
    needs.extend([Need::Tags(elsewhere), Need::Tags(Image::new(slow.name("web")))]);

    let mut order = Vec::new();
    client().fetch_each(&needs, &mut Facts::default(), &mut |need, _| {
        order.push(need.clone());
        if order.len() == 2 {
            assert!(slow.count("/v2/api/") <= 8);
            release = None;
        }
    });
    assert!(matches!(order[..], [Need::Tags(_), Need::Tags(_), ..]) && order.len() == 102);
}

#[test]
fn answers_have_a_largest_size() {
    let (registry, image) = three_tags(Access::Open);
    registry.on("GET /v2/api/manifests/", ALWAYS, |reply| reply.body(vec![b' '; (4 << 20) + 1]));
    assert_eq!(code(build(&client(), &image, "1")), "registry-too-large");
}

/// A registry that keeps its blobs in another, behind signed URLs.
fn with_storage() -> (Scripted, Image, Scripted) {
    let ((registry, image), (storage, _)) = (three_tags(Access::AnonymousToken), three_tags(Access::Open));
    let host = storage.host();
    registry.script(move |request, reply| match request.has("/blobs/") {
        true => {
            Reply::new(307).header("location", format!("http://{host}{}?signature=hunter2", request.target))
        }
        false => reply,
    });
    (registry, image, storage)
}

#[test]
fn a_redirect_carries_the_token_only_within_the_registry() {
    let (registry, image, storage) = with_storage();
    registry.on("HEAD /v2/api/manifests/1", 1, |_| Reply::new(302).header("location", "2"));
    assert_eq!(build(&client(), &image, "1").unwrap().unwrap().digest, Artifact::of_day(2).digest());
    assert_eq!(storage.requests("").iter().map(|it| it.authorization()).collect::<Vec<_>>(), [None]);
}

#[test]
fn a_signed_url_stays_out_of_messages() {
    let faults: [fn(Reply) -> Reply; 3] = [
        |_| Reply::new(403).body(r#"{"errors": [{"message": "hunter2 has expired"}]}"#),
        |_| Reply::new(401).header("www-authenticate", "Bearer realm=\"/token\""),
        |reply| reply.delivered(Delivery::Silent),
    ];
    for fault in faults {
        let (registry, image, storage) = with_storage();
        storage.on("", ALWAYS, fault);
        let client = builder().timeout(Duration::from_secs(2)).build().unwrap();
        let failure = format!("{:?}", build(&client, &image, "1").unwrap_err());
        assert!(failure.contains(&storage.host()) && !failure.contains("hunter2"), "{failure}");
        assert_eq!(registry.count("/token"), 1);
    }
}

#[test]
fn redirects_end_and_stay_on_http() {
    for (location, want) in [("list", "registry-bad-answer"), ("file:///tags", "registry-unsafe")] {
        let (registry, image) = three_tags(Access::Open);
        registry.on("/tags/", ALWAYS, move |_| Reply::new(307).header("location", location));
        assert_eq!(code(tags(&client(), &image)), want);
    }
}

#[test]
fn a_registrys_words_are_shown_as_one_short_line() {
    let (registry, image) = three_tags(Access::Open);
    let body = format!(r#"{{"errors": [{{"message": "disk\u001b[2J\nfull\u202e{}"}}]}}"#, " now".repeat(900));
    registry.on("/tags/", ALWAYS, move |_| at_once(500).body(body.clone()));
    let message = tags(&client(), &image).unwrap_err().message;
    assert!(
        message.contains("500 Internal Server Error: disk [2J full ") && message.len() < 400,
        "{message}"
    );
}
