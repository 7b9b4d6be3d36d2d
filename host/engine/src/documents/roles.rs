//! For discovery: what the inputs are that hold no resources, and which are copies of other people's charts.

use std::collections::HashSet;
use std::sync::Arc;

use serde_json::Value;

use super::RENOVATE;
use crate::Input;
use crate::overlays::{self, Overlays};

/// What a document is that is no resource of a cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Values,
    /// `Chart.yaml` or `requirements.yaml`.
    Chart,
    Kustomization,
    Patch,
    /// Only its comments can say what is in it.
    Other,
}

impl Role {
    /// As the setting `holds` has it.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Values => "values",
            Self::Chart => "chart",
            Self::Kustomization => "kustomization",
            Self::Patch => "patch",
            Self::Other => "other",
        }
    }
}

#[derive(Clone, Default)]
pub(super) struct Roles {
    /// The folders with a `Chart.yaml`, each with its closing separator.
    charts: HashSet<String>,
    /// The folders of charts that were pulled from a repository, without the `-VERSION` that kustomize adds.
    vendored: HashSet<String>,
    /// The files that ConfigMaps are generated from.
    generated: HashSet<Arc<str>>,
}

impl Roles {
    pub(super) fn of(inputs: &[Input], overlays: &Overlays) -> Self {
        let mut roles = Self { generated: overlays.generator_files().cloned().collect(), ..Self::default() };
        for input in inputs {
            let (folder, file) = split(&input.name);
            let (list, url) = match file {
                "Chart.yaml" | "requirements.yaml" => ("/dependencies", "repository"),
                _ if overlays::is_kustomization(file) => ("/helmCharts", "repo"),
                _ => continue,
            };
            roles.charts.extend((file == "Chart.yaml").then(|| folder.to_owned()));
            let listed = input
                .documents()
                .first()
                .and_then(|it| it.get(list, &[]).ok()?)
                .map(|it| it.with_source_text());
            let is_pulled = |it: &&Value| {
                it[url].as_str().is_some_and(|url| !url.is_empty() && !url.starts_with("file:"))
            };
            for chart in listed.iter().filter_map(Value::as_array).flatten().filter(is_pulled) {
                roles
                    .vendored
                    .insert(format!("{folder}charts/{}", chart["name"].as_str().unwrap_or_default()));
            }
        }
        roles
    }

    /// None: nothing in it is for tagwright, unless it holds resources.
    pub(super) fn role_of(&self, input: &Input) -> Option<Role> {
        let (folder, file) = split(&input.name);
        let is_named = |name: &str| name.to_ascii_lowercase().contains("values") && !name.contains("schema");
        let is_beside_chart = self.charts.contains(folder);
        match file {
            "Chart.yaml" => Some(Role::Chart),
            "requirements.yaml" if is_beside_chart => Some(Role::Chart),
            _ if overlays::is_kustomization(file) => Some(Role::Kustomization),
            _ if is_named(file) || is_named(split(folder.trim_end_matches('/')).1) => Some(Role::Values),
            _ if is_beside_chart && !file.ends_with(".json") || self.generated.contains(input.name()) => {
                Some(Role::Values)
            }
            _ => input.text().contains(RENOVATE).then_some(Role::Other),
        }
    }

    pub(super) fn is_vendored(&self, file: &str) -> bool {
        let ends_name = |rest: &str| {
            let version = rest.strip_prefix('-').map(|it| it.trim_start_matches('v'));
            rest.starts_with('/')
                || version.is_some_and(|it| it.starts_with(char::is_numeric) && it.contains('/'))
        };
        let mut cuts = file.match_indices(['/', '-']).map(|(at, _)| file.split_at(at));
        !self.vendored.is_empty()
            && cuts.any(|(folder, rest)| ends_name(rest) && self.vendored.contains(folder))
    }
}

/// The folder with its closing separator, and the file.
fn split(name: &str) -> (&str, &str) {
    name.split_at(name.rfind(['/', '\\']).map_or(0, |at| at + 1))
}
