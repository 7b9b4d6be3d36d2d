//! Inputs that change too.

use std::fs;

use tagwright_tests::git::application;
use tagwright_tests::registry::pod;

use super::{PUSH, Settings, World, statuses};
use crate::support::{self, Run, deployment};

const IN_APPLICATION: &[(&str, &str)] = &[("write-back-method", "argocd"), ("write-back-target", "")];

/// Applies the clone's folder `argo`.
fn push_clone(world: &World, status: i32) -> Vec<String> {
    let mut command = world.command(&PUSH.replace("apps.yaml ", ""));
    statuses(&Run::of(command.arg(world.repository.root().join("clone/argo"))).exits(status).json().unwrap())
}

#[test]
fn an_application_in_the_repository_shares_the_commit() {
    let world = World::new(&[("a", &[]), ("b", &[])]);
    let (repository, url) = (&world.repository, world.repository.url());
    repository.write("argo/a.yaml", &application("a", &url, IN_APPLICATION));
    repository.write("argo/b.yaml", &application("b", &url, &[])).publish("main");

    assert_eq!(push_clone(&world, 0), ["updated", "updated"]);
    assert_eq!(repository.git(&["diff", "--name-only", "main^", "main"]), "apps/b/values.yaml\nargo/a.yaml");
    assert_eq!(repository.in_clone(&["status", "--porcelain"]), "");

    // The clone is now behind.
    assert_eq!(push_clone(&world, 0), ["current", "current"]);
    assert_eq!(repository.commits("main"), 3);
}

#[test]
fn work_that_was_not_pushed_is_not_pushed() {
    let world = World::new(&[]);
    let repository = &world.repository;
    repository.write("argo/api.yaml", &deployment("api", "1.0.0")).publish("main");
    repository.write("argo/api.yaml", &(deployment("api", "1.0.0") + "# draft\n"));

    assert_eq!(push_clone(&world, 0), ["updated"]);
    let text = fs::read_to_string(repository.root().join("clone/argo/api.yaml")).unwrap();
    assert_eq!((text, repository.commits("main")), (deployment("api", "1.2.0") + "# draft\n", 2));
}

fn follower() -> String {
    pod("registry.example/shop/api", "1.0.0", "after=staging")
}

#[test]
fn a_checkout_that_is_behind_promotes_what_the_branch_has() {
    let world = World::new(&[]);
    let repository = &world.repository;
    repository.write("argo/prod.yaml", &follower());
    repository.write("argo/staging.yaml", &deployment("staging", "1.0.0")).publish("main");
    assert_eq!(push_clone(&world, 0), ["held not-promoted", "updated"]);
    assert_eq!(push_clone(&world, 0), ["updated", "current"]);
}

#[test]
fn nothing_is_promoted_from_work_that_was_not_pushed() {
    let world = World::new(&[]);
    let (repository, stage) =
        (&world.repository, |tag| support::pod("staging", &format!("registry.example/shop/api:{tag}")));
    repository
        .write("argo/prod.yaml", &follower())
        .write("argo/staging.yaml", &stage("1.0.0"))
        .publish("main");
    repository.write("argo/staging.yaml", &stage("1.2.0"));
    assert_eq!(push_clone(&world, 0), ["held not-promoted"]);
}

#[test]
fn the_config_is_that_of_the_branch() {
    let world = World::new(&[]);
    let (repository, config) =
        (&world.repository, "apiVersion: tagwright.dev/v1\nkind: Config\nrules:\n  - match: {type: image}\n");
    repository.write("argo/api.yaml", &support::pod("api", "registry.example/shop/api:1.0.0"));
    repository.write("tagwright.yaml", config).publish("main");
    repository.write("tagwright.yaml", &format!("{config}    approved: none\n")).publish("main");
    repository.in_clone(&["reset", "--hard", "HEAD^"]);
    assert_eq!(push_clone(&world, 0), ["held awaiting-approval"]);
}

#[test]
fn nothing_is_pushed_past_a_gate_in_a_file_that_the_checkout_lacks() {
    let world = World::new(&[]);
    let repository = &world.repository;
    repository.write("argo/api.yaml", &deployment("api", "1.0.0")).publish("main");
    repository.write("argo/prod.yaml", &follower()).publish("main");
    repository.in_clone(&["reset", "--hard", "HEAD^"]);
    let mut command = world.command(&PUSH.replace("apps.yaml ", ""));
    let run = Run::of(command.arg(repository.root().join("clone/argo"))).exits(2);
    assert!(run.stderr.contains("argo/prod.yaml has gates"), "{run:?}");
    assert_eq!(repository.commits("main"), 3);
}

#[test]
fn an_input_outside_any_repository_is_edited_here() {
    let world = World::new(&[("a", IN_APPLICATION), ("b", &[])]);
    let run = Run::of(&mut world.command("apply --push apps.yaml --tags tags.yaml")).exits(0);
    assert!(run.stdout.contains("Edited apps.yaml here, and did not push it."), "{run:?}");
    assert!(run.stdout.contains(&format!(" to main of {}.", world.repository.url())), "{run:?}");
    assert!(world.scratch.read("apps.yaml").contains("value: 1.2.0"));
    assert_eq!(["a", "b"].map(|name| world.repository.tag("main", name)), ["1.0.0", "1.2.0"]);
}

#[test]
fn a_review_is_never_skipped_by_a_local_edit() {
    let world = World::new(&[("shop", &[IN_APPLICATION, &[("pull-request", "github")]].concat())]);
    let before = world.scratch.read("apps.yaml");
    assert_eq!(statuses(&world.push("", 1)), ["refused unsupported-setting"]);
    assert_eq!(world.scratch.read("apps.yaml"), before);
}

#[test]
fn an_input_that_changes_meanwhile_fails_alone() {
    let world = World::new(&[("a", IN_APPLICATION), ("b", &[])]);
    world
        .repository
        .hook("post-receive", &format!("echo '# new' >> '{}'", world.scratch.path("apps.yaml").display()));
    let plan = world.push("", 1);
    assert_eq!(statuses(&plan), ["failed write-failed", "updated"]);
    assert_eq!(plan["patches"].as_array().unwrap().len(), 1);
}

#[test]
fn a_checkouts_remote_is_read_as_git_reads_it() {
    for (key, value, commits) in [("url", "../ops/env.git", 3), ("pushurl", "switched-off", 2)] {
        let world = World::new(&[]);
        world.repository.write("argo/api.yaml", &deployment("api", "1.0.0")).publish("main");
        world.repository.in_clone(&["config", &format!("remote.origin.{key}"), value]);
        assert_eq!(push_clone(&world, 0), ["updated"]);
        assert_eq!(world.repository.commits("main"), commits, "{key}");
    }
}

/// Pushes 1.2.0 to `images`, and then allows 2.0.0 on the base alone.
fn with_an_old_rule_on_the_branch(settings: Settings) -> World {
    let world = World::new(&[("shop", &[])]);
    world.offer("2.0.0");
    let constrain = |constraint| {
        let settings = [settings, &[("git-branch", ":images"), ("constraint", constraint)]].concat();
        let manifest = application("shop", &world.repository.url(), &settings);
        world.repository.write("argo/shop.yaml", &manifest).publish("main");
    };
    constrain("1.x");
    assert_eq!(push_clone(&world, 0), ["updated"]);
    constrain("2.x");
    world
}

#[test]
fn a_push_branch_is_planned_by_the_rules_of_the_base() {
    let world = with_an_old_rule_on_the_branch(&[]);
    assert_eq!(push_clone(&world, 0), ["updated"]);
    assert_eq!(world.repository.tag("images", "shop"), "2.0.0");
}

#[test]
fn a_tag_that_the_push_branch_would_not_get_is_not_reported() {
    let world = with_an_old_rule_on_the_branch(IN_APPLICATION);
    assert_eq!(push_clone(&world, 1), ["failed commit-failed"]);
}
