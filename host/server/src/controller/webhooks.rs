//! What the controller answers over HTTP.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, ensure};
use hyper::body::Incoming;
use hyper::http::request::Parts;
use hyper::{Method, StatusCode};
use tagwright_kube::Trigger;
use tagwright_kube::webhook::{self, Rejection, Sender};

use crate::serve::body;
use crate::serve::listener::{Handler, Request};
use crate::serve::metrics::Counter;
use crate::serve::monitor::Monitor;
use crate::serve::reply::{self, Problem, Response};

const MAX_BODY: usize = 1 << 20;

pub(super) struct Endpoints {
    monitor: Arc<Monitor>,
    trigger: Trigger,
    secrets: Option<PathBuf>,
    webhooks: Counter<2>,
}

impl Endpoints {
    pub(super) fn new(monitor: Arc<Monitor>, trigger: Trigger, secrets: Option<PathBuf>) -> Result<Self> {
        if let Some(folder) = &secrets {
            ensure!(folder.is_dir(), "--webhook-secrets: {} is not a folder", folder.display());
        }
        let webhooks =
            monitor.metrics.counter("tagwright_webhooks_total", ["type", "status"], "Webhook requests.");
        Ok(Self { monitor, trigger, secrets, webhooks })
    }

    async fn webhook(
        &self,
        sender: Option<Sender>,
        request: &Parts,
        body: &mut Incoming,
    ) -> Result<Response, Problem> {
        if request.method != Method::POST {
            return Err(Problem::method("POST"));
        }
        // Read each time, so that a secret can be replaced without a restart.
        let secret =
            |sender: Sender| Some((sender, std::fs::read(self.secrets.as_ref()?.join(sender.name())).ok()?));
        let (sender, secret) = sender.and_then(secret).ok_or_else(|| {
            let types: Vec<_> = Sender::all().map(Sender::name).collect();
            let detail =
                format!("`type` must be one of {}, and have a file in --webhook-secrets", types.join(", "));
            Problem::new(StatusCode::NOT_FOUND, "not-found", detail)
        })?;
        let body = body::read(body, MAX_BODY).await?;
        let text = match sender.read(request, &body, secret.trim_ascii()) {
            Ok(Some(repository)) if self.trigger.scan_tags(&repository, webhook::tags(&body)) => "accepted\n",
            Ok(Some(_)) => {
                return Err(Problem::new(
                    StatusCode::SERVICE_UNAVAILABLE,
                    "not-ready",
                    "this replica does not lead",
                ));
            }
            Ok(None) => "ignored\n",
            Err(why @ Rejection::Secret) => {
                return Err(Problem::new(StatusCode::UNAUTHORIZED, "unauthorized", why.to_string()));
            }
            Err(why) => return Err(Problem::malformed(why.to_string())),
        };
        Ok(reply::content("text/plain; charset=utf-8", text))
    }
}

impl Handler for Endpoints {
    async fn answer(self: Arc<Self>, request: Request) -> Response {
        let (request, mut body) = request.into_parts();
        let response = if request.uri.path() == "/webhook" {
            let sender = Sender::of(&request);
            let response = self.webhook(sender, &request, &mut body).await.unwrap_or_else(Response::from);
            self.webhooks.increment([sender.map_or("unknown", Sender::name), response.status().as_str()]);
            response
        } else {
            self.monitor
                .answer(&request.method, request.uri.path())
                .unwrap_or_else(|| Problem::not_found().into())
        };
        body::discard(body);
        response
    }
}
