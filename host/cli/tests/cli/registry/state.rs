//! What one run leaves for the next.

use std::process::Stdio;

use tagwright_tests::registry::{Access, Artifact, Delivery, outcome, pod};

use super::{NEWEST, Stage, outcome_of};
use crate::support::Run;

#[test]
fn a_killed_run_keeps_what_it_fetched() {
    let stage = Stage::with_builds(100);
    stage.registry.after("/blobs/", 60, |reply| reply.delivered(Delivery::Silent));
    let mut child = stage.command("plan --state state").stdout(Stdio::null()).spawn().unwrap();
    let stored = || {
        let cache = rusqlite::Connection::open(stage.scratch.path("state/cache.db")).unwrap();
        cache.query_row("SELECT count(*) FROM builds", [], |row| row.get::<_, usize>(0)).unwrap()
    };
    while stage.registry.count("/blobs/") <= 60 || stored() < 60 {
        assert_eq!(child.try_wait().unwrap(), None);
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    child.kill().unwrap();
    child.wait().unwrap();

    stage.registry.reset();
    assert_eq!(stage.outcome("plan --state state"), "updated b099");
    assert_eq!(stage.registry.count("/blobs/"), 40);
}

#[test]
fn two_runs_share_a_new_folder() {
    let stage = Stage::with_builds(50);
    let start = |_| stage.command("plan").stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    for child in [(); 2].map(start) {
        let run = Run::from(child.wait_with_output().unwrap()).exits(0);
        assert_eq!((outcome(&run.json().unwrap()).as_str(), run.stderr.as_str()), ("updated b049", ""));
    }
}

#[test]
fn an_image_that_claims_to_be_old_waits_from_when_it_appeared() {
    let stage = Stage::new(Access::Open);
    stage.deploy("1.5.0", "min-age=3d");
    assert_eq!(stage.outcome("apply --now 2026-06-01T00:00:00Z"), "current");
    stage.push("1.6.0", &Artifact::of_day(6));
    assert_eq!(stage.outcome("apply --now 2026-06-02T00:00:00Z"), "held too-young");
    assert_eq!(stage.outcome("plan --now 2026-06-02T00:00:00Z --no-state"), "updated 1.6.0");
    assert_eq!(stage.outcome("plan --now 2026-06-05T00:00:01Z"), "updated 1.6.0");

    stage.push("1.6.0", &Artifact::of_day(7));
    assert_eq!(stage.outcome("apply --now 2026-06-06T00:00:00Z"), "held too-young");
}

#[test]
fn a_trial_date_leaves_no_trace() {
    let stage = Stage::new(Access::Open);
    stage.deploy("1.5.0", "min-age=3d");
    assert_eq!(stage.outcome("apply --now 2026-06-01T00:00:00Z"), "current");
    stage.push("1.6.0", &Artifact::of_day(6));
    stage.outcome("plan --now 2026-05-20T00:00:00Z");
    assert_eq!(stage.outcome("apply --now 2026-06-02T00:00:00Z"), "held too-young");
    assert_eq!(stage.outcome("apply --now 2026-06-06T00:00:00Z"), "updated 1.6.0");
}

#[test]
fn only_a_run_that_writes_needs_the_default_state() {
    let stage = Stage::new(Access::Open);
    stage.scratch.write(".state", "a file, where the folder should be");
    let run = Run::of(&mut stage.command("plan")).exits(0);
    assert!(
        run.stderr.contains("went on without it") && outcome(&run.json().unwrap()) == "updated 1.5.0",
        "{run:?}"
    );
    assert_eq!(stage.outcome("apply"), "failed state-unavailable");
}

#[test]
fn the_first_releases_history_counts_in_a_clone() {
    let stage = Stage::empty(Access::Open);
    let pod = pod("registry.example/shop/api", "1.0.0", "").replacen("name: api", "name: shop", 1);
    let history = include_bytes!("../../../../state/tests/released/history.db");
    stage.scratch.write("pod.yaml", pod).write("state/history.db", history);
    stage.scratch.write("tags.yaml", "registry.example/shop/api: [1.0.0, 1.1.0]");
    stage.scratch.git("init --initial-branch main");
    stage.scratch.git("remote add origin https://git.example/ops/env.git");
    assert_eq!(stage.outcome("apply --state state --tags tags.yaml"), "held rolled-back");
}

#[test]
fn a_rollback_is_respected_until_a_higher_tag_comes() {
    let stage = Stage::new(Access::Open);
    assert_eq!(stage.outcome("apply"), "updated 1.5.0");
    stage.deploy("1.4.0", "");
    assert_eq!(stage.outcome("apply"), "held rolled-back");
    stage.push("1.6.0", &Artifact::of_day(6));
    assert_eq!(stage.outcome("apply"), "updated 1.6.0");
}

#[test]
fn a_state_folder_in_a_checkout_moves_with_it() {
    let stage = Stage::new(Access::Open);
    let old = stage.scratch.read("pod.yaml");
    let apply = |checkout: &str, state: &str| {
        stage
            .scratch
            .write(&format!("{checkout}/.git/HEAD"), "")
            .write(&format!("{checkout}/pod.yaml"), &old);
        outcome_of(stage.command(&format!("apply --state {state}")).current_dir(stage.scratch.path(checkout)))
    };
    assert_eq!(apply("first", "state"), "updated 1.5.0");
    std::fs::rename(stage.scratch.path("first"), stage.scratch.path("second")).unwrap();
    assert_eq!(apply("second", "state"), "held rolled-back");

    // Another checkout may be of another branch.
    assert_eq!(apply("third", "../second/state"), "updated 1.5.0");
}

#[test]
fn damage_to_the_cache_warns_and_damage_to_the_history_fails() {
    let stage = Stage::new(Access::Open);
    stage.deploy("1.1.0", NEWEST);
    stage.outcome("plan --state state");

    stage.scratch.write("state/cache.db", "damaged");
    let run = Run::of(&mut stage.command("plan --state state")).exits(0);
    assert!(
        run.stderr.contains("cache-rebuilt") && outcome(&run.json().unwrap()) == "updated 1.5.0",
        "{run:?}"
    );

    stage.scratch.write("state/history.db", "damaged");
    assert_eq!(stage.outcome("apply --state state"), "failed state-damaged");
    assert_eq!(stage.scratch.read("state/history.db"), "damaged");
}
