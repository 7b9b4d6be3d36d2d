//! Gates say whether and when a version may ship.
//!
//! A gate is a function from a [`Query`] to one [`Verdict`] for each candidate, exported with
//! [`gate!`](crate::gate!). It works with any strategy and beside other gates. It may read an image's
//! details from [`registry`], what is signed from [`evidence`], and other [`resources`]; [`streaks`] tell
//! for how long something has been true.
//!
//! ```
//! use tagwright_guest::gate::{Query, Verdict};
//! use tagwright_guest::{Rule, Stop};
//!
//! fn check(query: &Query) -> Result<Vec<Verdict>, Stop> {
//!     Ok(query.each(|candidate| match candidate.tag.ends_with(".0") {
//!         true => Verdict::unfit("has had no patch yet"),
//!         false => Verdict::Pass,
//!     }))
//! }
//!
//! tagwright_guest::gate!(check, name = "patched", summary = "No first release of a minor version");
//!
//! let query = Query::new(Rule::new("api", "registry.example/api"), ["2.0.0", "1.9.3"]);
//! assert_eq!(check(&query), Ok(vec![Verdict::unfit("has had no patch yet"), Verdict::Pass]));
//! ```

pub mod evidence;
#[doc(hidden)]
pub mod export;
pub mod resources;
pub mod streaks;

use std::fmt;

use serde_json::Value;

pub use crate::strategy::registry;
use crate::{Problem, Rule};

/// What to judge.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Query {
    /// The image and its settings.
    pub rule: Rule,
    /// The `apiVersion`, `kind` and `metadata` of the resource. Null: there is none.
    pub subject: Value,
    /// What is in use. None: that is unknown.
    pub current: Option<Version>,
    /// Best first. The first call for an image has none, so that wrong settings are always refused.
    pub candidates: Vec<Version>,
}

/// A tag of an image, or a version of a chart. It is displayed as `tag@digest`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Version {
    /// The tag.
    pub tag: String,
    /// For a candidate, what a gate has pinned it to.
    pub digest: Option<String>,
}

/// The answer about one candidate.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// It may ship.
    Pass,
    /// It may ship with this digest, which is then written too.
    Pin(String),
    /// It is left out. The reason goes on from the tag.
    Unfit(String),
    /// It is left out with a warning. If nothing is taken or waits, the image is held with it.
    Flagged(Problem),
    /// It is wanted, but not now. If no other is taken, the image is held with the problem.
    Wait {
        /// Why it waits.
        problem: Problem,
        /// When to ask again, in Unix milliseconds. None: the wait does not end by itself.
        until: Option<i64>,
    },
}

impl Query {
    /// A query with no subject and no current version, for tests. Each candidate is `TAG[@DIGEST]`.
    pub fn new<'a>(rule: Rule, candidates: impl IntoIterator<Item = &'a str>) -> Self {
        let candidates = candidates.into_iter().map(Version::parse).collect();
        Self { rule, subject: Value::Null, current: None, candidates }
    }

    /// The verdict of `judge` on each candidate.
    pub fn each(&self, judge: impl FnMut(&Version) -> Verdict) -> Vec<Verdict> {
        self.candidates.iter().map(judge).collect()
    }

    /// The candidates' tags, to ask [`registry`] or [`evidence`] about all at once.
    pub fn tags(&self) -> impl Iterator<Item = &str> {
        self.candidates.iter().map(|candidate| candidate.tag.as_str())
    }
}

impl Version {
    /// Reads `TAG` or `TAG@DIGEST`.
    pub fn parse(text: &str) -> Self {
        let (tag, digest) = text.split_once('@').map_or((text, None), |(tag, digest)| (tag, Some(digest)));
        Self { tag: tag.to_owned(), digest: digest.map(str::to_owned) }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.tag)?;
        self.digest.iter().try_for_each(|digest| write!(f, "@{digest}"))
    }
}

impl Verdict {
    /// The reason goes on from the tag: "is not on the stable channel".
    pub fn unfit(reason: impl Into<String>) -> Self {
        Self::Unfit(reason.into())
    }
}
