//! A resource's owner, and what it may reach.

use std::fmt::Display;
use std::sync::Arc;

use tagwright_facts::Image;
use tagwright_facts::render::{Package, Requester};
use tagwright_syntax::credential::{Credential, SecretName};
use tagwright_syntax::glob::Glob;
use tagwright_syntax::repository::{is_url_among, may_climb, normalize_url};
use tagwright_syntax::settings::Key;
use tagwright_syntax::write_back::Method;
use tagwright_syntax::{Code, chart};

use super::{Grant, any};
use crate::problem::{Problem, Stop};

#[derive(Debug)]
pub(crate) struct Tenant {
    pub(crate) grant: Arc<Grant>,
    /// The grant's name, or the namespace that has none.
    pub(crate) id: String,
    pub(crate) namespace: String,
    /// Whether the secrets of that namespace are its own.
    owns_namespace: bool,
    /// Whether the operator's own logins to registries serve it.
    may_use_own_login: bool,
}

impl Tenant {
    /// `is_home`: the namespace is Argo CD's.
    pub(super) fn new(grant: Arc<Grant>, namespace: &str, owns_namespace: bool, is_home: bool) -> Self {
        let id = grant.tenant_id(namespace);
        let may_use_own_login = grant.registries.is_some() || owns_namespace && is_home;
        Self { grant, id, namespace: namespace.to_owned(), owns_namespace, may_use_own_login }
    }

    pub(crate) fn covers_namespace(&self, namespace: &str) -> bool {
        namespace == self.namespace || any(&self.grant.namespaces, namespace)
    }

    /// Marks an image as this tenant's, and drops the pod's secrets that are not granted.
    pub(crate) fn claim(&self, image: &mut Image) {
        image.grant = Some(self.id.clone());
        image.may_use_own_login = self.may_use_own_login;
        image
            .pod_secrets
            .retain(|name| self.credential(Credential::PullSecret(SecretName::parse(name))).is_ok());
    }

    pub(crate) fn check_image(&self, name: &str) -> Result<(), Stop> {
        if allows(self.grant.registries.as_deref(), name) {
            return Ok(());
        }
        Err(self.denial(format_args!("use the image {name}"), "registries").refused())
    }

    /// Marks a chart as this tenant's, if its repository and its Secret are granted.
    pub(crate) fn claim_chart(
        &self,
        name: &str,
        (package, requester): &mut (Package, Requester),
    ) -> Result<(), Stop> {
        (requester.grant, requester.repositories) =
            (Some(self.id.clone()), self.repositories().map(<[_]>::to_vec));
        let secret = package.secret.take();
        // In a registry, a grant may name the chart itself.
        if !(chart::is_in_registry(name) && requester.may_pull_from(name)) {
            self.check_repository(&chart::split(name).0)?;
        }
        secret.iter().try_for_each(|secret| self.check_secret(secret))?;
        package.secret = secret;
        Ok(())
    }

    /// A granted credential, with its namespace spelled out.
    pub(crate) fn credential(&self, mut credential: Credential) -> Result<Credential, Stop> {
        let is_own = credential.secret_mut().is_some_and(|secret| self.resolve(secret));
        self.check_login(&credential.to_string(), is_own, Key::PullSecret.name())?;
        Ok(credential)
    }

    /// A granted method, with the namespace of its Secret spelled out.
    pub(crate) fn method(&self, mut method: Method) -> Result<Method, Stop> {
        if let Method::GitWithSecret(secret) = &mut method {
            let is_own = self.resolve(secret);
            self.check_login(&method.to_string(), is_own, Key::WriteBackMethod.name())?;
        }
        Ok(method)
    }

    /// Refuses a Secret, named as `NAMESPACE/NAME`, that holds the login to a chart repository.
    pub(crate) fn check_secret(&self, name: &str) -> Result<(), Stop> {
        let mut secret = SecretName::parse(name);
        let is_own = self.resolve(&mut secret);
        self.check_login(&format!("secret:{secret}"), is_own, "")
    }

    /// Spells out a Secret's namespace, and says whether the Secret is the tenant's own.
    fn resolve(&self, secret: &mut SecretName) -> bool {
        secret.default_to(&self.namespace);
        self.owns_namespace
            && secret.namespace.as_ref() == Some(&self.namespace)
            && !secret.name.contains('/')
    }

    fn check_login(&self, spelled: &str, is_own: bool, setting: &str) -> Result<(), Stop> {
        if !may_climb(spelled) && (is_own || any(&self.grant.credentials, spelled)) {
            return Ok(());
        }
        let denial = self.denial(format_args!("use `{spelled}`"), "credentials");
        Err(Problem { code: Code::CredentialDenied.into(), ..denial }.setting(setting).refused())
    }

    /// None allows any.
    pub(crate) fn repositories(&self) -> Option<&[Glob]> {
        self.grant.repositories.as_deref()
    }

    pub(crate) fn check_repository(&self, url: &str) -> Result<(), Stop> {
        if self.repositories().is_none_or(|allowed| is_url_among(allowed, url)) {
            return Ok(());
        }
        Err(self.denial(format_args!("read the repository {}", normalize_url(url)), "repositories").refused())
    }

    pub(crate) fn check_file(&self, name: &str) -> Result<(), Stop> {
        match allows(self.grant.files.as_deref(), name.trim_end_matches('/')) {
            true => Ok(()),
            false => Err(self.denial(format_args!("reach the file {name}"), "files").refused()),
        }
    }

    /// Whether its gates may read a resource that is not its own.
    pub(crate) fn may_read(&self, namespace: &str, name: &str) -> bool {
        any(&self.grant.resources, &format!("{namespace}/{name}"))
    }

    /// Refuses a name under which it could not find anything, whether or not something has it.
    pub(crate) fn check_resource(&self, namespace: &str, name: &str) -> Result<(), Stop> {
        match self.covers_namespace(namespace) || self.may_read(namespace, name) {
            true => Ok(()),
            false => {
                Err(self.denial(format_args!("read the resource {namespace}/{name}"), "resources").refused())
            }
        }
    }

    pub(super) fn is_granted_pointer(&self, pointer: &str) -> bool {
        any(&self.grant.pointers, pointer)
    }

    pub(crate) fn denial(&self, act: impl Display, key: &str) -> Problem {
        Problem::new(Code::PolicyDenied, format!("the tenant `{}` may not {act}", self.id))
            .help(format!("the operator can allow it under `{key}` in the grants file"))
    }
}

fn allows(globs: Option<&[Glob]>, name: &str) -> bool {
    globs.is_none_or(|globs| any(globs, name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_is_granted_only_if_every_client_reads_it_so() {
        let repositories = Some(vec![Glob::new("git.example/shop/**").unwrap()]);
        let tenant = Tenant::new(Grant { repositories, ..Grant::named("shop") }.into(), "shop", true, false);
        assert!(tenant.check_repository("https://user@git.example/shop/env.git").is_ok());
        for url in [
            "https://other.example#@git.example/shop/env",
            "https://other.example?@git.example/shop/env",
            "https://git.example/shop/../blog/env",
        ] {
            assert!(tenant.check_repository(url).is_err(), "{url}");
        }
    }
}
