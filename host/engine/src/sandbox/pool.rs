//! Memory for instances, mapped once and wiped between calls. Mapping it anew for each call would
//! take the kernel as long as the calls themselves.

use std::sync::{Condvar, Mutex, PoisonError};

use wasmtime::{Enabled, PoolingAllocationConfig};

use crate::workers;

/// Each memory reserves gigabytes of address space, however small it is.
pub(super) const MEMORIES_PER_CALL: u32 = 2;
const TABLES_PER_CALL: u32 = 16;
const CORE_INSTANCES_PER_CALL: u32 = 256;
const TABLE_ELEMENTS: usize = 200_000;
/// Enough for the stack, data and usual heap of a Rust guest.
const RESIDENT_BYTES: usize = 2 << 20;

/// Bounds how many things are under way at once.
pub(crate) struct Permits {
    free: Mutex<u32>,
    freed: Condvar,
}

pub(crate) struct Permit<'a>(&'a Permits);

fn count() -> u32 {
    workers::cores().saturating_mul(4).clamp(16, 256) as u32
}

pub(super) fn config() -> PoolingAllocationConfig {
    let mut pool = PoolingAllocationConfig::new();
    pool.total_component_instances(count())
        .total_memories(count() * MEMORIES_PER_CALL)
        .max_memories_per_component(MEMORIES_PER_CALL)
        .max_memories_per_module(MEMORIES_PER_CALL)
        .total_tables(count() * TABLES_PER_CALL)
        .max_tables_per_component(TABLES_PER_CALL)
        .max_tables_per_module(TABLES_PER_CALL)
        .total_core_instances(count() * CORE_INSTANCES_PER_CALL)
        .max_core_instances_per_component(CORE_INSTANCES_PER_CALL)
        .table_elements(TABLE_ELEMENTS)
        .linear_memory_keep_resident(RESIDENT_BYTES)
        .table_keep_resident(64 << 10)
        .pagemap_scan(Enabled::Auto);
    pool
}

/// One for each call that the pool has room for. That is more than the cores can use, so a wait is rare.
pub(super) fn permits() -> Permits {
    Permits::new(count())
}

impl Permits {
    pub(crate) fn new(count: u32) -> Self {
        Self { free: Mutex::new(count), freed: Condvar::new() }
    }

    /// Waits for room.
    pub(crate) fn take(&self) -> Permit<'_> {
        let free = self.free.lock().unwrap_or_else(PoisonError::into_inner);
        *self.freed.wait_while(free, |free| *free == 0).unwrap_or_else(PoisonError::into_inner) -= 1;
        Permit(self)
    }
}

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        let mut free = self.0.free.lock().unwrap_or_else(PoisonError::into_inner);
        *free += 1;
        // Waking costs a system call, and only a full pool has anybody waiting.
        if *free == 1 {
            self.0.freed.notify_all();
        }
    }
}
