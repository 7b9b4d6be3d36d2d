//! The command against a scripted registry: faults, request counts, logins and state.

mod faults;
mod logins;
mod requests;
mod signatures;
mod state;

use std::process::Command;

use tagwright_tests::registry::{Access, Artifact, Scripted, outcome, pod};

use crate::support::{Run, Scratch};

const NEWEST: &str = "update-strategy=newest-build";

/// A registry with the repository `api`, and a folder whose `pod.yaml` uses it.
struct Stage {
    registry: Scripted,
    scratch: Scratch,
}

impl Stage {
    fn empty(access: Access) -> Self {
        Self { registry: Scripted::start(access), scratch: Scratch::new() }
    }

    /// With 1.1.0 to 1.5.0, built in that order, on pages of two.
    fn new(access: Access) -> Self {
        let stage = Self::empty(access);
        stage.registry.set_page_size(2);
        (1..=5).for_each(|n| drop(stage.push(&format!("1.{n}.0"), &Artifact::of_day(n))));
        stage.deploy("1.1.0", "");
        stage
    }

    /// With tags from `b000`, built in that order, on pages of 100.
    fn with_builds(count: usize) -> Self {
        let stage = Self::empty(Access::AnonymousToken);
        stage.registry.set_page_size(100);
        (0..count).for_each(|n| drop(stage.push(&format!("b{n:03}"), &Artifact::nth(n))));
        stage.deploy("b010", NEWEST);
        stage
    }

    fn push(&self, tag: &str, artifact: &Artifact) -> String {
        self.registry.push("api", tag, artifact)
    }

    fn deploy(&self, current: &str, settings: &str) {
        self.scratch.write("pod.yaml", pod(&self.registry.name("api"), current, settings));
    }

    /// Writes a `registries.conf` that has the registry, with these further keys.
    fn configure(&self, keys: &str) {
        let host = self.registry.host();
        let text = format!("registries: [{{name: own, prefix: '{host}', api_url: 'http://{host}', {keys}}}]");
        self.scratch.write("registries.conf", text);
    }

    /// `plan` or `apply`, and any flags.
    fn command(&self, arguments: &str) -> Command {
        self.scratch.command(&format!("{arguments} pod.yaml -o json"))
    }

    fn outcome(&self, arguments: &str) -> String {
        outcome_of(&mut self.command(arguments))
    }
}

/// Also checks the exit status, and that no secret is shown.
#[track_caller]
fn outcome_of(command: &mut Command) -> String {
    let run = Run::of(command);
    assert!(["hunter2", "secret-token"].iter().all(|secret| !format!("{run:?}").contains(secret)), "{run:?}");
    let outcome = outcome(&run.json().unwrap());
    run.exits(i32::from(outcome.contains("failed") || outcome.contains("refused")));
    outcome
}
