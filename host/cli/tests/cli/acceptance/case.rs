//! One `.case` file: `plan`, `apply`, and `apply` again.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::template::Template;
use super::{Spelling, check_codes, check_update, codes, invoke, items, patch, text};
use crate::support::{Run, Scratch};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct Want {
    exit: i32,
    updates: BTreeMap<String, String>,
    codes: Vec<String>,
    no_codes: Vec<String>,
    says: Vec<String>,
    adds: BTreeMap<String, Map<String, Value>>,
    rewrites: Vec<String>,
    patches: Option<bool>,
}

pub(super) fn run(case: &str, spelling: Spelling) -> Result<()> {
    let mut sections = sections(case);
    let arguments = sections.remove("args").context("no section `args`")?;
    let want: Want = serde_yaml_ng::from_str(&sections.remove("want").context("no section `want`")?)?;
    let (scratch, mut files) = (Scratch::new(), BTreeMap::new());
    for (name, body) in sections {
        let is_respelled = (name.ends_with(".yaml") || name.ends_with(".yml")) && name != "tags.yaml";
        let template = Template::parse(&if is_respelled { spelling(&body) } else { body })?;
        scratch.write(name, template.before());
        files.insert(name, template);
    }

    let before = scratch.snapshot();
    let planned = invoke(&scratch, "plan", &arguments)?;
    ensure!(scratch.snapshot() == before, "plan changed a file");
    let applied = invoke(&scratch, "apply", &arguments)?;
    let after = scratch.snapshot();
    for run in [&planned, &applied] {
        ensure!(run.status == want.exit, "exit {}, want {}: {}", run.status, want.exit, complaints(run));
    }
    for said in &want.says {
        ensure!(planned.stdout.contains(said) || planned.stderr.contains(said), "the output lacks {said:?}");
    }
    if want.exit == 2 {
        return check_files(&files, &want, &after);
    }

    let plan = planned.json()?;
    check_codes(&plan, planned.status)?;
    check_plan(&plan, &want)?;
    check_files(&files, &want, &after)?;
    if want.patches != Some(false) {
        patch::check(&plan, &before, &after)?;
    }

    let second = invoke(&scratch, "apply", &arguments)?;
    let again = second.json()?;
    ensure!(second.status == want.exit, "a second apply exits {}: {}", second.status, complaints(&second));
    let is_settled = items(&again, "updates")?.iter().all(|update| update["status"] != "updated");
    ensure!(is_settled, "a second apply still reports an update");
    let is_still = scratch.snapshot() == after && items(&again, "patches")?.is_empty();
    ensure!(is_still, "a second apply still changes something");
    Ok(())
}

pub(super) fn sections(case: &str) -> BTreeMap<&str, String> {
    let (mut sections, mut open) = (BTreeMap::new(), None);
    for line in case.split_inclusive('\n') {
        match line.strip_prefix("-- ").and_then(|rest| rest.strip_suffix(" --\n")) {
            Some(name) if !name.contains(' ') => {
                open = Some(sections.entry(name).or_insert_with(String::new))
            }
            _ => open.iter_mut().for_each(|body| body.push_str(line)),
        }
    }
    sections
}

fn complaints(run: &Run) -> String {
    let plan = run.json().unwrap_or_default();
    let diagnostics = items(&plan, "diagnostics").unwrap_or_default().iter();
    let lines = diagnostics.map(|found| format!("{}: {}", text(&found["code"]), text(&found["message"])));
    lines.chain([run.stderr.trim().to_owned()]).collect::<Vec<_>>().join("; ")
}

fn check_files(
    files: &BTreeMap<&str, Template>,
    want: &Want,
    after: &BTreeMap<String, String>,
) -> Result<()> {
    let expected: BTreeSet<_> = files.keys().copied().chain(want.adds.keys().map(String::as_str)).collect();
    let found: BTreeSet<_> = after.keys().map(String::as_str).collect();
    ensure!(found == expected, "files created or lost: {:?}", &found ^ &expected);
    let empty = Template::default();
    for (name, got) in after {
        let template = files.get(name.as_str()).unwrap_or(&empty);
        match want.adds.get(name) {
            Some(adds) => template.check_added(got, adds, &want.rewrites),
            None => template.check_replaced(got),
        }
        .context(name.clone())?;
    }
    Ok(())
}

fn check_plan(plan: &Value, want: &Want) -> Result<()> {
    for (key, wanted) in &want.updates {
        let is_meant = |update: &&Value| {
            let alias = text(&update["alias"]);
            key == alias || *key == format!("{}/{alias}", text(&update["resource"]["name"]))
        };
        let found: Vec<_> = items(plan, "updates")?.iter().filter(is_meant).collect();
        ensure!(!found.is_empty(), "no update for {key}");
        found.into_iter().try_for_each(|update| check_update(update, wanted)).context(key.clone())?;
    }
    let codes = codes(plan)?;
    let has = |code: &String| codes.contains(code.as_str());
    ensure!(want.codes.iter().all(has), "want diagnostics {:?}, got {codes:?}", want.codes);
    ensure!(!want.no_codes.iter().any(has), "unwanted diagnostics among {codes:?}");
    Ok(())
}
