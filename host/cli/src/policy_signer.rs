//! Loading only the policies that somebody has signed.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use tagwright::{Answer, Facts, Failure, Image, Need, Provider, Signer, Verification};
use tagwright_registry::{Client, WasmArtifact};
use tagwright_syntax::Code;

use crate::flags::RegistryFlags;
use crate::{component, inputs};

#[derive(Args)]
pub(crate) struct PolicySigner {
    /// Load only policies from a registry that cosign signed with this public key
    #[arg(
        long,
        value_name = "FILE",
        conflicts_with = "policy_identity",
        help_heading = "Files and policies"
    )]
    pub(crate) policy_key: Option<PathBuf>,
    /// Load only policies from a registry that this identity signed without a key
    #[arg(
        long,
        value_name = "NAME|regexp:PATTERN",
        requires = "policy_issuer",
        help_heading = "Files and policies"
    )]
    policy_identity: Option<String>,
    /// The OIDC issuer of that identity
    #[arg(long, value_name = "URL", requires = "policy_identity", help_heading = "Files and policies")]
    policy_issuer: Option<String>,
}

impl PolicySigner {
    /// The component in a file or at `oci://REF`, if it is signed as the flags require.
    pub(crate) fn load(&self, source: &str, flags: &RegistryFlags) -> Result<Vec<u8>> {
        let registries = flags.registries.as_deref();
        let Some(signer) = self.signer()? else { return component::load(source, registries) };
        if !source.starts_with(component::SCHEME) {
            return Err(component::explained(unsigned_file(source)));
        }
        let (reference, artifact) = component::pull_source(source, registries)?;
        let client = component::client(registries)?.trusted_root(flags.trusted_root()?).build()?;
        verify(&client, &Image::new(reference.normalized()), &artifact, &signer)
            .map_err(component::explained)?;
        Ok(artifact.component().to_vec())
    }

    pub(crate) fn signer(&self) -> Result<Option<Signer>> {
        if let Some(file) = &self.policy_key {
            let pem = inputs::read_file(file)
                .with_context(|| format!("--policy-key: cannot read {}", file.display()))?;
            return Ok(Some(Signer::Key(pem)));
        }
        let named = self.policy_identity.clone().zip(self.policy_issuer.clone());
        Ok(named.map(|(identity, issuer)| Signer::Keyless { identity, issuer }))
    }
}

/// Asks the registry whether `signer` has signed an artifact.
pub(crate) fn verify(client: &Client, image: &Image, artifact: &WasmArtifact, signer: &Signer) -> Answer<()> {
    let (asked, mut facts) = (Verification::new(artifact.digest(), signer.clone()), Facts::default());
    client.fetch(&[Need::Signatures(image.clone(), asked.clone().into())], &mut facts);
    let unanswered = || Err(Failure::new(Code::RegistryError, "the registry gave no answer"));
    let signed = facts.signed(image, &asked).cloned().unwrap_or_else(unanswered)?;
    if signed.has_signature {
        return Ok(());
    }
    let why = signed.rejected.first().map(|why| format!(": one is there, but {why}")).unwrap_or_default();
    let reference = format!("{}@{}", image.name, asked.digest);
    let message = format!("{reference} has no signature by the required signer{why}");
    Err(Failure::new(Code::SignatureMissing, message).help("run `cosign sign` on it"))
}

pub(crate) fn unsigned_file(name: &str) -> Failure {
    Failure::new(Code::SignatureMissing, format!("{name} is a file, which has no signature"))
        .help("push it with `tagwright policy push`, and sign it with cosign")
}
