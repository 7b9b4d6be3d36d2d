//! The subcommands: one module each, with its arguments and a `run`.

mod apply;
mod check;
mod completions;
mod controller;
mod engine;
mod explain;
mod function;
mod init;
mod inventory;
mod plan;
mod planning;
mod policy;
mod select;
mod serve;
mod tags;

use anyhow::Result;
use clap::{Parser, Subcommand, ValueEnum};

const AFTER_HELP: &str = "\
Examples:
  tagwright outdated                          Show what has newer versions; needs no settings
  tagwright plan . --all                      Show what would change if all of that were updated
  tagwright plan apps/                        The same for what has a rule
  tagwright apply apps/                       Edit the files
  tagwright select registry.example/api:1.x   Print the best tag of one image
  tagwright check apps/                       Find mistakes, without a registry
  tagwright explain shadowed                  Tell what a diagnostic means, and how to fix it

Exit status:
  0  Done, with or without changes
  1  Some update was refused or failed and the rest went through, or `check` found an error
  2  Bad usage or unreadable input; nothing was written
  3  With --exit-code: there are changes";

/// Keeps container images and charts current in Kubernetes and GitOps configuration.
#[derive(Parser)]
#[command(name = "tagwright", version, after_help = AFTER_HELP)]
pub(crate) struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// List the images and charts whose versions the files set
    #[command(after_help = inventory::LIST_EXAMPLES)]
    List(inventory::ListArguments),
    /// List the images and charts with their newest patch, minor and major versions
    #[command(after_help = inventory::OUTDATED_EXAMPLES)]
    Outdated(inventory::OutdatedArguments),
    /// Write a tagwright.yaml for what a repository holds
    #[command(after_help = init::EXAMPLES)]
    Init(init::Arguments),
    /// Show what would change, and write nothing
    #[command(after_help = plan::EXAMPLES)]
    Plan(plan::Arguments),
    /// Edit the files: all of them or none
    #[command(after_help = apply::EXAMPLES)]
    Apply(Box<apply::Arguments>),
    /// Print the best tag of one image
    #[command(after_help = select::EXAMPLES)]
    Select(select::Arguments),
    /// Report the mistakes that can be found without a registry
    #[command(after_help = check::EXAMPLES)]
    Check(check::Arguments),
    /// Explain a diagnostic's code, or a setting, strategy, command or flag
    #[command(after_help = explain::EXAMPLES)]
    Explain(explain::Arguments),
    /// Print a tags file, with which a decision can be replayed offline
    #[command(after_help = tags::EXAMPLES)]
    Tags(tags::Arguments),
    /// Answer requests for plans over HTTP
    #[command(after_help = serve::EXAMPLES)]
    Serve(serve::Arguments),
    /// Answer a parent program's requests for plans, over standard input and output
    #[command(after_help = engine::EXAMPLES)]
    Engine(engine::Arguments),
    /// Keep the images of a cluster current, as a Kubernetes controller
    #[command(after_help = controller::EXAMPLES)]
    Controller(Box<controller::Arguments>),
    /// Update the items of a ResourceList, as a KRM function
    #[command(after_help = function::EXAMPLES)]
    Fn(function::Arguments),
    /// Write, test and publish strategies, gates and writers of your own
    #[command(subcommand, after_help = policy::EXAMPLES)]
    Policy(policy::Command),
    /// Print a script with which a shell completes commands and flags
    #[command(after_help = completions::EXAMPLES)]
    Completions(completions::Arguments),
}

impl Cli {
    /// An error means [`Exit::Unusable`].
    pub(crate) fn run(self) -> Result<Exit> {
        match self.command {
            Command::List(arguments) => inventory::list(&arguments),
            Command::Outdated(arguments) => inventory::outdated(&arguments),
            Command::Init(arguments) => init::run(&arguments),
            Command::Plan(arguments) => plan::run(&arguments),
            Command::Apply(arguments) => apply::run(&arguments),
            Command::Select(arguments) => select::run(&arguments),
            Command::Check(arguments) => check::run(&arguments),
            Command::Explain(arguments) => explain::run(&arguments),
            Command::Tags(arguments) => tags::run(&arguments),
            Command::Serve(arguments) => serve::run(arguments),
            Command::Engine(arguments) => engine::run(arguments),
            Command::Controller(arguments) => controller::run(*arguments),
            Command::Fn(arguments) => function::run(arguments),
            Command::Policy(command) => policy::run(&command),
            Command::Completions(arguments) => completions::run(&arguments),
        }
    }
}

/// The values of `-o`, for a command that has no others.
#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    Text,
    Json,
}

/// The exit status.
#[derive(Clone, Copy)]
pub(crate) enum Exit {
    Done = 0,
    Errors = 1,
    Unusable = 2,
    Changes = 3,
}

impl Exit {
    fn of(has_errors: bool, reports_changes: bool) -> Self {
        match (has_errors, reports_changes) {
            (true, _) => Self::Errors,
            (false, true) => Self::Changes,
            (false, false) => Self::Done,
        }
    }
}
