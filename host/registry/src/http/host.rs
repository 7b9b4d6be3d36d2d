//! One registry's connections: TLS, redirects, retries and limits.

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use reqwest::header::{AUTHORIZATION, HeaderValue, LOCATION};
use reqwest::{Method, StatusCode, Url, redirect};
use tagwright_facts::{Answer, Failure};
use tagwright_syntax::Code;
use tokio::sync::Semaphore;

use super::headers::{self, Challenge};
use super::pace::Pace;
use super::tls::{self, Certificate, ClientCertificate};
use super::trust::{authority, is_loopback, may_visit};
use super::{Breaker, MIB, Request, Response};
use crate::once::Once;
use crate::text::printable;

const REQUESTS_AT_ONCE: usize = 16;
const REDIRECTS: usize = 10;
const RETRIES: u32 = 3;
const RETRIES_WHEN_LIMITED: u32 = 5;
const FIRST_BACKOFF: Duration = Duration::from_millis(250);
/// All the waiting that one request will do between its attempts.
const PATIENCE: Duration = Duration::from_secs(60);
const LONGEST_CONNECT: Duration = Duration::from_secs(10);
/// An answer that keeps trickling gets this many timeouts in all.
const TIMEOUTS_PER_ANSWER: u32 = 6;
const LONGEST_ERROR_BODY: usize = 16 << 10;
const GREETING_LIFETIME: Duration = Duration::from_secs(3600);

#[derive(Clone)]
pub(crate) struct Settings {
    /// What comes before `/v2/`.
    pub(crate) url: Url,
    /// Whether the URL's plain HTTP is only a guess.
    pub(crate) may_be_tls: bool,
    pub(crate) insecure: bool,
    pub(crate) authorities: Vec<Certificate>,
    pub(crate) certificate: Option<Arc<ClientCertificate>>,
    pub(crate) per_second: Option<u32>,
    pub(crate) timeout: Duration,
}

impl Settings {
    pub(crate) fn new(url: Url, timeout: Duration) -> Self {
        let (authorities, certificate, per_second) = Default::default();
        Self { url, may_be_tls: false, insecure: false, authorities, certificate, per_second, timeout }
    }
}

/// What a registry says to a stranger.
pub(crate) struct Greeting {
    /// Ends in `/v2/`.
    pub(crate) base: Url,
    pub(crate) challenge: Option<Challenge>,
}

pub(crate) struct Host {
    settings: Settings,
    client: reqwest::Client,
    pace: Pace,
    breaker: Breaker,
    greeting: Once<Greeting>,
    /// Taken for a whole piece of work, so that what was begun is finished before more is begun.
    pub(crate) turns: Semaphore,
}

impl Host {
    pub(crate) fn new(settings: Settings) -> Answer<Self> {
        let unusable =
            |error: &(dyn Error + 'static)| untrusted(&authority(&settings.url), &root_cause(error));
        let tls =
            tls::config(settings.authorities.clone(), settings.insecure, settings.certificate.as_deref())
                .map_err(|it| unusable(&it))?;
        let builder = reqwest::Client::builder()
            .user_agent(concat!("tagwright/", env!("CARGO_PKG_VERSION")))
            .redirect(redirect::Policy::none())
            .connect_timeout(settings.timeout.min(LONGEST_CONNECT))
            .read_timeout(settings.timeout)
            .timeout(settings.timeout.saturating_mul(TIMEOUTS_PER_ANSWER))
            .tls_backend_preconfigured(tls);
        let builder = if is_loopback(&settings.url) { builder.no_proxy() } else { builder };
        let client = builder.build().map_err(|it| unusable(&it))?;
        Ok(Self {
            pace: Pace::new(settings.per_second),
            settings,
            client,
            breaker: Breaker::default(),
            greeting: Once::default(),
            turns: Semaphore::new(REQUESTS_AT_ONCE),
        })
    }

    /// Asks `/v2/`, once for all repositories.
    pub(crate) async fn greeting(&self) -> Answer<Arc<Greeting>> {
        self.greeting.get(None, async { Ok((self.greet().await?, GREETING_LIFETIME)) }).await
    }

    async fn greet(&self) -> Answer<Greeting> {
        let mut base = self.settings.url.clone();
        let path = base.path().trim_end_matches('/').trim_end_matches("/v2").to_owned();
        base.set_path(&format!("{path}/v2/"));
        let ping = |url: &Url| Request::new(Method::GET, url.clone(), MIB);
        let mut answer = self.follow(&base, &ping(&base), None).await;

        // A TLS server answers plain HTTP with 400, or hangs up.
        let mut secure = base.clone();
        if self.settings.may_be_tls
            && answer.as_ref().map_or_else(is_unreachable, |it| it.status == StatusCode::BAD_REQUEST)
            && secure.set_scheme("https").is_ok()
        {
            let second = self.follow(&secure, &ping(&secure), None).await;
            if !second.as_ref().is_err_and(is_outage) {
                (base, answer) = (secure, second);
            }
        }
        // Its status does not matter: a repository's own answer says more.
        let response = match answer {
            Err(failure) if is_unreachable(&failure) => self.send(&base, &ping(&base), None).await?,
            Err(failure) if is_outage(&failure) => self.follow(&base, &ping(&base), None).await?,
            answer => answer?,
        };
        let challenge =
            if response.url.origin() == base.origin() { headers::challenge(&response.headers) } else { None };
        Ok(Greeting { base, challenge })
    }

    /// Sends a request on behalf of the registry at `base`, and again while that may help.
    /// `authorization` goes only to the origin of the request's own URL.
    pub(crate) async fn send(
        &self,
        base: &Url,
        request: &Request,
        authorization: Option<&HeaderValue>,
    ) -> Answer<Response> {
        let (mut retries, mut patience) = (0, PATIENCE);
        loop {
            self.breaker.check()?;
            let answer = self.follow(base, request, authorization).await;
            let Some(delay) = retry_delay(&answer, retries).filter(|delay| *delay <= patience) else {
                match &answer {
                    Err(failure) if is_outage(failure) => self.breaker.failed(failure),
                    _ => self.breaker.succeeded(),
                }
                return answer;
            };
            if answer.is_ok_and(|response| response.status == StatusCode::TOO_MANY_REQUESTS) {
                self.pace.pause(delay);
            }
            tokio::time::sleep(delay).await;
            (retries, patience) = (retries + 1, patience - delay);
        }
    }

    async fn follow(
        &self,
        base: &Url,
        request: &Request,
        authorization: Option<&HeaderValue>,
    ) -> Answer<Response> {
        let (registry, mut url) = (authority(base), request.url.clone());
        for _ in 0..=REDIRECTS {
            let at_home = url.origin() == request.url.origin();
            // A body may hold a login.
            if !may_visit(base, &url) || (request.body.is_some() && !at_home) {
                let target = printable(&format!("{}://{}", url.scheme(), authority(&url)));
                return Err(Failure::new(
                    Code::RegistryUnsafe,
                    format!("{registry} points to {target}, which is not safe to follow"),
                )
                .help(
                    "have the registry name an HTTPS address; behind a proxy it may need `X-Forwarded-Proto`",
                ));
            }
            let response = self.once(request, url, if at_home { authorization } else { None }).await?;
            let redirected =
                request.follows_redirects && matches!(response.status.as_u16(), 301..=303 | 307 | 308);
            match response.header(LOCATION).filter(|_| redirected).and_then(|it| response.url.join(it).ok()) {
                Some(next) => url = next,
                None => return Ok(response),
            }
        }
        Err(Failure::new(
            Code::RegistryBadAnswer,
            format!("{registry} redirects more than {REDIRECTS} times"),
        )
        .help("check the registry's address, and any proxy in front of it"))
    }

    async fn once(
        &self,
        request: &Request,
        url: Url,
        authorization: Option<&HeaderValue>,
    ) -> Answer<Response> {
        let host = authority(&url);
        let broken = |error: reqwest::Error| broken(&host, &error.without_url());
        let mut outgoing =
            self.client.request(request.method.clone(), url.clone()).headers(request.headers.clone());
        if let Some(authorization) = authorization {
            outgoing = outgoing.header(AUTHORIZATION, authorization);
        }
        if let Some(body) = &request.body {
            outgoing = outgoing.body(body.clone());
        }
        self.pace.wait().await;
        let mut incoming = outgoing.send().await.map_err(broken)?;
        let (status, mut body) = (incoming.status(), Vec::new());
        while let Some(chunk) = incoming.chunk().await.map_err(broken)? {
            body.extend_from_slice(&chunk);
            if !status.is_success() && body.len() > LONGEST_ERROR_BODY {
                break;
            }
            if body.len() > request.limit {
                let message = format!("{host} sent an answer of more than {} MiB", request.limit / MIB);
                return Err(
                    Failure::new(Code::RegistryTooLarge, message).help("check that this is an OCI registry")
                );
            }
        }
        Ok(Response { status, headers: std::mem::take(incoming.headers_mut()), body, url })
    }
}

/// Whether a status says "not now".
pub(crate) fn is_passing(status: StatusCode) -> bool {
    matches!(status.as_u16(), 408 | 429 | 500 | 502..=599)
}

fn retry_delay(answer: &Answer<Response>, retries: u32) -> Option<Duration> {
    let (allowed, asked) = match answer {
        Ok(response) if is_passing(response.status) => {
            let limited = response.status == StatusCode::TOO_MANY_REQUESTS;
            let allowed = if limited { RETRIES_WHEN_LIMITED } else { RETRIES };
            (allowed, headers::retry_after(&response.headers, Timestamp::now()))
        }
        Err(failure) if is_unreachable(failure) => (RETRIES, None),
        // A timeout has done its waiting already.
        Err(failure) if is_outage(failure) => (1, None),
        _ => return None,
    };
    // Up to a quarter less, so that requests that failed together do not return together.
    let backoff = || (FIRST_BACKOFF * 2u32.pow(retries)).mul_f64(1.0 - fastrand::f64() / 4.0);
    (retries < allowed).then(|| asked.unwrap_or_else(backoff))
}

fn is_unreachable(failure: &Failure) -> bool {
    failure.code == Code::RegistryUnreachable
}

fn is_outage(failure: &Failure) -> bool {
    is_unreachable(failure) || failure.code == Code::RegistryTimeout
}

fn broken(host: &str, error: &reqwest::Error) -> Failure {
    let cause = root_cause(error);
    if error.is_timeout() {
        Failure::new(Code::RegistryTimeout, format!("{host} timed out"))
            .help("try again later, or raise its `timeout` in the file given to --registries")
    } else if cause.contains("certificate") {
        untrusted(host, &cause)
    } else if error.is_connect() {
        Failure::new(Code::RegistryUnreachable, format!("cannot connect to {host}: {cause}")).help(
            "check the name, the network and HTTPS_PROXY; \
             a plain-HTTP registry needs an `api_url` in the file given to --registries",
        )
    } else {
        Failure::new(Code::RegistryUnreachable, format!("the connection to {host} broke off: {cause}"))
            .help("try again later")
    }
}

fn untrusted(host: &str, cause: &str) -> Failure {
    Failure::new(Code::RegistryTls, format!("cannot trust {host}: {cause}"))
        .help("name its authority's certificate as `ca_file` in the file given to --registries, or in SSL_CERT_FILE")
}

fn root_cause(error: &(dyn Error + 'static)) -> String {
    let root = std::iter::successors(Some(error), |error| (*error).source()).last().unwrap_or(error);
    printable(&root.to_string())
}
