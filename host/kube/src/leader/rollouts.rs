//! Starting the syncs that `drive-rollout` asks for.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use tagwright_syntax::Code;

use super::{Interruption, Leader};
use crate::cluster::Object;
use crate::decide::notice::{Level, Notice};
use crate::decide::rollout::{self, Member, Move, Pending};

impl Leader {
    /// Takes every rollout as far as it can go now. Gives the notices that hold, and were `told` then or now.
    pub(super) fn drive_rollouts(&self, told: &BTreeSet<String>) -> Result<BTreeSet<String>, Interruption> {
        let rollouts: Vec<_> = self.records().history.rollouts().cloned().collect();
        if rollouts.is_empty() {
            return Ok(BTreeSet::new());
        }
        let mut pending = BTreeMap::<_, Vec<&Pending>>::new();
        rollouts.iter().for_each(|it| pending.entry(it.application.as_str()).or_default().push(it));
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
        let told = self.publish_news(notices.iter(), told)?;
        // A delivery task may have begun another meanwhile.
        let has_ended = |it: &Pending| !unfinished.contains(&it.application) && rollouts.contains(it);
        if rollouts.iter().any(has_ended) {
            self.records().history.end_rollouts(has_ended);
            self.save()?;
        }
        Ok(told)
    }

    fn make(&self, next: Move, application: &Arc<Object>, member: &Member<'_>) -> Option<Notice> {
        let notice = |level, reason, message: String| {
            Notice::new(application, level, reason, &[&member.mark()], message)
        };
        match next {
            Move::Wait | Move::Done => None,
            Move::Halted => Some(Notice::halted(application)),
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
                            .coded(Code::PatchFailed.name()),
                    ),
                }
            }
        }
    }
}
