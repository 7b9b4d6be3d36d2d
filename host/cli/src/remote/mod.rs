//! The flags of `plan --fetch` and `apply --push`.

mod inputs;
mod secrets;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::{Args, ValueEnum};
use tagwright_git::{Remotes, Secrets, Signing};

pub(crate) use self::inputs::RemoteInputs;
use self::secrets::Logins;
use crate::folders;
use crate::inputs::read_file;

#[derive(Args)]
#[command(next_help_heading = "Git")]
pub(crate) struct FetchFlags {
    /// Kubernetes Secrets with logins to git and to charts: Argo CD's, and those that manifests name [default: your own login]
    #[arg(long, value_name = "FILE")]
    git_secrets: Vec<PathBuf>,
    /// The host keys that SSH keys from --git-secrets are used with [default: your known_hosts]
    #[arg(long, value_name = "FILE")]
    git_known_hosts: Option<PathBuf>,
    /// How long one run of git may take
    #[arg(long, value_name = "SECONDS", default_value_t = 120, value_parser = clap::value_parser!(u64).range(1..=86_400))]
    git_timeout: u64,
}

/// Named as in Argo CD Image Updater.
#[derive(Args)]
#[command(next_help_heading = "Git")]
pub(crate) struct CommitFlags {
    /// The author's name [default: git's user.name]
    #[arg(long, value_name = "NAME", env = "GIT_COMMIT_USER")]
    git_commit_user: Option<String>,
    /// The author's address [default: git's user.email]
    #[arg(long, value_name = "EMAIL", env = "GIT_COMMIT_EMAIL")]
    git_commit_email: Option<String>,
    /// A Go template for commit messages
    #[arg(long, value_name = "FILE")]
    git_commit_message_path: Option<PathBuf>,
    /// End messages in Signed-off-by
    #[arg(long, env = "GIT_COMMIT_SIGN_OFF", value_parser = clap::builder::FalseyValueParser::new())]
    git_commit_sign_off: bool,
    /// Sign commits with this key: its ID, or for SSH its path
    #[arg(long, value_name = "KEY", env = "GIT_COMMIT_SIGNING_KEY")]
    git_commit_signing_key: Option<String>,
    /// The kind of that key
    #[arg(long, value_name = "METHOD", env = "GIT_COMMIT_SIGNING_METHOD", default_value = "openpgp")]
    git_commit_signing_method: Method,
}

#[derive(Clone, Copy, ValueEnum)]
enum Method {
    Openpgp,
    Ssh,
    X509,
}

/// Remotes that are fetched into the user's cache.
pub(crate) fn cached() -> Result<Remotes> {
    folders::repositories().map(Remotes::new).context("there is no folder to fetch into; set TAGWRIGHT_CACHE")
}

/// The logins in the files of `--git-secrets`.
pub(crate) fn read_secrets(files: &[PathBuf], argocd_namespace: &str) -> Result<Logins> {
    let mut secrets = Logins::default();
    for file in files {
        secrets::read(file, argocd_namespace, &mut secrets)
            .with_context(|| format!("--git-secrets: cannot read {}", file.display()))?;
    }
    Ok(secrets)
}

impl FetchFlags {
    pub(crate) fn secrets(&self, argocd_namespace: &str) -> Result<Logins> {
        read_secrets(&self.git_secrets, argocd_namespace)
    }

    pub(crate) fn remotes(&self, mut secrets: Secrets) -> Result<Remotes> {
        if let Some(file) = &self.git_known_hosts {
            let text =
                read_file(file).with_context(|| format!("--git-known-hosts: cannot read {}", file.display()));
            secrets.set_known_hosts(text?);
        }
        Ok(cached()?.credentials(secrets).timeout(Duration::from_secs(self.git_timeout)))
    }
}

impl CommitFlags {
    pub(crate) fn configure(&self, remotes: Remotes) -> Result<Remotes> {
        let [name, email, key] =
            [&self.git_commit_user, &self.git_commit_email, &self.git_commit_signing_key]
                .map(|text| text.clone().unwrap_or_default());
        let mut remotes = remotes.author(name, email).sign_off(self.git_commit_sign_off);
        if !key.is_empty() {
            remotes = remotes.signing(match self.git_commit_signing_method {
                Method::Openpgp => Signing::OpenPgp(key),
                Method::Ssh => Signing::Ssh(key),
                Method::X509 => Signing::X509(key),
            });
        }
        let Some(file) = &self.git_commit_message_path else { return Ok(remotes) };
        let templated = || anyhow::Ok(remotes.message_template(read_file(file)?)?);
        templated().with_context(|| format!("--git-commit-message-path: cannot use {}", file.display()))
    }
}
