//! `check`.

use anyhow::Result;
use clap::{Args, ValueEnum};

use super::Exit;
use crate::flags::Shared;
use crate::inputs::{self, InputFlags};
use crate::output::terminal::{Page, Stream};
use crate::output::{self, Sources};
use crate::providers;
use crate::renderer::{charts_of_one_run, renderer};

pub(super) const EXAMPLES: &str = "\
Examples:
  tagwright check .
  tagwright check apps/ --repo https://git.example/ops/env.git=../env
  tagwright check . -o sarif > tagwright.sarif

The flags for registries and state are accepted, so that one set serves every command, and have no effect.";

#[derive(Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    inputs: InputFlags,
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
    let mut inputs = inputs::read(&arguments.inputs)?;
    let checkouts = providers::checkouts(shared, inputs.files())?;
    let parsed = providers::stored(&checkouts, inputs.take_parsed());
    let provider = (&inputs.folders, (checkouts, renderer(shared, charts_of_one_run().offline(true))));
    let check = shared.engine()?.check(parsed, &inputs.configure(shared.options(false)), &provider);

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
