//! The entries of a map of values. Those of a large map are read when they are asked for.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use tagwright_guest::Location;
use tagwright_guest::writer::documents::{self, Query};

use super::{Shape, Tree};
use crate::unread;

/// The entries of a map, by name.
#[derive(Clone, Debug, Default)]
pub struct Fields {
    /// These hide the entries of `unread` with the same names.
    known: BTreeMap<String, Tree>,
    unread: Option<Rc<Unread>>,
}

#[derive(Debug)]
struct Unread {
    source: Source,
    /// The entries that were asked for. They are never freed, since an instance lives for one call.
    asked: RefCell<BTreeMap<String, Option<&'static Tree>>>,
    all: OnceCell<BTreeMap<String, Tree>>,
}

#[derive(Debug)]
enum Source {
    /// A map in a document, and the layer that it belongs to.
    Stored(Location, usize),
    /// The lower and the higher of two maps.
    Merged(Fields, Fields),
}

impl Fields {
    pub(super) fn stored(at: Location, layer: usize) -> Self {
        Self::from(Source::Stored(at, layer))
    }

    /// The value under a name.
    pub fn get(&self, name: &str) -> Option<&Tree> {
        self.known.get(name).or_else(|| self.unread.as_ref()?.get(name))
    }

    /// Every entry, by name. This reads a large map whole.
    pub fn iter(&self) -> impl Iterator<Item = (&String, &Tree)> {
        let merged: Option<BTreeMap<_, _>> =
            self.unread.as_ref().map(|unread| unread.all().iter().chain(&self.known).collect());
        let known = if merged.is_none() { Some(&self.known) } else { None };
        known.into_iter().flatten().chain(merged.into_iter().flatten())
    }

    /// Whether it has no entries.
    pub fn is_empty(&self) -> bool {
        self.known.is_empty() && self.unread.is_none()
    }

    /// Visits the entries that may hold a match, by name. Of a small map, that is all of them.
    pub(super) fn visit_matching<'a>(&'a self, query: Query, mut visit: impl FnMut(&str, &'a Tree)) {
        if self.unread.is_none() {
            return self.known.iter().for_each(|(name, tree)| visit(name, tree));
        }
        for name in self.names_matching(query) {
            self.get(&name).into_iter().for_each(|tree| visit(&name, tree));
        }
    }

    fn names_matching(&self, query: Query) -> BTreeSet<String> {
        let mut names: BTreeSet<_> = self.known.keys().cloned().collect();
        match self.unread.as_ref().map(|unread| &unread.source) {
            Some(Source::Stored(at, _)) => names.extend(documents::search(at, query).unwrap_or_default()),
            Some(Source::Merged(lower, higher)) => {
                names.extend([lower, higher].into_iter().flat_map(|fields| fields.names_matching(query)));
            }
            None => {}
        }
        names
    }

    /// The value under a name, to change it. It is null if it is new.
    pub(super) fn entry(&mut self, name: &str) -> &mut Tree {
        let Self { known, unread } = self;
        let stored = || unread.as_ref()?.get(name).cloned();
        known.entry(name.to_owned()).or_insert_with(|| stored().unwrap_or_default())
    }

    /// Keeps the entries that pass a test, which may change them. This reads a large map whole.
    pub(super) fn retain(&mut self, keeps: impl FnMut(&String, &mut Tree) -> bool) {
        if self.unread.is_some() {
            *self = self.iter().map(|(name, tree)| (name.clone(), tree.clone())).collect();
        }
        self.known.retain(keeps);
    }

    /// Lays the entries of `higher` over these.
    pub(super) fn merge(&mut self, higher: Self) {
        if self.is_empty() {
            *self = higher;
        } else if self.unread.is_some() || higher.unread.is_some() {
            *self = Self::from(Source::Merged(std::mem::take(self), higher));
        } else {
            higher
                .known
                .into_iter()
                .for_each(|(name, value)| self.known.entry(name).or_default().merge(value));
        }
    }
}

impl Unread {
    fn get(&self, name: &str) -> Option<&Tree> {
        if let Some(all) = self.all.get() {
            return all.get(name);
        }
        if let Some(known) = self.asked.borrow().get(name) {
            return *known;
        }
        let found = self.source.read(name).map(|tree| &*Box::leak(Box::new(tree)));
        self.asked.borrow_mut().insert(name.to_owned(), found);
        found
    }

    fn all(&self) -> &BTreeMap<String, Tree> {
        self.all.get_or_init(|| match &self.source {
            Source::Stored(at, layer) => match Tree::of(&unread::whole(at), *layer).shape {
                Shape::Map(fields) => fields.known,
                _ => BTreeMap::new(),
            },
            Source::Merged(lower, higher) => {
                let mut all = BTreeMap::<_, Tree>::new();
                for (name, value) in lower.iter().chain(higher.iter()) {
                    all.entry(name.clone()).or_default().merge(value.clone());
                }
                all
            }
        })
    }
}

impl Source {
    fn read(&self, name: &str) -> Option<Tree> {
        match self {
            Self::Stored(at, layer) => {
                Some(Tree::of(&unread::read_parts(&[at.key(name)]).pop()?.ok()??, *layer))
            }
            Self::Merged(lower, higher) => [lower, higher]
                .into_iter()
                .filter_map(|it| it.get(name).cloned())
                .reduce(|mut lower, higher| {
                    lower.merge(higher);
                    lower
                }),
        }
    }
}

impl From<Source> for Fields {
    fn from(source: Source) -> Self {
        let unread = Unread { source, asked: RefCell::default(), all: OnceCell::new() };
        Self { known: BTreeMap::new(), unread: Some(Rc::new(unread)) }
    }
}

impl FromIterator<(String, Tree)> for Fields {
    fn from_iter<I: IntoIterator<Item = (String, Tree)>>(entries: I) -> Self {
        Self { known: entries.into_iter().collect(), unread: None }
    }
}
