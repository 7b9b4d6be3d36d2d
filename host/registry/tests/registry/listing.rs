//! A listing is whole, or it is a failure.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use tagwright_facts::{Image, Need};
use tagwright_registry::{Registries, Source};
use tagwright_tests::registry::{ALWAYS, Access, Artifact, Reply, Scripted};

use crate::{builder, client, code, fetch, tags, three_tags};

#[test]
fn every_page_is_read() {
    let (registry, image) = three_tags(Access::Open);
    assert_eq!(tags(&client(), &image).unwrap(), "1 2 3");
    assert_eq!((registry.count("/tags/list"), registry.count("")), (2, 3));
}

#[test]
fn a_full_page_without_a_link_is_not_the_last() {
    let (registry, artifact) = (Scripted::start(Access::Open), Artifact::of_day(1));
    (0..2000).for_each(|n| drop(registry.push("api", &format!("b{n:04}"), &artifact)));
    registry.on("", ALWAYS, |reply| reply.without("link"));
    assert_eq!(tags(&client(), &Image::new(registry.name("api"))).unwrap().split(' ').count(), 2000);
}

#[test]
fn the_limit_on_tags_holds_on_the_last_page_too() {
    let (registry, image) = three_tags(Access::Open);
    // With the first page's 1 and 2, that is one too many.
    let rest: Vec<_> = (3..=2_000_001).map(|n| n.to_string()).collect();
    let body = format!(r#"{{"tags": ["{}"]}}"#, rest.join(r#"",""#));
    registry.on("last=", ALWAYS, move |_| Reply::new(200).body(body.as_str()));
    assert_eq!(code(tags(&client(), &image)), "registry-too-large");
}

#[test]
fn a_registry_that_rejects_the_page_size_is_asked_without_one() {
    let (registry, image) = three_tags(Access::Open);
    registry.on("n=1000", ALWAYS, |_| Reply::new(400));
    assert_eq!(tags(&client(), &image).unwrap(), "1 2 3");
}

#[test]
fn only_a_page_of_tags_counts_as_one() {
    for (body, want) in [
        (r#"{"name": "api", "tags": null}"#, Ok("")),
        (r#"{"name": "api"}"#, Ok("")),
        (r#"{"tags": ["1", "1", "../x", "\u001b[2J", "2"]}"#, Ok("1 2")),
        (r#"{"tags": ["1", "#, Err("registry-bad-answer")),
        (r#"{"tags": [], "errors": [{"code": "UNKNOWN"}]}"#, Err("registry-bad-answer")),
        ("{}", Err("registry-bad-answer")),
        ("<html>Sign in</html>", Err("registry-bad-answer")),
    ] {
        let (registry, image) = three_tags(Access::Open);
        registry.on("/tags/", ALWAYS, move |_| Reply::new(200).body(body));
        assert_eq!(tags(&client(), &image).as_deref().map_err(|it| it.code.as_str()), want, "{body}");
    }
}

#[test]
fn a_missing_repository_and_a_missing_page_both_fail() {
    let (registry, image) = three_tags(Access::Open);
    assert_eq!(code(tags(&client(), &Image::new(registry.name("other")))), "repository-not-found");
    registry.on("last=", ALWAYS, |_| Reply::new(404));
    assert_eq!(code(tags(&client(), &image)), "registry-error");
}

#[test]
fn paging_loops_end() {
    let (registry, image) = three_tags(Access::Open);
    registry.on("last=", ALWAYS, |reply| reply.header("link", "<?n=2&last=2>; rel=next"));
    assert_eq!(code(tags(&client(), &image)), "registry-bad-answer");
    assert_eq!(registry.count("/tags/"), 2);

    registry.reset();
    let page = AtomicUsize::new(0);
    registry.on("/tags/", ALWAYS, move |reply| {
        reply.header("link", format!("<?p={}>", page.fetch_add(1, Ordering::SeqCst)))
    });
    assert_eq!(code(tags(&client(), &image)), "registry-bad-answer");
}

#[test]
fn only_the_query_of_a_link_counts() {
    let ((registry, image), (other, _)) = (three_tags(Access::AnonymousToken), three_tags(Access::Open));
    for start in
        ["/artifactory/api/docker/local/v2/api".to_owned(), format!("http://{}/v2/api", other.host())]
    {
        let link = format!("<{start}/tags/list?last=2>; rel=\"next\"");
        registry.on("/tags/", 1, move |reply| reply.header("link", &link));
        assert_eq!(tags(&client(), &image).unwrap(), "1 2 3");
    }
    assert_eq!(other.count(""), 0);
}

#[test]
fn spellings_of_one_repository_share_a_listing() {
    let (registry, direct) = three_tags(Access::Open);
    let host = registry.host();
    let text = format!(
        "registries: [{{name: own, prefix: '{host}', api_url: 'http://{host}/mirror/', default: yes}}]"
    );
    let client = builder().registries(Registries::parse(&text).unwrap()).build().unwrap();
    let mut short = Image::new("docker.io/library/api");
    short.unqualified = true;

    let facts = fetch(&client, &[Need::Tags(direct.clone()), Need::Tags(short.clone())]);
    assert_eq!(facts.tags(&short).unwrap().as_deref().unwrap(), ["1", "2", "3"]);
    assert_eq!(facts.tags(&short), facts.tags(&direct));
    assert_eq!(registry.count("GET /mirror/v2/api/tags/list"), 2, "one for each page");
    assert_eq!(client.origin(&short), Some(format!("{host}/mirror/api")));
}

#[test]
fn progress_counts_the_needs_that_it_serves() {
    let ((_registry, image), reports) = (three_tags(Access::Open), Arc::new(Mutex::new(Vec::new())));
    let shared = reports.clone();
    let client =
        builder().progress(move |done, total| shared.lock().unwrap().push((done, total))).build().unwrap();
    let foreign = Need::LastWritten("key".into());
    let facts =
        fetch(&client, &[Need::Tags(image.clone()), foreign.clone(), Need::Digest(image, "1".into())]);
    assert_eq!(*reports.lock().unwrap(), [(0, 2), (1, 2), (2, 2)]);
    assert!(!facts.answers(&foreign));
}

#[tokio::test]
async fn the_client_lives_inside_another_runtime() {
    let ((_registry, image), client) = (three_tags(Access::Open), Arc::new(client()));
    let shared = client.clone();
    assert_eq!(tokio::task::spawn_blocking(move || tags(&shared, &image)).await.unwrap().unwrap(), "1 2 3");
    drop(client);
}

#[test]
fn a_name_cannot_lead_out_of_its_repository() {
    let (registry, image) = three_tags(Access::Open);
    assert_eq!(code(tags(&client(), &Image::new(registry.name("a/../api")))), "invalid-repository");
    assert_eq!(crate::build(&client(), &image, "../tags/list"), Ok(None));
    assert_eq!(registry.count(""), 0);
}
