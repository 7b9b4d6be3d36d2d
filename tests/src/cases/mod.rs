//! Runs the `.case` and `.table` files under `host/cli/tests/cases`, whose README has the formats.

mod case;
mod patch;
mod table;
mod template;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::{env, fs, panic, thread};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Deserialize;
use serde_json::Value;
use walkdir::WalkDir;

pub use self::case::sections;
pub use self::template::Template;
use crate::scratch::{Binary, Run, Scratch};

/// The programs that the command renders with.
pub const RENDERERS: [&str; 2] = ["helm", "kustomize"];

/// One `.case` or `.table` file.
pub struct CaseFile {
    /// Its folder and name, separated by `/`.
    pub name: String,
    /// What it holds.
    pub text: String,
}

impl CaseFile {
    /// Whether it holds only with Helm and kustomize.
    pub fn needs_programs(&self) -> bool {
        self.name.starts_with("rendering/")
    }

    /// Whether it may have a source for them, and must hold when they are there.
    pub fn is_for_programs(&self) -> bool {
        let text = self.text.to_lowercase();
        let has_source = ["helm", "chart", "kustomiz"].iter().any(|word| text.contains(word));
        self.needs_programs() || !self.is_table() && has_source && case::allows_programs(&self.text)
    }

    /// Whether it is a `.table`.
    pub fn is_table(&self) -> bool {
        self.name.ends_with(".table")
    }

    fn run<B: Binary>(&self) -> Result<()> {
        let run = || if self.is_table() { table::run::<B>(&self.text) } else { case::run::<B>(&self.text) };
        panic::catch_unwind(run).unwrap_or_else(|_| Err(anyhow!("the runner panicked")))
    }
}

/// Every file, in the order of their names.
pub fn all() -> Result<Vec<CaseFile>> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../host/cli/tests/cases");
    let mut files = Vec::new();
    for entry in WalkDir::new(&root).min_depth(2).sort_by_file_name() {
        let path = entry?.into_path();
        let name = path.strip_prefix(&root)?.display().to_string().replace('\\', "/");
        match path.extension().and_then(|extension| extension.to_str()) {
            Some("case" | "table") => files.push(CaseFile { name, text: fs::read_to_string(&path)? }),
            _ => ensure!(path.is_dir(), "{name} would never run: it is neither a .case nor a .table"),
        }
    }
    Ok(files)
}

/// Runs the wanted files that `TAGWRIGHT_CASES` lets through, on every core. Err: all that failed.
pub fn run<B: Binary>(is_wanted: impl Fn(&CaseFile) -> bool) -> Result<()> {
    let filter = env::var("TAGWRIGHT_CASES").unwrap_or_default();
    let mut files = all()?;
    files.retain(|file| is_wanted(file) && filter.split(',').any(|part| file.name.contains(part)));
    ensure!(!files.is_empty(), "no case of this suite has `{filter}` in its name");

    let (queue, failures) = (Mutex::new(files.iter()), Mutex::new(BTreeSet::new()));
    let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
    let work = || {
        while let Some(file) = next() {
            if let Err(error) = file.run::<B>() {
                let line = format!("FAIL {}: {error:#}\n", file.name);
                failures.lock().unwrap_or_else(PoisonError::into_inner).insert(line);
            }
        }
    };
    let workers = thread::available_parallelism().map_or(1, usize::from);
    thread::scope(|scope| (0..workers).for_each(|_| _ = scope.spawn(work)));
    let failures = failures.into_inner().unwrap_or_else(PoisonError::into_inner);
    let (failed, total) = (failures.len(), files.len());
    if failed > 0 {
        bail!("\n{}{failed} of {total} failed; TAGWRIGHT_CASES=NAME runs some", String::from_iter(failures));
    }
    Ok(())
}

/// Runs `plan` or `apply` as every case does.
pub fn invoke(scratch: &Scratch<impl Binary>, verb: &str, arguments: &str) -> Result<Run> {
    let run = scratch
        .run(&format!("{verb} {} --tags tags.yaml --now 2026-06-01T00:00:00Z -o json", arguments.trim()));
    ensure!(!run.stderr.contains("panicked"), "{verb} panicked: {}", run.stderr);
    Ok(run)
}

/// Read by another YAML parser than the product's, so that it can judge the product.
pub fn documents(text: &str) -> Result<Vec<Value>> {
    let read = |document| {
        let mut value = serde_yaml_ng::Value::deserialize(document)?;
        value.apply_merge()?;
        Ok(serde_json::to_value(value)?)
    };
    serde_yaml_ng::Deserializer::from_str(text.trim_start_matches('\u{feff}')).map(read).collect()
}

/// The list under a key.
pub fn items<'a>(value: &'a Value, key: &str) -> Result<&'a [Value]> {
    Ok(value[key].as_array().with_context(|| format!("no list `{key}`"))?)
}

/// A string, or else the empty one.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The codes of a plan's diagnostics.
pub fn codes(plan: &Value) -> Result<BTreeSet<&str>> {
    Ok(items(plan, "diagnostics")?.iter().map(|diagnostic| text(&diagnostic["code"])).collect())
}

/// `want` is a status, then for `updated` a tag or `tag@digest`, and otherwise a code.
fn check_update(update: &Value, want: &str) -> Result<()> {
    let (status, detail) = want.split_once(' ').unwrap_or((want, ""));
    let (got, to, reason) = (text(&update["status"]), &update["to"], text(&update["reason"]));
    let found = match got {
        "updated" if detail.contains('@') => format!("{}@{}", text(&to["tag"]), text(&to["digest"])),
        "updated" => text(&to["tag"]).to_owned(),
        _ => text(&update["code"]).to_owned(),
    };
    ensure!(got == status && ["", &found].contains(&detail), "want {want}, got {got} {found} ({reason})");
    ensure!(!reason.is_empty(), "the update gives no reason");
    Ok(())
}

/// Held, refused and failed updates have a code and its diagnostic; the last two make the exit status 1.
fn check_codes(plan: &Value, status: i32) -> Result<()> {
    let (codes, updates) = (codes(plan)?, items(plan, "updates")?);
    for update in updates {
        let is_fine = ["updated", "current"].contains(&text(&update["status"]));
        let is_explained = update["code"].as_str().is_some_and(|code| codes.contains(code));
        ensure!(
            is_fine || is_explained,
            "{}: no diagnostic with the code {}",
            update["alias"],
            update["code"]
        );
    }
    let want =
        i32::from(updates.iter().any(|update| ["refused", "failed"].contains(&text(&update["status"]))));
    ensure!(status == want, "exit {status}, want {want}");
    Ok(())
}
