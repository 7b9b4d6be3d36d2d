//! The way from a package to its chart.

mod versions;

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tagwright_facts::Answer;
use tagwright_facts::render::{Package, Requester};
use tagwright_registry::ClientBuilder;

use crate::address::{Address, comparable};
use crate::cache::Cache;
use crate::chart::Chart;
use crate::download::Downloads;
use crate::failure::{not_granted, shown, unavailable};
use crate::folder::Folder;
use crate::login::{HelmConfig, Logins, SecretStore, Secrets, may_use_own};
use crate::memo::Memo;
use crate::visit::Visit;

const LIFETIME: Duration = Duration::from_secs(60);

/// Finds charts. One serves all threads of a process, and a pull blocks its thread.
pub struct Charts {
    folders: Vec<(String, PathBuf)>,
    logins: Logins,
    downloads: Downloads,
    listings: Memo<PathBuf, Arc<Folder>>,
    local: Memo<(Address, String), Chart>,
    pulled: Memo<(Visit, String), Chart>,
}

/// The settings of [`Charts`].
#[must_use]
pub struct ChartsBuilder {
    cache_dir: Option<PathBuf>,
    folders: Vec<(String, PathBuf)>,
    is_offline: bool,
    logins: Logins,
    client: Option<ClientBuilder>,
    lifetime: Duration,
}

impl ChartsBuilder {
    /// Keeps what is downloaded in this folder, which it has to itself.
    pub fn cache_dir(self, folder: impl Into<PathBuf>) -> Self {
        Self { cache_dir: Some(folder.into()), ..self }
    }

    /// Takes the charts of a repository from a folder of `.tgz` files or chart folders. The folder is
    /// read only once a chart of that repository is asked for.
    pub fn folder(mut self, url: impl AsRef<str>, folder: impl Into<PathBuf>) -> Self {
        self.folders.push((comparable(url.as_ref()), folder.into()));
        self
    }

    /// Downloads nothing. What is in the cache is still used.
    pub fn offline(self, is_offline: bool) -> Self {
        Self { is_offline, ..self }
    }

    /// Takes logins from Kubernetes Secrets.
    pub fn secrets(mut self, secrets: impl SecretStore + 'static) -> Self {
        self.logins.secrets = Arc::new(secrets);
        self
    }

    /// Takes `repositories.yaml` and `registry/config.json` from this folder, or from none, in place of
    /// the user's.
    pub fn helm_config(mut self, folder: Option<PathBuf>) -> Self {
        self.logins.helm = HelmConfig::in_folder(folder.as_deref());
        self
    }

    /// Downloads with these settings: a `registries.conf`, another Docker config, or a timeout.
    pub fn client(self, client: ClientBuilder) -> Self {
        Self { client: Some(client), ..self }
    }

    /// How long it is believed what a range means, or that a pull fails. The default is a minute.
    pub fn remember_for(self, lifetime: Duration) -> Self {
        Self { lifetime, ..self }
    }

    /// Nothing is read or asked yet.
    pub fn build(self) -> Charts {
        let Self { cache_dir, folders, is_offline, logins, client, lifetime } = self;
        Charts {
            folders,
            logins,
            downloads: Downloads::new(Cache::new(cache_dir), client, is_offline, lifetime),
            listings: Memo::new(lifetime),
            local: Memo::new(lifetime),
            pulled: Memo::new(lifetime),
        }
    }
}

impl Charts {
    /// Starts from the user's Helm and Docker configuration, with no cache, folders or Secrets.
    pub fn builder() -> ChartsBuilder {
        ChartsBuilder {
            cache_dir: None,
            folders: Vec::new(),
            is_offline: false,
            logins: Logins { secrets: Arc::new(Secrets::default()), helm: HelmConfig::of_user() },
            client: None,
            lifetime: LIFETIME,
        }
    }

    /// The chart that Helm would take for a package.
    ///
    /// # Errors
    ///
    /// A lasting `render-unavailable` if it cannot be had, and `unsafe-chart` if it is not what it should be.
    pub fn pull(&self, package: &Package, requester: &Requester) -> Answer<Chart> {
        let (address, wanted) = (self.address(package, requester)?, package.version.trim());
        self.find(&address, wanted, package.secret.as_deref(), requester).map_err(|mut failure| {
            let version = if wanted.is_empty() { String::new() } else { format!(" at `{}`", shown(wanted)) };
            failure.message = format!("cannot get {address}{version}: {}", failure.message);
            failure
        })
    }

    fn address(&self, package: &Package, requester: &Requester) -> Answer<Address> {
        let repository = package.repository.trim();
        let Some(alias) = repository.strip_prefix('@').or_else(|| repository.strip_prefix("alias:")) else {
            return Address::parse(repository, &package.name);
        };
        // A tenant learns nothing of the repositories that it was not granted.
        let url = if may_use_own(requester) { self.logins.helm.url_of(alias)? } else { None };
        let address = url.map(|url| Address::parse(&url, &package.name)).transpose()?;
        address.filter(|address| allow(address, requester).is_ok()).ok_or_else(|| {
            unavailable(format!("no Helm repository has the name `{}`", shown(alias)))
                .help("give the repository's URL, or add it with `helm repo add`")
        })
    }

    fn find(
        &self,
        address: &Address,
        wanted: &str,
        secret: Option<&str>,
        requester: &Requester,
    ) -> Answer<Chart> {
        allow(address, requester)?;
        if let Some(folder) = self.folder(address) {
            return self.local.get((address.clone(), wanted.to_owned()), || folder?.chart(address, wanted));
        }
        // The Secret is the repository's, and no other server's.
        let refer =
            |address: Address| allow(&address, requester).and_then(|()| self.visit(address, None, requester));
        let visit = self.visit(address.clone(), secret, requester)?;
        self.pulled.get((visit.clone(), wanted.to_owned()), || self.downloads.chart(&visit, wanted, &refer))
    }

    /// The folder that stands in for a chart's repository, if one does.
    fn folder(&self, address: &Address) -> Option<Answer<Arc<Folder>>> {
        let named = |url: &String| self.folders.iter().find(|(own, _)| *own == comparable(url));
        let (_, folder) = address.urls().iter().find_map(named)?;
        Some(self.listings.get(folder.clone(), || Folder::read(folder).map(Arc::new)))
    }

    fn visit(&self, address: Address, secret: Option<&str>, requester: &Requester) -> Answer<Visit> {
        let access = self.logins.access(&address, secret, requester)?;
        Ok(Visit { address, access, requester: requester.clone() })
    }
}

fn allow(address: &Address, requester: &Requester) -> Answer<()> {
    let is_allowed = address.urls().iter().any(|url| requester.may_pull_from(url));
    is_allowed.then_some(()).ok_or_else(|| not_granted(&address.shown_repository()))
}

impl fmt::Debug for Charts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Charts").field("folders", &self.folders).finish_non_exhaustive()
    }
}

impl fmt::Debug for ChartsBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ChartsBuilder").field("folders", &self.folders).finish_non_exhaustive()
    }
}
