//! Finding the version that is meant, and taking its archive from the cache or the server.

use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use reqwest::Url;
use serde::{Deserialize, Serialize};
use tagwright_facts::render::Requester;
use tagwright_facts::{Answer, Failure};
use tagwright_registry::{Access, Client, ClientBuilder};
use tagwright_syntax::chart;

use crate::address::Address;
use crate::archive::LARGEST_ARCHIVE;
use crate::cache::Cache;
use crate::chart::Chart;
use crate::failure::{shown, unavailable};
use crate::memo::{Memo, lock};
use crate::repository::{self, Index};
use crate::version;
use crate::visit::Visit;

/// Makes the visit for a chart that an index names in a registry.
pub(crate) type Referral<'a> = &'a dyn Fn(Address) -> Answer<Visit>;

/// What a version or range meant last, as the cache has it.
#[derive(PartialEq, Serialize, Deserialize)]
enum Note {
    /// By its digest.
    Archive(String),
    InRegistry {
        url: String,
        version: String,
    },
}

impl Note {
    fn of(chart: Chart) -> (Chart, Self) {
        let note = Self::Archive(chart.digest().to_owned());
        (chart, note)
    }
}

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
        Self { cache, is_offline, settings: Mutex::new(client), client: OnceLock::new(), indexes, archives }
    }

    pub(crate) fn chart(&self, visit: &Visit, wanted: &str, refer: Referral<'_>) -> Answer<Chart> {
        let key = ("version", &visit.address, &visit.access, wanted);
        let is_settled = self.is_offline || version::is_exact(wanted) || version::digest(wanted).is_some();
        let noted = self.cache.get(&key).and_then(|note| serde_json::from_slice(&note).ok());
        let known = match noted.as_ref().filter(|_| is_settled) {
            Some(Note::Archive(digest)) => self.cached(visit, digest),
            Some(Note::InRegistry { url, version }) => self.referred(visit, url, version, refer).ok(),
            None => None,
        };
        if let Some(chart) = known {
            return Ok(chart);
        }
        if self.is_offline {
            let repository = visit.address.shown_repository();
            return Err(unavailable("it is not in the cache, and this run downloads nothing")
                .help(format!("name a folder with the chart: --repo {repository}=DIR")));
        }
        let (chart, note) = match visit.address.is_oci() {
            true => self.in_registry(visit, wanted).map(Note::of)?,
            false => self.in_repository(visit, wanted, refer)?,
        };
        if noted.as_ref() != Some(&note)
            && let Ok(note) = serde_json::to_vec(&note)
        {
            self.cache.put(&key, &note);
        }
        Ok(chart)
    }

    fn in_repository(&self, visit: &Visit, wanted: &str, refer: Referral<'_>) -> Answer<(Chart, Note)> {
        let (client, index) = (self.client()?, self.index(visit)?);
        let versions = index.entries_of(&visit.address.name)?;
        let entry = version::choose(wanted, versions, |it| &it.version)?.ok_or_else(|| no_version(wanted))?;
        if entry.url.starts_with("oci://") {
            let (url, version) = (entry.url.clone(), entry.version.clone());
            return Ok((self.referred(visit, &url, &version, refer)?, Note::InRegistry { url, version }));
        }
        // An archive without a digest is known by its URL, and never found in the cache.
        let name = repository::digest(entry).unwrap_or_else(|| entry.url.clone());
        self.archive(visit, &name, || repository::archive(client, visit, entry)).map(Note::of)
    }

    pub(crate) fn index(&self, visit: &Visit) -> Answer<Arc<Index>> {
        let key = (visit.address.repository.clone(), visit.access.clone(), visit.requester.clone());
        self.indexes.get(key, || repository::index(self.client()?, &self.cache, visit))
    }

    pub(crate) fn is_offline(&self) -> bool {
        self.is_offline
    }

    /// An index may give the manifest's digest or the archive's for it, so only the registry's counts.
    fn referred(&self, visit: &Visit, url: &str, version: &str, refer: Referral<'_>) -> Answer<Chart> {
        let (address, own_version) = Address::referred(&visit.address, url)?;
        self.chart(&refer(address)?, own_version.unwrap_or(version), refer)
    }

    fn in_registry(&self, visit: &Visit, wanted: &str) -> Answer<Chart> {
        let (client, name, access) = (self.client()?, visit.address.in_registry(), &visit.access);
        let failed = |failure| visit.failure(failure);
        let reference = match version::digest(wanted) {
            Some(digest) => digest.to_owned(),
            None if version::is_exact(wanted) || version::is_plain_tag(wanted) => chart::tag_of(wanted),
            None => {
                let tags = client.chart_tags(&name, access).map_err(failed)?;
                let mut versions: Vec<_> = tags.iter().map(|tag| chart::version_of(tag)).collect();
                versions.retain(|version| version::is_exact(version) || version == wanted);
                chart::tag_of(version::choose(wanted, &versions, |it| it)?.ok_or_else(|| no_version(wanted))?)
            }
        };
        let digest = client.chart_digest(&name, &reference, access).map_err(failed)?;
        let digest = digest.ok_or_else(|| no_version(wanted))?;
        self.archive(visit, &digest, || {
            client.chart_archive(&name, &digest, LARGEST_ARCHIVE, access).map_err(failed)
        })
    }

    fn archive(
        &self,
        visit: &Visit,
        digest: &str,
        download: impl FnOnce() -> Answer<Vec<u8>>,
    ) -> Answer<Chart> {
        self.archives.get((visit.clone(), digest.to_owned()), || {
            if let Some(chart) = self.cached(visit, digest) {
                return Ok(chart);
            }
            let archive = download()?;
            // What is no chart is not kept, so that the next run asks again.
            let chart = Chart::packed(&archive)?;
            self.cache.put(&("archive", &visit.address, &visit.access, chart.digest()), &archive);
            Ok(chart)
        })
    }

    fn cached(&self, visit: &Visit, digest: &str) -> Option<Chart> {
        let archive = self.cache.get(&("archive", &visit.address, &visit.access, digest))?;
        Chart::packed(&archive).ok().filter(|chart| chart.digest() == digest)
    }

    pub(crate) fn client(&self) -> Answer<&Client> {
        let build = || {
            let settings = lock(&self.settings).take().unwrap_or_else(Client::builder);
            settings.build().map_err(|error| unavailable(error.to_string()))
        };
        self.client.get_or_init(build).as_ref().map_err(Failure::clone)
    }
}

fn no_version(wanted: &str) -> Failure {
    let version =
        if wanted.is_empty() { "release".to_owned() } else { format!("version `{}`", shown(wanted)) };
    unavailable(format!("it has no {version}")).help("check the chart's name and version")
}
