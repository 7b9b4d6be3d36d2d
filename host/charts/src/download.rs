//! Finding the version that is meant, and taking its archive from the cache or the server.

use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use reqwest::Url;
use tagwright_facts::render::Requester;
use tagwright_facts::{Answer, Blob, Failure};
use tagwright_registry::{Access, Client, ClientBuilder};

use crate::address::Address;
use crate::archive::LARGEST_ARCHIVE;
use crate::cache::Cache;
use crate::chart::Chart;
use crate::failure::{shown, unavailable};
use crate::index::Entry;
use crate::memo::{Memo, lock};
use crate::repository::{self, Index};
use crate::version;
use crate::visit::Visit;

/// Makes the visit for a chart that an index names in a registry.
pub(crate) type Referral<'a> = &'a dyn Fn(Address) -> Answer<Visit>;

pub(crate) struct Downloads {
    cache: Cache,
    is_offline: bool,
    /// Until the client is first needed, since that starts threads.
    settings: Mutex<Option<ClientBuilder>>,
    client: OnceLock<Answer<Client>>,
    indexes: Memo<(Url, Access, Requester), Arc<Index>>,
    /// By digest, since several ranges may mean one version.
    archives: Memo<(Visit, String), Chart>,
}

impl Downloads {
    pub(crate) fn new(
        cache: Cache,
        client: Option<ClientBuilder>,
        is_offline: bool,
        lifetime: Duration,
    ) -> Self {
        let (indexes, archives) = (Memo::new(lifetime), Memo::new(lifetime));
        Self {
            cache,
            is_offline,
            settings: Mutex::new(client),
            client: OnceLock::new(),
            indexes,
            archives,
        }
    }

    pub(crate) fn chart(&self, visit: &Visit, wanted: &str, refer: Referral<'_>) -> Answer<Chart> {
        // The cache notes which archive a version meant last.
        let note = ("version", &visit.address, &visit.access, wanted);
        let noted = self
            .cache
            .get(&note)
            .and_then(|digest| String::from_utf8(digest).ok());
        let is_settled =
            self.is_offline || version::is_exact(wanted) || version::digest(wanted).is_some();
        if let Some(chart) = noted
            .as_ref()
            .filter(|_| is_settled)
            .and_then(|it| self.cached(visit, it))
        {
            return Ok(chart);
        }
        if self.is_offline {
            let repository = visit.address.shown_repository();
            return Err(
                unavailable("it is not at hand, and with --tags nothing is downloaded").help(
                    format!("name a folder with the chart: --repo {repository}=DIR"),
                ),
            );
        }
        let chart = match visit.address.is_oci() {
            true => self.in_registry(visit, wanted)?,
            false => self.in_repository(visit, wanted, refer)?,
        };
        if noted.as_deref() != Some(chart.digest()) {
            self.cache.put(&note, chart.digest().as_bytes());
        }
        Ok(chart)
    }

    fn in_repository(&self, visit: &Visit, wanted: &str, refer: Referral<'_>) -> Answer<Chart> {
        let (client, address) = (self.client()?, &visit.address);
        let key = (
            address.repository.clone(),
            visit.access.clone(),
            visit.requester.clone(),
        );
        let index = self
            .indexes
            .get(key, || repository::index(client, &self.cache, visit))?;
        let versions = index.entries.get(&address.name).ok_or_else(|| {
            unavailable("the repository's index does not list it").help("check the chart's name")
        })?;
        let entry = version::choose(wanted, versions, |it| &it.version)?
            .ok_or_else(|| no_version(wanted))?;
        // An archive without a digest is known by its URL, and never found in the cache.
        let name = repository::digest(entry).unwrap_or_else(|| entry.url.clone());
        self.archive(visit, name, || match entry.url.starts_with("oci://") {
            true => self.referred(visit, entry, refer),
            false => repository::archive(client, visit, entry),
        })
    }

    /// An index's digest is then the manifest's or the archive's, so the registry's own word counts.
    fn referred(&self, visit: &Visit, entry: &Entry, refer: Referral<'_>) -> Answer<Chart> {
        let (address, version) = Address::referred(&visit.address, &entry.url)?;
        self.in_registry(&refer(address)?, version.unwrap_or(&entry.version))
    }

    fn in_registry(&self, visit: &Visit, wanted: &str) -> Answer<Chart> {
        let (client, name, access) = (self.client()?, visit.address.in_registry(), &visit.access);
        let failed = |failure| visit.failure(failure);
        // A tag cannot hold a `+`.
        let reference = match version::digest(wanted) {
            Some(digest) => digest.to_owned(),
            None if version::is_exact(wanted) || version::is_plain_tag(wanted) => {
                wanted.replace('+', "_")
            }
            None => {
                let tags = client.chart_tags(&name, access).map_err(failed)?;
                let mut versions: Vec<_> = tags.iter().map(|tag| tag.replace('_', "+")).collect();
                versions.retain(|version| version::is_exact(version) || version == wanted);
                version::choose(wanted, &versions, |it| it)?
                    .ok_or_else(|| no_version(wanted))?
                    .replace('+', "_")
            }
        };
        let digest = client
            .chart_digest(&name, &reference, access)
            .map_err(failed)?;
        let digest = digest.ok_or_else(|| no_version(wanted))?;
        self.archive(visit, digest.clone(), || {
            let archive = client
                .chart_archive(&name, &digest, LARGEST_ARCHIVE, access)
                .map_err(failed)?;
            Ok(Chart::packed(Blob::new(archive)))
        })
    }

    fn archive(
        &self,
        visit: &Visit,
        digest: String,
        download: impl FnOnce() -> Answer<Chart>,
    ) -> Answer<Chart> {
        self.archives.get((visit.clone(), digest.clone()), || {
            if let Some(chart) = self.cached(visit, &digest) {
                return Ok(chart);
            }
            let chart = download()?;
            // What is no chart is not kept, so that the next run asks again.
            chart.files()?;
            if let Some(archive) = chart.archive() {
                self.cache.put(
                    &("archive", &visit.address, &visit.access, chart.digest()),
                    archive,
                );
            }
            Ok(chart)
        })
    }

    fn cached(&self, visit: &Visit, digest: &str) -> Option<Chart> {
        let archive = self
            .cache
            .get(&("archive", &visit.address, &visit.access, digest))?;
        Some(Chart::packed(Blob::new(archive))).filter(|chart| chart.digest() == digest)
    }

    fn client(&self) -> Answer<&Client> {
        let build = || {
            let settings = lock(&self.settings).take().unwrap_or_else(Client::builder);
            settings
                .build()
                .map_err(|error| unavailable(error.to_string()))
        };
        self.client
            .get_or_init(build)
            .as_ref()
            .map_err(Failure::clone)
    }
}

fn no_version(wanted: &str) -> Failure {
    let version = if wanted.is_empty() {
        "release".to_owned()
    } else {
        format!("version `{}`", shown(wanted))
    };
    unavailable(format!("it has no {version}")).help("check the chart's name and version")
}
