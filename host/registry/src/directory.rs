//! The hosts, accounts and sessions of a client, each made when it is first needed.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use reqwest::Url;
use tagwright_facts::{Answer, Failure, Image};
use tagwright_syntax::Code;
use tagwright_syntax::Reference;

use crate::access::{Access, Identity, Transport};
use crate::client::SetupError;
use crate::http::tls::{self, Certificate};
use crate::http::{Host, Settings, authority, is_loopback};
use crate::login::{Account, Credential, Keyring};
use crate::once::{Once, Shared};
use crate::registries::{DOCKER_HUB_API, Entry, Registries, Server};
use crate::session::Session;
use crate::text::printable;

const REQUESTS_PER_SECOND: u32 = 50;
const DOCKER_HUB_REQUESTS_PER_SECOND: u32 = 10;
const MOST_REMEMBERED: usize = 20_000;
/// Where Image Updater's deployment mounts an authority for each host.
const MOUNTED_AUTHORITIES: &str = "/app/config/tls";

/// All that sets one login apart from another.
#[derive(Clone, PartialEq, Eq, Hash)]
struct AccountKey {
    server: Server,
    credential: Option<Credential>,
    pod_secrets: Vec<Credential>,
    /// Set if a pull secret is used, which may have a login for each path.
    repository: Option<String>,
    may_use_own_login: bool,
    access: Access,
}

pub(crate) struct Directory {
    registries: Registries,
    /// One for each entry.
    listed: Vec<Settings>,
    keyring: Arc<Keyring>,
    timeout: Duration,
    hosts: Shared<(Server, Transport), Answer<Arc<Host>>>,
    /// Servers that are no registries, by their origin.
    web_hosts: Shared<(String, Transport), Answer<Arc<Host>>>,
    accounts: Shared<AccountKey, Account>,
    sessions: Shared<(AccountKey, String, &'static str), Session>,
}

impl Directory {
    pub(crate) fn new(
        registries: Registries,
        keyring: Arc<Keyring>,
        timeout: Duration,
    ) -> Result<Self, SetupError> {
        let settings = |entry: &Entry| {
            Ok(Settings {
                url: entry.api_url.clone(),
                may_be_tls: false,
                insecure: entry.insecure,
                authorities: authorities(entry)
                    .map_err(|reason| SetupError::Authority { registry: printable(&entry.name), reason })?,
                certificate: None,
                per_second: entry.limit,
                timeout: entry.timeout.unwrap_or(timeout),
            })
        };
        Ok(Self {
            listed: registries.entries.iter().map(settings).collect::<Result<_, SetupError>>()?,
            registries,
            keyring,
            timeout,
            hosts: Shared::default(),
            web_hosts: Shared::default(),
            accounts: Shared::default(),
            sessions: Shared::default(),
        })
    }

    /// The repository's address. The scheme is left out, since it is not always known beforehand.
    pub(crate) fn origin(&self, image: &Image) -> String {
        match self.registries.route(image) {
            (Server::Unlisted(host), path) => format!("{host}/{path}"),
            (server, path) => {
                let url = self.registries.entry(&server).map(|entry| &entry.api_url);
                let base = url.map(|url| format!("{}{}", authority(url), url.path().trim_end_matches('/')));
                format!("{}/{path}", base.unwrap_or_default())
            }
        }
    }

    /// The session in which `actions` may be done to an image's repository.
    pub(crate) fn session(&self, image: &Image, actions: &'static str) -> Answer<Arc<Session>> {
        let access =
            Access { identity: Identity::Own(None), grant: image.grant.clone(), ..Access::default() };
        self.open(image, actions, access)
    }

    /// A session for pulling, with the login that the caller chose.
    pub(crate) fn session_with(&self, repository: &str, access: &Access) -> Answer<Arc<Session>> {
        self.trim();
        let name =
            Reference::parse(repository).ok().filter(|it| it.name() == repository && it.host().is_some());
        self.open(
            &Image::new(name.ok_or_else(|| invalid_name(repository))?.normalized()),
            "pull",
            access.clone(),
        )
    }

    pub(crate) fn web_host(&self, url: &Url, transport: &Transport) -> Answer<Arc<Host>> {
        self.trim();
        let settings = Settings::new(url.clone(), self.timeout);
        let make = || Host::new(transport.apply(settings)?).map(Arc::new);
        Answer::clone(&self.web_hosts.get((url.origin().ascii_serialization(), transport.clone()), make))
    }

    fn open(&self, image: &Image, actions: &'static str, access: Access) -> Answer<Arc<Session>> {
        if !Reference::parse(&image.name).is_ok_and(|name| name.name() == image.name && name.host().is_some())
        {
            return Err(invalid_name(&image.name));
        }
        let (server, path) = self.registries.route(image);
        let settings = self.settings(&server).ok_or_else(|| invalid_name(&image.name))?;
        let credential = image.credential.as_deref().map(Credential::parse).transpose()?;
        let of_pod = if credential.is_none() { &image.pod_secrets[..] } else { &[] }.iter();
        let pod_secrets: Vec<_> =
            of_pod.filter_map(|name| Credential::parse(&format!("pullsecret:{name}")).ok()).collect();
        let entry = self.registries.entry(&server);
        let of_entry =
            if image.may_use_own_login { entry.and_then(|it| it.credential.as_ref()) } else { None };
        let goes_by_path = matches!(access.identity, Identity::PullSecret(_))
            || credential
                .iter()
                .chain(&pod_secrets)
                .chain(of_entry)
                .any(|it| matches!(it, Credential::PullSecret(_)));
        let key = AccountKey {
            server: server.clone(),
            credential,
            pod_secrets,
            repository: goes_by_path.then(|| path.clone()),
            may_use_own_login: image.may_use_own_login,
            access,
        };
        let account = self.accounts.get(key.clone(), || Account {
            keyring: self.keyring.clone(),
            host: authority(&settings.url),
            repository: key.repository.clone().unwrap_or_default(),
            pod_secrets: key.pod_secrets.clone(),
            credentials: key.credential.iter().chain(of_entry).cloned().collect(),
            may_use_own_login: key.may_use_own_login,
            identity: key.access.identity.clone(),
            grant: key.access.grant.clone(),
            lifetime: entry.and_then(|entry| entry.credential_lifetime),
            login: Once::default(),
        });
        let transport = &key.access.transport;
        let make = || Host::new(transport.apply(settings)?).map(Arc::new);
        let host = Answer::clone(&self.hosts.get((server, transport.clone()), make))?;
        Ok(self.sessions.get((key, path.clone(), actions), || Session::new(host, account, path, actions)))
    }

    pub(crate) fn trim(&self) {
        self.sessions.trim(MOST_REMEMBERED);
        self.accounts.trim(MOST_REMEMBERED);
        self.hosts.trim(MOST_REMEMBERED);
        self.web_hosts.trim(MOST_REMEMBERED);
    }

    fn settings(&self, server: &Server) -> Option<Settings> {
        let host = match server {
            Server::Listed(index) => return self.listed.get(*index).cloned(),
            Server::Unlisted(host) => host,
        };
        let plain = Url::parse(&format!("http://{host}")).ok().filter(is_loopback);
        let rate = if host == DOCKER_HUB_API { DOCKER_HUB_REQUESTS_PER_SECOND } else { REQUESTS_PER_SECOND };
        let url = plain.clone().or_else(|| Url::parse(&format!("https://{host}")).ok())?;
        Some(Settings {
            may_be_tls: plain.is_some(),
            per_second: plain.is_none().then_some(rate),
            ..Settings::new(url, self.timeout)
        })
    }
}

fn invalid_name(name: &str) -> Failure {
    Failure::lasting(Code::InvalidRepository, format!("`{}` is no repository's name", printable(name)))
        .help("write it as `registry.example/team/api`")
}

fn authorities(entry: &Entry) -> Result<Vec<Certificate>, String> {
    let parse = |pem: &[u8], name: &str| {
        tls::certificates(pem).ok_or_else(|| format!("{name} holds no valid PEM certificate"))
    };
    let mounted = || -> Option<PathBuf> {
        Some(Path::new(MOUNTED_AUTHORITIES).join(entry.api_url.host_str()?)).filter(|path| path.is_file())
    };
    let mut certificates = Vec::new();
    if let Some(path) = entry.ca_file.clone().or_else(mounted) {
        let name = path.display().to_string();
        let pem = std::fs::read(&path).map_err(|error| format!("cannot read {name}: {error}"))?;
        certificates.extend(parse(&pem, &name)?);
    }
    if let Some(pem) = &entry.ca_data {
        certificates.extend(parse(pem.as_bytes(), "`ca_data`")?);
    }
    Ok(certificates)
}
