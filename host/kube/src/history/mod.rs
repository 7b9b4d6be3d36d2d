//! What a leader must know of its predecessors.
//!
//! A write and its record cannot be one transaction. So an [`Intent`] is saved before each write, and
//! whoever plans next sees from the image's value whether the write happened. If the value is the old one
//! but its object or repository has changed, the write counts as made and rolled back.

mod appearances;
mod pages;
mod records;
mod sightings;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tagwright::Status;
use tagwright_facts::streak::{Observation, Streak, Streaks};
use tagwright_syntax::Code;

pub(crate) use self::pages::{Pages, PagesError};
pub(crate) use self::records::Records;
use self::sightings::Sightings;
use crate::decide::outcome::Outcome;
use crate::decide::rollout::Pending;
use crate::fingerprint;

/// How long an entry outlives its rule, which may be broken or out of sight for a while.
const GRACE_SECONDS: i64 = 7 * 24 * 3600;

/// Every key is a fingerprint.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct History {
    /// By [`Outcome::id`].
    images: BTreeMap<String, Record>,
    repositories: BTreeMap<String, Sightings>,
    /// The notices that still hold, and were told.
    pub(crate) told: BTreeSet<String>,
    /// For each image and repository that no rule uses, the Unix time at which it became unused.
    unused: BTreeMap<String, i64>,
    /// What gates have seen.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    streaks: BTreeMap<String, Streaks>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Record {
    /// The last version written to each place.
    written: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    intent: Option<Intent>,
    #[serde(skip_serializing_if = "Option::is_none")]
    rollout: Option<Pending>,
    /// The [`Outcome::spared_by`] of the last write.
    #[serde(skip_serializing_if = "Option::is_none")]
    spared_by: Option<String>,
    /// Whether that ApplicationSet has reset it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    was_reset: bool,
    /// While a pull request may be open, the status that the image had when that was last looked at.
    #[serde(skip_serializing_if = "Option::is_none")]
    proposal: Option<String>,
}

/// An update, from before it is written until its event exists.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Intent {
    pub(crate) from: String,
    pub(crate) to: String,
    pub(crate) reason: String,
    /// In milliseconds. It tells two updates to one version apart.
    pub(crate) time: i64,
    written: BTreeMap<String, String>,
    rollout: Option<Pending>,
    landed: bool,
    /// Its [`Outcome::repositories`].
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) repositories: BTreeSet<String>,
    /// Its [`Outcome::witness`], while the write is under way.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    witness: String,
}

impl History {
    /// The last version written to each place, by the fingerprint of its key.
    pub(crate) fn written(&self) -> HashMap<String, String> {
        self.images.values().flat_map(|record| record.written.clone()).collect()
    }

    /// Whether this very update was meant to be written before.
    pub(crate) fn was_tried(&self, outcome: &Outcome) -> bool {
        self.intent(outcome).is_some_and(|intent| intent.to == outcome.to && !intent.landed)
    }

    /// Notes an update that is about to be written. A second try keeps its time.
    pub(crate) fn intend(&mut self, outcome: &Outcome, now: Timestamp) {
        if self.was_tried(outcome) {
            return self.set_witness(outcome, &outcome.witness);
        }
        let drives = outcome.may_drive && outcome.would_stall && outcome.subject.kind().is_application();
        self.images.entry(outcome.id.clone()).or_default().intent = Some(Intent {
            from: outcome.from.clone(),
            to: outcome.to.clone(),
            reason: outcome.reason.chars().take(200).collect(),
            time: now.as_millisecond(),
            written: outcome
                .written
                .iter()
                .map(|(key, version)| (fingerprint(key), version.clone()))
                .collect(),
            rollout: drives.then(|| Pending::new(&outcome.subject, &outcome.to)),
            landed: false,
            repositories: outcome.repositories.clone(),
            witness: outcome.witness.clone(),
        });
    }

    /// Notes that a write is no longer under way, so that no later change is taken for its rollback.
    pub(crate) fn end_attempt(&mut self, outcome: &Outcome) {
        self.set_witness(outcome, "");
    }

    fn set_witness(&mut self, outcome: &Outcome, witness: &str) {
        let intent = self.images.get_mut(&outcome.id).and_then(|record| record.intent.as_mut());
        intent.into_iter().for_each(|intent| witness.clone_into(&mut intent.witness));
    }

    /// Counts an intent as written if its target changed while the write was under way, yet the update is
    /// still due: an earlier leader may have written it, and somebody rolled it back. True if so.
    pub(crate) fn land_if_undone(&mut self, outcome: &Outcome) -> bool {
        let has_changed = |it: &Intent| !it.landed && !it.witness.is_empty() && it.witness != outcome.witness;
        let is_undone = outcome.status == Status::Updated && self.intent(outcome).is_some_and(has_changed);
        if is_undone {
            self.land(outcome);
        }
        is_undone
    }

    /// Notes that an image's intent is in effect.
    pub(crate) fn land(&mut self, outcome: &Outcome) {
        if let Some(Record { written, intent: Some(intent), rollout, spared_by, was_reset, .. }) =
            self.images.get_mut(&outcome.id)
            && !std::mem::replace(&mut intent.landed, true)
        {
            written.append(&mut intent.written);
            (*rollout, *spared_by, *was_reset) = (intent.rollout.take(), outcome.spared_by.clone(), false);
        }
    }

    /// Forgets a write that an ApplicationSet has reset, since no person has turned its version down. True if so.
    pub(crate) fn forget_if_reset(&mut self, outcome: &Outcome) -> bool {
        let record = self.images.get_mut(&outcome.id).filter(|it| outcome.is_reset && !it.written.is_empty());
        record.map(|it| (it.written, it.was_reset) = (BTreeMap::new(), true)).is_some()
    }

    /// Whether the ApplicationSet, just as it is now, has reset the last write. It would reset the next one too.
    pub(crate) fn would_be_reset(&self, outcome: &Outcome) -> bool {
        let record = self.images.get(&outcome.id);
        record.is_some_and(|it| it.was_reset && it.spared_by.is_some() && it.spared_by == outcome.spared_by)
    }

    /// Notes that an image's pull request is as its status demands. That of a current image is closed.
    pub(crate) fn review(&mut self, outcome: &Outcome) {
        if let Some(record) = self.images.get_mut(&outcome.id)
            && (record.proposal.is_some() || outcome.proposal.is_some())
            && outcome.status != Status::Failed
        {
            record.proposal = (outcome.status != Status::Current).then(|| outcome.status.to_string());
        }
    }

    /// Whether an image may have a pull request that is to be closed, or kept from being merged.
    pub(crate) fn needs_review(&self, outcome: &Outcome) -> bool {
        let last = self.images.get(&outcome.id).and_then(|record| record.proposal.as_ref());
        outcome.status != Status::Failed && last.is_some_and(|last| *last != outcome.status.to_string())
    }

    /// For how many milliseconds an image's update has been waiting.
    pub(crate) fn age(&self, outcome: &Outcome, now: Timestamp) -> i64 {
        self.intent(outcome).map_or(0, |intent| now.as_millisecond() - intent.time)
    }

    /// Learns from a new plan what became of an image's intent, and whether its rollout is still wanted.
    pub(crate) fn settle(&mut self, outcome: &Outcome) {
        // A stopped image shows only its first place, which may have had the version all along.
        let is_telling = !matches!(outcome.status, Status::Failed | Status::Refused);
        if is_telling && self.intent(outcome).is_some_and(|intent| outcome.shows(&intent.to)) {
            self.land(outcome);
        }
        // An image that has no known value may well have been written.
        let is_known =
            !outcome.from.is_empty() || matches!(outcome.status, Status::Updated | Status::Current);
        let Some(record) = self.images.get_mut(&outcome.id) else { return };
        record.intent.take_if(|intent| !intent.landed && outcome.status == Status::Current);
        let ended = record.rollout.take_if(|it| {
            !outcome.may_drive || outcome.code == Code::Paused || is_known && !outcome.shows(&it.version)
        });
        // If one Application's rollout ends, end the set's other rollouts of that version too, so that later
        // steps do not get it.
        if let Some(ended) = ended {
            self.end_rollouts(|it| it.set == ended.set && it.version == ended.version);
        }
    }

    /// The intent of an image that is in effect, and has no event yet.
    pub(crate) fn unannounced(&self, outcome: &Outcome) -> Option<&Intent> {
        self.intent(outcome).filter(|intent| intent.landed)
    }

    pub(crate) fn announced(&mut self, outcome: &Outcome) {
        self.images.entry(outcome.id.clone()).and_modify(|record| record.intent = None);
    }

    /// Those of images that still have a rule.
    pub(crate) fn rollouts(&self) -> impl Iterator<Item = &Pending> {
        self.images
            .iter()
            .filter(|(id, _)| !self.unused.contains_key(*id))
            .filter_map(|(_, record)| record.rollout.as_ref())
    }

    pub(crate) fn end_rollouts(&mut self, has_ended: impl Fn(&Pending) -> bool) {
        self.images.values_mut().for_each(|record| _ = record.rollout.take_if(|it| has_ended(it)));
    }

    /// Notes what a gate sees.
    pub(crate) fn observe(&mut self, seen: &Observation, now: Timestamp) -> Vec<Streak> {
        self.streaks.entry(fingerprint(&seen.key)).or_default().observe(seen, now.as_millisecond())
    }

    /// Forgets the images and repositories that have not been `used` for a long time.
    pub(crate) fn prune(&mut self, used: &HashSet<&str>, now: Timestamp) {
        self.streaks.retain(|_, streaks| streaks.is_in_use(now.as_millisecond()));
        let (now, before) = (now.as_second(), std::mem::take(&mut self.unused));
        let mut keep = |key: &String| {
            let since = before.get(key).copied().unwrap_or(now);
            used.contains(key.as_str())
                || now - since < GRACE_SECONDS && self.unused.insert(key.clone(), since).is_none()
        };
        self.images.retain(|key, record| *record != Record::default() && keep(key));
        self.repositories.retain(|key, _| keep(key));
    }

    fn intent(&self, outcome: &Outcome) -> Option<&Intent> {
        self.images.get(&outcome.id)?.intent.as_ref()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// As a new leader finds it.
    fn after_a_crash(intended: &Outcome) -> History {
        let mut history = History::default();
        history.intend(intended, Timestamp::UNIX_EPOCH);
        serde_json::from_str(&serde_json::to_string(&history).unwrap()).unwrap()
    }

    #[test]
    fn the_next_plan_tells_whether_a_write_happened() {
        for (planned, has_landed, is_kept) in [
            ("current 2 2", true, true),
            ("updated 2 3", true, true),
            ("held:paused 2 -", true, true),
            ("updated 1 2", false, true),
            ("failed:git-error - -", false, true),
            ("failed:git-error 2 -", false, true),
            ("current 1 1", false, false),
        ] {
            let (mut history, planned) =
                (after_a_crash(&Outcome::sample("updated 1 2")), Outcome::sample(planned));
            history.settle(&planned);
            let written = history.written().remove(&fingerprint(&"place"));
            assert_eq!(written.as_deref(), has_landed.then_some("2"), "{planned:?}");
            assert_eq!(
                (history.unannounced(&planned).is_some(), history.intent(&planned).is_some()),
                (has_landed, is_kept)
            );
        }
    }

    #[test]
    fn a_change_after_a_write_that_was_under_way_is_its_rollback() {
        let update = Outcome::sample("updated 1 2");
        let changed = Outcome { witness: "after".into(), ..update.clone() };
        assert!(!after_a_crash(&update).land_if_undone(&update));
        assert!(after_a_crash(&update).land_if_undone(&changed));
        let mut history = after_a_crash(&update);
        history.end_attempt(&update);
        assert!(!history.land_if_undone(&changed));
    }

    #[test]
    fn a_reset_is_written_again_only_under_a_changed_set() {
        let under = |set: &str, text| Outcome { spared_by: Some(set.into()), ..Outcome::sample(text) };
        let mut history = after_a_crash(&under("first", "updated 1 2"));
        history.land(&under("first", "updated 1 2"));
        let held = under("first", "held:rolled-back 1 -");
        assert!(!history.forget_if_reset(&held) && !history.would_be_reset(&held));
        assert!(history.forget_if_reset(&Outcome { is_reset: true, ..held }) && history.written().is_empty());
        assert_eq!(
            ["first", "second"].map(|set| history.would_be_reset(&under(set, "updated 1 3"))),
            [true, false]
        );
    }

    #[test]
    fn a_second_try_changes_nothing() {
        let update = Outcome::sample("updated 1 2");
        let mut history = after_a_crash(&update);
        history.settle(&update);
        history.intend(&update, Timestamp::MAX);
        assert_eq!(history, after_a_crash(&update));
    }

    #[test]
    fn a_step_that_is_rolled_back_ends_the_rollout_of_later_ones() {
        let driven = |id: &str, text| Outcome {
            id: id.into(),
            may_drive: true,
            would_stall: true,
            ..Outcome::sample(text)
        };
        let mut history = History::default();
        for step in ["dev", "prod"].map(|id| driven(id, "updated 1 2")) {
            history.intend(&step, Timestamp::UNIX_EPOCH);
            history.land(&step);
        }
        assert_eq!(history.rollouts().count(), 2);
        history.settle(&driven("dev", "held:rolled-back 1 -"));
        assert_eq!(history.rollouts().count(), 0);
    }

    #[test]
    fn a_rollout_lasts_while_its_version_and_its_setting_do() {
        let driven = |text, may_drive| Outcome { may_drive, would_stall: true, ..Outcome::sample(text) };
        for (planned, may_drive, goes_on) in [
            ("current 2 2", true, true),
            ("failed:git-error - -", true, true),
            ("current 2 2", false, false),
            ("held:paused 2 -", true, false),
            ("held:rolled-back 1 -", true, false),
        ] {
            let mut history = after_a_crash(&driven("updated 1 2", true));
            assert_eq!(history.rollouts().count(), 0);
            history.land(&driven("updated 1 2", true));
            history.settle(&driven(planned, may_drive));
            assert_eq!(history.rollouts().count(), usize::from(goes_on), "{planned}");
        }
    }

    #[test]
    fn an_entry_is_forgotten_a_week_after_its_last_use() {
        let mut history = after_a_crash(&Outcome::sample("updated 1 2"));
        for (day, used, is_kept) in
            [(0, "", true), (6, "a1", true), (8, "", true), (14, "", true), (15, "", false)]
        {
            history.prune(&[used].into(), Timestamp::from_second(day * 24 * 3600).unwrap());
            assert_eq!(history != History::default(), is_kept, "day {day}");
        }
    }
}
