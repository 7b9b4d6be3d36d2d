//! Pull requests on GitHub, and merge requests on GitLab.

mod app;
mod http;
mod proposal;
mod requests;

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Instant;

use jiff::Timestamp;

pub(crate) use self::proposal::Proposal;
pub(crate) use self::requests::{Requests, Standing};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Forge {
    GitHub,
    GitLab,
}

/// What is remembered about forges from run to run, by fingerprints.
#[derive(Default)]
pub(crate) struct Forges {
    tokens: Mutex<HashMap<String, (String, Timestamp)>>,
    silent_until: Mutex<HashMap<String, Instant>>,
}
