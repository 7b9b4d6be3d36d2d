//! An edit is refused, or the file then holds the new value and all else as before.
//!
//! The input's first line is the new value, and the rest is the file.
#![no_main]

use serde_json::Value;
use tagwright_syntax::pointer;
use tagwright_yaml::{Document, File};

/// Each edit parses the file again, so a few of them keep the runs quick.
const EDITS: usize = 4;

libfuzzer_sys::fuzz_target!(|input: &str| {
    let Some((new, text)) = input.split_once('\n') else { return };
    let json = serde_json::from_str::<Value>(text).ok();
    let file = match File::parse(text) {
        Ok(file) => file,
        Err(error) => {
            let is_manifest = json.is_some_and(|json| json.is_object());
            assert!(error.is_limit() || !is_manifest, "JSON is refused: {error}");
            return assert!(error.is_limit() || error.line().is_some(), "no line for: {error}");
        }
    };
    assert_eq!(file.render(&[].into()).unwrap(), text);
    let Some(old) = value(&file.documents()[0]) else { return };
    let mut places = Vec::new();
    strings(&old, String::new(), &mut places);
    if let Some(json) = json.as_ref().filter(|json| json.is_object()) {
        for place in &places {
            assert_eq!(old.pointer(place), json.pointer(place), "JSON is misread");
        }
    }
    for place in places.iter().rev().take(EDITS) {
        let Some(after) = edited(&file, place, &new.into()) else { continue };
        let mut expected = old.clone();
        *expected.pointer_mut(place).unwrap() = new.into();
        let found = value(&after.documents()[0]).unwrap();
        assert_eq!(found.pointer(place), expected.pointer(place));
        // An anchored value changes for its aliases too.
        assert!(text.contains('&') || found == expected, "more changed: {}", after.text());
        assert!(json.is_none() || serde_json::from_str::<Value>(after.text()).is_ok(), "no longer JSON");
        assert_eq!(edited(&after, place, &new.into()).unwrap().text(), after.text());
    }
});

fn value(document: &Document) -> Option<Value> {
    Some(document.get("", &[]).ok()??.value)
}

fn edited(file: &File, place: &str, new: &Value) -> Option<File> {
    let document = file.documents()[0].set(place, &[], new).ok()?;
    Some(File::parse(&file.render(&[(0, document)].into()).ok()?).unwrap())
}

fn strings(value: &Value, at: String, found: &mut Vec<String>) {
    match value {
        Value::String(_) => found.push(at),
        Value::Array(items) => {
            items.iter().enumerate().for_each(|(index, item)| strings(item, format!("{at}/{index}"), found))
        }
        Value::Object(map) => {
            map.iter().for_each(|(key, item)| strings(item, pointer::join(&at, key), found))
        }
        _ => {}
    }
}
