//! What the end-to-end tests share: running the command and other programs.

pub mod argo_cd;
pub mod cases;
pub mod charts;
pub mod cluster;
pub mod daemon;
pub mod git;
pub mod gitea;
pub mod kubelet;
pub mod manual;
pub mod network;
pub mod parity;
pub mod registry;
pub mod scratch;
pub mod service;

use std::path::Path;
use std::process::{Command, Output};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

/// The command under test, which `cargo xtask e2e` names in `TAGWRIGHT_BINARY`. It runs in `folder`,
/// and sees none of the user's logins or state.
pub fn tagwright(folder: &Path) -> Result<Command> {
    let binary = std::env::var_os("TAGWRIGHT_BINARY").context("run these tests with `cargo xtask e2e`")?;
    let mut command = Command::new(binary);
    command
        .current_dir(folder)
        .env("DOCKER_CONFIG", folder.join(".docker"))
        .env("HELM_CONFIG_HOME", folder.join(".helm"))
        .env_remove("HELM_REGISTRY_CONFIG")
        .env_remove("HELM_REPOSITORY_CONFIG")
        .env("XDG_STATE_HOME", folder.join(".state"));
    Ok(command)
}

/// Runs a program to its end, whatever its exit status.
pub fn run(command: &mut Command) -> Result<Output> {
    command.output().with_context(|| format!("cannot start {}", command.get_program().display()))
}

/// The output of a program that must succeed.
pub fn stdout(command: &mut Command) -> Result<String> {
    let output = run(command)?;
    let (out, err) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    ensure!(output.status.success(), "{command:?} ended with {}:\n{out}{err}", output.status);
    Ok(out.into_owned())
}

/// Runs the command with `-o json`, whatever its exit status.
pub fn json(command: &mut Command) -> Result<Value> {
    let output = run(command.args(["-o", "json"]))?;
    serde_json::from_slice(&output.stdout)
        .with_context(|| format!("{command:?} printed no JSON:\n{}", String::from_utf8_lossy(&output.stderr)))
}
