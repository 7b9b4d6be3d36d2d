//! The `ResourceList` that goes in and out.

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;
use tagwright::ResourceId;
use tagwright_yaml::{Document, File, Fragment};

pub(super) struct ResourceList {
    pub(super) items: Vec<Item>,
    /// Null if there is none. A number that JSON would respell, such as `1.10`, is a string.
    pub(super) config: Value,
}

/// All that matters here of an item.
pub(super) struct Item {
    pub(super) kind: Value,
    pub(super) metadata: Value,
}

impl ResourceList {
    pub(super) fn parse(text: &str) -> Result<Self> {
        let file = File::parse(text)?;
        let (_, list) = only_document(&file)?;
        let value =
            |pointer: &str| fragment(list, pointer).map(Fragment::with_source_text).unwrap_or_default();
        ensure!(
            value("/kind") == "ResourceList",
            "standard input is no ResourceList; for plain manifests, use `tagwright apply -`"
        );
        ensure!(
            list.len("/items").is_some() || value("/items").is_null(),
            "the ResourceList's `items` is no list"
        );
        let item = |index| Item {
            kind: value(&format!("/items/{index}/kind")),
            metadata: value(&format!("/items/{index}/metadata")),
        };
        Ok(Self {
            items: (0..list.len("/items").unwrap_or(0)).map(item).collect(),
            config: fragment(list, "/functionConfig").map(as_written).unwrap_or_default(),
        })
    }

    pub(super) fn find(&self, id: &ResourceId) -> Option<&Item> {
        self.items.iter().find(|item| {
            item.kind == *id.kind
                && item.metadata["name"] == *id.name
                && item.namespace() == id.namespace.as_deref()
        })
    }
}

impl Item {
    pub(super) fn namespace(&self) -> Option<&str> {
        self.metadata["namespace"].as_str().filter(|namespace| !namespace.is_empty())
    }

    /// What the orchestrator noted about it, such as its `path`.
    pub(super) fn noted(&self, key: &str) -> Option<&str> {
        let under =
            |prefix| self.metadata["annotations"][format!("{prefix}config.kubernetes.io/{key}")].as_str();
        under("internal.").or_else(|| under(""))
    }
}

/// The text of a list, with `results` after any that it had.
pub(super) fn with_results(text: &str, results: Vec<Value>) -> Result<String> {
    if results.is_empty() {
        return Ok(text.to_owned());
    }
    let file = File::parse(text)?;
    let (number, list) = only_document(&file)?;
    let mut all = match fragment(list, "/results").map(|found| found.value) {
        Some(Value::Array(earlier)) => earlier,
        _ => Vec::new(),
    };
    all.extend(results);
    // A new list is one edit, where each item added to an old one would be another.
    let list = list.remove("/results", &[]).and_then(|list| list.set("/results", &[], &all.into()));
    Ok(file.render(&[(number, list.context("cannot add the results")?)].into())?)
}

fn only_document(file: &File) -> Result<(usize, &Document)> {
    let is_something = |document: &Document| {
        fragment(document, "/kind").is_some()
            || fragment(document, "").is_some_and(|all| !all.value.is_null())
    };
    match file
        .documents()
        .iter()
        .enumerate()
        .filter(|(_, document)| is_something(document))
        .collect::<Vec<_>>()[..]
    {
        [only] => Ok(only),
        _ => bail!("standard input must be one ResourceList; for plain manifests, use `tagwright apply -`"),
    }
}

fn fragment(document: &Document, pointer: &str) -> Option<Fragment> {
    document.get(pointer, &[]).ok().flatten()
}

fn as_written(mut fragment: Fragment) -> Value {
    let is_respelled =
        |value: &Value, text: &str| value.as_number().is_some_and(|number| number.to_string() != text);
    let Fragment { value, spellings } = &mut fragment;
    spellings.retain(|(pointer, text)| value.pointer(pointer).is_some_and(|value| is_respelled(value, text)));
    fragment.with_source_text()
}
