//! Fetching tenants' policies for the engine: from beside the grants file, or from a registry.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use tagwright::{Answer, Failure, FetchedPolicy, GrantedPolicy, Image, PolicySource};
use tagwright_kube::Secrets;
use tagwright_registry::{Client, WasmArtifact};
use tagwright_syntax::{Code, Reference};

use crate::flags::RegistryFlags;
use crate::{component, folders, policy_signer, providers};

pub(crate) struct Source {
    /// The grants file.
    pub(crate) grants: PathBuf,
    pub(crate) registry: RegistryFlags,
    /// None: there is no cluster.
    pub(crate) secrets: Option<Secrets>,
}

/// Where a policy's file is. None: it has none.
pub(crate) fn file_of(policy: &GrantedPolicy, grants: &Path) -> Option<PathBuf> {
    let name = policy.source.as_deref().filter(|_| policy.image.is_none())?;
    Some(grants.with_file_name(folders::expand_home(name)))
}

impl PolicySource for Source {
    fn fetch(&self, policy: &GrantedPolicy, most_bytes: usize) -> Answer<FetchedPolicy> {
        let source = policy.source.as_deref().ok_or_else(|| {
            Failure::new(Code::PolicyNotFound, "it has no `source`")
                .help("the operator can add one in the grants file")
        })?;
        if let Some(image) = &policy.image {
            let artifact =
                self.pull(policy, image, &component::reference(source).map_err(unusable)?, most_bytes)?;
            return Ok(FetchedPolicy {
                component: artifact.component().to_vec(),
                manifest_digest: Some(artifact.digest()),
            });
        }
        if !policy.signers.is_empty() {
            return Err(policy_signer::unsigned_file(source));
        }
        let component = fs::read(file_of(policy, &self.grants).unwrap_or_default()).map_err(|error| {
            Failure::new(Code::PolicyNotFound, format!("cannot read {source}: {error}"))
                .help("the operator can put it beside the grants file")
        })?;
        Ok(FetchedPolicy { component, manifest_digest: None })
    }

    fn tell(
        &self,
        GrantedPolicy { tenant, namespace, name, digest, .. }: &GrantedPolicy,
        failure: Option<&Failure>,
    ) {
        match failure {
            None => tracing::info!(tenant, namespace, name, digest, "loaded a tenant's policy"),
            Some(Failure { code, message, .. }) => {
                tracing::warn!(
                    tenant,
                    namespace,
                    name,
                    digest,
                    code,
                    "a tenant's policy cannot be loaded: {message}"
                )
            }
        }
    }
}

impl Source {
    fn pull(
        &self,
        policy: &GrantedPolicy,
        image: &Image,
        reference: &Reference<'_>,
        most_bytes: usize,
    ) -> Answer<WasmArtifact> {
        let (client, mut image) = (self.client().map_err(unusable)?, image.clone());
        if let (Some(namespace), Some(secrets)) = (&policy.namespace, &self.secrets)
            && image.pod_secrets.is_empty()
        {
            image.pod_secrets = secrets.default_pull_secrets(namespace)?;
        }
        let pull = || client.pull_component_as(&image, reference, most_bytes);
        // The cache would give a tenant another's private policy for the price of its digest.
        let artifact = if policy.namespace.is_some() { pull()? } else { component::cached(reference, pull)? };
        for signer in &policy.signers {
            policy_signer::verify(&client, &image, &artifact, signer)?;
        }
        Ok(artifact)
    }

    /// A new one for each try, which thus sees changed files and Secrets.
    fn client(&self) -> Result<Client> {
        let registries = providers::registries(self.registry.registries.as_deref())?;
        let client = Client::builder().registries(registries).trusted_root(self.registry.trusted_root()?);
        Ok(self.secrets.iter().cloned().fold(client, providers::with_secrets).build()?)
    }
}

fn unusable(error: anyhow::Error) -> Failure {
    Failure::new(Code::PolicyInvalid, format!("{error:#}"))
}
