//! Generates `docs/reference/`, and checks that the notes fit the code.

use std::collections::BTreeSet;
use std::path::Path;
use std::{env, fs};

use clap::CommandFactory;
use tagwright::Engine;
use tagwright_syntax::Code;

use super::{Entry, Kind, entries};
use crate::commands::Cli;

const REGENERATE: &str = "TAGWRIGHT_REGENERATE=1 cargo test generated";

fn names(kind: Kind) -> Vec<&'static str> {
    let mut names: Vec<_> = kind.notes().map(|(name, _)| name).collect();
    names.sort_unstable();
    names
}

/// A link from one page of the reference to an entry. Markdown drops the dots of a heading from its anchor.
fn link(Entry { kind, name, .. }: &Entry) -> String {
    format!("[`{name}`]({}.md#{})", kind.nouns()[1], name.replace('.', "").replace(' ', "-").to_lowercase())
}

/// The text, with a link for each name of another entry. A single word is often meant otherwise, and gets none.
fn linked(entry: &Entry, all: &[Entry]) -> String {
    let targets = || all.iter().filter(|it| it.name != entry.name && it.name.contains(['-', ' ']));
    let prose = |text: &str| {
        targets().fold(text.to_owned(), |text, it| text.replace(&format!("`{}`", it.name), &link(it)))
    };
    let parts = entry.text.split("```").enumerate();
    parts
        .map(|(index, part)| if index % 2 == 0 { prose(part) } else { part.to_owned() })
        .collect::<Vec<_>>()
        .join("```")
}

fn page(kind: Kind, all: &[Entry]) -> String {
    let [noun, plural] = kind.nouns();
    let own = || all.iter().filter(|entry| entry.kind == kind);
    let index = own().map(link).collect::<Vec<_>>().join(",\n");
    let sections: String = own().map(|it| format!("\n## `{}`\n\n{}\n", it.name, linked(it, all))).collect();
    format!(
        "<!-- Generated from host/cli/src/reference by `{REGENERATE}`. -->\n\n\
         # Reference: {plural}\n\n`tagwright explain NAME` prints the entry of one {noun}.\n\n{index}\n{sections}"
    )
}

#[test]
fn the_generated_reference_follows_the_code() {
    let all = entries(Cli::command());
    for kind in Kind::ALL {
        let name = format!("docs/reference/{}.md", kind.nouns()[1]);
        let (file, wanted) =
            (Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(&name), page(kind, &all));
        if env::var_os("TAGWRIGHT_REGENERATE").is_some() {
            fs::write(&file, &wanted).unwrap();
        }
        assert!(fs::read_to_string(file).unwrap() == wanted, "{name} is stale: run `{REGENERATE}`");
    }
}

#[test]
fn every_code_has_a_note_with_its_status_and_fix() {
    assert_eq!(
        names(Kind::Code),
        Vec::from_iter(BTreeSet::from_iter(Code::ALL.iter().map(|code| code.name())))
    );
    for (name, text) in Kind::Code.notes() {
        assert!(text.starts_with("Status: ") && text.contains("\n\nFix: "), "{name}");
    }
}

#[test]
fn every_built_in_strategy_has_a_note() {
    let engine = Engine::builder().build().unwrap();
    let is_strategy = |name: &&str| engine.inspect(name).unwrap().unwrap().kind == "strategy";
    assert_eq!(
        names(Kind::Strategy),
        Vec::from_iter(BTreeSet::from_iter(engine.policies().filter(is_strategy)))
    );
}

#[test]
fn every_note_is_about_something_that_exists() {
    let all = entries(Cli::command());
    for kind in Kind::ALL {
        for (name, text) in kind.notes() {
            let is_shown = |it: &Entry| it.kind == kind && it.name == name && it.text.ends_with(text);
            assert!(all.iter().any(is_shown), "no {} shows the note `{name}`", kind.nouns()[0]);
        }
    }
}
