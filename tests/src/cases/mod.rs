//! Runs the `.case` and `.table` files under `host/cli/tests/cases`, whose README has the formats.

mod case;
mod files;
mod patch;
mod table;
mod template;

use std::collections::BTreeSet;
use std::fs;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::Value;

pub use self::case::sections;
pub use self::files::{CaseFile, all};
pub use self::template::Template;
use crate::scratch::{Binary, Run, Scratch};

/// The programs that the command renders with.
pub const RENDERERS: [&str; 2] = ["helm", "kustomize"];

// The macros `cases_without_programs!(BINARY)` and `cases_with_programs!(BINARY)`, which define the tests.
include!(concat!(env!("OUT_DIR"), "/cases.rs"));

/// Runs the file with this name.
pub fn run<B: Binary>(name: &str) -> Result<()> {
    let file = CaseFile { name: name.to_owned(), text: fs::read_to_string(files::root().join(name))? };
    if file.is_table() { table::run::<B>(&file.text) } else { case::run::<B>(&file.text) }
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
