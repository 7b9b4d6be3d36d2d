//! Which dependencies a chart lacks. Argo CD runs `helm dependency build` only once Helm misses one.

use serde_json::Value;
use tagwright_facts::Answer;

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
    /// Vendored charts of this name that no dependency wants.
    pub(super) replaces: Vec<Identity>,
}

impl Dependency {
    /// A range is taken to hold what is vendored. Helm checks that itself.
    fn is_met_by(&self, chart: &Identity) -> bool {
        self.name == chart.name
            && exact(&self.version).is_none_or(|version| Some(version) == exact(&chart.version))
    }
}

/// What must be added to the subcharts that are `present`. Aliases of one chart count once.
pub(super) fn to_fetch(chart: &Files, present: &[Identity]) -> Answer<Vec<Dependency>> {
    let (declaration, lock) = match list(chart, "requirements.yaml").is_empty() {
        true => ("Chart.yaml", "Chart.lock"),
        false => ("requirements.yaml", "requirements.lock"),
    };
    let mut wanted = list(chart, declaration);
    if wanted.iter().all(|dependency| present.iter().any(|chart| chart.name == dependency.name)) {
        return Ok(Vec::new());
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
    for dependency in wanted.iter().filter(|it| !present.iter().any(|chart| it.is_met_by(chart))) {
        let is_outdated =
            |chart: &&Identity| chart.name == dependency.name && !wanted.iter().any(|it| it.is_met_by(chart));
        let replaces = present.iter().filter(is_outdated).cloned().collect();
        let dependency = Dependency { replaces, ..dependency.clone() };
        if !missing.contains(&dependency) {
            missing.push(dependency);
        }
    }
    Ok(missing)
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
        Dependency { name, version, repository, replaces: Vec::new() }
    };
    let document = read(chart, file);
    document.get("dependencies").and_then(Value::as_array).into_iter().flatten().map(dependency).collect()
}

/// What is wrong with a file is for Helm to say.
fn read(chart: &Files, file: &str) -> Value {
    let parsed = chart.get(file).and_then(|blob| files::yaml(blob.bytes()).ok().flatten());
    parsed.map(tagwright_yaml::Fragment::with_source_text).unwrap_or_default()
}
