//! The cases again, through the Go module's child, which must agree with the command. A Go provider gives every
//! tag and file of git, and both sides render. Charts and signatures are left to the child.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use serde_json::{Value, json};
use tagwright_facts::parallel;
use tagwright_syntax::Reference;
use tagwright_tests::cases::{self, CaseFile, invoke};
use tagwright_tests::parity::Case;
use tagwright_tests::scratch::Binary;
use tagwright_tests::tagwright;

use super::go_test;

/// The cases' own, so that no source is rendered twice.
const CACHE: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/render-cases");

struct WithCache;

impl Binary for WithCache {
    fn command(folder: &Path) -> Command {
        let mut command = tagwright(folder).unwrap();
        command.env("TAGWRIGHT_CACHE", CACHE);
        command
    }
}

#[test]
fn the_go_child_gives_the_same_updates_as_the_command() {
    let folder = tempfile::tempdir().unwrap();
    let files = cases::all().unwrap().into_iter().filter(|file| !file.is_table());
    let cases = parallel::map(2, files, |file| applied(&file, folder.path()).unwrap());
    let cases: Vec<_> = cases.into_iter().flatten().collect();
    assert!(cases.len() >= 150, "only {} cases would be compared", cases.len());

    let list = folder.path().join("cases.json");
    fs::write(&list, json!(cases).to_string()).unwrap();
    let variables = [("TAGWRIGHT_CASES", list.to_str().unwrap()), ("TAGWRIGHT_CACHE", CACHE)];
    let report = go_test(folder.path(), "^TestParity$", &variables);
    assert_eq!(report.matches("--- PASS: TestParity/").count(), cases.len(), "{report}");
    println!("{} cases were compared", cases.len());
}

/// The case's request, with the plan and the texts that the command made. None: only the command can take it.
fn applied(file: &CaseFile, kept: &Path) -> Result<Option<Value>> {
    let Some(case) = Case::<WithCache>::lay_out(&file.text) else { return Ok(None) };
    let (mut request, before) = (case.request()?, case.scratch.snapshot());
    // A provider is asked by the normalised name.
    let name = |key: &str| Reference::parse(key).map_or_else(|_| key.to_owned(), |it| it.normalized());
    let tags = request["tags"].take();
    request["tags"] =
        tags.as_object().into_iter().flatten().map(|(key, it)| (name(key), it.clone())).collect();

    let plan = invoke(&case.scratch, "apply", &case.arguments)?.json()?;
    let after = case.scratch.snapshot().into_iter();
    let texts: Vec<_> =
        after.filter(|(name, text)| before.get(name) != Some(text)).map(|(_, it)| it).collect();
    let flags = own_providers(&case, &before, &kept.join(&file.name))?;
    Ok(Some(json!({"name": file.name, "request": request, "flags": flags, "plan": plan, "texts": texts})))
}

/// Copies the case's files, and gives the flags with which a child finds its charts and its tags file there.
fn own_providers(
    case: &Case<WithCache>,
    files: &BTreeMap<String, String>,
    copy: &Path,
) -> Result<Vec<String>> {
    for (name, text) in files {
        let path = copy.join(name);
        fs::create_dir_all(path.parent().unwrap_or(copy))?;
        fs::write(path, text)?;
    }
    let of_charts = case.repositories.iter().filter(|(url, _)| !url.contains("git"));
    let repositories = of_charts.map(|(url, folder)| format!("--repo={url}={}", copy.join(folder).display()));
    Ok(repositories.chain([format!("--tags={}", copy.join("tags.yaml").display())]).collect())
}
