//! The flags that commands share.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use tagwright::{Builder, Engine, Grants, Limits, Options, Timestamp};
use tagwright_kube::{Secrets, kubernetes_name};
use tagwright_registry::TrustedRoot;

use crate::policy_signer::PolicySigner;
use crate::policy_source::Source;
use crate::renderer::RenderFlags;
use crate::{folders, grants, output, providers};

#[derive(Args)]
pub(crate) struct Shared {
    #[command(flatten)]
    pub(crate) registry: RegistryFlags,
    /// Let a manifest's pull-secret read the environment (env:) or run a program (ext:)
    #[arg(long, help_heading = "Registries and state")]
    pub(crate) allow_local_credentials: bool,
    /// A checkout, or plain folder, of a git or Helm repository that sources name; may be repeated
    #[arg(long, value_name = "URL=DIR", value_parser = url_and_folder, help_heading = "Files and policies")]
    pub(crate) repo: Vec<(String, String)>,
    /// A strategy, gate or writer of your own, as a WebAssembly component; may be repeated
    #[arg(long, value_name = "NAME=FILE|oci://REF", value_parser = name_and_source, help_heading = "Files and policies")]
    pub(crate) policy: Vec<(String, String)>,
    #[command(flatten)]
    pub(crate) signer: PolicySigner,
    #[command(flatten)]
    limits: LimitFlags,
    /// Print what policies log, on standard error
    #[arg(long, help_heading = "Files and policies")]
    pub(crate) policy_log: bool,
    /// What each namespace or project may do; without this, all inputs are your own
    #[arg(long, value_name = "FILE", help_heading = "Files and policies")]
    pub(crate) grants: Option<PathBuf>,
    /// Where Argo CD runs, which decides an override file's name
    #[arg(long, value_name = "NAME", default_value = "argocd", value_parser = kubernetes_name, help_heading = "Files and policies")]
    pub(crate) argocd_namespace: String,
    #[command(flatten)]
    pub(crate) render: RenderFlags,
}

#[derive(Args)]
pub(crate) struct LimitFlags {
    /// Change a limit of each policy call for your own resources, such as fuel=10G; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = limit, help_heading = "Files and policies")]
    limit: Vec<(String, String)>,
}

/// Where tags come from, and what is remembered about them.
#[derive(Args, Clone)]
#[command(next_help_heading = "Registries and state")]
pub(crate) struct RegistryFlags {
    /// Take tags from this file, and ask no registry
    #[arg(long, value_name = "FILE")]
    pub(crate) tags: Option<PathBuf>,
    /// Argo CD Image Updater's registries.conf
    #[arg(long, value_name = "FILE")]
    pub(crate) registries: Option<PathBuf>,
    /// Check signatures without a key against this trusted_root.json [default: Sigstore's public one]
    #[arg(long, value_name = "FILE")]
    pub(crate) trusted_root: Option<PathBuf>,
    /// Where to remember digests and written tags [default: the user's state folder; none with --tags]
    #[arg(long, value_name = "DIR")]
    pub(crate) state: Option<PathBuf>,
    /// Remember nothing
    #[arg(long, conflicts_with = "state")]
    no_state: bool,
    /// The time of the run, such as 2026-06-01T00:00:00Z [default: now]
    #[arg(long, value_name = "RFC3339", value_parser = time)]
    pub(crate) now: Option<Timestamp>,
}

impl Shared {
    pub(crate) fn engine(&self) -> Result<Engine> {
        Ok(self.builder()?.build()?)
    }

    pub(crate) fn builder(&self) -> Result<Builder> {
        let load = |source: &str| self.signer.load(source, &self.registry);
        let builder = with_policies(self.sandbox(None)?, &self.policy, load)?;
        Ok(self.read_grants()?.into_iter().fold(builder, Builder::grants))
    }

    /// All of an engine but the operator's policies and the grants, which may change while it runs.
    pub(crate) fn sandbox(&self, secrets: Option<Secrets>) -> Result<Builder> {
        let mut builder = engine_builder().operator_limits(self.limits.limits());
        if self.policy_log {
            builder = builder.on_call(output::policy_log);
        }
        let Some(file) = self.grants.clone() else { return Ok(builder) };
        grants::supply(builder, Source { grants: file, registry: self.registry.clone(), secrets })
    }

    pub(crate) fn read_grants(&self) -> Result<Option<Grants>> {
        self.grants.as_deref().map(|file| grants::read(file, self.signer.signer()?)).transpose()
    }

    pub(crate) fn options(&self, explain: bool) -> Options {
        let mut options = Options::default();
        options.now = self.registry.now.unwrap_or(options.now);
        options.argocd_namespace.clone_from(&self.argocd_namespace);
        options.allow_local_credentials = self.allow_local_credentials;
        options.explain = explain;
        options
    }
}

impl LimitFlags {
    pub(crate) fn limits(&self) -> Limits {
        let mut limits = Limits::default();
        // Each was tried when it was parsed.
        self.limit.iter().for_each(|(key, value)| _ = limits.set(key, value));
        limits
    }
}

impl RegistryFlags {
    pub(crate) fn trusted_root(&self) -> Result<TrustedRoot> {
        let root = self
            .trusted_root
            .as_deref()
            .map(|file| providers::load("--trusted-root", file, TrustedRoot::parse));
        Ok(root.transpose()?.unwrap_or_default())
    }

    /// None: this run has no state. A replay from a tags file must not be taken for history.
    pub(crate) fn state_folder(&self) -> Option<PathBuf> {
        let by_default = !self.no_state && self.tags.is_none();
        self.state.clone().or_else(|| by_default.then(folders::state).flatten())
    }
}

/// The built-in policies, with the user's cache.
pub(crate) fn engine_builder() -> Builder {
    folders::cache().into_iter().fold(Engine::builder(), Builder::cache_dir)
}

/// Adds the policies of `--policy`.
pub(crate) fn with_policies(
    builder: Builder,
    policies: &[(String, String)],
    load: impl Fn(&str) -> Result<Vec<u8>>,
) -> Result<Builder> {
    policies.iter().try_fold(builder, |builder, (name, source)| {
        let component = load(source).with_context(|| format!("--policy {name}"))?;
        Ok(builder.policy(name, component))
    })
}

fn time(argument: &str) -> Result<Timestamp, &'static str> {
    argument.parse().map_err(|_| "write a date, a time and a zone, as in 2026-06-01T00:00:00Z")
}

fn limit(argument: &str) -> Result<(String, String), String> {
    let (key, value) = key_and_value(argument)?;
    Limits::default().set(&key, &value).map(|()| (key, value))
}

/// Splits an argument at its first `=`.
pub(crate) fn key_and_value(argument: &str) -> Result<(String, String), &'static str> {
    match argument.split_once('=') {
        Some((key, value)) if !key.is_empty() => Ok((key.to_owned(), value.to_owned())),
        _ => Err("it needs two parts with `=` between them"),
    }
}

/// Reads `NAME=FILE` or `NAME=oci://REF`.
pub(crate) fn name_and_source(argument: &str) -> Result<(String, String), &'static str> {
    let pair = key_and_value(argument)?;
    if pair.1.is_empty() { Err("nothing follows the `=`") } else { Ok(pair) }
}

fn url_and_folder(argument: &str) -> Result<(String, String), &'static str> {
    let pair = name_and_source(argument)?;
    if pair.1.contains("://") { Err("the URL comes first, and the folder after the `=`") } else { Ok(pair) }
}
