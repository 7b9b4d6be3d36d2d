//! Signed commits, as `git verify-commit` judges them.

use std::fs;
use std::process::Command;

use anyhow::Result;
use tagwright_tests::git::{Repository, isolate};
use tagwright_tests::{json, run, stdout};

use super::{push, ssh_key};

#[test]
fn with_an_ssh_key() -> Result<()> {
    let repository = Repository::with_charts(&["shop"]);
    let signing = |key| {
        let flags = ["--git-commit-signing-method", "ssh", "--git-commit-signing-key", key];
        json(push(&repository, &repository.url(), &[])?.args(flags))
    };
    assert_eq!(signing("missing")?["updates"][0]["code"], "commit-failed");
    assert_eq!(repository.commits("main"), 1);

    let (_, public) = ssh_key(repository.root(), "key")?;
    assert_eq!(signing("key")?["updates"][0]["status"], "updated");
    fs::write(repository.bare().join("signers"), format!("bot@git.example {public}"))?;
    repository.git(&["-c", "gpg.ssh.allowedSignersFile=signers", "verify-commit", "main"]);
    Ok(())
}

#[test]
fn with_gpg() -> Result<()> {
    let (repository, home) = (Repository::with_charts(&["shop"]), tempfile::tempdir()?);
    let with_home = |command: &mut Command| stdout(command.env("GNUPGHOME", home.path()));
    let sign_and_verify = || {
        with_home(Command::new("gpg").args([
            "--batch",
            "--passphrase",
            "",
            "--quick-generate-key",
            "bot@git.example",
            "ed25519",
        ]))?;
        with_home(
            push(&repository, &repository.url(), &[])?.env("GIT_COMMIT_SIGNING_KEY", "bot@git.example"),
        )?;
        with_home(
            isolate(&mut Command::new("git")).current_dir(repository.bare()).args(["verify-commit", "main"]),
        )
    };
    let verified = sign_and_verify();
    // The agent of this one home would stay behind.
    run(Command::new("gpgconf").args(["--kill", "gpg-agent"]).env("GNUPGHOME", home.path()))?;
    verified.map(drop)
}
