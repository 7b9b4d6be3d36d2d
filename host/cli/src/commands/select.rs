//! `select`.

use anyhow::Result;
use clap::Args;
use tagwright::Status;
use tagwright_git::Checkouts;

use super::{Exit, Format};
use crate::flags::{Shared, key_and_value};
use crate::output::terminal::{PLAIN, Page, Stream};
use crate::output::{self, Sources};
use crate::providers::Providers;

pub(super) const EXAMPLES: &str = "\
Examples:
  tagwright select registry.example/shop/api:1.x
  tagwright select nginx --current 1.25.3-alpine --strategy variant
  tagwright select registry.example/shop/api --set min-age=3d --explain

If the image is held, the current tag is printed, or nothing if there is none.";

#[derive(Args)]
pub(super) struct Arguments {
    /// The image, as in an image list
    #[arg(value_name = "IMAGE[:CONSTRAINT]")]
    image: String,
    /// The tag in use, perhaps with @DIGEST
    #[arg(long, value_name = "TAG")]
    current: Option<String>,
    /// How to order the tags [default: auto]
    #[arg(long, value_name = "NAME")]
    strategy: Option<String>,
    /// Any setting, without prefix or alias; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_and_value)]
    set: Vec<(String, String)>,
    /// How to print the choice
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
    /// Tell why each other tag lost
    #[arg(long)]
    explain: bool,
    /// Exit with 3 if the choice is not the current tag
    #[arg(long)]
    exit_code: bool,
    #[command(flatten)]
    shared: Shared,
}

pub(super) fn run(arguments: &Arguments) -> Result<Exit> {
    let Arguments { image, current, strategy, set, .. } = arguments;
    let query =
        tagwright::Query::checked(image.clone(), current.as_deref(), strategy.as_deref(), set.clone())?;
    let mut options = arguments.shared.options(arguments.explain);
    // These settings come from the person at the keyboard, not from a manifest.
    options.allow_local_credentials = true;

    let providers = Providers::new(&arguments.shared.registry, Checkouts::default())?;
    let engine = arguments.shared.engine()?;
    let selection = providers.serve(|provider| engine.select(&query, &options, provider));
    let update = &selection.update;

    let (mut page, mut aside) = (Page::new(Stream::Out), Page::new(Stream::Err));
    match arguments.output {
        Format::Json => _ = page.json(&selection)?,
        Format::Text => {
            if let Some(version) = if update.status == Status::Held { &update.from } else { &update.to } {
                page.line(PLAIN, version.to_string());
            }
            if arguments.explain {
                output::ranking(&mut page, &selection);
            }
            output::diagnostics(&mut aside, &selection.diagnostics, &mut Sources::new([]));
        }
    }
    page.print()?;
    aside.print()?;
    let has_errors = matches!(update.status, Status::Refused | Status::Failed);
    Ok(Exit::of(has_errors, arguments.exit_code && update.status == Status::Updated))
}
