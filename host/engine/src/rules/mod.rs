//! Rules: which image to keep current, and how.
//!
//! A dialect turns what users wrote into [`Draft`]s, which all become a [`Rule`] in the same way.

mod annotations;
mod book;
mod config;
mod draft;
mod field;
mod filter;
mod flux;
mod help;
mod image_list;
mod image_rule;
mod image_updater;
mod keel;
mod keys;
mod listed;
mod name_pattern;
pub(crate) mod near_miss;
mod others;
mod required;
mod rule;
mod scope;
mod selector;
mod signer;
mod values;

use book::Remarks;
pub(crate) use book::{Candidate, Rulebook, mentioned_in};
pub use config::Config;
use draft::refuse_namesakes;
pub(crate) use draft::{Draft, Setting};
pub(crate) use filter::{Filter, Patterns};
pub(crate) use flux::{Followed, Reach, SOURCE as GIT_REPOSITORY};
pub(crate) use keel::POLICY_KEYS as KEEL_POLICY_KEYS;
pub(crate) use keys::unknown_key;
pub(crate) use listed::Annotated;
pub(crate) use name_pattern::NamePattern;
pub(crate) use others::{OtherRules, introduce};
pub(crate) use required::{check_required, required_for, signer_in};
pub(crate) use rule::Rule;
pub(crate) use values::{duration, list, switch};
