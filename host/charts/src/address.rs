//! Where a package says that its chart is.

use std::fmt;

use reqwest::Url;
use tagwright_facts::Answer;
use tagwright_registry::is_loopback;
use tagwright_syntax::repository::normalize_url;

use crate::failure::{shown, unavailable};

/// A chart, without its version.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Address {
    /// The repository: `http`, `https` or `oci`. Its path ends in `/`.
    pub(crate) repository: Url,
    pub(crate) name: String,
}

impl Address {
    pub(crate) fn parse(repository: &str, name: &str) -> Answer<Self> {
        let invalid = || {
            unavailable(format!("`{}` is no Helm repository", shown(&comparable(repository))))
                .help("write it as `https://charts.example` or `oci://registry.example/charts`")
        };
        let mut repository = Url::parse(&with_scheme(repository)).map_err(|_| invalid())?;
        if !matches!(repository.scheme(), "http" | "https" | "oci") || !repository.has_host() {
            return Err(invalid());
        }
        let (mut path, mut name) =
            (repository.path().trim_end_matches('/').to_owned(), name.trim().to_owned());
        if repository.scheme() == "oci" {
            // The path is split between the two in any place.
            let whole = format!("{path}/{name}");
            let (folder, last) = whole.trim_end_matches('/').rsplit_once('/').unwrap_or_default();
            (path, name) = (folder.to_owned(), last.to_owned());
        }
        if name.is_empty() {
            return Err(unavailable("the chart has no name").help("name the chart beside its repository"));
        }
        repository.set_path(&format!("{path}/"));
        Ok(Self { repository, name })
    }

    /// The chart and any version in an `oci://` URL that the index of `from` gives.
    pub(crate) fn referred<'a>(from: &Self, url: &'a str) -> Answer<(Self, Option<&'a str>)> {
        let last = url.rfind('/').unwrap_or_default();
        let end = url.match_indices([':', '@']).map(|(at, _)| at).find(|at| *at > last).unwrap_or(url.len());
        let address = Self::parse(url.get(..end).unwrap_or(url), "")?;
        if address.is_loopback() && !from.is_loopback() {
            return Err(unavailable("the index points to this machine, which is not safe to follow")
                .help("have the index name the registry's public address"));
        }
        Ok((address, url.get(end + 1..)))
    }

    fn is_loopback(&self) -> bool {
        // Only a URL of the web has its numbers read as an address.
        let host = self.repository.host_str().unwrap_or_default();
        Url::parse(&format!("http://{host}")).is_ok_and(|url| is_loopback(&url))
    }

    /// As `registry.example/charts/api`.
    pub(crate) fn in_registry(&self) -> String {
        let url = &self.repository;
        let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
        format!("{}{port}{}{}", url.host_str().unwrap_or_default(), url.path(), self.name)
    }

    pub(crate) fn is_oci(&self) -> bool {
        self.repository.scheme() == "oci"
    }

    /// The URLs by which a grant, a login or a folder may name it: in a registry also the chart's own.
    pub(crate) fn urls(&self) -> Vec<String> {
        let mut repository = self.repository.clone();
        repository.set_query(None);
        let own = self.is_oci().then(|| format!("{repository}{}", self.name));
        own.into_iter().chain([repository.to_string()]).collect()
    }

    /// The repository, without a login or a query.
    pub(crate) fn shown_repository(&self) -> String {
        shown_url(&self.repository)
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the chart `{}` of {}", shown(&self.name), self.shown_repository())
    }
}

/// A URL without its login and its query.
pub(crate) fn shown_url(url: &Url) -> String {
    let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
    let (host, path) = (url.host_str().unwrap_or_default(), url.path().trim_end_matches('/'));
    shown(&format!("{}://{host}{port}{path}", url.scheme()))
}

/// As in Argo CD, a URL without a scheme is a registry's.
pub(crate) fn with_scheme(url: &str) -> String {
    let url = url.trim();
    if url.contains("://") { url.to_owned() } else { format!("oci://{url}") }
}

/// The spelling by which repositories are compared. It holds no login.
pub(crate) fn comparable(url: &str) -> String {
    let url = normalize_url(&with_scheme(url));
    url.split('?').next().unwrap_or_default().trim_end_matches('/').to_owned()
}
