//! A message to the operator's URL for each update, refusal and halted rollout. No update waits for one.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use reqwest::{Client, StatusCode, Url};
use serde_json::Value;
use tagwright_kube::Event;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};

use super::message::Format;
use crate::Monitor;
use crate::metrics::Counter;

/// More than this are dropped while the receiver is down.
const MOST_WAITING: u32 = 10_000;
const TIMEOUT: Duration = Duration::from_secs(10);
/// The pauses before each further try, in seconds: about ten minutes in all.
const PAUSES: [u64; 8] = [1, 2, 5, 15, 30, 60, 180, 300];
const LONGEST_PAUSE: u64 = 300;
const TIME_TO_FINISH: Duration = Duration::from_secs(5);

/// Sends messages in their order, from a task of its own.
pub struct Notifier {
    format: Format,
    queue: mpsc::UnboundedSender<(Value, OwnedSemaphorePermit)>,
    /// A message holds a permit until it is sent or given up.
    room: Arc<Semaphore>,
    ended: Arc<Counter<1>>,
}

impl Notifier {
    /// Call this within a runtime. Without a `format`, Slack is known by its host. The URL may hold a secret, and
    /// is never shown.
    pub fn start(url: &str, format: Option<Format>, monitor: &Monitor) -> Result<Arc<Self>> {
        let url = Url::parse(url.trim()).context("--notify is no URL")?;
        ensure!(matches!(url.scheme(), "http" | "https"), "--notify must start with https:// or http://");
        let by_host = if url.host_str() == Some("hooks.slack.com") { Format::Slack } else { Format::Json };
        let (client, (queue, mut waiting)) = (client(&url).context("--notify")?, mpsc::unbounded_channel());
        let ended = Arc::new(monitor.metrics.counter(
            "tagwright_notifications_total",
            ["result"],
            "Messages to --notify.",
        ));
        let results = Arc::clone(&ended);
        tokio::spawn(async move {
            while let Some((message, _permit)) = waiting.recv().await {
                let sent = send(&client, &url, &message)
                    .await
                    .inspect_err(|why| tracing::warn!("gave up a notification: {why}"));
                results.increment([if sent.is_ok() { "sent" } else { "failed" }]);
            }
        });
        let room = Arc::new(Semaphore::new(MOST_WAITING as usize));
        Ok(Arc::new(Self { format: format.unwrap_or(by_host), queue, room, ended }))
    }

    pub(super) fn tell(&self, event: &Event<'_>) {
        let Some(message) = self.format.message(event) else { return };
        let permit = Arc::clone(&self.room).try_acquire_owned().ok();
        if permit.is_none_or(|permit| self.queue.send((message, permit)).is_err()) {
            self.ended.increment(["dropped"]);
        }
    }

    /// Gives the waiting messages a last moment.
    pub async fn finish(&self) {
        if tokio::time::timeout(TIME_TO_FINISH, self.room.acquire_many(MOST_WAITING)).await.is_err() {
            tracing::warn!("some notifications were not sent");
        }
    }
}

fn client(url: &Url) -> reqwest::Result<Client> {
    #[allow(deprecated, reason = "it builds with a C compiler alone")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let builder = Client::builder().redirect(reqwest::redirect::Policy::none()).timeout(TIMEOUT);
    if url.scheme() == "http" { builder.tls_certs_only([]) } else { builder }.build()
}

async fn send(client: &Client, url: &Url, message: &Value) -> Result<(), String> {
    let mut pauses = PAUSES.into_iter();
    loop {
        let request =
            client.post(url.clone()).header("content-type", "application/json").body(message.to_string());
        let (why, asked_for) = match request.send().await {
            Ok(answer) if answer.status().is_success() => return Ok(()),
            Ok(answer) if !may_pass(answer.status()) => {
                return Err(format!("the answer was {}", answer.status()));
            }
            Ok(answer) => {
                let wait =
                    answer.headers().get("retry-after").and_then(|it| it.to_str().ok()?.parse::<u64>().ok());
                (format!("the answer was {}", answer.status()), wait.unwrap_or(0))
            }
            Err(error) => (format!("{:#}", anyhow::Error::from(error.without_url())), 0),
        };
        let pause = pauses.next().ok_or(why)?;
        tokio::time::sleep(Duration::from_secs(asked_for.clamp(pause, LONGEST_PAUSE))).await;
    }
}

fn may_pass(status: StatusCode) -> bool {
    status.is_server_error() || [StatusCode::REQUEST_TIMEOUT, StatusCode::TOO_MANY_REQUESTS].contains(&status)
}
