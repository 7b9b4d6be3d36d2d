//! Making a commit from texts, with no working tree, filter or hook.

use std::collections::{BTreeMap, BTreeSet};
use std::{fs, io};

use tagwright::Automation;
use tagwright_facts::{Answer, Failure};
use tagwright_syntax::Code;

use super::connection::Remote;
use super::tree::Tree;
use crate::command::{Complaint, Git};
use crate::hash::fingerprint;

const DEFAULT_NAME: &str = "tagwright";
const DEFAULT_EMAIL: &str = "tagwright@localhost";

/// The trailer of a commit that may be replaced.
const SEAL: &str = "Tagwright-Change: ";

/// How commits are signed. Each holds what git takes as `user.signingKey`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Signing {
    /// With `gpg`, by the ID of a key.
    OpenPgp(String),
    /// With `ssh-keygen`, by the path of a key.
    Ssh(String),
    /// With `gpgsm`, by the ID of a certificate.
    X509(String),
}

#[derive(Clone, Default)]
pub(crate) struct Authorship {
    pub(crate) name: String,
    pub(crate) email: String,
    pub(crate) sign_off: bool,
    pub(crate) signing: Option<Signing>,
}

impl Authorship {
    /// An automation's author comes before the operator's.
    pub(crate) fn under(&self, automation: Option<&Automation>) -> Self {
        let or_own =
            |given: Option<&String>, own: &String| given.filter(|it| !it.is_empty()).unwrap_or(own).clone();
        let name = or_own(automation.map(|it| &it.author_name), &self.name);
        Self { name, email: or_own(automation.map(|it| &it.author_email), &self.email), ..self.clone() }
    }
}

pub(crate) struct Draft<'a> {
    pub(crate) parent: &'a Tree,
    /// New texts, by resolved name.
    pub(crate) files: BTreeMap<&'a str, &'a str>,
    pub(crate) message: &'a str,
    /// If set, [`sealed_change`] gives this back for as long as nobody amends or builds on the commit.
    pub(crate) change: Option<&'a str>,
}

impl Draft<'_> {
    /// The id of the new commit.
    pub(crate) fn commit(&self, remote: &Remote, authorship: &Authorship) -> Answer<String> {
        let commit = self.write_tree(remote).and_then(|tree| self.write_commit(remote, authorship, &tree));
        commit.map_err(|complaint| remote.failure(Code::CommitFailed, "make a commit for", &complaint))
    }

    fn write_tree(&self, remote: &Remote) -> Result<String, Complaint> {
        let scratch = tempfile::tempdir()?;
        let mut paths = String::new();
        for (number, text) in self.files.values().enumerate() {
            let path = scratch.path().join(number.to_string());
            fs::write(&path, text)?;
            paths += &format!("{}\n", path.display());
        }
        let git = || remote.git().env("GIT_INDEX_FILE", scratch.path().join("index"));
        let ids = git().args(["hash-object", "-w", "--no-filters", "--stdin-paths"]).input(paths).text()?;
        let entry = |(name, id): (&&str, &str)| format!("{} {id}\t{name}\0", self.parent.mode(name));
        let entries: String = self.files.keys().zip(ids.lines()).map(entry).collect();
        git().args(["read-tree", &self.parent.commit]).text()?;
        git().args(["update-index", "-z", "--index-info"]).input(entries).text()?;
        let tree = git().args(["write-tree"]).text()?;

        // Git passes over a name that it thinks unsafe, and lets a file displace a folder.
        let changed =
            git().args(["diff-tree", "-r", "-z", "--name-only", &self.parent.commit, &tree]).text()?;
        let changed: BTreeSet<_> = changed.split_terminator('\0').collect();
        let wanted: BTreeSet<_> = self.files.keys().copied().collect();
        match changed.symmetric_difference(&wanted).next() {
            Some(name) => {
                Err(io::Error::other(format!("{name} is in the way, or cannot be a file's name")).into())
            }
            None => Ok(tree),
        }
    }

    fn write_commit(
        &self,
        remote: &Remote,
        authorship: &Authorship,
        tree: &str,
    ) -> Result<String, Complaint> {
        let configured = |key: &[&str]| remote.git().args(["config"]).args(key).text().ok();
        let identity = |given: &str, variable: &str, key: &str, default: &str| {
            let is_set = |text: &String| !text.is_empty();
            let found = Some(given.to_owned()).filter(is_set).or_else(|| std::env::var(variable).ok());
            let found = found.filter(is_set).or_else(|| configured(&[key])).filter(is_set);
            found.unwrap_or_else(|| default.to_owned()).replace(['\n', '<', '>'], "")
        };
        let name = identity(&authorship.name, "GIT_AUTHOR_NAME", "user.name", DEFAULT_NAME);
        let email = identity(&authorship.email, "GIT_AUTHOR_EMAIL", "user.email", DEFAULT_EMAIL);

        let parent = self.parent.commit.as_str();
        let seal = self.change.map(|change| format!("{SEAL}{change}-{}\n", fingerprint([tree, parent])));
        let sign_off = authorship.sign_off.then(|| format!("Signed-off-by: {name} <{email}>\n"));
        let trailers: String = seal.into_iter().chain(sign_off).collect();
        let message = format!("{}\n\n{trailers}", self.message).trim_end().to_owned() + "\n";

        let git = remote.git().env("GIT_AUTHOR_NAME", &name).env("GIT_AUTHOR_EMAIL", &email);
        let git = git.env("GIT_COMMITTER_NAME", &name).env("GIT_COMMITTER_EMAIL", &email);
        let signs = authorship.signing.is_some()
            || configured(&["--type=bool", "commit.gpgSign"]).as_deref() == Some("true");
        let git = authorship.signing.iter().fold(git, with_key).args(["commit-tree", "-p", parent]);
        git.args(signs.then_some("-S")).args([tree]).input(message).text()
    }
}

fn with_key(git: Git, signing: &Signing) -> Git {
    let (format, key) = match signing {
        Signing::OpenPgp(key) => ("openpgp", key),
        Signing::Ssh(key) => ("ssh", key),
        Signing::X509(key) => ("x509", key),
    };
    git.setting(&format!("gpg.format={format}")).setting(&format!("user.signingKey={key}"))
}

/// The [`Draft::change`] of a commit that is ours alone.
pub(crate) fn sealed_change(remote: &Remote, commit: &str) -> Result<Option<String>, Failure> {
    let bytes = remote.read(remote.git().args(["cat-file", "commit", commit]))?;
    let text = String::from_utf8_lossy(&bytes);
    let (headers, message) = text.split_once("\n\n").unwrap_or((&text, ""));
    let objects =
        headers.lines().filter_map(|line| line.strip_prefix("tree ").or(line.strip_prefix("parent ")));
    let proof = format!("-{}", fingerprint(objects));
    Ok(message.lines().find_map(|line| line.strip_prefix(SEAL)?.strip_suffix(&proof)).map(str::to_owned))
}
