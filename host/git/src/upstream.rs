//! Which file of which remote branch a file in a checkout stands for.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use tagwright_facts::{Answer, RepoPath};
use tagwright_syntax::repository::normalize_url;

use crate::command::Git;
use crate::remote::snapshot::{Purpose, Snapshot};
use crate::worktree::root_of;

/// Finds where files were pushed to. What git says about a checkout is kept, so use a new value for each run.
#[derive(Debug, Default)]
pub struct Upstreams {
    checkouts: HashMap<PathBuf, Option<Upstream>>,
}

#[derive(Debug)]
struct Upstream {
    url: String,
    branch: String,
    /// The files that the checkout has from that branch, and has not changed.
    untouched: HashSet<String>,
}

impl Upstreams {
    /// The file on the branch that its checkout tracks. None if there is no such branch, or if the file
    /// has changes, committed or not, that the branch lacks.
    pub fn of(&mut self, file: &Path) -> Option<RepoPath> {
        let (upstream, name) = self.find(file)?;
        upstream.untouched.contains(&name).then(|| RepoPath::new(&upstream.url, &upstream.branch, name))
    }

    /// Whether there is such a branch, and the file has such changes.
    pub fn is_unpushed(&mut self, file: &Path) -> bool {
        self.find(file).is_some_and(|(upstream, name)| !upstream.untouched.contains(&name))
    }

    /// The YAML files of a file's branch that its checkout lacks, or has changed.
    pub fn unseen_beside(&mut self, file: &Path, snapshot: &Snapshot) -> Answer<Vec<RepoPath>> {
        let Some((upstream, _)) = self.find(file) else { return Ok(Vec::new()) };
        let path = |name: &str| RepoPath::new(&upstream.url, &upstream.branch, name);
        let view = snapshot.view(&path(""), Purpose::Read)?;
        let names =
            view.tree.names("**/*")?.into_iter().filter(|it| it.ends_with(".yaml") || it.ends_with(".yml"));
        Ok(names.filter(|name| !upstream.untouched.contains(name)).map(|name| path(&name)).collect())
    }

    /// With the file's name there.
    fn find(&mut self, file: &Path) -> Option<(&Upstream, String)> {
        let file = file.canonicalize().ok()?;
        let root = root_of(&file)?;
        let upstream =
            self.checkouts.entry(root.to_owned()).or_insert_with(|| Upstream::of(root)).as_ref()?;
        let parts: Option<Vec<_>> = file.strip_prefix(root).ok()?.iter().map(|part| part.to_str()).collect();
        Some((upstream, parts?.join("/")))
    }
}

impl Upstream {
    fn of(root: &Path) -> Option<Self> {
        let ask = |arguments: &[&str]| Git::ask(root, arguments);
        let local = ask(&["symbolic-ref", "--quiet", "--short", "HEAD"])?;
        let remote = ask(&["config", &format!("branch.{local}.remote")])?;
        let branch = ask(&["config", &format!("branch.{local}.merge")])?;
        // A topic branch may track the one that it grew from, and a push must not land there.
        if branch.strip_prefix("refs/heads/") != Some(&local) {
            return None;
        }
        let url = ask(&["config", &format!("remote.{remote}.url")])?;
        // The user's own pushes go elsewhere, or are switched off.
        let push_url = ask(&["config", &format!("remote.{remote}.pushurl")]);
        if push_url.is_some_and(|other| normalize_url(&other) != normalize_url(&url)) {
            return None;
        }
        let shared = ask(&["merge-base", "HEAD", "@{upstream}"])?;
        let names =
            |listing: String| listing.split_terminator('\0').map(str::to_owned).collect::<HashSet<_>>();
        let tracked = names(ask(&["ls-tree", "-r", "-z", "--name-only", &shared])?);
        let changed = names(ask(&["diff", "-z", "--name-only", "--no-renames", &shared, "--"])?);
        Some(Self {
            url: if url.starts_with('.') {
                root.join(url).canonicalize().ok()?.to_str()?.into()
            } else {
                url
            },
            branch,
            untouched: &tracked - &changed,
        })
    }
}
