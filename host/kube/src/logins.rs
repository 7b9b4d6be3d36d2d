//! Which of the cluster's Secrets a tenant logs in to git and to chart repositories with.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use tagwright::render::Requester;
use tagwright::{Answer, Failure, Grants};
use tagwright_charts::SecretStore;
use tagwright_git::{Asker, Credential, Credentials};
use tagwright_syntax::Code;

use crate::cluster::Fields;
use crate::{Secrets, Settings, lock};

#[derive(Clone)]
pub(crate) struct Logins {
    secrets: Secrets,
    argocd_namespace: String,
    uses_git: bool,
    known: Arc<Mutex<Known>>,
}

/// What is read at most once a pass.
#[derive(Default)]
struct Known {
    grants: Grants,
    of_argo_cd: Option<Answer<Vec<(String, Fields)>>>,
    known_hosts: Option<Answer<Option<String>>>,
    authorities: Option<Answer<Fields>>,
    /// The logins to chart repositories, by `NAMESPACE/NAME`.
    named: HashMap<String, Answer<Fields>>,
    has_warned: bool,
}

impl Logins {
    pub(crate) fn new(secrets: Secrets, settings: &Settings) -> Self {
        let argocd_namespace = settings.options.argocd_namespace.clone();
        Self { secrets, argocd_namespace, uses_git: settings.uses_git, known: Arc::default() }
    }

    pub(crate) fn begin_pass(&self, grants: Grants) {
        let mut known = lock(&self.known);
        *known = Known { grants, has_warned: known.has_warned, ..Known::default() };
    }

    /// Those of Argo CD's secrets that a grant may use for the project that is `asking`, each with its type and without its project.
    fn usable(&self, grant: Option<&str>, asking: Option<&str>) -> Answer<Vec<(String, Fields)>> {
        let Known { grants, of_argo_cd, has_warned, .. } = &mut *lock(&self.known);
        let may_use = |project: Option<&str>| {
            (project.is_none() || project == asking)
                && may_use(grants, grant, &self.argocd_namespace, project)
        };
        if !may_use(None) {
            return Ok(Vec::new());
        }
        let mut all = match of_argo_cd.get_or_insert_with(|| self.secrets.of_argo_cd(&self.argocd_namespace))
        {
            // The operator may withhold them, and public repositories need none.
            Err(failure) if failure.lasting => {
                if !std::mem::replace(has_warned, true) {
                    tracing::warn!("{failure}");
                }
                Vec::new()
            }
            other => other.clone()?,
        };
        // As in Argo CD, a project's own secret comes first.
        all.sort_by_key(|(_, fields)| !fields.contains_key("project"));
        all.retain_mut(|(_, fields)| {
            may_use(fields.remove("project").as_deref().map(str::trim).filter(|project| !project.is_empty()))
        });
        Ok(all)
    }
}

impl SecretStore for Logins {
    fn named(&self, name: &str) -> Answer<Option<Fields>> {
        let Some((namespace, secret)) = name.split_once('/') else { return Ok(None) };
        let read = || self.secrets.fields(namespace, secret);
        lock(&self.known).named.entry(name.to_owned()).or_insert_with(read).clone().map(Some)
    }

    fn of_argo_cd(&self, requester: &Requester) -> Answer<Vec<(String, Fields)>> {
        self.usable(requester.grant.as_deref(), requester.project.as_deref())
    }

    fn authorities(&self, host: &str) -> Answer<Option<String>> {
        let read = || self.secrets.authorities(&self.argocd_namespace);
        let mut known = lock(&self.known);
        Ok(known.authorities.get_or_insert_with(read).as_ref().map_err(Failure::clone)?.get(host).cloned())
    }
}

impl Credentials for Logins {
    fn credential(&self, asker: &Asker) -> Answer<Credential> {
        if !self.uses_git {
            let failure = Failure::lasting(
                Code::MissingRepository,
                format!("this controller does not fetch {}", asker.url),
            );
            return Err(failure.help("run it without --no-git"));
        }
        let mut logins = tagwright_git::Secrets::default();
        if let Some((namespace, name)) = asker.secret().and_then(|secret| secret.split_once('/')) {
            logins.add_named(namespace, name, self.secrets.fields(namespace, name)?);
        }
        let mut credential = logins.credential(asker)?;
        // No secret is named, or it is for another server.
        if matches!(credential, Credential::Own | Credential::Anonymous) {
            for (secret_type, fields) in self.usable(asker.grant.as_deref(), asker.project.as_deref())? {
                logins.add_argocd(&secret_type, fields);
            }
            credential = logins.credential(asker)?;
        }
        if let Credential::SshKey { known_hosts: known_hosts @ None, .. } = &mut credential {
            let read = || self.secrets.known_hosts(&self.argocd_namespace);
            *known_hosts = lock(&self.known).known_hosts.get_or_insert_with(read).clone()?;
        }
        Ok(credential)
    }
}

/// Whether a grant may use a repository secret of Argo CD's, which may be for one project alone.
///
/// A namespace without a grant may name any repository, so Argo CD's logins would let it push to all of
/// them. The exception is Argo CD's own namespace, whose secrets they are.
fn may_use(grants: &Grants, grant: Option<&str>, argocd_namespace: &str, project: Option<&str>) -> bool {
    match grant {
        None => true,
        Some(name) if grants.contains(name) => {
            project.is_none_or(|project| grants.is_for_project(name, project))
        }
        Some(tenant) => tenant.strip_prefix("namespace:") == Some(argocd_namespace),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn argo_cds_secrets_serve_only_those_whom_the_operator_named() {
        let text = "grants: [{name: pay, projects: [pay-*]}, {name: shop, namespaces: [shop]}]";
        let grants = Grants::parse("grants.yaml", text).unwrap();
        for (grant, project, want) in [
            (None, Some("pay-eu"), true),
            (Some("pay"), None, true),
            (Some("pay"), Some("pay-eu"), true),
            (Some("pay"), Some("shop"), false),
            (Some("shop"), None, true),
            (Some("shop"), Some("pay-eu"), false),
            (Some("namespace:argocd"), Some("pay-eu"), true),
            (Some("namespace:other"), None, false),
        ] {
            assert_eq!(may_use(&grants, grant, "argocd", project), want, "{grant:?} and {project:?}");
        }
    }
}
