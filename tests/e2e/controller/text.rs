//! An operator's writer that edits Jsonnet, beside the built-in one.

use std::fs;

use serde_json::json;

use super::fixtures::{Charts, registry};
use super::world::World;
use crate::policies::writers::{JSONNET, MAIN};

#[test]
fn an_edit_of_text_is_committed_beside_one_of_values() {
    let (world, (_registry, image)) = (World::new("jsonnet"), registry(&["1.0.0", "1.1.0"]));
    let charts = Charts::new(&["helm"], &image);
    charts.repository.visit("main").write("apps/text/main.jsonnet", MAIN).publish("main");
    let mut text = charts.application("text", &[("write-back-target", "origin")]);
    text["spec"]["source"]["directory"] = json!({"jsonnet": {"libs": ["lib"]}});
    world.apply([charts.login(), text, charts.application("helm", &[])]);
    fs::write(world.folder.path().join("jsonnet.wasm"), &*JSONNET).unwrap();

    world.controller("--policy=jsonnet=jsonnet.wasm").settle();
    assert_eq!(world.events(), ["helm ImagesUpdated 1.1.0", "text ImagesUpdated 1.1.0"]);
    assert_eq!(
        charts.repository.git(&["show", "main:apps/text/main.jsonnet"]),
        MAIN.replace("1.0.0", "1.1.0")
    );
    assert_eq!(charts.repository.tag("main", "helm"), "1.1.0");
}
