//! One document of a file, and its edited descendants.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use serde_json::Value;

use crate::edit::{self, Assignment};
use crate::error::Error;
use crate::excerpt::{Excerpt, LeaveOut};
use crate::items::{self, Item, Items};
use crate::layout::Layout;
use crate::search::Query;
use crate::tree::{Id, ROOT, Tree};
use crate::{inner, parse, read, text};

/// A value out of a document.
#[derive(Clone, Debug, PartialEq)]
pub struct Fragment {
    /// The value, with aliases and merge keys resolved.
    pub value: Value,
    /// The pointer within `value` and the source text of every number and boolean.
    pub spellings: Vec<(String, String)>,
}

impl Fragment {
    /// The value with its numbers and booleans as strings of their source text, so that `1.10` is not `1.1`.
    pub fn with_source_text(mut self) -> Value {
        for (pointer, spelling) in self.spellings {
            if let Some(place) = self.value.pointer_mut(&pointer) {
                *place = Value::String(spelling);
            }
        }
        self.value
    }
}

/// An immutable document that is cheap to clone. Edits return a new one.
///
/// A path is an RFC 6901 `pointer`. Each pointer in `inner` goes on into the YAML held by the string reached
/// so far.
#[derive(Clone)]
pub struct Document(Arc<Version>);

struct Version {
    origin: Arc<Origin>,
    whole: Arc<Tree>,
    /// Items edited since `whole` was parsed.
    items: Items,
    joined: OnceLock<Result<Box<Tree>, Error>>,
}

/// The document as the file has it.
struct Origin {
    whole: Arc<Tree>,
    offset: usize,
    layout: Layout,
}

impl Document {
    pub(crate) fn new(tree: Tree, offset: usize, layout: Layout) -> Self {
        let whole = Arc::new(tree);
        Self::version(Arc::new(Origin { whole: Arc::clone(&whole), offset, layout }), whole, Items::default())
    }

    fn version(origin: Arc<Origin>, whole: Arc<Tree>, items: Items) -> Self {
        Self(Arc::new(Version { origin, whole, items, joined: OnceLock::new() }))
    }

    /// The value at a path, or `None` if it is absent. Fails if an inner string is not YAML.
    pub fn get(&self, pointer: &str, inner: &[String]) -> Result<Option<Fragment>, Error> {
        self.read(pointer, inner, |tree, id| {
            let mut spellings = Vec::new();
            tree.spellings(id, &mut String::new(), &[], &mut spellings);
            Fragment { value: tree.value(id), spellings }
        })
    }

    /// The scalar at a path as it is written. None: it is absent, null, a map or a list.
    pub fn text(&self, pointer: &str, inner: &[String]) -> Option<String> {
        let text = |tree: &Tree, id| {
            let id = tree.target(id);
            (tree[id].scalar().is_some() && !tree.is_null(id)).then(|| tree.content(id).to_owned())
        };
        self.read(pointer, inner, text).ok()??
    }

    /// The keys of the map at a pointer.
    pub fn keys(&self, pointer: &str) -> Vec<String> {
        let keys = |tree: &Tree, id| {
            tree.effective(tree.target(id)).into_iter().map(|it| it.0.into_owned()).collect()
        };
        self.read(pointer, &[], keys).ok().flatten().unwrap_or_default()
    }

    /// The value at a path as JSON text.
    pub fn excerpt(
        &self,
        pointer: &str,
        inner: &[String],
        leave_out: LeaveOut<'_>,
    ) -> Result<Option<Excerpt>, Error> {
        let excerpt = |tree: &Tree, id| tree.excerpt(id, leave_out);
        // What is left out whole looks the same with and without the edited items.
        if let (Some(id), true) =
            (self.around_items(pointer, inner), leave_out.pointers.contains(&String::new()))
            && self.0.whole.is_collection_above(id, leave_out.above_bytes)
        {
            return Ok(Some(excerpt(&self.0.whole, id)));
        }
        self.read(pointer, inner, excerpt)
    }

    /// The keys of the entries of the map at a path that match a query, and perhaps of some that do not.
    pub fn search(&self, pointer: &str, inner: &[String], query: &Query) -> Result<Vec<String>, Error> {
        let Version { whole, items, .. } = &*self.0;
        if let Some(id) = self.around_items(pointer, inner) {
            let mut keys = whole.search(id, query);
            keys.extend(items.keys_under(whole, id));
            return Ok(keys);
        }
        Ok(self.read(pointer, inner, |tree, id| tree.search(id, query))?.unwrap_or_default())
    }

    fn read<T>(
        &self,
        pointer: &str,
        inner: &[String],
        read_node: impl FnOnce(&Tree, Id) -> T,
    ) -> Result<Option<T>, Error> {
        let (keys, inner) = inner::path(pointer, inner)?;
        let Version { whole, items, .. } = &*self.0;
        let found = match self.edited_item(&keys) {
            Some((item, keys)) => inner::read(&item.tree, &keys, &inner, read_node),
            None if !items.is_empty() && whole.find(&keys).is_some_and(|id| items.any_under(whole, id)) => {
                inner::read(self.joined()?, &keys, &inner, read_node)
            }
            None => inner::read(whole, &keys, &inner, read_node),
        };
        found.map_err(|error| self.locate(error, &keys, &inner))
    }

    /// The node at a path, if edited items lie below it.
    fn around_items(&self, pointer: &str, inner: &[String]) -> Option<Id> {
        let Version { whole, items, .. } = &*self.0;
        if items.is_empty() || !inner.is_empty() {
            return None;
        }
        let keys = read::keys(pointer)?;
        whole.find(&keys).filter(|&id| items.any_under(whole, id) && self.edited_item(&keys).is_none())
    }

    /// The length of the list at a pointer, without building its value.
    pub fn len(&self, pointer: &str) -> Option<usize> {
        let keys = read::keys(pointer)?;
        let (tree, id) = match self.edited_item(&keys) {
            Some((item, keys)) => (&item.tree, item.tree.find(&keys)?),
            None => (&*self.0.whole, self.0.whole.find(&keys)?),
        };
        let node = &tree[tree.target(id)];
        node.is_list().then(|| node.children().len())
    }

    /// The line, from 1, of the deepest node on a path that the original file has. For an entry of a map that
    /// is the line of its key. Inner pointers are followed into literal blocks.
    pub fn line(&self, pointer: &str, inner: &[String]) -> usize {
        let (keys, inner) = inner::path(pointer, inner).unwrap_or_default();
        self.line_of(&keys, &inner)
    }

    /// The document with `value` at a path. Missing maps are created, and `-` or a list's length appends.
    ///
    /// Only the bytes that must change do. If the value is there already the result [is the same](Self::is_same).
    /// An anchored value changes for its aliases too; a value reached through an alias or `<<` is overridden
    /// for this path alone. A map or list that exists is changed entry by entry, each at the cost of an edit.
    pub fn set(&self, pointer: &str, inner: &[String], value: &Value) -> Result<Document, Error> {
        self.edit(pointer, inner, Some(value))
    }

    /// The same as [`set`](Self::set) for each path in turn, at about the cost of one.
    pub fn set_all(&self, assignments: &[(&str, &[String], &Value)]) -> Result<Document, Error> {
        if let [(pointer, inner, value)] = assignments {
            return self.set(pointer, inner, value);
        }
        let paths = assignments.iter().map(|(pointer, inner, _)| inner::path(pointer, inner));
        let paths = paths.collect::<Result<Vec<_>, _>>()?;
        let all =
            paths.iter().zip(assignments).map(|((keys, inner), it)| Assignment { keys, inner, value: it.2 });
        let origin = &self.0.origin;
        Ok(match edit::set_all(self.joined()?, &origin.layout, &all.collect::<Vec<_>>())? {
            Some(tree) => Self::version(Arc::clone(origin), Arc::new(tree), Items::default()),
            None => self.clone(),
        })
    }

    /// The document without the entry at a path. If there is none the result [is the same](Self::is_same).
    pub fn remove(&self, pointer: &str, inner: &[String]) -> Result<Document, Error> {
        self.edit(pointer, inner, None)
    }

    /// The bytes of a scalar in the original file, inside any quotes. An alias leads to its anchor's.
    pub fn span(&self, pointer: &str) -> Option<Range<usize>> {
        let (tree, offset) = (self.original(), self.0.origin.offset);
        let node = &tree[tree.target(tree.find(&read::keys(pointer)?)?)];
        let range = node.scalar().map(|_| node.inside(&tree.text))?;
        Some(offset + range.start..offset + range.end)
    }

    /// The pointer and the text after `#` of each scalar that has a comment on its line.
    pub fn comments(&self) -> Vec<(String, String)> {
        let mut found = Vec::new();
        let whole = self.joined().unwrap_or(&self.0.whole);
        if whole.text.contains('#') {
            whole.comments(ROOT, "", false, &mut found);
        }
        found
    }

    /// The comments with a word in them, on or directly above the line of each scalar below a path. Their
    /// pointers start there.
    pub fn comments_with(&self, pointer: &str, inner: &[String], word: &str) -> Vec<(String, String)> {
        let collect = |tree: &Tree, id| {
            let mut found = Vec::new();
            if tree.text.contains(word) {
                tree.comments(id, "", true, &mut found);
            }
            found.retain(|(_, comment)| comment.contains(word));
            found
        };
        self.read(pointer, inner, collect).ok().flatten().unwrap_or_default()
    }

    /// The entries of the original file that do not count because their key comes again: for each, an error
    /// that names both lines, and its text.
    pub fn duplicates(&self) -> impl Iterator<Item = (Error, &str)> {
        self.original().duplicates()
    }

    /// Whether the original file has an alias in it, apart from the YAML in its strings.
    pub fn has_aliases(&self) -> bool {
        !self.original().aliases().is_empty()
    }

    /// Whether the original file has an anchor or an alias on the way to a pointer, or anywhere below it.
    pub fn may_share(&self, pointer: &str) -> bool {
        let tree = self.original();
        let Some(Ok((id, rest))) =
            read::keys(pointer).map(|keys| tree.find_own(&keys).map(|it| (it.0, it.1.len())))
        else {
            return self.has_aliases();
        };
        let mut on_the_way = std::iter::successors(Some(id), |&id| tree[id].parent);
        let is_plain = tree[id].scalar().is_some() || rest > 0 && tree.target(id) == id;
        self.has_aliases() && (!is_plain || on_the_way.any(|id| tree.property(id, '&').is_some()))
    }

    /// Whether the original file has the value at a path only through an alias or `<<`.
    pub fn is_borrowed(&self, pointer: &str, inner: &[String]) -> bool {
        inner::path(pointer, inner)
            .is_ok_and(|(keys, inner)| inner::is_borrowed(self.original(), &keys, &inner))
    }

    /// Whether both are one and the same version, not merely equal.
    pub fn is_same(&self, other: &Document) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    fn original(&self) -> &Tree {
        &self.0.origin.whole
    }

    /// The range of the file that the document was read from, and the text there.
    pub(crate) fn source(&self) -> (Range<usize>, &str) {
        let (text, offset) = (&self.original().text, self.0.origin.offset);
        (offset..offset + text.len(), text)
    }

    /// The whole tree with the edited items put back, and parsed again.
    pub(crate) fn joined(&self) -> Result<&Tree, Error> {
        let Version { whole, items, joined, .. } = &*self.0;
        if items.is_empty() {
            return Ok(whole);
        }
        let join = || {
            let tree = parse::tree(self.source_text().into_owned(), whole.first_line)?;
            let edited = |id| items.get(id).and_then(Item::value);
            if tree.value(ROOT) != whole.value_with(ROOT, &edited) {
                return Err(Error::new("the edited parts of the document do not fit together"));
            }
            Ok(Box::new(tree))
        };
        joined.get_or_init(join).as_deref().map_err(Error::clone)
    }

    fn source_text(&self) -> Cow<'_, str> {
        let Version { whole, items, .. } = &*self.0;
        if items.is_empty() {
            (&whole.text).into()
        } else {
            text::spliced(&whole.text, &items.splices()).into()
        }
    }

    fn edited_item(&self, keys: &[String]) -> Option<(&Item, Vec<String>)> {
        let items = Some(&self.0.items).filter(|items| !items.is_empty())?;
        let (id, depth) = items::on_path(&self.0.whole, keys)?;
        let item = items.get(id)?;
        Some((item, item.path_within(keys, depth)))
    }

    fn edit(&self, pointer: &str, inner: &[String], value: Option<&Value>) -> Result<Document, Error> {
        let (keys, inner) = inner::path(pointer, inner)?;
        match self.edited(&keys, &inner, value) {
            Ok(Some((whole, items))) => Ok(Self::version(Arc::clone(&self.0.origin), whole, items)),
            Ok(None) => Ok(self.clone()),
            Err(error) => Err(self.locate(error, &keys, &inner)),
        }
    }

    fn edited(
        &self,
        keys: &[String],
        inner: &[Vec<String>],
        value: Option<&Value>,
    ) -> Result<Option<(Arc<Tree>, Items)>, Error> {
        let Version { origin, whole, items, .. } = &*self.0;
        // Removing an item itself renumbers the others.
        let inside = items::on_path(whole, keys).filter(|&(_, depth)| depth < keys.len() || value.is_some());
        if let Some((id, depth)) = inside {
            let fresh = if items.get(id).is_none() { Item::cut(whole, &keys[..depth]) } else { None };
            if let Some(item) = items.get(id).or(fresh.as_ref()) {
                let edited =
                    inner::edit(&item.tree, &origin.layout, &item.path_within(keys, depth), inner, value)?;
                let version =
                    |tree| (Arc::clone(whole), items.with(id, Item { tree, cut: item.cut.clone() }));
                return Ok(edited.map(version));
            }
        }
        let edited = inner::edit(self.joined()?, &origin.layout, keys, inner, value)?;
        Ok(edited.map(|tree| (Arc::new(tree), Items::default())))
    }

    fn line_of(&self, keys: &[String], inner: &[Vec<String>]) -> usize {
        let tree = self.original();
        inner::line(tree, keys, inner).unwrap_or_else(|| tree.line(tree[ROOT].start))
    }

    /// Earlier edits move lines, so an error takes its own from the original file.
    fn locate(&self, error: Error, keys: &[String], inner: &[Vec<String>]) -> Error {
        let original = inner::fault(self.original(), keys, inner).filter(|fault| fault.is_like(&error));
        original.filter(|fault| fault.line().is_some()).unwrap_or_else(|| error.at(self.line_of(keys, inner)))
    }
}

impl fmt::Debug for Document {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Document").field(&self.source_text()).finish()
    }
}
