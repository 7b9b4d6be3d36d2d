//! Starting the syncs that `drive-rollout` asks for.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{Interruption, Leader};
use crate::Level;
use crate::cluster::Object;
use crate::decide::notice::Notice;
use crate::decide::rollout::{self, Member, Move, Pending};

impl Leader<'_> {
    pub(crate) fn has_rollouts(&self) -> bool {
        self.history.rollouts().next().is_some()
    }

    /// Takes every rollout as far as it can go now.
    pub(crate) fn drive_rollouts(&mut self) -> Result<(), Interruption> {
        if !self.has_rollouts() {
            return Ok(());
        }
        let mut pending = BTreeMap::<_, Vec<&Pending>>::new();
        self.history.rollouts().for_each(|it| pending.entry(it.application.as_str()).or_default().push(it));
        let (objects, mut unfinished, mut notices) = (self.store.snapshot(), BTreeSet::new(), Vec::new());
        let waiting = objects.iter().filter(|it| pending.contains_key(it.key.as_str()));
        let owners: BTreeSet<_> = waiting.flat_map(|it| it.owner_uids()).collect();

        for set in objects.iter().filter(|it| it.kind().is_application_set() && owners.contains(it.uid())) {
            let applications: Vec<_> =
                objects.iter().filter(|it| it.kind().is_application() && it.is_owned_by(set)).collect();
            let member = |it: &&Arc<Object>| Member {
                value: it.value(),
                pending: pending.get(it.key.as_str()).cloned().unwrap_or_default(),
            };
            let members: Vec<_> = applications.iter().map(member).collect();
            let moves = rollout::next(&set.value(), &members);
            for ((application, member), next) in applications.into_iter().zip(&members).zip(moves) {
                if next != Move::Done {
                    unfinished.insert(application.key.clone());
                }
                self.check_term()?;
                notices.extend(self.make(next, application, member));
            }
        }
        self.told_of_rollouts = self.publish_news(notices.iter(), &self.told_of_rollouts)?;
        let before = self.history.rollouts().count();
        self.history.end_rollouts(|it| !unfinished.contains(&it.application));
        if self.history.rollouts().count() < before { self.save() } else { Ok(()) }
    }

    fn make(&self, next: Move, application: &Arc<Object>, member: &Member<'_>) -> Option<Notice> {
        let notice = |level, reason, message: String| {
            Notice::new(application, level, reason, &[&member.mark()], message)
        };
        match next {
            Move::Wait | Move::Done => None,
            Move::Halted => {
                let message = "the sync failed, and later steps wait; mend the Application, and sync it";
                Some(notice(Level::Warning, "RolloutHalted", message.to_owned()).coded("rollout-halted"))
            }
            Move::Sync => {
                let patch = application.guards().into_iter().chain(member.sync_patch()).collect();
                match self.tools.api.patch(&application.path(), &patch) {
                    Ok(patched) => {
                        self.store.refresh(application.successor(patched));
                        Some(notice(
                            Level::Info,
                            "SyncStarted",
                            "started a sync, since RollingSync would not".to_owned(),
                        ))
                    }
                    // The Application has moved on, and the watch is about to say how.
                    Err(error) if error.is(422) || error.is(404) => None,
                    Err(error) => Some(
                        notice(Level::Warning, "SyncNotStarted", format!("cannot start a sync: {error}"))
                            .coded("patch-failed"),
                    ),
                }
            }
        }
    }
}
