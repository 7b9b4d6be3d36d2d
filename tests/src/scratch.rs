//! Running the real binary in a folder of its own.
#![allow(clippy::unwrap_used, reason = "in a test, a panic is the report")]

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::marker::PhantomData;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use anyhow::{Context, Result};
use serde_json::Value;
use tempfile::TempDir;
use walkdir::WalkDir;

/// Which command is under test, and what it can see.
pub trait Binary {
    /// The command, to run in a folder.
    fn command(folder: &Path) -> Command;
}

/// A finished run.
#[derive(Debug)]
pub struct Run {
    /// The exit status; -1 after a signal.
    pub status: i32,
    /// Standard output.
    pub stdout: String,
    /// Standard error.
    pub stderr: String,
}

impl Run {
    /// Runs a command to its end.
    pub fn of(command: &mut Command) -> Self {
        command.output().unwrap().into()
    }

    /// The same with a text on standard input.
    pub fn with_input(command: &mut Command, input: &str) -> Self {
        let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = piped.spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        child.wait_with_output().unwrap().into()
    }

    /// Standard output as JSON.
    pub fn json(&self) -> Result<Value> {
        serde_json::from_str(&self.stdout).with_context(|| format!("no JSON on standard output: {self:?}"))
    }

    /// Panics on any other status.
    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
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
pub struct Scratch<B>(TempDir, PhantomData<B>);

impl<B: Binary> Default for Scratch<B> {
    fn default() -> Self {
        Self::new()
    }
}

impl<B: Binary> Scratch<B> {
    /// An empty folder.
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap(), PhantomData)
    }

    /// With a `tags.yaml` in which 1.2.0 is the best tag of `registry.example/shop/api`.
    pub fn with_tags() -> Self {
        let scratch = Self::new();
        scratch.write("tags.yaml", "registry.example/shop/api: [1.0.0, 1.1.0, 1.2.0, 2.0.0-rc.1, latest]\n");
        scratch
    }

    /// Where a file is.
    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Writes a file, and the folders above it.
    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
        self
    }

    /// A file's text.
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Every file's text, by name.
    pub fn snapshot(&self) -> BTreeMap<String, String> {
        let files =
            WalkDir::new(self.0.path()).into_iter().map(Result::unwrap).filter(|e| e.file_type().is_file());
        let entry = |file: walkdir::DirEntry| {
            let name = file.path().strip_prefix(self.0.path()).unwrap().to_str().unwrap().replace('\\', "/");
            (name, String::from_utf8_lossy(&fs::read(file.path()).unwrap()).into_owned())
        };
        files.map(entry).collect()
    }

    /// The command with arguments as a shell would split them.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = B::command(self.0.path());
        command.args(shlex::split(arguments).unwrap());
        command
    }

    /// Runs that command.
    pub fn run(&self, arguments: &str) -> Run {
        Run::of(&mut self.command(arguments))
    }

    /// The output of git, without the user's configuration.
    pub fn git(&self, arguments: &str) -> String {
        let mut git = Command::new("git");
        git.env_clear()
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
            .env("GIT_CONFIG_NOSYSTEM", "1");
        git.args(["-c", "user.name=Test", "-c", "user.email=test@git.example"]).current_dir(self.0.path());
        Run::of(git.args(shlex::split(arguments).unwrap())).exits(0).stdout.trim().to_owned()
    }
}
