//! Problems, each with its place, its source line and its fix.

use std::borrow::Cow;
use std::collections::HashMap;
use std::path::Path;

use tagwright::present::{Cause, causes, explaining};
use tagwright::{Diagnostic, Failure, InputError, Severity};

use super::terminal::{BOLD, CYAN, DIM, PLAIN, Page, RED, Stream, YELLOW};
use super::{position, subject};
use crate::inputs::{BadInputs, read_file};

/// A whole JSON document may be on one line.
const MAX_SOURCE_LINE: usize = 160;

/// Of the further places of one cause. The JSON output has them all.
const MAX_OTHER_PLACES: usize = 5;

/// Finds source lines: in the texts that were read or, for other files, on disk.
pub(crate) struct Sources<'a>(HashMap<&'a str, Source<'a>>);

struct Source<'a> {
    text: Cow<'a, str>,
    /// Empty until a line is first asked for.
    line_starts: Vec<usize>,
}

impl<'a> Sources<'a> {
    pub(crate) fn new(texts: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let source = |(name, text)| (name, Source { text: Cow::Borrowed(text), line_starts: Vec::new() });
        Self(texts.into_iter().map(source).collect())
    }

    fn line(&mut self, file: &'a str, line: usize) -> Option<&str> {
        let from_disk =
            || Source { text: read_file(Path::new(file)).unwrap_or_default().into(), line_starts: vec![] };
        let Source { text, line_starts } = self.0.entry(file).or_insert_with(from_disk);
        if line_starts.is_empty() {
            line_starts.extend([0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)));
        }
        text.get(*line_starts.get(line.checked_sub(1)?)?..)?.lines().next()
    }
}

/// Each cause is told once.
pub(crate) fn diagnostics<'a>(page: &mut Page, all: &'a [Diagnostic], sources: &mut Sources<'a>) {
    for Cause { first, others, .. } in causes(all) {
        headline(page, first.severity, Some(&first.code), &first.message);
        let source_line =
            first.file.as_deref().zip(first.line).and_then(|(file, line)| sources.line(file, line));
        place_of(page, first, source_line);
        others.iter().take(MAX_OTHER_PLACES).for_each(|other| place_of(page, other, None));
        if others.len() > MAX_OTHER_PLACES {
            page.line(DIM, format!("        and {} more", others.len() - MAX_OTHER_PLACES));
        }
        help(page, first.help.as_deref());
        more(page, &first.code);
    }
}

fn place_of(page: &mut Page, diagnostic: &Diagnostic, source_line: Option<&str>) {
    let Diagnostic { file, line, resource, alias, .. } = diagnostic;
    if file.is_some() || resource.is_some() {
        let about = subject(resource.as_ref(), alias.as_deref());
        place(page, &position(file.as_deref(), *line), &about, line.zip(source_line));
    }
}

/// Prints the error that ends a command.
pub(crate) fn fatal(error: &anyhow::Error) {
    let mut page = Page::new(Stream::Err);
    match error.downcast_ref::<BadInputs>() {
        None => {
            headline(&mut page, Severity::Error, None, &format!("{error:#}"));
            let input = error.chain().find_map(|cause| cause.downcast_ref::<InputError>());
            help(&mut page, input.and_then(|input| input.help.as_deref()));
        }
        Some(BadInputs(all)) => {
            for bad in all {
                headline(&mut page, Severity::Error, None, &bad.message);
                place(
                    &mut page,
                    &position(Some(&bad.file), bad.line),
                    "",
                    bad.line.zip(bad.source_line.as_deref()),
                );
                help(&mut page, bad.help.as_deref());
            }
        }
    }
    // There is nowhere left to report a failure to.
    _ = page.print();
}

/// Prints a failure that belongs to no plan.
pub(crate) fn aside(severity: Severity, failure: &Failure) {
    let mut page = Page::new(Stream::Err);
    headline(&mut page, severity, Some(&failure.code), &failure.message);
    help(&mut page, Some(&failure.help));
    more(&mut page, &failure.code);
    _ = page.print();
}

fn headline(page: &mut Page, severity: Severity, code: Option<&str>, message: &str) {
    let (style, word) = match severity {
        Severity::Error => (RED, "error"),
        Severity::Warning => (YELLOW, "warning"),
        Severity::Note => (CYAN, "note"),
    };
    let label = code.map_or(word.to_owned(), |code| format!("{word}[{code}]"));
    page.gap().put(style.bold(), label).put(PLAIN, ": ").hanging(BOLD, 8, message);
}

fn place(page: &mut Page, position: &str, about: &str, source: Option<(usize, &str)>) {
    page.put(DIM, "    --> ").put(PLAIN, position);
    match (position, about) {
        (_, "") => page.end(),
        ("", _) => page.line(PLAIN, about),
        _ => page.line(DIM, format!(" ({about})")),
    };
    let source = source.map(|(line, text)| (line, text.trim_start_matches('\u{feff}').trim()));
    if let Some((line, text)) = source.filter(|(_, text)| !text.is_empty() && !may_hold_password(text)) {
        let shown: String = text.chars().take(MAX_SOURCE_LINE).collect();
        let cut = if shown.len() < text.len() { "…" } else { "" };
        page.put(DIM, format!("{line:>5} | ")).put(PLAIN, shown).line(DIM, cut);
    }
}

fn help(page: &mut Page, help: Option<&str>) {
    if let Some(help) = help.filter(|help| !help.is_empty()) {
        page.put(CYAN, "  help: ").hanging(PLAIN, 8, help);
    }
}

fn more(page: &mut Page, code: &str) {
    if let Some(command) = explaining(code) {
        page.line(DIM, format!("  more: {command}"));
    }
}

/// Such a line is not quoted, for this output often ends up in a CI log.
fn may_hold_password(line: &str) -> bool {
    let has_login = |url: &str| {
        url.split([' ', '"', '\''])
            .next()
            .and_then(|url| url.split_once('@'))
            .is_some_and(|(login, _)| login.contains(':'))
    };
    line.contains("pull-secret") || line.contains("pullSecret") || line.split("://").skip(1).any(has_login)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_with_a_password_is_recognised() {
        assert!(may_hold_password("repoURL: 'https://me:sec/ret@git.example/env.git'"));
        assert!(may_hold_password("tagwright.dev/pull-secret: robot:hunter2"));
        assert!(!may_hold_password("repoURL: ssh://git@git.example:22/env.git"));
    }
}
