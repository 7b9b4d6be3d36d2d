//! Asking Argo CD to look at a repository that has changed. By itself it does so only every few minutes.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::json;
use tagwright::repositories_named_in;

use super::Leader;
use crate::cluster::{Object, in_parallel};
use crate::lock;

/// How many are asked for between two passes of the dispatcher.
const AT_A_TIME: usize = 32;

impl Leader {
    /// Has the objects that read one of some repositories refreshed. Those that were `updated` go at once.
    pub(super) fn refresh_readers(&self, repositories: &BTreeSet<String>, updated: &BTreeSet<&str>) {
        let reads = |object: &Object| match object.kind().is_application_set() {
            _ if object.repositories.is_disjoint(repositories) => false,
            true => !repositories_named_in(&json!({"spec": object.value()["spec"]["generators"]}))
                .is_disjoint(repositories),
            false => object.kind().is_application(),
        };
        let readers = self.store.snapshot().into_iter().filter(|it| reads(it));
        let (first, later): (Vec<_>, Vec<_>) =
            readers.partition(|it| updated.contains(it.key.as_str()) && !it.is_being_refreshed());
        self.ask_to_refresh(&first);
        lock(&self.stale).extend(later.iter().map(|it| it.key.clone()));
    }

    /// A refresh that is under way may have read the repository already, and would swallow a second request. So
    /// that one waits for its end.
    pub(super) fn send_refreshes(&self) {
        let (mut stale, mut due) = (lock(&self.stale), Vec::new());
        stale.retain(|key| match self.store.get(key) {
            Some(object) if due.len() == AT_A_TIME || object.is_being_refreshed() => true,
            object => {
                due.extend(object);
                false
            }
        });
        drop(stale);
        self.ask_to_refresh(&due);
    }

    fn ask_to_refresh(&self, objects: &[Arc<Object>]) {
        let errors = in_parallel(objects, |object| {
            let (annotation, value) = object.kind().refresh_annotation().filter(|_| self.goes_on())?;
            let patched = self
                .tools
                .api
                .patch(&object.path(), &json!({"metadata": {"annotations": {annotation: value}}}));
            patched.map(|it| self.store.refresh(object.successor(it))).err().filter(|error| !error.is(404))
        });
        if let Some(error) = errors.iter().flatten().next() {
            tracing::warn!("cannot ask Argo CD to refresh, so the change waits until it polls: {error}");
        }
    }
}
