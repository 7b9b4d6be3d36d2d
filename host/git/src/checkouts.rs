//! Which folder serves a repository at a revision.

use std::collections::{BTreeSet, HashMap};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};

use tagwright_facts::{Answer, Checkout, Facts, Failure, Need, Provider, RepoFile, RepoPath};
use tagwright_syntax::Code;
use tagwright_syntax::repository::normalize_url;

use crate::name::file_name;
use crate::revision::{Fit, fit, resembles_tag};
use crate::worktree::{Worktree, root_of};
use crate::{commit_time, folder, locked};

/// Answers [`Need::File`], [`Need::Names`], [`Need::Contents`] and [`Need::CommitTime`] from local folders.
///
/// `git` runs only once a repository is needed, and what it says about a folder is kept. So use a
/// new value for each run.
#[derive(Debug, Default)]
pub struct Checkouts {
    /// URLs as they were given, with their folders.
    named: Vec<(String, Folder)>,
    discovered: Vec<Folder>,
    /// The revisions asked for so far, by normalised URL.
    followed: Mutex<HashMap<String, BTreeSet<String>>>,
}

#[derive(Debug)]
struct Folder {
    /// Canonical.
    path: PathBuf,
    git: OnceLock<Option<Worktree>>,
}

impl Folder {
    fn new(path: PathBuf) -> Self {
        Self { path, git: OnceLock::new() }
    }

    fn git(&self) -> Option<&Worktree> {
        self.git.get_or_init(|| Worktree::open(&self.path)).as_ref()
    }
}

/// A folder that holds a repository, at whatever revision.
#[derive(Clone, Copy)]
struct Candidate<'a> {
    url: &'a str,
    root: &'a Path,
    git: Option<&'a Worktree>,
}

impl Checkouts {
    /// Says that `folder` holds the repository at `url`. Give a URL several times for checkouts of
    /// several branches.
    ///
    /// A folder inside a checkout that has `url` as a remote means that whole checkout. Inside any
    /// other checkout it is a plain folder: the repository's root, at whatever revision is asked,
    /// unless that is named like a tag.
    ///
    /// # Errors
    ///
    /// If `folder` is not a folder.
    pub fn add(&mut self, url: &str, folder: &Path) -> io::Result<()> {
        let path = folder.canonicalize()?;
        if !path.is_dir() {
            return Err(io::ErrorKind::NotADirectory.into());
        }
        self.named.push((url.to_owned(), Folder::new(path)));
        Ok(())
    }

    /// Lets the git checkout that holds `path`, if there is one, serve the repositories that its
    /// remotes name. Folders given to [`add`](Self::add) come first.
    pub fn discover(&mut self, path: &Path) {
        let Ok(path) = path.canonicalize() else { return };
        if let Some(root) = root_of(&path)
            && self.discovered.iter().all(|known| known.path != root)
        {
            self.discovered.push(Folder::new(root.to_owned()));
        }
    }

    /// Where in git a file is, if it is in a checkout that was [discovered](Self::discover).
    pub fn stored(&self, file: &Path) -> Option<RepoFile> {
        let file = file.canonicalize().ok()?;
        let root = root_of(&file)?;
        let mut stored = self.discovered.iter().find(|known| known.path == root)?.git()?.stored(None);
        stored.name = folder::name_below(root, &file);
        Some(stored)
    }

    fn named<'a>(&'a self, repository: &'a str) -> impl Iterator<Item = Candidate<'a>> {
        self.named.iter().filter(move |(url, _)| normalize_url(url) == repository).map(|(url, folder)| {
            let git =
                folder.git().filter(|git| git.root == folder.path || git.remote_url(repository).is_some());
            Candidate { url, root: git.map_or(&folder.path, |git| &git.root), git }
        })
    }

    fn discovered<'a>(&'a self, repository: &'a str) -> impl Iterator<Item = Candidate<'a>> {
        self.discovered.iter().filter_map(Folder::git).filter_map(|git| {
            Some(Candidate { url: git.remote_url(repository)?, root: &git.root, git: Some(git) })
        })
    }

    fn choose(
        &self,
        path: &RepoPath,
        followed: &BTreeSet<String>,
    ) -> Answer<(PathBuf, Checkout, Option<RepoFile>)> {
        let (repository, url) = (normalize_url(&path.url), without_login(&path.url));
        let judge = |git: &Worktree| fit(git, &repository, &path.revision, followed);
        let mut ranked = rank(self.named(&repository), judge);
        if ranked.first().is_none_or(|(fit, _)| *fit > Fit::Trusted) {
            ranked = rank(self.named(&repository).chain(self.discovered(&repository)), judge);
        }

        let revision = if path.revision.is_empty() { "HEAD" } else { &path.revision };
        let not_read =
            |message: String, help: String| Failure::lasting(Code::TargetNotRead, message).help(help);
        match ranked.as_slice() {
            [] => Err(Failure::lasting(Code::MissingRepository, format!("there is no checkout of {url}"))
                .help(format!("clone it, and add `--repo {url}=DIR`"))),
            [(Fit::Fixed(kind), _), ..] => Err(not_read(
                format!("the source follows the {kind} {revision} of {url}, which no edit can change"),
                "make the source follow a branch, or keep the value in a source that does".into(),
            )),
            [(Fit::OtherBranch(branch), found), ..] => Err(not_read(
                format!("the source follows the branch {branch} of {url}, but {}", found.describe()),
                format!(
                    "check out {branch} or a new branch from its tip, or add such a worktree with `--repo {url}=DIR`"
                ),
            )),
            [(Fit::Trusted | Fit::Unknown, found), ..] if resembles_tag(revision) => Err(not_read(
                format!(
                    "the source follows {revision} of {url}, which seems to be a tag, and {}",
                    found.describe()
                ),
                format!("if it is a branch, give a git checkout of it, or follow `refs/heads/{revision}`"),
            )),
            [(Fit::Unknown, found), ..] => Err(not_read(
                format!(
                    "the source follows {revision} of {url}, but {} and does not know that revision",
                    found.describe()
                ),
                match revision {
                    "HEAD" => "fetch the default branch, and run `git remote set-head origin --auto`".into(),
                    _ => format!("fetch {revision}, and check it out or a new branch from its tip"),
                },
            )),
            [(best, one), (next, other), ..] if best == next => Err(not_read(
                format!(
                    "either of two folders could be {revision} of {url}: {}, and {}",
                    one.describe(),
                    other.describe()
                ),
                "give only one of them, or make them git checkouts of different branches".into(),
            )),
            [(_, found), ..] => {
                let commit = found.git.and_then(|git| git.head.clone());
                let stored = found.git.map(|git| git.stored(Some(found.url)));
                Ok((found.root.to_owned(), Checkout::new(without_login(found.url), commit), stored))
            }
        }
    }
}

impl Provider for Checkouts {
    fn fetch(&self, needs: &[Need], facts: &mut Facts) {
        for need in needs {
            if let Need::CommitTime(line) = need {
                facts.set_commit_time(line, Ok(commit_time::of(line)));
            }
        }
        let wanted = || {
            needs.iter().filter_map(|need| match need {
                Need::File(path) | Need::Names(path) | Need::Contents(path) => Some((need, path)),
                _ => None,
            })
        };
        let mut followed = locked(&self.followed);
        for (_, path) in wanted() {
            followed.entry(normalize_url(&path.url)).or_default().insert(path.revision.clone());
        }
        let mut chosen = HashMap::new();
        for (need, path) in wanted() {
            let choice = chosen
                .entry((&path.url, &path.revision))
                .or_insert_with(|| self.choose(path, followed.entry(normalize_url(&path.url)).or_default()));
            match choice {
                Err(failure) => facts.fail(need, failure.clone()),
                Ok((root, checkout, stored)) => {
                    facts.add_checkout(checkout.clone());
                    folder::answer(need, path, root, stored.as_ref(), facts);
                }
            }
        }
    }
}

/// Best first, each folder once.
fn rank<'a>(
    candidates: impl Iterator<Item = Candidate<'a>>,
    judge: impl Fn(&Worktree) -> Fit,
) -> Vec<(Fit, Candidate<'a>)> {
    let mut ranked: Vec<_> =
        candidates.map(|found| (found.git.map_or(Fit::Trusted, &judge), found)).collect();
    ranked.sort_by(|a, b| (&a.0, a.1.root).cmp(&(&b.0, b.1.root)));
    ranked.dedup_by_key(|(_, found)| found.root);
    ranked
}

impl Candidate<'_> {
    fn describe(&self) -> String {
        let folder = file_name(self.root).unwrap_or_else(|_| self.root.display().to_string());
        match self.git.map(|git| (&git.branch, git.head.as_deref().unwrap_or_default())) {
            Some((Some(branch), _)) => format!("the checkout in `{folder}` is on {branch}"),
            Some((None, head)) => format!("the checkout in `{folder}` is detached at {head:.12}"),
            None => format!("`{folder}` is a plain folder"),
        }
    }
}

/// Over HTTP even a lone user name may be a token; over SSH it is part of the address.
fn without_login(url: &str) -> String {
    let Some((scheme, rest)) = url.split_once("://") else { return url.to_owned() };
    let authority = rest.split('/').next().unwrap_or(rest);
    match authority.rsplit_once('@') {
        Some((login, _)) if login.contains(':') || !scheme.contains("ssh") => {
            format!("{scheme}://{}", rest.get(login.len() + 1..).unwrap_or_default())
        }
        _ => url.to_owned(),
    }
}
