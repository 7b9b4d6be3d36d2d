//! When the images of a repository appeared, in a form small enough for a ConfigMap.
//!
//! The rules are those of the command's state, with one saving: a digest is forgotten with its last tag,
//! and so counts as new if it comes back.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};
use tagwright_facts::sighting::{self, Earlier};

use crate::fingerprint;

/// Times are seconds since 1970.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Sightings {
    /// Whether it was ever listed. Nothing in the first listing is new.
    listed: bool,
    tags: BTreeMap<String, Sighting>,
}

/// When a tag got its image, or 0 if that was before the watch; and the fingerprint of its digest, or
/// nothing until that is asked for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Sighting(i64, String);

impl Sightings {
    pub(crate) fn saw_listing(&mut self, tags: &[String], now: i64) {
        let (mut known, new) = (std::mem::take(&mut self.tags), self.newcomer(now));
        self.tags = tags
            .iter()
            .map(|tag| known.remove_entry(tag).unwrap_or_else(|| (tag.clone(), new.clone())))
            .collect();
        self.listed = true;
    }

    /// An image that is known under one tag is no younger for getting another.
    pub(crate) fn saw_digests(&mut self, pairs: &[(&str, &str)], now: i64) {
        let known: HashMap<_, _> =
            self.tags.values().map(|Sighting(time, digest)| (digest.clone(), *time)).collect();

        // A tags file may describe images without their digests, and they are not one image for that.
        let pairs = pairs.iter().filter(|(_, digest)| !digest.is_empty());
        let pairs: Vec<_> = pairs.map(|(tag, digest)| (*tag, fingerprint(digest))).collect();
        let earlier = |tag: &str| match self.tags.get(tag) {
            None => Earlier::Unseen { is_watched: self.listed },
            Some(Sighting(_, digest)) if digest.is_empty() => Earlier::Listed(self.appeared(tag)),
            Some(_) => Earlier::Resolved,
        };
        let new = sighting::appearances(pairs.iter().map(|(tag, digest)| (digest, earlier(tag))), now);
        for (tag, digest) in &pairs {
            let time = known.get(digest).copied().or_else(|| *new.get(digest)?).unwrap_or(0);
            self.tags.insert((*tag).to_owned(), Sighting(time, digest.clone()));
        }
    }

    /// None: it was there before the watch began.
    pub(crate) fn appeared(&self, tag: &str) -> Option<i64> {
        self.tags.get(tag).map(|sighting| sighting.0).filter(|time| *time != 0)
    }

    pub(super) fn size(&self) -> usize {
        self.tags.len()
    }

    fn newcomer(&self, now: i64) -> Sighting {
        Sighting(if self.listed { now } else { 0 }, String::new())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_image_is_as_old_as_its_first_sighting() {
        // One look a second, from 1: a listing `a,b`, or digests `a=x,b=y`.
        for (looks, tag, want) in [
            ("a a=x", "a", None),
            ("a a,b a,b b=y", "b", Some(2)),
            ("a a=x a=y a=y", "a", Some(3)),
            ("a=x a=y", "a", Some(2)),
            ("a a=x a,b b=x", "b", None),
            ("a a,b b=y a,b,c c=y", "c", Some(2)),
            ("a a,b a=x,b=x", "a", Some(2)),
            ("a a= a,b b=", "b", Some(3)),
            ("a,b a a,b", "b", Some(3)),
        ] {
            let mut sightings = Sightings::default();
            for (now, look) in (1..).zip(looks.split(' ')) {
                match look.split(',').map(|pair| pair.split_once('=')).collect::<Option<Vec<_>>>() {
                    Some(pairs) => sightings.saw_digests(&pairs, now),
                    None => {
                        sightings.saw_listing(&look.split(',').map(str::to_owned).collect::<Vec<_>>(), now)
                    }
                }
            }
            assert_eq!(sightings.appeared(tag), want, "{looks}");
        }
    }
}
