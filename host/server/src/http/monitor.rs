//! `/healthz`, `/readyz` and `/metrics`.

use std::sync::atomic::{AtomicBool, Ordering};

use hyper::{Method, StatusCode};

use super::log;
use super::metrics::Metrics;
use super::reply::{self, Problem, Response};

/// What a process tells its supervisor. It is not ready until it says so.
pub(crate) struct Monitor {
    pub(crate) metrics: Metrics,
    is_ready: AtomicBool,
}

impl Monitor {
    pub(crate) fn new() -> Self {
        let metrics = Metrics::default();
        let build = metrics.gauge("tagwright_build_info", ["version"], "Always 1.");
        build.set([env!("CARGO_PKG_VERSION")], 1.0);
        Self { metrics, is_ready: AtomicBool::new(false) }
    }

    /// Is ready from now until `stop` completes, and then completes too.
    pub(crate) fn ready_until(&self, stop: impl Future<Output = ()>) -> impl Future<Output = ()> {
        self.is_ready.store(true, Ordering::Relaxed);
        async {
            stop.await;
            self.is_ready.store(false, Ordering::Relaxed);
            log::info("stopping");
        }
    }

    /// None: the path is none of the three.
    pub(crate) fn answer(&self, method: &Method, path: &str) -> Option<Response> {
        let response = match path {
            "/readyz" if !self.is_ready.load(Ordering::Relaxed) => {
                Problem::new(StatusCode::SERVICE_UNAVAILABLE, "not-ready", "it is starting or stopping")
                    .into()
            }
            "/healthz" | "/readyz" => reply::content("text/plain; charset=utf-8", "ok\n"),
            "/metrics" => reply::content("text/plain; version=0.0.4; charset=utf-8", self.metrics.text()),
            _ => return None,
        };
        Some(if matches!(*method, Method::GET | Method::HEAD) {
            response
        } else {
            Problem::method("GET, HEAD").into()
        })
    }
}
