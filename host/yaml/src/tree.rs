//! One parsed document: its text, and where each node lies in it.

use std::collections::HashMap;
use std::ops::{Index, Range};
use std::sync::OnceLock;

use crate::cache::Cache;
use crate::error::Error;
use crate::search::{Query, WordIndex};
use crate::text;

/// The key and value nodes of a map, by key.
type Entries = HashMap<String, (Id, Id)>;

/// A node's number in document order.
pub(crate) type Id = usize;
pub(crate) const ROOT: Id = 0;

pub(crate) struct Tree {
    pub(crate) text: String,
    pub(crate) nodes: Vec<Node>,
    /// The line of the file on which `text` starts.
    pub(crate) first_line: usize,
    line_breaks: OnceLock<Vec<usize>>,
    aliases: OnceLock<Vec<(Id, Id)>>,
    caches: OnceLock<Box<Caches>>,
}

/// Each is by the node that it is about.
#[derive(Default)]
pub(crate) struct Caches {
    /// The entries of a wide map by key. None: it has a merge key or a repeated key.
    pub(crate) entries: Cache<Id, Option<Entries>>,
    pub(crate) words: Cache<Id, WordIndex>,
    pub(crate) keys: Cache<(Id, Query), Vec<String>>,
    /// The YAML that a string holds.
    pub(crate) embedded: Cache<Id, Result<Tree, Error>>,
}

/// Offsets into `- &anchor value`: `entry` is at the dash, `after_indicator` after it, `head` after the
/// anchor, and `start..end` is the value. A node without an indicator has `entry == after_indicator`;
/// an empty one sits at `head`.
pub(crate) struct Node {
    pub(crate) parent: Option<Id>,
    pub(crate) entry: usize,
    pub(crate) after_indicator: usize,
    pub(crate) head: usize,
    pub(crate) start: usize,
    pub(crate) end: usize,
    pub(crate) kind: Kind,
}

pub(crate) enum Kind {
    Scalar(Scalar),
    Alias(Id),
    List(Collection),
    /// Its children are keys and values in turn.
    Map(Collection),
}

pub(crate) struct Collection {
    pub(crate) form: Form,
    pub(crate) children: Vec<Id>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Form {
    Block,
    Flow,
    /// The map without braces in `[key: value]`.
    Pair,
}

pub(crate) struct Scalar {
    pub(crate) style: Style,
    pub(crate) tag: Tag,
    /// Whether it is a null, a boolean or a number.
    pub(crate) is_typed: bool,
    pub(crate) is_merge_key: bool,
    /// The content, where it is not simply the text between the quotes.
    pub(crate) decoded: Option<Box<str>>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Style {
    Plain,
    Single,
    Double,
    Literal,
    Folded,
}

impl Style {
    pub(crate) fn is_block(self) -> bool {
        matches!(self, Self::Literal | Self::Folded)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Tag {
    None,
    /// `!!str`, or a tag that is not YAML's own.
    Text,
    /// `!!int`, `!!float`, `!!bool` or `!!null`.
    Typed,
    Merge,
    /// Reads as a string but does not make every text one for every reader: `!!binary`, `!!timestamp`, `!`.
    Other,
}

impl Node {
    pub(crate) fn scalar(&self) -> Option<&Scalar> {
        if let Kind::Scalar(scalar) = &self.kind { Some(scalar) } else { None }
    }

    pub(crate) fn form(&self) -> Option<Form> {
        match &self.kind {
            Kind::List(collection) | Kind::Map(collection) => Some(collection.form),
            _ => None,
        }
    }

    pub(crate) fn children(&self) -> &[Id] {
        match &self.kind {
            Kind::List(collection) | Kind::Map(collection) => &collection.children,
            _ => &[],
        }
    }

    pub(crate) fn is_map(&self) -> bool {
        matches!(self.kind, Kind::Map(_))
    }

    pub(crate) fn is_list(&self) -> bool {
        matches!(self.kind, Kind::List(_))
    }

    pub(crate) fn has_style(&self, wanted: impl Fn(Style) -> bool) -> bool {
        self.scalar().is_some_and(|scalar| wanted(scalar.style))
    }

    /// The keys and values of a map as written.
    pub(crate) fn pairs(&self) -> impl DoubleEndedIterator<Item = (Id, Id)> {
        let children = if self.is_map() { self.children() } else { &[] };
        children.as_chunks().0.iter().map(|&[key, value]| (key, value))
    }

    /// The first and last node of each entry: a key and its value, or an item twice.
    pub(crate) fn entries(&self) -> Vec<(Id, Id)> {
        if self.is_map() {
            self.pairs().collect()
        } else {
            self.children().iter().map(|&id| (id, id)).collect()
        }
    }

    /// The range of a scalar without its quotes or block header.
    pub(crate) fn inside(&self, text: &str) -> Range<usize> {
        match self.scalar().map(|scalar| scalar.style) {
            Some(Style::Single | Style::Double) => self.start + 1..self.end.saturating_sub(1),
            Some(Style::Literal | Style::Folded) => text::next_line(text, self.start).min(self.end)..self.end,
            _ => self.start..self.end,
        }
    }
}

impl Index<Id> for Tree {
    type Output = Node;

    fn index(&self, id: Id) -> &Node {
        &self.nodes[id]
    }
}

impl Tree {
    pub(crate) fn new(text: String, nodes: Vec<Node>, first_line: usize) -> Self {
        Self {
            text,
            nodes,
            first_line,
            line_breaks: OnceLock::new(),
            aliases: OnceLock::new(),
            caches: OnceLock::new(),
        }
    }

    pub(crate) fn caches(&self) -> &Caches {
        self.caches.get_or_init(Box::default)
    }

    /// The characters of a scalar.
    pub(crate) fn content(&self, id: Id) -> &str {
        match self[id].scalar().and_then(|scalar| scalar.decoded.as_deref()) {
            Some(decoded) => decoded,
            None => text::slice(&self.text, self[id].inside(&self.text)),
        }
    }

    /// The node itself, or the one that it is an alias of.
    pub(crate) fn target(&self, id: Id) -> Id {
        if let Kind::Alias(target) = self[id].kind { target } else { id }
    }

    /// Each alias and its target.
    pub(crate) fn aliases(&self) -> &[(Id, Id)] {
        self.aliases.get_or_init(|| {
            (0..self.nodes.len())
                .map(|id| (id, self.target(id)))
                .filter(|(id, target)| id != target)
                .collect()
        })
    }

    /// Whether `inner` is `outer`, or is written under it.
    pub(crate) fn contains(&self, outer: Id, inner: Id) -> bool {
        std::iter::successors(Some(inner), |&id| self[id].parent).find(|&id| id <= outer) == Some(outer)
    }

    pub(crate) fn in_flow(&self, id: Id) -> bool {
        self[id].parent.is_some_and(|parent| self[parent].form() != Some(Form::Block))
    }

    /// The column of the keys or dashes of the block collection that holds the node.
    pub(crate) fn parent_column(&self, id: Id) -> usize {
        std::iter::successors(self[id].parent, |&id| self[id].parent)
            .find(|&id| self[id].form() == Some(Form::Block))
            .map_or(0, |id| text::column(&self.text, self[id].start))
    }

    /// The range of the node's anchor (`&`) or tag (`!`).
    pub(crate) fn property(&self, id: Id, sigil: char) -> Option<Range<usize>> {
        let properties = text::slice(&self.text, 0..self[id].head);
        let mut at = text::next_token(properties, self[id].after_indicator);
        while at < properties.len() {
            let rest = text::from(properties, at);
            let end = at + rest.find(text::SPACE).unwrap_or(rest.len()).max(1);
            if rest.starts_with(sigil) {
                return Some(at..end);
            }
            at = text::next_token(properties, end);
        }
        None
    }

    /// The line of the file that holds an offset.
    pub(crate) fn line(&self, at: usize) -> usize {
        self.first_line + self.breaks_before(at).len()
    }

    /// Like [`text::line_start`], but quick on a very long line.
    pub(crate) fn line_start(&self, at: usize) -> usize {
        self.breaks_before(at).last().map_or(0, |found| found + 1)
    }

    fn breaks_before(&self, at: usize) -> &[usize] {
        let breaks =
            self.line_breaks.get_or_init(|| self.text.match_indices('\n').map(|(at, _)| at).collect());
        &breaks[..breaks.partition_point(|&found| found < at)]
    }
}
