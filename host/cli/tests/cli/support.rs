//! Running the real binary in a folder of its own.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use anyhow::{Context, Result};
use serde_json::Value;
use tempfile::TempDir;
use walkdir::WalkDir;

/// The command, cut off from the user's logins and state. All tests share one cache of compiled policies.
pub(crate) fn tagwright(folder: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tagwright"));
    command
        .current_dir(folder)
        .env("TAGWRIGHT_CACHE", Path::new(env!("CARGO_TARGET_TMPDIR")).join("policy-cache"))
        .env("DOCKER_CONFIG", folder.join(".docker"))
        .env("XDG_STATE_HOME", folder.join(".state"))
        .env_remove("CLICOLOR_FORCE")
        .env_remove("NO_COLOR")
        .stdin(Stdio::null());
    command
}

/// A finished run.
#[derive(Debug)]
pub(crate) struct Run {
    pub(crate) status: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Run {
    pub(crate) fn of(command: &mut Command) -> Self {
        command.output().unwrap().into()
    }

    pub(crate) fn with_input(command: &mut Command, input: &str) -> Self {
        let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = piped.spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        child.wait_with_output().unwrap().into()
    }

    pub(crate) fn json(&self) -> Result<Value> {
        serde_json::from_str(&self.stdout).with_context(|| format!("no JSON on standard output: {self:?}"))
    }

    #[track_caller]
    pub(crate) fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, status, "\n{}{}", self.stdout, self.stderr);
        self
    }
}

impl From<Output> for Run {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            status: output.status.code().unwrap_or(-1),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }
}

/// A temporary working directory.
pub(crate) struct Scratch(TempDir);

impl Scratch {
    pub(crate) fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// With a `tags.yaml` in which 1.2.0 is the best tag of `registry.example/shop/api`.
    pub(crate) fn with_tags() -> Self {
        let scratch = Self::new();
        scratch.write("tags.yaml", "registry.example/shop/api: [1.0.0, 1.1.0, 1.2.0, 2.0.0-rc.1, latest]\n");
        scratch
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
        self
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Every file's text, by name.
    pub(crate) fn snapshot(&self) -> BTreeMap<String, String> {
        let files =
            WalkDir::new(self.0.path()).into_iter().map(Result::unwrap).filter(|e| e.file_type().is_file());
        let entry = |file: walkdir::DirEntry| {
            let name = file.path().strip_prefix(self.0.path()).unwrap().to_str().unwrap().replace('\\', "/");
            (name, String::from_utf8_lossy(&fs::read(file.path()).unwrap()).into_owned())
        };
        files.map(entry).collect()
    }

    /// The command with arguments as a shell would split them.
    pub(crate) fn command(&self, arguments: &str) -> Command {
        let mut command = tagwright(self.0.path());
        command.args(shlex::split(arguments).unwrap());
        command
    }

    pub(crate) fn run(&self, arguments: &str) -> Run {
        Run::of(&mut self.command(arguments))
    }

    pub(crate) fn git(&self, arguments: &str) -> String {
        let mut git = Command::new("git");
        git.env_clear()
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
            .env("GIT_CONFIG_NOSYSTEM", "1");
        git.args(["-c", "user.name=Test", "-c", "user.email=test@git.example"]).current_dir(self.0.path());
        Run::of(git.args(shlex::split(arguments).unwrap())).exits(0).stdout.trim().to_owned()
    }
}

/// A Deployment whose one container runs `registry.example/shop/api` at `tag`, on line 12.
pub(crate) fn deployment(name: &str, tag: &str) -> String {
    format!(
        "apiVersion: apps/v1
kind: Deployment
metadata:
  name: {name}
  annotations:
    tagwright.dev/image-list: api=registry.example/shop/api
spec:
  template:
    spec:
      containers:
        - name: api
          image: registry.example/shop/api:{tag}
"
    )
}
