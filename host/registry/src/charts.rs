//! The requests that Helm charts need: to a registry, and to a plain web server.

use reqwest::header::HeaderMap;
use reqwest::{Method, StatusCode, Url};
use serde_json::Value;
use tagwright_facts::{Answer, Build};
use tagwright_syntax::{is_digest, is_tag};

use crate::access::{Access, Identity};
use crate::client::Client;
use crate::http::Request;
use crate::images::{GONE, request, verified};
use crate::login::Secret;
use crate::manifest::strings;
use crate::{listing, pass};

const CREATED: &str = "org.opencontainers.image.created";

/// Helm's own, and the one of its first versions.
const LAYERS: [&str; 2] = ["application/vnd.cncf.helm.chart.content.v1.tar+gzip", "application/tar+gzip"];

/// A web server's answer, which may be a redirect or a refusal.
#[non_exhaustive]
pub struct Page {
    /// The status.
    pub status: StatusCode,
    /// The headers.
    pub headers: HeaderMap,
    /// Only its start, unless the status is a success.
    pub body: Vec<u8>,
}

impl Client {
    /// Every tag of a repository such as `registry.example/charts/api`.
    pub fn chart_tags(&self, repository: &str, access: &Access) -> Answer<Vec<String>> {
        let session = self.directory.session_with(repository, access)?;
        self.wait_for(repository, async move { listing::tags(&session).await })
    }

    /// The digest of the chart's archive behind a tag or a manifest's digest. None if there is no such version.
    pub fn chart_digest(&self, repository: &str, version: &str, access: &Access) -> Answer<Option<String>> {
        let Some((_, manifest)) = self.chart_manifest(repository, version, access)? else { return Ok(None) };
        let session = self.directory.session_with(repository, access)?;
        let no_chart = || {
            session.bad_answer(&format!("{version} is no Helm chart")).help("push the chart with `helm push`")
        };
        archive_in(&manifest).map(Some).ok_or_else(no_chart)
    }

    /// A chart's manifest as a build: its digest, its annotations, and the time of its push. None if there is
    /// no such tag.
    pub fn chart_details(&self, repository: &str, tag: &str, access: &Access) -> Answer<Option<Build>> {
        let details = |(digest, manifest): (String, Value)| {
            let mut build = Build::new(digest);
            build.annotations = strings(&manifest["annotations"]);
            build.created = build.annotations.get(CREATED).and_then(|time| time.parse().ok());
            build
        };
        Ok(self.chart_manifest(repository, tag, access)?.map(details))
    }

    /// With its digest.
    fn chart_manifest(
        &self,
        repository: &str,
        version: &str,
        access: &Access,
    ) -> Answer<Option<(String, Value)>> {
        if !is_tag(version) && !is_digest(version) {
            return Ok(None);
        }
        let (session, version) = (self.directory.session_with(repository, access)?, version.to_owned());
        self.wait_for(repository, async move {
            let response = session.send(&request(&session, Method::GET, &version).await?, GONE).await?;
            if response.status == StatusCode::NOT_FOUND {
                return Ok(None);
            }
            let digest =
                verified(&session, &response.body, Some(version.as_str()).filter(|it| is_digest(it)))?;
            Ok(Some((digest, serde_json::from_slice(&response.body).unwrap_or_default())))
        })
    }

    /// Downloads an archive of up to `limit` bytes, and checks it against its digest.
    pub fn chart_archive(
        &self,
        repository: &str,
        digest: &str,
        limit: usize,
        access: &Access,
    ) -> Answer<Vec<u8>> {
        let (session, digest) = (self.directory.session_with(repository, access)?, digest.to_owned());
        self.wait_for(repository, async move {
            let get = Request::new(Method::GET, session.url(&format!("blobs/{digest}")).await?, limit);
            let archive = session.send(&get, &[]).await?.body;
            verified(&session, &archive, Some(&digest))?;
            Ok(archive)
        })
    }

    /// Gets a URL that the server at `home` led to, trying again while that may help. It follows no
    /// redirect, and refuses a URL that is less encrypted than `home`, or on this machine while that is not.
    pub fn get(
        &self,
        home: &Url,
        url: &Url,
        headers: HeaderMap,
        limit: usize,
        access: &Access,
    ) -> Answer<Page> {
        let host = self.directory.web_host(url, &access.transport)?;
        let request =
            Request { headers, follows_redirects: false, ..Request::new(Method::GET, url.clone(), limit) };
        let authorization = match access.identity.clone() {
            Identity::Password(user, password) => pass::basic(Some(&Secret::Password { user, password })),
            _ => None,
        };
        let home = home.clone();
        self.wait_for(url.host_str().unwrap_or_default(), async move {
            let response = host.send(&home, &request, authorization.as_ref()).await?;
            Ok(Page { status: response.status, headers: response.headers, body: response.body })
        })
    }
}

fn archive_in(manifest: &Value) -> Option<String> {
    let is_archive = |layer: &&Value| LAYERS.iter().any(|kind| layer["mediaType"] == *kind);
    let layer = manifest["layers"].as_array()?.iter().find(is_archive)?;
    layer["digest"].as_str().filter(|digest| is_digest(digest)).map(str::to_owned)
}

impl std::fmt::Debug for Page {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Page").field("status", &self.status).finish_non_exhaustive()
    }
}
