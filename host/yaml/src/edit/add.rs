//! Adds an entry to a map or list that already has some.

use super::draft::Draft;
use super::emit::Emitter;
use super::{Editor, Proposal};
use crate::text::{self, BLANK, Splice};
use crate::tree::{Form, Id, Node, Style};

impl Editor<'_> {
    /// Ways to add `value` under `key`, or as the last item without one, best first.
    pub(super) fn add(&self, id: Id, key: Option<&Draft>, value: &Draft) -> Vec<Proposal> {
        let node = &self.tree[id];
        let entries = node.entries();
        let Some(&last) = entries.last() else { return Vec::new() };
        let model = if node.form() == Some(Form::Block) { &self.tree[last.1] } else { node };
        let pads_braces = [model, &self.tree[last.1]]
            .iter()
            .any(|node| text::from(self.text(), node.start).starts_with("{ "));
        let editor = Editor { emit: Emitter { pads_braces, ..self.emit }, ..*self };
        match node.form() {
            Some(Form::Block) => editor.add_to_block(id, &entries, last, key, value),
            Some(Form::Flow) => editor.add_to_flow(id, last, key, value),
            _ => {
                let entry = self.emit.flow_entry(key, value, None);
                vec![vec![Splice::insert(node.start, "{"), Splice::insert(node.end, format!(", {entry}}}"))]]
            }
        }
    }

    fn add_to_block(
        &self,
        id: Id,
        entries: &[(Id, Id)],
        last: (Id, Id),
        key: Option<&Draft>,
        value: &Draft,
    ) -> Vec<Proposal> {
        let (node, sibling, source) = (&self.tree[id], &self.tree[last.1], self.text());
        let column = text::column(source, node.start);
        let is_flow = |node: &Node| node.form() == Some(Form::Flow) && !node.children().is_empty();
        let follows_flow = value.is_filled_collection()
            && sibling.is_map() == matches!(value, Draft::Map(_))
            && is_flow(sibling)
            && (key.is_none() || entries.iter().all(|&(_, value)| is_flow(&self.tree[value])));
        let value = if follows_flow { &Draft::Verbatim(self.emit.flow(value, None)) } else { value };
        let offset = 1 + text::leading_blanks(text::from(source, sibling.after_indicator)).len();
        let offset = if text::ends_line(source, sibling.after_indicator) { 2 } else { offset.max(2) };
        let lines = self.emit.block_entry(key, value, column, offset);

        let append = Splice::insert(self.after_deeper_comments(node.end, column), lines.as_str());
        let mut proposals = vec![vec![append.clone()]];
        // A block scalar that ends the file without a line break would gain one.
        let Some(block) = self.tree.nodes.last().filter(|node| node.has_style(Style::is_block)) else {
            return proposals;
        };
        if let ([.., (_, previous), _], Some(_)) = (entries, key) {
            proposals.push(vec![Splice::insert(
                self.after_deeper_comments(self.tree[*previous].end, column),
                lines,
            )]);
        }
        let header = block.start..text::header_end(source, block.start);
        let stripping = text::slice(source, header.clone()).replace(['+', '-'], "") + "-";
        proposals.push(vec![Splice::new(header, stripping), append]);
        proposals
    }

    /// The end of the line at `at`, or of the comments below it that are indented as part of its entry.
    fn after_deeper_comments(&self, at: usize, column: usize) -> usize {
        let source = self.text();
        let mut end = text::line_end(source, at);
        let mut start = text::next_line(source, end);
        while start < source.len() {
            let line = text::slice(source, start..text::line_end(source, start));
            let content = line.trim_start_matches(BLANK);
            if content.starts_with('#') && line.len() - content.len() > column {
                end = start + line.len();
            } else if !content.is_empty() {
                break;
            }
            start = text::next_line(source, start);
        }
        end
    }

    fn add_to_flow(&self, id: Id, last: (Id, Id), key: Option<&Draft>, value: &Draft) -> Vec<Proposal> {
        let (node, source) = (&self.tree[id], self.text());
        let (start, end) = (self.tree[last.0].entry, self.tree[last.1].end);
        let is_json = self.emit.layout.is_json;
        let sibling_is_spread = text::spans_lines(source, start..end);
        let indentation = text::indentation(source, start);
        // An entry that ends in `:` or an anchor needs a space before the comma.
        let space = if self.tree[last.1].start == end && self.tree[last.1].entry < end { " " } else { "" };
        if !text::starts_line(source, start) {
            let entry =
                self.emit.flow_entry(key, value, (is_json && sibling_is_spread).then_some(indentation));
            return vec![vec![Splice::insert(end, [space, self.emit.comma(), &entry].concat())]];
        }

        let sibling_is_compact = key.is_none() && !sibling_is_spread && self.tree[last.1].form().is_some();
        let is_spread = sibling_is_spread || (is_json && !sibling_is_compact);
        let line = self.emit.new_line(indentation)
            + &self.emit.flow_entry(key, value, is_spread.then_some(indentation));
        let after_line = |at| if text::ends_line(source, at) { text::line_end(source, at) } else { at };
        if let Some(comma) = self.comma_after(end) {
            return vec![vec![Splice::insert(after_line(comma + 1), line + ",")]];
        }
        let mut proposals = Vec::new();
        if key.is_some() {
            // Before the last entry, no old line needs a new comma.
            let previous_end = node.pairs().rev().nth(1).map(|(_, value)| self.tree[value].end);
            let separator = previous_end.map_or(Some(node.start), |end| self.comma_after(end));
            let follows_merge = self.tree.is_merge_key(last.0);
            let at = if follows_merge { None } else { separator.map(|at| after_line(at + 1)) };
            proposals.extend(at.map(|at| vec![Splice::insert(at, format!("{line},"))]));
        }
        proposals
            .push(vec![Splice::insert(end, [space, ","].concat()), Splice::insert(after_line(end), line)]);
        proposals
    }

    /// The comma that is the next token.
    pub(super) fn comma_after(&self, at: usize) -> Option<usize> {
        Some(text::next_token(self.text(), at)).filter(|&at| text::byte(self.text(), at) == Some(b','))
    }
}
