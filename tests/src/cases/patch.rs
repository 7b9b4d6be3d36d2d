//! The plan's JSON Patches and text edits, applied here without the product's help, must give what `apply` wrote.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};
use tagwright_syntax::pointer;

use super::{documents, items, text};

type Files = BTreeMap<String, String>;

pub(super) fn check(plan: &Value, before: &Files, after: &Files) -> Result<()> {
    let mut patched = BTreeMap::new();
    for patch in items(plan, "patches")? {
        let name = text(&patch["file"]);
        if !patched.contains_key(name) {
            patched.insert(name, documents(before.get(name).map_or("", String::as_str))?);
        }
        let index = usize::try_from(patch["document"].as_u64().context("a patch names no document")?)?;
        let document =
            patched.get_mut(name).and_then(|all| all.get_mut(index)).context("no such document")?;
        if document.is_null() && before.contains_key(name) {
            *document = json!({});
        }
        apply(document, items(patch, "jsonPatch")?).with_context(|| format!("the patch for {name}"))?;
    }
    let edited = with_text_edits(plan, before)?;
    let changed: Vec<_> = after.keys().filter(|name| after.get(*name) != edited.get(*name)).collect();
    ensure!(patched.keys().eq(&changed), "the plan patches {:?}, apply changed {changed:?}", patched.keys());
    for (name, want) in patched {
        ensure!(documents(&after[name])? == want, "{name}: the JSON Patch and the written file disagree");
    }
    Ok(())
}

fn with_text_edits(plan: &Value, before: &Files) -> Result<Files> {
    let mut files = before.clone();
    // From the end, so that no edit moves the next.
    for edit in plan["textEdits"].as_array().into_iter().flatten().rev() {
        let file = files.get_mut(text(&edit["file"])).context("a text edit names no file")?;
        let (start, old) =
            (usize::try_from(edit["offset"].as_u64().context("no offset")?)?, text(&edit["old"]));
        ensure!(file.get(start..start + old.len()) == Some(old), "{edit} does not fit");
        ensure!(
            edit["line"] == 1 + file.bytes().take(start).filter(|it| *it == b'\n').count(),
            "{edit} is not on its line"
        );
        file.replace_range(start..start + old.len(), text(&edit["new"]));
    }
    Ok(files)
}

fn apply(document: &mut Value, operations: &[Value]) -> Result<()> {
    let tests =
        |some: &[Value], path: &str| some.iter().any(|test| test["op"] == "test" && test["path"] == path);
    for (index, operation) in operations.iter().enumerate() {
        let (path, value) = (text(&operation["path"]), operation["value"].clone());
        let parent = path.rsplit_once('/').map(|(parent, _)| parent);
        let key = pointer::keys(path).last().unwrap_or_default();
        match (text(&operation["op"]), parent) {
            ("test", _) => ensure!(document.pointer(path) == Some(&value), "the test at {path} fails"),
            ("replace", _) => {
                ensure!(tests(&operations[..index], path), "replace at {path} has no test before it");
                if let Some(item) = parent.filter(|item| is_named_item(document, item)) {
                    ensure!(tests(operations, &format!("{item}/name")), "{item} is not tested by its name");
                }
                *document.pointer_mut(path).with_context(|| format!("nothing to replace at {path}"))? = value;
            }
            ("add", None) => *document = value,
            (verb @ ("add" | "remove"), Some(parent)) => {
                match (verb, document.pointer_mut(parent), key.parse()) {
                    ("add", Some(Value::Object(map)), _) => _ = map.insert(key, value),
                    ("add", Some(Value::Array(list)), _) if key == "-" => list.push(value),
                    ("add", Some(Value::Array(list)), Ok(at)) if at <= list.len() => list.insert(at, value),
                    ("remove", Some(Value::Object(map)), _) if map.contains_key(&key) => _ = map.remove(&key),
                    ("remove", Some(Value::Array(list)), Ok(at)) if at < list.len() => _ = list.remove(at),
                    _ => bail!("cannot {verb} at {path}"),
                }
            }
            _ => bail!("unexpected operation {operation}"),
        }
    }
    Ok(())
}

fn is_named_item(document: &Value, path: &str) -> bool {
    let list = path.rsplit_once('/').and_then(|(list, _)| document.pointer(list));
    list.is_some_and(Value::is_array) && document.pointer(&format!("{path}/name")).is_some()
}

#[test]
fn the_judge_rejects_unguarded_patches() {
    let name = json!({"op": "test", "path": "/0/name", "value": "api"});
    let old = json!({"op": "test", "path": "/0/tag", "value": "1"});
    let new = json!({"op": "replace", "path": "/0/tag", "value": "2"});
    let applies =
        |tag, operations: &[Value]| apply(&mut json!([{"name": "api", "tag": tag}]), operations).is_ok();
    let whole = [name.clone(), old.clone(), new.clone()];
    assert!(applies("1", &whole) && !applies("0", &whole));
    assert!(!applies("1", &[name, new.clone()]) && !applies("1", &[old, new]));
}
