//! Logs, events and statuses.

use std::collections::{BTreeSet, HashMap};

use jiff::Timestamp;

use super::deliver::Findings;
use super::{Interruption, Leader};
use crate::cluster::{in_parallel, path};
use crate::decide::notice::Notice;
use crate::decide::outcome::Outcome;
use crate::decide::status;
use crate::{Level, Report};

impl Leader<'_> {
    /// Tells all that is new in a cycle.
    pub(super) fn tell(&mut self, findings: &Findings) -> Result<(), Interruption> {
        self.announce(findings.outcomes.values())?;
        let is_dry_run = self.tools.settings.dry_run;
        let of_images: Vec<_> =
            findings.outcomes.values().flat_map(|it| Notice::standing(it, is_dry_run)).collect();
        let told = self.history.told.clone();
        self.history.told = self.publish_news(of_images.iter().chain(&findings.notices), &told)?;
        if !is_dry_run {
            self.write_statuses(findings);
        }
        Ok(())
    }

    /// Gives each update that has landed its event.
    pub(super) fn announce<'o>(
        &mut self,
        outcomes: impl Iterator<Item = &'o Outcome>,
    ) -> Result<(), Interruption> {
        let landed = outcomes.filter_map(|it| Some((it, Notice::updated(it, self.history.unannounced(it)?))));
        let landed: Vec<_> = landed.collect();
        let told = self.publish_news(landed.iter().map(|(_, notice)| notice), &BTreeSet::new())?;
        for (outcome, _) in landed.iter().filter(|(_, notice)| told.contains(&notice.key)) {
            self.history.announced(outcome);
            self.tools.reporter.tell(Report::Updated);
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
        let (api, term, now, is_dry_run) =
            (&self.tools.api, &self.term, Timestamp::now(), self.tools.settings.dry_run);
        let errors = in_parallel(&news, |notice| {
            let subject = notice.subject.as_ref().filter(|_| !is_dry_run && term.goes_on())?;
            let created =
                api.create(&path("v1", subject.namespace(), "events", None), &notice.event(subject, now));
            created.err().filter(|error| !error.is(409))
        });
        self.check_term()?;
        for (notice, error) in news.iter().zip(&errors) {
            match error {
                Some(error) if !error.is_lasting() => _ = keys.remove(&notice.key),
                _ => self.log(notice),
            }
        }
        if let Some(error) = errors.iter().flatten().next() {
            self.tools.reporter.log(Level::Warning, &format!("cannot create an event: {error}"), &[]);
        }
        Ok(keys)
    }

    fn log(&self, notice: &Notice) {
        let place = notice
            .subject
            .iter()
            .flat_map(|it| [("kind", &*it.kind().name), ("namespace", it.namespace()), ("name", it.name())]);
        let own = notice.fields.iter().map(|(name, value)| (*name, value.as_str()));
        let fields: Vec<_> = [("reason", notice.reason)].into_iter().chain(place).chain(own).collect();
        self.tools.reporter.log(notice.level, &notice.message, &fields);
    }

    /// A status that could not be written still differs in the next cycle.
    fn write_statuses(&self, findings: &Findings) {
        let mut by_rule = HashMap::<_, Vec<_>>::new();
        findings.outcomes.values().for_each(|it| by_rule.entry(it.rule.as_deref()).or_default().push(it));
        let (api, store, term, now) = (&self.tools.api, self.store, &self.term, Timestamp::now());
        let errors = in_parallel(&findings.rules, |rule| {
            let outcomes = by_rule.get(&Some(&rule.key)).map_or(&[][..], Vec::as_slice);
            let patch = status::patch(rule, outcomes, now).filter(|_| term.goes_on())?;
            let patched = api
                .patch(&format!("{}/status", rule.path()), &patch)
                .map(|it| store.refresh(rule.successor(it)));
            // 404: it is gone, or its CRD has no status.
            Some((rule.key.clone(), patched.err().filter(|error| !error.is(404))?))
        });
        if let Some((rule, error)) = errors.into_iter().flatten().next() {
            self.tools.reporter.log(
                Level::Warning,
                &format!("cannot write a status: {error}"),
                &[("object", &rule)],
            );
        }
    }
}
