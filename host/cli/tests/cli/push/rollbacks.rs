//! A revert stands, wherever the next run starts and however the last one ended.

use std::process::Stdio;

use tagwright_tests::git::values;

use super::{PUSH, World, statuses};

fn revert(world: &World) {
    assert_eq!(world.repository.tag("main", "shop"), "1.2.0");
    world.repository.visit("main").write("apps/shop/values.yaml", &values("1.0.0")).publish("main");
}

/// Runs until git calls this hook, which then turns the push down if it still can.
fn kill_at(world: &World, hook: &str) {
    let id = world.scratch.path("id");
    let script = format!(
        "rm hooks/{hook}\nuntil test -s '{0}'; do sleep 0.1; done\nkill -9 $(cat '{0}')\nexit 1",
        id.display()
    );
    world.repository.hook(hook, &script);
    let mut child = world.command(PUSH).stdout(Stdio::null()).spawn().unwrap();
    world.scratch.write("id", child.id().to_string());
    assert_eq!(child.wait().unwrap().code(), None);
}

#[test]
fn history_holds_in_another_folder() {
    let world = World::new(&[("shop", &[])]);
    world.push("", 0);
    revert(&world);
    world.scratch.write("next/apps.yaml", world.scratch.read("apps.yaml"));
    let elsewhere = world.command(&PUSH.replace("apps.yaml", "next/apps.yaml")).output().unwrap();
    assert_eq!(statuses(&serde_json::from_slice(&elsewhere.stdout).unwrap()), ["held rolled-back"]);
}

#[test]
fn a_push_counts_though_its_run_was_killed() {
    let world = World::new(&[("shop", &[])]);
    kill_at(&world, "post-receive");
    revert(&world);
    assert_eq!(statuses(&world.push("", 0)), ["held rolled-back"]);
}

#[test]
fn a_push_that_never_arrived_is_made_again() {
    let world = World::new(&[("shop", &[])]);
    kill_at(&world, "pre-receive");
    assert_eq!(statuses(&world.push("", 0)), ["updated"]);
}
