//! One case of `cases.yaml`: what the engine is given, and what must come of it.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use similar::{ChangeTag, TextDiff};
use tagwright::{Diagnostic, Engine, FileChange, Input, Options, Query, Severity, Timestamp, Update};
use tagwright_git::Checkouts;
use tagwright_registry::TagsFile;

use super::project::{Kind, Project};

const IMAGE: &str = "registry.example/app";
/// 2026-01-01T00:00:00Z, so that a case gives the same result on every day.
const NOW: Timestamp = Timestamp::constant(1_767_225_600, 0);

/// A case as its document has it.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Written {
    name: String,
    image: Option<String>,
    /// Those of `image`, or a whole tags file.
    tags: Value,
    now: Option<Timestamp>,
    current: Option<String>,
    #[serde(default)]
    settings: BTreeMap<String, String>,
    manifest: Option<String>,
    /// Text files among the inputs, by their names.
    #[serde(default)]
    files: BTreeMap<String, String>,
    #[serde(default)]
    all: bool,
    #[serde(default)]
    repos: BTreeMap<String, String>,
    expect: Expected,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Expected {
    status: String,
    tag: Option<String>,
    code: Option<String>,
    writer: Option<String>,
    #[serde(default)]
    changes: Vec<String>,
    #[serde(default)]
    warnings: BTreeSet<String>,
}

pub(super) struct Case {
    pub(super) name: String,
    /// As `FILE:LINE`.
    pub(super) position: String,
    pub(super) manifest: Option<String>,
    subject: Subject,
    options: Options,
    provider: (Checkouts, TagsFile),
    expected: Expected,
}

enum Subject {
    Image(Query),
    Inputs(Vec<Input>),
}

/// How a case went.
pub(super) struct CaseResult {
    /// How it differs from what was expected.
    pub(super) faults: Vec<String>,
    pub(super) diagnostics: Vec<Diagnostic>,
}

impl Case {
    /// What diagnostics call the case's manifest.
    pub(super) const MANIFEST: &str = "manifest";

    pub(super) fn new(project: &Project, position: String, written: Written) -> Result<Self> {
        let Written { name, image, tags, now, current, mut settings, manifest, files, all, repos, expect } =
            written;
        let image = image.unwrap_or_else(|| IMAGE.to_owned());
        let tags = if tags.is_array() { json!({&image: tags}) } else { tags };
        let tags = TagsFile::from_value(with_digests(tags)).context("`tags`")?;
        let mut checkouts = Checkouts::default();
        for (url, folder) in repos {
            checkouts.add(&url, &project.file(&folder)).with_context(|| format!("cannot use {folder}"))?;
        }
        let subject = if manifest.is_some() || !files.is_empty() {
            ensure!(current.is_none() && settings.is_empty(), "put `current` and `settings` in the manifest");
            let manifest = manifest.iter().map(|text| Input::parse(Self::MANIFEST, text));
            let files = files.iter().map(|(name, text)| Input::text_file(name, text));
            Subject::Inputs(manifest.chain(files).collect::<Result<_, _>>()?)
        } else {
            ensure!(project.kind != Kind::Writer, "a writer's case needs a `manifest` or `files`");
            settings.insert(project.kind.setting().to_owned(), project.name.clone());
            Subject::Image(tagwright::Query::checked(image, current.as_deref(), None, settings)?)
        };
        let mut options = Options::default();
        (options.now, options.all) = (now.unwrap_or(NOW), all);
        Ok(Self { name, position, manifest, subject, options, provider: (checkouts, tags), expected: expect })
    }

    pub(super) fn run(&self, engine: &Engine) -> CaseResult {
        let (updates, changes, diagnostics) = match &self.subject {
            Subject::Image(query) => {
                let selection = engine.select(query, &self.options, &self.provider);
                (vec![selection.update], Vec::new(), selection.diagnostics)
            }
            Subject::Inputs(inputs) => {
                let plan = engine.plan(inputs.clone(), &self.options, &self.provider);
                let changes = plan.files().iter().flat_map(changed_lines).collect();
                (plan.updates, changes, plan.diagnostics)
            }
        };
        CaseResult { faults: self.expected.faults(&updates, &changes, &diagnostics), diagnostics }
    }
}

impl Expected {
    fn faults(&self, updates: &[Update], changes: &[String], diagnostics: &[Diagnostic]) -> Vec<String> {
        let mut faults = Vec::new();
        let mut compare = |what: &str, wanted: String, got: String| {
            if wanted != got {
                faults.push(format!("{what}: expected {wanted}, got {got}"));
            }
        };
        if updates.is_empty() {
            compare("status", self.status.clone(), "no configured image".to_owned());
        }
        for update in updates {
            compare("status", self.status.clone(), update.status.to_string());
            let tag = update.to.as_ref().and_then(|to| to.tag.as_deref());
            // A writer decides last.
            let (code, writer) = (update.code.as_deref(), update.policies.last().map(|it| it.name.as_str()));
            for (what, wanted, got) in
                [("tag", &self.tag, tag), ("code", &self.code, code), ("writer", &self.writer, writer)]
            {
                wanted.iter().for_each(|it| compare(what, it.clone(), got.unwrap_or("none").to_owned()));
            }
        }
        compare("changes", json!(self.changes).to_string(), json!(changes).to_string());
        // A held image's own warning is its `code`.
        let is_own = |code: &String| updates.iter().any(|update| update.code.as_ref() == Some(code));
        let warnings = diagnostics.iter().filter(|it| it.severity == Severity::Warning && !is_own(&it.code));
        let warnings: BTreeSet<_> = warnings.map(|warning| &warning.code).collect();
        compare("warnings", json!(self.warnings).to_string(), json!(warnings).to_string());
        faults
    }
}

/// The lines that are new, without their indentation.
fn changed_lines(file: &FileChange) -> Vec<String> {
    let diff = TextDiff::from_lines(file.before.as_deref().unwrap_or_default(), &file.after);
    let new = diff.iter_all_changes().filter(|line| line.tag() == ChangeTag::Insert);
    new.map(|line| line.value().trim().to_owned()).collect()
}

/// Gives each tag that has no digest one of its own, so that a case states only what matters to it.
fn with_digests(mut file: Value) -> Value {
    let repositories = file.as_object_mut().into_iter().flat_map(|file| file.values_mut());
    for entry in repositories.filter_map(Value::as_array_mut).flatten() {
        if entry.is_string() {
            *entry = json!({"tag": entry});
        }
        let digest = format!("sha256:{:x}", Sha256::digest(entry["tag"].as_str().unwrap_or_default()));
        entry.as_object_mut().map(|fields| fields.entry("digest").or_insert(digest.into()));
    }
    file
}
