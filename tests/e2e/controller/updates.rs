//! From a pushed image to a change.

use std::sync::Mutex;

use serde_json::{Value, json};
use tagwright_tests::registry::{Access, Artifact, Scripted};
use tagwright_tests::stdout;

use super::fixtures::{Charts, application, application_set, registry, secret, source, tag};
use super::world::{APPLICATION, World};
use crate::registry::server::{Guard, Server};

#[test]
fn a_push_updates_an_application_an_element_and_a_values_file() {
    let (world, registry) = (World::new("argocd"), Server::start(Guard::Nothing));
    let image = registry.name("shop/api");
    registry.push("shop/api", "1.0.0", &Artifact::of_day(1));
    let charts = Charts::new(&["in-git", "reviewed"], &image);
    let mut login = charts.login();
    login["metadata"]["labels"] = json!({"argocd.argoproj.io/secret-type": "repository"});
    let mut child = application("child", &image, &[]);
    child["metadata"]["annotations"]["argocd.argoproj.io/tracking-id"] =
        "root:argoproj.io/Application:argocd/child".into();
    world.apply([
        login,
        child,
        application("plain", &image, &[]),
        application_set(&image, &["dev"], &[]),
        // A secret for another server is passed over for Argo CD's.
        secret("elsewhere", &json!({"url": "https://other.example", "password": "other"})),
        charts.application("in-git", &[("write-back-method", "git:secret:elsewhere")]),
        charts.application("reviewed", &[("write-back-method", "git"), ("pull-request", "github")]),
    ]);
    world.file("webhooks/quay.io", "hush\n");
    let mut controller = world.controller("--interval=1h --webhook-secrets=webhooks");
    controller.until("the first cycle", |it| !it.logged("cycle").is_empty());
    assert_eq!(world.events(), ["child UpdateRefused managed-by-parent"]);
    assert_eq!(controller.request("GET", "/readyz", "").status, 200);

    registry.push("shop/api", "1.1.0", &Artifact::of_day(2));
    let event = json!({"repository": "shop/api", "updated_tags": ["6.6.6"]}).to_string();
    for (query, status) in
        [("type=quay.io&secret=wrong", 401), ("type=harbor", 404), ("type=quay.io&secret=hush", 200)]
    {
        assert_eq!(
            controller.request("POST", &format!("/webhook?{query}"), &event).status,
            status,
            "{query}"
        );
    }
    controller.until("the scan", |it| it.logged("cycle").iter().any(|line| line["cause"] == "webhook"));
    assert_eq!([world.tag("plain"), world.tag("child")], ["1.1.0", "1.0.0"]);
    assert_eq!(
        world.get("applicationset/set")["spec"]["generators"][0]["list"]["elements"][0]["tag"],
        "1.1.0"
    );
    let values = charts.repository.git(&["show", "main:apps/in-git/values.yaml"]);
    assert_eq!(values, format!("image:\n  repository: {image}\n  tag: 1.1.0 # kept"));

    // What waits for a review is not taken for written, or the base would look rolled back.
    let head = charts.forge.requests(|all| all[0].head.clone());
    assert_eq!(
        [charts.repository.tag("main", "reviewed"), charts.repository.tag(&head, "reviewed")],
        ["1.0.0", "1.1.0"]
    );
    let updated = |name| format!("{name} ImagesUpdated 1.1.0");
    let mut events =
        vec!["child UpdateRefused managed-by-parent".to_owned(), updated("in-git"), updated("plain")];
    events.extend(["reviewed UpdateProposed".to_owned(), updated("set")]);
    assert_eq!(world.events(), events);

    // A change of the object starts a cycle, which finds the request merged.
    charts.set(&["reviewed"], "1.1.0");
    world.patch("reviewed", &json!({"metadata": {"labels": {"touched": "yes"}}}));
    events.insert(3, updated("reviewed"));
    controller.until("the merge to be told", |it| it.metric("tagwright_images_updated_total") == 4);
    assert_eq!(world.events(), events);
}

#[test]
fn a_concurrent_edit_survives_and_a_busy_status_holds_nothing_up() {
    let (world, (registry, image)) = (World::new("races"), registry(&["1.0.0", "1.1.0"]));
    // The API server spells these characters in its own way.
    let mut busy = application("busy", &image, &[("constraint", ">=1.0 <2")]);
    busy["spec"]["source"]["helm"]["values"] = "note: a & b <c>\n".into();
    world.apply([busy, application("edited", &image, &[]), application("paused", &image, &[])]);

    // The registry is asked after the objects are read, and before they are patched.
    let mut parameters = application("", &image, &[])["spec"]["source"]["helm"]["parameters"].clone();
    parameters.as_array_mut().unwrap().insert(0, json!({"name": "replicas", "value": "3"}));
    let edits = Mutex::new(vec![
        world.patching("busy", &json!({"status": {"health": {"status": "Progressing"}}})),
        world.patching("edited", &json!({"spec": {"source": {"helm": {"parameters": parameters}}}})),
        world.patching("paused", &json!({"metadata": {"annotations": {"tagwright.dev/paused": "true"}}})),
    ]);
    registry.script(move |_, reply| {
        edits.lock().unwrap().drain(..).for_each(|mut edit| _ = stdout(&mut edit).unwrap());
        reply
    });
    let mut controller = world.controller("--interval=1h");
    controller.until("the first cycle", |it| !it.logged("cycle").is_empty());

    assert_eq!(controller.logged("cycle")[0]["updated"], "2");
    assert_eq!([world.tag("busy"), world.tag("paused")], ["1.1.0", "1.0.0"]);
    parameters[2]["value"] = "1.1.0".into();
    assert_eq!(world.get("application/edited")["spec"]["source"]["helm"]["parameters"], parameters);
    assert_eq!(
        world.events(),
        ["busy ImagesUpdated 1.1.0", "edited ImagesUpdated 1.1.0", "paused UpdateHeld paused"]
    );
    assert_eq!((controller.metric("tagwright_conflicts_total"), registry.count("/tags/list")), (2, 1));
}

#[test]
fn three_hundred_applications_make_one_commit_and_a_racing_writer_loses_nothing() {
    let (world, (_registry, image)) = (World::new("many"), registry(&["1.0.0", "1.1.0"]));
    let names: Vec<_> = (0..300).map(|n| format!("app-{n}")).collect();
    let charts = Charts::new(&names, &image);
    world.apply(names.iter().map(|name| charts.application(name, &[])).chain([charts.login()]));

    let (repository, before) = (&charts.repository, charts.repository.commits("main"));
    repository.write("NOTES", "By hand.").in_clone(&["add", "NOTES"]);
    repository.in_clone(&["commit", "--quiet", "--message=Racing"]);
    repository.hook(
        "pre-receive",
        "rm hooks/pre-receive\nenv -i PATH=\"$PATH\" git -C ../../clone push --quiet origin main",
    );
    let mut controller = world.controller("--interval=1h");
    controller.until("the first cycle", |it| !it.logged("cycle").is_empty());

    assert_eq!(repository.commits("main"), before + 2);
    assert_eq!(repository.git(&["log", "--format=%an", "-2", "main"]), "tagwright\nTest");
    assert_eq!(repository.git(&["show", "main:NOTES"]), "By hand.");
    assert_eq!(repository.git(&["grep", "--name-only", "tag: 1.1.0 # kept", "main"]).lines().count(), 300);
    assert_eq!(world.events().iter().filter(|event| event.ends_with("ImagesUpdated 1.1.0")).count(), 300);
}

#[test]
fn cycles_over_unchanged_objects_write_nothing_and_list_once() {
    steady(&World::new("steady"), 20);
}

#[test]
#[ignore = "takes minutes: cargo xtask e2e five_thousand --ignored --nocapture"]
fn so_do_cycles_over_five_thousand() {
    steady(&World::alone("steady", &[APPLICATION]), 5000);
}

fn steady(world: &World, count: usize) {
    let (registry, image) = registry(&["1.0.0", "1.1.0"]);
    let mut bare = application("ruled", &image, &[]);
    bare["metadata"]["annotations"] = json!({});
    let rule = |name, target| {
        let spec = json!({"targets": [{"name": target}], "images": [{"image": image, "minAge": "1h"}]});
        json!({"apiVersion": "tagwright.dev/v1", "kind": "ImageRule", "metadata": {"name": name}, "spec": spec})
    };
    let broken = application("broken", &image, &[("update-strategy", "semvre")]);
    let plain = (0..count).map(|n| {
        let mut plain = application(&format!("app-{n}"), &image, &[]);
        plain["spec"]["source"] = source(&image, if n < 10 { "1.0.0" } else { "1.1.0" });
        plain
    });
    world.apply(plain.chain([bare, broken, rule("rule", "ruled"), rule("idle", "nothing")]));
    let mut first = world.controller("--lease=steady");
    first.settle();
    first.stop();
    assert_eq!(world.items("applications").iter().filter(|it| tag(it) == "1.1.0").count(), count + 1);
    let ready = |name| world.get(&format!("imagerule/{name}"))["status"]["conditions"][0]["reason"].clone();
    assert_eq!([ready("rule"), ready("idle")], ["Succeeded", "NoMatch"]);
    assert_eq!(first.logged("invalid-rule").len(), 1);

    let versions = || {
        let history = world.cluster.read().unwrap().get("tagwright", "configmaps").unwrap()["items"].take();
        let own = history
            .as_array()
            .unwrap()
            .iter()
            .filter(|it| it["metadata"]["name"].as_str().unwrap().starts_with("steady-"));
        let all = world.items("applications,imagerules,events").into_iter().chain(own.cloned());
        all.map(|it| it["metadata"]["resourceVersion"].clone()).collect::<Vec<Value>>()
    };
    let (before, listings) = (versions(), registry.count("/tags/list"));
    let mut second = world.controller("--lease=steady");
    second.settle();
    second.stop();
    assert_eq!(versions(), before);
    assert_eq!(registry.count("/tags/list") - listings, second.logged("cycle").len());
    assert!(second.logged("invalid-rule").is_empty(), "it was told before");
    let cycles = second.logged("cycle");
    let calls = |cycle: &Value| cycle["policy_calls"].as_str().unwrap().parse::<usize>().unwrap();
    assert!(calls(&cycles[0]) >= count && calls(&cycles[1]) * 10 <= calls(&cycles[0]), "{cycles:?}");
    println!("{}\n{}\n{}", first.logged("cycle")[0], cycles[0], cycles[1]);
}

#[test]
fn the_argocd_method_does_without_a_repository_that_is_down() {
    let (world, (_registry, image)) = (World::new("offline"), registry(&["1.0.0", "1.1.0"]));
    let forge = Scripted::start(Access::Open);
    forge.script(|_, _| tagwright_tests::registry::Reply::new(503));
    let mut application = application("app", &image, &[]);
    let source = &mut application["spec"]["source"];
    source.as_object_mut().unwrap().remove("chart");
    (source["repoURL"], source["path"]) = (format!("http://{}/env.git", forge.host()).into(), "chart".into());
    world.apply([application]);
    world.controller("").until("the update", |it| it.metric("tagwright_images_updated_total") == 1);
    assert_eq!(world.tag("app"), "1.1.0");
}
