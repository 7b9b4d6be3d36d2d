//! One pull's requests to a server, within the requester's grant.

use reqwest::header::{HeaderMap, LOCATION};
use reqwest::{StatusCode, Url};
use tagwright_facts::render::Requester;
use tagwright_facts::{Answer, Failure};
use tagwright_registry::{Access, Client, Identity, Page};
use tagwright_syntax::Code;

use crate::address::{Address, shown_url};
use crate::failure::{not_granted, unavailable, unsafe_chart};

const REDIRECTS: usize = 10;
/// The codes of the registry client's failures that pass.
const OUTAGES: [Code; 4] =
    [Code::RateLimited, Code::RegistryError, Code::RegistryTimeout, Code::RegistryUnreachable];

/// Who asks for which chart, and with what login.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Visit {
    pub(crate) address: Address,
    pub(crate) access: Access,
    pub(crate) requester: Requester,
}

impl Visit {
    /// The page at a URL after redirects, if its status is a success or 304.
    pub(crate) fn get(
        &self,
        client: &Client,
        mut url: Url,
        headers: &HeaderMap,
        limit: usize,
    ) -> Answer<Page> {
        let home = &self.address.repository;
        let mut stranger = Access::default();
        stranger.transport.authorities.clone_from(&self.access.transport.authorities);
        for _ in 0..=REDIRECTS {
            // The client would send these as a login.
            _ = (url.set_username(""), url.set_password(None));
            if !may_fetch(&self.requester, &url) {
                return Err(not_granted(&shown_url(&url.join("./").unwrap_or(url))));
            }
            let is_home = url.origin() == home.origin();
            let access = if is_home { &self.access } else { &stranger };
            let page =
                client.get(home, &url, headers.clone(), limit, access).map_err(|it| self.failure(it))?;
            if page.status.is_success() || page.status == StatusCode::NOT_MODIFIED {
                return Ok(page);
            }
            let location = if page.status.is_redirection() { page.headers.get(LOCATION) } else { None };
            match location.and_then(|location| url.join(location.to_str().ok()?).ok()) {
                Some(next) => url = next,
                None => return Err(self.refusal(&url, page.status, is_home)),
            }
        }
        Err(unavailable(format!("{} redirects more than {REDIRECTS} times", self.address.shown_repository()))
            .help("check the repository's URL"))
    }

    fn refusal(&self, url: &Url, status: StatusCode, is_home: bool) -> Failure {
        let help = match status.as_u16() {
            401 | 403 if is_home => self.login_help(),
            401 | 403 => {
                "a login goes only to the repository's own server, so serve the chart there".to_owned()
            }
            404 => "check the repository's URL; some also hide until you log in".to_owned(),
            _ => "try again later".to_owned(),
        };
        let is_outage = status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS;
        unavailable(format!("{} answered {status}", url.host_str().unwrap_or_default()))
            .help(help)
            .outage(is_outage)
    }

    /// What a failure of the registry client means for a chart.
    pub(crate) fn failure(&self, failure: Failure) -> Failure {
        let help = match Code::of(&failure.code) {
            Some(Code::DigestMismatch) => return unsafe_chart(failure.message).help(failure.help),
            Some(Code::RegistryTooLarge) => {
                return unsafe_chart(failure.message)
                    .help("make it smaller, or serve it from a folder with --repo");
            }
            Some(Code::RegistryUnauthorized) => self.login_help(),
            Some(Code::RepositoryNotFound | Code::InvalidRepository) => {
                "check the chart's name; some registries also hide a chart until you log in".to_owned()
            }
            Some(Code::RegistryUnreachable | Code::RegistryTimeout) => format!(
                "check the network and HTTPS_PROXY, or name a folder with the chart: --repo {}=DIR",
                self.address.shown_repository()
            ),
            Some(Code::RegistryTls) => "name its authority's certificate in SSL_CERT_FILE".to_owned(),
            Some(Code::RegistryUnsafe) => "have the repository name an HTTPS address".to_owned(),
            _ => failure.help,
        };
        let is_outage = OUTAGES.iter().any(|code| failure.code == *code);
        unavailable(failure.message).help(help).outage(is_outage)
    }

    fn login_help(&self) -> String {
        let command = if self.address.is_oci() { "helm registry login" } else { "helm repo add" };
        match self.access.identity {
            Identity::Password(..) | Identity::PullSecret(_) => {
                "check the login, and that it may read this repository".to_owned()
            }
            _ => format!(
                "log in with `{command}`, or give it a repository secret of Argo CD's or a `secretRef`"
            ),
        }
    }
}

/// Whether a file is below a repository that the grant allows. Its query may be a signature, and
/// does not count.
fn may_fetch(requester: &Requester, url: &Url) -> bool {
    let (origin, path) = (url.origin().ascii_serialization(), url.path());
    // A server may decode these into a way out of the folder.
    let may_climb = ["%2f", "%5c", "%25", "/..;"].iter().any(|it| path.to_lowercase().contains(it));
    let mut folders = path.match_indices('/').filter_map(|(at, _)| path.get(..at));
    requester.repositories.is_none()
        || (!may_climb && folders.any(|folder| requester.may_pull_from(&format!("{origin}{folder}"))))
}
