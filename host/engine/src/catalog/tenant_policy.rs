//! One policy of a tenant, from its first fetch until nobody holds it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use tagwright_facts::{Answer, Failure};
use tagwright_syntax::Code;

use super::loader::Loader;
use crate::problem::{Problem, Stop};
use crate::sandbox::Policy;
use crate::{GrantedPolicy, PolicyInfo, inspect};

/// A tenant's policy, which is fetched and compiled in the background. Clones share that work, and it is tried
/// again until it succeeds or the last clone is dropped. Two are equal if they would give the same policy.
#[derive(Clone)]
pub struct TenantPolicy(Arc<Cell>);

/// How far a [`TenantPolicy`] has come.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PolicyState {
    /// Its first try has not ended.
    Loading,
    /// It runs.
    Ready(Arc<PolicyInfo>),
    /// Its grant does not allow it, or the last try failed.
    Failed(Failure),
}

pub(super) struct Cell {
    pub(super) tenant: String,
    pub(super) name: String,
    /// Err: why its grant does not allow it.
    pub(super) granted: Answer<GrantedPolicy>,
    loader: Arc<Loader>,
    is_started: AtomicBool,
    /// None until the first try has ended.
    loaded: Mutex<Option<Answer<Loaded>>>,
    has_ended: Condvar,
}

type Loaded = (Arc<Policy>, Arc<PolicyInfo>);

impl TenantPolicy {
    pub(super) fn new(
        tenant: String,
        name: &str,
        granted: Answer<GrantedPolicy>,
        loader: &Arc<Loader>,
    ) -> Self {
        Self(Arc::new(Cell {
            tenant,
            name: name.to_owned(),
            loaded: Mutex::new(granted.as_ref().err().cloned().map(Err)),
            granted,
            loader: Arc::clone(loader),
            is_started: AtomicBool::new(false),
            has_ended: Condvar::new(),
        }))
    }

    /// Starts to load it, unless that has been done, and says how far it is. This does not wait.
    pub fn load(&self) -> PolicyState {
        self.start();
        match &*self.0.lock() {
            None => PolicyState::Loading,
            Some(Ok((_, info))) => PolicyState::Ready(Arc::clone(info)),
            Some(Err(failure)) => PolicyState::Failed(failure.clone()),
        }
    }

    /// What its grant allows. None: nothing.
    pub fn granted(&self) -> Option<&GrantedPolicy> {
        self.0.granted.as_ref().ok()
    }

    pub(super) fn is_of(&self, tenant: &str) -> bool {
        self.0.tenant == tenant
    }

    pub(super) fn has_failed(&self) -> bool {
        matches!(*self.0.lock(), Some(Err(_)))
    }

    /// The policy for a run, which may wait for the first try.
    pub(super) fn get(&self, waits: bool) -> Result<Arc<Policy>, Stop> {
        self.start();
        let loaded = self.0.has_ended.wait_while(self.0.lock(), |loaded| waits && loaded.is_none());
        let name = &self.0.name;
        match &*loaded.unwrap_or_else(PoisonError::into_inner) {
            Some(Ok((policy, _))) => Ok(Arc::clone(policy)),
            Some(Err(Failure { code, message, help, .. })) => {
                // What the sandbox says names the policy already.
                let policy = format!("the policy `{name}`");
                let message = if message.starts_with(&policy) {
                    message.clone()
                } else {
                    format!("{policy} cannot be loaded: {message}")
                };
                let problem = Problem::relayed(code.clone(), message).help(help);
                Err(if self.0.granted.is_ok() { problem.failed() } else { problem.refused() })
            }
            None => Err(Problem::new(
                Code::PolicyLoading,
                format!("the policy `{name}` is being fetched and compiled"),
            )
            .help("wait: the image is planned again once that is done")
            .held()),
        }
    }

    fn start(&self) {
        if let Ok(granted) = &self.0.granted
            && !self.0.is_started.swap(true, Ordering::Relaxed)
            && let Err(error) = self.0.loader.add(granted, Arc::downgrade(&self.0))
        {
            self.0.is_started.store(false, Ordering::Relaxed);
            self.0.settle(Err(Failure::new(Code::PolicyInvalid, format!("cannot start a thread: {error}"))));
        }
    }
}

impl Cell {
    /// Records how a try has ended. True if that is news.
    pub(super) fn settle(&self, outcome: Answer<Policy>) -> bool {
        let outcome = outcome.map(|policy| {
            let info = Arc::new(inspect::info(&policy));
            (Arc::new(policy), info)
        });
        let mut loaded = self.lock();
        let is_news = !matches!((&*loaded, &outcome), (Some(Err(old)), Err(new)) if old == new);
        *loaded = Some(outcome);
        self.has_ended.notify_all();
        is_news
    }

    fn lock(&self) -> MutexGuard<'_, Option<Answer<Loaded>>> {
        self.loaded.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl PartialEq for TenantPolicy {
    fn eq(&self, other: &Self) -> bool {
        (&self.0.tenant, &self.0.name, &self.0.granted) == (&other.0.tenant, &other.0.name, &other.0.granted)
    }
}

impl std::fmt::Debug for TenantPolicy {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("TenantPolicy")
            .field("tenant", &self.0.tenant)
            .field("name", &self.0.name)
            .finish_non_exhaustive()
    }
}
