//! What `tagwright explain` prints, and what `docs/reference/` is generated from.
//!
//! Names and summaries come from the code: the table of settings, and clap's commands and flags. The files in
//! `notes/` add what does not fit there, each note under a line `## NAME`.

#[cfg(test)]
mod pages;

use std::collections::BTreeMap;

use clap::{Arg, Command};
use tagwright_syntax::settings::{Definition, Key, Type, camel_case};

const CODES: &[&str] = &[
    include_str!("notes/codes/rules.txt"),
    include_str!("notes/codes/versions.txt"),
    include_str!("notes/codes/places.txt"),
    include_str!("notes/codes/applicationsets.txt"),
    include_str!("notes/codes/rendering.txt"),
    include_str!("notes/codes/registries.txt"),
    include_str!("notes/codes/git.txt"),
    include_str!("notes/codes/running.txt"),
];
const SETTINGS: &[&str] = &[include_str!("notes/settings.txt")];
const STRATEGIES: &[&str] = &[include_str!("notes/strategies.txt")];
const COMMANDS: &[&str] = &[include_str!("notes/commands.txt")];
const FLAGS: &[&str] = &[include_str!("notes/flags.txt")];

/// The settings that are no rows of the table, and are described by their notes alone.
const OTHER_SETTINGS: [&str; 3] = ["image-list", "chart-list", "option.NAME"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Code,
    Setting,
    Strategy,
    Command,
    Flag,
}

pub(crate) struct Entry {
    pub(crate) kind: Kind,
    pub(crate) name: String,
    /// Markdown that also reads well as it is.
    pub(crate) text: String,
}

impl Kind {
    pub(crate) const ALL: [Self; 5] = [Self::Code, Self::Setting, Self::Strategy, Self::Command, Self::Flag];

    /// The word for one, and for several.
    pub(crate) fn nouns(self) -> [&'static str; 2] {
        match self {
            Self::Code => ["code", "codes"],
            Self::Setting => ["setting", "settings"],
            Self::Strategy => ["strategy", "strategies"],
            Self::Command => ["command", "commands"],
            Self::Flag => ["flag", "flags"],
        }
    }

    fn notes(self) -> impl Iterator<Item = (&'static str, &'static str)> {
        let files = match self {
            Self::Code => CODES,
            Self::Setting => SETTINGS,
            Self::Strategy => STRATEGIES,
            Self::Command => COMMANDS,
            Self::Flag => FLAGS,
        };
        let notes = files.iter().flat_map(|file| file.trim_start_matches("## ").split("\n## "));
        notes.filter_map(|note| note.split_once('\n')).map(|(name, text)| (name.trim(), text.trim()))
    }

    /// Empty if the name has none.
    pub(crate) fn note(self, name: &str) -> &'static str {
        self.notes().find(|(other, _)| *other == name).map_or("", |(_, text)| text)
    }

    fn entry(self, name: &str, summary: &str) -> Entry {
        let text = format!("{summary}\n\n{}", self.note(name)).trim().to_owned();
        Entry { kind: self, name: name.to_owned(), text }
    }
}

/// The whole reference of the command `root`.
pub(crate) fn entries(mut root: Command) -> Vec<Entry> {
    root.build();
    let commands = subcommands(&root, "");
    let noted = |kind: Kind| kind.notes().map(move |(name, _)| kind.entry(name, ""));
    noted(Kind::Code)
        .chain(OTHER_SETTINGS.map(|name| Kind::Setting.entry(name, "")))
        .chain(Key::settable().map(|key| setting(key.definition())))
        .chain(noted(Kind::Strategy))
        .chain(commands.iter().map(|(name, it)| command(name, it)))
        .chain(flags(&commands))
        .collect()
}

fn setting(Definition { name, holds, summary, .. }: Definition) -> Entry {
    let holds = match holds {
        Type::Switch => "`\"true\"` or `\"false\"`",
        Type::List | Type::Paths => "a list with commas",
        Type::Phrases => "a list with semicolons",
        Type::Text | Type::TextOrNumber | Type::OneOf(_) => "text",
    };
    let forms = format!("The annotation takes {holds}. In a rule, the field is `{}`.", camel_case(name));
    Kind::Setting.entry(name, &format!("{summary}.\n{forms}"))
}

/// Those at any depth, each with the words that call it.
fn subcommands<'a>(parent: &'a Command, prefix: &str) -> Vec<(String, &'a Command)> {
    let with_its_own = |command: &'a Command| {
        let name = format!("{prefix}{}", command.get_name());
        let own = subcommands(command, &format!("{name} "));
        [(name, command)].into_iter().chain(own)
    };
    parent.get_subcommands().filter(|it| it.get_name() != "help").flat_map(with_its_own).collect()
}

fn command(name: &str, command: &Command) -> Entry {
    let [about, examples] = [command.get_about(), command.get_after_help()]
        .map(|it| it.map(ToString::to_string).unwrap_or_default());
    let mut summary = format!("{about}.\n\n```text\n{}\n\n{examples}\n```", command.clone().render_usage());
    for argument in command.get_positionals() {
        summary += &format!("\n\n`{argument}`: {}", description(argument));
    }
    let flags: Vec<_> = flags_of(command).map(|(name, _)| name).collect();
    if !flags.is_empty() {
        summary += &format!("\n\nFlags: {}.", listed(&flags));
    }
    Kind::Command.entry(name, &summary)
}

fn flags_of(command: &Command) -> impl Iterator<Item = (String, &Arg)> {
    let named = command.get_arguments().filter_map(|flag| Some((format!("--{}", flag.get_long()?), flag)));
    named.filter(|(name, _)| name != "--help")
}

/// One entry for each name, with a paragraph for each meaning that it has in some commands.
fn flags(commands: &[(String, &Command)]) -> impl Iterator<Item = Entry> {
    let mut all = BTreeMap::<String, BTreeMap<String, Vec<String>>>::new();
    for (command_name, command) in commands {
        for (name, flag) in flags_of(command) {
            let short = flag.get_short().map(|letter| format!("-{letter}, ")).unwrap_or_default();
            let meaning = format!("`{short}{flag}`: {}", description(flag));
            all.entry(name).or_default().entry(meaning).or_default().push(command_name.clone());
        }
    }
    all.into_iter().map(|(name, meanings)| {
        let paragraph =
            |(meaning, commands): (_, Vec<_>)| format!("{meaning}\nCommands: {}.", listed(&commands));
        Kind::Flag.entry(&name, &meanings.into_iter().map(paragraph).collect::<Vec<_>>().join("\n\n"))
    })
}

fn description(argument: &Arg) -> String {
    let mut text = format!("{}.", argument.get_help().map(ToString::to_string).unwrap_or_default());
    if argument.get_action().takes_values() {
        let values: Vec<_> =
            argument.get_possible_values().iter().map(|it| it.get_name().to_owned()).collect();
        if !values.is_empty() {
            text += &format!(" Values: {}.", listed(&values));
        }
        if let Some(default) = argument.get_default_values().first() {
            text += &format!(" Default: `{}`.", default.display());
        }
    }
    if let Some(variable) = argument.get_env() {
        text += &format!(" Variable: `{}`.", variable.display());
    }
    text
}

fn listed(names: &[String]) -> String {
    format!("`{}`", names.join("`, `"))
}
