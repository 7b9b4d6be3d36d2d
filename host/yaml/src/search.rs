//! Finds the entries of a large map that matter to one image, without reading the others.

use std::collections::HashMap;

use crate::tree::{Id, Kind, Tree};

/// What an entry must have somewhere in it, its own key included. Case is ignored.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Query {
    /// Every word of this text, in keys or scalars. A word is a run of ASCII letters and digits.
    Words(String),
    /// A key with this ending, in a map that has no string with a `/` under any of the other keys.
    Key {
        /// The end of the key.
        ending: String,
        /// The keys that rule a map out.
        unless_beside: Vec<String>,
    },
}

/// The entries of a map, and for each word the positions of those that have it, in order.
pub(crate) struct WordIndex {
    keys: Vec<String>,
    by_word: HashMap<String, Vec<usize>>,
}

impl Tree {
    /// The keys of the entries of a map that match, in their order.
    pub(crate) fn search(&self, map: Id, query: &Query) -> Vec<String> {
        let map = self.target(map);
        match query {
            Query::Words(text) => self.caches().words.get_or(map, || self.index_words(map)).find(text),
            Query::Key { ending, unless_beside } => {
                let find = || self.entries_with_key(map, &ending.to_ascii_lowercase(), unless_beside);
                self.caches().keys.get_or((map, query.clone()), find).to_vec()
            }
        }
    }

    fn index_words(&self, map: Id) -> WordIndex {
        let mut index = WordIndex { keys: Vec::new(), by_word: HashMap::new() };
        for (position, (key, value)) in self.effective(map).into_iter().enumerate() {
            let mut add = |text: &str| {
                for word in words(text) {
                    let positions = index.by_word.entry(word).or_default();
                    if positions.last() != Some(&position) {
                        positions.push(position);
                    }
                }
            };
            add(&key);
            self.visit_texts(value, &mut add);
            index.keys.push(key.into_owned());
        }
        index
    }

    fn visit_texts(&self, id: Id, visit: &mut impl FnMut(&str)) {
        match &self[id].kind {
            Kind::Scalar(_) => visit(self.content(id)),
            Kind::Alias(target) => self.visit_texts(*target, visit),
            Kind::List(_) | Kind::Map(_) => {
                self[id].children().iter().for_each(|&child| self.visit_texts(child, visit));
            }
        }
    }

    fn entries_with_key(&self, map: Id, ending: &str, unless_beside: &[String]) -> Vec<String> {
        let has_path = |key: &String| {
            let text = self.child(map, key).and_then(|(_, value)| self.string(value));
            text.is_some_and(|text| text.contains('/'))
        };
        let own_keys_count = !unless_beside.iter().any(has_path);
        let matching = self.effective(map).into_iter().filter(|(key, value)| {
            own_keys_count && key.to_ascii_lowercase().ends_with(ending)
                || self.has_key_below(*value, ending, unless_beside)
        });
        matching.map(|(key, _)| key.into_owned()).collect()
    }

    fn has_key_below(&self, id: Id, ending: &str, unless_beside: &[String]) -> bool {
        let id = self.target(id);
        match &self[id].kind {
            Kind::Map(_) => !self.entries_with_key(id, ending, unless_beside).is_empty(),
            _ => self[id].children().iter().any(|&item| self.has_key_below(item, ending, unless_beside)),
        }
    }
}

impl WordIndex {
    fn find(&self, text: &str) -> Vec<String> {
        let positions_of = |word| self.by_word.get(&word).map_or(&[][..], Vec::as_slice);
        let lists: Vec<_> = words(text).map(positions_of).collect();
        let Some(rarest) = lists.iter().min_by_key(|list| list.len()) else { return self.keys.clone() };
        let has_all = |position: &&usize| lists.iter().all(|list| list.binary_search(position).is_ok());
        rarest.iter().filter(has_all).map(|&position| self.keys[position].clone()).collect()
    }
}

fn words(text: &str) -> impl Iterator<Item = String> {
    let pieces = text.split(|c: char| !c.is_ascii_alphanumeric());
    pieces.filter(|word| !word.is_empty()).map(str::to_ascii_lowercase)
}
