//! Spells drafts as block YAML, flow YAML or JSON.

use super::draft::Draft;
use crate::layout::Layout;
use crate::resolve;
use crate::text::SPACE;

/// The characters of a double-quoted string, in escapes that JSON and YAML share.
pub(super) fn escaped(text: &str) -> String {
    let mut result = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '"' | '\\' => result.extend(['\\', c]),
            '\n' => result.push_str("\\n"),
            '\r' => result.push_str("\\r"),
            '\t' => result.push_str("\\t"),
            _ if resolve::needs_escape(c) => result.push_str(&format!("\\u{:04x}", u32::from(c))),
            _ => result.push(c),
        }
    }
    result
}

/// Whether a style without escapes can hold these characters.
pub(super) fn is_printable(text: &str) -> bool {
    !text.contains(|c| resolve::needs_escape(c) && c != '\n' && c != '\t')
}

/// The indicator that gives a block scalar as many final line breaks as `text` has.
pub(super) fn chomping(text: &str) -> &'static str {
    match text.strip_suffix('\n') {
        None => "-",
        Some(rest) if rest.is_empty() || rest.ends_with('\n') => "+",
        Some(_) => "",
    }
}

/// A value in block context: what follows its key or dash on the line, and the lines after that.
#[derive(Default)]
pub(super) struct Block {
    pub(super) inline: String,
    /// Each line is preceded by its line break.
    pub(super) below: String,
}

impl Block {
    pub(super) fn after(self, indicator: &str, gap: usize) -> String {
        let gap = if self.inline.is_empty() { 0 } else { gap };
        format!("{indicator}{:gap$}{}{}", "", self.inline, self.below)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Emitter<'a> {
    pub(super) layout: &'a Layout,
    /// Whether a string of several lines may be a literal block.
    pub(super) allows_literal: bool,
    /// Whether braces have a space inside.
    pub(super) pads_braces: bool,
}

impl Emitter<'_> {
    pub(super) fn new_line(&self, indentation: &str) -> String {
        [self.layout.line_break(), indentation].concat()
    }

    pub(super) fn new_line_at(&self, column: usize) -> String {
        self.new_line(&" ".repeat(column))
    }

    /// The lines of a literal block's content, each after its line break.
    pub(super) fn literal_lines<'t>(&self, lines: impl Iterator<Item = &'t str>, column: usize) -> String {
        lines.map(|line| self.new_line_at(if line.is_empty() { 0 } else { column }) + line).collect()
    }

    pub(super) fn quoted(&self, text: &str) -> String {
        if self.layout.prefers_single_quotes && !self.layout.is_json && !text.contains(resolve::needs_escape)
        {
            format!("'{}'", text.replace('\'', "''"))
        } else {
            format!("\"{}\"", escaped(text))
        }
    }

    fn string(&self, text: &str, in_flow: bool) -> String {
        let is_plain =
            !self.layout.is_json && resolve::fits_plain(text, in_flow) && !resolve::is_ambiguous(text);
        if is_plain { text.to_owned() } else { self.quoted(text) }
    }

    pub(super) fn comma(&self) -> &'static str {
        if self.layout.is_minified { "," } else { ", " }
    }

    /// A value in brackets. With the `indentation` of its first line, each entry gets a line of its own.
    pub(super) fn flow(&self, draft: &Draft, indentation: Option<&str>) -> String {
        let deeper =
            indentation.zip(self.layout.flow_step.as_deref()).map(|(outer, step)| [outer, step].concat());
        let (open, close, entries): (_, _, Vec<_>) = match draft {
            Draft::Verbatim(text) => return text.clone(),
            Draft::Text(text) => return self.string(text, true),
            Draft::List(items) => {
                ('[', ']', items.iter().map(|item| self.flow(item, deeper.as_deref())).collect())
            }
            Draft::Map(entries) => {
                let entries =
                    entries.iter().map(|(key, value)| self.flow_entry(Some(key), value, deeper.as_deref()));
                ('{', '}', entries.collect())
            }
        };
        match indentation.zip(deeper) {
            _ if entries.is_empty() => format!("{open}{close}"),
            Some((outer, deeper)) => {
                let new_line = self.new_line(&deeper);
                format!(
                    "{open}{new_line}{}{}{close}",
                    entries.join(&format!(",{new_line}")),
                    self.new_line(outer)
                )
            }
            None => {
                let pad = if self.pads_braces && open == '{' { " " } else { "" };
                format!("{open}{pad}{}{pad}{close}", entries.join(self.comma()))
            }
        }
    }

    pub(super) fn flow_entry(&self, key: Option<&Draft>, value: &Draft, indentation: Option<&str>) -> String {
        let colon = if self.layout.is_minified { ":" } else { ": " };
        key.map_or_else(String::new, |key| self.flow(key, None) + colon) + &self.flow(value, indentation)
    }

    /// The value of a key that stands at `column`.
    pub(super) fn under_key(&self, draft: &Draft, column: usize) -> Block {
        match draft {
            _ if draft.is_filled_collection() => {
                let offset =
                    if matches!(draft, Draft::List(_)) { self.layout.dash() } else { self.layout.step() };
                Block { below: self.block(draft, column + offset), ..Block::default() }
            }
            Draft::Text(text) if self.suits_literal(text) => Block {
                inline: format!("|{}", chomping(text)),
                below: self.literal_lines(text.lines(), column + self.layout.step()),
            },
            Draft::Text(text) => Block { inline: self.string(text, false), ..Block::default() },
            _ => Block { inline: self.flow(draft, None), ..Block::default() },
        }
    }

    fn suits_literal(&self, text: &str) -> bool {
        self.allows_literal
            && text.contains('\n')
            && !text.starts_with(SPACE)
            && is_printable(text)
            && chomping(text) != "+"
    }

    /// The item of a dash that stands at `column`, with its content `offset` further in.
    pub(super) fn under_dash(&self, draft: &Draft, column: usize, offset: usize) -> Block {
        if !draft.is_filled_collection() {
            return self.under_key(draft, column);
        }
        let lines = self.block(draft, column + offset);
        let lines = lines.trim_start_matches(SPACE);
        let (inline, below) = lines.split_at(lines.find(['\r', '\n']).unwrap_or(lines.len()));
        Block { inline: inline.to_owned(), below: below.to_owned() }
    }

    /// One entry of a block collection, after its line break. Without a key it is a list item.
    pub(super) fn block_entry(
        &self,
        key: Option<&Draft>,
        value: &Draft,
        column: usize,
        offset: usize,
    ) -> String {
        self.new_line_at(column)
            + &match key {
                Some(Draft::Text(key)) => {
                    self.under_key(value, column).after(&(self.string(key, false) + ":"), 1)
                }
                Some(key) => self.under_key(value, column).after(&(self.flow(key, None) + ":"), 1),
                None => self.under_dash(value, column, offset).after("-", offset - 1),
            }
    }

    /// The entries of a collection at `column`, each after its line break.
    pub(super) fn block(&self, draft: &Draft, column: usize) -> String {
        match draft {
            Draft::List(items) if !items.is_empty() => {
                items.iter().map(|item| self.block_entry(None, item, column, 2)).collect()
            }
            Draft::Map(entries) if !entries.is_empty() => {
                entries.iter().map(|(key, value)| self.block_entry(Some(key), value, column, 2)).collect()
            }
            _ => self.new_line_at(column) + &self.flow(draft, None),
        }
    }
}
