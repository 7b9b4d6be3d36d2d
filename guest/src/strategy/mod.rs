//! Strategies put an image's tags in order.
//!
//! A strategy is a function from a [`Query`] to a [`Ranking`], exported with
//! [`strategy!`](crate::strategy!). The host filters the tags first, and afterwards walks the ranking
//! for platforms, age, groups, rollbacks and downgrades.
//!
//! [`Query::rank_by`] serves when every tag that has a rank may be chosen. When some may not, use a
//! [`Ranker`], so that a current tag among them still prevents a downgrade:
//!
//! ```
//! use tagwright_guest::strategy::{Current, Query, Ranker, Ranking, TagVersion};
//! use tagwright_guest::{Rule, Stop, testing};
//!
//! fn rank(query: &Query) -> Result<Ranking, Stop> {
//!     let current = query.current().and_then(Current::key).and_then(TagVersion::parse);
//!     let mut ranker = Ranker::new(query, current);
//!     for tag in query.tags() {
//!         match TagVersion::parse(tag.key()) {
//!             Some(version) if version.patch() > 0 => ranker.offer(tag, version),
//!             Some(_) => ranker.reject(tag, "has had no patch yet"),
//!             None => ranker.reject(tag, "is not a version"),
//!         }
//!     }
//!     Ok(ranker.finish().describe("highest", "with a patch"))
//! }
//!
//! let query = Query::new(Rule::new("api", "registry.example/api"), ["1.9.3", "2.0.0"]);
//! assert_eq!(testing::outcome(rank, &query), "updated 1.9.3");
//! let query = query.with_current(Current::new("2.0.0"));
//! assert_eq!(testing::outcome(rank, &query), "held would-downgrade");
//! ```

mod constraint;
#[doc(hidden)]
pub mod export;
mod lines;
mod query;
mod ranker;
mod ranking;
pub mod registry;
#[cfg(test)]
mod tests;
mod version;

pub use constraint::{Constraint, ConstraintError};
pub use query::{Current, Query, Tag};
pub use ranker::Ranker;
pub use ranking::{Candidate, Ranking, Standing};
pub use version::TagVersion;
