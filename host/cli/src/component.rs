//! Getting a component from a file or a registry.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use tagwright::{Failure, Severity};
use tagwright_registry::{Client, ClientBuilder, WasmArtifact};
use tagwright_syntax::Code;
use tagwright_syntax::Reference;

use crate::{folders, output, providers};

pub(crate) const SCHEME: &str = "oci://";

/// A registry says nothing while a component is being uploaded.
const SILENCE: Duration = Duration::from_secs(120);

/// The component in a file, or at `oci://REF`. `registries` is the file of `--registries`.
pub(crate) fn load(source: &str, registries: Option<&Path>) -> Result<Vec<u8>> {
    if !source.starts_with(SCHEME) {
        return fs::read(folders::expand_home(source)).with_context(|| format!("cannot read {source}"));
    }
    Ok(pull_source(source, registries)?.1.component().to_vec())
}

/// The artifact at `oci://REF`, with a warning unless that pins it.
pub(crate) fn pull_source<'a>(
    source: &'a str,
    registries: Option<&Path>,
) -> Result<(Reference<'a>, WasmArtifact)> {
    let reference = reference(source)?;
    let artifact = pull(&reference, registries)?;
    if reference.digest().is_none() {
        let warning =
            Failure::new(Code::PolicyUnpinned, format!("{source} runs whatever is pushed to that tag"));
        output::aside(Severity::Warning, &warning.help(format!("use {source}@{}", artifact.digest())));
    }
    Ok((reference, artifact))
}

/// Reads a reference, with or without `oci://`.
pub(crate) fn reference(text: &str) -> Result<Reference<'_>> {
    Reference::parse(text.strip_prefix(SCHEME).unwrap_or(text)).with_context(|| {
        format!("`{text}` is no reference such as {SCHEME}registry.example/policies/mine:1.0")
    })
}

pub(crate) fn pull(reference: &Reference, registries: Option<&Path>) -> Result<WasmArtifact> {
    cached(reference, || client(registries)?.build()?.pull_component(reference).map_err(explained))
}

/// A pinned artifact is downloaded once. The copy is checked against the digest each time.
pub(crate) fn cached<E>(
    reference: &Reference,
    pull: impl FnOnce() -> Result<WasmArtifact, E>,
) -> Result<WasmArtifact, E> {
    if let Some(artifact) = reference.digest().and_then(recall) {
        return Ok(artifact);
    }
    let artifact = pull()?;
    // Without a cache it only takes longer.
    _ = keep(&reference.digest().map_or_else(|| artifact.digest(), str::to_owned), &artifact);
    Ok(artifact)
}

pub(crate) fn client(registries: Option<&Path>) -> Result<ClientBuilder> {
    Ok(Client::builder().registries(providers::registries(registries)?).timeout(SILENCE))
}

pub(crate) fn explained(Failure { code, message, help, .. }: Failure) -> anyhow::Error {
    anyhow!("{message} ({code}){}{help}", if help.is_empty() { "" } else { "; " })
}

/// A copy is the manifest and then the component, whose first byte is a zero, which JSON never holds.
fn recall(digest: &str) -> Option<WasmArtifact> {
    let mut manifest = fs::read(folders::downloads()?.join(digest.replace(':', "-"))).ok()?;
    let component = manifest.split_off(manifest.iter().position(|byte| *byte == 0)?);
    WasmArtifact::verify(digest, manifest, component)
}

fn keep(digest: &str, artifact: &WasmArtifact) -> Result<()> {
    let folder = folders::downloads().context("there is no cache")?;
    fs::create_dir_all(&folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(&folder)?;
    draft.write_all(artifact.manifest())?;
    draft.write_all(artifact.component())?;
    draft.persist(folder.join(digest.replace(':', "-")))?;
    Ok(())
}
