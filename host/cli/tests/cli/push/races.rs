//! Other writers, and pushes that fail.

use tagwright_tests::git::values;

use super::{PUSH, World, statuses};
use crate::support::Run;

impl World {
    /// While each of the next pushes is being received, `main` moves one commit along the branch `rival`.
    fn race(&self) {
        self.repository.hook(
            "pre-receive",
            "unset GIT_QUARANTINE_PATH\nnext=$(git rev-list --reverse main..rival | head -n 1)\n\
             test -z \"$next\" || git update-ref refs/heads/main \"$next\"",
        );
    }
}

#[test]
fn a_racing_writer_loses_nothing() {
    let world = World::new(&[("a", &[]), ("b", &[]), ("c", &[])]);
    let repository = &world.repository;
    repository.write("apps/a/values.yaml", &(values("1.0.0") + "replicas: 3\n")).publish("rival");
    repository.write("apps/b/values.yaml", &values("1.2.0")).publish("rival");
    world.race();
    let plan = world.push("", 0);

    assert_eq!(statuses(&plan), ["updated", "current", "updated"]);
    assert_eq!(repository.git(&["rev-parse", "main^"]), repository.git(&["rev-parse", "rival"]));
    assert_eq!(repository.git(&["show", "main:apps/a/values.yaml"]), values("1.2.0") + "replicas: 3");
    assert_eq!(plan["patches"].as_array().unwrap().len(), 2);
}

#[test]
fn a_retry_is_not_pushed_once_the_window_has_closed() {
    let world = World::new(&[("shop", &[("window", "09:00-16:00")])]);
    world.repository.publish("rival");
    world
        .repository
        .hook("pre-receive", "unset GIT_QUARANTINE_PATH\nsleep 3\ngit update-ref refs/heads/main rival");
    assert_eq!(statuses(&world.push("--now 2026-06-01T15:59:57Z", 0)), ["held outside-window"]);
    assert_eq!(world.repository.tag("main", "shop"), "1.0.0");
}

#[test]
fn two_runs_at_once_both_land() {
    let world = World::new(&[("a", &[]), ("b", &[])]);
    let manifests = world.scratch.read("apps.yaml");
    let (a, b) = manifests.split_at(manifests.rfind("---").unwrap());
    world.scratch.write("a.yaml", a).write("b.yaml", b);
    std::thread::scope(|scope| {
        for file in ["a.yaml", "b.yaml"] {
            let mut command = world.command(&PUSH.replace("apps.yaml", file));
            scope.spawn(move || Run::of(&mut command).exits(0));
        }
    });
    assert_eq!(["a", "b"].map(|name| world.repository.tag("main", name)), ["1.2.0"; 2]);
    assert_eq!(world.repository.commits("main"), 3);
}

#[test]
fn retries_come_to_an_end() {
    let world = World::new(&[("shop", &[])]);
    (0..9).for_each(|_| world.repository.publish("rival"));
    world.race();
    assert_eq!(statuses(&world.push("", 1)), ["failed push-rejected"]);
    assert_eq!(world.repository.commits("main"), 1 + 8);
}

#[test]
fn a_declined_push_fails_its_updates_alone_and_is_not_remembered() {
    let world = World::new(&[("a", &[]), ("b", &[("git-branch", ":images")])]);
    world.repository.hook("update", "test $1 != refs/heads/main || { echo protected branch; exit 1; }");
    let plan = world.push("", 1);
    assert_eq!(statuses(&plan), ["failed push-rejected", "updated"]);
    assert!(plan["updates"][0]["to"].is_null());
    assert!(plan["diagnostics"][0]["message"].as_str().unwrap().contains("protected branch"), "{plan}");
    assert_eq!(plan["patches"].as_array().unwrap().len(), 1);

    world.repository.hook("update", "true");
    assert_eq!(statuses(&world.push("", 0)), ["updated", "updated"]);
}

#[test]
fn a_push_whose_answer_is_lost_counts() {
    let world = World::new(&[("shop", &[])]);
    // The hook's parent is the `git receive-pack` of this push, which has yet to report.
    world.repository.hook("reference-transaction", "test $1 != committed || kill -9 $PPID");
    assert_eq!(statuses(&world.push("", 0)), ["updated"]);
    assert_eq!(world.repository.commits("main"), 2);
}
