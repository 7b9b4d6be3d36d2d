//! One repository, as it was when a run first asked for it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use tagwright_facts::{Answer, Failure};
use tagwright_syntax::Code;

use super::connection::Remote;
use super::refs::{Refs, Revision};
use super::tree::Tree;
use crate::locked;

/// Its branches are listed once, and each revision is fetched when it is first needed.
pub(crate) struct Mirror {
    pub(crate) remote: Remote,
    pub(crate) refs: Refs,
    /// By the revision's name.
    commits: Mutex<HashMap<String, Answer<String>>>,
    trees: Mutex<HashMap<String, Answer<Arc<Tree>>>>,
}

impl Mirror {
    pub(crate) fn open(remote: Remote) -> Answer<Self> {
        let refs = remote
            .list(&[])
            .map_err(|complaint| remote.failure(Code::RepositoryError, "reach", &complaint))?;
        Ok(Self { remote, refs, commits: Mutex::default(), trees: Mutex::default() })
    }

    pub(crate) fn resolve(&self, revision: &str) -> Answer<Revision> {
        self.refs.resolve(revision).ok_or_else(|| {
            let what = if revision.is_empty() {
                "default branch".into()
            } else {
                format!("branch or tag `{revision}`")
            };
            Failure::lasting(Code::TargetNotRead, format!("{} has no {what}", self.remote.address.url))
                .help("make the source follow a branch")
        })
    }

    pub(crate) fn commit(&self, revision: &Revision) -> Answer<String> {
        let fetch = || {
            let doing = format!("fetch {} of", revision.label());
            self.remote
                .fetch(revision)
                .map_err(|why| self.remote.failure(Code::RepositoryError, &doing, &why))
        };
        let mut commits = locked(&self.commits);
        commits.entry(revision.name.clone()).or_insert_with(fetch).clone()
    }

    pub(crate) fn tree(&self, revision: &Revision) -> Answer<Arc<Tree>> {
        let commit = self.commit(revision)?;
        let mut trees = locked(&self.trees);
        trees.entry(commit.clone()).or_insert_with(|| Tree::load(&self.remote, commit).map(Arc::new)).clone()
    }
}
