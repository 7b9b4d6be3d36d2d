//! Edits the items of a large document apart, so that an edit costs the item's size and not the document's.
//! An item is one of a list, or an entry of a block map.
//!
//! It is cut out as a list or map of one, edited and verified as such, and put back when the text is wanted.

use std::ops::Range;

use rpds::RedBlackTreeMapSync;
use serde_json::Value;

use crate::parse;
use crate::text::{self, Splice};
use crate::tree::{Form, Id, ROOT, Tree};

/// A smaller document is as quickly edited whole.
const LARGE_BYTES: usize = 8 << 10;

/// The outermost item on a path that is worth cutting out, and how many keys lead to it.
pub(crate) fn on_path(tree: &Tree, keys: &[String]) -> Option<(Id, usize)> {
    if tree.text.len() < LARGE_BYTES {
        return None;
    }
    let mut id = ROOT;
    for (key, depth) in keys.iter().zip(1..) {
        let can_be_cut = tree[id].is_list() || tree[id].form() == Some(Form::Block);
        id = tree.child(id, key)?.1;
        if can_be_cut && tree[id].end.saturating_sub(tree[id].entry) <= tree.text.len() / 4 {
            return Some((id, depth));
        }
    }
    None
}

pub(crate) struct Item {
    pub(crate) tree: Tree,
    pub(crate) cut: Cut,
}

/// Where an item was cut from, and how many bytes were put around it.
#[derive(Clone)]
pub(crate) struct Cut {
    range: Range<usize>,
    prefix: usize,
    suffix: usize,
}

impl Item {
    /// The item at a path. None: it cannot stand alone.
    pub(crate) fn cut(tree: &Tree, keys: &[String]) -> Option<Self> {
        let (id, []) = tree.find_own(keys).ok()? else { return None };
        let is_entangled = |&(alias, target): &(Id, Id)| {
            tree.contains(id, alias) != tree.contains(id, target)
                || tree.contains(target, id)
                || [alias, target].iter().any(|&node| node + 1 == id && tree[node].parent == tree[id].parent)
        };
        if tree.aliases().iter().any(is_entangled) {
            return None;
        }
        let (first, _) = tree.child(tree[id].parent?, keys.last()?)?;
        let (item, start) = (&tree[id], tree[first].entry);
        let line_start = tree.line_start(start);
        let (range, prefix, suffix) = if !tree.in_flow(id) {
            text::starts_line(&tree.text, start).then_some(())?;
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
        let tree = parse::tree(text, tree.line(start)).ok()?;
        Some(Self { tree, cut: Cut { range, prefix: prefix.len(), suffix: suffix.len() } })
    }

    /// A path that `depth` keys lead to this item on, as a path in the item's own tree.
    pub(crate) fn path_within(&self, keys: &[String], depth: usize) -> Vec<String> {
        let own = if self.tree[ROOT].is_list() { "0" } else { &keys[depth - 1] };
        std::iter::once(own.to_owned()).chain(keys.iter().skip(depth).cloned()).collect()
    }

    pub(crate) fn value(&self) -> Option<Value> {
        self.tree[ROOT].children().last().map(|&id| self.tree.value(id))
    }

    fn splice(&self) -> Splice {
        let text = &self.tree.text;
        Splice::new(self.cut.range.clone(), text::slice(text, self.cut.prefix..text.len() - self.cut.suffix))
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

    /// The keys of a map's entries that hold any.
    pub(crate) fn keys_under<'a>(&'a self, tree: &'a Tree, map: Id) -> impl Iterator<Item = String> {
        let entry_of = move |item| {
            std::iter::successors(Some(item), |&id| tree[id].parent).find(|&id| tree[id].parent == Some(map))
        };
        let values = self.0.range(map..).map_while(move |(&item, _)| entry_of(item));
        // A key is one node, and comes just before its value.
        values.filter(move |_| tree[map].is_map()).map(|value| tree.key(value - 1).into_owned())
    }

    pub(crate) fn splices(&self) -> Vec<Splice> {
        self.0.values().map(Item::splice).collect()
    }
}
