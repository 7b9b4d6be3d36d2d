//! The latest known version of every watched object.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use super::object::key;
use super::{Kind, Object};
use crate::lock;

/// One watch: a kind in a namespace, or in all.
pub(super) type Feed = (Kind, Option<String>);

#[derive(Default)]
pub(crate) struct Store(Mutex<Contents>);

#[derive(Default)]
struct Contents {
    objects: BTreeMap<String, Arc<Object>>,
    listed: BTreeSet<Feed>,
}

impl Store {
    pub(crate) fn snapshot(&self) -> Vec<Arc<Object>> {
        lock(&self.0).objects.values().cloned().collect()
    }

    pub(crate) fn get(&self, key: &str) -> Option<Arc<Object>> {
        lock(&self.0).objects.get(key).cloned()
    }

    /// The objects of every watched kind with a name.
    pub(crate) fn named(&self, namespace: &str, name: &str) -> Vec<Arc<Object>> {
        let contents = lock(&self.0);
        let keys: BTreeSet<_> = contents
            .listed
            .iter()
            .map(|(kind, _)| key(&kind.api_version, &kind.name, namespace, name))
            .collect();
        keys.iter()
            .filter_map(|key| contents.objects.get(key))
            .filter(|it| !it.is_being_deleted())
            .cloned()
            .collect()
    }

    /// Takes the answer to a request of ours, which a watch may tell of only later. A plan from an object
    /// that lacks our own last write would take that for a rollback.
    pub(crate) fn refresh(&self, object: Object) {
        let mut contents = lock(&self.0);
        if contents.objects.contains_key(&object.key) {
            contents.put(Arc::new(object));
        }
    }

    /// True if that changed more than a status.
    pub(super) fn put(&self, object: Arc<Object>) -> bool {
        lock(&self.0).put(object)
    }

    pub(crate) fn remove(&self, object: &Object) {
        let objects = &mut lock(&self.0).objects;
        if objects.get(&object.key).is_some_and(|known| known.uid() == object.uid()) {
            objects.remove(&object.key);
        }
    }

    /// Takes a whole listing. True if that changed more than statuses.
    pub(super) fn replace(&self, feed: &Feed, listing: Vec<Object>) -> bool {
        let (mut contents, (kind, namespace)) = (lock(&self.0), feed);
        let is_of_feed =
            |it: &Object| it.kind() == kind && namespace.as_ref().is_none_or(|name| name == it.namespace());
        let (listed, before): (BTreeSet<_>, _) =
            (listing.iter().map(|it| &it.key).collect(), contents.objects.len());
        contents.objects.retain(|key, object| !is_of_feed(object) || listed.contains(key));
        let mut has_changed = contents.objects.len() < before;
        listing.into_iter().for_each(|object| has_changed |= contents.put(Arc::new(object)));
        contents.listed.insert(feed.clone());
        has_changed
    }

    /// Marks a feed as no longer known, so that nothing is planned from what it last showed.
    pub(super) fn doubt(&self, feed: &Feed) {
        lock(&self.0).listed.remove(feed);
    }

    pub(super) fn feeds_listed(&self) -> usize {
        lock(&self.0).listed.len()
    }
}

impl Contents {
    fn put(&mut self, object: Arc<Object>) -> bool {
        let known = self.objects.get(&object.key);
        if known.is_some_and(|known| known.is_later_than(&object)) {
            return false;
        }
        let has_changed = known.is_none_or(|known| !known.has_essence_of(&object));
        self.objects.insert(object.key.clone(), object);
        has_changed
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn app(name: &str, version: u32, tag: &str) -> Object {
        let value = json!({"metadata": {"resourceVersion": version.to_string()}, "spec": {"tag": tag}});
        Arc::into_inner(Object::sample("Application", name, value)).unwrap()
    }

    fn tags(store: &Store) -> Vec<String> {
        store.snapshot().iter().map(|it| format!("{} {}", it.name(), it.value()["spec"]["tag"])).collect()
    }

    #[test]
    fn a_late_watch_does_not_undo_our_own_write() {
        let (store, feed) = (Store::default(), (app("a", 1, "").kind().clone(), Some("argocd".to_owned())));
        assert!(
            store.put(app("a", 9, "old").into())
                && store.put(app("gone", 1, "x").into())
                && store.put(app("shop/b", 1, "x").into())
        );
        store.refresh(app("a", 11, "new"));
        assert!(!store.put(app("a", 10, "old").into()));
        assert!(store.replace(&feed, vec![app("a", 10, "old")]));
        store.refresh(app("gone", 12, "x"));
        assert_eq!(tags(&store), ["a \"new\"", "b \"x\""]);
        assert!(!store.put(app("a", 13, "new").into()), "only a status changed");
    }
}
