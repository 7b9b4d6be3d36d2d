//! What a run that only lists hands back. Serialised with serde, these types are the JSON output.

use std::fmt;

use serde::Serialize;

use crate::plan::{API_VERSION, has_errors};
use crate::{Diagnostic, ResourceId, Version};

/// The images and charts whose versions the inputs set.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Inventory {
    api_version: &'static str,
    kind: &'static str,
    /// One for each place, in the order of their files and lines.
    pub dependencies: Vec<Dependency>,
    /// What was left out, and what could not be asked.
    pub diagnostics: Vec<Diagnostic>,
}

impl Inventory {
    pub(crate) fn new(dependencies: Vec<Dependency>, diagnostics: Vec<Diagnostic>) -> Self {
        Self { api_version: API_VERSION, kind: "Inventory", dependencies, diagnostics }
    }

    /// Whether the versions of some dependency could not be had.
    pub fn has_errors(&self) -> bool {
        has_errors(&self.diagnostics)
    }
}

/// One version of an image or chart, where it is set.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Dependency {
    /// Whether it is an image or a chart.
    #[serde(rename = "type")]
    pub kind: DependencyType,
    /// As in [`Update::image`](crate::Update::image).
    pub name: String,
    /// Its tag, version or range. Without any, its digest.
    pub current: String,
    /// None if it is not pinned.
    pub digest: Option<String>,
    /// The name of the input or file.
    pub file: String,
    /// Counted from 1.
    pub line: Option<usize>,
    /// Resources first. Empty: no input deploys its file.
    pub used_by: Vec<User>,
    /// Set by [`Engine::outdated`](crate::Engine::outdated).
    #[serde(flatten)]
    pub newest: Option<Newest>,
}

impl Dependency {
    pub(crate) fn new(
        kind: DependencyType,
        name: String,
        version: &Version,
        file: &str,
        line: Option<usize>,
    ) -> Self {
        let Version { tag, digest } = version.clone();
        let current = tag.or(digest.clone()).unwrap_or_default();
        Self { kind, name, current, digest, file: file.to_owned(), line, used_by: Vec::new(), newest: None }
    }

    /// Whether its versions were asked for, and could not be had.
    pub fn has_failed(&self) -> bool {
        self.newest.as_ref().is_some_and(|it| it.code.is_some())
    }

    /// Whether a newer version is known.
    pub fn is_outdated(&self) -> bool {
        self.newest.as_ref().is_some_and(|it| it.patch.is_some() || it.minor.is_some() || it.major.is_some())
    }
}

/// What has a version.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub enum DependencyType {
    /// A container image.
    Image,
    /// A Helm chart, or another artifact that a Flux source pulls from a registry.
    Chart,
}

impl DependencyType {
    pub(crate) fn of(is_chart: bool) -> Self {
        if is_chart { Self::Chart } else { Self::Image }
    }
}

impl fmt::Display for DependencyType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(if *self == Self::Chart { "chart" } else { "image" })
    }
}

/// Something that deploys a version.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct User {
    /// None: it is a kustomization that no input includes.
    pub resource: Option<ResourceId>,
    /// The name of its input.
    pub file: String,
}

/// The newest versions of the current one's form. Each is None unless it is newer than those before it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Newest {
    /// Within the current minor version.
    pub patch: Option<String>,
    /// Within the current major version.
    pub minor: Option<String>,
    /// Of all.
    pub major: Option<String>,
    /// Set if they could not be had; a diagnostic has the same code.
    pub code: Option<String>,
}
