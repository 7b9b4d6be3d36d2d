//! The policies that a tenant may run: those that its grant names, and those that it brings.

use tagwright_facts::{Answer, Failure, Image, Signer};
use tagwright_syntax::glob::Glob;
use tagwright_syntax::settings::Key;
use tagwright_syntax::{Code, Reference, is_kebab_case};

use super::{Grant, Grants, any};
use crate::{Limits, rules};

pub(super) const SCHEME: &str = "oci://";
const AS_PUSHED: &str = "give the reference that `tagwright policy push` prints, as oci://registry.example/shop/mine:1.0@sha256:…";

/// A policy that a grant lets a tenant run, with all that a [`PolicySource`](crate::PolicySource) needs to fetch it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct GrantedPolicy {
    /// The name of the grant.
    pub tenant: String,
    /// The namespace that brought it. None: the grants file names it.
    pub namespace: Option<String>,
    /// What the tenant's rules call it.
    pub name: String,
    /// The SHA-256 of the component, or of the manifest that names it in a registry.
    pub digest: String,
    /// Where it is: `oci://REF`, or a file's name as the grants file has it.
    pub source: Option<String>,
    /// Its repository, and whose login to use. None: it is in no registry.
    pub image: Option<Image>,
    /// Each of them must have signed it.
    pub signers: Vec<Signer>,
    /// None: the engine's.
    pub(crate) limits: Option<Limits>,
}

/// A policy that a tenant brings, as a `Policy` resource does.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct PolicyRequest {
    /// It serves the tenant's resources in this namespace, and no others.
    pub namespace: String,
    /// What their rules call it.
    pub name: String,
    /// `oci://REF@sha256:…`.
    pub source: String,
    /// The names of pull secrets in the namespace.
    pub pull_secrets: Vec<String>,
    /// How many policies the namespace brought before this one.
    pub earlier: usize,
}

/// A grant's `ownPolicies`.
#[derive(Clone, Debug)]
pub(super) struct OwnPolicies {
    pub(super) registries: Vec<Glob>,
    pub(super) signer: Option<Signer>,
    /// For each namespace.
    pub(super) count: usize,
}

impl OwnPolicies {
    pub(super) const DEFAULT_COUNT: usize = 10;
}

impl GrantedPolicy {
    /// One that the operator names, and that is pulled with the operator's logins.
    pub(super) fn new(grant: &Grant, name: &str, source: Option<&str>, digest: &str) -> Self {
        Self {
            tenant: grant.name.clone(),
            namespace: None,
            name: name.to_owned(),
            digest: digest.to_owned(),
            source: source.map(str::to_owned),
            image: source.and_then(|source| reference(source).ok()).map(|it| Image::new(it.normalized())),
            signers: Vec::new(),
            limits: grant.limits.clone(),
        }
    }

    pub(super) fn signed_by(mut self, signer: Option<&Signer>) -> Self {
        self.signers.extend(signer.cloned());
        self
    }
}

impl Grants {
    /// The tenant that a request comes from, and what its grant makes of it.
    pub(crate) fn judge(&self, request: &PolicyRequest) -> (String, Answer<GrantedPolicy>) {
        let covers = |grant: &&_| Grant::covers_whole(grant, &request.namespace);
        let grant = self.named.iter().map(AsRef::as_ref).find(covers).unwrap_or(&self.fallback);
        let policy = grant.judge(request).map(|policy| policy.signed_by(self.signer.as_ref()));
        (grant.tenant_id(&request.namespace), policy)
    }
}

impl Grant {
    fn covers_whole(&self, namespace: &str) -> bool {
        self.projects.is_empty() && any(&self.namespaces, namespace)
    }

    fn judge(&self, request: &PolicyRequest) -> Answer<GrantedPolicy> {
        let PolicyRequest { namespace, name, source, pull_secrets, earlier } = request;
        if self.is_trusted {
            let failure =
                Failure::lasting(Code::PolicyDenied, "a trusted namespace runs the operator's policies");
            return Err(failure.help(format!("give it with `--policy {name}={source}`")));
        }
        let denied = |act: &str, key: &str| {
            Failure::lasting(
                Code::PolicyDenied,
                format!("the tenant `{}` may not {act}", self.tenant_id(namespace)),
            )
            .help(format!("the operator can allow it under `{key}` in the grants file"))
        };
        let own = self.own_policies.as_ref().ok_or_else(|| denied("bring policies", "ownPolicies"))?;
        if *earlier >= own.count {
            return Err(denied(
                &format!("bring more than {} policies in one namespace", own.count),
                "ownPolicies.count",
            ));
        }
        self.check_name(name)?;
        let digest = reference(source).ok().and_then(|it| it.digest()).ok_or_else(|| {
            Failure::lasting(Code::PolicyInvalid, "its source is no `oci://` reference with a digest")
                .help(AS_PUSHED)
        })?;
        let mut policy = GrantedPolicy::new(self, name, Some(source), digest).signed_by(own.signer.as_ref());
        policy.namespace = Some(namespace.clone());
        if let Some(image) = &mut policy.image {
            if !any(&own.registries, &image.name) {
                return Err(denied(&format!("bring a policy from {}", image.name), "ownPolicies.registries"));
            }
            image.grant = Some(self.name.clone());
            image.may_use_own_login =
                self.registries.as_ref().is_some_and(|granted| any(granted, &image.name));
            image.pod_secrets = pull_secrets.iter().map(|secret| format!("{namespace}/{secret}")).collect();
        }
        Ok(policy)
    }

    /// A tenant's own policy must not stand in for one that the operator chose.
    fn check_name(&self, name: &str) -> Answer<()> {
        let required = self.required.iter().filter(|(key, _)| key == Key::Gates.name());
        let mut taken = required
            .flat_map(|(_, gates)| rules::list(gates))
            .chain(self.policies.iter().map(|it| it.name.as_str()));
        let message = if !is_kebab_case(name) {
            "its name has more than lower-case letters, digits and `-`".to_owned()
        } else if crate::catalog::is_built_in(name) || taken.any(|other| other == name) {
            format!("a built-in or granted policy is named `{name}` already")
        } else {
            return Ok(());
        };
        Err(Failure::lasting(Code::PolicyInvalid, message).help("give it another name"))
    }
}

pub(super) fn is_in_registry(source: &str) -> bool {
    source.starts_with(SCHEME)
}

/// Err: what to write instead.
pub(super) fn reference(source: &str) -> Result<Reference<'_>, String> {
    source
        .strip_prefix(SCHEME)
        .and_then(|text| Reference::parse(text).ok())
        .ok_or_else(|| AS_PUSHED.to_owned())
}
