//! The habits of a document, which new text follows.

use serde::de::IgnoredAny;

use crate::text;
use crate::tree::{Form, Node, ROOT, Tree};

/// What a document shows of each habit.
#[derive(Clone, Default)]
pub(crate) struct Layout {
    pub(crate) is_json: bool,
    /// Whether new quotes are single, which saves escapes inside a double-quoted string.
    pub(crate) prefers_single_quotes: bool,
    is_crlf: Option<bool>,
    step: Option<usize>,
    dash: Option<usize>,
    /// One level of indentation in brackets, if their entries stand on lines of their own.
    pub(crate) flow_step: Option<String>,
    /// Whether JSON has no space after `:` and `,`.
    pub(crate) is_minified: bool,
}

impl Layout {
    pub(crate) fn of(tree: &Tree) -> Self {
        let text = tree.text.as_str();
        let root = &tree[ROOT];
        let is_json = root.form() == Some(Form::Flow)
            && is_json(text::slice(text, root.start..root.end))
            && (!root.children().is_empty() || text.trim().len() == root.end - root.start);
        let block_offset = |wanted: fn(&Node) -> bool| {
            tree.nodes.iter().filter(|node| wanted(node) && node.form() == Some(Form::Block)).find_map(
                |node| {
                    let parent = node.parent.map(|parent| &tree[parent]).filter(|parent| parent.is_map())?;
                    text::column(text, node.start).checked_sub(text::column(text, parent.start))
                },
            )
        };
        let first_value =
            tree.nodes.iter().find_map(|node| node.pairs().next()).map(|(_, value)| &tree[value]);
        Self {
            is_json,
            prefers_single_quotes: false,
            is_crlf: text.split_once('\n').map(|(line, _)| line.ends_with('\r')),
            step: block_offset(Node::is_map).filter(|&step| step > 0),
            dash: block_offset(Node::is_list),
            flow_step: flow_step(tree)
                .or_else(|| (is_json && root.children().is_empty()).then(|| "  ".into())),
            is_minified: is_json && first_value.is_some_and(|value| value.after_indicator == value.start),
        }
    }

    /// Takes from `other` the habits of which this document shows nothing.
    pub(crate) fn or(self, other: &Self) -> Self {
        Self { is_crlf: self.is_crlf.or(other.is_crlf), ..self.or_indentation(other) }
    }

    pub(crate) fn or_indentation(self, other: &Self) -> Self {
        Self { step: self.step.or(other.step), dash: self.dash.or(other.dash), ..self }
    }

    /// How far a nested map is indented.
    pub(crate) fn step(&self) -> usize {
        self.step.unwrap_or(2)
    }

    /// How far a dash is indented from its key.
    pub(crate) fn dash(&self) -> usize {
        self.dash.unwrap_or(self.step())
    }

    pub(crate) fn line_break(&self) -> &'static str {
        if self.is_crlf == Some(true) { "\r\n" } else { "\n" }
    }
}

pub(crate) fn is_json(text: &str) -> bool {
    serde_json::from_str::<IgnoredAny>(text).is_ok()
}

fn flow_step(tree: &Tree) -> Option<String> {
    tree.nodes.iter().filter(|node| node.form() == Some(Form::Flow)).find_map(|node| {
        let first = tree[*node.children().first()?].entry;
        text::starts_line(&tree.text, first).then_some(())?;
        text::indentation(&tree.text, first)
            .strip_prefix(text::indentation(&tree.text, node.start))
            .map(str::to_owned)
    })
}
