//! `completions`: a script with which a shell completes commands and flags.

use anyhow::Result;
use clap::{Args, CommandFactory};
use clap_complete::Shell;

use super::{Cli, Exit};
use crate::output::terminal::{PLAIN, Page, Stream};

pub(super) const EXAMPLES: &str = "\
Examples:
  tagwright completions bash > ~/.local/share/bash-completion/completions/tagwright
  tagwright completions zsh > \"${fpath[1]}/_tagwright\"
  tagwright completions fish > ~/.config/fish/completions/tagwright.fish
  tagwright completions powershell | Out-String | Invoke-Expression
  eval (tagwright completions elvish | slurp)";

#[derive(Args)]
pub(super) struct Arguments {
    /// The shell that will read the script
    shell: Shell,
}

pub(super) fn run(arguments: &Arguments) -> Result<Exit> {
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut Cli::command(), "tagwright", &mut script);
    Page::new(Stream::Out).content(PLAIN, &String::from_utf8(script)?).print()?;
    Ok(Exit::Done)
}
