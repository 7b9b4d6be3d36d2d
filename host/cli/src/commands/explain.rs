//! `explain`: an entry of the reference.

use anyhow::{Result, bail};
use clap::{Args, CommandFactory};
use tagwright_facts::spelling::did_you_mean;
use tagwright_syntax::settings::camel_case;

use super::{Cli, Exit};
use crate::output::terminal::{BOLD, DIM, PLAIN, Page, Stream};
use crate::reference::{self, Entry, Kind};

/// Of a line of text, as the notes are written.
const WIDTH: usize = 100;

pub(super) const EXAMPLES: &str = "\
Examples:
  tagwright explain shadowed
  tagwright explain min-age
  tagwright explain --tags
  tagwright explain policy test";

#[derive(Args)]
pub(super) struct Arguments {
    /// A diagnostic's code, or a setting, strategy, command or flag [default: list them all]
    #[arg(value_name = "NAME", allow_hyphen_values = true)]
    words: Vec<String>,
}

pub(super) fn run(Arguments { words }: &Arguments) -> Result<Exit> {
    let (all, name, mut page) = (reference::entries(Cli::command()), words.join(" "), Page::new(Stream::Out));
    if words.is_empty() {
        Kind::ALL.into_iter().for_each(|kind| list(&mut page, kind, &all));
        return page.print().map(|()| Exit::Done);
    }
    let is_meant =
        |it: &&Entry| it.name == name || (it.kind == Kind::Setting && camel_case(&it.name) == name);
    let found: Vec<_> = all.iter().filter(is_meant).collect();
    if found.is_empty() {
        let names = all.iter().map(|it| it.name.as_str());
        let help = did_you_mean(&name, names, "`tagwright explain` lists all that it has");
        bail!("tagwright has no code, setting, strategy, command or flag `{name}`; {help}");
    }
    for Entry { kind, name, text } in found {
        page.gap().put(BOLD, name).line(DIM, format!(" ({})", kind.nouns()[0])).gap();
        print_text(&mut page, text);
    }
    page.print().map(|()| Exit::Done)
}

fn list(page: &mut Page, kind: Kind, all: &[Entry]) {
    let names: Vec<_> = all.iter().filter(|it| it.kind == kind).map(|it| it.name.as_str()).collect();
    page.gap().line(BOLD, kind.nouns()[1]);
    print_text(page, &names.join(", "));
}

/// Indents code in place of its fences, and wraps the lines that are generated.
fn print_text(page: &mut Page, text: &str) {
    let mut is_code = false;
    for line in text.lines() {
        if line.starts_with("```") {
            is_code = !is_code;
        } else if is_code {
            page.line(PLAIN, format!("    {line}").trim_end());
        } else {
            let options = textwrap::Options::new(WIDTH).word_splitter(textwrap::WordSplitter::NoHyphenation);
            page.hanging(PLAIN, 0, &textwrap::fill(line, options));
        }
    }
}
