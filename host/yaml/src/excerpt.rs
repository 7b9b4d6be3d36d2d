//! A node as JSON text, straight from the tree, and without the large parts that a reader can do without.

use serde::ser::{Serialize, SerializeMap, SerializeSeq, Serializer};
use tagwright_syntax::pointer;

use crate::tree::{Id, Kind, Tree};

/// A value for a policy.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Excerpt {
    /// With aliases and merge keys resolved. What is left out is an empty map or list.
    pub json: String,
    /// As in [`Fragment`](crate::Fragment).
    pub spellings: Vec<(String, String)>,
    /// The pointers within `json` of what is left out.
    pub left_out: Vec<String>,
}

/// The maps and lists to leave out of an [`Excerpt`].
#[derive(Clone, Copy, Debug, Default)]
pub struct LeaveOut<'a> {
    /// From the value that is read. The key `*` stands for every item of a list.
    pub pointers: &'a [String],
    /// Only those whose source has more bytes than this.
    pub above_bytes: usize,
}

impl Tree {
    pub(crate) fn excerpt(&self, id: Id, leave_out: LeaveOut<'_>) -> Excerpt {
        let mut left_out = Vec::new();
        for pattern in leave_out.pointers {
            self.expand(id, String::new(), &pointer::keys(pattern).collect::<Vec<_>>(), &mut left_out);
        }
        left_out.retain(|(id, _)| self.is_collection_above(*id, leave_out.above_bytes));
        let left_out: Vec<_> = left_out.into_iter().map(|(_, at)| at).collect();
        let (mut json, mut spellings) = (Vec::new(), Vec::new());
        let node = Shown { tree: self, id, left_out: &left_out, at: "" };
        // Memory takes every write, and a tree holds nothing that JSON cannot say.
        _ = serde_json::to_writer(&mut json, &node);
        self.spellings(id, &mut String::new(), &left_out, &mut spellings);
        Excerpt { json: String::from_utf8(json).unwrap_or_default(), spellings, left_out }
    }

    pub(crate) fn is_collection_above(&self, id: Id, bytes: usize) -> bool {
        let node = &self[self.target(id)];
        !node.children().is_empty() && node.end.saturating_sub(node.start) > bytes
    }

    /// Adds the nodes that a pattern leads to, each with its pointer.
    fn expand(&self, id: Id, at: String, keys: &[String], found: &mut Vec<(Id, String)>) {
        let node = &self[self.target(id)];
        match keys.split_first() {
            None => found.push((id, at)),
            Some((key, rest)) if key == "*" && node.is_list() => {
                for (index, &item) in node.children().iter().enumerate() {
                    self.expand(item, format!("{at}/{index}"), rest, found);
                }
            }
            Some((key, rest)) => {
                if let Some((_, child)) = self.child(id, key) {
                    self.expand(child, pointer::join(&at, key), rest, found);
                }
            }
        }
    }
}

/// A node on its way into JSON.
struct Shown<'a> {
    tree: &'a Tree,
    id: Id,
    /// The pointers of what is left out. Empty below a node that leads to none of them.
    left_out: &'a [String],
    at: &'a str,
}

impl Shown<'_> {
    fn with_child<R>(&self, key: impl std::fmt::Display, id: Id, use_it: impl FnOnce(&Shown<'_>) -> R) -> R {
        if self.left_out.is_empty() {
            return use_it(&Shown { id, ..*self });
        }
        let at = pointer::join(self.at, &key.to_string());
        let leads_on = self.left_out.iter().any(|other| pointer::under(other, &at).is_some());
        use_it(&Shown { tree: self.tree, id, left_out: if leads_on { self.left_out } else { &[] }, at: &at })
    }
}

impl Serialize for Shown<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (tree, id) = (self.tree, self.tree.target(self.id));
        let is_left_out = self.left_out.iter().any(|at| at == self.at);
        match &tree[id].kind {
            Kind::Map(_) => {
                let mut map = serializer.serialize_map(None)?;
                for (key, value) in if is_left_out { Vec::new() } else { tree.effective(id) } {
                    self.with_child(&key, value, |child| map.serialize_entry(&key, child))?;
                }
                map.end()
            }
            Kind::List(_) => {
                let mut list = serializer.serialize_seq(None)?;
                let items = if is_left_out { &[] } else { tree[id].children() };
                for (index, &item) in items.iter().enumerate() {
                    self.with_child(index, item, |child| list.serialize_element(child))?;
                }
                list.end()
            }
            Kind::Scalar(_) | Kind::Alias(_) => match tree.typed(id) {
                Some(typed) => typed.serialize(serializer),
                None => serializer.serialize_str(tree.content(id)),
            },
        }
    }
}
