//! Work on several threads, for the engine and for providers.
//!
//! Each call has threads of its own. In a shared pool, work that blocks would hold up other tenants' work.

use std::panic::resume_unwind;
use std::sync::{Mutex, PoisonError};
use std::thread::{self, Builder};

/// The stack of each further thread, on which a policy can run.
pub const STACK_BYTES: usize = 8 << 20;

/// Applies `work` to each item, on this thread and at most `width - 1` more. The results keep the order.
pub fn map<T: Send, R: Send>(
    width: usize,
    items: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    let items: Vec<_> = items.into_iter().enumerate().collect();
    let helpers = width.min(items.len()).saturating_sub(1);
    let queue = Mutex::new(items.into_iter());
    let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
    let drain = || std::iter::from_fn(next).map(|(index, item)| (index, work(item))).collect::<Vec<_>>();
    let mut results = thread::scope(|scope| {
        // A thread that cannot be started only costs time.
        let spawn = |_| Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, drain).ok();
        let helpers: Vec<_> = (0..helpers).map_while(spawn).collect();
        let mut results = drain();
        results.extend(
            helpers.into_iter().flat_map(|it| it.join().unwrap_or_else(|panic| resume_unwind(panic))),
        );
        results
    });
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
