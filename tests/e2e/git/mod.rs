//! Pushes that need more than git: SSH, signatures and GitHub Apps.

mod app;
#[cfg(target_os = "linux")]
mod gitea;
mod signing;
mod ssh;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use tagwright_tests::git::{Repository, application, isolate};
use tagwright_tests::{stdout, tagwright};

/// `apply --push` for the Application `shop`, which has 1.2.0 to go to.
fn push(repository: &Repository, url: &str, settings: &[(&str, &str)]) -> Result<Command> {
    fs::write(repository.root().join("app.yaml"), application("shop", url, settings))?;
    fs::write(repository.root().join("tags.yaml"), "registry.example/shop/api: [1.0.0, 1.2.0]")?;
    let mut command = tagwright(repository.root())?;
    isolate(&mut command).args(["apply", "--push", "app.yaml", "--tags", "tags.yaml"]);
    Ok(command)
}

/// Writes `secret.json`, for `git:secret:login`.
fn write_secret(repository: &Repository, fields: serde_json::Value) -> Result<()> {
    let secret = serde_json::json!({"kind": "Secret", "metadata": {"name": "login"}, "stringData": fields});
    Ok(fs::write(repository.root().join("secret.json"), secret.to_string())?)
}

/// The private key's path, and the public key.
fn ssh_key(folder: &Path, name: &str) -> Result<(PathBuf, String)> {
    let path = folder.join(name);
    stdout(Command::new("ssh-keygen").args(["-q", "-t", "ed25519", "-N", "", "-C", name, "-f"]).arg(&path))?;
    let public = fs::read_to_string(path.with_extension("pub"))?;
    Ok((path, public))
}
