//! What a strategy is asked.

use std::fmt::Display;

use super::lines::{self, Lines};
use super::{Constraint, Ranker, Ranking, TagVersion};
use crate::{Problem, Rule, Version};

/// The tags of one image, and its rule.
#[derive(Clone, Debug)]
pub struct Query {
    pub(super) rule: Rule,
    pub(super) current: Option<Current>,
    /// Each ended by a newline, as they came from the host.
    pub(super) tags: String,
    pub(super) keys: Option<String>,
    pub(super) limit: usize,
    pub(super) explain: bool,
}

impl Query {
    /// The image and its settings.
    pub fn rule(&self) -> &Rule {
        &self.rule
    }

    /// The tag in use, which may not be among those offered. None if unknown.
    pub fn current(&self) -> Option<&Current> {
        self.current.as_ref()
    }

    /// The offered tags, in no order that means anything. There may be none: check settings first.
    pub fn tags(&self) -> impl Iterator<Item = Tag<'_>> {
        let (mut index, mut keys) = (lines::count(&self.tags), self.keys.as_deref().map(Lines::new));
        Lines::new(&self.tags).map(move |name| {
            index -= 1;
            Tag { index, name, key: keys.as_mut().and_then(Lines::next).unwrap_or(name) }
        })
    }

    /// The `constraint` setting as a range of versions. Unset, it is `*`.
    pub fn constraint(&self) -> Result<Constraint<'_>, Problem> {
        let text = self.rule.get("constraint").filter(|text| !text.is_empty()).unwrap_or("*");
        Constraint::parse(text).map_err(|why| {
            Problem::invalid_setting("constraint", format!("`{text}` is not a range of versions: {why}")).help(
                "write a range such as `1.x`, `~1.4` or `>=1.2, <2`; to track one tag, use the `digest` strategy",
            )
        })
    }

    /// Ranks the tags by a key, greatest first. An error says why a tag is no candidate.
    ///
    /// `key` is also given the current tag. If that has no key, any candidate is an update.
    pub fn rank_by<'a, K: Ord, E: Display>(
        &'a self,
        mut key: impl FnMut(Tag<'a>) -> Result<K, E>,
    ) -> Ranking {
        let current = self
            .current()
            .and_then(|current| key(Tag { index: u32::MAX, name: current.tag(), key: current.key()? }).ok());
        let mut ranker = Ranker::new(self, current);
        for tag in self.tags() {
            match key(tag) {
                Ok(key) => ranker.offer(tag, key),
                Err(why) => ranker.reject(tag, why),
            }
        }
        ranker.finish()
    }
}

/// Queries for tests.
impl Query {
    /// A query with no current tag and no limit, which asks why tags are rejected.
    pub fn new(rule: Rule, tags: impl IntoIterator<Item: AsRef<str>>) -> Self {
        Self { rule, current: None, tags: pack(tags), keys: None, limit: usize::MAX, explain: true }
    }

    /// Sets the tag in use.
    #[must_use]
    pub fn with_current(self, current: Current) -> Self {
        Self { current: Some(current), ..self }
    }

    /// Sets what to order each tag by, as `extract` would.
    #[must_use]
    pub fn with_keys(self, keys: impl IntoIterator<Item: AsRef<str>>) -> Self {
        Self { keys: Some(pack(keys)), ..self }
    }

    /// Asks as a run does: for the best `limit` tags, without reasons for the rejected.
    #[must_use]
    pub fn with_limit(self, limit: usize) -> Self {
        Self { limit, explain: false, ..self }
    }
}

fn pack(lines: impl IntoIterator<Item: AsRef<str>>) -> String {
    lines.into_iter().fold(String::new(), |packed, line| packed + line.as_ref() + "\n")
}

/// A tag of a [`Query`].
#[derive(Clone, Copy, Debug)]
pub struct Tag<'a> {
    pub(super) index: u32,
    name: &'a str,
    key: &'a str,
}

impl<'a> Tag<'a> {
    /// The whole tag, as it would be written.
    pub fn name(self) -> &'a str {
        self.name
    }

    /// What to order it by: the part that the rule's `extract` picks, or else the name.
    pub fn key(self) -> &'a str {
        self.key
    }

    /// The key as a version, read leniently: `v1.02` is 1.2.0. [`TagVersion`] is faster.
    pub fn version(self) -> Option<Version> {
        TagVersion::parse(self.key).map(Version::from)
    }
}

/// The tag in use.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Current {
    pub(super) tag: String,
    pub(super) key: Option<String>,
    pub(super) digest: Option<String>,
    pub(super) allowed: bool,
}

impl Current {
    /// An allowed tag, written `tag` or `tag@digest`, for tests.
    pub fn new(version: &str) -> Self {
        let (tag, digest) =
            version.split_once('@').map_or((version, None), |(tag, digest)| (tag, Some(digest)));
        Self {
            tag: tag.to_owned(),
            key: Some(tag.to_owned()),
            digest: digest.map(str::to_owned),
            allowed: true,
        }
    }

    /// Sets what `extract` made of it.
    #[must_use]
    pub fn with_key(self, key: Option<&str>) -> Self {
        Self { key: key.map(str::to_owned), ..self }
    }

    /// Sets whether it passes the rule's filters.
    #[must_use]
    pub fn with_allowed(self, allowed: bool) -> Self {
        Self { allowed, ..self }
    }

    /// The whole tag.
    pub fn tag(&self) -> &str {
        &self.tag
    }

    /// What to order it by. None if the rule's `extract` does not match it.
    pub fn key(&self) -> Option<&str> {
        self.key.as_deref()
    }

    /// The digest that it is pinned to.
    pub fn digest(&self) -> Option<&str> {
        self.digest.as_deref()
    }

    /// Whether it passes the rule's filters.
    pub fn is_allowed(&self) -> bool {
        self.allowed
    }
}
