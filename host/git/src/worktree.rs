//! What git knows about a user's checkout. No question changes anything.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use tagwright_facts::RepoFile;
use tagwright_syntax::repository::normalize_url;

use crate::command::Git;

/// A git checkout as it was when it was opened.
#[derive(Debug)]
pub(crate) struct Worktree {
    /// Canonical.
    pub(crate) root: PathBuf,
    /// None before the first commit.
    pub(crate) head: Option<String>,
    /// None: HEAD is detached.
    pub(crate) branch: Option<String>,
    /// Names and URLs. A name repeats if it has several URLs.
    remotes: BTreeSet<(String, String)>,
    /// By full name.
    refs: BTreeMap<String, Ref>,
}

#[derive(Debug)]
struct Ref {
    object: String,
    /// Empty unless the ref is symbolic.
    target: String,
}

/// The files under a folder that git tracks although `.gitignore` matches them, by their paths from there.
/// Empty if there is no checkout, or no git to ask.
pub fn tracked_though_ignored(folder: &Path) -> Vec<PathBuf> {
    let names = Git::ask(folder, &["ls-files", "-z", "--cached", "--ignored", "--exclude-standard"]);
    names.unwrap_or_default().split_terminator('\0').map(PathBuf::from).collect()
}

impl Worktree {
    /// The checkout that holds `folder`. None if there is none, or no git to ask.
    pub(crate) fn open(folder: &Path) -> Option<Self> {
        let root = Path::new(&Git::ask(folder, &["rev-parse", "--show-toplevel"])?).canonicalize().ok()?;
        let branch = Git::ask(&root, &["symbolic-ref", "--quiet", "HEAD"]);
        Some(Self {
            head: Git::ask(&root, &["rev-parse", "--quiet", "--verify", "HEAD"]),
            branch: branch.and_then(|name| Some(name.strip_prefix("refs/heads/")?.to_owned())),
            remotes: remotes(&root),
            refs: refs(&root)?,
            root,
        })
    }

    /// The URL of a remote that is the repository with this normalised URL.
    pub(crate) fn remote_url(&self, repository: &str) -> Option<&str> {
        self.remotes.iter().map(|(_, url)| url.as_str()).find(|url| normalize_url(url) == repository)
    }

    /// Where the repository's branches are tracked: under its own remotes or, if it has none here
    /// (this is a clone of a mirror), under all.
    fn tracking_prefixes(&self, repository: &str) -> impl Iterator<Item = String> {
        let any = self.remote_url(repository).is_none();
        let remotes = self.remotes.iter().filter(move |(_, url)| any || normalize_url(url) == repository);
        remotes.map(|(name, _)| format!("refs/remotes/{name}/"))
    }

    /// The commits that a branch is at, locally and as last fetched. Empty: no such branch.
    pub(crate) fn tips(&self, repository: &str, branch: &str) -> BTreeSet<&str> {
        let prefixes = self.tracking_prefixes(repository).chain(["refs/heads/".to_owned()]);
        prefixes.filter_map(|prefix| Some(self.refs.get(&(prefix + branch))?.object.as_str())).collect()
    }

    /// The branch that the remote's HEAD names, which only a clone records.
    pub(crate) fn default_branch(&self, repository: &str) -> Option<&str> {
        self.tracking_prefixes(repository)
            .find_map(|prefix| self.refs.get(&format!("{prefix}HEAD"))?.target.strip_prefix(&prefix))
    }

    pub(crate) fn has_remote(&self) -> bool {
        !self.remotes.is_empty()
    }

    /// Its root, as a part of the repository at `url` or else of its only remote or `origin`.
    pub(crate) fn stored(&self, url: Option<&str>) -> RepoFile {
        let is_alone = |name: &String| self.remotes.iter().all(|(other, _)| other == name);
        let own =
            self.remotes.iter().find(|(name, _)| name == "origin" || is_alone(name)).map(|(_, url)| &**url);
        let url = url.or(own);
        let prefixes: Vec<_> = self.tracking_prefixes(&normalize_url(url.unwrap_or_default())).collect();
        let tracked = self.refs.iter().filter(|(_, it)| it.target.is_empty()).filter_map(|(name, it)| {
            Some((prefixes.iter().find_map(|prefix| name.strip_prefix(prefix))?, &it.object))
        });
        // CI often checks a branch's commit out without the branch.
        let at_head: Vec<_> = tracked.clone().filter(|(_, tip)| Some(*tip) == self.head.as_ref()).collect();
        let detached = match &at_head[..] {
            [(name, _)] => Some((*name).to_owned()),
            _ => None,
        };
        let mut stored = RepoFile::new(url.map(str::to_owned), self.branch.clone().or(detached), "");
        stored.is_topic =
            stored.branch.as_ref().is_none_or(|own| tracked.clone().all(|(name, _)| name != own));
        stored
    }

    pub(crate) fn has_tag(&self, tag: &str) -> bool {
        self.refs.contains_key(&format!("refs/tags/{tag}"))
    }

    /// Only hexadecimal text reaches git, so a manifest cannot pass it an option or an expression.
    pub(crate) fn has_commit(&self, id: &str) -> bool {
        (7..=64).contains(&id.len())
            && id.bytes().all(|byte| byte.is_ascii_hexdigit())
            && Git::ask(&self.root, &["rev-parse", "--quiet", "--verify", &format!("{id}^{{commit}}")])
                .is_some()
    }

    /// Whether `ancestor` is `commit` or in its history. Both come from git itself.
    pub(crate) fn contains(&self, commit: &str, ancestor: &str) -> bool {
        commit == ancestor
            || Git::ask(&self.root, &["merge-base", "--is-ancestor", ancestor, commit]).is_some()
    }
}

/// The root of the checkout that holds a canonical path, found without running git.
pub(crate) fn root_of(path: &Path) -> Option<&Path> {
    path.ancestors().find(|folder| folder.join(".git").exists())
}

/// URLs both as configured and after `insteadOf`, since a manifest may use either.
fn remotes(root: &Path) -> BTreeSet<(String, String)> {
    let configured = Git::ask(root, &["config", "--get-regexp", r"^remote\..*\.url$"]).unwrap_or_default();
    let configured = configured.lines().filter_map(|line| line.strip_prefix("remote.")?.split_once(".url "));
    let effective = Git::ask(root, &["remote", "--verbose"]).unwrap_or_default();
    let effective = effective.lines().filter_map(|line| line.split_once(" (fetch)")?.0.split_once('\t'));
    configured.chain(effective).map(|(name, url)| (name.to_owned(), url.to_owned())).collect()
}

fn refs(root: &Path) -> Option<BTreeMap<String, Ref>> {
    let format = "--format=%(refname) %(objectname) %(symref)";
    let listing = Git::ask(root, &["for-each-ref", format, "refs/heads", "refs/remotes", "refs/tags"])?;
    let parse = |line: &str| {
        let mut fields = line.split(' ').map(str::to_owned);
        Some((fields.next()?, Ref { object: fields.next()?, target: fields.next()? }))
    };
    listing.lines().map(parse).collect()
}
