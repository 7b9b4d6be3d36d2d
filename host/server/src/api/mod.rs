//! The way of a request: its route, its caller, its slot, and its operation.

use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result};
use hyper::body::{Bytes, Incoming};
use hyper::http::request::Parts;
use hyper::{Method, StatusCode, header};
use tagwright::Engine;
use tagwright_render::Renderer;

use super::operations::Call;
use super::slots::Slots;
use super::tokens::{Caller, Tokens};
use crate::flags::Shared;
use crate::serve::body;
use crate::serve::images::Images;
use crate::serve::listener::{Handler, Request};
use crate::serve::metrics::{Counter, Histogram};
use crate::serve::monitor::Monitor;
use crate::serve::reload::Live;
use crate::serve::reply::{self, Problem, Response};

type Operation = fn(&Call<'_>) -> Result<Response, Problem>;

const OPENAPI: &str = "/openapi.json";
const OPERATIONS: [(&str, &str, Operation); 4] = [
    ("/v1/plan", "POST", |call| call.plan()),
    ("/v1/check", "POST", |call| call.check()),
    ("/v1/select", "POST", |call| call.select()),
    ("/v1/policies", "GET", |call| call.policies()),
];

pub(super) struct Settings {
    pub(super) flags: Arc<Shared>,
    pub(super) engine: Live<Engine>,
    pub(super) images: Live<Images>,
    /// For requests that must not reach the network.
    pub(super) offline: Renderer,
    /// None: whoever can connect is the operator.
    pub(super) tokens: Option<Live<Tokens>>,
    pub(super) max_body: usize,
    pub(super) max_requests: usize,
}

pub(super) struct Api {
    settings: Settings,
    monitor: Arc<Monitor>,
    openapi: Bytes,
    slots: Arc<Slots>,
    requests: Counter<2>,
    durations: Histogram<1>,
    updates: Counter<1>,
}

impl Api {
    pub(super) fn new(settings: Settings, monitor: Arc<Monitor>) -> Result<Self> {
        let metrics = &monitor.metrics;
        let in_flight = metrics.gauge("tagwright_http_requests_in_flight", [], "Requests being worked on.");
        Ok(Self {
            openapi: openapi().context("the OpenAPI document is broken")?,
            slots: Slots::new(settings.max_requests, in_flight),
            requests: metrics.counter("tagwright_http_requests_total", ["route", "status"], "Answers given."),
            durations: metrics.histogram(
                "tagwright_http_request_duration_seconds",
                ["route"],
                "Time to a 200.",
            ),
            updates: metrics.counter("tagwright_updates_total", ["status"], "Images planned or selected."),
            settings,
            monitor,
        })
    }

    async fn operate(
        self: Arc<Self>,
        operation: Operation,
        head: &Parts,
        body: &mut Incoming,
    ) -> Result<Response, Problem> {
        let (engine, images) = (self.settings.engine.get(), self.settings.images.get());
        let caller = self.caller(head, &engine)?;
        // The slot is taken before the body is read, and so bounds memory too.
        let slot = self.slots.take(&caller).ok_or_else(|| {
            Problem::new(StatusCode::TOO_MANY_REQUESTS, "busy", "too many requests are under way; try again")
                .header(header::RETRY_AFTER, "1")
        })?;
        let body = body::read(body, self.settings.max_body).await?;
        let work = tokio::task::spawn_blocking(move || {
            // Work cannot be stopped, so it keeps its slot even if the caller hangs up.
            let _slot = slot;
            let (flags, updates) = (&self.settings.flags, &self.updates);
            operation(&Call {
                engine: &engine,
                images: &images,
                offline: &self.settings.offline,
                flags,
                updates,
                tenant: caller.tenant,
                body: &body,
            })
        });
        work.await.map_err(Problem::internal)?
    }

    fn caller(&self, head: &Parts, engine: &Engine) -> Result<Caller, Problem> {
        let forbidden = |detail: String| Problem::new(StatusCode::FORBIDDEN, "forbidden", detail);
        let Some(tokens) = self.settings.tokens.as_ref().map(Live::get) else {
            // Any web page can make a browser post to loopback, but not without this header.
            return match head.headers.contains_key(header::ORIGIN) {
                true => Err(forbidden("without --token-file, requests from web pages are refused".into())),
                false => Ok(Caller::default()),
            };
        };
        let given = head.headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok());
        let caller = given.and_then(|given| tokens.caller(given)).ok_or_else(|| {
            Problem::new(
                StatusCode::UNAUTHORIZED,
                "unauthorized",
                "send a token as `Authorization: Bearer TOKEN`",
            )
            .header(header::WWW_AUTHENTICATE, "Bearer")
        })?;
        // The defaults allow any registry, so falling back to them would make deleting a grant widen it.
        match caller.missing_grant(engine) {
            Some(name) => Err(forbidden(format!("the token's tenant `{name}` has no grant"))),
            None => Ok(caller.clone()),
        }
    }
}

impl Handler for Api {
    async fn answer(self: Arc<Self>, request: Request) -> Response {
        let (start, (head, mut body)) = (Instant::now(), request.into_parts());
        let path = head.uri.path();
        let (route, outcome) = match OPERATIONS.iter().find(|(known, ..)| *known == path) {
            Some(&(_, method, _)) if head.method != method => (path, Err(Problem::method(method))),
            Some(&(.., operation)) => (path, Arc::clone(&self).operate(operation, &head, &mut body).await),
            None if path == OPENAPI && head.method != Method::GET => (path, Err(Problem::method("GET"))),
            None if path == OPENAPI => (path, Ok(reply::content("application/json", self.openapi.clone()))),
            None => match self.monitor.answer(&head.method, path) {
                Some(response) => (path, Ok(response)),
                None => ("unknown", Err(Problem::not_found())),
            },
        };
        body::discard(body);
        let response = outcome.unwrap_or_else(Response::from);
        self.requests.increment([route, response.status().as_str()]);
        if response.status().is_success() {
            self.durations.observe([route], start.elapsed());
        }
        response
    }
}

fn openapi() -> Option<Bytes> {
    let file = tagwright_yaml::File::parse(include_str!("openapi.yaml")).ok()?;
    Some(file.documents().first()?.get("", &[]).ok()??.value.to_string().into())
}
