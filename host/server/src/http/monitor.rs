//! `/healthz`, `/readyz` and `/metrics`.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Response;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::reply::{self, PROBLEM_JSON, Problem, ProblemBody, TEXT};
use crate::metrics::Metrics;

/// What a process tells its supervisor. It is not ready until it says so.
pub struct Monitor {
    pub(crate) metrics: Metrics,
    is_ready: AtomicBool,
}

impl Monitor {
    /// One that is not ready yet.
    pub fn new() -> Arc<Self> {
        let metrics = Metrics::default();
        let build = metrics.gauge("tagwright_build_info", ["version"], "Always 1.");
        build.set([env!("CARGO_PKG_VERSION")], 1.0);
        Arc::new(Self { metrics, is_ready: AtomicBool::new(false) })
    }

    /// Is ready from now until `stop` completes, and then completes too.
    pub fn ready_until(&self, stop: impl Future<Output = ()>) -> impl Future<Output = ()> {
        self.is_ready.store(true, Ordering::Relaxed);
        async {
            stop.await;
            self.is_ready.store(false, Ordering::Relaxed);
            tracing::info!("stopping");
        }
    }

    pub(crate) fn router(self: &Arc<Self>) -> OpenApiRouter {
        let router =
            OpenApiRouter::new().routes(routes!(health)).routes(routes!(readiness)).routes(routes!(metrics));
        router.with_state(Arc::clone(self))
    }
}

/// Whether the process answers
#[utoipa::path(get, path = "/healthz", responses((status = 200, description = "It does", body = String)))]
async fn health() -> Response {
    reply::content(TEXT, "ok\n")
}

/// Whether it takes requests
#[utoipa::path(get, path = "/readyz", responses(
    (status = 200, description = "It does", body = String),
    (status = 503, description = "It is starting or stopping", body = ProblemBody, content_type = PROBLEM_JSON),
))]
async fn readiness(State(monitor): State<Arc<Monitor>>) -> Result<Response, Problem> {
    if monitor.is_ready.load(Ordering::Relaxed) {
        Ok(reply::content(TEXT, "ok\n"))
    } else {
        Err(Problem::new(StatusCode::SERVICE_UNAVAILABLE, "not-ready", "it is starting or stopping"))
    }
}

/// Metrics in Prometheus' text format
#[utoipa::path(get, path = "/metrics", responses((status = 200, description = "The metrics", body = String)))]
async fn metrics(State(monitor): State<Arc<Monitor>>) -> Response {
    reply::content("text/plain; version=0.0.4; charset=utf-8", monitor.metrics.text())
}
