//! `policy`: the tools of a policy's author.

mod bench;
mod build;
mod case;
mod inspect;
mod new;
mod project;
mod rust;
mod templates;
mod test;
mod transfer;
mod trial;

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, Subcommand};

use super::{Exit, Format};
use crate::output::terminal::{PLAIN, Page, Stream};

pub(super) const EXAMPLES: &str = "\
Examples:
  tagwright policy new releases --lang python
  tagwright policy test releases
  tagwright policy inspect releases/releases.wasm
  tagwright policy push releases/releases.wasm registry.example/policies/releases:1.0";

#[derive(Subcommand)]
pub(super) enum Command {
    /// Make a project with the interface, the SDK and cases that pass
    #[command(after_help = examples(&["new releases", "new patched --kind gate", "new database --kind writer --lang js"]))]
    New(new::Arguments),
    /// Compile a project to NAME.wasm
    #[command(after_help = examples(&["build releases"]))]
    Build(Folder),
    /// Run a project's cases in the sandbox, after building it if it has changed
    #[command(after_help = examples(&["test", "test releases --log"]))]
    Test(test::Arguments),
    /// Show the time, fuel and memory that the cases take, against the limits
    #[command(after_help = examples(&["bench releases --runs 100"]))]
    Bench(bench::Arguments),
    /// Show a policy's kind, interface version, options, imports and digest
    #[command(after_help = examples(&["inspect calver", "inspect oci://registry.example/policies/releases:1.0 -o json"]))]
    Inspect(inspect::Inspect),
    /// List the built-in policies, and those of --policy
    #[command(after_help = examples(&["list --policy releases=releases.wasm"]))]
    List(inspect::List),
    /// Upload a policy to a registry, and print the reference that pins it
    #[command(after_help = examples(&["push releases.wasm registry.example/policies/releases:1.0"]))]
    Push(transfer::Push),
    /// Download a policy from a registry
    #[command(after_help = examples(&["pull registry.example/policies/releases:1.0 -o releases.wasm"]))]
    Pull(transfer::Pull),
}

#[derive(Args)]
pub(super) struct Folder {
    /// The folder that holds policy.yaml
    #[arg(value_name = "DIR", default_value = ".")]
    folder: PathBuf,
}

pub(super) fn run(command: &Command) -> Result<Exit> {
    match command {
        Command::New(arguments) => new::run(arguments),
        Command::Build(Folder { folder }) => build::run(folder),
        Command::Test(arguments) => test::run(arguments),
        Command::Bench(arguments) => bench::run(arguments),
        Command::Inspect(arguments) => inspect::inspect(arguments),
        Command::List(arguments) => inspect::list(arguments),
        Command::Push(arguments) => transfer::push(arguments),
        Command::Pull(arguments) => transfer::pull(arguments),
    }
}

fn examples(arguments: &[&str]) -> String {
    arguments.iter().fold("Examples:".to_owned(), |text, line| format!("{text}\n  tagwright policy {line}"))
}

/// Ends a command with one line.
fn done(line: String) -> Result<Exit> {
    Page::new(Stream::Out).line(PLAIN, line).print()?;
    Ok(Exit::Done)
}
