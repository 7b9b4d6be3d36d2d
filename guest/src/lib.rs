//! The SDK for tagwright strategies, gates and writers.
//!
//! A policy is compiled to a WebAssembly component and runs in a sandbox. Under `cargo test` the
//! same code runs natively, against the stand-in host of [`testing`].
//!
//! This is a whole [strategy](mod@strategy), for tags such as `build-41`:
//!
//! ```
//! use tagwright_guest::Stop;
//! use tagwright_guest::strategy::{Query, Ranking};
//!
//! fn rank(query: &Query) -> Result<Ranking, Stop> {
//!     let prefix = query.rule().get("option.prefix").unwrap_or("build-");
//!     Ok(query.rank_by(|tag| {
//!         let number = tag.key().strip_prefix(prefix).ok_or("has another prefix")?;
//!         number.parse::<u64>().map_err(|_| "has no build number")
//!     }))
//! }
//!
//! tagwright_guest::strategy!(rank, name = "builds", summary = "The highest build", option = "prefix");
//!
//! // And its test.
//! use tagwright_guest::{Rule, strategy::Current, testing};
//!
//! let query = Query::new(Rule::new("api", "registry.example/api"), ["build-9", "build-41", "latest"]);
//! assert_eq!(testing::outcome(rank, &query), "updated build-41");
//! let query = query.with_current(Current::new("build-50"));
//! assert_eq!(testing::outcome(rank, &query), "held would-downgrade");
//! ```
//!
//! Filters, `extract`, `min-age`, groups and the guard against downgrades come with it. To say whether
//! and when a version may ship, see [`gate`](mod@gate). To teach tagwright where another kind of resource
//! keeps its images, see [`writer`](mod@writer).
//!
//! The default feature `allocator` sets a global allocator that suits short calls.
#![allow(clippy::result_large_err, reason = "the WIT fixes the error types of the generated bindings")]

#[doc(hidden)]
pub mod bindings;
pub mod gate;
#[cfg(any(test, all(feature = "allocator", target_arch = "wasm32", not(target_feature = "atomics"))))]
mod heap;
pub mod host;
mod location;
mod problem;
mod rule;
pub mod strategy;
#[cfg(not(target_arch = "wasm32"))]
pub mod testing;
pub mod writer;

pub use location::{Document, Location, Path};
pub use problem::{Blame, Problem, Stop};
pub use rule::Rule;
pub use semver::Version;
pub use serde_json;
pub use tagwright_syntax as syntax;
pub use tagwright_syntax::{Code, Reference};
