//! Runs every `.case` and `.table` file under `tests/cases`, whose README has the formats.

mod case;
mod parity;
mod patch;
mod table;
mod template;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::{env, fs, panic, thread};

use anyhow::{Context, Result, anyhow, ensure};
use serde::Deserialize;
use serde_json::Value;
use walkdir::WalkDir;

use crate::support::{Run, Scratch};

#[test]
fn every_case_holds() {
    let filter = env::var("TAGWRIGHT_CASES").unwrap_or_default();
    let mut jobs = jobs();
    jobs.retain(|job| filter.split(',').any(|part| job.name.contains(part)));
    let total = jobs.len();
    assert!(total > 0, "no case has `{filter}` in its name");

    let (queue, failures) = (Mutex::new(jobs.into_iter()), Mutex::new(BTreeSet::new()));
    let next = || queue.lock().unwrap().next();
    let work = || {
        while let Some(job) = next() {
            let outcome =
                panic::catch_unwind(|| job.run()).unwrap_or_else(|_| Err(anyhow!("the runner panicked")));
            if let Err(error) = outcome {
                failures.lock().unwrap().insert(format!("FAIL {}: {error:#}\n", job.name));
            }
        }
    };
    let workers = thread::available_parallelism().map_or(1, usize::from);
    thread::scope(|scope| (0..workers).for_each(|_| _ = scope.spawn(work)));
    let failures = failures.into_inner().unwrap();
    let failed = failures.len();
    assert!(
        failed == 0,
        "\n{}{failed} of {total} failed; TAGWRIGHT_CASES=NAME runs some",
        String::from_iter(failures)
    );
}

struct Job {
    name: String,
    path: PathBuf,
    runner: fn(&str) -> Result<()>,
}

impl Job {
    fn run(&self) -> Result<()> {
        (self.runner)(&fs::read_to_string(&self.path)?)
    }
}

fn jobs() -> Vec<Job> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases");
    let mut jobs = Vec::new();
    for entry in WalkDir::new(&root).min_depth(2).sort_by_file_name() {
        let path = entry.unwrap().into_path();
        let name = path.strip_prefix(&root).unwrap().display().to_string();
        match path.extension().and_then(|extension| extension.to_str()) {
            Some("table") => jobs.push(Job { name, path, runner: table::run }),
            Some("case") => jobs.push(Job { name, path, runner: case::run }),
            _ => assert!(path.is_dir(), "{name} would never run: it is neither a .case nor a .table"),
        }
    }
    jobs
}

fn invoke(scratch: &Scratch, verb: &str, arguments: &str) -> Result<Run> {
    let run = scratch
        .run(&format!("{verb} {} --tags tags.yaml --now 2026-06-01T00:00:00Z -o json", arguments.trim()));
    ensure!(!run.stderr.contains("panicked"), "{verb} panicked: {}", run.stderr);
    Ok(run)
}

/// Read by another YAML parser than the product's, so that it can judge the product.
fn documents(text: &str) -> Result<Vec<Value>> {
    let read = |document| {
        let mut value = serde_yaml_ng::Value::deserialize(document)?;
        value.apply_merge()?;
        Ok(serde_json::to_value(value)?)
    };
    serde_yaml_ng::Deserializer::from_str(text.trim_start_matches('\u{feff}')).map(read).collect()
}

fn items<'a>(value: &'a Value, key: &str) -> Result<&'a [Value]> {
    Ok(value[key].as_array().with_context(|| format!("no list `{key}`"))?)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn codes(plan: &Value) -> Result<BTreeSet<&str>> {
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
