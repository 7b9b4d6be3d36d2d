//! A group whose images go to several branches.

use tagwright_tests::git::values;

use super::{World, statuses};

/// `api` goes to `api_branch`, and `job` and the Application `other` to `main`.
fn grouped(api_branch: &str) -> World {
    let list = ("image-list", "api=registry.example/shop/api, job=registry.example/shop/job");
    let world =
        World::new(&[("shop", &[list, ("group", "all"), ("api.git-branch", api_branch)]), ("other", &[])]);
    let both = values("1.0.0") + "job: {repository: registry.example/shop/job, tag: 1.0.0}\n";
    world.repository.write("apps/shop/values.yaml", &both).publish("main");
    world
        .scratch
        .write("tags.yaml", "{registry.example/shop/api: [1.2.0], registry.example/shop/job: [1.2.0]}");
    world
}

fn changed_on_main(world: &World) -> String {
    world.repository.git(&["diff", "--name-only", "main^", "main"])
}

#[test]
fn a_bad_branch_name_holds_its_group() {
    let world = grouped(":--delete");
    assert_eq!(statuses(&world.push("", 1)), ["refused invalid-rule", "held group-incomplete", "updated"]);
    assert_eq!(changed_on_main(&world), "apps/other/values.yaml");
}

#[test]
fn a_push_that_fails_holds_the_rest_of_its_group() {
    let world = grouped(":images");
    world.repository.hook("update", "test $1 != refs/heads/images");
    assert_eq!(statuses(&world.push("", 1)), ["failed push-rejected", "held group-incomplete", "updated"]);
    assert_eq!(changed_on_main(&world), "apps/other/values.yaml");
}

#[test]
fn a_group_that_is_left_split_says_so_and_the_next_run_mends_it() {
    let world = grouped(":images");
    world.repository.hook("update", "test $1 != refs/heads/main");
    let plan = world.push("", 1);
    assert_eq!(statuses(&plan), ["updated", "failed push-rejected", "failed push-rejected"]);
    let says_so = |index: usize| {
        let reason = plan["updates"][index]["reason"].as_str().unwrap();
        reason.ends_with("; the group `all` is split, since `api` went ahead")
    };
    assert_eq!([says_so(1), says_so(2)], [true, false], "{plan}");

    world.repository.hook("update", "true");
    assert_eq!(statuses(&world.push("", 0)), ["updated"; 3]);
}
