//! One `.case` file: `plan`, `apply`, and `apply` again.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::template::Template;
use super::{check_codes, check_update, codes, invoke, items, patch, text};
use crate::scratch::{Binary, Run, Scratch};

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
    #[serde(rename = "programs")]
    _programs: Option<bool>,
}

/// A case's files in a folder of their own.
struct Trial<'a, B> {
    scratch: Scratch<B>,
    files: BTreeMap<&'a str, Template>,
    before: BTreeMap<String, String>,
    want: &'a Want,
}

pub(super) fn run<B: Binary>(case: &str) -> Result<()> {
    let mut sections = sections(case);
    let arguments = sections.remove("args").context("no section `args`")?;
    let want: Want = serde_yaml_ng::from_str(&sections.remove("want").context("no section `want`")?)?;

    let plain = Trial::<B>::new(&sections, &want, str::to_owned)?;
    let planned = invoke(&plain.scratch, "plan", &arguments)?;
    ensure!(plain.scratch.snapshot() == plain.before, "plan changed a file");
    let applied = invoke(&plain.scratch, "apply", &arguments)?;
    plain.check_exit(&applied)?;
    plain.check(&planned)?;
    plain.check_settled(&applied, &arguments)?;

    let respelled = Trial::<B>::new(&sections, &want, respell)?;
    let applied = invoke(&respelled.scratch, "apply", &arguments)?;
    respelled.check(&applied).context("with a byte order mark, CRLF and accents")
}

/// All that shifts byte offsets, at once, since starting the command is most of the suite's time.
fn respell(text: &str) -> String {
    format!("\u{feff}# déploiement · 配置 🚀\n{text}").replace('\n', "\r\n")
}

impl<'a, B: Binary> Trial<'a, B> {
    fn new(sections: &BTreeMap<&'a str, String>, want: &'a Want, spell: fn(&str) -> String) -> Result<Self> {
        let (scratch, mut files) = (Scratch::new(), BTreeMap::new());
        for (&name, body) in sections {
            let is_spelled = (name.ends_with(".yaml") || name.ends_with(".yml")) && name != "tags.yaml"
                || body.contains("renovate:")
                || body.contains("$imagepolicy");
            let template = Template::parse(&if is_spelled { spell(body) } else { body.clone() })?;
            scratch.write(name, template.before());
            files.insert(name, template);
        }
        Ok(Self { before: scratch.snapshot(), scratch, files, want })
    }

    fn check_exit(&self, run: &Run) -> Result<()> {
        ensure!(
            run.status == self.want.exit,
            "exit {}, want {}: {}",
            run.status,
            self.want.exit,
            complaints(run)
        );
        Ok(())
    }

    /// Judges a run's plan, and the files as `apply` has left them.
    fn check(&self, run: &Run) -> Result<()> {
        let (want, after) = (self.want, self.scratch.snapshot());
        self.check_exit(run)?;
        for said in &want.says {
            ensure!(run.stdout.contains(said) || run.stderr.contains(said), "the output lacks {said:?}");
        }
        if want.exit == 2 {
            return check_files(&self.files, want, &after);
        }
        let plan = run.json()?;
        check_codes(&plan, run.status)?;
        check_plan(&plan, want)?;
        check_files(&self.files, want, &after)?;
        if want.patches != Some(false) {
            patch::check(&plan, &self.before, &after)?;
        }
        Ok(())
    }

    fn check_settled(&self, first: &Run, arguments: &str) -> Result<()> {
        if self.want.exit == 2 {
            return Ok(());
        }
        let after = self.scratch.snapshot();
        // With the same files, the first run is what a second would be.
        let second = if after == self.before { first } else { &invoke(&self.scratch, "apply", arguments)? };
        self.check_exit(second).context("a second apply")?;
        let again = second.json()?;
        let is_settled = items(&again, "updates")?.iter().all(|update| update["status"] != "updated");
        ensure!(is_settled, "a second apply still reports an update");
        let is_still = self.scratch.snapshot() == after && items(&again, "patches")?.is_empty();
        ensure!(is_still, "a second apply still changes something");
        Ok(())
    }
}

/// The sections of a case, by name.
pub fn sections(case: &str) -> BTreeMap<&str, String> {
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
