//! Finding and running other programs.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

/// A program in a folder, if it is there.
pub(crate) fn find_in(folder: &Path, program: &str) -> Option<PathBuf> {
    Some(folder.join(format!("{program}{}", std::env::consts::EXE_SUFFIX))).filter(|file| file.is_file())
}

/// The folders of `PATH`.
pub(crate) fn search_path() -> Vec<PathBuf> {
    std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).collect()
}

/// Whether a program is on `PATH`.
pub(crate) fn exists(program: &str) -> bool {
    search_path().iter().any(|folder| find_in(folder, program).is_some())
}

/// The cargo that runs this task, in the workspace's root.
pub(crate) fn cargo() -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(tagwright_components::root());
    // `cargo run` set these for this program, and some build scripts run again when they change.
    for (name, _) in std::env::vars_os() {
        if ["CARGO_PKG_", "CARGO_MANIFEST_"].iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
            cargo.env_remove(name);
        }
    }
    cargo
}

/// Runs a program that must succeed, showing all that it prints.
pub(crate) fn run(command: &mut Command) -> Result<()> {
    stdout(command.stdout(Stdio::inherit())).map(drop)
}

/// Runs a program that must succeed, showing its errors and returning its output.
pub(crate) fn stdout(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output =
        command.stderr(Stdio::inherit()).output().with_context(|| format!("cannot start {program}"))?;
    ensure!(output.status.success(), "{program} ended with {}", output.status);
    Ok(String::from_utf8(output.stdout)?)
}
