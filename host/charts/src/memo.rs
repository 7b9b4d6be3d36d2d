//! Answers that many threads want at once, and that go stale.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use tagwright_facts::Answer;

use crate::archive::MIB;

/// Beyond this, answers are dropped, and the cache on disk stands in.
const MOST_BYTES: usize = 128 * MIB;
const BYTES_OF_AN_ENTRY: usize = 1024;

/// A value whose memory counts against the memo's limit.
pub(crate) trait Weigh {
    fn bytes(&self) -> usize;
}

impl<T: Weigh> Weigh for Arc<T> {
    fn bytes(&self) -> usize {
        T::bytes(self)
    }
}

struct Held<V> {
    answer: Answer<V>,
    since: Instant,
    bytes: usize,
}

type Cell<V> = Arc<Mutex<Option<Held<V>>>>;

/// One thread makes the answer for a key while the others wait for it.
pub(crate) struct Memo<K, V> {
    cells: Mutex<HashMap<K, Cell<V>>>,
    lifetime: Duration,
}

impl<K: Eq + Hash, V: Clone + Weigh> Memo<K, V> {
    pub(crate) fn new(lifetime: Duration) -> Self {
        Self { cells: Mutex::default(), lifetime }
    }

    pub(crate) fn get(&self, key: K, make: impl FnOnce() -> Answer<V>) -> Answer<V> {
        let asked = Instant::now();
        let cell = Arc::clone(lock(&self.cells).entry(key).or_default());
        let mut held = lock(&cell);
        // What was made while this thread waited is new enough.
        if let Some(held) = held.as_ref().filter(|it| it.since > asked || it.since.elapsed() < self.lifetime)
        {
            return held.answer.clone();
        }
        let answer = make();
        let bytes = BYTES_OF_AN_ENTRY + answer.as_ref().map_or(0, Weigh::bytes);
        *held = Some(Held { answer: answer.clone(), since: Instant::now(), bytes });
        drop(held);
        self.trim();
        answer
    }

    /// Drops what is stale or too much, unless a thread has it in hand.
    fn trim(&self) {
        let mut room = MOST_BYTES;
        lock(&self.cells).retain(|_, cell| {
            Arc::strong_count(cell) > 1
                || lock(cell).as_ref().is_some_and(|held| {
                    let stays = held.since.elapsed() < self.lifetime && held.bytes <= room;
                    room -= if stays { held.bytes } else { 0 };
                    stays
                })
        });
    }
}

/// Every value behind these locks is valid after each single change, so poison means nothing.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
