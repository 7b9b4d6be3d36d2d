//! Installs programs under `target/tools`, without touching the system.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use crate::process;

/// Where the tool with this name is, or would be, installed.
pub(crate) fn prefix(name: &str) -> PathBuf {
    tagwright_components::root().join("target/tools").join(name)
}

/// Installs packages of conda-forge, each written `NAME=VERSION`.
pub(crate) fn conda(prefix: &Path, packages: &[&str]) -> Result<()> {
    ensure!(process::exists("micromamba"), "micromamba is not on PATH");
    install(prefix, &packages.join(" "), || {
        let options =
            ["create", "--yes", "--quiet", "--override-channels", "--channel=conda-forge", "--prefix"];
        process::run(Command::new("micromamba").args(options).arg(prefix).args(packages))
    })
}

/// Unpacks a Debian package. Its service is never started.
pub(crate) fn debian(prefix: &Path, package: &str) -> Result<()> {
    ensure!(process::exists("apt-get"), "apt-get is not on PATH");
    install(prefix, package, || {
        std::fs::create_dir_all(prefix)?;
        process::run(Command::new("apt-get").args(["download", "-qq", package]).current_dir(prefix))?;
        for entry in std::fs::read_dir(prefix)?.collect::<Result<Vec<_>, _>>()? {
            process::run(Command::new("dpkg").arg("-x").arg(entry.path()).arg(prefix))?;
            std::fs::remove_file(entry.path())?;
        }
        Ok(())
    })
}

/// Installs Python packages, as `NAME==VERSION …`, unless they are there. Returns their programs' folder.
pub(crate) fn python(packages: &str) -> Result<PathBuf> {
    let prefix = once(packages, |prefix| {
        process::run(Command::new("python3").args(["-m", "venv"]).arg(prefix))?;
        let options = ["install", "--quiet", "--disable-pip-version-check"];
        process::run(Command::new(prefix.join("bin/pip")).args(options).args(packages.split(' ')))
    })?;
    Ok(prefix.join("bin"))
}

/// The same for npm's packages, as `NAME@VERSION …`.
pub(crate) fn npm(packages: &str) -> Result<PathBuf> {
    let prefix = once(packages, |prefix| {
        let options =
            ["install", "--no-audit", "--no-fund", "--no-package-lock", "--loglevel=error", "--prefix"];
        process::run(Command::new("npm").args(options).arg(prefix).args(packages.split(' ')))
    })?;
    Ok(prefix.join("node_modules/.bin"))
}

/// Installs packages in a folder that is named after them, unless that was finished before.
fn once(packages: &str, steps: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    let words = packages.split(['=', '@', '/', ' ']).filter(|word| !word.is_empty());
    let prefix = prefix(&words.collect::<Vec<_>>().join("-"));
    let finished = prefix.join(".finished");
    if !finished.exists() {
        install(&prefix, packages, || steps(&prefix).and_then(|()| Ok(std::fs::write(finished, "")?)))?;
    }
    Ok(prefix)
}

/// Runs one installation at a time, and leaves nothing of a failed one.
fn install(prefix: &Path, what: &str, steps: impl FnOnce() -> Result<()>) -> Result<()> {
    let tools = prefix.parent().unwrap_or(prefix);
    std::fs::create_dir_all(tools)?;
    let existed = prefix.exists();
    let lock = File::create(tools.join(".lock"))?;
    lock.lock()?;
    if existed {
        // What is there did not serve, so an earlier installation was interrupted.
        std::fs::remove_dir_all(prefix)?;
    } else if prefix.exists() {
        return Ok(());
    }
    eprintln!("Installing {what} in {}", prefix.display());
    steps().inspect_err(|_| _ = std::fs::remove_dir_all(prefix))
}
