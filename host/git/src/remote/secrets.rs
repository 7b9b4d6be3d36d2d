//! Logins from Argo CD's repository secrets, and from those that `git:secret:` names.

use std::collections::BTreeMap;

use tagwright_facts::Answer;

use super::address::{Address, Transport};
use super::credentials::{Asker, Credential, Credentials, TOKEN_USER, unusable};

type Fields = BTreeMap<String, String>;

/// Kubernetes Secrets, each given as its decoded fields.
///
/// A `git:secret:` method takes the secret that it names for the server of its `url`, or without one, for
/// the repository that is written. Any other takes the repository's own secret, else the template with the longest matching URL, else
/// [`Credential::default_for`].
#[derive(Clone, Default)]
pub struct Secrets {
    named: BTreeMap<String, Fields>,
    repositories: Vec<(Address, Fields)>,
    templates: Vec<(Address, Fields)>,
    known_hosts: Option<String>,
}

impl Secrets {
    /// The label of Argo CD's secrets.
    pub const TYPE_LABEL: &str = "argocd.argoproj.io/secret-type";

    /// Adds a secret that `git:secret:NAMESPACE/NAME` may name.
    pub fn add_named(&mut self, namespace: &str, name: &str, fields: Fields) {
        self.named.insert(format!("{namespace}/{name}"), fields);
    }

    /// Adds a secret of Argo CD's own namespace, with the value of its [`TYPE_LABEL`](Self::TYPE_LABEL).
    /// Those that are not about git repositories are passed over.
    pub fn add_argocd(&mut self, secret_type: &str, fields: Fields) {
        let Some(address) = server(&fields) else { return };
        if !matches!(field(&fields, "type"), None | Some("git")) {
            return;
        }
        match secret_type {
            "repository" => self.repositories.push((address, fields)),
            "repo-creds" => self.templates.push((address, fields)),
            _ => {}
        }
    }

    /// Sets the keys of SSH hosts: `ssh_known_hosts` of the ConfigMap `argocd-ssh-known-hosts-cm`.
    pub fn set_known_hosts(&mut self, known_hosts: impl Into<String>) {
        self.known_hosts = Some(known_hosts.into());
    }

    fn by_name(&self, name: &str, asker: &Asker, address: &Address) -> Answer<Credential> {
        let fields = self.named.get(name).ok_or_else(|| {
            unusable(format!("there is no secret `{name}`")).help("create it, or correct `write-back-method`")
        })?;
        let is_here = |own: Address| match own.is_http() && address.is_http() {
            true => own.origin() == address.origin(),
            false => own.host_name() == address.host_name(),
        };
        if !field(fields, "url").map_or(asker.is_written, |_| server(fields).is_some_and(is_here)) {
            return self.by_url(asker, address);
        }
        self.read(fields, address)?.ok_or_else(|| {
            unusable(format!("the secret `{name}` holds no login for {}", address.url)).help(
                "for SSH give `sshPrivateKey`; for HTTPS, `username` and `password`, `bearerToken`, or \
                 `githubAppID` and `githubAppPrivateKey`",
            )
        })
    }

    fn by_url(&self, asker: &Asker, address: &Address) -> Answer<Credential> {
        let path = address.path.to_lowercase();
        let may_serve = |(other, fields): &&(Address, Fields)| {
            // A tenant names its project itself, so that proves nothing here.
            let is_own = |project| asker.grant.is_none() && asker.project.as_deref() == Some(project);
            (other.transport, &other.host) == (address.transport, &address.host)
                && field(fields, "project").is_none_or(is_own)
        };
        let mut own: Vec<_> = self.repositories.iter().filter(may_serve).collect();
        own.retain(|(other, _)| other.path.to_lowercase() == path);
        own.sort_by_key(|(_, fields)| field(fields, "project").is_none());
        let templates = self.templates.iter().filter(may_serve);
        let template = templates
            .filter(|(other, _)| path.starts_with(&prefix(other)))
            .max_by_key(|(other, _)| other.path.len());
        let found =
            own.into_iter().chain(template).find_map(|(_, fields)| self.read(fields, address).transpose());
        found.unwrap_or_else(|| Ok(Credential::default_for(asker)))
    }

    /// None: the fields hold no login for this transport.
    fn read(&self, fields: &Fields, address: &Address) -> Answer<Option<Credential>> {
        let text = |key| field(fields, key).map(str::to_owned);
        if address.transport == Transport::Ssh {
            // Flux's secrets have `identity`, and their own host keys.
            let known_hosts = text("known_hosts").or_else(|| self.known_hosts.clone());
            return Ok(text("sshPrivateKey")
                .or_else(|| text("identity"))
                .map(|private_key| Credential::ssh_key(private_key, known_hosts)));
        }
        if !address.is_http() {
            return Ok(None);
        }
        if let Some(private_key) = text("githubAppPrivateKey") {
            let installation =
                field(fields, "githubAppInstallationID").map(str::parse::<u64>).transpose().ok();
            let (app_id, installation_id) = text("githubAppID").zip(installation).ok_or_else(|| {
                unusable(format!("the secret for {} has only part of a GitHub App", address.url))
                    .help("give `githubAppID`; `githubAppInstallationID` must be a number, or absent")
            })?;
            let api_url = text("githubAppEnterpriseBaseUrl").or_else(|| text("githubAppBaseURL"));
            return Ok(Some(Credential::github_app(app_id, installation_id, private_key, api_url)));
        }
        let username = text("username").unwrap_or_else(|| TOKEN_USER.to_owned());
        let password = text("password").map(|password| Credential::password(username, password));
        Ok(password.or_else(|| text("bearerToken").map(Credential::Bearer)))
    }
}

impl Credentials for Secrets {
    fn credential(&self, asker: &Asker) -> Answer<Credential> {
        let address = Address::parse(&asker.url)?;
        match asker.secret() {
            _ if address.transport == Transport::Local => Ok(Credential::default_for(asker)),
            Some(name) => self.by_name(name, asker, &address),
            None => self.by_url(asker, &address),
        }
    }
}

impl std::fmt::Debug for Secrets {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Secrets").finish_non_exhaustive()
    }
}

/// A secret's `url`. A template's may end at the host, as in `git@git.example`.
fn server(fields: &Fields) -> Option<Address> {
    let url = field(fields, "url")?;
    let is_bare_host = url.contains('@') && !url.contains([':', '/']);
    Address::parse(&format!("{url}{}", if is_bare_host { ":" } else { "" })).ok()
}

/// What the paths that a template serves start with. As in Argo CD, `ops` serves `ops-old` too.
fn prefix(template: &Address) -> String {
    let is_folder = template.url.ends_with('/') && !template.path.is_empty();
    template.path.to_lowercase() + if is_folder { "/" } else { "" }
}

/// Trimmed, since a value made with `echo` ends in a line break.
fn field<'a>(fields: &'a Fields, key: &str) -> Option<&'a str> {
    fields.get(key).map(|value| value.trim()).filter(|value| !value.is_empty())
}
