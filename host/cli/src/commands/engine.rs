//! `engine`: the child process of a program that embeds tagwright.

use std::num::NonZero;
use std::sync::Arc;

use anyhow::{Context, Result};
use clap::Args;
use tagwright::render::Requester;
use tagwright::{Answer, Grants};
use tagwright_charts::{Charts, Fields, SecretStore};
use tagwright_registry::Client;
use tagwright_server::api::PerRequest;
use tagwright_server::stdio::{self, Parent, Settings};
use tagwright_server::{Images, Live, Monitor, Reloader, log};
use tagwright_state::State;

use super::Exit;
use crate::flags::Shared;
use crate::renderer::renderer;
use crate::{providers, reloading};

pub(super) const EXAMPLES: &str = r#"Examples:
  tagwright engine --ask-for-secrets --grants grants.yaml
  echo '{"type": "policies", "run": 1}' | tagwright engine

The Go module starts this for you; `tagwright explain engine` describes its lines of JSON.
It exits when standard input closes. There is state only with --state."#;

#[derive(Args)]
pub(super) struct Arguments {
    /// Ask the parent for the Secrets that resources name; without --grants, each namespace is then a tenant
    #[arg(long)]
    ask_for_secrets: bool,
    /// The longest line on standard input
    #[arg(long, value_name = "BYTES", default_value = "67108864")]
    max_message: NonZero<usize>,
    /// How many runs may be under way; more get the error `busy`
    #[arg(long, value_name = "COUNT", default_value_t = 256, value_parser = clap::value_parser!(u16).range(1..))]
    max_runs: u16,
    #[command(flatten)]
    shared: Shared,
}

pub(super) fn run(arguments: Arguments) -> Result<Exit> {
    let Arguments { ask_for_secrets, max_message, max_runs, shared } = arguments;
    log::start(log::Format::Text)?;
    // Each run makes its own. This finds a bad --repo before the first line is written.
    providers::checkouts(&shared, [])?;
    let mut builder = shared.builder()?;
    // Or any resource could have another namespace's Secret sent to a registry of its choice.
    if ask_for_secrets && shared.grants.is_none() {
        builder = builder.grants(Grants::default());
    }

    let (flags, parent) = (Arc::new(shared), Arc::<Parent>::default());
    let mut reloader = Reloader::new(&Monitor::new());
    let images = images(Arc::clone(&flags), ask_for_secrets.then(|| Arc::clone(&parent)), &mut reloader)?;
    let shared = Arc::clone(&flags);
    let checkouts: PerRequest<_> = Box::new(move || providers::checkouts(&shared, []));
    let settings = Settings {
        engine: builder.build()?,
        images,
        offline: renderer(&flags, Charts::builder().offline(true)),
        checkouts: (!flags.repo.is_empty()).then_some(checkouts),
        options: Box::new(move || flags.options(false)),
        max_message: max_message.get(),
        max_runs: max_runs.into(),
    };
    stdio::serve(settings, &parent).map(|()| Exit::Done)
}

fn images(flags: Arc<Shared>, secrets: Option<Arc<Parent>>, reloader: &mut Reloader) -> Result<Live<Images>> {
    let state = flags.registry.state.as_ref().map(State::open).transpose().context("--state")?;
    reloader.follow("registries", move |load| {
        let Some(parent) = &secrets else {
            return reloading::images(&flags, Client::builder, Charts::builder(), state.clone(), load);
        };
        let client = || {
            let parent = Arc::clone(parent);
            Client::builder()
                .secrets(move |key, _| parent.secret_field(&key.namespace, &key.name, &key.field))
        };
        let charts = Charts::builder().secrets(ChartSecrets(Arc::clone(parent)));
        reloading::images(&flags, client, charts, state.clone(), load)
    })
}

/// The Secrets that Flux's sources name. Argo CD's are found by their labels, which the protocol cannot ask for.
struct ChartSecrets(Arc<Parent>);

impl SecretStore for ChartSecrets {
    fn named(&self, name: &str) -> Answer<Option<Fields>> {
        name.split_once('/').map(|(namespace, name)| self.0.secret(namespace, name)).transpose()
    }

    fn of_argo_cd(&self, _: &Requester) -> Answer<Vec<(String, Fields)>> {
        Ok(Vec::new())
    }
}
