//! Which branch takes a commit.

use super::{World, statuses};
use crate::support::Run;

#[test]
fn a_tag_takes_no_write() {
    let world = World::new(&[("shop", &[])]);
    world.repository.git(&["tag", "--message=Release", "v1", "main"]);
    world.replace("targetRevision: main", "targetRevision: v1");
    let planned = Run::of(&mut world.command("plan --fetch apps.yaml --tags tags.yaml -o json")).exits(1);
    for plan in [planned.json().unwrap(), world.push("", 1)] {
        assert_eq!(statuses(&plan), ["refused target-not-read"]);
        assert!(plan["patches"].as_array().unwrap().is_empty());
    }
    assert_eq!(world.repository.git(&["branch", "--format=%(refname:short)"]), "main");
}

#[test]
fn a_base_that_is_not_the_default_branch_is_refused_for_head() {
    let world = World::new(&[("a", &[("git-branch", "other")]), ("b", &[])]);
    world.repository.publish("other");
    world.replace("targetRevision: main", "targetRevision: HEAD");
    assert_eq!(statuses(&world.push("", 1)), ["refused target-not-read", "updated"]);
    assert_eq!(["a", "b"].map(|name| world.repository.tag("main", name)), ["1.0.0", "1.2.0"]);
}

#[test]
fn an_indirect_write_goes_to_the_named_repository() {
    let other = World::new(&[("shop", &[])]);
    let world = World::new(&[("shop", &[("git-repository", &other.repository.url()), ("indirect", "true")])]);
    world.push("", 0);
    assert_eq!([&world, &other].map(|it| it.repository.tag("main", "shop")), ["1.0.0", "1.2.0"]);
}

#[test]
fn a_push_branch_is_named_by_its_template() {
    let world =
        World::new(&[("shop", &[("git-branch", "main:up{{range .Images}}-{{.Alias}}-{{.NewTag}}{{end}}")])]);
    assert_eq!(world.push("", 0)["deliveries"][0]["pushed"], true);
    assert_eq!(
        ["main", "up-api-1.2.0"].map(|branch| world.repository.tag(branch, "shop")),
        ["1.0.0", "1.2.0"]
    );

    let again = world.push("", 0);
    assert_eq!(
        (statuses(&again), &again["deliveries"][0]["pushed"]),
        (vec!["updated".into()], &false.into())
    );
    assert_eq!(world.repository.commits("up-api-1.2.0"), 2);
}

#[test]
fn a_push_branch_keeps_what_others_put_there() {
    let world = World::new(&[("shop", &[("git-branch", ":images")])]);
    world.push("", 0);
    let edited = tagwright_tests::git::values("1.2.0") + "replicas: 3\n";
    world.repository.visit("images").write("apps/shop/values.yaml", &edited).publish("images");
    assert_eq!(world.push("", 0)["deliveries"][0]["pushed"], false);

    world.offer("1.3.0");
    world.push("", 0);
    let text = world.repository.git(&["show", "images:apps/shop/values.yaml"]);
    assert_eq!(
        (text.as_str(), world.repository.commits("images")),
        (edited.replace("1.2.0", "1.3.0").trim_end(), 4)
    );
}

#[test]
fn a_push_branch_that_was_merged_and_reverted_waits_for_nothing() {
    for how in ["--ff-only", "--no-ff"] {
        let world = World::new(&[("a", &[("git-branch", ":images")])]);
        let (_forge, repository, login) = (world.host(), &world.repository, "--git-secrets secrets.yaml");
        world.push(login, 0);
        if how == "--no-ff" {
            repository.publish("main");
        }
        assert_eq!(statuses(&world.push(login, 0)), ["updated"]);

        repository.visit("main").in_clone(&["merge", how, "--no-edit", "origin/images"]);
        repository.publish("main");
        assert_eq!(statuses(&world.push(login, 0)), ["current"]);

        repository.write("apps/a/values.yaml", &tagwright_tests::git::values("1.0.0")).publish("main");
        let plan = world.push(login, 1);
        assert_eq!(statuses(&plan), ["failed commit-failed"], "{how}");
        assert_eq!(plan["updates"][0]["reason"], "images was merged into main, where its change was undone");

        repository.visit("main").publish("images");
        assert_eq!(statuses(&world.push(login, 0)), ["updated"]);
        assert_eq!(["main", "images"].map(|branch| repository.tag(branch, "a")), ["1.0.0", "1.2.0"]);
    }
}

#[test]
fn commits_from_one_file_hold_only_their_own_changes() {
    let world = World::new(&[
        ("a", &[("helm.image-tag", "a.tag")]),
        ("b", &[("helm.image-tag", "b.tag"), ("git-branch", ":images")]),
    ]);
    world.replace("path: apps/b", "path: apps/a");
    let file = |a, b| {
        format!(
            "a: {{repository: registry.example/shop/api, tag: {a}}}\nb: {{repository: registry.example/shop/api, tag: {b}}}"
        )
    };
    world.repository.write("apps/a/values.yaml", &file("1.0.0", "1.0.0")).publish("main");
    assert_eq!(statuses(&world.push("", 0)), ["updated", "updated"]);
    let shown = |branch| world.repository.git(&["show", &format!("{branch}:apps/a/values.yaml")]);
    assert_eq!([shown("main"), shown("images")], [file("1.2.0", "1.0.0"), file("1.0.0", "1.2.0")]);
}

#[test]
fn a_shared_value_cannot_skip_anothers_branch() {
    let world = World::new(&[("a", &[]), ("b", &[("git-branch", ":images")])]);
    world.replace("path: apps/b", "path: apps/a");
    assert_eq!(statuses(&world.push("", 1)), ["refused conflicting-updates"; 2]);
    assert_eq!(world.repository.commits("--all"), 1);
}

#[test]
fn a_push_branch_that_lacks_a_chart_is_blamed() {
    let world = World::new(&[("a", &[("git-branch", ":images")]), ("b", &[("git-branch", ":images")])]);
    world.repository.in_clone(&["rm", "-r", "apps/b"]);
    world.repository.publish("images");
    let plan = world.push("", 1);
    assert_eq!(statuses(&plan), ["updated", "failed commit-failed"]);
    assert!(plan["updates"][1]["reason"].as_str().unwrap().starts_with("on images, "), "{plan}");
}
