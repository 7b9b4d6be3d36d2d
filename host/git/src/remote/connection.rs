//! One repository, reached with one login, and its shallow copy in the cache.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tagwright_facts::{Answer, Failure};
use tagwright_syntax::Code;

use super::Remotes;
use super::address::{Address, Transport};
use super::credentials::Credential;
use super::login::Login;
use super::refs::{Refs, Revision};
use crate::command::{Complaint, Git, presentable};
use crate::hash::fingerprint;

/// Unlike `--unshallow`, this suits a copy that is whole already.
const WHOLE_HISTORY: &str = "--depth=2147483647";

/// The way to a repository.
pub(crate) struct Remote {
    pub(crate) address: Address,
    pub(crate) login: Login,
    /// Equal where a push through one is as good as through the other.
    pub(crate) access: String,
    folder: PathBuf,
    is_tenant: bool,
    timeout: Duration,
}

/// Why a push did not go through.
pub(crate) enum PushError {
    /// Somebody else moved the branch.
    Overtaken(Failure),
    /// The server said no, though the branch is where it was.
    Declined(Failure),
    Failed(Failure),
}

impl From<Failure> for PushError {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

/// What two askers must have in common to share a push. Spellings that normalise alike can still be
/// different servers, and one tenant must not choose the server for another.
pub(crate) fn access(address: &Address, credential: &Credential, is_tenant: bool) -> String {
    let server = if is_tenant { format!("{:?} {}", address.transport, address.host) } else { String::new() };
    fingerprint([address.repository.as_str(), &server, &credential.fingerprint()])
}

impl Remote {
    pub(crate) fn new(
        remotes: &Remotes,
        address: Address,
        credential: Credential,
        grant: Option<&str>,
    ) -> Answer<Self> {
        let access = access(&address, &credential, grant.is_some());
        let folder =
            std::path::absolute(remotes.cache.join(fingerprint([access.as_str()].into_iter().chain(grant))));
        let folder = folder.and_then(|folder| create_private(&folder).map(|()| folder)).map_err(|error| {
            Failure::new(
                Code::RepositoryError,
                format!("cannot use the cache {}: {error}", remotes.cache.display()),
            )
        })?;
        let login = Login::new(remotes, &address, credential)?;
        Ok(Self { address, login, access, folder, is_tenant: grant.is_some(), timeout: remotes.timeout })
    }

    /// A git for work in the cache.
    pub(crate) fn git(&self) -> Git {
        Git::new(&self.repository(), self.timeout)
    }

    /// A git that can reach the repository.
    pub(crate) fn online(&self) -> Result<Git, Complaint> {
        let git = self.login.git(|| self.git(), &self.address, &self.folder)?;
        Ok(if self.is_tenant { git.env("GIT_ALLOW_PROTOCOL", "https:http:ssh:git") } else { git })
    }

    fn repository(&self) -> PathBuf {
        self.folder.join("git")
    }

    pub(crate) fn failure(&self, code: Code, doing: &str, complaint: &Complaint) -> Failure {
        let why = presentable(&complaint.why, self.login.password());
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| complaint.why.contains(phrase));
        let help = if says(&["Host key verification failed"]) {
            "check the host's key, and add it to the known hosts"
        } else if says(&[
            "Authentication failed",
            "could not read Username",
            "Permission denied",
            "error: 403",
        ]) {
            "give a login that may do this; nothing is asked for on a terminal"
        } else {
            ""
        };
        let is_absent = says(&[
            "not found",
            "not be found",
            "not appear to be a git repository",
            "error: 40",
            "not exported",
        ]);
        let is_outage = help.is_empty() && (!is_absent || says(&["error: 408"]));
        Failure::new(code, format!("cannot {doing} {}: {why}", self.address.url)).help(help).outage(is_outage)
    }

    pub(super) fn list(&self, patterns: &[&str]) -> Result<Refs, Complaint> {
        let git = self.online()?.args(["ls-remote", "--symref", "--", &self.address.url]);
        Ok(Refs::parse(&git.args(patterns).text()?))
    }

    /// Keeps other threads and processes from fetching into this folder until it is dropped.
    fn lock(&self) -> io::Result<fs::File> {
        let lock = fs::File::create(self.folder.join("lock"))?;
        lock.lock()?;
        Ok(lock)
    }

    /// The commit of a revision, which is fetched unless the cache has it.
    pub(super) fn fetch(&self, revision: &Revision) -> Result<String, Complaint> {
        let (_lock, kept) = (self.lock()?, kept_as(&revision.name));
        if !self.object(&kept).is_ok_and(|object| object.starts_with(&revision.object)) {
            self.download(revision, &kept).or_else(|complaint| {
                if self.git().args(["rev-list", "--objects", "--all", "--quiet"]).text().is_ok() {
                    return Err(complaint);
                }
                self.discard();
                self.download(revision, &kept)
            })?;
        }
        self.object(&format!("{kept}^{{commit}}")).inspect_err(|_| self.discard())
    }

    fn download(&self, revision: &Revision, kept: &str) -> Result<(), Complaint> {
        if !self.repository().join("HEAD").exists() {
            let format =
                if revision.object.len() == 64 { "--object-format=sha256" } else { "--object-format=sha1" };
            self.git().args(["init", "--quiet", "--bare", "--template=", format]).text()?;
        }
        // We hold the folder's lock, so these were left by a git that was killed.
        for stale in ["shallow.lock".to_owned(), format!("{kept}.lock")] {
            _ = fs::remove_file(self.repository().join(stale));
        }
        if !revision.is_abbreviated() {
            return self.transfer("--depth=1", &format!("+{}:{kept}", revision.name));
        }
        // No server looks up a short hash, so that takes the whole history.
        for kind in ["heads", "tags"] {
            self.transfer(WHOLE_HISTORY, &format!("+refs/{kind}/*:refs/listed/{kind}/*"))?;
        }
        self.git().args(["update-ref", kept, &format!("{}^{{commit}}", revision.object)]).text().map(drop)
    }

    /// `extent` is the option that says how much history to take. The folder must be locked.
    fn transfer(&self, extent: &str, refspec: &str) -> Result<(), Complaint> {
        let options = ["fetch", "--quiet", extent, "--no-tags", "--no-recurse-submodules", "--"];
        self.online()?.args(options).args([&self.address.url, refspec]).text().map(drop)
    }

    /// Whether `base`, at the commit `base_tip`, has merged `branch` and moved on. False too if the
    /// server cannot tell.
    pub(crate) fn has_merged(&self, base: &Revision, base_tip: &str, branch: &Revision, tip: &str) -> bool {
        // The raw format also shows the parents that a shallow copy lacks.
        let builds_on = |commit: &str, parent: &str| {
            let history = self.git().args(["rev-list", "--format=raw", commit]).text();
            history.is_ok_and(|it| it.lines().any(|line| line.strip_prefix("parent ") == Some(parent)))
        };
        // It names the base's tip at which this was last found to be unmerged.
        let (_lock, unmerged) = (self.lock(), kept_as(tip));
        if builds_on(tip, base_tip) || self.object(&unmerged).is_ok_and(|known| known == base_tip) {
            return false;
        }
        let since = format!("--shallow-exclude={}", branch.name);
        let is_fetched = self.transfer(&since, &base.name).is_ok();
        let is_merged = builds_on(base_tip, tip);
        if is_fetched && !is_merged {
            _ = self.git().args(["update-ref", &unmerged, base_tip]).text();
        }
        is_merged
    }

    fn object(&self, name: &str) -> Result<String, Complaint> {
        self.git().args(["rev-parse", "--quiet", "--verify", name]).text()
    }

    /// Throws a damaged copy away, so that the next run fetches a new one.
    fn discard(&self) {
        _ = fs::remove_dir_all(self.repository());
    }

    /// Reads from the cache, which is thrown away if it cannot answer.
    pub(crate) fn read(&self, git: Git) -> Answer<Vec<u8>> {
        git.bytes().map_err(|complaint| self.damaged(&complaint))
    }

    pub(crate) fn damaged(&self, complaint: &Complaint) -> Failure {
        let _lock = self.lock();
        self.discard();
        self.failure(Code::RepositoryError, "read the cached copy of", complaint).help("run again")
    }

    /// Moves a branch from `tip`, or from nothing, to `commit`. Only with `replaces` may that drop
    /// commits, and then only if the branch is still at `tip`.
    pub(crate) fn push(
        &self,
        commit: &str,
        branch: &str,
        tip: Option<&str>,
        replaces: bool,
    ) -> Result<(), PushError> {
        let name = format!("refs/heads/{branch}");
        let lease = if replaces { tip.map(|tip| format!("--force-with-lease={name}:{tip}")) } else { None };
        let options = ["push", "--porcelain", "--no-verify", "--no-follow-tags", "--recurse-submodules=no"];
        let pushed = self.online().and_then(|git| {
            git.args(options).args(lease).args(["--", &self.address.url, &format!("{commit}:{name}")]).text()
        });
        if let Err(complaint) = pushed {
            // The answer may have been lost, and servers word a race in many ways. The branch tells.
            let now = self.list(&[&name]).map(|refs| refs.branch(branch).map(|found| found.object));
            let now = now.as_ref().map(Option::as_deref).ok();
            if now != Some(Some(commit)) {
                return Err(self.rebuff(branch, complaint, now.is_some_and(|now| now != tip)));
            }
        }
        // Failing this costs only a fetch.
        let _lock = self.lock();
        _ = self.git().args(["update-ref", &kept_as(&name), commit]).text();
        Ok(())
    }

    fn rebuff(&self, branch: &str, mut complaint: Complaint, has_moved: bool) -> PushError {
        let doing = format!("push to {branch} of");
        let verdict = complaint.stdout.lines().find_map(|line| line.strip_prefix("!\t")?.split_once('\t'));
        let Some(verdict) = verdict.map(|(_, verdict)| verdict).or(has_moved.then_some("it has moved"))
        else {
            return PushError::Failed(self.failure(Code::PushFailed, &doing, &complaint));
        };
        let said = complaint.why.contains("remote:").then(|| format!("; {}", complaint.why));
        complaint.why = format!("{verdict}{}", said.unwrap_or_default());
        let failure = self.failure(Code::PushRejected, &doing, &complaint);
        if has_moved {
            PushError::Overtaken(failure.help("others kept pushing to the branch; run again"))
        } else {
            PushError::Declined(failure.help("if the branch is protected, set `pull-request`"))
        }
    }
}

/// Refuses a tenant the files and programs of this machine.
pub(crate) fn check_transport(address: &Address, grant: Option<&str>) -> Answer<()> {
    if address.transport == Transport::Local && grant.is_some() {
        let message = format!("only the operator may reach the local repository {}", address.repository);
        return Err(Failure::lasting(Code::InvalidRepository, message).help("use an `https://` or SSH URL"));
    }
    Ok(())
}

/// Hashed, because `a` and `a/b` may be branches in turn, and file systems may ignore case.
fn kept_as(name: &str) -> String {
    format!("refs/tagwright/{}", fingerprint([name]))
}

fn create_private(folder: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)
}
