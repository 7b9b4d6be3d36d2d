//! The API of `serve`. A request passes its route, its caller's token and a permit, and reaches its operation.

mod documents;
mod files;
pub(crate) mod messages;
pub(crate) mod operations;
mod permits;
pub(crate) mod rejection;
mod routes;
mod tokens;
pub(crate) mod tree;
mod work;

use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use axum::Router;
use axum::body::Bytes;
use axum::extract::{MatchedPath, Request, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::Response;
use axum::routing::get;
use tagwright::{Engine, Options, Update};
use tagwright_git::Checkouts;
use tagwright_render::Renderer;

use self::operations::Call;
use self::permits::Permits;
pub(crate) use self::tokens::Caller;
pub use self::tokens::Tokens;
use self::work::{AbandonOnDrop, WaitingRoom, Work};
use crate::http::body::Unread;
use crate::http::reply::{self, Problem};
use crate::metrics::{Counter, Histogram};
use crate::{Images, Live, Monitor};

/// Makes a value for each request.
pub type PerRequest<T> = Box<dyn Fn() -> T + Send + Sync>;

/// What the API works with.
pub struct Settings {
    /// What a request starts from.
    pub options: PerRequest<Options>,
    /// The repositories of `--repo`, if there are any.
    pub checkouts: Option<PerRequest<Result<Checkouts>>>,
    /// The policies and grants.
    pub engine: Live<Engine>,
    /// For requests that bring no tags.
    pub images: Live<Images>,
    /// For requests that must not reach the network.
    pub offline: Renderer,
    /// None: whoever can connect is the operator.
    pub tokens: Option<Live<Tokens>>,
    /// In bytes, and at least 1.
    pub max_body: usize,
    /// How many requests are worked on at once.
    pub max_requests: usize,
}

struct Api {
    settings: Settings,
    permits: Arc<Permits>,
    waiting_room: WaitingRoom,
    requests: Counter<2>,
    durations: Histogram<1>,
    updates: Counter<1>,
}

/// All routes of the service.
pub fn router(settings: Settings, monitor: &Arc<Monitor>) -> Result<Router> {
    let metrics = &monitor.metrics;
    let in_flight = metrics.gauge("tagwright_http_requests_in_flight", [], "Requests being worked on.");
    let api = Arc::new(Api {
        permits: Permits::new(settings.max_requests, in_flight),
        waiting_room: WaitingRoom::new(settings.max_requests, settings.max_body),
        requests: metrics.counter("tagwright_http_requests_total", ["route", "status"], "Answers given."),
        durations: metrics.histogram("tagwright_http_request_duration_seconds", ["route"], "Time to a 200."),
        updates: metrics.counter("tagwright_updates_total", ["status"], "Images planned or selected."),
        settings,
    });
    let (router, document) = routes::router(Arc::clone(&api)).merge(monitor.router()).split_for_parts();
    let document = Bytes::from(document.to_json()?);
    let router =
        router.route("/openapi.json", get(async move || reply::content("application/json", document)));
    Ok(reply::with_fallbacks(router).layer(from_fn_with_state(api, measure)))
}

async fn measure(State(api): State<Arc<Api>>, request: Request, next: Next) -> Response {
    let (start, matched) = (Instant::now(), request.extensions().get::<MatchedPath>().cloned());
    let route = matched.as_ref().map_or("unknown", MatchedPath::as_str);
    let response = next.run(request).await;
    let (status, time) = (response.status(), start.elapsed());
    tracing::debug!(route, status = status.as_str(), seconds = time.as_secs_f64(), "answered");
    api.requests.increment([route, status.as_str()]);
    if status.is_success() {
        api.durations.observe([route], time);
    }
    response
}

impl Api {
    async fn operate(
        self: Arc<Self>,
        operation: fn(&Self, &Call<'_>, &[u8]) -> Result<Response, Problem>,
        headers: &HeaderMap,
        body: Unread,
    ) -> Result<Response, Problem> {
        let (engine, images) = (self.settings.engine.get(), self.settings.images.get());
        let caller = self.caller(headers, &engine)?;
        // The permit is taken before the body is read, and so bounds memory too.
        let permit = self.permits.take(&caller).ok_or_else(|| {
            Problem::new(StatusCode::TOO_MANY_REQUESTS, "busy", "too many requests are under way; try again")
                .header(header::RETRY_AFTER, "1")
        })?;
        let body = body.read(self.settings.max_body).await?;
        let (work, api) = (Work::new(permit), Arc::clone(&self));
        let _guard =
            AbandonOnDrop { work: Arc::clone(&work), room: &self.waiting_room, body_bytes: body.len() };
        let answer = tokio::task::spawn_blocking(move || {
            let mut options = (api.settings.options)();
            (options.tenant, options.allow_local_credentials) = (caller.tenant, false);
            let call = Call {
                engine: &engine,
                options,
                caller: None,
                checkouts: api.settings.checkouts.as_ref(),
                images: &work.watching(images),
                offline: &api.settings.offline,
            };
            operation(&api, &call, &body)
        });
        answer.await.map_err(Problem::internal)?
    }

    fn count(&self, update: &Update) {
        self.updates.increment([&update.status.to_string()]);
    }

    fn caller(&self, headers: &HeaderMap, engine: &Engine) -> Result<Caller, Problem> {
        let forbidden = |detail: String| Problem::new(StatusCode::FORBIDDEN, "forbidden", detail);
        let Some(tokens) = self.settings.tokens.as_ref().map(Live::get) else {
            // Any web page can make a browser post to loopback, but not without this header.
            return match headers.contains_key(header::ORIGIN) {
                true => Err(forbidden("without --token-file, requests from web pages are refused".into())),
                false => Ok(Caller::default()),
            };
        };
        let given = headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok());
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
