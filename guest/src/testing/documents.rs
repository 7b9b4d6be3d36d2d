//! Stands in for the `documents` interface.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use tagwright_syntax::glob::Glob;
use tagwright_syntax::repository::{normalize_name, normalize_url};
use tagwright_syntax::{Code, pointer};

use crate::bindings::types as wit;
use crate::bindings::writer::tagwright::policy::documents::{Excerpt, Query, Value as WitValue};
use crate::{Document, Problem};

thread_local! {
    static INPUTS: RefCell<Vec<Value>> = const { RefCell::new(Vec::new()) };
    static REPOSITORIES: RefCell<BTreeMap<String, Files>> = const { RefCell::new(BTreeMap::new()) };
}

type Files = BTreeMap<String, String>;
type Found<T> = Result<T, wit::Problem>;

/// Adds a resource to the run.
pub fn input(resource: Value) -> Document {
    INPUTS.with_borrow_mut(|inputs| {
        inputs.push(resource);
        Document::Input(inputs.len() as u32 - 1)
    })
}

/// Adds a file to a repository, at every revision. To be read as a document, its text must be JSON.
pub fn file(repository: &str, name: &str, text: impl ToString) {
    REPOSITORIES.with_borrow_mut(|all| {
        all.entry(normalize_url(repository)).or_default().insert(name.to_owned(), text.to_string());
    });
}

pub(crate) fn read(locations: &[wit::Location]) -> Vec<Found<Option<WitValue>>> {
    let one = |location: &wit::Location| {
        if let wit::Document::File((path, _)) = &location.document
            && pointer::under(&location.pointer, pointer::TEXT).is_some()
        {
            let part = |text: String| {
                Some(value(&text.get(pointer::as_span(&location.pointer).unwrap_or(0..text.len()))?.into()))
            };
            return Ok(file_text(path)?.and_then(part));
        }
        let root = match &location.document {
            wit::Document::Input(input) => INPUTS.with_borrow(|inputs| inputs.get(*input as usize).cloned()),
            wit::Document::File((path, 0)) => file_text(path)?.as_deref().map(json).transpose()?,
            wit::Document::File(_) => None,
        };
        let mut found = root.and_then(|root| root.pointer(&location.pointer).cloned());
        for pointer in &location.inner {
            let held = found.as_ref().and_then(Value::as_str).map(json).transpose()?;
            found = held.and_then(|held| held.pointer(pointer).cloned());
        }
        Ok(found.as_ref().map(value))
    };
    locations.iter().map(one).collect()
}

/// Nothing counts as large here.
pub(crate) fn read_excerpts(
    locations: &[wit::Location],
    _leave_out: &[String],
) -> Vec<Found<Option<Excerpt>>> {
    let whole = |value| Excerpt { value, left_out: Vec::new() };
    read(locations).into_iter().map(|found| Ok(found?.map(whole))).collect()
}

/// Every key, as a search may give more than matches.
pub(crate) fn search(at: &wit::Location, _query: &Query) -> Found<Vec<String>> {
    let found = read(std::slice::from_ref(at)).pop().transpose()?.flatten();
    let map = found.map(|found| json(&found.json)).transpose()?.unwrap_or_default();
    Ok(map.as_object().into_iter().flat_map(|map| map.keys().cloned()).collect())
}

pub(crate) fn other_rules() -> Vec<wit::Rule> {
    Vec::new()
}

/// JSON has no comments.
pub(crate) fn comments(_at: &wit::Location, _word: &str) -> Vec<(String, String)> {
    Vec::new()
}

/// Inputs are in no folder here.
pub(crate) fn own_file() -> Option<wit::Path> {
    None
}

pub(crate) fn text(files: &[wit::Path]) -> Vec<Found<Option<String>>> {
    files.iter().map(file_text).collect()
}

pub(crate) fn glob(patterns: &[wit::Path]) -> Vec<Found<Vec<String>>> {
    let matching = |files: &Files, pattern: &str| {
        let folders = files.keys().flat_map(|name| name.match_indices('/').map(|(end, _)| &name[..=end]));
        let names: BTreeSet<_> = files.keys().map(String::as_str).chain(folders).collect();
        let glob = Glob::new(pattern).ok();
        let matches =
            |name: &&str| glob.as_ref().is_some_and(|glob| glob.matches(name.trim_end_matches('/')));
        names.into_iter().filter(matches).map(str::to_owned).collect()
    };
    patterns.iter().map(|pattern| in_repository(pattern, matching)).collect()
}

pub(crate) fn find(kind: &str, name: Option<&str>) -> Vec<u32> {
    let wanted = |input: &Value| {
        let metadata = &input["metadata"];
        input["kind"].as_str() == kind.rsplit('/').next()
            && name.map_or(metadata["ownerReferences"].is_array(), |name| {
                name == "*" || metadata["name"] == name
            })
    };
    INPUTS
        .with_borrow(|inputs| (0..).zip(inputs).filter(|(_, input)| wanted(input)).map(|(i, _)| i).collect())
}

pub(crate) fn parse(text: &str) -> Found<WitValue> {
    Ok(value(&json(text)?))
}

pub(crate) fn span(_text: &str, _pointer: &str) -> Option<(u32, u32)> {
    None
}

pub(crate) fn rewrite(text: &str, pointer: &str, new: &str) -> Found<String> {
    let mut root = json(text)?;
    let absent = || Problem::new(Code::UnreadableValues, format!("there is nothing at {pointer}"));
    *root.pointer_mut(pointer).ok_or_else(absent)? = json(new)?;
    Ok(root.to_string())
}

pub(crate) fn introduce(_repository: &str, _project: Option<&str>, _is_written: bool) {}

fn file_text(path: &wit::Path) -> Found<Option<String>> {
    in_repository(path, |files, name| files.get(name).cloned())
}

fn in_repository<T>(path: &wit::Path, look: impl Fn(&Files, &str) -> T) -> Found<T> {
    let name = normalize_name(&path.name).ok_or_else(|| Problem::new(Code::OutsideRepository, &path.name))?;
    let found =
        REPOSITORIES.with_borrow(|all| all.get(&normalize_url(&path.repository)).map(|f| look(f, &name)));
    Ok(found.ok_or_else(|| Problem::new(Code::MissingRepository, &path.repository))?)
}

fn json(text: &str) -> Found<Value> {
    Ok(serde_json::from_str(text).map_err(|why| Problem::new(Code::UnreadableValues, why.to_string()))?)
}

fn value(json: &Value) -> WitValue {
    WitValue { json: json.to_string(), spellings: Vec::new() }
}
