//! `list` and `outdated`.

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, ValueEnum};
use tagwright::present::markdown;
use tagwright::{Dependency, Inventory};

use super::Exit;
use crate::flags::Shared;
use crate::inputs::{self, InputFlags, Inputs};
use crate::output::terminal::{PLAIN, Page, Stream};
use crate::output::{self, Sources};
use crate::providers::{Providers, checkouts, stored};
use crate::remote::read_secrets;
use crate::renderer::{charts_of_one_run, renderer};

pub(super) const LIST_EXAMPLES: &str = "\
Examples:
  tagwright list
  tagwright list clusters/prod -o json

No server is asked. The flags for registries and state are accepted, so that one set serves every command.";

pub(super) const OUTDATED_EXAMPLES: &str = "\
Examples:
  tagwright outdated
  tagwright outdated apps/ --tags tags.yaml
  tagwright outdated -o markdown >> \"$GITHUB_STEP_SUMMARY\"";

#[derive(Args)]
#[command(mut_arg("paths", |paths| paths.required(false).default_value(".")))]
pub(super) struct ListArguments {
    #[command(flatten)]
    inputs: InputFlags,
    /// How to print the rows
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
    #[command(flatten)]
    shared: Shared,
}

#[derive(Args)]
pub(super) struct OutdatedArguments {
    /// Exit with 3 if something is outdated
    #[arg(long)]
    exit_code: bool,
    /// Kubernetes Secrets with logins to charts: Argo CD's, and those that manifests name [default: your own login]
    #[arg(long, value_name = "FILE")]
    git_secrets: Vec<PathBuf>,
    #[command(flatten)]
    list: ListArguments,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
    Markdown,
}

pub(super) fn list(ListArguments { inputs, output, shared }: &ListArguments) -> Result<Exit> {
    let mut inputs = inputs::read(inputs)?;
    let inventory = listed(&mut inputs, shared)?;
    report(&inventory, &inputs, *output, output::listed)?;
    Ok(Exit::of(inventory.has_errors(), false))
}

/// What the inputs set, found without asking any server.
pub(super) fn listed(inputs: &mut Inputs, shared: &Shared) -> Result<Inventory> {
    let checkouts = checkouts(shared, inputs.files())?;
    let (parsed, options) =
        (stored(&checkouts, inputs.take_parsed()), inputs.configure(shared.options(false)));
    let provider = (&inputs.folders, (checkouts, renderer(shared, charts_of_one_run().offline(true))));
    Ok(shared.engine()?.list(parsed, &options, &provider))
}

pub(super) fn outdated(
    OutdatedArguments { exit_code, git_secrets, list }: &OutdatedArguments,
) -> Result<Exit> {
    let shared = &list.shared;
    let secrets = read_secrets(git_secrets, &shared.argocd_namespace)?;
    let mut inputs = inputs::read(&list.inputs)?;
    let checkouts = checkouts(shared, inputs.files())?;
    let (parsed, options) =
        (stored(&checkouts, inputs.take_parsed()), inputs.configure(shared.options(false)));
    let providers = Providers::new(&shared.registry, checkouts)?.rendering(shared, secrets.charts);
    let engine = shared.engine()?;
    let inventory =
        providers.serve(|provider| engine.outdated(parsed, &options, &(&inputs.folders, provider)));
    report(&inventory, &inputs, list.output, output::outdated)?;
    let is_outdated = inventory.dependencies.iter().any(Dependency::is_outdated);
    Ok(Exit::of(inventory.has_errors(), *exit_code && is_outdated))
}

fn report(
    inventory: &Inventory,
    inputs: &Inputs,
    format: Format,
    table: fn(&mut Page, &[Dependency]),
) -> Result<()> {
    let mut page = Page::new(Stream::Out);
    match format {
        Format::Json => _ = page.json(inventory)?,
        Format::Markdown => _ = page.content(PLAIN, &markdown::inventory(inventory)),
        Format::Text => {
            table(&mut page, &inventory.dependencies);
            output::diagnostics(&mut page, &inventory.diagnostics, &mut Sources::new(inputs.sources()));
            output::inventory_summary(&mut page, inventory, inputs);
        }
    }
    page.print()?;
    match format {
        Format::Text => Ok(()),
        Format::Json | Format::Markdown => output::passed_over(&mut Page::new(Stream::Err), inputs).print(),
    }
}
