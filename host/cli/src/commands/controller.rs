//! `controller`.

use std::net::SocketAddr;
use std::num::NonZero;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::Args;
use jiff::SignedDuration;
use tagwright::Grants;
use tagwright_charts::Charts;
use tagwright_kube::{Controller, Kind, Selector, Settings, kubernetes_name};
use tagwright_registry::Client;
use tagwright_server::controller::{Notifier, NotifyFormat, observer, router};
use tagwright_server::{
    Images, Listener, Live, Monitor, PolicyMetrics, Reloader, address, block_on, follow_certificate, log,
    signals,
};
use tagwright_state::State;

use super::{Exit, Format};
use crate::flags::Shared;
use crate::remote::{self, CommitFlags};
use crate::{providers, reloading};

/// Most resources are the same in every cycle, and so are their policies' answers.
const MEMO_BYTES: usize = 128 << 20;

pub(super) const EXAMPLES: &str = "\
Examples:
  tagwright controller --namespace argocd --dry-run
  tagwright controller --namespace argocd --listen 0.0.0.0:8080 --webhook-secrets /etc/webhooks
  tagwright controller --selector shard=a --kind apps/v1/Deployment --grants grants.yaml

It uses KUBECONFIG or ~/.kube/config, or else the pod's service account. Without --grants, each
namespace is a tenant. Files are read again when they change, and at SIGHUP.";

#[derive(Args)]
pub(super) struct Arguments {
    /// Watch this namespace; may be repeated [default: all]
    #[arg(short, long, value_name = "NAME", value_delimiter = ',', value_parser = kubernetes_name)]
    namespace: Vec<String>,
    /// Update only the objects with these labels, and what they generate
    #[arg(short = 'l', long, value_name = "SELECTOR")]
    selector: Option<Selector>,
    /// Watch this kind too, such as apps/v1/Deployment; may be repeated
    #[arg(long, value_name = "APIVERSION/KIND", value_delimiter = ',')]
    kind: Vec<Kind>,
    /// How often every registry is asked
    #[arg(long, value_name = "DURATION", default_value = "2m", value_parser = duration)]
    interval: Duration,
    /// Log what would change, and write nothing to the cluster or to git
    #[arg(long)]
    dry_run: bool,
    /// Change at most this many objects and files in one interval
    #[arg(long, value_name = "COUNT")]
    max_changes: Option<NonZero<usize>>,
    /// Fetch no repository; updates that write to git are refused
    #[arg(long)]
    no_git: bool,
    /// How to write the log, which goes to standard error
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    log_format: Format,
    /// Serve /healthz, /readyz, /metrics and /webhook here
    #[arg(long, value_name = "HOST:PORT", value_parser = address, help_heading = "Listening")]
    listen: Option<SocketAddr>,
    /// A folder with a secret for each type of webhook to accept, in a file named after the type
    #[arg(long, value_name = "DIR", requires = "listen", help_heading = "Listening")]
    webhook_secrets: Option<PathBuf>,
    /// The certificate chain, as PEM
    #[arg(long, value_name = "FILE", requires_all = ["tls_key", "listen"], help_heading = "Listening")]
    tls_cert: Option<PathBuf>,
    /// Its private key, as PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert", help_heading = "Listening")]
    tls_key: Option<PathBuf>,
    /// Send a message here for each update, refusal and halted rollout
    #[arg(
        long,
        value_name = "URL",
        env = "TAGWRIGHT_NOTIFY",
        hide_env_values = true,
        help_heading = "Notifying"
    )]
    notify: Option<String>,
    /// The shape of those messages [default: slack for Slack's host, else json]
    #[arg(long, value_name = "FORMAT", value_parser = ["json", "slack"], requires = "notify", help_heading = "Notifying")]
    notify_format: Option<String>,
    /// Names the Lease and the history [default: by --namespace and --selector]
    #[arg(long, value_name = "NAME", value_parser = kubernetes_name, help_heading = "Leadership")]
    lease: Option<String>,
    /// Where they are kept [default: the namespace of the pod or of the kubeconfig]
    #[arg(long, value_name = "NAME", value_parser = kubernetes_name, help_heading = "Leadership")]
    lease_namespace: Option<String>,
    /// How long after a leader's death another takes over
    #[arg(long, value_name = "DURATION", default_value = "15s", value_parser = duration, help_heading = "Leadership")]
    lease_duration: Duration,
    #[command(flatten)]
    commit: CommitFlags,
    #[command(flatten)]
    shared: Shared,
}

pub(super) fn run(arguments: Arguments) -> Result<Exit> {
    ensure!(arguments.shared.repo.is_empty(), "the controller fetches repositories itself; remove --repo");
    ensure!(arguments.shared.registry.now.is_none(), "the controller goes by the clock; remove --now");
    log::start(if arguments.log_format == Format::Json { log::Format::Json } else { log::Format::Text })?;
    block_on(control(arguments)).map(|()| Exit::Done)
}

async fn control(arguments: Arguments) -> Result<()> {
    let (monitor, stop) = (Monitor::new(), signals::stop()?);
    let metrics = PolicyMetrics::new(&monitor);
    let format = arguments
        .notify_format
        .as_ref()
        .map(|it| if it == "slack" { NotifyFormat::Slack } else { NotifyFormat::Json });
    let url = arguments.notify.as_deref().filter(|url| !url.is_empty());
    let notifier = url.map(|url| Notifier::start(url, format, &monitor)).transpose()?;
    let observer = observer(&monitor, Arc::clone(&metrics), notifier.clone());
    let controller = Controller::connect(arguments.settings(), observer).await?;
    let Arguments { listen, webhook_secrets, tls_cert, tls_key, commit, shared, .. } = arguments;
    let (remotes, flags) = (commit.configure(remote::cached()?)?, Arc::new(shared));

    let mut reloader = Reloader::new(&monitor);
    let images = images(Arc::clone(&flags), &controller, &mut reloader)?;
    let sandbox = flags.sandbox(Some(controller.secrets()))?.grants(Grants::default()).memo(MEMO_BYTES);
    let engine = reloading::engine(flags, sandbox, metrics, &mut reloader)?;
    let tls = follow_certificate(tls_cert, tls_key, &mut reloader)?;
    reloader.obey_hangups()?;

    if let Some(address) = listen {
        let endpoints = router(&monitor, controller.trigger(), webhook_secrets)?;
        tokio::spawn(Listener::bind(address, tls).await?.serve(endpoints, std::future::pending()));
    }
    // A follower is ready too, or a rolling update would wait for ever.
    let stop = monitor.ready_until(stop);
    controller.run(move || (*engine.get()).clone(), images, remotes, stop).await?;
    if let Some(notifier) = notifier {
        notifier.finish().await;
    }
    Ok(())
}

impl Arguments {
    fn settings(&self) -> Settings {
        let mut settings = Settings::default();
        settings.namespaces.extend(self.namespace.iter().cloned());
        settings.selector.clone_from(&self.selector);
        settings.kinds.extend(self.kind.iter().cloned());
        settings.interval = self.interval;
        settings.dry_run = self.dry_run;
        settings.max_changes = self.max_changes.map(NonZero::get);
        settings.uses_git = !self.no_git;
        settings.lease.clone_from(&self.lease);
        settings.lease_namespace.clone_from(&self.lease_namespace);
        settings.lease_duration = self.lease_duration;
        settings.cluster = self.shared.render.cluster();
        settings.options = self.shared.options(false);
        settings
    }
}

/// The state folder only saves requests here. The history is in the cluster.
fn images(flags: Arc<Shared>, controller: &Controller, reloader: &mut Reloader) -> Result<Live<Images>> {
    let state = flags.registry.state_folder().map(State::open).transpose().context("--state")?;
    let (secrets, chart_secrets) = (controller.secrets(), controller.chart_secrets());
    reloader.follow("registries", move |load| {
        let client = || providers::with_secrets(Client::builder(), secrets.clone());
        reloading::images(
            &flags,
            client,
            Charts::builder().secrets(chart_secrets.clone()),
            state.clone(),
            load,
        )
    })
}

fn duration(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse::<SignedDuration>().ok().and_then(|it| Duration::try_from(it).ok());
    let allowed = Duration::from_secs(1)..=Duration::from_secs(365 * 24 * 3600);
    duration
        .filter(|it| allowed.contains(it))
        .ok_or("write it as `30s`, `2m` or `1h30m`, from a second to a year")
}
