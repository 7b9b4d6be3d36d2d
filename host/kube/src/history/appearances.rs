//! Noting in the history when images appear, from what registries answer.

use std::collections::BTreeSet;

use jiff::Timestamp;
use tagwright::{Facts, Need};

use super::{History, Sightings};
use crate::fingerprint;

impl History {
    /// Starts to watch a repository from what has been `seen` of it, and gives its key.
    pub(crate) fn watch(
        &mut self,
        image: &str,
        grant: Option<&str>,
        seen: Option<(&BTreeSet<Need>, &Facts)>,
        now: Timestamp,
    ) -> String {
        let key = key(image, grant);
        if let (Some((needs, facts)), false) = (seen, self.repositories.contains_key(&key)) {
            note(self.repositories.entry(key.clone()).or_default(), needs.iter(), facts, now);
        }
        key
    }

    /// Notes new answers about a repository if it is watched, and tells their builds when they appeared.
    pub(crate) fn witness<'a>(
        &mut self,
        image: &str,
        grant: Option<&str>,
        needs: impl Iterator<Item = &'a Need> + Clone,
        facts: &mut Facts,
        now: Timestamp,
    ) {
        let mut sightings = self.repositories.get_mut(&key(image, grant));
        sightings.iter_mut().for_each(|sightings| note(sightings, needs.clone(), facts, now));
        // What a pod's own state says is replaced, since that missed all that happened under other leaders.
        for need in needs {
            if let Need::Build(image, tag) = need
                && let Some(Ok(Some(mut build))) = facts.build(image, tag).cloned()
            {
                build.first_seen =
                    sightings.as_ref().and_then(|it| Timestamp::from_second(it.appeared(tag)?).ok());
                facts.set_build(image, tag, Ok(Some(build)));
            }
        }
    }
}

/// Without the credential, so that a new login does not make young images old.
fn key(image: &str, grant: Option<&str>) -> String {
    fingerprint(&(image, grant))
}

fn note<'a>(sightings: &mut Sightings, needs: impl Iterator<Item = &'a Need>, facts: &Facts, now: Timestamp) {
    let mut pairs = Vec::new();
    for need in needs {
        match need {
            Need::Tags(image) if let Some(Ok(tags)) = facts.tags(image) => {
                sightings.saw_listing(tags, now.as_second());
            }
            Need::Digest(image, tag) if let Some(Ok(Some(digest))) = facts.digest(image, tag) => {
                pairs.push((tag.as_str(), digest.as_str()));
            }
            Need::Build(image, tag) if let Some(Ok(Some(build))) = facts.build(image, tag) => {
                pairs.push((tag.as_str(), build.digest.as_str()));
            }
            _ => {}
        }
    }
    sightings.saw_digests(&pairs, now.as_second());
}
