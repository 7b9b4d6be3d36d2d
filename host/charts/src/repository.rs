//! Charts in a Helm repository: an index, and archives on any web server.

use std::io::Read;
use std::sync::Arc;

use flate2::read::MultiGzDecoder;
use reqwest::header::{
    ACCEPT_ENCODING, ETAG, HeaderMap, HeaderValue, IF_MODIFIED_SINCE, IF_NONE_MATCH, LAST_MODIFIED,
};
use reqwest::{StatusCode, Url};
use serde::{Deserialize, Serialize};
use tagwright_facts::Answer;
use tagwright_registry::Client;

use crate::archive::{LARGEST_ARCHIVE, MIB};
use crate::cache::Cache;
use crate::chart::digest_of;
use crate::failure::{shown, unavailable, unsafe_chart};
use crate::index::{self, Entries, Entry};
use crate::memo::Weigh;
use crate::visit::Visit;

const LARGEST_INDEX: usize = 128 * MIB;

/// What is kept of an index, with what asks the server whether it has changed.
#[derive(Serialize, Deserialize)]
pub(crate) struct Index {
    etag: Option<String>,
    last_modified: Option<String>,
    pub(crate) entries: Entries,
}

impl Index {
    pub(crate) fn entries_of(&self, chart: &str) -> Answer<&[Entry]> {
        let missing =
            || unavailable("the repository's index does not list it").help("check the chart's name");
        self.entries.get(chart).map(Vec::as_slice).ok_or_else(missing)
    }
}

impl Weigh for Index {
    fn bytes(&self) -> usize {
        let bytes = |it: &Entry| {
            size_of::<Entry>() + it.version.len() + it.url.len() + it.digest.len() + it.created.len()
        };
        self.entries
            .iter()
            .map(|(name, versions)| name.len() + versions.iter().map(bytes).sum::<usize>())
            .sum()
    }
}

pub(crate) fn index(client: &Client, cache: &Cache, visit: &Visit) -> Answer<Arc<Index>> {
    let key = ("index", &visit.address.repository, &visit.access);
    let known: Option<Index> = cache.get(&key).and_then(|bytes| serde_json::from_slice(&bytes).ok());
    let mut headers = HeaderMap::from_iter([(ACCEPT_ENCODING, HeaderValue::from_static("gzip"))]);
    if let Some(known) = &known {
        for (name, value) in [(IF_NONE_MATCH, &known.etag), (IF_MODIFIED_SINCE, &known.last_modified)] {
            headers.extend(value.as_ref().and_then(|value| Some((name, value.parse::<HeaderValue>().ok()?))));
        }
    }
    let page = visit.get(client, resolve(visit, "index.yaml")?, &headers, LARGEST_INDEX)?;
    if let Some(known) = known
        && page.status == StatusCode::NOT_MODIFIED
    {
        return Ok(Arc::new(known));
    }
    let header = |name| Some(page.headers.get(name)?.to_str().ok()?.to_owned());
    let (etag, last_modified) = (header(ETAG), header(LAST_MODIFIED));
    let entries = index::parse(&String::from_utf8_lossy(&inflated(page.body)?)).ok_or_else(|| {
        unavailable("the repository's index.yaml is no index of charts")
            .help("check the repository's URL; that of a registry starts with `oci://`")
    })?;
    let index = Index { etag, last_modified, entries };
    if (index.etag.is_some() || index.last_modified.is_some())
        && let Ok(bytes) = serde_json::to_vec(&index)
    {
        cache.put(&key, &bytes);
    }
    Ok(Arc::new(index))
}

fn inflated(body: Vec<u8>) -> Answer<Vec<u8>> {
    if !body.starts_with(&[0x1f, 0x8b]) {
        return Ok(body);
    }
    let mut text = Vec::new();
    let read = MultiGzDecoder::new(body.as_slice()).take(LARGEST_INDEX as u64 + 1).read_to_end(&mut text);
    read.map_err(|_| unavailable("the repository's index.yaml is cut off").help("try again later"))?;
    if text.len() > LARGEST_INDEX {
        return Err(unsafe_chart(format!(
            "the repository's index has more than {} MiB",
            LARGEST_INDEX / MIB
        ))
        .help("make it smaller, or serve it from a folder with --repo"));
    }
    Ok(text)
}

/// The digest that an entry promises, as `sha256:…`.
pub(crate) fn digest(entry: &Entry) -> Option<String> {
    let digest = entry.digest.trim().trim_start_matches("sha256:").to_lowercase();
    (!digest.is_empty()).then(|| format!("sha256:{digest}"))
}

pub(crate) fn archive(client: &Client, visit: &Visit, entry: &Entry) -> Answer<Vec<u8>> {
    let page = visit.get(client, resolve(visit, &entry.url)?, &HeaderMap::new(), LARGEST_ARCHIVE)?;
    let actual = digest_of(&page.body);
    match digest(entry).filter(|promised| *promised != actual) {
        None => Ok(page.body),
        Some(promised) => Err(unsafe_chart(format!(
            "its archive has the digest {actual}, but the index says {}",
            shown(&promised)
        ))
        .help("the archive was changed after it was published; publish it again, or run `helm repo index`")),
    }
}

/// As in Helm, a relative URL keeps the repository's query, which may be a token.
fn resolve(visit: &Visit, reference: &str) -> Answer<Url> {
    let repository = &visit.address.repository;
    let mut url = repository.join(reference).map_err(|_| {
        unavailable("the index gives it no valid URL").help("make the index again with `helm repo index`")
    })?;
    if Url::parse(reference).is_err() && url.origin() == repository.origin() && url.query().is_none() {
        url.set_query(repository.query());
    }
    Ok(url)
}
