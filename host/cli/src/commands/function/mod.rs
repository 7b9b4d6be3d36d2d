//! `fn`: a KRM function.

mod config;
mod list;
mod results;

use anyhow::Result;
use clap::Args;

use self::config::Config;
use self::list::ResourceList;
use self::results::Results;
use super::Exit;
use crate::flags::Shared;
use crate::inputs::{self, InputFlags, STDIN};
use crate::output::terminal::{PLAIN, Page, Stream};
use crate::output::{self, Sources};
use crate::providers::{Providers, checkouts};

pub(super) const EXAMPLES: &str = "\
Examples:
  tagwright fn --tags tags.yaml < resource-list.yaml
  kustomize build --enable-alpha-plugins --enable-exec overlay/

The functionConfig may be an ImageRule, or a ConfigMap with `tags`, `now` and `argocd-namespace`.";

#[derive(Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    shared: Shared,
}

pub(super) fn run(Arguments { mut shared }: Arguments) -> Result<Exit> {
    let mut piped = inputs::read(&InputFlags::of(STDIN.into()))?;
    let (mut inputs, text) = (piped.take_parsed(), piped.texts.remove(STDIN).unwrap_or_default());
    let list = ResourceList::parse(&text)?;
    let config = Config::of(&list)?;
    config.fill(&mut shared)?;
    inputs.extend(config.rules(&list)?);

    let providers =
        Providers::new(&shared.registry, checkouts(&shared, [])?)?.rendering(&shared, Default::default());
    let (engine, options) = (shared.engine()?, shared.options(false));
    let mut plan = providers.serve(|provider| engine.plan(inputs, &options, provider));
    config.excuse_idle_copies(&mut plan);

    let mut results = Results::new(&list);
    config.ignored().for_each(|problem| results.warn(&problem));
    plan.diagnostics.iter().for_each(|diagnostic| results.diagnose(diagnostic));
    // A function's only output is its items. Part of a plan could rest on the rest, so it is all or none.
    let undeliverable: Vec<_> = plan.files().iter().filter(|file| file.name != STDIN).collect();
    undeliverable.iter().for_each(|file| results.cannot_write(&file.name));
    let mut edited = &*text;
    if undeliverable.is_empty() {
        plan.updates.iter().for_each(|update| results.tell(update));
        edited = plan.files().first().map_or(edited, |file| &file.after);
    }
    Page::new(Stream::Out).content(PLAIN, &list::with_results(edited, results.into_values())?).print()?;

    // kustomize shows standard error, and not the results.
    let mut aside = Page::new(Stream::Err);
    output::diagnostics(&mut aside, &plan.diagnostics, &mut Sources::new([(STDIN, &*text)]));
    aside.print()?;
    Ok(Exit::of(plan.has_errors() || !undeliverable.is_empty(), false))
}
