//! When the registry client and the state are set up.

use tagwright_tests::registry::{Access, Artifact, Scripted};

use crate::support::{Run, Scratch, deployment};

/// An `api.yaml` at 1.0.0, and its registry, which has 1.2.0 too.
fn served(annotation: &str) -> (Scratch, Scripted) {
    let (scratch, registry) = (Scratch::new(), Scripted::start(Access::Open));
    for (number, tag) in [(1, "1.0.0"), (2, "1.2.0")] {
        registry.push("shop/api", tag, &Artifact::nth(number));
    }
    let manifest = deployment("api", "1.0.0")
        .replace("registry.example/shop/api", &registry.name("shop/api"))
        .replace("  annotations:\n", &format!("  annotations:\n    {annotation}\n"));
    scratch.write("api.yaml", manifest);
    (scratch, registry)
}

/// The code of the one update, or its status if it has none.
fn outcome(scratch: &Scratch, arguments: &str) -> String {
    let mut command = scratch.command(&format!("{arguments} api.yaml -o json"));
    let plan = Run::of(command.env("NO_PROXY", "*").env("LOGIN", "user:password")).json().unwrap();
    let update = &plan["updates"][0];
    update["code"].as_str().or(update["status"].as_str()).unwrap().to_owned()
}

#[test]
fn a_run_against_a_registry_has_the_users_state_unless_told_otherwise() {
    let (scratch, _registry) = served("");
    let before = scratch.read("api.yaml");
    assert_eq!(outcome(&scratch, "plan --no-state"), "updated");
    assert!(!scratch.path(".state").exists());

    assert_eq!(outcome(&scratch, "apply"), "updated");
    assert!(scratch.path(".state/tagwright").is_dir());
    scratch.write("api.yaml", before);
    assert_eq!([outcome(&scratch, "plan"), outcome(&scratch, "plan --no-state")], ["rolled-back", "updated"]);
}

#[test]
fn state_is_opened_only_when_an_image_needs_it() {
    let (scratch, _registry) = served("");
    assert_eq!(outcome(&scratch, "apply --state api.yaml/state"), "state-unavailable");
    scratch.write("empty.yaml", "").run("apply empty.yaml").exits(0);
    assert!(!scratch.path(".state").exists());
}

#[test]
fn a_manifest_reads_the_environment_only_with_the_flag() {
    let (scratch, _registry) = served("tagwright.dev/api.pull-secret: env:LOGIN");
    let refused = scratch.run("plan api.yaml --no-state").exits(1);
    assert!(refused.stdout.contains("--allow-local-credentials"), "{refused:?}");
    assert_eq!(outcome(&scratch, "plan --no-state --allow-local-credentials"), "updated");
}
