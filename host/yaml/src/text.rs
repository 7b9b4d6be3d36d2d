//! Lines, columns and comments in raw text. Offsets out of range read as empty text.

use std::ops::Range;

pub(crate) const BOM: &str = "\u{feff}";
pub(crate) const BLANK: [char; 2] = [' ', '\t'];
pub(crate) const SPACE: [char; 4] = [' ', '\t', '\r', '\n'];

pub(crate) fn slice(text: &str, range: Range<usize>) -> &str {
    text.get(range).unwrap_or_default()
}

pub(crate) fn from(text: &str, at: usize) -> &str {
    text.get(at..).unwrap_or_default()
}

pub(crate) fn byte(text: &str, at: usize) -> Option<u8> {
    text.as_bytes().get(at).copied()
}

pub(crate) fn line_start(text: &str, at: usize) -> usize {
    slice(text, 0..at).rfind('\n').map_or(0, |found| found + 1)
}

/// The end of the line, before its line break.
pub(crate) fn line_end(text: &str, at: usize) -> usize {
    let rest = from(text, at);
    match rest.split_once('\n') {
        Some((line, _)) => at + line.strip_suffix('\r').unwrap_or(line).len(),
        None => text.len(),
    }
}

/// The start of the next line, or the end of the text.
pub(crate) fn next_line(text: &str, at: usize) -> usize {
    from(text, at).find('\n').map_or(text.len(), |found| at + found + 1)
}

pub(crate) fn column(text: &str, at: usize) -> usize {
    at - line_start(text, at)
}

pub(crate) fn leading_blanks(line: &str) -> &str {
    slice(line, 0..line.len() - line.trim_start_matches(BLANK).len())
}

/// The indentation of the line that holds `at`.
pub(crate) fn indentation(text: &str, at: usize) -> &str {
    leading_blanks(from(text, line_start(text, at)))
}

pub(crate) fn starts_line(text: &str, at: usize) -> bool {
    let before = slice(text, 0..at).trim_end_matches(BLANK);
    before.is_empty() || before.ends_with('\n')
}

/// Whether nothing but a comment follows on the line.
pub(crate) fn ends_line(text: &str, at: usize) -> bool {
    let rest = from(text, at).trim_start_matches(BLANK);
    rest.is_empty() || rest.starts_with(['#', '\r', '\n'])
}

pub(crate) fn spans_lines(text: &str, range: Range<usize>) -> bool {
    slice(text, range).contains('\n')
}

pub(crate) fn count_breaks(text: &str) -> usize {
    text.bytes().filter(|&byte| byte == b'\n').count()
}

/// The next position that is neither white space nor comment. `at` lies between tokens.
pub(crate) fn next_token(text: &str, mut at: usize) -> usize {
    loop {
        match byte(text, at) {
            Some(b' ' | b'\t' | b'\r' | b'\n') => at += 1,
            Some(b'#') => at = from(text, at).find(['\r', '\n']).map_or(text.len(), |found| at + found),
            _ => return at,
        }
    }
}

/// Whether the text starts with `marker` as a word of its own.
pub(crate) fn starts_with_marker(text: &str, marker: &str) -> bool {
    text.strip_prefix(marker).is_some_and(|rest| rest.is_empty() || rest.starts_with(SPACE))
}

/// The end of a block scalar's header, such as `|2-`, that starts at `at`.
pub(crate) fn header_end(text: &str, at: usize) -> usize {
    let rest = from(text, at + 1).trim_start_matches(|c: char| c.is_ascii_digit() || c == '+' || c == '-');
    text.len() - rest.len()
}

/// New text for a range of the old.
#[derive(Clone)]
pub(crate) struct Splice {
    pub(crate) range: Range<usize>,
    pub(crate) text: String,
}

impl Splice {
    pub(crate) fn new(range: Range<usize>, text: impl Into<String>) -> Self {
        Self { range, text: text.into() }
    }

    pub(crate) fn insert(at: usize, text: impl Into<String>) -> Self {
        Self::new(at..at, text)
    }

    pub(crate) fn delete(range: Range<usize>) -> Self {
        Self::new(range, "")
    }
}

/// Applies splices that are in order and do not overlap.
pub(crate) fn spliced(text: &str, splices: &[Splice]) -> String {
    let mut result = String::with_capacity(text.len() + 64);
    let mut copied = 0;
    for splice in splices {
        result.push_str(slice(text, copied..splice.range.start));
        result.push_str(&splice.text);
        copied = splice.range.end;
    }
    result + from(text, copied)
}
