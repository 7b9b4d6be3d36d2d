//! Which dependencies a chart lacks. Argo CD runs `helm dependency build` only once Helm misses one.

use serde_json::Value;
use tagwright_facts::Answer;

use super::budget::Budget;
use crate::failure;
use crate::files::{self, Files, text_at};

/// What a chart says that it is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Identity {
    name: String,
    version: String,
}

impl Identity {
    pub(super) fn of(chart: &Files) -> Self {
        let metadata = read(chart, "Chart.yaml");
        Self {
            name: text_at(&metadata, "name").to_owned(),
            version: text_at(&metadata, "version").to_owned(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Dependency {
    pub(super) name: String,
    /// The lock's, or else as declared.
    pub(super) version: String,
    pub(super) repository: String,
}

/// What `helm dependency build` would do to `charts/`.
#[derive(Default)]
pub(super) struct Changes {
    /// Aliases of one chart count once.
    pub(super) missing: Vec<Dependency>,
    /// Vendored charts that another version takes the place of.
    pub(super) outdated: Vec<Identity>,
}

impl Dependency {
    /// A range is taken to hold what is vendored. Helm checks that itself.
    fn is_met_by(&self, chart: &Identity) -> bool {
        self.name == chart.name
            && exact(&self.version).is_none_or(|version| Some(version) == exact(&chart.version))
    }
}

/// The changes to the subcharts that are `present`.
pub(super) fn build(chart: &Files, present: &[Identity]) -> Answer<Changes> {
    let (declaration, lock) = match list(chart, "requirements.yaml").is_empty() {
        true => ("Chart.yaml", "Chart.lock"),
        false => ("requirements.yaml", "requirements.lock"),
    };
    let mut wanted = list(chart, declaration);
    Budget::check_charts(wanted.len())?;
    if wanted.iter().all(|dependency| present.iter().any(|chart| chart.name == dependency.name)) {
        return Ok(Changes::default());
    }
    if chart.contains_key(lock) {
        let locked = list(chart, lock);
        if locked.len() != wanted.len() || !wanted.iter().zip(&locked).all(|(it, lock)| agree(it, lock)) {
            return Err(failure::broken(format!(
                "the lock file ({lock}) is out of sync with the dependencies file ({declaration})"
            )));
        }
        wanted = locked;
    }
    let mut missing = Vec::new();
    for dependency in &wanted {
        if !present.iter().any(|chart| dependency.is_met_by(chart)) && !missing.contains(dependency) {
            missing.push(dependency.clone());
        }
    }
    let is_outdated = |chart: &&Identity| {
        missing.iter().any(|it| it.name == chart.name && !it.repository.is_empty())
            && !wanted.iter().any(|it| it.is_met_by(chart))
    };
    Ok(Changes { outdated: present.iter().filter(is_outdated).cloned().collect(), missing })
}

fn agree(declared: &Dependency, locked: &Dependency) -> bool {
    let precedence = |version: &str| exact(version).map(|it| (it.major, it.minor, it.patch, it.pre));
    declared.name == locked.name
        && precedence(&declared.version).is_none_or(|version| Some(version) == precedence(&locked.version))
}

fn exact(version: &str) -> Option<semver::Version> {
    version.trim().trim_start_matches('v').parse().ok()
}

fn list(chart: &Files, file: &str) -> Vec<Dependency> {
    let dependency = |entry: &Value| {
        let [name, version, repository] =
            ["name", "version", "repository"].map(|key| text_at(entry, key).to_owned());
        Dependency { name, version, repository }
    };
    let document = read(chart, file);
    document.get("dependencies").and_then(Value::as_array).into_iter().flatten().map(dependency).collect()
}

/// What is wrong with a file is for Helm to say.
pub(super) fn read(chart: &Files, file: &str) -> Value {
    let parsed = chart.get(file).and_then(|blob| files::yaml(blob.bytes()).ok().flatten());
    parsed.map(tagwright_yaml::Fragment::with_source_text).unwrap_or_default()
}
