//! Takes an entry out of a map or list.

use super::draft::Draft;
use super::{Editor, Proposal};
use crate::text::{self, Splice};
use crate::tree::{Form, Id};

impl Editor<'_> {
    /// Ways to delete the entry of `parent` whose value is `id`, best first.
    pub(super) fn delete(&self, parent: Id, id: Id) -> Vec<Proposal> {
        let node = &self.tree[parent];
        let entries = node.entries();
        let Some(index) = entries.iter().position(|&(_, value)| value == id) else { return Vec::new() };
        if entries.len() == 1 {
            let empty = if node.is_map() { Draft::Map(Vec::new()) } else { Draft::List(Vec::new()) };
            return vec![self.replace(parent, &empty)];
        }
        let (start, end) = (self.tree[entries[index].0].entry, self.tree[id].end);
        let previous_end = index.checked_sub(1).map(|index| self.tree[entries[index].1].end);
        if node.form() == Some(Form::Block) {
            self.delete_from_block(start, end)
        } else {
            self.delete_from_flow(start, end, previous_end)
        }
    }

    fn delete_from_block(&self, start: usize, end: usize) -> Vec<Proposal> {
        let source = self.text();
        let next = text::next_token(source, end);
        let line_end = text::line_end(source, end);
        let ranges = if text::starts_line(source, start) {
            let first = text::line_start(source, start);
            let previous_line_end = text::line_end(source, text::line_start(source, first.saturating_sub(1)));
            // A block scalar above could swallow the blank lines and comments below, or need its line break.
            let below = if next == source.len() { next } else { text::line_start(source, next) };
            let lines = first..text::next_line(source, end);
            let unended = (line_end == source.len()).then_some(previous_line_end..line_end);
            unended.into_iter().chain([lines, first..below]).collect()
        } else if text::slice(source, line_end..next).contains('#') {
            let dash_end = text::slice(source, 0..start).trim_end().len();
            Vec::from_iter(Some(dash_end..line_end))
        } else {
            Vec::from_iter(Some(start..next))
        };
        ranges.into_iter().map(|range| vec![Splice::delete(range)]).collect()
    }

    fn delete_from_flow(&self, start: usize, end: usize, previous_end: Option<usize>) -> Vec<Proposal> {
        let source = self.text();
        let comma = self.comma_after(end);
        let end = comma.map_or(end, |comma| comma + 1);
        let has_own_lines = text::starts_line(source, start) && text::ends_line(source, end);
        let entry = if has_own_lines {
            text::line_start(source, start)..text::next_line(source, end)
        } else if comma.is_some() && !text::ends_line(source, end) {
            start..text::next_token(source, end)
        } else if text::starts_line(source, start) {
            start..end
        } else {
            text::slice(source, 0..start).trim_end_matches(text::BLANK).len()..end
        };
        let spare_comma =
            if comma.is_none() { previous_end.and_then(|end| self.comma_after(end)) } else { None };
        vec![
            spare_comma
                .map(|comma| comma..comma + 1)
                .into_iter()
                .chain([entry])
                .map(Splice::delete)
                .collect(),
        ]
    }
}
