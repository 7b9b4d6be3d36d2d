//! How many renders run at once, over all the plans that share a renderer.

use std::sync::{Condvar, Mutex, PoisonError};

use crate::locked;

pub(crate) struct Permits {
    count: usize,
    /// The grant of each running render.
    taken: Mutex<Vec<Option<String>>>,
    freed: Condvar,
}

pub(crate) struct Permit<'a> {
    permits: &'a Permits,
    grant: Option<String>,
}

impl Permits {
    pub(crate) fn new(count: usize) -> Self {
        Self { count: count.max(1), taken: Mutex::default(), freed: Condvar::new() }
    }

    pub(crate) fn count(&self) -> usize {
        self.count
    }

    /// Waits for a free permit.
    pub(crate) fn take(&self, grant: Option<&str>) -> Permit<'_> {
        let grant = grant.map(str::to_owned);
        let waited = self.freed.wait_while(locked(&self.taken), |taken| !self.admits(taken, &grant));
        waited.unwrap_or_else(PoisonError::into_inner).push(grant.clone());
        Permit { permits: self, grant }
    }

    /// One more permit is kept for a grant that has none, so that one tenant's slow charts cannot take them all.
    fn admits(&self, taken: &[Option<String>], grant: &Option<String>) -> bool {
        taken.len() < self.count + usize::from(!taken.contains(grant))
    }
}

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        let mut taken = locked(&self.permits.taken);
        if let Some(index) = taken.iter().position(|grant| *grant == self.grant) {
            taken.swap_remove(index);
        }
        self.permits.freed.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tenant_that_fills_the_permits_leaves_one_for_another() {
        let (permits, [slow, other, third]) =
            (Permits::new(2), ["a", "b", "c"].map(|it| Some(it.to_owned())));
        assert!(!permits.admits(&[slow.clone(), slow.clone()], &slow));
        assert!(permits.admits(&[slow.clone(), slow.clone()], &other));
        assert!(!permits.admits(&[slow.clone(), slow, other], &third));
    }
}
