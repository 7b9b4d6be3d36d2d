//! `cargo xtask e2e`: provides real programs, and runs the tests that need them.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::compiler::Compiler;
use crate::{process, programs};

/// The arguments go to the test harness: a filter, `--nocapture`.
pub(crate) fn run(arguments: &[String]) -> Result<()> {
    let path = programs::path_with(|_| true)?;
    let binary = build_command()?;
    let mut tests = cargo("test");
    Compiler::find()?.lend(&mut tests);
    tests.env(programs::HELM_3_VARIABLE, programs::helm_3()?);
    tests.arg("--").args(arguments.iter().filter(|argument| *argument != "--"));
    process::run(tests.env("TAGWRIGHT_BINARY", binary).env("PATH", std::env::join_paths(path)?))
}

fn build_command() -> Result<PathBuf> {
    let options = ["--bin=tagwright", "--message-format=json-render-diagnostics"];
    let messages = process::stdout(cargo("build").args(options))?;
    let messages = messages.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    messages
        .filter(|message| message["target"]["name"] == "tagwright")
        .find_map(|message| message["executable"].as_str().map(PathBuf::from))
        .context("cargo built no `tagwright`")
}

/// Cargo chooses features by the packages selected and by whether a test is among the targets. With no
/// `--package` and with `--test` they are those of plain `cargo test`, so nothing is built twice.
fn cargo(subcommand: &str) -> Command {
    let mut cargo = process::cargo();
    cargo.args([subcommand, "--test=e2e"]);
    cargo
}
