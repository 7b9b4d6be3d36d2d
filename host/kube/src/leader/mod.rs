//! What a leader does: plan, record the intent, write, and tell.
//!
//! The [`Dispatcher`] takes parts from the queue and makes a [`pass`] over them, which patches the cluster. A part
//! that writes to git goes on to the task of its branch, which makes a pass of its own. So does the task of a
//! namespace that brings policies.

mod branches;
mod companions;
mod dispatcher;
mod live;
mod pass;
mod patch;
mod policies;
mod refresh;
mod rollouts;
mod tell;

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use self::branches::Branches;
pub(crate) use self::dispatcher::Dispatcher;
use crate::answers::Answers;
use crate::cluster::{Store, Term};
use crate::decide::board::Board;
use crate::decide::parts::Parts;
use crate::decide::scope::Scope;
use crate::history::{PagesError, Records};
use crate::lanes::Lanes;
use crate::lock;
use crate::tools::Tools;

/// Why a leader must start over from what the cluster holds.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Interruption {
    #[error("lost the Lease")]
    Deposed,
    #[error(transparent)]
    History(#[from] PagesError),
    #[error("cannot plan: {0}")]
    Planning(String),
}

/// What all tasks of one term share.
pub(crate) struct Leader {
    tools: Arc<Tools>,
    term: Term,
    /// Set when the dispatcher is gone, so that no task writes beside those of the next.
    is_over: AtomicBool,
    store: Arc<Store>,
    /// The `Policy` resources.
    policy_store: Arc<Store>,
    records: Arc<Mutex<Records>>,
    answers: Arc<Answers>,
    board: Mutex<Board>,
    branches: Branches,
    /// By namespace, the parts that are planned beside the dispatcher.
    apart: Arc<Lanes<String, String>>,
    /// The first that a task has met.
    interruption: Mutex<Option<Interruption>>,
    /// The kinds and namespaces of the companions that could not be read.
    unread: Mutex<BTreeSet<(&'static str, String)>>,
    /// The keys of the objects that Argo CD is still to be asked to refresh.
    stale: Mutex<BTreeSet<String>>,
}

impl Leader {
    pub(crate) fn new(
        tools: Arc<Tools>,
        term: Term,
        store: Arc<Store>,
        policy_store: Arc<Store>,
        records: Records,
    ) -> Arc<Self> {
        let records = Arc::new(Mutex::new(records));
        let answers = Answers::new(Arc::clone(&tools), Arc::clone(&records));
        let ((is_over, board, branches, interruption, unread, stale), apart) =
            (Default::default(), Lanes::new(1));
        Arc::new(Self {
            tools,
            term,
            is_over,
            store,
            policy_store,
            records,
            answers,
            board,
            branches,
            apart,
            interruption,
            unread,
            stale,
        })
    }

    /// Keeps how a task's pass ended, for the dispatcher.
    fn note(&self, ended: Result<(), Interruption>) {
        if let Err(interruption) = ended {
            lock(&self.interruption).get_or_insert(interruption);
        }
    }

    /// Ask before each write.
    fn goes_on(&self) -> bool {
        self.term.goes_on() && !self.is_over.load(Ordering::Relaxed)
    }

    fn check_term(&self) -> Result<(), Interruption> {
        if self.goes_on() { Ok(()) } else { Err(Interruption::Deposed) }
    }

    fn records(&self) -> MutexGuard<'_, Records> {
        lock(&self.records)
    }

    fn board(&self) -> MutexGuard<'_, Board> {
        lock(&self.board)
    }

    fn parts(&self) -> Parts {
        Parts::new(Scope::new(self.store.snapshot(), self.tools.settings.selector.as_ref()))
    }

    fn save(&self) -> Result<(), Interruption> {
        let mut records = self.records();
        self.check_term()?;
        Ok(records.save()?)
    }
}
