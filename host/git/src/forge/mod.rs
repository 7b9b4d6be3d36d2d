//! Pull requests on GitHub, Gitea and Forgejo, and merge requests on GitLab.

mod app;
mod automerge;
mod gitea;
mod http;
mod project;
pub(crate) mod proposal;
mod request;
mod requests;

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Instant;

use jiff::Timestamp;

pub(crate) use self::automerge::Asked;
pub(crate) use self::project::Project;
pub(crate) use self::proposal::Proposal;
pub(crate) use self::request::Request;
pub(crate) use self::requests::{Requests, Standing};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Forge {
    GitHub,
    GitLab,
    /// Forgejo has the same API.
    Gitea,
}

impl Forge {
    /// By the setting `pull-request`. None: it is to be recognised.
    pub(crate) fn named(name: &str) -> Option<Self> {
        match name {
            "github" => Some(Self::GitHub),
            "gitlab" => Some(Self::GitLab),
            "gitea" | "forgejo" => Some(Self::Gitea),
            _ => None,
        }
    }
}

/// What is remembered about forges from run to run.
#[derive(Default)]
pub(crate) struct Forges {
    /// By fingerprints.
    tokens: Mutex<HashMap<String, (String, Timestamp)>>,
    silent_until: Mutex<HashMap<String, Instant>>,
    /// By origin.
    recognised: Mutex<HashMap<String, Forge>>,
}
