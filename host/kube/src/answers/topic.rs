//! Answers that grow old together, and the server that gives them.

use std::collections::{BTreeSet, HashSet};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use tagwright::render::Tool;
use tagwright::{Facts, Need};
use tagwright_git::Snapshot;
use tagwright_syntax::repository::normalize_url;

/// An image repository, a git repository, or the renders of one chart repository, for one grant.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Topic {
    pub(super) kind: Kind,
    /// Normalised. Empty for the renders of files alone.
    pub(super) name: String,
    pub(super) grant: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Image,
    Git,
    Renders,
}

impl Topic {
    pub(super) fn of(need: &Need) -> Option<Self> {
        let (kind, name, grant) = match need {
            Need::Render(render) => {
                let package = if let Tool::Helm(helm) = &render.tool { helm.package.as_ref() } else { None };
                let name = package.map(|it| normalize_url(&it.repository)).unwrap_or_default();
                (Kind::Renders, name, &render.requester.grant)
            }
            _ if let Some(path) = need.repo_path() => (Kind::Git, normalize_url(&path.url), &path.grant),
            _ => need.image().map(|image| (Kind::Image, image.name.clone(), &image.grant))?,
        };
        Some(Self { kind, name, grant: grant.clone() })
    }

    /// What all topics on the same server have in common, within the grant.
    pub(super) fn server(&self) -> Self {
        let without_scheme = self.name.rsplit("://").next().unwrap_or_default();
        Self { name: without_scheme.split('/').next().unwrap_or_default().to_owned(), ..self.clone() }
    }

    /// Whether its name is a path, or ends in it after a `/`.
    pub(super) fn ends_in(&self, path: &str) -> bool {
        self.name.strip_suffix(path).is_some_and(|rest| rest.is_empty() || rest.ends_with('/'))
    }
}

/// What is known of a topic.
pub(super) struct Known {
    pub(super) facts: Facts,
    pub(super) answered: BTreeSet<Need>,
    pub(super) in_flight: HashSet<Need>,
    /// Nothing in it is older.
    pub(super) since: Instant,
    /// For git: the commits that all its answers are from.
    pub(super) snapshot: OnceLock<Arc<Snapshot>>,
    /// Whether a part waits for it. It is then kept, however old, so that a slow server's answer gets used.
    pub(super) is_awaited: bool,
    /// Whether the next plan should start afresh.
    pub(super) is_outdated: bool,
}

impl Default for Known {
    fn default() -> Self {
        let (facts, answered, in_flight, snapshot) = Default::default();
        Self {
            facts,
            answered,
            in_flight,
            since: Instant::now(),
            snapshot,
            is_awaited: false,
            is_outdated: false,
        }
    }
}

impl Known {
    pub(super) fn is_in_use(&self) -> bool {
        self.is_awaited || !self.in_flight.is_empty()
    }
}
