//! The provider that puts the state around a source.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde_json::json;
use tagwright_facts::{Facts, Image, Need, Provider};
use tagwright_registry::Source;

use crate::history::{Appearances, Ledger};
use crate::recall::Recall;
use crate::{State, intent};

/// A source with a memory; see [`State::around`].
///
/// Only a registry's answers are cached. What a tags file says has a history of its own, apart from
/// the registry's.
#[derive(Debug)]
pub struct Around<S> {
    state: State,
    source: S,
    now: Option<Timestamp>,
    is_trial: bool,
}

impl<S> Around<S> {
    pub(crate) fn new(state: State, source: S) -> Self {
        Self { state, source, now: None, is_trial: false }
    }

    /// Sets whether the history is left as it is.
    #[must_use]
    pub fn trial(self, is_trial: bool) -> Self {
        Self { is_trial, ..self }
    }

    /// Takes this for the present, in place of the system's clock.
    #[must_use]
    pub fn at(self, now: Timestamp) -> Self {
        Self { now: Some(now), ..self }
    }
}

impl<S: Source> Provider for Around<S> {
    fn fetch(&self, needs: &[Need], facts: &mut Facts) {
        let now = self.now.unwrap_or_else(Timestamp::now);
        let mut by_image = BTreeMap::<_, Vec<_>>::new();
        for need in needs {
            if let Some(image) = need.image() {
                by_image.entry(image).or_default().push(need);
            }
        }
        Recall::new(&self.state, &self.source, by_image.keys().copied(), now).fetch(needs, facts);

        let concerns_history =
            |need: &&Need| need.image().is_some() || matches!(need, Need::LastWritten(_) | Need::Streaks(_));
        if !needs.iter().any(|need| concerns_history(&need)) {
            return;
        }
        let outcome = self.state.history().within(!self.is_trial, |ledger| {
            for (image, needs) in &by_image {
                let appearances = self.witness(ledger, image, needs, facts, now)?;
                date_builds(needs, &appearances, facts);
            }
            for need in needs {
                match need {
                    Need::LastWritten(key) => {
                        let tag = ledger.last_written(key, |witness| intent::stands(witness, facts))?;
                        facts.set_last_written(key, Ok(tag));
                    }
                    Need::Streaks(seen) => facts.set_streaks(seen, Ok(ledger.observe(seen, now)?)),
                    _ => {}
                }
            }
            Ok(())
        });
        // Without the history, a young image would pass for old and a rollback would be undone.
        if let Err(error) = outcome {
            needs.iter().filter(concerns_history).for_each(|need| facts.fail(need, error.clone().into()));
        }
    }
}

impl<S: Source> Around<S> {
    /// Enters what was learned about one image.
    fn witness(
        &self,
        ledger: &Ledger,
        image: &Image,
        needs: &[&Need],
        facts: &Facts,
        now: Timestamp,
    ) -> rusqlite::Result<Appearances> {
        // Without the credential, so that a new login does not make young images old.
        let name = match self.source.origin(image) {
            Some(origin) => json!(["registry", origin, image.grant]).to_string(),
            None => json!(["file", image.name, image.grant]).to_string(),
        };
        let mut pairs = Vec::new();
        for need in needs {
            match need {
                Need::Tags(_) if let Some(Ok(tags)) = facts.tags(image) => {
                    ledger.saw_listing(&name, tags, now)?
                }
                Need::Digest(_, tag) if let Some(Ok(Some(digest))) = facts.digest(image, tag) => {
                    pairs.push((tag.as_str(), digest.as_str()));
                }
                Need::Build(_, tag) if let Some(Ok(Some(build))) = facts.build(image, tag) => {
                    pairs.push((tag.as_str(), build.digest.as_str()));
                }
                _ => {}
            }
        }
        // A tags file may describe an image without its digest.
        pairs.retain(|(_, digest)| !digest.is_empty());
        // A tag that counted twice would seem to have moved.
        pairs.sort_unstable();
        pairs.dedup();
        ledger.saw_digests(&name, &pairs, now)
    }
}

fn date_builds(needs: &[&Need], appearances: &Appearances, facts: &mut Facts) {
    for need in needs {
        if let Need::Build(image, tag) = need
            && let Some(Ok(Some(build))) = facts.build(image, tag)
            && let Some(&appeared) = appearances.get(&build.digest)
        {
            let mut build = build.clone();
            build.first_seen = build.first_seen.max(Some(appeared));
            facts.set_build(image, tag, Ok(Some(build)));
        }
    }
}
