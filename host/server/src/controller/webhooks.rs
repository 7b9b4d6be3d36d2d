//! `/webhook`, at which registries tell of pushes.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, ensure};
use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use tagwright_kube::Trigger;
use tagwright_kube::webhook::{self, Rejection, Sender};

use crate::Monitor;
use crate::http::body::Unread;
use crate::http::reply::{self, Problem};
use crate::metrics::Counter;

const MAX_BODY: usize = 1 << 20;

struct Webhooks {
    trigger: Trigger,
    secrets: Option<PathBuf>,
    received: Counter<2>,
}

/// The controller's routes. `secrets` has a file for each type of webhook to accept.
pub fn router(monitor: &Arc<Monitor>, trigger: Trigger, secrets: Option<PathBuf>) -> Result<Router> {
    if let Some(folder) = &secrets {
        ensure!(folder.is_dir(), "--webhook-secrets: {} is not a folder", folder.display());
    }
    let received =
        monitor.metrics.counter("tagwright_webhooks_total", ["type", "status"], "Webhook requests.");
    let webhooks = post(receive).with_state(Arc::new(Webhooks { trigger, secrets, received }));
    Ok(reply::with_fallbacks(Router::from(monitor.router()).route("/webhook", webhooks)))
}

async fn receive(State(webhooks): State<Arc<Webhooks>>, request: Parts, body: Unread) -> Response {
    let sender = Sender::of(&request);
    let response = webhooks.accept(sender, &request, body).await.into_response();
    webhooks.received.increment([sender.map_or("unknown", Sender::name), response.status().as_str()]);
    response
}

impl Webhooks {
    async fn accept(
        &self,
        sender: Option<Sender>,
        request: &Parts,
        body: Unread,
    ) -> Result<Response, Problem> {
        // Read each time, so that a secret can be replaced without a restart.
        let secret =
            |sender: Sender| Some((sender, std::fs::read(self.secrets.as_ref()?.join(sender.name())).ok()?));
        let (sender, secret) = sender.and_then(secret).ok_or_else(|| {
            let types: Vec<_> = Sender::all().map(Sender::name).collect();
            let detail =
                format!("`type` must be one of {}, and have a file in --webhook-secrets", types.join(", "));
            Problem::new(StatusCode::NOT_FOUND, "not-found", detail)
        })?;
        let body = body.read(MAX_BODY).await?;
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
        Ok(reply::content(reply::TEXT, text))
    }
}
