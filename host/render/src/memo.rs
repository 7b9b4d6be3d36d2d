//! Results that are remembered by a digest, within a budget.

use std::collections::HashMap;
use std::sync::Mutex;

use crate::locked;

pub(crate) type Key = [u8; 32];

pub(crate) struct Memo<T> {
    budget: usize,
    /// With the sum of their weights.
    entries: Mutex<(HashMap<Key, T>, usize)>,
}

impl<T: Clone> Memo<T> {
    pub(crate) fn new(budget: usize) -> Self {
        Self { budget, entries: Mutex::default() }
    }

    pub(crate) fn get(&self, key: &Key) -> Option<T> {
        locked(&self.entries).0.get(key).cloned()
    }

    /// A full memo starts afresh, since what is in use comes back at once.
    pub(crate) fn insert(&self, key: Key, value: T, weight: usize) {
        let (entries, total) = &mut *locked(&self.entries);
        if *total + weight > self.budget {
            entries.clear();
            *total = 0;
        }
        entries.insert(key, value);
        *total += weight;
    }
}
