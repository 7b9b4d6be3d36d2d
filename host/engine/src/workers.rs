//! Threads that policies can run on.
//!
//! A guest that recurses must hit its own stack limit before the thread's, or the process aborts.
//! The caller's thread may be small, so policies only ever run on stacks provided here.

use std::num::NonZero;
use std::panic::resume_unwind;
use std::sync::{LazyLock, Mutex, PoisonError};
use std::thread::{self, Builder, Scope, ScopedJoinHandle};

/// A guest's limit, and three times that for the host's frames below and above it.
const ENOUGH_STACK_BYTES: usize = 4 << 20;
const STACK_BYTES: usize = 8 << 20;

static CORES: LazyLock<usize> = LazyLock::new(|| thread::available_parallelism().map_or(1, NonZero::get));

pub(crate) fn cores() -> usize {
    *CORES
}

/// Runs `work` with room on the stack, moving to a new one if the caller's is short.
pub(crate) fn on_large_stack<R>(work: impl FnOnce() -> R) -> R {
    stacker::maybe_grow(ENOUGH_STACK_BYTES, STACK_BYTES, work)
}

/// Applies `work` to each item on every core, keeping the order. Call it only from a large stack.
pub(crate) fn map<T: Send, R: Send>(
    items: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    let items: Vec<_> = items.into_iter().enumerate().collect();
    let helpers = CORES.min(items.len()).saturating_sub(1);
    let queue = Mutex::new(items.into_iter());
    let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
    let drain = || std::iter::from_fn(next).map(|(index, item)| (index, work(item))).collect::<Vec<_>>();
    let mut results = thread::scope(|scope| {
        let helpers: Vec<_> = (0..helpers).map_while(|_| spawn(scope, drain).ok()).collect();
        let mut results = drain();
        results.extend(helpers.into_iter().flat_map(join));
        results
    });
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}

fn spawn<'scope, R: Send + 'scope>(
    scope: &'scope Scope<'scope, '_>,
    work: impl FnOnce() -> R + Send + 'scope,
) -> std::io::Result<ScopedJoinHandle<'scope, R>> {
    Builder::new().name("tagwright-worker".to_owned()).stack_size(STACK_BYTES).spawn_scoped(scope, work)
}

fn join<R>(thread: ScopedJoinHandle<'_, R>) -> R {
    thread.join().unwrap_or_else(|panic| resume_unwind(panic))
}
