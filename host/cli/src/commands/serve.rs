//! `serve`: the HTTP service.

use std::net::SocketAddr;
use std::num::NonZero;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use tagwright_charts::Charts;
use tagwright_registry::Client;
use tagwright_server::api::{self, PerRequest, Settings, Tokens};
use tagwright_server::{
    Listener, Monitor, PolicyMetrics, Reloader, address, block_on, follow_certificate, log, signals,
};
use tagwright_state::State;

use super::Exit;
use crate::flags::Shared;
use crate::renderer::renderer;
use crate::{providers, reloading};

pub(super) const EXAMPLES: &str = "\
Examples:
  tagwright serve
  tagwright serve --listen 0.0.0.0:8443 --token-file tokens --tls-cert tls.crt --tls-key tls.key

GET /openapi.json describes the API. Files are read again when they change, and at SIGHUP.
There is state only with --state.";

#[derive(Args)]
pub(super) struct Arguments {
    /// The address; any but loopback needs --token-file
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:8080", value_parser = address)]
    listen: SocketAddr,
    /// Bearer tokens, each on a line as `TOKEN` or `TOKEN TENANT`
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// The certificate chain, as PEM
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// Its private key, as PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// The largest request body; a larger one gets 413
    #[arg(long, value_name = "BYTES", default_value = "8388608")]
    max_body: NonZero<usize>,
    /// How many requests are worked on at once; more get 429
    #[arg(long, value_name = "COUNT", default_value = "16")]
    max_requests: NonZero<usize>,
    #[command(flatten)]
    shared: Shared,
}

pub(super) fn run(arguments: Arguments) -> Result<Exit> {
    let (listen, is_local) = (arguments.listen, arguments.listen.ip().to_canonical().is_loopback());
    ensure!(
        is_local || arguments.token_file.is_some(),
        "others could reach {listen}; give --token-file, or listen on 127.0.0.1"
    );

    log::start(log::Format::Text)?;
    let monitor = Monitor::new();
    let mut reloader = Reloader::new(&monitor);
    let tls = follow_certificate(arguments.tls_cert.clone(), arguments.tls_key.clone(), &mut reloader)?;
    let api = api::router(settings(arguments, &monitor, &mut reloader)?, &monitor)?;
    if !is_local && tls.is_none() {
        tracing::warn!("without --tls-cert, tokens cross the network as plain text");
    }

    block_on(async {
        let stop = signals::stop()?;
        reloader.obey_hangups()?;
        Listener::bind(listen, tls).await?.serve(api, monitor.ready_until(stop)).await;
        Ok(())
    })?;
    Ok(Exit::Done)
}

fn settings(arguments: Arguments, monitor: &Monitor, reloader: &mut Reloader) -> Result<Settings> {
    let Arguments { token_file, max_body, max_requests, shared, .. } = arguments;
    ensure!(
        !shared.allow_local_credentials,
        "no caller may use `env:` or `ext:`; give such credentials in the file of --registries"
    );
    // Each request makes its own. This finds a bad --repo before the port opens.
    providers::checkouts(&shared, [])?;
    let state = shared.registry.state.as_ref().map(State::open).transpose().context("--state")?;

    let flags = Arc::new(shared);
    let tokens = token_file
        .map(|file| reloader.follow("tokens", move |load| Tokens::load(&file, load)))
        .transpose()?;
    let shared = Arc::clone(&flags);
    let images = reloader.follow("registries", move |load| {
        reloading::images(&shared, Client::builder, Charts::builder(), state.clone(), load)
    })?;
    let engine =
        reloading::engine(Arc::clone(&flags), flags.sandbox(None)?, PolicyMetrics::new(monitor), reloader)?;
    if let Some(tokens) = &tokens
        && tokens.get().lack_a_grant(&engine.get())
    {
        // The name is not shown: in a line whose words are swapped, it is the token.
        bail!("--token-file: the second word of some line is not the name of a grant in --grants");
    }
    let offline = renderer(&flags, Charts::builder().offline(true));
    let shared = Arc::clone(&flags);
    let checkouts: PerRequest<_> = Box::new(move || providers::checkouts(&shared, []));
    Ok(Settings {
        checkouts: (!flags.repo.is_empty()).then_some(checkouts),
        options: Box::new(move || flags.options(false)),
        engine,
        images,
        offline,
        tokens,
        max_body: max_body.get(),
        max_requests: max_requests.get(),
    })
}
