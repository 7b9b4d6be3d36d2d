//! A delivery task for each branch, so that a slow git server holds up only those who write to it.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Instant;

use super::pass::Pass;
use super::{Interruption, Leader};
use crate::decide::handover::Handover;
use crate::lanes::Lanes;
use crate::lock;

/// How many branches of one git server are written at once.
const TASKS_FOR_A_SERVER: usize = 16;

pub(super) struct Branches {
    tasks: Arc<Lanes<String, Handover>>,
    /// How many tasks work on each server.
    at_work: Mutex<HashMap<String, usize>>,
    has_room: Condvar,
}

impl Default for Branches {
    fn default() -> Self {
        Self { tasks: Lanes::new(1), at_work: Mutex::default(), has_room: Condvar::new() }
    }
}

impl Branches {
    pub(super) fn is_idle(&self) -> bool {
        self.tasks.is_idle()
    }

    pub(super) fn has_failed(&self) -> bool {
        self.tasks.has_failed()
    }

    fn in_turn(&self, branch: &str, work: impl FnOnce()) {
        let server = branch.split('/').next().unwrap_or_default();
        let is_full = |at_work: &mut HashMap<_, _>| at_work.get(server) == Some(&TASKS_FOR_A_SERVER);
        let at_work = self.has_room.wait_while(lock(&self.at_work), is_full);
        *at_work.unwrap_or_else(PoisonError::into_inner).entry(server.to_owned()).or_default() += 1;
        work();
        lock(&self.at_work).entry(server.to_owned()).and_modify(|count| *count -= 1);
        self.has_room.notify_all();
    }
}

impl Leader {
    /// Each part stays busy until its task has handed it back. A branch is named `git.example/ops/env@main`.
    pub(super) fn hand_over(self: &Arc<Self>, by_branch: BTreeMap<String, Vec<Handover>>) {
        for (branch, parts) in by_branch {
            let leader = Arc::clone(self);
            self.branches.tasks.add(branch.clone(), parts, move |parts| {
                leader.branches.in_turn(&branch, || leader.note(leader.deliver(parts)));
            });
        }
    }

    /// Plans the parts again, beside all that may read what they write.
    fn deliver(self: &Arc<Self>, parts: Vec<Handover>) -> Result<(), Interruption> {
        let repositories: BTreeSet<_> = parts.iter().flat_map(|it| &it.repositories).cloned().collect();
        let images: BTreeSet<_> = parts.iter().flat_map(|it| &it.images).collect();
        let mut readers = self.parts().readers_of(&repositories);
        let mut board = self.board();
        readers.extend(
            board.parts_with(|it| it.git_repository.as_ref().is_some_and(|it| repositories.contains(it))),
        );
        // Those with the same image may share its value, which then moves only if they all agree.
        let sharers = &board.parts_with(|it| it.uses_git && images.contains(&it.image)) & &readers;
        let mut keys = board.claim(sharers, Instant::now());
        drop(board);
        keys.extend(parts.into_iter().map(|part| part.key));
        self.parts()
            .plans(keys)
            .into_iter()
            .try_for_each(|keys| Pass::with_git(self, keys, readers.clone())?.run())
    }
}
