//! A cluster that does not let the controller see or write.

use serde_json::json;
use tagwright_tests::cluster::{any_object, definition};
use tagwright_tests::daemon::eventually;
use tagwright_tests::stdout;

use super::fixtures::{application, registry};
use super::world::{ACCOUNT, APPLICATION, World};

#[test]
fn nothing_is_planned_while_a_watch_that_worked_is_forbidden() {
    const WIDGET: [&str; 2] = ["watched.example", "Widget"];
    let (world, (_registry, image)) = (World::new("blinded"), registry(&["1.0.0", "1.1.0"]));
    let kubectl = |arguments: &str| stdout(world.kubectl().args(arguments.split(' ')));
    let bind = "create rolebinding widgets --role=widgets --serviceaccount=tagwright:tagwright";
    world.cluster.read().unwrap().define(&[WIDGET]).unwrap();
    kubectl("create role widgets --verb=list,watch --resource=widgets.watched.example").unwrap();
    kubectl(bind).unwrap();
    let mut controller = world.controller("--kind=watched.example/v1alpha1/Widget");
    controller.settle();

    kubectl("delete rolebinding widgets").unwrap();
    let may_watch = format!("auth can-i watch widgets.watched.example --as={ACCOUNT}");
    eventually("the role to be gone", || Ok(kubectl(&may_watch).err())).unwrap();
    // Rights are checked when a watch starts, and a new schema ends the running ones.
    let schema = any_object(&json!({"size": {"type": "integer"}}));
    world.cluster.read().unwrap().apply(&definition(WIDGET, &schema).to_string()).unwrap();
    controller.until("the watch to fail", |it| !it.logged("cannot watch resource").is_empty());

    world.apply([application("app", &image, &[])]);
    let refusals = controller.logged("forbidden").len();
    controller.until("more attempts", |it| it.logged("forbidden").len() >= refusals + 4);
    assert_eq!(world.tag("app"), "1.0.0");
    kubectl(bind).unwrap();
    controller.until("the update", |_| world.tag("app") == "1.1.0");
}

#[test]
fn a_patch_that_the_api_server_undoes_is_no_update() {
    let (world, (_registry, image)) = (World::alone("pruned", &[]), registry(&["1.0.0", "1.1.0"]));
    // As an admission policy might, this schema drops every Helm parameter without a word.
    let helm = json!({"type": "object", "properties": {"releaseName": {"type": "string"}}});
    let schema =
        any_object(&json!({"spec": any_object(&json!({"source": any_object(&json!({"helm": helm}))}))}));
    world.cluster.read().unwrap().apply(&definition(APPLICATION, &schema).to_string()).unwrap();
    // This only waits until it is served.
    world.cluster.read().unwrap().define(&[]).unwrap();
    world.apply([application("app", &image, &[("force-update", "true"), ("helm.image-tag", "image.tag")])]);

    let mut controller = world.controller("");
    controller.settle();
    assert_eq!(world.events(), ["app UpdateFailed patch-failed"]);
    assert_eq!(controller.logged("took the patch, but changed nothing").len(), 1);
}

#[test]
fn an_image_that_is_refused_between_two_intervals_stops_no_cycle() {
    let (world, (_registry, image)) = (World::new("refused-later"), registry(&["1.0.0", "1.1.0"]));
    world.apply([application("shop", &image, &[])]);
    let mut controller = world.controller("--interval=1h");
    controller.until("the update", |it| !it.logged("cycle").is_empty());
    world.patch("shop", &json!({"metadata": {"annotations": {"tagwright.dev/min-age": "soon"}}}));
    controller
        .until("the refusal", |_| world.events().contains(&"shop UpdateRefused invalid-rule".to_owned()));
}
