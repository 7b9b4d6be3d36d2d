//! `drive-rollout`, with the test in the place of Argo CD's two controllers.

use serde_json::{Value, json};

use super::fixtures::{application, application_set, registry, source};
use super::world::World;

const NAMES: [&str; 3] = ["dev", "eu", "us"];

#[test]
fn syncs_start_step_by_step_and_go_on_under_a_new_leader() {
    let (world, (_registry, image)) = (World::new("rolling"), registry(&["1.0.0", "1.1.0"]));
    let mut set = application_set(&image, &NAMES, &[]);
    set["metadata"]["annotations"] = json!({"tagwright.dev/drive-rollout": "true"});
    let step = |names: &[&str]| json!({"matchExpressions": [{"key": "env", "operator": "In", "values": names}], "maxUpdate": 1});
    set["spec"]["strategy"] =
        json!({"type": "RollingSync", "rollingSync": {"steps": [step(&["dev"]), step(&["eu", "us"])]}});
    world.apply([set]);
    let uid = world.get("applicationset/set")["metadata"]["uid"].take();
    let status = |tag, sync| {
        let compared = json!({"source": source(&image, tag), "destination": {}});
        json!({"sync": {"status": sync, "comparedTo": compared}, "health": {"status": "Healthy"}})
    };
    world.apply(NAMES.map(|name| {
        let mut generated = application(name, &image, &[]);
        generated["metadata"]["labels"] = json!({"env": name});
        generated["metadata"]["ownerReferences"] =
            json!([{"apiVersion": "argoproj.io/v1alpha1", "kind": "ApplicationSet", "name": "set", "uid": uid, "controller": true}]);
        generated["status"] = status("1.0.0", "Synced");
        generated
    }));
    let syncing = || {
        let asked = world.items("applications").into_iter().filter(|it| !it["operation"].is_null());
        asked.map(|it| it["metadata"]["name"].as_str().unwrap().to_owned()).collect::<Vec<_>>()
    };
    let generate = |name| {
        world.patch(
            name,
            &json!({"spec": {"source": source(&image, "1.1.0")}, "status": status("1.1.0", "OutOfSync")}),
        );
    };
    let updated = || world.events().iter().filter(|event| event.ends_with("ImagesUpdated 1.1.0")).count();
    let finish = |name: &str, health: &str| {
        let (operation, time) =
            (world.get(&format!("application/{name}"))["operation"].take(), "2026-01-01T00:00:00Z");
        let mut done = status("1.1.0", "Synced");
        done["operationState"] =
            json!({"phase": "Succeeded", "operation": operation, "startedAt": time, "finishedAt": time});
        done["summary"] = json!({"images": [format!("{image}:1.1.0")]});
        (done["reconciledAt"], done["health"]["status"]) = (time.into(), health.into());
        world.patch(name, &json!({"operation": Value::Null, "status": done}));
    };

    let mut controller = world.controller("");
    controller.settle();
    let held = ["eu", "us"].map(|name| format!("{name} UpdateHeld not-promoted"));
    assert_eq!(world.events(), ["dev ImagesUpdated 1.1.0", &held[0], &held[1]]);
    assert!(syncing().is_empty(), "no spec has the new tag yet");
    generate("dev");
    controller.until("the first step", |_| syncing() == ["dev"]);
    finish("dev", "Progressing");
    controller.stop();

    let mut controller = world.controller("");
    controller.settle();
    assert!(syncing().is_empty() && updated() == 1, "the first step is not healthy yet");
    world.patch("dev", &json!({"status": {"health": {"status": "Healthy"}}}));
    controller.until("the later values", |_| updated() == 3);
    ["eu", "us"].into_iter().for_each(generate);
    controller.until("the second step", |_| !syncing().is_empty());
    controller.settle();
    assert_eq!(syncing(), ["eu"]);
    finish("eu", "Healthy");
    controller.until("the rest of it", |it| it.logged("started a sync").len() == 2);
    assert_eq!(syncing(), ["us"]);
    assert_eq!(world.events().iter().filter(|event| event.ends_with("SyncStarted")).count(), 3);
}
