//! `policy push` and `policy pull`.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Args;

use super::{Exit, done, inspect};
use crate::component::{self, SCHEME};

#[derive(Args)]
pub(in crate::commands) struct Push {
    /// The component
    file: String,
    /// Where to put it, such as registry.example/policies/mine:1.0
    #[arg(value_name = "REF")]
    reference: String,
    /// Argo CD Image Updater's registries.conf
    #[arg(long, value_name = "FILE")]
    registries: Option<PathBuf>,
}

#[derive(Args)]
pub(in crate::commands) struct Pull {
    /// The policy, with a tag or a digest
    #[arg(value_name = "REF")]
    reference: String,
    /// Where to write it [default: the last part of the name, with .wasm]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Argo CD Image Updater's registries.conf
    #[arg(long, value_name = "FILE")]
    registries: Option<PathBuf>,
}

pub(super) fn push(Push { file, reference, registries }: &Push) -> Result<Exit> {
    let reference = component::reference(reference)?;
    // Left to the usual defaults, a slip would publish to Docker Hub or move `latest`.
    ensure!(reference.host().is_some(), "name the registry, as in registry.example/{}", reference.path());
    let tag = if reference.digest().is_none() { reference.tag() } else { None };
    let tag = tag.with_context(|| format!("give a tag and no digest, as in {}:1.0", reference.name()))?;

    let bytes = component::load(file, registries.as_deref())?;
    let info = inspect::of_component(bytes.clone()).context(file.clone())?;
    let client = component::client(registries.as_deref())?.build()?;
    let digest = client
        .push_component(&reference, bytes, &info.imports, &info.exports)
        .map_err(component::explained)?;
    done(format!("{SCHEME}{}", reference.with(tag, Some(&digest))))
}

pub(super) fn pull(Pull { reference, output, registries }: &Pull) -> Result<Exit> {
    let reference = component::reference(reference)?;
    let artifact = component::pull(&reference, registries.as_deref())?;
    let by_name = || format!("{}.wasm", reference.path().rsplit('/').next().unwrap_or_default()).into();
    let file = output.clone().unwrap_or_else(by_name);
    fs::write(&file, artifact.component()).with_context(|| format!("cannot write {}", file.display()))?;
    done(format!("Wrote {} from {SCHEME}{}@{}", file.display(), reference.name(), artifact.digest()))
}
