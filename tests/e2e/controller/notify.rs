//! `--notify`.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use tagwright_tests::registry::{Access, Artifact, Reply, Scripted};

use super::fixtures::{application, registry};
use super::world::World;

#[test]
fn each_update_and_refusal_is_sent_once_and_no_update_waits_for_that() {
    let (world, (registry, image)) = (World::new("notify"), registry(&["1.0.0", "1.1.0"]));
    let (receiver, is_up, taken) = (
        Scripted::start(Access::Open),
        Arc::new(AtomicBool::new(false)),
        Arc::<Mutex<Vec<Value>>>::default(),
    );
    let (shared_is_up, shared) = (Arc::clone(&is_up), Arc::clone(&taken));
    receiver.script(move |request, _| match shared_is_up.load(Ordering::Relaxed) {
        true => {
            shared.lock().unwrap().push(serde_json::from_str(&request.body).unwrap());
            Reply::new(200)
        }
        false => Reply::new(503),
    });
    let flag = format!("--notify=http://{}/hooks/hunter2", receiver.host());
    let broken = application("broken", &image, &[("min-age", "soon")]);
    world.apply([
        application("shop", &image, &[]),
        broken,
        application("paused", &image, &[("paused", "true")]),
    ]);

    let mut controller = world.controller(&flag);
    controller.settle();
    assert_eq!(world.tag("shop"), "1.1.0");
    is_up.store(true, Ordering::Relaxed);
    controller.until("both messages", |it| it.metric("tagwright_notifications_total") == 2);
    controller.stop();
    assert!(!controller.daemon.log().contains("hunter2"));
    let gist = |it: &Value| json!([it["event"], it["resource"]["name"], it["to"], it["code"]]);
    let want =
        [json!(["updated", "shop", "1.1.0", null]), json!(["refused", "broken", null, "invalid-rule"])];
    assert_eq!(Vec::from_iter(taken.lock().unwrap().drain(..).map(|it| gist(&it))), want);

    registry.push("api", "1.2.0", &Artifact::nth(2));
    let mut controller = world.controller(&format!("{flag} --notify-format=slack"));
    controller.settle();
    controller.stop();
    let [message] = &taken.lock().unwrap()[..] else { panic!("the refusal was told again") };
    assert!(
        message["text"]
            .as_str()
            .unwrap()
            .starts_with("Application notify/shop, updated: api: updated from 1.1.0 to 1.2.0")
    );
}
