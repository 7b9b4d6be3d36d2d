//! `apply --push` and `plan --fetch`, against real git.

mod automations;
mod automerge;
mod branches;
mod commits;
mod groups;
mod inputs;
mod logins;
mod races;
mod requests;
mod rollbacks;
mod text;

use std::process::Command;

use serde_json::Value;
use tagwright_tests::git::{Forge, PASSWORD, Repository, application, isolate};

use crate::support::{Run, Scratch};

const PUSH: &str = "apply --push apps.yaml --tags tags.yaml --state state -o json";

type Settings<'a> = &'a [(&'a str, &'a str)];

struct World {
    repository: Repository,
    scratch: Scratch,
}

impl World {
    /// A chart for each Application, and those in `apps.yaml`.
    fn new(applications: &[(&str, Settings)]) -> Self {
        let names: Vec<_> = applications.iter().map(|(name, _)| *name).collect();
        let world = Self { repository: Repository::with_charts(&names), scratch: Scratch::with_tags() };
        let url = world.repository.url();
        let manifests: String =
            applications.iter().map(|(name, settings)| application(name, &url, settings)).collect();
        world.scratch.write("apps.yaml", manifests);
        world
    }

    /// Moves the Applications to a forge, and puts its login in `secrets.yaml`.
    fn host(&self) -> Forge {
        let forge = Forge::start(&self.repository);
        self.replace(&self.repository.url(), &forge.url());
        self.scratch.write("secrets.yaml", forge.secret(PASSWORD));
        forge
    }

    /// Edits `apps.yaml`.
    fn replace(&self, old: &str, new: &str) {
        let manifests = self.scratch.read("apps.yaml");
        assert!(manifests.contains(old), "{old}");
        self.scratch.write("apps.yaml", manifests.replace(old, new));
    }

    fn offer(&self, tag: &str) {
        self.scratch.write("tags.yaml", format!("registry.example/shop/api: [1.0.0, 1.2.0, {tag}]\n"));
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = self.scratch.command(arguments);
        isolate(&mut command).env("GIT_CONFIG_GLOBAL", self.scratch.path("gitconfig"));
        command
    }

    #[track_caller]
    fn push(&self, flags: &str, status: i32) -> Value {
        Run::of(&mut self.command(&format!("{PUSH} {flags}"))).exits(status).json().unwrap()
    }
}

/// Each update as `STATUS` or `STATUS CODE`.
fn statuses(plan: &Value) -> Vec<String> {
    let status =
        |update: &Value| ["status", "code"].map(|key| update[key].as_str().unwrap_or_default()).join(" ");
    plan["updates"].as_array().unwrap().iter().map(|update| status(update).trim().to_owned()).collect()
}
