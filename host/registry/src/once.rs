//! Values that many tasks want at once, and that go stale.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use tagwright_facts::Answer;

/// Long enough for the tasks in line to share a failure, short enough for the next run to try again.
pub(crate) const FAILURE_LIFETIME: Duration = Duration::from_secs(10);

/// One task makes the value while the others wait for it.
pub(crate) struct Once<T>(tokio::sync::Mutex<Option<(Answer<Arc<T>>, Instant)>>);

impl<T> Default for Once<T> {
    fn default() -> Self {
        Self(tokio::sync::Mutex::new(None))
    }
}

impl<T> Once<T> {
    /// The value, made anew by `make`, with its lifetime, if it has expired or is the `rejected` one.
    pub(crate) async fn get(
        &self,
        rejected: Option<&Arc<T>>,
        make: impl Future<Output = Answer<(T, Duration)>>,
    ) -> Answer<Arc<T>> {
        let mut held = self.0.lock().await;
        if let Some((answer, expiry)) = &*held
            && Instant::now() < *expiry
            && !answer.as_ref().is_ok_and(|value| rejected.is_some_and(|it| Arc::ptr_eq(it, value)))
        {
            return answer.clone();
        }
        let (answer, lifetime) = match make.await {
            Ok((value, lifetime)) => (Ok(Arc::new(value)), lifetime),
            Err(failure) => (Err(failure), FAILURE_LIFETIME),
        };
        *held = Some((answer.clone(), Instant::now() + lifetime));
        answer
    }
}

/// One shared value for each key.
pub(crate) struct Shared<K, V>(Mutex<HashMap<K, Arc<V>>>);

impl<K, V> Default for Shared<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Eq + Hash, V> Shared<K, V> {
    pub(crate) fn get(&self, key: K, make: impl FnOnce() -> V) -> Arc<V> {
        lock(&self.0).entry(key).or_insert_with(|| Arc::new(make())).clone()
    }

    /// Bounds the memory of a long-lived client, at the price of logging in again.
    pub(crate) fn trim(&self, most: usize) {
        let mut values = lock(&self.0);
        if values.len() > most {
            values.retain(|_, value| Arc::strong_count(value) > 1);
        }
    }
}

/// Every value behind these locks is valid after each single change, so poison means nothing.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
