//! Threads that policies can run on.
//!
//! A guest that recurses must hit its own stack limit before the thread's, or the process aborts.
//! The caller's thread may be small, so policies only ever run on stacks provided here.

use std::num::NonZero;
use std::sync::LazyLock;
use std::thread;

use tagwright_facts::parallel::{self, STACK_BYTES};

/// A guest's limit, and three times that for the host's frames below and above it.
const ENOUGH_STACK_BYTES: usize = 4 << 20;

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
    parallel::map(cores(), items, work)
}
