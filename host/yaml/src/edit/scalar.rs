//! Gives a scalar new characters in its own style, touching as few bytes as possible.

use std::ops::Range;

use super::emit::{chomping, escaped, is_printable};
use super::{Editor, Proposal};
use crate::resolve;
use crate::text::{self, BLANK, SPACE, Splice};
use crate::tree::{Id, Style, Tag};

impl Editor<'_> {
    /// Ways to make a scalar the string `new`, best first.
    pub(super) fn rewrite(&self, id: Id, new: &str) -> Vec<Proposal> {
        let node = &self.tree[id];
        let Some(scalar) = node.scalar().filter(|scalar| matches!(scalar.tag, Tag::None | Tag::Text)) else {
            return Vec::new();
        };
        let old = self.tree.content(id);
        let fits = match scalar.style {
            Style::Plain if old.is_empty() || self.emit.layout.is_json => return Vec::new(),
            Style::Plain => {
                let one_line = if old.contains('\n') { &new.replace('\n', " ") } else { new };
                resolve::fits_plain(one_line, self.tree.in_flow(id))
                    && (scalar.tag == Tag::Text || !resolve::is_ambiguous(new))
            }
            Style::Double => true,
            _ => is_printable(new),
        };
        let mut proposals = Vec::new();
        if fits && scalar.style.is_block() {
            proposals.extend(self.rewrite_block(id, scalar.style, new));
        } else if fits {
            let encode = self.encoder(scalar.style, new, self.continuation_column(id));
            let inside = node.inside(self.text());
            proposals.push(vec![self.smallest_change(inside.clone(), scalar.style, old, new, &encode)]);
            proposals.push(vec![Splice::new(inside, encode(0..new.len()))]);
        }
        if !scalar.style.is_block() {
            proposals.push(vec![Splice::new(node.start..node.end, self.emit.quoted(new))]);
        }
        proposals
    }

    /// The column at which a quoted or plain scalar goes on after a line break.
    fn continuation_column(&self, id: Id) -> usize {
        let node = &self.tree[id];
        let last_line = text::slice(self.text(), node.start..node.end).rsplit_once('\n');
        let shown = last_line.map(|(_, line)| text::leading_blanks(line).len()).filter(|&column| column > 0);
        shown.unwrap_or_else(|| self.tree.parent_column(id) + self.emit.layout.step())
    }

    fn rewrite_block(&self, id: Id, style: Style, new: &str) -> Vec<Proposal> {
        let (node, source, old) = (&self.tree[id], self.text(), self.tree.content(id));
        let (old_body, new_body) = (old.trim_end_matches('\n'), new.trim_end_matches('\n'));
        let header = node.start..text::header_end(source, node.start);
        let inside = node.inside(source);
        let parent_column = self.tree.parent_column(id);
        let first_visible = |text: &str| {
            let line = text.lines().find(|line| !line.trim_matches(BLANK).is_empty())?;
            Some(line.len() - line.trim_start_matches(' ').len())
        };
        let column = first_visible(text::slice(source, inside.clone()))
            .zip(first_visible(old))
            .map_or(parent_column + self.emit.layout.step(), |(written, own)| written.saturating_sub(own));
        let encode = self.encoder(style, new_body, column);

        let mut proposals = Vec::new();
        let header_line_end = text::line_end(source, node.start);
        if !old_body.is_empty()
            && !new_body.is_empty()
            && old.len() - old_body.len() == new.len() - new_body.len()
        {
            proposals.push(vec![match style {
                Style::Literal => self.changed_lines(header_line_end, column, old_body, new_body),
                _ => self.smallest_change(
                    inside.start + column..inside.end,
                    style,
                    old_body,
                    new_body,
                    &encode,
                ),
            }]);
        }

        let needs_column = new_body.trim_start_matches('\n').starts_with(BLANK);
        let new_header = format!(
            "{}{}{}",
            text::slice(source, node.start..node.start + 1),
            if needs_column { column.saturating_sub(parent_column).to_string() } else { String::new() },
            chomping(new),
        );
        let mut lines = String::new();
        if !new_body.is_empty() {
            lines = self.emit.new_line_at(if new_body.starts_with('\n') { 0 } else { column })
                + &encode(0..new_body.len());
        }
        let blank_lines = (new.len() - new_body.len()).saturating_sub(usize::from(!new_body.is_empty()));
        lines += &self.emit.layout.line_break().repeat(blank_lines);
        if node.end == source.len() && new.ends_with('\n') {
            lines += self.emit.layout.line_break();
        }
        let lines = Splice::new(header_line_end..node.end, lines);
        // Our parser infers the indentation before a leading tab, but libyaml and go-yaml must be told.
        if needs_column && !text::slice(source, header.clone()).contains(|c: char| c.is_ascii_digit()) {
            proposals.clear();
        } else {
            proposals.push(vec![lines.clone()]);
        }
        proposals.push(vec![Splice::new(header, new_header), lines]);
        proposals
    }

    /// Replaces the lines that differ in a literal block, whose lines are those of its value.
    fn changed_lines(&self, header_line_end: usize, column: usize, old: &str, new: &str) -> Splice {
        let (old, new): (Vec<_>, Vec<_>) = (old.split('\n').collect(), new.split('\n').collect());
        let (before, after) = common_ends(&old, &new);
        let skip = |at, lines| {
            (0..lines).fold(at, |at, _| text::line_end(self.text(), text::next_line(self.text(), at)))
        };
        let start = skip(header_line_end, before);
        let lines = new.iter().copied().take(new.len() - after).skip(before);
        Splice::new(start..skip(start, old.len() - before - after), self.emit.literal_lines(lines, column))
    }

    /// Replaces the characters that differ, widened to whole escapes and folds.
    fn smallest_change(
        &self,
        inside: Range<usize>,
        style: Style,
        old: &str,
        new: &str,
        encode: &dyn Fn(Range<usize>) -> String,
    ) -> Splice {
        let (mut before, mut after) = common_ends(old.as_bytes(), new.as_bytes());
        let touches_breaks =
            [old, new].iter().any(|text| text.as_bytes()[before..text.len() - after].contains(&b'\n'));
        if touches_breaks && style != Style::Double {
            // How a line break is written depends on the white space around it.
            let is_space = |byte: &&u8| byte.is_ascii_whitespace();
            before -= old.as_bytes()[..before].iter().rev().take_while(is_space).count();
            after -= old.as_bytes()[old.len() - after..].iter().take_while(is_space).count();
        }
        let marks = align(text::slice(self.text(), inside.clone()), style, old);
        let start = marks.iter().rfind(|mark| mark.value <= before).copied().unwrap_or_default();
        let is_past = |mark: &&Mark| mark.value >= old.len() - after && mark.source >= start.source;
        let end =
            marks.iter().find(is_past).copied().unwrap_or(Mark { value: old.len(), source: inside.len() });
        Splice::new(
            inside.start + start.source..inside.start + end.source,
            encode(start.value..new.len() - (old.len() - end.value)),
        )
    }

    /// A function that spells a range of `value` in a style, going on at `column` after a line break.
    fn encoder<'v>(
        &'v self,
        style: Style,
        value: &'v str,
        column: usize,
    ) -> impl Fn(Range<usize>) -> String + 'v {
        move |range| {
            if style == Style::Double {
                return escaped(text::slice(value, range));
            }
            let mut result = String::new();
            for (at, c) in
                text::slice(value, range.clone()).char_indices().map(|(at, c)| (range.start + at, c))
            {
                match c {
                    '\'' if style == Style::Single => result.push_str("''"),
                    '\n' if text::byte(value, at + 1) == Some(b'\n') => {
                        result.push_str(&self.emit.new_line(""))
                    }
                    '\n' => {
                        if would_fold(style, value, at) {
                            result.push_str(&self.emit.new_line(""));
                        }
                        result.push_str(&self.emit.new_line_at(column));
                    }
                    _ => result.push(c),
                }
            }
            result
        }
    }
}

/// Whether a reader would fold the line break at `at` away, so that it takes one more.
fn would_fold(style: Style, value: &str, at: usize) -> bool {
    if style != Style::Folded {
        return style != Style::Literal;
    }
    let previous = text::slice(value, 0..at).trim_end_matches('\n').rsplit('\n').next().unwrap_or_default();
    !previous.is_empty() && !previous.starts_with(BLANK) && !text::from(value, at + 1).starts_with(BLANK)
}

/// How many items two sequences share at the start and, apart from those, at the end.
fn common_ends<T: PartialEq>(old: &[T], new: &[T]) -> (usize, usize) {
    let before = old.iter().zip(new).take_while(|(old, new)| old == new).count();
    let after = old[before..]
        .iter()
        .rev()
        .zip(new[before..].iter().rev())
        .take_while(|(old, new)| old == new)
        .count();
    (before, after)
}

/// Offsets that correspond in a scalar's value and in its source.
#[derive(Clone, Copy, Default)]
struct Mark {
    value: usize,
    source: usize,
}

/// Every point at which the source can be cut: between characters, escapes and folded white space.
fn align(source: &str, style: Style, value: &str) -> Vec<Mark> {
    let mut marks = vec![Mark::default()];
    let mut at = Mark::default();
    let mut unfolded_until = 0;
    loop {
        let (written, meant) = (text::from(source, at.source), text::from(value, at.value));
        let (Some(first), next) = (written.chars().next(), meant.chars().next()) else { return marks };
        let space = if at.source < unfolded_until { "" } else { leading_space(written) };
        unfolded_until = unfolded_until.max(at.source + space.len());
        let (in_source, in_value) = if space.contains('\n') {
            // A fold means one space or one break less. Blocks also keep white space around breaks.
            let kept = if style.is_block() {
                leading_space(meant).len()
            } else {
                (text::count_breaks(space) - 1).max(1)
            };
            (space.len(), kept)
        } else if style == Style::Double && (written.starts_with("\\\n") || written.starts_with("\\\r")) {
            let space = leading_space(text::from(written, 1));
            (1 + space.len(), text::count_breaks(space).saturating_sub(1))
        } else {
            let Some(next) = next else { return marks };
            let length = match (style, first) {
                (Style::Single, '\'') => 2,
                (Style::Double, '\\') => match text::byte(written, 1) {
                    Some(b'x') => 4,
                    Some(b'u') => 6 * next.len_utf16(),
                    Some(b'U') => 10,
                    _ => 2,
                },
                _ => first.len_utf8(),
            };
            (length, next.len_utf8())
        };
        at = Mark { value: (at.value + in_value).min(value.len()), source: at.source + in_source };
        marks.push(at);
    }
}

fn leading_space(text: &str) -> &str {
    text::slice(text, 0..text.len() - text.trim_start_matches(SPACE).len())
}
