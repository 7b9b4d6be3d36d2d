//! Syntax errors in plain words, with help for the common mistakes.

use granit_parser::{ErrorKind, ScanError};

use crate::error::Error;
use crate::text;

pub(crate) const TEMPLATE: &str =
    "`{{` starts a template, which is not YAML: render the file first, or put the value in quotes";
const UNCLOSED: &str = "a quoted string is not closed";
const TABS: &str = "indent with spaces; YAML does not allow tabs there";
const QUOTE: &str = "add the closing quote; inside quotes, write a quote as \\\" or ''";
const BRACKET: &str = "close the bracket, and separate the entries with commas";
const COLON: &str = "check the indentation, and put a value that holds `: ` in quotes";
const INDENT: &str = "line the entry up with the ones beside it, and follow each key with `: `";
const ANCHOR: &str =
    "define the anchor earlier in the same document, or put a value that starts with `*` in quotes";

pub(crate) fn syntax_error(text: &str, first_line: usize, error: &ScanError) -> Error {
    use ErrorKind as K;
    let at = error.marker().byte_offset().unwrap_or(0).min(text.trim_end().len());
    let line_at = |at| first_line + text::count_breaks(text::slice(text, 0..at));
    let line = line_at(at);
    let source = text::slice(text, text::line_start(text, at)..text::line_end(text, at));
    if matches!(error.kind(), K::RecursionLimitExceeded) {
        return Error::too_deep().at(line);
    }
    if let Some(error) = foreign_text(text::slice(text, 0..text::line_end(text, at)), line) {
        return error;
    }
    let (cause, help) = match error.kind() {
        K::TabNotAllowed
        | K::TabInBlockIndentation
        | K::TabInIndentation
        | K::TabAtBlockScalarStart
        | K::TabInPlainScalar => (Some("a tab is used as indentation"), Some(TABS)),
        K::UnclosedQuotedScalar | K::DocumentIndicatorInQuotedScalar | K::InvalidQuotedScalarIndent => {
            (Some(UNCLOSED), Some(QUOTE))
        }
        K::UnknownAnchor => return Error::unknown_anchor().at(line).with_help(ANCHOR),
        _ if has_template(text::slice(text, 0..text::line_end(text, at))) => (None, Some(TEMPLATE)),
        _ if text::leading_blanks(source).contains('\t') && !text.starts_with(['{', '[']) => {
            (None, Some(TABS))
        }
        K::InvalidTrailingSingleQuotedScalar | K::InvalidTrailingDoubleQuotedScalar => {
            if let Some(opened) = runaway_quote(text, at) {
                return Error::new(UNCLOSED).at(line_at(opened)).with_help(QUOTE);
            }
            (Some("text follows the end of a quoted string"), Some(QUOTE))
        }
        K::UnclosedFlowCollection { .. }
        | K::MismatchedFlowCollectionEnd { .. }
        | K::ExpectedFlowMappingSeparator
        | K::ExpectedFlowSequenceSeparator => (None, Some(BRACKET)),
        K::MappingValueNotAllowed | K::InvalidColonPlacement => {
            (Some("a `:` stands where no key can"), Some(COLON))
        }
        K::ExpectedBlockMappingKey | K::SimpleKeyExpected => (Some("a key was expected"), Some(INDENT)),
        K::ExpectedBlockSequenceEntry => (Some("a list item was expected"), Some(INDENT)),
        K::CommentNotSeparated => {
            (Some("a comment touches the value before it"), Some("put a space before `#`"))
        }
        K::ExpectedDocumentStart => {
            (Some("text follows the end of the document"), Some("separate documents with `---`"))
        }
        K::InvalidIndentation => (None, Some(INDENT)),
        _ => (None, None),
    };
    let error = Error::new(cause.map_or_else(|| error.info(), str::to_owned)).at(line);
    match help {
        Some(help) => error.with_help(help),
        None => error,
    }
}

/// What is not YAML at all in the last lines of `text`, which ends on `last_line`. The parser stumbles
/// over such things late, and then blames something else.
fn foreign_text(text: &str, last_line: usize) -> Option<Error> {
    let is_json = text.trim_start().starts_with(['{', '[']) && !text.trim_start().starts_with("{{");
    text.split('\n').rev().take(3).zip(0..).find_map(|(source, back)| {
        let (cause, help) = if ["<<<<<<< ", ">>>>>>> "].iter().any(|marker| source.starts_with(marker)) {
            ("the file holds a merge conflict", "resolve it, and remove its markers")
        } else if source.contains(text::BOM) {
            ("a byte order mark stands inside the file", "remove it; joining files leaves them there")
        } else if has_odd_space(source) {
            ("a no-break or other special space stands where a plain one must", "type that space again")
        } else if is_json && has_slash_comment(source) {
            ("JSON has no comments", "remove the comment")
        } else {
            return None;
        };
        Some(Error::new(cause).at(last_line.saturating_sub(back)).with_help(help))
    })
}

/// Whether one is in the indentation, after a list's `-` or after a key's `:`, as in text from a web page.
fn has_odd_space(line: &str) -> bool {
    let is_odd = |c: char| (c.is_whitespace() && !c.is_ascii()) || c == '\u{200b}';
    let entry = line.trim_start_matches([' ', '-']);
    let after_key = entry.split_once(':').filter(|(key, _)| !key.contains('#')).map_or("", |(_, rest)| rest);
    entry.starts_with(is_odd) || after_key.starts_with(is_odd)
}

/// Whether `//` or `/*` stands before or after the line's strings.
fn has_slash_comment(line: &str) -> bool {
    let outside = [line.split('"').next(), line.rsplit('"').next()];
    let starts_comment = |word: &str| word.starts_with("//") || word.starts_with("/*");
    outside.into_iter().flatten().any(|part| part.split([' ', '\t', ',']).any(starts_comment))
}

/// Whether one of the last two lines has a `{{` before any quote or comment.
fn has_template(text: &str) -> bool {
    let unquoted =
        |line: &str| line.split_once("{{").is_some_and(|(before, _)| !before.contains(['"', '\'', '#']));
    text.lines().rev().take(2).any(unquoted)
}

/// Where the quoted string that ends before `at` opens, if that is on an earlier line.
fn runaway_quote(text: &str, at: usize) -> Option<usize> {
    let before = text::slice(text, 0..at).trim_end();
    let quote = before.chars().next_back().filter(|&c| c == '"' || c == '\'')?;
    before.strip_suffix(quote)?.rfind(quote).filter(|&opened| text::spans_lines(text, opened..before.len()))
}
