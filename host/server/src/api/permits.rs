//! How many requests are worked on at once.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::tokens::Caller;
use crate::metrics::Gauge;

pub(super) struct Permits {
    limit: usize,
    holders: Mutex<Vec<Caller>>,
    in_use: Gauge<0>,
}

/// Given back when it is dropped.
pub(super) struct Permit(Arc<Permits>, Caller);

impl Permits {
    pub(super) fn new(limit: usize, in_use: Gauge<0>) -> Arc<Self> {
        in_use.set([], 0.0);
        Arc::new(Self { limit, holders: Mutex::default(), in_use })
    }

    /// A tenant gets at most half of them, so that it cannot shut the others out.
    pub(super) fn take(self: &Arc<Self>, caller: &Caller) -> Option<Permit> {
        let mut holders = self.holders();
        let share = if caller.tenant.is_some() { self.limit.div_ceil(2) } else { self.limit };
        if holders.len() >= self.limit || holders.iter().filter(|holder| *holder == caller).count() >= share {
            return None;
        }
        holders.push(caller.clone());
        self.in_use.set([], holders.len() as f64);
        Some(Permit(Arc::clone(self), caller.clone()))
    }

    fn holders(&self) -> MutexGuard<'_, Vec<Caller>> {
        self.holders.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        let mut holders = self.0.holders();
        if let Some(index) = holders.iter().position(|holder| *holder == self.1) {
            holders.swap_remove(index);
        }
        self.0.in_use.set([], holders.len() as f64);
    }
}
