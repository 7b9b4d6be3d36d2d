//! Asking for a cycle before the interval is over.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use crate::cluster::Object;
use crate::lock;

/// More than this between two cycles is a flood, and what is dropped waits for the interval.
const MOST_REPOSITORIES: usize = 10_000;
const LONGEST_PATH: usize = 512;

/// Has the objects that use an image planned at once.
#[derive(Clone, Debug, Default)]
pub struct Trigger(Arc<Mutex<Option<Requests>>>);

#[derive(Debug, Default)]
pub(crate) struct Requests {
    /// The keys of the objects that have changed, and of their owners.
    pub(crate) objects: BTreeSet<String>,
    /// Each object that has changed in any way, as `NAMESPACE/NAME`. A gate may have read its status.
    pub(crate) touched: BTreeSet<String>,
    /// Whether a rule has changed, or it is not known what has.
    pub(crate) everything: bool,
    /// Whether something has changed that any `ImageUpdateAutomation` may read.
    pub(crate) automations: bool,
    pub(crate) repositories: BTreeSet<String>,
    /// Each with the path of its repository.
    pub(crate) tags: BTreeSet<(String, String)>,
}

impl Trigger {
    /// Has the repositories whose names end in this path listed again, on whichever registry: a mirror's
    /// name differs from the sender's. False: this process does not lead, and will do nothing.
    pub fn scan(&self, path: &str) -> bool {
        self.scan_tags(path, Vec::new())
    }

    /// The same, and these tags are looked up anew even if their images are remembered.
    pub fn scan_tags(&self, path: &str, named: Vec<String>) -> bool {
        let mut requests = lock(&self.0);
        let Some(Requests { repositories, tags, .. }) = requests.as_mut() else { return false };
        if repositories.len() < MOST_REPOSITORIES && path.len() <= LONGEST_PATH {
            repositories.insert(path.to_owned());
            let room = MOST_REPOSITORIES.saturating_sub(tags.len());
            tags.extend(named.into_iter().take(room).map(|tag| (tag, path.to_owned())));
        }
        true
    }

    pub(crate) fn object_changed(&self, object: &Object) {
        if let Some(requests) = &mut *lock(&self.0) {
            requests.objects.extend(object.owner_keys().chain([object.key.clone()]));
            requests.everything |= object.kind().is_rule();
            requests.automations |= object.kind().serves_automations();
        }
    }

    pub(crate) fn plan_again(&self, object: &Object) {
        lock(&self.0).iter_mut().for_each(|requests| _ = requests.objects.insert(object.key.clone()));
    }

    pub(crate) fn object_touched(&self, object: &Object) {
        lock(&self.0).iter_mut().for_each(|requests| _ = requests.touched.insert(object.full_name()));
    }

    pub(crate) fn listing_changed(&self) {
        lock(&self.0).iter_mut().for_each(|requests| requests.everything = true);
    }

    pub(crate) fn set_open(&self, is_open: bool) {
        *lock(&self.0) = is_open.then(Requests::default);
    }

    pub(crate) fn take(&self) -> Requests {
        lock(&self.0).as_mut().map(std::mem::take).unwrap_or_default()
    }
}
