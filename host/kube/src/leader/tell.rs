//! Logs, events and statuses.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use jiff::Timestamp;
use serde_json::Value;

use super::pass::Findings;
use super::{Interruption, Leader};
use crate::cluster::{Object, Store, in_parallel, path};
use crate::decide::board::Found;
use crate::decide::notice::{Level, Notice};
use crate::decide::outcome::Outcome;
use crate::decide::parts::Parts;
use crate::decide::status;
use crate::{Event, Report};

impl Leader {
    /// Tells all that is new in a pass, and gives its parts back to the board. It began at the count of `arrivals`.
    pub(super) fn hand_back(
        &self,
        keys: &BTreeSet<String>,
        parts: &Parts,
        mut findings: Findings,
        arrivals: u64,
    ) -> Result<(), Interruption> {
        self.announce(findings.outcomes.values())?;
        findings.outcomes.values_mut().for_each(|it| self.records().lags.excuse(it, Timestamp::now()));
        let mut found: BTreeMap<_, _> = keys.iter().map(|key| (key.as_str(), Found::default())).collect();
        // What concerns no object, such as a policy that does not load, is found again with any part.
        let part_of = |notice: &Notice| match &notice.subject {
            Some(subject) => keys.get(parts.part_of(&subject.key)),
            None => keys.first(),
        };
        let is_dry_run = self.tools.settings.dry_run;
        let of_images = findings.outcomes.values().flat_map(|it| Notice::standing(it, is_dry_run));
        let notices: Vec<_> = of_images.chain(findings.notices).filter(|it| part_of(it).is_some()).collect();
        let told = self.records().history.told.clone();
        let told = self.publish_news(notices.iter(), &told)?;
        for notice in notices.iter().filter(|notice| told.contains(&notice.key)) {
            let own = part_of(notice).and_then(|key| found.get_mut(key.as_str()));
            own.into_iter().for_each(|own| _ = own.told.insert(notice.key.clone()));
        }
        for (repository, object) in findings.watched {
            found
                .get_mut(parts.part_of(&object))
                .into_iter()
                .for_each(|it| _ = it.watched.insert(repository.clone()));
        }
        for outcome in findings.outcomes.into_values() {
            if let Some(own) = found.get_mut(parts.part_of(&outcome.input)) {
                own.outcomes.push(outcome);
            }
        }
        // The history is saved before a cycle can be seen to have ended.
        self.records().history.told.extend(told.iter().cloned());
        self.save()?;
        let waiting: BTreeSet<_> = findings.pending.iter().map(|object| parts.part_of(object)).collect();
        let (mut board, mut records) = (self.board(), self.records());
        for (key, found) in found {
            if waiting.contains(key) {
                board.leave_waiting(key, arrivals, found);
            } else {
                board
                    .finish(key, found)
                    .told
                    .difference(&told)
                    .for_each(|gone| _ = records.history.told.remove(gone));
            }
        }
        Ok(())
    }

    /// Gives each update that has landed its event, and has Argo CD look at it.
    pub(super) fn announce<'o>(
        &self,
        outcomes: impl Iterator<Item = &'o Outcome>,
    ) -> Result<(), Interruption> {
        let records = self.records();
        let landed =
            outcomes.filter_map(|it| Some((it, Notice::updated(it, records.history.unannounced(it)?))));
        let landed: Vec<_> = landed.collect();
        let intents = landed.iter().filter_map(|(it, _)| records.history.unannounced(it));
        let repositories: BTreeSet<_> = intents.flat_map(|it| it.repositories.iter().cloned()).collect();
        drop(records);
        if !repositories.is_empty() {
            self.refresh_readers(
                &repositories,
                &landed.iter().map(|(it, _)| it.subject.key.as_str()).collect(),
            );
        }
        let told = self.publish_news(landed.iter().map(|(_, notice)| notice), &BTreeSet::new())?;
        for (outcome, _) in landed.iter().filter(|(_, notice)| told.contains(&notice.key)) {
            self.records().history.announced(outcome);
            (self.tools.observer)(Report::Updated);
        }
        Ok(())
    }

    /// Publishes the notices that were not `told`, and gives the keys of all that need no further try.
    pub(super) fn publish_news<'n>(
        &self,
        notices: impl Iterator<Item = &'n Notice>,
        told: &BTreeSet<String>,
    ) -> Result<BTreeSet<String>, Interruption> {
        let mut keys = BTreeSet::new();
        let news: Vec<_> =
            notices.filter(|notice| keys.insert(notice.key.clone()) && !told.contains(&notice.key)).collect();
        let now = Timestamp::now();
        let errors = in_parallel(&news, |notice| {
            if self.tools.settings.dry_run || !self.goes_on() {
                return None;
            }
            let subject = notice.subject.as_ref()?;
            let created = self
                .tools
                .api
                .create(&path("v1", subject.namespace(), "events", None), &notice.event(subject, now));
            created.err()
        });
        self.check_term()?;
        for (notice, error) in news.iter().zip(&errors) {
            match error {
                Some(error) if !error.is_lasting() => _ = keys.remove(&notice.key),
                // An earlier leader has told it.
                Some(error) if error.is(409) => log(notice),
                _ => {
                    log(notice);
                    self.report(notice);
                }
            }
        }
        if let Some(error) = errors.iter().flatten().find(|error| !error.is(409)) {
            tracing::warn!("cannot create an event: {error}");
        }
        Ok(keys)
    }

    fn report(&self, notice: &Notice) {
        let Some(subject) = notice.subject.as_deref().filter(|_| !self.tools.settings.dry_run) else {
            return;
        };
        (self.tools.observer)(Report::Event(&Event {
            id: &notice.key,
            reason: notice.reason,
            kind: &subject.kind().name,
            namespace: subject.namespace(),
            name: subject.name(),
            message: &notice.message,
            fields: &notice.fields,
        }));
    }

    /// A status that could not be written still differs after the next cycle.
    pub(super) fn write_statuses(&self, rules: &[Arc<Object>]) {
        let (board, mut by_rule, now) = (self.board(), HashMap::<_, Vec<_>>::new(), Timestamp::now());
        board.outcomes().for_each(|it| by_rule.entry(it.rule.as_deref()).or_default().push(it));
        // The store has the status that was written last. A rule that has changed gets its own after its next cycle.
        let latest = |rule: &Arc<Object>| self.store.get(&rule.key).filter(|now| now.has_essence_of(rule));
        let rules: Vec<_> = rules.iter().filter_map(latest).collect();
        let patches = rules.iter().filter_map(|rule| {
            Some((
                Arc::clone(rule),
                status::patch(rule, by_rule.get(&Some(&rule.key)).map_or(&[][..], Vec::as_slice), now)?,
            ))
        });
        let patches: Vec<_> = patches.collect();
        drop(board);
        self.patch_statuses(&self.store, &patches);
    }

    /// `store` has the objects, and gets them back with their new statuses. False: one was not written.
    pub(super) fn patch_statuses(&self, store: &Store, patches: &[(Arc<Object>, Value)]) -> bool {
        let errors = in_parallel(patches, |(object, patch)| {
            if !self.goes_on() {
                return None;
            }
            let patched = self.tools.api.patch(&format!("{}/status", object.path()), patch);
            let error = patched.map(|it| store.refresh(object.successor(it))).err()?;
            // 404: it is gone, or its CRD has no status.
            (!error.is(404)).then_some((object.key.clone(), error))
        });
        let Some((object, error)) = errors.into_iter().flatten().next() else { return true };
        tracing::warn!(object, "cannot write a status: {error}");
        false
    }
}

fn log(Notice { subject, level, reason, message, fields, .. }: &Notice) {
    let field = |name| fields.iter().find(|(own, _)| *own == name).map(|(_, value)| value.as_str());
    let [alias, image, code, from, to] = ["alias", "image", "code", "from", "to"].map(field);
    let subject = subject.as_deref();
    let (kind, namespace, name) = (
        subject.map(|it| it.kind().name.as_str()),
        subject.map(|it| it.namespace()),
        subject.map(|it| it.name()),
    );
    match level {
        Level::Info => {
            tracing::info!(reason, kind, namespace, name, alias, image, code, from, to, "{message}")
        }
        Level::Warning => {
            tracing::warn!(reason, kind, namespace, name, alias, image, code, from, to, "{message}")
        }
    }
}
