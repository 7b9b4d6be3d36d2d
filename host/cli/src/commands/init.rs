//! `init`.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use tagwright::{Dependency, DependencyType};

use super::{Exit, inventory};
use crate::flags::Shared;
use crate::inputs::{self, CONFIG_NAMES, InputFlags};
use crate::output::terminal::{PLAIN, Page, Stream};
use crate::output::{self, images_and_charts};

pub(super) const EXAMPLES: &str = "\
Examples:
  tagwright init
  tagwright init ../env";

#[derive(Args)]
pub(super) struct Arguments {
    /// The root of the repository
    #[arg(value_name = "DIR", default_value = ".")]
    folder: PathBuf,
    #[command(flatten)]
    shared: Shared,
}

pub(super) fn run(Arguments { folder, shared }: &Arguments) -> Result<Exit> {
    ensure!(folder.is_dir(), "{} is not a folder", folder.display());
    let [file, other] = CONFIG_NAMES.map(|name| folder.join(name));
    if let Some(taken) = [&file, &other].into_iter().find(|file| file.exists()) {
        bail!("{} exists already; edit it, or remove it first", taken.display());
    }
    let mut inputs = inputs::read(&InputFlags::of(folder.clone()))?;
    if let Some(config) = inputs.config_name() {
        bail!("{config} holds for this folder already; edit it, or remove it first");
    }
    let found = inventory::listed(&mut inputs, shared)?.dependencies;
    let write = || fs::File::create_new(&file)?.write_all(starter(&found).as_bytes());
    write().with_context(|| format!("cannot write {}", file.display()))?;

    let mut page = Page::new(Stream::Out);
    output::passed_over(&mut page, &inputs);
    let (name, counts) =
        (tagwright_git::file_name(&file)?, images_and_charts(found.iter().map(|it| it.kind)));
    page.gap().line(
        PLAIN,
        format!("Wrote {name} for {counts}. `tagwright plan {}` shows what it changes.", folder.display()),
    );
    page.print()?;
    Ok(Exit::Done)
}

/// One rule for each type that was found, and examples with the repository's own names.
fn starter(found: &[Dependency]) -> String {
    let mut text = String::from(
        "apiVersion: tagwright.dev/v1\nkind: Config\n\n\
         # Files and folders to leave alone.\nexclude: []\n\n\
         # A later rule overrides an earlier one, and what no rule matches stays.\n\
         # By default a version keeps its major number, its variant and its number of parts.\nrules:\n",
    );
    let of = |kind| found.iter().filter(move |it| it.kind == kind);
    for kind in [DependencyType::Image, DependencyType::Chart] {
        if of(kind).next().is_some() || found.is_empty() {
            text += &format!("  - match: {{type: {kind}}}\n");
        }
    }
    let parents = of(DependencyType::Image).filter_map(|it| Some(it.name.rsplit_once('/')?.0));
    let team = quoted(&format!("{}/*", most_common(parents).unwrap_or("registry.example/shop")));
    text += &format!(
        "\n  # Let these take major versions too, once they are three days old:\n  \
         # - match: {{name: {team}}}\n  #   options: {{bump: major}}\n  #   minAge: 3d\n"
    );
    let parts = found.iter().flat_map(|it| it.file.rsplit('/').skip(1));
    if let Some(production) = most_common(parts.filter(|part| ["prod", "production", "prd"].contains(part))) {
        text += &format!(
            "\n  # Take only patches in production:\n  \
             # - match: {{paths: [\"**/{production}/**\"]}}\n  #   options: {{bump: patch}}\n"
        );
    }
    text
}

fn most_common<'a>(texts: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let mut counts = BTreeMap::<_, usize>::new();
    texts.for_each(|text| *counts.entry(text).or_default() += 1);
    counts.into_iter().max_by_key(|(_, count)| *count).map(|(text, _)| text)
}

/// A JSON string is a YAML string.
fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}
