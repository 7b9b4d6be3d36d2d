//! The answers.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// What was asked for, or why it cannot be had.
pub type Answer<T> = Result<T, Failure>;

/// Why a need has no answer. It is shown to users, so it must hold no secret.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Failure {
    /// Stable and kebab-case.
    pub code: String,
    /// What went wrong.
    pub message: String,
    /// What to do. May be empty.
    pub help: String,
    /// Whether the configuration is at fault, so that trying again cannot help. The image is then
    /// `refused` rather than `failed`, and a writer may work without the file.
    pub lasting: bool,
    /// Whether a lasting failure will pass after all. A writer may still work without the file, but no
    /// value that the file could decide is written.
    pub is_outage: bool,
}

impl Failure {
    /// A fault, such as an outage.
    pub fn new(code: impl Into<String>, message: impl Into<String>) -> Self {
        let (code, message) = (code.into(), message.into());
        Self { code, message, help: String::new(), lasting: false, is_outage: false }
    }

    /// A consequence of the configuration.
    pub fn lasting(code: impl Into<String>, message: impl Into<String>) -> Self {
        Self { lasting: true, ..Self::new(code, message) }
    }

    /// Sets [`is_outage`](Self::is_outage).
    #[must_use]
    pub fn outage(self, is_outage: bool) -> Self {
        Self { is_outage, ..self }
    }

    /// Adds what to do.
    #[must_use]
    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: help.into(), ..self }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Failure {}

/// An image. All but the digest is the publisher's own claim.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Build {
    /// Of the index, if the image has one.
    pub digest: String,
    /// The build time; for an index, the latest of its images'.
    pub created: Option<Timestamp>,
    /// As `linux/arm64/v8`.
    pub platforms: Vec<String>,
    /// From the image's configuration.
    pub labels: BTreeMap<String, String>,
    /// From its index or manifest.
    pub annotations: BTreeMap<String, String>,
    /// When it appeared in a repository that was already being watched.
    #[serde(skip)]
    pub first_seen: Option<Timestamp>,
}

impl Build {
    /// An image of which only the digest is known.
    pub fn new(digest: impl Into<String>) -> Self {
        Self { digest: digest.into(), ..Self::default() }
    }
}

/// A file in a repository, which may not exist yet.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct File {
    /// What the plan calls it. Files and inputs with the same name are the same file, so give each
    /// file one name however it is reached.
    pub name: String,
    /// None: there is no such file.
    pub text: Option<Arc<str>>,
    /// Its name from the repository's root once links are followed, which a grant must allow too.
    pub resolved: Option<String>,
    /// Where in git it is, if that is known.
    pub stored: Option<RepoFile>,
}

/// Where in git a file is, whichever folder or cache it was read from.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct RepoFile {
    /// None: the checkout has no remote.
    pub url: Option<String>,
    /// None: it is not known.
    pub branch: Option<String>,
    /// Whether the branch is only local, and so may be work for any other.
    pub is_topic: bool,
    /// From the repository's root, separated by `/`.
    pub name: String,
}

impl RepoFile {
    /// A file on a branch that the repository has.
    pub fn new(url: Option<String>, branch: Option<String>, name: impl Into<String>) -> Self {
        Self { url, branch, is_topic: false, name: name.into() }
    }
}

impl File {
    /// A file that exists.
    pub fn new(name: impl Into<String>, text: impl Into<Arc<str>>) -> Self {
        Self { name: name.into(), text: Some(text.into()), resolved: None, stored: None }
    }

    /// A file that would have this name if it were created.
    pub fn absent(name: impl Into<String>) -> Self {
        Self { name: name.into(), text: None, resolved: None, stored: None }
    }

    /// Says where links led. A provider that follows links must call this.
    #[must_use]
    pub fn resolved_to(self, name: impl Into<String>) -> Self {
        Self { resolved: Some(name.into()), ..self }
    }

    /// Says where in git it is, so that its history goes by repository and branch.
    #[must_use]
    pub fn stored_as(self, file: RepoFile) -> Self {
        Self { stored: Some(file), ..self }
    }
}

/// A repository that files were read from.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Checkout {
    /// Without any password.
    pub url: String,
    /// None for a plain folder.
    #[cfg_attr(feature = "openapi", schema(required))]
    pub commit: Option<String>,
}

impl Checkout {
    /// A repository at a commit.
    pub fn new(url: impl Into<String>, commit: Option<String>) -> Self {
        Self { url: url.into(), commit }
    }
}
