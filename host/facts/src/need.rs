//! The questions.

use std::sync::Arc;

use crate::render::{Package, Requester};
use crate::streak::Observation;
use crate::{Render, Verification};

/// Something that the engine must know before it can go on.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Need {
    /// Every tag of a repository, or every version of a chart. A listing that broke off is a failure.
    Tags(Image),
    /// The digest that a tag has now. Never answer this from an earlier run. Here and in `Build`, a digest may
    /// stand for the tag, if a gate admits an image that a tag had earlier.
    Digest(Image, String),
    /// The image that a tag names. This may be answered from an earlier run, because the engine
    /// asks for the digest of each tag that its choice rests on. If the facts already hold a digest
    /// for the tag, the answer must be the image with that digest.
    Build(Image, String),
    /// A file's text.
    File(RepoPath),
    /// The files and folders whose names match the glob in [`RepoPath::name`].
    Names(RepoPath),
    /// The tag last written to the place with this key. Without an answer, none was.
    LastWritten(String),
    /// The bytes of a file, or of every file below a folder, with links followed. There are none if
    /// nothing has that name. Without an answer, what reads them is not rendered.
    Contents(RepoPath),
    /// What Helm or kustomize makes of some files. A lasting failure, or no answer, means that this
    /// cannot be rendered. Any other failure fails the images that depend on it.
    Render(Arc<Render>),
    /// What a signer has signed of an image. A registry's fault is a failure, and never an unsigned image.
    Signatures(Image, Arc<Verification>),
    /// The live objects of any kind with a name, each as JSON. Without an answer, a gate sees only the inputs.
    Resources(ResourceName),
    /// What [`Streaks::observe`](crate::streak::Streaks::observe) gives for a record that is kept from run to
    /// run. Without an answer, the record is empty.
    Streaks(Arc<Observation>),
    /// When a line or file was last committed. Without an answer, that is unknown.
    CommitTime(FileLine),
}

/// Names objects in a cluster.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub struct ResourceName {
    /// Their namespace.
    pub namespace: String,
    /// Their name.
    pub name: String,
}

impl ResourceName {
    /// A name in a namespace.
    pub fn new(namespace: impl Into<String>, name: impl Into<String>) -> Self {
        Self { namespace: namespace.into(), name: name.into() }
    }
}

/// A line of a file that the run has read.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub struct FileLine {
    /// As in [`File::name`](crate::File::name).
    pub file: String,
    /// Counted from 1. None: any line.
    pub line: Option<usize>,
}

impl FileLine {
    /// A line of a file, or any.
    pub fn new(file: impl Into<String>, line: Option<usize>) -> Self {
        Self { file: file.into(), line }
    }
}

impl Need {
    /// The image that it is about, if a registry answers it.
    pub fn image(&self) -> Option<&Image> {
        match self {
            Self::Tags(image)
            | Self::Digest(image, _)
            | Self::Build(image, _)
            | Self::Signatures(image, _) => Some(image),
            _ => None,
        }
    }

    /// The name that it is about, if a git repository answers it.
    pub fn repo_path(&self) -> Option<&RepoPath> {
        match self {
            Self::File(path) | Self::Names(path) | Self::Contents(path) => Some(path),
            _ => None,
        }
    }
}

/// An image repository or a chart, and whose login to use for it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Image {
    /// The normalised name: `docker.io/library/redis`, or `https://charts.example/queue` for a chart in a Helm
    /// repository.
    pub name: String,
    /// Whether the name was written without a registry, so that a default registry may serve it.
    pub unqualified: bool,
    /// The rule's `pull-secret`, such as `env:LOGIN`. It names a secret and holds none.
    pub credential: Option<String>,
    /// The pod's own pull secrets, as `NAMESPACE/NAME`. The first with a login for the image counts,
    /// unless there is a `credential`.
    pub pod_secrets: Vec<String>,
    /// The grant that asks. Answers must not be shared between grants. None: the operator.
    pub grant: Option<String>,
    /// Whether the operator's own logins may be used for it.
    pub may_use_own_login: bool,
    /// Set for a chart: how it is pulled, apart from its version, and who asks.
    pub chart: Option<Arc<(Package, Requester)>>,
}

impl Image {
    /// The repository with this normalised name, for the operator and with the default login.
    pub fn new(name: impl Into<String>) -> Self {
        let (credential, pod_secrets, grant) = Default::default();
        Self {
            name: name.into(),
            unqualified: false,
            credential,
            pod_secrets,
            grant,
            may_use_own_login: true,
            chart: None,
        }
    }
    /// The chart with this name in plans, for the operator.
    pub fn of_chart(name: &str) -> Self {
        let (repository, chart) = tagwright_syntax::chart::split(name);
        Self {
            chart: Some(Arc::new((Package::new(repository, chart, ""), Requester::default()))),
            ..Self::new(name)
        }
    }
}

/// A name in a git repository.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub struct RepoPath {
    /// The URL, as a manifest spells it.
    pub url: String,
    /// A branch, tag or commit. Empty: the default branch.
    pub revision: String,
    /// From the root, separated by `/`, and without `.` or `..`.
    pub name: String,
    /// The grant that asks. Answers must not be shared between grants. None: the operator.
    pub grant: Option<String>,
    /// The rule's `write-back-method`, if it is one of git's. A secret that it names has its namespace
    /// spelled out, and is within the grant.
    pub method: Option<String>,
    /// Whether the rule writes to this repository. A secret that has no `url` must go to no other.
    pub is_written: bool,
    /// The Argo CD project that asks. A secret of another project must not be used.
    pub project: Option<String>,
}

impl RepoPath {
    /// A name at a revision of a repository.
    pub fn new(url: impl Into<String>, revision: impl Into<String>, name: impl Into<String>) -> Self {
        let (url, revision, name) = (url.into(), revision.into(), name.into());
        Self { url, revision, name, grant: None, method: None, is_written: true, project: None }
    }
}
