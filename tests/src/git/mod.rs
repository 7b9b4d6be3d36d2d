//! Real bare repositories, and a forge on loopback that serves them.
#![allow(clippy::expect_used, reason = "a panic fails the test")]

mod api;
mod server;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

pub use api::Request;
pub use server::{Forge, PASSWORD};
use tempfile::TempDir;

/// Cuts a program off from the git configuration of the user and the system.
pub fn isolate(command: &mut Command) -> &mut Command {
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("GIT_")) {
        command.env_remove(name);
    }
    command.env("GIT_CONFIG_NOSYSTEM", "1").env("GIT_CONFIG_GLOBAL", "/dev/null").env("no_proxy", "127.0.0.1")
}

/// What git prints in a folder, without the last line break.
pub fn git(folder: &Path, arguments: &[&str]) -> String {
    let mut git = Command::new("git");
    isolate(&mut git).current_dir(folder).args(["-c", "user.name=Test", "-c", "user.email=test@git.example"]);
    crate::stdout(git.args(arguments)).expect("git succeeds").trim_end().to_owned()
}

/// An Application whose image goes to `apps/NAME/values.yaml` on `main`. `settings` are by annotation key.
pub fn application(name: &str, url: &str, settings: &[(&str, &str)]) -> String {
    let mut all = std::collections::BTreeMap::from([
        ("image-list", "api=registry.example/shop/api"),
        ("write-back-method", "git"),
        ("write-back-target", "helmvalues"),
    ]);
    all.extend(settings.iter().copied());
    let annotations: String =
        all.iter().map(|(key, value)| format!("    tagwright.dev/{key}: {value:?}\n")).collect();
    format!(
        "---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: {name}
  namespace: argocd
  annotations:
{annotations}spec:
  source:
    repoURL: {url}
    path: apps/{name}
    targetRevision: main
"
    )
}

/// The `values.yaml` of an [`application`].
pub fn values(tag: &str) -> String {
    format!("image:\n  repository: registry.example/shop/api\n  tag: {tag} # kept\n")
}

/// A bare repository `ops/env.git` whose default branch is `main`, and a person's clone of it.
pub struct Repository(TempDir);

impl Repository {
    /// With one commit, which has a chart at the tag 1.0.0 for each [`application`].
    pub fn with_charts(names: &[impl AsRef<str>]) -> Self {
        let repository = Self(tempfile::tempdir().expect("a temporary folder"));
        git(repository.root(), &["init", "--quiet", "--bare", "--initial-branch=main", "ops/env.git"]);
        git(repository.root(), &["init", "--quiet", "--initial-branch=main", "clone"]);
        repository.in_clone(&["remote", "add", "origin", &repository.url()]);
        for name in names.iter().map(AsRef::as_ref) {
            repository
                .write(&format!("apps/{name}/Chart.yaml"), "apiVersion: v2\nname: api\nversion: 0.1.0\n");
            repository.write(&format!("apps/{name}/values.yaml"), &values("1.0.0"));
        }
        repository.publish("main");
        repository
    }

    /// The folder that holds `ops/env.git` and `clone`.
    pub fn root(&self) -> &Path {
        self.0.path()
    }

    /// The bare repository.
    pub fn bare(&self) -> PathBuf {
        self.root().join("ops/env.git")
    }

    /// Its `file://` URL.
    pub fn url(&self) -> String {
        format!("file://{}", self.bare().display())
    }

    /// Runs git in the bare repository.
    pub fn git(&self, arguments: &[&str]) -> String {
        git(&self.bare(), arguments)
    }

    /// Runs git in the clone.
    pub fn in_clone(&self, arguments: &[&str]) -> String {
        git(&self.root().join("clone"), arguments)
    }

    /// Writes a file in the clone.
    pub fn write(&self, name: &str, text: &str) -> &Self {
        let path = self.root().join("clone").join(name);
        fs::create_dir_all(path.parent().expect("a folder"))
            .and_then(|()| fs::write(path, text))
            .expect("a write");
        self
    }

    /// Commits all that is in the clone, and pushes it to a branch.
    pub fn publish(&self, branch: &str) {
        self.in_clone(&["add", "--all"]);
        self.in_clone(&["commit", "--quiet", "--allow-empty", "--message=By hand"]);
        self.in_clone(&["push", "--quiet", "--set-upstream", "origin", &format!("HEAD:refs/heads/{branch}")]);
    }

    /// Makes the clone show a branch as it is now.
    pub fn visit(&self, branch: &str) -> &Self {
        self.in_clone(&["fetch", "--quiet", "origin"]);
        self.in_clone(&["checkout", "--quiet", "-B", branch, &format!("origin/{branch}")]);
        self
    }

    /// The tag in the values of an [`application`].
    pub fn tag(&self, branch: &str, name: &str) -> String {
        let text = self.git(&["show", &format!("{branch}:apps/{name}/values.yaml")]);
        text.split_whitespace().skip_while(|word| *word != "tag:").nth(1).expect("a tag").to_owned()
    }

    /// How many commits a branch has.
    pub fn commits(&self, branch: &str) -> usize {
        self.git(&["rev-list", branch]).lines().count()
    }

    /// Installs a shell script as a hook of the bare repository.
    #[cfg(unix)]
    pub fn hook(&self, name: &str, script: &str) {
        use std::os::unix::fs::PermissionsExt;
        let path = self.bare().join("hooks").join(name);
        fs::create_dir_all(self.bare().join("hooks"))
            .and_then(|()| fs::write(&path, format!("#!/bin/sh\n{script}\n")))
            .and_then(|()| fs::set_permissions(path, fs::Permissions::from_mode(0o755)))
            .expect("a hook");
    }
}
