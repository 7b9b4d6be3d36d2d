//! JSON over HTTP with a forge: paging, rate limits and passing faults.

use std::time::{Duration, Instant};

use reqwest::header::HeaderMap;
use reqwest::{Method, StatusCode, Url};
use serde_json::{Value, json};
use tagwright_facts::{Answer, Failure};
use tagwright_syntax::Code;

use super::Forges;
use crate::command::presentable;
use crate::hash::fingerprint;
use crate::locked;

const ATTEMPTS: u32 = 3;
/// A longer wait is left to a later run.
const LONGEST_WAIT: Duration = Duration::from_secs(30);
/// What GitHub asks for when it names no time.
const DEFAULT_WAIT: Duration = Duration::from_secs(60);
const LONGEST_SILENCE: Duration = Duration::from_secs(3600);
const MAX_PAGES: usize = 50;
const MAX_BODY_BYTES: usize = 32 << 20;

pub(super) struct Api<'a> {
    forges: &'a Forges,
    root: Url,
    token: String,
    /// Set if the token is sent as this user's password.
    user: Option<String>,
    /// The code of its failures.
    code: Code,
    client: reqwest::Client,
    runtime: tokio::runtime::Runtime,
}

pub(super) struct Reply {
    pub(super) status: StatusCode,
    pub(super) json: Value,
    headers: HeaderMap,
}

impl<'a> Api<'a> {
    pub(super) fn new(
        forges: &'a Forges,
        root: &str,
        token: &str,
        code: Code,
        timeout: Duration,
    ) -> Answer<Self> {
        let broken = |why: &dyn std::fmt::Display| Failure::new(code, format!("cannot reach {root}: {why}"));
        let root = Url::parse(root).map_err(|why| broken(&why))?;
        #[allow(deprecated, reason = "it builds with a C compiler alone")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let builder = reqwest::Client::builder()
            .user_agent(concat!("tagwright/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none())
            .pool_max_idle_per_host(0)
            .timeout(timeout);
        let builder = if root.scheme() == "http" { builder.tls_certs_only([]) } else { builder };
        let is_loopback = matches!(root.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"));
        let client =
            if is_loopback { builder.no_proxy() } else { builder }.build().map_err(|why| broken(&why))?;
        let runtime =
            tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(|why| broken(&why))?;
        Ok(Self { forges, root, token: token.to_owned(), user: None, code, client, runtime })
    }

    pub(super) fn with_user(self, user: Option<String>) -> Self {
        Self { user, ..self }
    }

    /// Each part is one segment below the root, whatever it holds.
    pub(super) fn url<'p>(&self, parts: impl IntoIterator<Item = &'p str>) -> Url {
        let mut url = self.root.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(parts);
        }
        url
    }

    /// The answer to a request that must succeed.
    pub(super) fn call(&self, method: Method, url: &Url, body: &Value) -> Answer<Value> {
        Ok(self.accept(self.send(method, url, Some(body))?)?.json)
    }

    pub(super) fn get(&self, url: &Url) -> Answer<Value> {
        Ok(self.accept(self.send(Method::GET, url, None)?)?.json)
    }

    /// GitHub serves GraphQL beside `/api/v3`, or else below the root, and reports errors with the status 200.
    pub(super) fn graphql(&self, query: &str, variables: &Value) -> Answer<Value> {
        let mut url = self.root.clone();
        url.set_path(&format!("{}/graphql", self.root.path().trim_end_matches('/').trim_end_matches("/v3")));
        let mut answer = self.call(Method::POST, &url, &json!({"query": query, "variables": variables}))?;
        match answer["errors"][0]["message"].as_str() {
            Some(error) => Err(self.failure(&format!("answered: {error}"))),
            None => Ok(answer.get_mut("data").map(Value::take).unwrap_or_default()),
        }
    }

    /// The items of every page.
    pub(super) fn list(&self, mut url: Url) -> Answer<Vec<Value>> {
        let mut items = Vec::new();
        for _ in 0..MAX_PAGES {
            let reply = self.accept(self.send(Method::GET, &url, None)?)?;
            items.extend(reply.json.as_array().cloned().ok_or_else(|| self.failure("sent no list"))?);
            let Some(next) = reply.next_page() else { return Ok(items) };
            // Only the query is taken, so that the token cannot be sent elsewhere.
            url.set_query(url.join(next).map_err(|_| self.failure("sent a broken link"))?.query());
        }
        Err(self.failure(&format!("sent more than {MAX_PAGES} pages")))
    }

    pub(super) fn accept(&self, reply: Reply) -> Answer<Reply> {
        if reply.status.is_success() {
            return Ok(reply);
        }
        let details = ["message", "error", "errors"].into_iter().filter_map(|key| reply.json.get(key));
        let details: String =
            details.map(|it| format!(": {}", it.as_str().unwrap_or(&it.to_string()))).collect();
        let help = match reply.status.as_u16() {
            401 | 403 | 404 => "check that the login may read the repository and write pull requests",
            300..=399 => "if the repository has moved, give its new URL",
            _ => "",
        };
        Err(self.failure(&format!("answered {}{details}", reply.status)).help(help))
    }

    pub(super) fn failure(&self, what: &str) -> Failure {
        Failure::new(self.code, format!("{} {}", self.root, presentable(what, Some(&self.token))))
    }

    /// Waits out a short rate limit. After a long one, nothing is sent with this token until it ends.
    pub(super) fn send(&self, method: Method, url: &Url, body: Option<&Value>) -> Answer<Reply> {
        let key = fingerprint([self.root.as_str(), &self.token]);
        let limited = |wait: Duration| {
            let failure =
                self.failure(&format!("limits the rate of requests for another {} s", wait.as_secs()));
            Failure::new(Code::ForgeRateLimited, failure.message).help("a later run will go on")
        };
        let until = locked(&self.forges.silent_until).get(&key).copied();
        if let Some(wait) = until.and_then(|until| until.checked_duration_since(Instant::now())) {
            return Err(limited(wait));
        }
        let mut attempt = 0;
        loop {
            attempt += 1;
            let reply = self.runtime.block_on(self.exchange(method.clone(), url, body));
            let is_fault = reply.as_ref().map_or(true, |reply| reply.status.is_server_error());
            match reply.as_ref().ok().and_then(Reply::rate_limit) {
                Some(wait) if wait <= LONGEST_WAIT && attempt < ATTEMPTS => std::thread::sleep(wait),
                Some(wait) => {
                    let mut silent = locked(&self.forges.silent_until);
                    silent.retain(|_, until| *until > Instant::now());
                    silent.insert(key, Instant::now() + wait.min(LONGEST_SILENCE));
                    return Err(limited(wait));
                }
                // Safe for a creation too: forges refuse a second request from the same branch.
                None if is_fault && attempt < ATTEMPTS => {
                    std::thread::sleep(Duration::from_millis(200) * attempt)
                }
                None => return reply,
            }
        }
    }

    async fn exchange(&self, method: Method, url: &Url, body: Option<&Value>) -> Answer<Reply> {
        let broken = |error: reqwest::Error| {
            let causes =
                std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
            self.failure(&format!("cannot be reached: {}", causes.last().unwrap_or(&error)))
        };
        let request = self.client.request(method, url.clone());
        let mut request = match &self.user {
            Some(user) => request.basic_auth(user, Some(&self.token)),
            None => request.bearer_auth(&self.token),
        };
        request = request.header("accept", "application/vnd.github+json, application/json");
        if let Some(body) = body {
            request = request.header("content-type", "application/json").body(body.to_string());
        }
        let (mut response, mut bytes) = (request.send().await.map_err(broken)?, Vec::new());
        while let Some(chunk) = response.chunk().await.map_err(broken)? {
            bytes.extend_from_slice(&chunk);
            if bytes.len() > MAX_BODY_BYTES {
                return Err(self.failure("sent too long an answer"));
            }
        }
        let json = serde_json::from_slice(&bytes).unwrap_or_default();
        Ok(Reply { status: response.status(), json, headers: response.headers().clone() })
    }
}

impl Reply {
    fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    fn next_page(&self) -> Option<&str> {
        let links = self.header("link")?.split('<').filter_map(|link| link.split_once('>'));
        links.filter(|(_, about)| about.contains(r#"rel="next""#)).map(|(target, _)| target).next()
    }

    /// How long to wait, if the request was refused for its rate.
    fn rate_limit(&self) -> Option<Duration> {
        let number = |name| self.header(name)?.trim().parse::<u64>().ok();
        let is_spent = number("x-ratelimit-remaining").or(number("ratelimit-remaining")) == Some(0);
        let reset = if is_spent { number("x-ratelimit-reset").or(number("ratelimit-reset")) } else { None };
        let now = jiff::Timestamp::now().as_second().unsigned_abs();
        let wait = number("retry-after").or(reset.map(|reset| reset.saturating_sub(now).saturating_add(1)));
        let says_so =
            self.json.get("message").and_then(Value::as_str).is_some_and(|it| it.contains("rate limit"));
        let is_limited = self.status == StatusCode::TOO_MANY_REQUESTS
            || (self.status == StatusCode::FORBIDDEN && (wait.is_some() || says_so));
        is_limited.then(|| wait.map_or(DEFAULT_WAIT, Duration::from_secs))
    }
}
