//! Deaths and outages lose no update, and repeat none.

use serde_json::json;
use tagwright_tests::cluster::ADMIN;
use tagwright_tests::registry::Artifact;

use super::fixtures::{Charts, application, registry, source};
use super::world::{APPLICATION, IMAGE_UPDATER, World};

const FLAGS: &str = "--lease-duration=6s";

#[test]
fn a_leader_that_is_killed_between_a_write_and_its_record_is_succeeded() {
    let (world, (registry, image)) = (World::new("killed"), registry(&["1.0.0"]));
    let charts = Charts::new(&["in-git"], &image);
    let aged = application("aged", &image, &[("min-age", "1h")]);
    world.apply([charts.login(), charts.application("in-git", &[]), application("live", &image, &[]), aged]);
    let mut leader = world.controller(FLAGS);
    leader.settle();
    let mut follower = world.controller(FLAGS);
    leader.settle();
    assert_eq!((leader.metric("tagwright_leader"), follower.metric("tagwright_leader")), (1, 0));

    // It dies when the commit is out, and before it has recorded that.
    let commits = charts.repository.commits("main");
    charts.repository.hook("post-receive", &format!("rm hooks/post-receive\nkill -9 {}", leader.daemon.id()));
    registry.push("api", "1.1.0", &Artifact::of_day(1));
    assert!(!leader.daemon.exit_status().unwrap().success());
    assert!(leader.logged("updated from").iter().all(|line| line["name"] != "in-git"));

    follower.settle();
    assert_eq!(
        (charts.repository.tag("main", "in-git"), charts.repository.commits("main")),
        ("1.1.0".into(), commits + 1)
    );
    assert_eq!(
        (world.tag("live"), world.get("application/live")["metadata"]["generation"].take()),
        ("1.1.0".into(), json!(2))
    );
    // By its build time, the image is old. Only the dead leader saw it appear.
    let mut events =
        vec!["aged UpdateHeld too-young", "in-git ImagesUpdated 1.1.0", "live ImagesUpdated 1.1.0"];
    assert_eq!(world.events(), events);

    // Rollbacks are respected, by a third process that has only the cluster's history to go by.
    follower.stop();
    charts.set(&["in-git"], "1.0.0");
    world.patch("live", &json!({"spec": {"source": source(&image, "1.0.0")}}));
    world.controller(FLAGS).settle();
    events.extend(["in-git UpdateHeld rolled-back", "live UpdateHeld rolled-back"]);
    events.sort_unstable();
    assert_eq!(world.events(), events);
    assert_eq!([charts.repository.tag("main", "in-git"), world.tag("live"), world.tag("aged")], ["1.0.0"; 3]);
}

#[test]
fn a_leader_that_loses_its_lease_between_two_pushes_makes_no_more() {
    let (world, (_registry, image)) = (World::new("deposed"), registry(&["1.0.0", "1.1.0"]));
    let charts = Charts::new(&["first", "second"], &image);
    let first = charts.application("first", &[("git-branch", ":images")]);
    world.apply([charts.login(), first, charts.application("second", &[])]);

    // No term outlasts its last renewal by more than four seconds.
    let taken = json!({"spec": {"holderIdentity": "another", "leaseDurationSeconds": 3600}});
    let config = world.cluster.read().unwrap().kubeconfig(ADMIN);
    let kubectl =
        format!("KUBECONFIG='{0}' KUBECACHEDIR='{0}.cache' kubectl --namespace tagwright", config.display());
    let hook = format!("{kubectl} patch lease deposed --type=merge --patch '{taken}'\nsleep 4");
    charts.repository.hook("post-receive", &hook);
    let mut controller = world.controller(&format!("{FLAGS} --lease=deposed"));
    controller
        .until("the first push", |_| !charts.repository.git(&["branch", "--list", "images"]).is_empty());
    controller.until("the loss", |it| it.metric("tagwright_leader") == 0);

    assert!(!controller.logged("lost the Lease").is_empty());
    assert_eq!(
        [charts.repository.tag("images", "first"), charts.repository.tag("main", "second")],
        ["1.1.0", "1.0.0"]
    );
}

#[test]
fn a_restart_of_the_api_server_and_a_late_crd_are_waited_for() {
    let (world, (registry, image)) = (World::alone("outage", &[APPLICATION]), registry(&["1.0.0"]));
    let names: Vec<_> = (10..40).map(|n| format!("app-{n}")).collect();
    world.apply(names.iter().map(|name| application(name, &image, &[])));
    let mut controller = world.controller(FLAGS);
    controller.settle();
    assert!(controller.logged("is not installed").len() >= 2);

    // The outage begins within the cycle that finds the new tag.
    let (cluster, is_first) =
        (std::sync::Arc::downgrade(&world.cluster), std::sync::Arc::new(std::sync::Once::new()));
    let outage = is_first.clone();
    registry.script(move |_, reply| {
        if String::from_utf8_lossy(&reply.body).contains("1.1.0") {
            is_first.call_once(|| cluster.upgrade().unwrap().write().unwrap().interrupt());
        }
        reply
    });
    registry.push("api", "1.1.0", &Artifact::of_day(1));
    controller.until("the outage to be noticed", |it| {
        outage.is_completed() && !it.logged("cannot use the Lease").is_empty()
    });
    world.cluster.write().unwrap().resume().unwrap();
    controller.until("every update", |it| it.metric("tagwright_images_updated_total") >= 30);
    controller.settle();
    assert!(world.items("applications").iter().all(|it| it["metadata"]["generation"] == 2));
    assert_eq!(
        world.events(),
        names.iter().map(|name| format!("{name} ImagesUpdated 1.1.0")).collect::<Vec<_>>()
    );

    world.cluster.read().unwrap().define(&[IMAGE_UPDATER]).unwrap();
    let images = json!([{"alias": "api", "imageName": image}]);
    let mut bare = application("claimed", &image, &[]);
    bare["metadata"]["annotations"] = json!({});
    world.apply([bare, json!({
        "apiVersion": "argocd-image-updater.argoproj.io/v1alpha1", "kind": "ImageUpdater", "metadata": {"name": "late"},
        "spec": {"applicationRefs": [{"namePattern": "claimed", "images": images}]},
    })]);
    controller.until("its status", |_| world.get("imageupdater/late")["status"]["applicationsMatched"] == 1);
    assert_eq!(world.tag("claimed"), "1.1.0");
    assert_eq!(world.get("imageupdater/late")["status"]["conditions"][0]["reason"], "ReconcileSucceeded");
}

#[test]
fn a_rollback_stands_though_the_leader_died_while_it_wrote() {
    let (world, (registry, image)) = (World::new("undone"), registry(&["1.0.0"]));
    let charts = Charts::new(&["in-git"], &image);
    world.apply([charts.login(), charts.application("in-git", &[])]);
    let mut leader = world.controller(FLAGS);
    leader.settle();
    charts.repository.hook("post-receive", &format!("rm hooks/post-receive\nkill -9 {}", leader.daemon.id()));
    registry.push("api", "1.1.0", &Artifact::of_day(1));
    assert!(!leader.daemon.exit_status().unwrap().success());

    charts.set(&["in-git"], "1.0.0");
    world.controller(FLAGS).settle();
    assert_eq!(charts.repository.tag("main", "in-git"), "1.0.0");
    assert!(world.events().contains(&"in-git UpdateHeld rolled-back".to_owned()));
}
