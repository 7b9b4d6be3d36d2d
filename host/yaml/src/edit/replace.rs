//! Puts a new value where a node stands.

use super::draft::Draft;
use super::emit::Block;
use super::{Editor, Proposal};
use crate::text::{self, BLANK, SPACE, Splice};
use crate::tree::{Form, Id, Style, Tag};

impl Editor<'_> {
    /// Keeps the node's anchor and comment, and its tag if that still fits.
    pub(super) fn replace(&self, id: Id, draft: &Draft) -> Proposal {
        let node = &self.tree[id];
        let keeps_tag =
            matches!(draft, Draft::Text(_)) && node.scalar().is_some_and(|scalar| scalar.tag == Tag::Text);
        let tag = if !keeps_tag { self.tree.property(id, '!') } else { None };
        let mut splices = Vec::from_iter(tag.map(|tag| {
            Splice::delete(text::slice(self.text(), 0..tag.start).trim_end_matches(BLANK).len()..tag.end)
        }));
        let is_written_in_flow = node.form() == Some(Form::Flow) && !node.children().is_empty();
        if self.tree.in_flow(id) || self.emit.layout.is_json || is_written_in_flow {
            splices.extend(self.explicit_key(id));
            splices.push(self.replace_in_flow(id, draft));
        } else if node.parent.is_none() {
            splices.extend(self.replace_root(id, draft));
        } else {
            splices.extend(self.replace_in_block(id, draft));
        }
        splices
    }

    /// The `?` that go-yaml wants before a key of several lines, once that gains a colon.
    fn explicit_key(&self, id: Id) -> Option<Splice> {
        let node = &self.tree[id];
        let (key, _) = self.tree[node.parent?].pairs().find(|&(_, value)| value == id)?;
        let key = &self.tree[key];
        let lacks_indicators = node.entry == node.after_indicator && key.entry == key.after_indicator;
        (lacks_indicators && text::spans_lines(self.text(), key.entry..key.end))
            .then(|| Splice::insert(key.entry, "? "))
    }

    fn replace_in_flow(&self, id: Id, draft: &Draft) -> Splice {
        let node = &self.tree[id];
        let holder = node.parent.map_or(node, |parent| &self.tree[parent]);
        let is_spread = node.parent.is_none() || text::spans_lines(self.text(), holder.start..holder.end);
        let indentation =
            (self.emit.layout.is_json && is_spread).then(|| text::indentation(self.text(), node.start));
        let lead = match (node.start == node.end, holder.is_map() && node.entry == node.after_indicator) {
            (true, true) => ": ",
            (true, false) => " ",
            (false, _)
                if node.start == node.after_indicator
                    && node.entry < node.after_indicator
                    && !self.emit.layout.is_json =>
            {
                " "
            }
            (false, _) => "",
        };
        Splice::new(node.start..node.end, lead.to_owned() + &self.emit.flow(draft, indentation))
    }

    fn replace_root(&self, id: Id, draft: &Draft) -> Proposal {
        let (node, source) = (&self.tree[id], self.text());
        let lines = self.emit.block(draft, 0);
        if node.start == node.end {
            // After the comments, and before any `...`.
            let at = text::next_token(source, node.end);
            let ends_line = self.emit.layout.line_break();
            let lines = if text::column(source, at) == 0 { lines.trim_start_matches(SPACE) } else { &lines };
            return vec![Splice::insert(at, [lines, ends_line].concat())];
        }
        if text::starts_line(source, node.start) {
            let lines = lines.trim_start_matches(SPACE);
            return vec![Splice::new(text::line_start(source, node.start)..node.end, lines)];
        }
        self.vacate(id, Block { below: lines, ..Block::default() })
    }

    fn replace_in_block(&self, id: Id, draft: &Draft) -> Proposal {
        let node = &self.tree[id];
        let column = self.tree.parent_column(id);
        let is_item = node.parent.is_some_and(|parent| self.tree[parent].is_list());
        let is_on_own_line = text::spans_lines(self.text(), node.head..node.start);
        let block = if !is_item || !draft.is_filled_collection() {
            self.emit.under_key(draft, column)
        } else if node.after_indicator < node.head || is_on_own_line {
            // An anchor before the first key would be that key's.
            Block { below: self.emit.block(draft, column + 2), ..Block::default() }
        } else {
            self.emit.under_dash(draft, column, (node.start - node.entry).max(2))
        };
        if !is_item && node.entry == node.after_indicator {
            // `? key` has no colon yet.
            let entry = self.emit.new_line_at(column) + &block.after(":", 1);
            return vec![Splice::insert(text::line_end(self.text(), node.end), entry)];
        }
        let is_one_token = node.form() != Some(Form::Block) && !node.has_style(Style::is_block);
        if is_on_own_line && is_one_token && block.below.is_empty() {
            return vec![Splice::new(node.start..node.end, block.inline)];
        }
        self.vacate(id, block)
    }

    /// Takes the node's text out, and puts `block` around the comment on its first line.
    fn vacate(&self, id: Id, block: Block) -> Proposal {
        let (node, source) = (&self.tree[id], self.text());
        let last_line_end = text::line_end(source, node.end);
        let (inline, below) = if text::spans_lines(source, node.head..node.start) {
            (node.head..node.head, text::line_end(source, node.head)..last_line_end)
        } else if node.has_style(Style::is_block) {
            (
                node.start..text::header_end(source, node.start),
                text::line_end(source, node.start)..last_line_end,
            )
        } else if node.start == node.end {
            (node.head..node.head, last_line_end..last_line_end)
        } else {
            (node.start..node.end, last_line_end..last_line_end)
        };
        let inline = match block.inline.as_str() {
            "" => Splice::delete(node.head..inline.end),
            text if !inline.is_empty() => Splice::new(inline, text),
            text if text::slice(source, node.head..below.start) == " " => Splice::insert(below.start, text),
            text => Splice::new(inline, format!(" {text}")),
        };
        vec![inline, Splice::new(below, block.below)]
    }
}
