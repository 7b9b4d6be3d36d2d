//! What a run hands back. Serialised with serde, these types are the JSON output.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;
use tagwright_facts::Checkout;

use crate::DependencyType;

pub(crate) const API_VERSION: &str = "tagwright.dev/v1";

/// What would change, what would not, and why. Its order depends on nothing but the inputs.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Plan {
    api_version: &'static str,
    kind: &'static str,
    /// One for every configured image.
    pub updates: Vec<Update>,
    /// The changes to YAML and JSON, as guarded JSON Patches.
    pub patches: Vec<Patch>,
    /// The changes to other files, in the order of their names and bytes.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub text_edits: Vec<TextEdit>,
    /// The repositories that were read.
    pub repositories: Vec<Checkout>,
    /// Errors, warnings and notes.
    pub diagnostics: Vec<Diagnostic>,
    #[serde(skip)]
    pub(crate) files: Vec<FileChange>,
    #[serde(skip)]
    pub(crate) written: Vec<(String, String)>,
    #[serde(skip)]
    pub(crate) pending: BTreeSet<String>,
}

impl Plan {
    pub(crate) fn new(repositories: Vec<Checkout>) -> Self {
        Self {
            api_version: API_VERSION,
            kind: "Plan",
            updates: Vec::new(),
            patches: Vec::new(),
            text_edits: Vec::new(),
            repositories,
            diagnostics: Vec::new(),
            files: Vec::new(),
            written: Vec::new(),
            pending: BTreeSet::new(),
        }
    }

    /// The same changes as [`patches`](Self::patches) and [`text_edits`](Self::text_edits), as whole files with every other byte kept.
    pub fn files(&self) -> &[FileChange] {
        &self.files
    }

    /// Keys and tags to remember once the changes are delivered. Give them back as answers to
    /// [`Need::LastWritten`](crate::Need::LastWritten), and rollbacks are respected.
    pub fn written(&self) -> &[(String, String)] {
        &self.written
    }

    /// The names of the inputs to plan again once the [postponed](crate::Facts::postpone) answers have come.
    pub fn pending(&self) -> &BTreeSet<String> {
        &self.pending
    }

    /// Whether some update was refused or failed. The patches of the others are still sound.
    pub fn has_errors(&self) -> bool {
        has_errors(&self.diagnostics)
    }
}

/// All that can be found without a registry.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Check {
    api_version: &'static str,
    kind: &'static str,
    /// How many configured images were checked.
    pub images: usize,
    /// The repositories that were read.
    pub repositories: Vec<Checkout>,
    /// Errors, warnings and notes.
    pub diagnostics: Vec<Diagnostic>,
}

impl Check {
    /// Whether some image cannot be updated as it is configured.
    pub fn has_errors(&self) -> bool {
        has_errors(&self.diagnostics)
    }

    pub(crate) fn of(Plan { updates, repositories, diagnostics, .. }: Plan) -> Self {
        Self { api_version: API_VERSION, kind: "Check", images: updates.len(), repositories, diagnostics }
    }
}

/// The choice for one image.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Selection {
    api_version: &'static str,
    kind: &'static str,
    /// The outcome. Its `to` is the tag to use, if it is `updated` or `current`.
    #[serde(flatten)]
    pub update: Update,
    /// With the option `explain`, every other tag: the ranked ones first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rejected: Vec<Rejected>,
    /// Errors, warnings and notes.
    pub diagnostics: Vec<Diagnostic>,
}

impl Selection {
    pub(crate) fn new(update: Update, rejected: Vec<Rejected>, diagnostics: Vec<Diagnostic>) -> Self {
        Self { api_version: API_VERSION, kind: "Selection", update, rejected, diagnostics }
    }
}

/// A tag that was not chosen.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Rejected {
    /// The tag.
    pub tag: String,
    /// Why it lost.
    pub reason: String,
}

/// The outcome for one image or chart.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Update {
    /// The resource that the rule applies to, which may be a generated one. None for a selection.
    #[cfg_attr(feature = "openapi", schema(required))]
    pub resource: Option<ResourceId>,
    /// What the rule calls the image.
    pub alias: String,
    /// Whether it is an image or a chart.
    #[serde(rename = "type")]
    pub kind: DependencyType,
    /// Its normalised name. A chart in a Helm repository is `https://charts.example/queue`.
    pub image: String,
    /// Where its version is or would go, or else its resource. None for a selection.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// Counted from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    /// What happens to it.
    pub status: Status,
    /// Set if it is held, refused or failed; a diagnostic has the same code.
    #[cfg_attr(feature = "openapi", schema(required))]
    pub code: Option<String>,
    /// What is in use. None if that is unknown.
    #[cfg_attr(feature = "openapi", schema(required))]
    pub from: Option<Version>,
    /// What is to be used. None if it is held, refused or failed.
    #[cfg_attr(feature = "openapi", schema(required))]
    pub to: Option<Version>,
    /// Why, in one line.
    pub reason: String,
    /// The policies that decided.
    pub policies: Vec<PolicyId>,
    /// With the option `explain`, the better versions that a gate did not pass.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub gated: Vec<Gated>,
    /// When a better version stops waiting, so that it is worth planning again.
    #[serde(rename = "nextCheck", skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "openapi", schema(value_type = Option<String>, format = DateTime))]
    pub next_check: Option<Timestamp>,
    /// With the option `explain`, each use of the image.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub places: Vec<Place>,
    /// With the option `explain`, what Helm or kustomize renders differently.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rendered: Vec<RenderedChange>,
    /// For a chart that was rendered, the images that its new version moves.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub moves: Vec<ImageMove>,
    /// The source of the new version, if its labels or its chart give one. It is a plain `http` or `https` URL.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub link: Option<String>,
    #[serde(skip)]
    pub(crate) provenance: Provenance,
}

/// A version that a gate did not pass.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Gated {
    /// The tag.
    pub tag: String,
    /// The gate's name.
    pub gate: String,
    /// Why, in a sentence.
    pub reason: String,
    /// When its wait ends, if it does so by itself.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "openapi", schema(value_type = Option<String>, format = DateTime))]
    pub until: Option<Timestamp>,
}

/// An image that comes, goes or changes with a chart.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct ImageMove {
    /// Its normalised name.
    pub image: String,
    /// Its versions, with commas between them. None: it is new.
    #[cfg_attr(feature = "openapi", schema(required))]
    pub from: Option<String>,
    /// None: it is gone.
    #[cfg_attr(feature = "openapi", schema(required))]
    pub to: Option<String>,
}

/// What whoever delivers an update needs to know of it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Provenance {
    pub(crate) settings: Vec<(String, String)>,
    pub(crate) rule_resource: Option<ResourceId>,
    pub(crate) automation: Option<Arc<crate::Automation>>,
    pub(crate) marked_parts: Vec<String>,
    pub(crate) documents: Vec<(Arc<str>, usize)>,
    pub(crate) share: crate::parts::Share,
    pub(crate) pointer: Option<String>,
    pub(crate) has_gates: bool,
    /// Set if it has gates and is updated.
    pub(crate) recheck: Option<Arc<crate::gates::Recheck>>,
}

impl Update {
    /// A setting of its rule by annotation key, in whichever dialect it was written: `git-branch`,
    /// `pull-request`. `pull-secret` is never among them.
    pub fn setting(&self, key: &str) -> Option<&str> {
        self.settings().find(|(other, _)| *other == key).map(|(_, value)| value)
    }

    /// Whether it is updated to a version that starts with another number. A date or a counter has no such step.
    pub fn is_major_step(&self) -> bool {
        let major = |version: &Option<Version>| {
            let tag = version.as_ref()?.tag.as_deref()?.trim_start_matches('v');
            let (number, rest) = tag.split_at(tag.bytes().take_while(u8::is_ascii_digit).count());
            number
                .parse::<u16>()
                .ok()
                .filter(|it| *it < 1900 && (rest.is_empty() || rest.starts_with(['.', '-'])))
        };
        self.status == Status::Updated
            && major(&self.from).zip(major(&self.to)).is_some_and(|(from, to)| from != to)
    }

    /// Where in its [`file`](Self::file) its version is or would go, as a JSON pointer.
    pub fn pointer(&self) -> Option<&str> {
        self.provenance.pointer.as_deref()
    }

    /// Whether any gate has a say in it.
    pub fn has_gates(&self) -> bool {
        self.provenance.has_gates
    }

    /// Every setting of its rule, sorted by key.
    pub fn settings(&self) -> impl Iterator<Item = (&str, &str)> {
        self.provenance.settings.iter().map(|(key, value)| (key.as_str(), value.as_str()))
    }

    /// The `ImageRule`, `ImageUpdater` or `ImagePolicy` that its rule came from. None: annotations alone.
    pub fn rule_resource(&self) -> Option<&ResourceId> {
        self.provenance.rule_resource.as_ref()
    }

    /// The documents that must be delivered for it to take effect, as the `file` and `document` of their
    /// [`Patch`]es: those that it edits, and those in which another update wrote a value that both
    /// share. A text file is its own document 0. Sorted, and empty unless it is `updated`.
    pub fn documents(&self) -> impl Iterator<Item = (&str, usize)> {
        self.provenance.documents.iter().map(|(file, index)| (&**file, *index))
    }
}

/// What happens to an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub enum Status {
    /// The plan changes it.
    Updated,
    /// It has the best tag already.
    Current,
    /// A deliberate wait.
    Held,
    /// The configuration cannot work.
    Refused,
    /// A registry, a repository or a policy broke.
    Failed,
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Updated => "updated",
            Self::Current => "current",
            Self::Held => "held",
            Self::Refused => "refused",
            Self::Failed => "failed",
        })
    }
}

/// A tag, a digest or both. It is displayed as `tag@digest`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize)]
#[non_exhaustive]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Version {
    /// None for a reference that has only a digest.
    #[cfg_attr(feature = "openapi", schema(required))]
    pub tag: Option<String>,
    /// None if it is not pinned.
    #[cfg_attr(feature = "openapi", schema(required))]
    pub digest: Option<String>,
}

impl Version {
    pub(crate) fn parse(text: &str) -> Self {
        let (tag, digest) = text.split_once('@').unwrap_or((text, ""));
        let some = |part: &str| (!part.is_empty()).then(|| part.to_owned());
        Self { tag: some(tag), digest: some(digest) }
    }

    /// Whether its tag could be a version, as `latest` could not.
    pub(crate) fn has_number(&self) -> bool {
        self.tag.as_ref().is_some_and(|tag| tag.contains(|c: char| c.is_ascii_digit()))
    }

    pub(crate) fn is_known(&self) -> bool {
        self.tag.is_some() || self.digest.is_some()
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.tag.as_deref().unwrap_or_default())?;
        self.digest.iter().try_for_each(|digest| write!(f, "@{digest}"))
    }
}

/// Names a Kubernetes resource. It is displayed as `Kind/name`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct ResourceId {
    /// As `apps/v1`.
    pub api_version: String,
    /// As `Deployment`.
    pub kind: String,
    /// None if the manifest gives none.
    #[cfg_attr(feature = "openapi", schema(required))]
    pub namespace: Option<String>,
    /// Empty if the manifest gives none.
    pub name: String,
}

impl ResourceId {
    /// The kind as writers name it: `apps/Deployment`, or `Pod`.
    pub(crate) fn group_kind(&self) -> String {
        match self.api_version.split_once('/') {
            Some((group, _)) => format!("{group}/{}", self.kind),
            None => self.kind.clone(),
        }
    }
}

impl fmt::Display for ResourceId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.kind, self.name)
    }
}

/// Names the exact component that ran.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct PolicyId {
    /// The name that rules use.
    pub name: String,
    /// The SHA-256 of the component.
    pub digest: String,
}

/// One use of an image, and what gives it its value.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Place {
    /// The writer's name for it.
    pub id: String,
    /// The file in which the value is, or would go.
    #[cfg_attr(feature = "openapi", schema(required))]
    pub file: Option<String>,
    /// Counted from 1.
    #[cfg_attr(feature = "openapi", schema(required))]
    pub line: Option<usize>,
    /// Lowest first.
    pub layers: Vec<Layer>,
}

/// A use of an image that a source renders differently after the plan's changes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct RenderedChange {
    /// As `Deployment/api`.
    pub resource: String,
    /// As `spec.template.spec.containers[api].image`.
    pub field: String,
    /// The reference. None: there was no such field.
    #[cfg_attr(feature = "openapi", schema(required))]
    pub before: Option<String>,
    /// None: the field is gone.
    #[cfg_attr(feature = "openapi", schema(required))]
    pub after: Option<String>,
}

/// Something that gives an image a value.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Layer {
    /// In a few words.
    pub name: String,
    /// None if it has no file that the run can read.
    #[cfg_attr(feature = "openapi", schema(required))]
    pub file: Option<String>,
    /// Counted from 1.
    #[cfg_attr(feature = "openapi", schema(required))]
    pub line: Option<usize>,
    /// None if the run cannot read it.
    #[cfg_attr(feature = "openapi", schema(required))]
    pub value: Option<String>,
    /// Whether this is the one in effect.
    pub wins: bool,
}

/// The changes to one resource or document.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Patch {
    /// None if the document is no resource, such as a values file.
    #[cfg_attr(feature = "openapi", schema(required))]
    pub resource: Option<ResourceId>,
    /// The name of the input or file.
    pub file: String,
    /// Counted from 0.
    pub document: usize,
    /// RFC 6902 operations. Each `replace` and `remove` follows a `test` of the old value.
    pub json_patch: Vec<Value>,
    /// If merge patches were asked for, the same change by RFC 7386. It
    /// starts at the resource, even in a `List`. It replaces lists whole, and its only guard is the
    /// resource's `resourceVersion`, if there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub merge_patch: Option<Value>,
}

/// The change to one span of a text file. The spans of a file do not overlap.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[non_exhaustive]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct TextEdit {
    /// The name of the input or file.
    pub file: String,
    /// The number of bytes before it in the file as it was read.
    pub offset: usize,
    /// Counted from 1.
    pub line: usize,
    /// What stands there. If that is no longer so, the file has changed.
    pub old: String,
    /// What takes its place.
    pub new: String,
}

/// A file before and after.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FileChange {
    /// The name of the input or file.
    pub name: String,
    /// The text that was read. None: the file is new.
    pub before: Option<Arc<str>>,
    /// The text to write.
    pub after: String,
}

/// Something that a person should read. Its texts quote manifests, registries and policies, so
/// escape control characters before showing them on a terminal.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[non_exhaustive]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Diagnostic {
    /// How much it matters.
    pub severity: Severity,
    /// Stable and kebab-case.
    pub code: String,
    /// What is wrong.
    pub message: String,
    /// What to do.
    #[cfg_attr(feature = "openapi", schema(required))]
    pub help: Option<String>,
    /// The name of the input or file.
    #[cfg_attr(feature = "openapi", schema(required))]
    pub file: Option<String>,
    /// Counted from 1.
    #[cfg_attr(feature = "openapi", schema(required))]
    pub line: Option<usize>,
    /// The resource that it concerns.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resource: Option<ResourceId>,
    /// The image that it concerns.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub alias: Option<String>,
}

/// How much a diagnostic matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub enum Severity {
    /// Needs no action.
    Note,
    /// Needs a look.
    Warning,
    /// An image is refused or failed.
    Error,
}

pub(crate) fn has_errors(diagnostics: &[Diagnostic]) -> bool {
    diagnostics.iter().any(|diagnostic| diagnostic.severity == Severity::Error)
}
