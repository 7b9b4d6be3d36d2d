//! Background work, kept apart by whom it waits for.

use std::collections::HashMap;
use std::hash::Hash;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use tagwright::parallel::STACK_BYTES;

use crate::lock;

/// A queue for each key, with threads of its own for as long as it has items. One that blocks holds up no other.
pub(crate) struct Lanes<K, T> {
    /// How many threads one key may have.
    width: usize,
    lanes: Mutex<HashMap<K, Lane<T>>>,
    has_failed: AtomicBool,
}

struct Lane<T> {
    queued: Vec<T>,
    threads: usize,
}

impl<K: Clone + Eq + Hash + Send + 'static, T: Send + 'static> Lanes<K, T> {
    pub(crate) fn new(width: usize) -> Arc<Self> {
        Arc::new(Self { width, lanes: Mutex::default(), has_failed: AtomicBool::new(false) })
    }

    /// A thread gives `work` all that is queued under the key, again and again until nothing is.
    pub(crate) fn add(self: &Arc<Self>, key: K, items: Vec<T>, work: impl Fn(Vec<T>) + Send + 'static) {
        let mut lanes = lock(&self.lanes);
        let lane = lanes.entry(key.clone()).or_insert(Lane { queued: Vec::new(), threads: 0 });
        lane.queued.extend(items);
        if lane.threads == self.width {
            return;
        }
        lane.threads += 1;
        let shared = Arc::clone(self);
        let drain = move || {
            while let Some(items) = shared.take(&key) {
                if catch_unwind(AssertUnwindSafe(|| work(items))).is_err() {
                    shared.has_failed.store(true, Ordering::Relaxed);
                }
            }
        };
        if std::thread::Builder::new().stack_size(STACK_BYTES).spawn(drain).is_err() {
            lane.threads -= 1;
            self.has_failed.store(true, Ordering::Relaxed);
        }
    }

    pub(crate) fn is_idle(&self) -> bool {
        lock(&self.lanes).values().all(|lane| lane.threads == 0)
    }

    /// Whether some work was lost, because its thread panicked or could not be started.
    pub(crate) fn has_failed(&self) -> bool {
        self.has_failed.load(Ordering::Relaxed)
    }

    /// None: nothing is queued, and the thread ends.
    fn take(&self, key: &K) -> Option<Vec<T>> {
        let mut lanes = lock(&self.lanes);
        let lane = lanes.get_mut(key)?;
        if !lane.queued.is_empty() {
            return Some(std::mem::take(&mut lane.queued));
        }
        lane.threads -= 1;
        if lane.threads == 0 {
            lanes.remove(key);
        }
        None
    }
}
