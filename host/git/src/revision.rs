//! Whether a checkout shows the revision that a source follows.

use std::collections::BTreeSet;

use crate::worktree::Worktree;

/// Taken for the default branch where the checkout does not record it.
const USUAL_DEFAULTS: [&str; 2] = ["main", "master"];

/// How a checkout relates to a revision, best first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Fit {
    /// The branch is checked out.
    Exact,
    /// Work that grew from the branch is checked out, as for a pull request.
    Topic,
    /// A plain folder, which is taken at the user's word.
    Trusted,
    /// The revision is this branch, and something else is checked out.
    OtherBranch(String),
    /// The revision is a "tag" or a "commit", which no write can change.
    Fixed(&'static str),
    /// The checkout has never heard of it, as a clone of one other branch has not.
    Unknown,
}

/// `followed` holds every revision of the repository that sources are known to follow. Those
/// branches and the default one have a life of their own, so they are never topics of another.
pub(crate) fn fit(git: &Worktree, repository: &str, revision: &str, followed: &BTreeSet<String>) -> Fit {
    let current = git.branch.as_deref();
    let default = git.default_branch(repository);
    let branch = match (revision, default) {
        ("" | "HEAD", Some(default)) => default,
        // Without a remote, HEAD is the checkout's own.
        ("" | "HEAD", None)
            if !git.has_remote() || current.is_some_and(|it| USUAL_DEFAULTS.contains(&it)) =>
        {
            return Fit::Exact;
        }
        ("" | "HEAD", None) => {
            match USUAL_DEFAULTS.into_iter().find(|it| !git.tips(repository, it).is_empty()) {
                Some(usual) => usual,
                None => return Fit::Unknown,
            }
        }
        _ => branch_name(revision),
    };
    if current == Some(branch) {
        return Fit::Exact;
    }
    let tips = git.tips(repository, branch);
    if tips.is_empty() {
        return match revision.strip_prefix("refs/tags/").unwrap_or(revision) {
            tag if git.has_tag(tag) => Fit::Fixed("tag"),
            id if git.has_commit(id) => Fit::Fixed("commit"),
            _ => Fit::Unknown,
        };
    }

    let defaults = default.map_or(USUAL_DEFAULTS.to_vec(), |name| vec![name]);
    let mut rivals: BTreeSet<_> = followed.iter().map(|name| branch_name(name)).chain(defaults).collect();
    rivals.retain(|name| ![branch, "HEAD"].contains(name));
    let in_head = |tip: &&str| git.head.as_deref().is_some_and(|head| git.contains(head, tip));
    let bases: Vec<_> = tips.into_iter().filter(in_head).collect();
    // Work that grew from a rival which is ahead of the branch holds the branch's tip too.
    let grew_from = |rival: &&str| {
        let is_ahead = |tip: &str| bases.iter().all(|base| *base != tip && git.contains(tip, base));
        git.tips(repository, rival).into_iter().filter(in_head).any(is_ahead)
    };
    if bases.is_empty() || current.is_some_and(|name| rivals.contains(name)) || rivals.iter().any(grew_from) {
        Fit::OtherBranch(branch.to_owned())
    } else {
        Fit::Topic
    }
}

fn branch_name(revision: &str) -> &str {
    revision.strip_prefix("refs/heads/").unwrap_or(revision)
}

/// Whether a revision is named as tags are: a version alone (`v2`, `1.2`, `1.x`), or anything with a
/// whole one in it (`chart-1.2.3`). `release-1.2` is mostly a branch.
pub(crate) fn resembles_tag(revision: &str) -> bool {
    let is_number = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    let mut parts = revision.strip_prefix('v').unwrap_or(revision).split('.');
    let is_version = parts.next().is_some_and(is_number) && parts.all(|part| is_number(part) || part == "x");
    let mut dotted = revision.split(|c: char| !c.is_ascii_digit() && c != '.');
    let holds_version = dotted.any(|run| run.split('.').filter(|part| is_number(part)).count() >= 3);
    is_version || (holds_version && !revision.starts_with("refs/heads/"))
}
