//! A request that is being worked on, and what becomes of it when its caller hangs up.
//!
//! Work cannot be interrupted. So an abandoned request is told that every further need has failed, and if it
//! is waiting for a registry meanwhile, it gives its permit to the next caller.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tagwright::{Code, Facts, Failure, Need, Provider};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::permits::Permit;

/// How many small abandoned requests may wait in the place of one of the largest size.
const SHARES: usize = 16;

/// Bounds the abandoned requests that wait without a permit, since each keeps a thread and its documents.
pub(super) struct WaitingRoom {
    shares: Arc<Semaphore>,
    max_body: usize,
}

impl WaitingRoom {
    pub(super) fn new(max_requests: usize, max_body: usize) -> Self {
        let shares = max_requests.saturating_mul(SHARES).min(Semaphore::MAX_PERMITS);
        Self { shares: Arc::new(Semaphore::new(shares)), max_body }
    }

    fn enter(&self, body_bytes: usize) -> Option<OwnedSemaphorePermit> {
        let shares = body_bytes.saturating_mul(SHARES).div_ceil(self.max_body).max(1);
        Arc::clone(&self.shares).try_acquire_many_owned(shares.try_into().ok()?).ok()
    }
}

/// It holds its permit, or its share of the waiting room, until the work ends.
pub(super) struct Work(Mutex<Progress>);

struct Progress {
    permit: Option<Permit>,
    share: Option<OwnedSemaphorePermit>,
    is_waiting: bool,
    is_abandoned: bool,
}

impl Work {
    pub(super) fn new(permit: Permit) -> Arc<Self> {
        let progress = Progress { permit: Some(permit), share: None, is_waiting: false, is_abandoned: false };
        Arc::new(Self(Mutex::new(progress)))
    }

    /// `provider`, for as long as the caller is there.
    pub(super) fn watching<P: Provider>(&self, provider: P) -> impl Provider {
        Watched { work: self, provider }
    }

    fn progress(&self) -> MutexGuard<'_, Progress> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Abandons the work when it is dropped, as it is when the connection closes.
pub(super) struct AbandonOnDrop<'a> {
    pub(super) work: Arc<Work>,
    pub(super) room: &'a WaitingRoom,
    pub(super) body_bytes: usize,
}

impl Drop for AbandonOnDrop<'_> {
    fn drop(&mut self) {
        let mut progress = self.work.progress();
        progress.is_abandoned = true;
        if progress.is_waiting
            && let Some(share) = self.room.enter(self.body_bytes)
        {
            (progress.permit, progress.share) = (None, Some(share));
        }
    }
}

struct Watched<'a, P> {
    work: &'a Work,
    provider: P,
}

impl<P: Provider> Provider for Watched<'_, P> {
    fn fetch(&self, needs: &[Need], facts: &mut Facts) {
        let mut progress = self.work.progress();
        if progress.is_abandoned {
            let failure = Failure::new(Code::Unanswered, "the caller has hung up");
            return needs.iter().for_each(|need| facts.fail(need, failure.clone()));
        }
        progress.is_waiting = true;
        drop(progress);
        self.provider.fetch(needs, facts);
        self.work.progress().is_waiting = false;
    }
}
