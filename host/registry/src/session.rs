//! Requests to one repository under one login.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use jiff::Timestamp;
use reqwest::{StatusCode, Url};
use serde_json::Value;
use tagwright_facts::{Answer, Failure};
use tagwright_syntax::Code;
use tokio::sync::Semaphore;

use crate::http::headers::{self, Challenge};
use crate::http::{Breaker, Host, Request, Response, authority, is_passing};
use crate::login::Account;
use crate::once::{FAILURE_LIFETIME, Once, Shared, lock};
use crate::pass::{Pass, TokenRequest};
use crate::text::printable;

/// Half of a host's, so that one stalled repository leaves room for the others.
const REQUESTS_AT_ONCE: usize = 8;
const LONGEST_BAN: Duration = Duration::from_secs(3600);

pub(crate) struct Session {
    host: Arc<Host>,
    account: Arc<Account>,
    /// The repository's name at its registry.
    path: String,
    /// As a token's scope has them: `pull`, or `pull,push`.
    actions: &'static str,
    /// The repository's own challenge, where `/v2/` gave none or another.
    challenge: Mutex<Option<Challenge>>,
    pass: Once<Pass>,
    /// For other hosts, by their origin and the repository's name there.
    guest_passes: Shared<(String, String), Once<Pass>>,
    breaker: Breaker,
    turns: Semaphore,
}

impl Session {
    pub(crate) fn new(host: Arc<Host>, account: Arc<Account>, path: String, actions: &'static str) -> Self {
        Self {
            host,
            account,
            path,
            actions,
            challenge: Mutex::default(),
            pass: Once::default(),
            guest_passes: Shared::default(),
            breaker: Breaker::default(),
            turns: Semaphore::new(REQUESTS_AT_ONCE),
        }
    }

    /// The repository, for messages.
    pub(crate) fn name(&self) -> String {
        format!("{}/{}", self.account.host, self.path)
    }

    fn verb(&self) -> &'static str {
        if self.actions.contains("push") { "push to" } else { "read" }
    }

    /// Waits until the repository and its host have room for more work, and holds that room.
    pub(crate) async fn turn(&self) -> impl Sized {
        (self.turns.acquire().await, self.host.turns.acquire().await)
    }

    /// The URL of something in the repository, such as `tags/list`.
    pub(crate) async fn url(&self, rest: &str) -> Answer<Url> {
        let mut url = self.host.greeting().await?.base.clone();
        url.set_path(&format!("{}{}/{rest}", url.path(), self.path));
        Ok(url)
    }

    /// Sends a request, logged in. Any status but a success or one of `expected` is a failure.
    pub(crate) async fn send(&self, request: &Request, expected: &[StatusCode]) -> Answer<Response> {
        self.breaker.check()?;
        let answer = self.exchange(request, expected).await;
        match &answer {
            Ok(_) => self.breaker.succeeded(),
            Err(failure) => self.breaker.failed(failure),
        }
        answer
    }

    async fn exchange(&self, request: &Request, expected: &[StatusCode]) -> Answer<Response> {
        let greeting = self.host.greeting().await?;
        let at_home = |url: &Url| url.origin() == greeting.base.origin();
        let mut rejected: Option<Arc<Pass>> = None;
        loop {
            let challenge = lock(&self.challenge).clone().or_else(|| greeting.challenge.clone());
            let pass = match challenge {
                Some(challenge) if at_home(&request.url) => {
                    Some(self.pass(&greeting.base, &challenge, rejected.as_ref()).await?)
                }
                _ => None,
            };
            let authorization = pass.as_ref().and_then(|pass| pass.authorization.as_ref());
            let mut response = self.host.send(&greeting.base, request, authorization).await?;
            if response.status == StatusCode::UNAUTHORIZED && !at_home(&response.url) {
                response = self.visit(&greeting.base, request, response).await?;
            }
            if response.status.is_success() || expected.contains(&response.status) {
                return Ok(response);
            }
            if !at_home(&response.url) {
                return Err(self.refusal(&response, None));
            }
            // A challenge counts only from the registry itself, and earns one more try with a new pass.
            if is_denial(response.status) && at_home(&request.url) && rejected.is_none() {
                let asked = headers::challenge(&response.headers);
                if pass.is_some() || asked.is_some() {
                    if asked.is_some() {
                        *lock(&self.challenge) = asked;
                    }
                    rejected = pass;
                    continue;
                }
            }
            return Err(self.refusal(&response, Some(pass.as_deref())));
        }
    }

    /// Some registries only redirect to another, which wants a token of its own even for public images.
    async fn visit(&self, base: &Url, request: &Request, mut response: Response) -> Answer<Response> {
        let (Some(Challenge::Bearer { realm, service }), Some(path)) =
            (headers::challenge(&response.headers), repository_in(&response.url))
        else {
            return Ok(response);
        };
        let Ok(realm) = response.url.join(&realm) else { return Ok(response) };
        let token_request = TokenRequest {
            host: &self.host,
            account: &self.account,
            base,
            scope: format!("repository:{path}:pull"),
        };
        let once = self.guest_passes.get((response.url.origin().ascii_serialization(), path), Once::default);
        let request = Request { url: response.url.clone(), ..request.clone() };
        let mut rejected = None;
        for _ in 0..2 {
            let obtain = token_request.obtain_as_guest(realm.as_str(), service.as_deref());
            let Ok(pass) = once.get(rejected.as_ref(), obtain).await else { break };
            response = self.host.send(base, &request, pass.authorization.as_ref()).await?;
            if response.status != StatusCode::UNAUTHORIZED {
                break;
            }
            rejected = Some(pass);
        }
        Ok(response)
    }

    async fn pass(
        &self,
        base: &Url,
        challenge: &Challenge,
        rejected: Option<&Arc<Pass>>,
    ) -> Answer<Arc<Pass>> {
        let scope = format!("repository:{}:{}", self.path, self.actions);
        let token_request = TokenRequest { host: &self.host, account: &self.account, base, scope };
        let obtain = async {
            let outcome = token_request.obtain(challenge, rejected.map(|pass| &pass.login)).await?;
            // A token service's words are left out: it has seen the password, in forms we cannot foresee.
            outcome.map_err(|(response, pass)| self.failure(&response, Some(&pass), String::new()))
        };
        self.pass.get(rejected, obtain).await
    }

    /// `pass` is none for an answer from another host, whose words may repeat a signed URL.
    fn refusal(&self, response: &Response, pass: Option<Option<&Pass>>) -> Failure {
        let words = pass.and_then(|pass| explanation(response, pass));
        self.failure(response, pass.flatten(), words.map(|words| format!(": {words}")).unwrap_or_default())
    }

    fn failure(&self, response: &Response, pass: Option<&Pass>, words: String) -> Failure {
        let (status, login) = (response.status, pass.map(|pass| &pass.login));
        let reason = status.canonical_reason().map(|reason| format!(" {reason}")).unwrap_or_default();
        let answer = format!("{} answered {}{reason}{words}", authority(&response.url), status.as_u16());
        let (name, verb) = (self.name(), self.verb());
        if status == StatusCode::TOO_MANY_REQUESTS {
            let wait =
                headers::retry_after(&response.headers, Timestamp::now()).filter(|wait| !wait.is_zero());
            let when =
                wait.map_or_else(|| "later".to_owned(), |wait| format!("in {} s", wait.as_secs().max(1)));
            let failure = Failure::new(Code::RateLimited, format!("too many requests for {name}: {answer}"))
                .help(format!(
                    "try again {when}; a login, a narrower `allow-tags` or a lower `limit` may avoid this"
                ));
            self.breaker.open(&failure, wait.unwrap_or_default().clamp(FAILURE_LIFETIME, LONGEST_BAN));
            return failure;
        }
        if !is_denial(status) {
            let help =
                if is_passing(status) { "try again later" } else { "check that this is an OCI registry" };
            return Failure::new(Code::RegistryError, format!("cannot {verb} {name}: {answer}")).help(help);
        }
        if let Some(trouble) = login.and_then(|login| login.trouble.clone()) {
            return trouble;
        }
        let logged_in = login.is_some_and(|login| login.secret.is_some());
        let how = if logged_in { "with this login" } else { "without a login" };
        let advice = login
            .map_or("check the image's name, and any proxy or storage in front of the registry", |it| {
                &it.advice
            });
        Failure::new(Code::RegistryUnauthorized, format!("cannot {verb} {name} {how}: {answer}")).help(advice)
    }

    /// A success that cannot be used.
    pub(crate) fn bad_answer(&self, what: &str) -> Failure {
        Failure::new(Code::RegistryBadAnswer, format!("cannot {} {}: {what}", self.verb(), self.name()))
            .help("try again; if it stays, check the registry and any proxy in front of it")
    }
}

/// `NAME` in `/v2/NAME/KIND/REFERENCE`.
fn repository_in(url: &Url) -> Option<String> {
    url.path().split_once("/v2/")?.1.rsplitn(3, '/').nth(2).map(str::to_owned)
}

pub(crate) fn is_denial(status: StatusCode) -> bool {
    matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN)
}

/// The registry's own first error message, without any secret that it repeats.
fn explanation(response: &Response, pass: Option<&Pass>) -> Option<String> {
    let body: Value = serde_json::from_slice(&response.body).ok()?;
    let error = &body["errors"][0];
    let mut words = error["message"].as_str().or(error["code"].as_str())?.to_owned();
    for secret in pass.iter().flat_map(|pass| pass.secrets()) {
        words = words.replace(&secret, "***");
    }
    // Long words are URLs or keys.
    let short = |word| if str::len(word) > 60 || str::contains(word, "://") { "***" } else { word };
    Some(printable(&words.split_whitespace().map(short).collect::<Vec<_>>().join(" ")))
}
