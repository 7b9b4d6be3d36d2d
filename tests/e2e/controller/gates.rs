//! Promotion from stage to stage, and signatures with a key from the cluster.

use serde_json::{Value, json};

use super::fixtures::{application, registry, secret, source};
use super::world::World;
use crate::signatures::{Format, Signing};

/// No cycle comes by itself, so each step is the controller's answer to a status or to the end of a wait.
const FLAGS: &str = "--interval=1h --lease-duration=6s";
const SOAK_SECONDS: i64 = 20;

/// As Argo CD would report it. Without a time of the last change, only the history can date a soak.
fn report(world: &World, name: &str, image: &str, health: &str) {
    let summary = json!({"images": [format!("{image}:{}", world.tag(name))]});
    let status = json!({"sync": {"status": "Synced"}, "health": {"status": health}, "summary": summary});
    world.patch(name, &json!({"status": status}));
}

fn now() -> i64 {
    std::time::UNIX_EPOCH.elapsed().unwrap().as_secs().try_into().unwrap()
}

/// The data of all history ConfigMaps.
fn history(world: &World) -> String {
    let mut kubectl = world.kubectl();
    let arguments = ["get", "configmaps", "--namespace=tagwright", "--output=jsonpath={.items[*].data}"];
    tagwright_tests::stdout(kubectl.args(arguments)).unwrap()
}

#[test]
fn a_tag_is_promoted_soaks_across_a_restart_and_stops_at_an_unhealthy_stage() {
    let (world, (_registry, image)) = (World::new("promoted"), registry(&["1.0.0", "1.1.0", "1.2.0"]));
    let soak = format!("{SOAK_SECONDS}s");
    world.apply([
        application("dev", &image, &[("approved", "1.1.0")]),
        application("staging", &image, &[("after", "dev")]),
        application("prod", &image, &[("after", "staging"), ("soak", &soak)]),
    ]);
    let tags = || ["dev", "staging", "prod"].map(|name| world.tag(name));
    let mut first = world.controller(FLAGS);
    first.until("dev", |it| it.metric("tagwright_images_updated_total") == 1);
    assert_eq!(tags(), ["1.1.0", "1.0.0", "1.0.0"]);

    report(&world, "dev", &image, "Healthy");
    first.until("staging", |_| world.tag("staging") == "1.1.0");
    let began = now();
    report(&world, "staging", &image, "Healthy");
    first.until("the soak to be saved", |_| history(&world).contains("staging 1.1.0"));
    first.stop();
    assert_eq!(world.tag("prod"), "1.0.0");

    let mut second = world.controller(FLAGS);
    second.until("prod", |_| world.tag("prod") == "1.1.0");
    assert!(now() - began >= SOAK_SECONDS);

    let approval = json!({"metadata": {"annotations": {"tagwright.dev/approved": "1.2.0"}}});
    world.patch("dev", &approval);
    second.until("dev again", |_| world.tag("dev") == "1.2.0");
    report(&world, "dev", &image, "Degraded");
    second.until("the hold", |it| !it.logged("dev is Degraded").is_empty());
    assert_eq!(tags(), ["1.2.0", "1.1.0", "1.1.0"]);
}

#[test]
fn a_soak_that_began_before_a_restart_does_not_begin_again() {
    let (world, (_registry, image)) = (World::new("soaked"), registry(&["1.0.0", "1.1.0"]));
    let mut stage = application("qa", &image, &[("paused", "true")]);
    stage["spec"]["source"] = source(&image, "1.1.0");
    world.apply([stage, application("live", &image, &[("after", "qa"), ("soak", "5s")])]);
    report(&world, "qa", &image, "Healthy");
    // It is frozen for the first controller, so that only the second can write.
    let freeze = |days: Value| {
        world.patch("live", &json!({"metadata": {"annotations": {"tagwright.dev/freeze": days}}}))
    };
    freeze("2020-01-01..2999-01-01".into());
    let mut first = world.controller(FLAGS);
    first.until("the end of the soak", |it| !it.logged("the end of the freeze").is_empty());
    first.stop();

    freeze(Value::Null);
    let mut second = world.controller(FLAGS);
    second.until("the update", |_| world.tag("live") == "1.1.0");
    assert_eq!(second.logged("soaks in"), [] as [Value; 0]);
}

#[test]
fn an_image_updater_verifies_with_the_key_in_its_secret() {
    let (world, signing) = (World::new("verified"), Signing::new());
    let digest = signing.push("api", "1.1.0", 1);
    signing.sign(Format::Older, "ours", "api", &digest);
    signing.push("api", "1.2.0", 2);
    let image = signing.server.name("api");
    let mut bare = application("shop", &image, &[]);
    bare["metadata"]["annotations"] = json!({});
    bare["spec"]["source"]["helm"] = json!({"valuesObject": {"image": format!("{image}:1.0.0")}});
    let updater = json!({
        "apiVersion": "argocd-image-updater.argoproj.io/v1alpha1", "kind": "ImageUpdater", "metadata": {"name": "signed"},
        "spec": {
            "imagesVerification": {"cosignKey": {"secretName": "cosign", "key": "public"}},
            "applicationRefs": [{"namePattern": "shop", "images": [{"alias": "api", "imageName": image}]}],
        },
    });
    world.apply([bare, updater, secret("cosign", &json!({"public": signing.read("ours.pub")}))]);
    world.controller("").until("the update", |it| it.metric("tagwright_images_updated_total") == 1);
    let values = world.get("application/shop")["spec"]["source"]["helm"]["valuesObject"].take();
    assert_eq!(values["image"], format!("{image}:1.1.0@{digest}"));
}
