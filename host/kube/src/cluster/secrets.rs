//! Reading Secrets. They are fetched when they are needed, and never watched.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Deserialize;
use serde_json::Value;
use tagwright::{Answer, Failure};
use tagwright_syntax::Code;

use super::{Api, ApiError, path};

const OF_ARGO_CD: &str = tagwright_git::Secrets::TYPE_LABEL;
const KNOWN_HOSTS: &str = "argocd-ssh-known-hosts-cm";
const AUTHORITIES: &str = "argocd-tls-certs-cm";

/// A Secret's data, without the fields that are no text.
pub(crate) type Fields = BTreeMap<String, String>;

/// Reads Secrets with the controller's own rights. The engine has checked what a tenant names against
/// its grant before anything is asked here.
#[derive(Clone)]
pub struct Secrets(pub(crate) Api);

impl Secrets {
    /// One field of a Secret. It blocks, so async code calls it from `spawn_blocking`.
    pub fn field(&self, namespace: &str, name: &str, field: &str) -> Answer<String> {
        self.fields(namespace, name)?.remove(field).ok_or_else(|| {
            Failure::lasting(
                Code::SecretUnavailable,
                format!("the Secret {namespace}/{name} has no text in `{field}`"),
            )
            .help("add the field, or name another")
        })
    }

    /// The pull secrets that a pod gets in a namespace unless it names others, as `NAMESPACE/NAME`. There are none
    /// if its ServiceAccount `default` may not be read.
    pub fn default_pull_secrets(&self, namespace: &str) -> Answer<Vec<String>> {
        let account = match self.0.get(&path("v1", namespace, "serviceaccounts", Some("default"))) {
            Err(error) if error.is(403) => None,
            found => {
                found.map_err(|error| unread(&format!("the ServiceAccount {namespace}/default"), &error))?
            }
        };
        let names = account.iter().flat_map(pull_secret_names);
        Ok(names.map(|name| format!("{namespace}/{name}")).collect())
    }

    pub(crate) fn fields(&self, namespace: &str, name: &str) -> Answer<Fields> {
        let what = format!("the Secret {namespace}/{name}");
        let secret = self
            .0
            .get(&path("v1", namespace, "secrets", Some(name)))
            .map_err(|error| unread(&what, &error))?;
        let missing = || {
            Failure::lasting(Code::SecretUnavailable, format!("{what} does not exist"))
                .help("create it, or name another")
        };
        secret.as_ref().map(fields).ok_or_else(missing)
    }

    /// The keys of SSH hosts that Argo CD trusts. None: it has none, or they may not be read.
    pub(crate) fn known_hosts(&self, namespace: &str) -> Answer<Option<String>> {
        Ok(self.config_map(namespace, KNOWN_HOSTS)?.remove("ssh_known_hosts"))
    }

    /// The authorities that Argo CD trusts, by host.
    pub(crate) fn authorities(&self, namespace: &str) -> Answer<Fields> {
        self.config_map(namespace, AUTHORITIES)
    }

    fn config_map(&self, namespace: &str, name: &str) -> Answer<Fields> {
        match self.0.get(&path("v1", namespace, "configmaps", Some(name))) {
            Ok(found) => Ok(found.and_then(|it| Fields::deserialize(&it["data"]).ok()).unwrap_or_default()),
            Err(error) if error.is(403) => Ok(Fields::new()),
            Err(error) => Err(unread(&format!("the ConfigMap {namespace}/{name}"), &error)),
        }
    }

    /// Argo CD's repository secrets, each with its type.
    pub(crate) fn of_argo_cd(&self, namespace: &str) -> Answer<Vec<(String, Fields)>> {
        let query = format!("?labelSelector={OF_ARGO_CD}+in+(repository,repo-creds)");
        let list = self.0.get(&(path("v1", namespace, "secrets", None) + &query));
        let list =
            list.map_err(|error| unread(&format!("Argo CD's repository secrets in {namespace}"), &error))?;
        let items = list.iter().filter_map(|list| list["items"].as_array()).flatten();
        let typed = |secret: &Value| {
            Some((secret["metadata"]["labels"][OF_ARGO_CD].as_str()?.to_owned(), fields(secret)))
        };
        Ok(items.filter_map(typed).collect())
    }
}

impl std::fmt::Debug for Secrets {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Secrets").finish_non_exhaustive()
    }
}

/// The names under `imagePullSecrets`.
pub(crate) fn pull_secret_names(holder: &Value) -> impl Iterator<Item = &str> {
    holder["imagePullSecrets"].as_array().into_iter().flatten().filter_map(|it| it["name"].as_str())
}

fn fields(secret: &Value) -> Fields {
    let text = |value: &Value| String::from_utf8(STANDARD.decode(value.as_str()?).ok()?).ok();
    let data = secret["data"].as_object().into_iter().flatten();
    data.filter_map(|(key, value)| Some((key.clone(), text(value)?))).collect()
}

fn unread(what: &str, error: &ApiError) -> Failure {
    let message = format!("cannot read {what}: {error}");
    match error.is(403) {
        true => Failure::lasting(Code::SecretUnavailable, message)
            .help("the operator can give the controller a role that allows it"),
        false => Failure::new(Code::SecretUnavailable, message),
    }
}
