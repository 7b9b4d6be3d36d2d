//! The lines that cross the pipes.

use anyhow::{Result, anyhow};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::de::{DeserializeOwned, Error as _, IgnoredAny};
use serde::{Deserialize, Deserializer, Serialize};
use tagwright::{Answer, Code, Failure, Image, RepoPath};

use crate::api::rejection::Rejection;

/// It changes only if a parent that was written for the one before would break.
pub(super) const PROTOCOL: u32 = 1;

/// Enough of a line to know whose it is. Only that run reads the rest, so a fault there stays its own.
#[derive(Deserialize)]
pub(super) struct Envelope {
    pub(super) r#type: Type,
    pub(super) run: Option<u64>,
    pub(super) need: Option<u64>,
}

impl Envelope {
    pub(super) fn read(line: &[u8]) -> Result<Self> {
        // serde's own words quote the line, which may hold a Secret.
        serde_json::from_slice(line).map_err(|error| {
            anyhow!(
                "at column {}: write one JSON object on each line, whose `type` is `plan`, `check`, `select`, \
                 `policies`, `answer` or `cancel`, and whose `run` or `need` is a number",
                error.column()
            )
        })
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Type {
    Answer,
    Cancel,
    #[serde(untagged)]
    Start(Operation),
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Operation {
    Plan,
    Check,
    Select,
    Policies,
}

/// An unknown field is an error, or a misspelt `tenant` would run as the operator.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Start<R> {
    #[serde(rename = "type")]
    _type: IgnoredAny,
    #[serde(rename = "run")]
    _run: IgnoredAny,
    pub(super) tenant: Option<String>,
    #[serde(default)]
    pub(super) provides: Vec<Topic>,
    pub(super) request: R,
}

/// Needs that a parent offers to answer. It never gets one of a kind that it does not know.
#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Topic {
    Images,
    Files,
    LastWritten,
    Resources,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub(super) enum Outgoing<T> {
    Hello {
        protocol: u32,
        version: &'static str,
        max_message: usize,
        max_runs: usize,
    },
    Need {
        need: u64,
        #[serde(skip_serializing_if = "Option::is_none")]
        run: Option<u64>,
        #[serde(flatten)]
        question: T,
    },
    Result {
        run: u64,
        result: T,
    },
    Error {
        run: u64,
        error: Error,
    },
}

/// Why a run has no result. The codes are the service's.
#[derive(Serialize)]
pub(super) struct Error {
    pub(super) code: &'static str,
    pub(super) detail: String,
}

impl From<Rejection> for Error {
    fn from(rejection: Rejection) -> Self {
        match rejection {
            Rejection::Malformed(detail) => Self { code: "invalid-request", detail },
            Rejection::Unreadable(detail) => Self { code: "unreadable-input", detail },
            Rejection::Internal(cause) => Self { code: "internal-error", detail: format!("{cause:#}") },
        }
    }
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub(super) enum Question<'a> {
    Tags { image: ImageName<'a> },
    Digest { image: ImageName<'a>, tag: &'a str },
    Build { image: ImageName<'a>, tag: &'a str },
    Branch { repository: &'a Repository },
    File { repository: &'a Repository, path: &'a str },
    List { repository: &'a Repository, path: &'a str },
    LastWritten { key: &'a str },
    Resources { namespace: &'a str, name: &'a str },
    Secret { namespace: &'a str, name: &'a str },
}

impl Question<'_> {
    /// The code of a failure that names none.
    pub(super) fn code(&self) -> Code {
        match self {
            Self::Tags { .. } | Self::Digest { .. } | Self::Build { .. } => Code::RegistryError,
            Self::Branch { .. } | Self::File { .. } | Self::List { .. } => Code::RepositoryError,
            Self::LastWritten { .. } | Self::Resources { .. } => Code::StateUnavailable,
            Self::Secret { .. } => Code::SecretUnavailable,
        }
    }
}

/// For messages.
impl std::fmt::Display for Question<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Tags { image } => write!(f, "the tags of {}", image.name),
            Self::Digest { image, tag } => write!(f, "the digest of {}:{tag}", image.name),
            Self::Build { image, tag } => write!(f, "the build of {}:{tag}", image.name),
            Self::Branch { repository } => write!(f, "the branch of {repository}"),
            Self::File { repository, path } => write!(f, "the file `{path}` of {repository}"),
            Self::List { repository, path } => write!(f, "the files below `{path}` of {repository}"),
            Self::LastWritten { .. } => write!(f, "the tag last written"),
            Self::Resources { namespace, name } => write!(f, "the objects named {namespace}/{name}"),
            Self::Secret { namespace, name } => write!(f, "the Secret {namespace}/{name}"),
        }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ImageName<'a> {
    name: &'a str,
    chart: bool,
    credential: Option<&'a str>,
    pod_secrets: &'a [String],
    grant: Option<&'a str>,
    may_use_own_login: bool,
}

impl<'a> From<&'a Image> for ImageName<'a> {
    fn from(image: &'a Image) -> Self {
        let of_chart = image.chart.as_ref().and_then(|chart| chart.0.secret.as_ref());
        Self {
            name: &image.name,
            chart: image.chart.is_some(),
            credential: image.credential.as_deref(),
            pod_secrets: of_chart.map_or(&image.pod_secrets, std::slice::from_ref),
            grant: image.grant.as_deref(),
            may_use_own_login: image.may_use_own_login,
        }
    }
}

/// A repository at a revision, and who asks for it.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(super) struct Repository {
    pub(super) url: String,
    pub(super) revision: String,
    grant: Option<String>,
    project: Option<String>,
}

impl From<&RepoPath> for Repository {
    fn from(path: &RepoPath) -> Self {
        let RepoPath { url, revision, grant, project, .. } = path.clone();
        Self { url, revision, grant, project }
    }
}

/// Without any login that its URL holds.
impl std::fmt::Display for Repository {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let revision = if self.revision.is_empty() { "HEAD" } else { &self.revision };
        write!(f, "{}@{revision}", tagwright_syntax::repository::normalize_url(&self.url))
    }
}

/// What the parent says of a need, unless that is a failure.
#[derive(Clone)]
pub(super) enum Reply<T> {
    Value(T),
    /// There is no such thing.
    Absent,
    /// This process is to answer, if it can.
    Left,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct AnswerLine<T> {
    #[serde(rename = "type")]
    _type: IgnoredAny,
    #[serde(rename = "need")]
    _need: IgnoredAny,
    value: Option<T>,
    #[serde(default)]
    absent: bool,
    #[serde(default)]
    leave: bool,
    failure: Option<FailureFields>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct FailureFields {
    message: String,
    code: Option<String>,
    #[serde(default)]
    help: String,
    #[serde(default)]
    lasting: bool,
}

impl<T: DeserializeOwned> Reply<T> {
    /// None for `line`: no answer came.
    pub(super) fn read(line: Option<&[u8]>, question: &Question<'_>) -> Answer<Self> {
        let line = line.ok_or_else(|| unanswered(question))?;
        // serde's own words quote the line, which may hold a Secret.
        let answer: AnswerLine<T> = serde_json::from_slice(line).map_err(|_| malformed(question))?;
        match (answer.value, answer.absent, answer.leave, answer.failure) {
            (Some(value), false, false, None) => Ok(Self::Value(value)),
            (None, true, false, None) => Ok(Self::Absent),
            (None, false, true, None) => Ok(Self::Left),
            (None, false, false, Some(FailureFields { message, code, help, lasting })) => {
                let code = code.unwrap_or_else(|| question.code().into());
                let message = format!("cannot get {question}: {message}");
                Err(if lasting { Failure::lasting(code, message) } else { Failure::new(code, message) }
                    .help(help))
            }
            (None, false, false, None) => Err(unanswered(question)),
            _ => Err(malformed(question)),
        }
    }
}

pub(super) fn unanswered(question: &Question<'_>) -> Failure {
    Failure::new(Code::Unanswered, format!("the program that runs tagwright did not give {question}"))
        .help("give it, or say that it is absent")
}

pub(super) fn malformed(question: &Question<'_>) -> Failure {
    let message = format!("the program that runs tagwright gave a malformed answer for {question}");
    Failure::new(Code::Unanswered, message)
        .help("give one of `value`, `absent`, `leave` and `failure`, as `tagwright explain engine` describes")
}

/// Written in base64.
pub(super) struct Bytes(pub(super) Vec<u8>);

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        STANDARD.decode(String::deserialize(deserializer)?).map(Self).map_err(D::Error::custom)
    }
}
