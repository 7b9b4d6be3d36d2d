//! A resource's owner, and what it may reach.

use std::fmt::Display;
use std::sync::Arc;

use tagwright_syntax::glob::Glob;
use tagwright_syntax::repository::{is_url_among, may_climb, normalize_url};

use super::{Grant, any};
use crate::problem::{Problem, Stop};
use crate::rules::Rule;

#[derive(Debug)]
pub(crate) struct Tenant {
    pub(crate) grant: Arc<Grant>,
    /// The grant's name, or the namespace that has none.
    pub(crate) id: String,
    namespace: String,
    /// Whether the secrets of that namespace are its own.
    owns_namespace: bool,
    /// Whether the operator's own logins to registries serve it.
    may_use_own_login: bool,
}

impl Tenant {
    /// `is_home`: the namespace is Argo CD's.
    pub(super) fn new(grant: Arc<Grant>, namespace: &str, owns_namespace: bool, is_home: bool) -> Self {
        let id = if grant.name.is_empty() { format!("namespace:{namespace}") } else { grant.name.clone() };
        let may_use_own_login = grant.registries.is_some() || owns_namespace && is_home;
        Self { grant, id, namespace: namespace.to_owned(), owns_namespace, may_use_own_login }
    }

    pub(crate) fn covers_namespace(&self, namespace: &str) -> bool {
        namespace == self.namespace || any(&self.grant.namespaces, namespace)
    }

    /// Puts a rule under this tenant, before anything is asked on its behalf.
    pub(crate) fn bind(self: &Arc<Self>, rule: &mut Rule) -> Result<(), Stop> {
        rule.tenant = Some(Arc::clone(self));
        rule.image.grant = Some(self.id.clone());
        rule.image.may_use_own_login = self.may_use_own_login;
        rule.image.pod_secrets.retain(|name| self.credential(&format!("pullsecret:{name}"), "").is_ok());
        // A refused rule is still located, and must not read with a secret that it was not granted.
        let secret = rule.git_method.take_if(|method| method.starts_with("git:secret:"));
        if !allows(self.grant.registries.as_deref(), &rule.image.name) {
            return Err(self
                .denial(format_args!("use the image {}", rule.image.name), "registries")
                .refused());
        }
        if let Some(credential) = rule.image.credential.take() {
            rule.image.credential = Some(self.credential(&credential, "pull-secret")?);
        }
        if let Some(method) = secret.and(rule.get("write-back-method")) {
            rule.git_method = Some(self.credential(method, "write-back-method")?);
        }
        Ok(())
    }

    /// The credential with its namespace spelled out, so that no provider has to guess it.
    fn credential(&self, text: &str, setting: &str) -> Result<String, Stop> {
        let (form, name) = ["pullsecret:", "secret:", "git:secret:"]
            .into_iter()
            .find_map(|form| Some((form, text.strip_prefix(form)?)))
            .unwrap_or(("", text));
        let (secret, field) =
            name.split_once('#').map_or((name, String::new()), |(s, field)| (s, format!("#{field}")));
        let (namespace, secret) = secret.split_once('/').unwrap_or((&self.namespace, secret));
        let spelled =
            if form.is_empty() { text.to_owned() } else { format!("{form}{namespace}/{secret}{field}") };
        let is_own =
            !form.is_empty() && self.owns_namespace && namespace == self.namespace && !secret.contains('/');
        if !may_climb(&spelled) && (is_own || any(&self.grant.credentials, &spelled)) {
            return Ok(spelled);
        }
        let denial = self.denial(format_args!("use `{spelled}`"), "credentials");
        Err(Problem { code: "credential-denied".to_owned(), ..denial }.setting(setting).refused())
    }

    /// Refuses a Secret, named as `NAMESPACE/NAME`, that holds the login to a chart repository.
    pub(crate) fn check_secret(&self, name: &str) -> Result<(), Stop> {
        self.credential(&format!("secret:{name}"), "").map(drop)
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

    pub(super) fn is_granted_pointer(&self, pointer: &str) -> bool {
        any(&self.grant.pointers, pointer)
    }

    pub(crate) fn denial(&self, act: impl Display, key: &str) -> Problem {
        Problem::new("policy-denied", format!("the tenant `{}` may not {act}", self.id))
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
