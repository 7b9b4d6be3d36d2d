//! Edits of text files.

use tagwright_tests::git::{Forge, PASSWORD};

use super::{PUSH, World, statuses};
use crate::support::Run;

fn dockerfile(tag: &str) -> String {
    format!("# renovate: datasource=docker\r\nFROM registry.example/shop/api:{tag} AS build\r\nUSER app")
}

fn push_clone(world: &World, flags: &str) -> Vec<String> {
    let mut command = world.command(&format!("{} {flags}", PUSH.replace("apps.yaml ", "")));
    statuses(&Run::of(command.arg(world.repository.root().join("clone"))).exits(0).json().unwrap())
}

#[test]
fn a_span_is_found_in_the_branch_and_not_in_a_checkout_that_is_behind() {
    let world = World::new(&[]);
    let repository = &world.repository;
    repository.write("Dockerfile", &dockerfile("1.0.0")).publish("main");
    repository.write("Dockerfile", &format!("# é\r\n{}", dockerfile("1.0.0"))).publish("main");
    repository.in_clone(&["reset", "--hard", "HEAD^"]);

    assert_eq!(push_clone(&world, "--all"), ["updated"]);
    assert_eq!(repository.git(&["show", "main:Dockerfile"]), format!("# é\r\n{}", dockerfile("1.2.0")));
    assert_eq!(push_clone(&world, "--all"), ["current"]);
}

#[test]
fn a_pull_request_has_the_edit() {
    let world = World::new(&[]);
    let (repository, forge) = (&world.repository, Forge::start(&world.repository));
    let config =
        "apiVersion: tagwright.dev/v1\nkind: Config\nrules: [{match: {name: '*'}, pullRequest: github}]";
    repository.write("tagwright.yaml", config).write("Dockerfile", &dockerfile("1.0.0")).publish("main");
    repository.in_clone(&["remote", "set-url", "origin", &forge.url()]);
    world.scratch.write("secrets.yaml", forge.secret(PASSWORD));

    assert_eq!(push_clone(&world, "--git-secrets secrets.yaml"), ["updated"]);
    let (head, body) = forge.requests(|all| (all[0].head.clone(), all[0].body.clone()));
    assert!(body.contains("`1.0.0` to `1.2.0`") && body.contains("`Dockerfile`"), "{body}");
    let shown = ["main", &head].map(|branch| repository.git(&["show", &format!("{branch}:Dockerfile")]));
    assert_eq!(shown, ["1.0.0", "1.2.0"].map(dockerfile));
}
