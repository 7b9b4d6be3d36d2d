//! `check`.

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, ValueEnum};

use super::Exit;
use crate::flags::Shared;
use crate::output::terminal::{Page, Stream};
use crate::output::{self, Sources};
use crate::renderer::{charts_of_one_run, renderer};
use crate::{inputs, providers};

pub(super) const EXAMPLES: &str = "\
Examples:
  tagwright check .
  tagwright check apps/ --repo https://git.example/ops/env.git=../env
  tagwright check . -o sarif > tagwright.sarif

The flags for registries and state are accepted, so that one set serves every command, and have no effect.";

#[derive(Args)]
pub(super) struct Arguments {
    /// YAML or JSON files, folders, or `-` for standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// How to print the findings
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
    #[command(flatten)]
    shared: Shared,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
    Sarif,
}

pub(super) fn run(arguments: &Arguments) -> Result<Exit> {
    let shared = &arguments.shared;
    let mut inputs = inputs::read(&arguments.paths)?;
    let provider =
        (providers::checkouts(shared, inputs.files())?, renderer(shared, charts_of_one_run().offline(true)));
    let check = shared.engine()?.check(
        providers::stored(&provider.0, inputs.take_parsed()),
        &shared.options(false),
        &provider,
    );

    let mut page = Page::new(Stream::Out);
    match arguments.output {
        Format::Json => _ = page.json(&check)?,
        Format::Sarif => _ = page.json(&output::sarif(&check.diagnostics))?,
        Format::Text => {
            output::diagnostics(&mut page, &check.diagnostics, &mut Sources::new(inputs.sources()));
            output::check_summary(&mut page, &check, &inputs);
        }
    }
    page.print()?;
    Ok(Exit::of(check.has_errors(), false))
}
