//! Edits the items of a large document's lists apart, so that an edit costs the item's size and not the
//! document's. A `kind: List` and the rows of an ApplicationSet get one edit each.
//!
//! An item is cut out as a list of one, edited and verified as such, and put back when the text is wanted.

use std::ops::Range;

use rpds::RedBlackTreeMapSync;

use crate::parse;
use crate::text::{self, Splice};
use crate::tree::{Form, Id, ROOT, Tree};

/// A smaller document is as quickly edited whole.
const LARGE_BYTES: usize = 8 << 10;

/// The outermost item on a path that is worth cutting out, and how many keys lead to it.
pub(crate) fn on_path(tree: &Tree, keys: &[String]) -> Option<(Id, usize)> {
    let mut id = Some(ROOT).filter(|_| tree.text.len() >= LARGE_BYTES)?;
    for (key, depth) in keys.iter().zip(1..) {
        let is_item = tree[id].is_list();
        id = tree.child(id, key)?.1;
        if is_item && tree[id].end.saturating_sub(tree[id].entry) <= tree.text.len() / 4 {
            return Some((id, depth));
        }
    }
    None
}

/// The rest of a path that `depth` keys lead to an item on, as a path in the item's own tree.
pub(crate) fn within(keys: &[String], depth: usize) -> Vec<String> {
    std::iter::once("0".to_owned()).chain(keys.iter().skip(depth).cloned()).collect()
}

pub(crate) struct Item {
    pub(crate) tree: Tree,
    pub(crate) place: Place,
}

/// Where an item was cut from, and how many bytes were put around it.
#[derive(Clone)]
pub(crate) struct Place {
    range: Range<usize>,
    prefix: usize,
    suffix: usize,
}

impl Item {
    /// The item at a path. None: it cannot stand alone.
    pub(crate) fn cut(tree: &Tree, keys: &[String]) -> Option<Self> {
        let (id, []) = tree.find_own(keys).ok()? else { return None };
        let is_entangled = |&(alias, target): &(Id, Id)| {
            tree.contains(id, alias) != tree.contains(id, target) || tree.contains(target, id)
        };
        if tree.aliases().iter().any(is_entangled) {
            return None;
        }
        let (item, line_start) = (&tree[id], tree.line_start(tree[id].entry));
        let (range, prefix, suffix) = if !tree.in_flow(id) {
            text::starts_line(&tree.text, item.entry).then_some(())?;
            let next = text::next_token(&tree.text, item.end);
            let end = if next == tree.text.len() { next } else { tree.line_start(next) };
            // After a lone carriage return, the next token can share a line with the item.
            (item.end <= end).then_some((line_start..end, String::new(), ""))?
        } else {
            // Inside a block, new lines would need that block's indentation.
            [id, ROOT].iter().all(|&id| tree[id].form() == Some(Form::Flow)).then_some(())?;
            let indentation = text::leading_blanks(text::from(&tree.text, line_start));
            (item.entry..item.end, format!("{indentation}["), "]")
        };
        let text = [&prefix, text::slice(&tree.text, range.clone()), suffix].concat();
        let tree = parse::tree(text, tree.line(item.entry)).ok()?;
        Some(Self { tree, place: Place { range, prefix: prefix.len(), suffix: suffix.len() } })
    }

    fn splice(&self) -> Splice {
        let text = &self.tree.text;
        Splice::new(
            self.place.range.clone(),
            text::slice(text, self.place.prefix..text.len() - self.place.suffix),
        )
    }
}

/// Edited items by their node in the whole tree. Versions of a document share most of it.
#[derive(Clone, Default)]
pub(crate) struct Items(RedBlackTreeMapSync<Id, Item>);

impl Items {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn get(&self, id: Id) -> Option<&Item> {
        self.0.get(&id)
    }

    pub(crate) fn with(&self, id: Id, item: Item) -> Self {
        Self(self.0.insert(id, item))
    }

    /// Whether any lies under a node.
    pub(crate) fn any_under(&self, tree: &Tree, id: Id) -> bool {
        self.0.range(id..).next().is_some_and(|(&item, _)| tree.contains(id, item))
    }

    pub(crate) fn splices(&self) -> Vec<Splice> {
        self.0.values().map(Item::splice).collect()
    }
}
