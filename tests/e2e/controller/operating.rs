//! The operator's flags.

use serde_json::{Value, json};

use super::fixtures::{Charts, application, registry, tag};
use super::world::World;

#[test]
fn a_dry_run_writes_nothing_and_the_limit_paces_a_real_one() {
    let (world, (_registry, image)) = (World::new("careful"), registry(&["1.0.0", "1.1.0"]));
    let charts = Charts::new(&["c", "d"], &image);
    let live = ["a", "b"].map(|name| application(name, &image, &[]));
    world.apply(
        live.into_iter().chain(["c", "d"].map(|name| charts.application(name, &[]))).chain([charts.login()]),
    );
    let tags = || {
        [
            world.tag("a"),
            world.tag("b"),
            charts.repository.tag("main", "c"),
            charts.repository.tag("main", "d"),
        ]
    };

    let mut dry = world.controller("--dry-run --lease=careful");
    dry.settle();
    assert_eq!(dry.logged("would update from 1.0.0 to 1.1.0").len(), 4);
    assert_eq!((tags(), world.events()), (["1.0.0"; 4].map(String::from), vec![]));
    assert!(
        !world
            .cluster
            .read()
            .unwrap()
            .get("tagwright", "leases,configmaps")
            .unwrap()
            .to_string()
            .contains("careful")
    );
    drop(dry);

    let mut limited = world.controller("--max-changes=3 --interval=1h");
    limited.until("the first cycle", |it| !it.logged("cycle").is_empty());
    world.patch("a", &json!({"metadata": {"labels": {"touched": "yes"}}}));
    limited.until("another cycle of the same interval", |it| it.logged("cycle").len() > 1);
    limited.stop();
    assert_eq!(tags(), ["1.1.0", "1.1.0", "1.1.0", "1.0.0"]);
    assert_eq!(world.events()[3], "d UpdateHeld max-changes");
    world.controller("--max-changes=3").settle();
    assert_eq!(tags(), ["1.1.0"; 4]);
}

#[test]
fn each_shard_has_its_own_lease_objects_and_kinds() {
    let (world, (_registry, image)) = (World::new("sharded"), registry(&["1.0.0", "1.1.0"]));
    let labelled = |mut object: Value, shard: &str| {
        object["metadata"]["labels"] = json!({"shard": shard});
        object
    };
    let pod = json!({"metadata": {"labels": {"a": "b"}}, "spec": {"containers": [{"name": "api", "image": format!("{image}:1.0.0")}]}});
    let deployment = |name: &str| {
        let (metadata, spec) = (
            &application(name, &image, &[])["metadata"],
            json!({"selector": {"matchLabels": {"a": "b"}}, "template": pod}),
        );
        labelled(
            json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": spec}),
            name,
        )
    };
    world.apply(
        ["a", "b", "c"]
            .map(|name| labelled(application(name, &image, &[]), name))
            .into_iter()
            .chain(["a", "b"].map(deployment)),
    );

    let (mut a, mut b) = (
        world.controller("--selector=shard=a --kind=apps/v1/Deployment"),
        world.controller("--selector=shard=b"),
    );
    b.settle();
    a.until("the missing role to be named", |it| {
        !it.logged("cannot list resource \"deployments\"").is_empty()
    });
    assert!(a.logged("cycle").is_empty(), "a kind is out of sight");
    for arguments in [
        "create role more --verb=get,list,watch,patch --resource=deployments.apps",
        "create rolebinding more --role=more --serviceaccount=tagwright:tagwright",
    ] {
        tagwright_tests::stdout(world.kubectl().args(arguments.split(' '))).unwrap();
    }
    a.settle();

    assert_eq!(world.items("applications").iter().map(tag).collect::<Vec<_>>(), ["1.1.0", "1.1.0", "1.0.0"]);
    let images: Vec<_> = world
        .items("deployments")
        .iter()
        .map(|it| it["spec"]["template"]["spec"]["containers"][0]["image"].clone())
        .collect();
    assert_eq!(images, [format!("{image}:1.1.0"), format!("{image}:1.0.0")]);
    assert_ne!(a.logged("leading")[0]["lease"], b.logged("leading")[0]["lease"]);
}
