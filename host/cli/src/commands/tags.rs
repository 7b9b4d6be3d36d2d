//! `tags`.

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};
use tagwright::{Image, Provider, Severity};
use tagwright_git::Checkouts;
use tagwright_registry::TagsFile;
use tagwright_syntax::{Reference, chart};

use super::Exit;
use crate::flags::RegistryFlags;
use crate::output;
use crate::output::terminal::{PLAIN, Page, Stream};
use crate::providers::Providers;

pub(super) const EXAMPLES: &str = "\
Examples:
  tagwright tags registry.example/shop/api registry.example/shop/worker > tags.yaml
  tagwright tags nginx https://charts.example/queue --names-only > tags.yaml
  tagwright plan apps/ --tags tags.yaml";

#[derive(Args)]
pub(super) struct Arguments {
    /// Images, without a tag, and charts in Helm repositories, as https://charts.example/queue
    #[arg(required = true, value_name = "IMAGE", value_parser = image)]
    images: Vec<Image>,
    /// Leave out digests, build times and platforms, which take several requests for each tag
    #[arg(long)]
    names_only: bool,
    /// How to print the file
    #[arg(short, long, value_name = "FORMAT", default_value = "yaml")]
    output: Format,
    #[command(flatten)]
    registry: RegistryFlags,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    #[value(alias = "text")]
    Yaml,
    Json,
}

fn image(argument: &str) -> Result<Image> {
    if argument.contains("://") {
        let name = chart::name(argument, "").context("write the repository's URL, a `/` and the chart")?;
        return Ok(if chart::is_in_registry(&name) { Image::new(name) } else { Image::of_chart(&name) });
    }
    let reference = Reference::parse(argument)?;
    ensure!(reference.tag().is_none() && reference.digest().is_none(), "leave out the tag and the digest");
    let mut image = Image::new(reference.normalized());
    image.unqualified = reference.host().is_none();
    Ok(image)
}

pub(super) fn run(arguments: &Arguments) -> Result<Exit> {
    let providers = Providers::new(&arguments.registry, Checkouts::default())?;
    let mut page = Page::new(Stream::Out);
    let charts = providers.charts().offline(arguments.registry.tags.is_some()).build();
    let record = |provider: &dyn Provider| {
        TagsFile::snapshot(&(&charts, provider), &arguments.images, !arguments.names_only)
    };
    match providers.serve(record) {
        Ok(file) if arguments.output == Format::Json => page.json(&file.to_value())?.print()?,
        Ok(file) => page.content(PLAIN, &file.to_yaml()).print()?,
        Err(failure) => {
            output::aside(Severity::Error, &failure);
            return Ok(Exit::Errors);
        }
    }
    Ok(Exit::Done)
}
