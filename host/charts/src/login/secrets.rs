//! Logins in Kubernetes Secrets: Argo CD's, and those that Flux's `secretRef` names.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use reqwest::Url;
use tagwright_facts::Answer;
use tagwright_facts::render::Requester;
use tagwright_registry::{Access, Identity};

use crate::address::{Address, with_scheme};

/// A Secret's decoded data.
pub type Fields = BTreeMap<String, String>;

/// Where Secrets come from. It is asked at each pull, perhaps from several threads.
pub trait SecretStore: Send + Sync {
    /// The Secret `NAMESPACE/NAME`, which is within the grant. None: other logins are tried.
    fn named(&self, name: &str) -> Answer<Option<Fields>>;

    /// Those of Argo CD's secrets that the requester may use, the preferred first, each with its
    /// type: `repository` or `repo-creds`.
    fn of_argo_cd(&self, requester: &Requester) -> Answer<Vec<(String, Fields)>>;

    /// Further authorities that a host's certificate may be from, in PEM.
    fn authorities(&self, _host: &str) -> Answer<Option<String>> {
        Ok(None)
    }
}

/// Secrets that are known beforehand.
#[derive(Clone, Default)]
pub struct Secrets {
    named: BTreeMap<String, Fields>,
    of_argo_cd: Vec<(String, Fields)>,
}

impl Secrets {
    /// Adds a secret that a `secretRef` may name.
    pub fn add_named(&mut self, namespace: &str, name: &str, fields: Fields) {
        self.named.insert(format!("{namespace}/{name}"), fields);
    }

    /// Adds a secret of Argo CD's own namespace, with the value of its `secret-type` label.
    pub fn add_argocd(&mut self, secret_type: &str, fields: Fields) {
        self.of_argo_cd.push((secret_type.to_owned(), fields));
        // As in Argo CD, a project's own secret comes first.
        self.of_argo_cd.sort_by_key(|(_, fields)| field(fields, "project").is_none());
    }
}

impl SecretStore for Secrets {
    fn named(&self, name: &str) -> Answer<Option<Fields>> {
        Ok(self.named.get(name).cloned())
    }

    fn of_argo_cd(&self, requester: &Requester) -> Answer<Vec<(String, Fields)>> {
        // A tenant names its project itself, so that proves nothing here.
        let may_use = |(_, fields): &&(String, Fields)| match field(fields, "project") {
            Some(project) => requester.grant.is_none() && requester.project.as_deref() == Some(project),
            None => requester.grant.is_none() || requester.repositories.is_some(),
        };
        Ok(self.of_argo_cd.iter().filter(may_use).cloned().collect())
    }
}

impl std::fmt::Debug for Secrets {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Secrets").finish_non_exhaustive()
    }
}

pub(super) fn of_flux(fields: &Fields) -> Access {
    let text = |keys: [&str; 2]| keys.iter().find_map(|key| field(fields, key)).map(str::to_owned);
    let mut access = Access::default();
    let pull_secret = text([".dockerconfigjson", ".dockercfg"]).map(Identity::PullSecret);
    access.identity = password(fields).or(pull_secret).unwrap_or_default();
    access.transport.authorities = text(["ca.crt", "caFile"]);
    access.transport.certificate = text(["tls.crt", "certFile"]).zip(text(["tls.key", "keyFile"]));
    access
}

/// The repository's own secret, and for want of a login in it the template with the longest URL.
pub(super) fn of_argo_cd(address: &Address, secrets: &[(String, Fields)]) -> Access {
    let mut serving: Vec<_> = (secrets.iter())
        .filter_map(|(kind, fields)| Some((kind == "repo-creds", reach(address, kind, fields)?, fields)))
        .collect();
    serving.sort_by_key(|(is_template, length, _)| (*is_template, Reverse(*length)));
    let certificate = |fields: &Fields| {
        Some((field(fields, "tlsClientCertData")?.to_owned(), field(fields, "tlsClientCertKey")?.to_owned()))
    };
    let mut access = Access::default();
    for (_, _, fields) in serving {
        access.transport.is_insecure |= is_on(fields, "insecure");
        access.transport.is_plain_http |= address.is_oci() && is_on(fields, "insecureOCIForceHttp");
        (access.identity, access.transport.certificate) =
            (password(fields).unwrap_or_default(), certificate(fields));
        if access.identity != Identity::Anonymous || access.transport.certificate.is_some() {
            break;
        }
    }
    access
}

/// The length of the secret's path, if it serves the address.
fn reach(address: &Address, kind: &str, fields: &Fields) -> Option<usize> {
    let (written, repository) = (field(fields, "url")?, &address.repository);
    let is_oci = match field(fields, "type")? {
        "helm" => is_on(fields, "enableOCI"),
        "oci" => true,
        _ => return None,
    };
    let written = if is_oci { written.strip_prefix("https://").unwrap_or(written) } else { written };
    let url = Url::parse(&with_scheme(written)).ok()?;
    let server = |url: &Url| (url.scheme().to_owned(), url.host_str().map(str::to_lowercase), url.port());
    let name = if address.is_oci() { format!("{}/", address.name) } else { String::new() };
    let (own, wanted) = (url.path().to_lowercase(), format!("{}{name}", repository.path()).to_lowercase());
    let folder = format!("{}/", own.trim_end_matches('/'));
    let serves = match kind {
        // As in Argo CD, `ops` serves `ops-old` too.
        "repo-creds" => wanted.starts_with(&own),
        "repository" if address.is_oci() => wanted.starts_with(&folder),
        "repository" => wanted == folder,
        _ => false,
    };
    (serves && server(&url) == server(repository)).then_some(folder.len())
}

fn password(fields: &Fields) -> Option<Identity> {
    let user = field(fields, "username").unwrap_or_default();
    Some(Identity::Password(user.to_owned(), field(fields, "password")?.to_owned()))
}

fn is_on(fields: &Fields, key: &str) -> bool {
    field(fields, key).is_some_and(|value| value.eq_ignore_ascii_case("true"))
}

/// Trimmed, since a value made with `echo` ends in a line break.
fn field<'a>(fields: &'a Fields, key: &str) -> Option<&'a str> {
    fields.get(key).map(|value| value.trim()).filter(|value| !value.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// From `KIND key=value…`.
    fn secret(text: &str) -> (String, Fields) {
        let (kind, fields) = text.split_once(' ').unwrap();
        let pairs = fields.split(' ').map(|pair| pair.split_once('=').unwrap());
        (kind.into(), pairs.map(|(key, value)| (key.into(), value.into())).collect())
    }

    #[test]
    fn a_secret_serves_its_own_server_and_path() {
        let secrets = [
            "repo-creds type=helm url=https://charts.example password=host",
            "repo-creds type=helm url=https://charts.example/shop password=template",
            "repository type=helm url=https://Charts.example/shop/stable/ password=own",
            "repository type=helm url=https://charts.example/shop/bare insecure=true",
            "repository type=git url=https://git.example/charts password=git",
            "repository type=helm enableOCI=true url=registry.example/shop password=registry",
            "repository type=oci url=oci://registry.example/shop/web password=chart",
        ]
        .map(secret);
        for (repository, name, want) in [
            ("https://charts.example/shop/stable", "api", Some("own")),
            ("https://charts.example/shop/stable/more", "api", Some("template")),
            ("https://charts.example/shop/bare", "api", Some("template")),
            ("https://charts.example/other", "api", Some("host")),
            ("http://charts.example/shop/stable", "api", None),
            ("https://charts.example:8443/shop/stable", "api", None),
            ("https://charts.example.example/shop", "api", None),
            ("https://git.example/charts", "api", None),
            ("registry.example", "shop/api", Some("registry")),
            ("oci://registry.example/shop/web", "", Some("chart")),
            ("oci://registry.example/shopping", "api", None),
            ("https://registry.example/shop", "api", None),
        ] {
            let access = of_argo_cd(&Address::parse(repository, name).unwrap(), &secrets);
            let want = want.map(|password| Identity::Password(String::new(), password.into()));
            assert!(access.identity == want.unwrap_or_default(), "{repository} {name}");
            assert_eq!(access.transport.is_insecure, repository.ends_with("bare"), "{repository}");
        }
    }
}
