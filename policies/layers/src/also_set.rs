//! The `also-set` setting: more keys that take the new tag.

use serde_json::Value;
use tagwright_guest::writer::Change;
use tagwright_guest::{Problem, Rule};

use crate::files::Part;
use crate::{Edits, Image, Key, Spelled, Step};

/// The setting's name.
pub const SETTING: &str = "also-set";

/// What a key that holds `old` takes: the tag, which in a whole reference replaces only the tag.
pub fn value(old: Option<&str>, change: &Change, image: Image) -> Result<String, Problem> {
    match old.and_then(Spelled::in_tag) {
        Some(reference) if image.is(reference.name) => Ok(reference.with(change)),
        Some(reference) if reference.version().digest.is_some() => {
            let message = format!("`{SETTING}` names a key that pins another image, {}", reference.name);
            Err(Problem::invalid_setting(SETTING, message)
                .help("list that image too, and give both the same `group`"))
        }
        Some(reference) => Ok(format!("{}:{}", reference.name, change.tag)),
        None => Ok(change.tag.clone()),
    }
}

/// The rule's paths, each of which can hold a text in the document. Missing map keys are fine.
pub fn paths(document: &Part, rule: &Rule) -> Result<Vec<Key>, Problem> {
    let keys = Key::of_setting(rule, SETTING)?;
    keys.iter().try_for_each(|key| require_room(&document.read_through(), key))?;
    Ok(keys)
}

/// Sets the rule's paths in a document.
pub fn write(document: &Part, change: &Change, rule: &Rule, edits: &mut Edits) -> Result<(), Problem> {
    write_paths(document, &Key::of_setting(rule, SETTING)?, change, Image::of(rule), edits)
}

/// Sets some of those paths.
pub fn write_paths(
    document: &Part,
    keys: &[Key],
    change: &Change,
    image: Image,
    edits: &mut Edits,
) -> Result<(), Problem> {
    for key in keys {
        let document = &document.read_through();
        require_room(document, key)?;
        let pointer = key.pointer();
        let old = document.json.pointer(&pointer).and_then(Value::as_str);
        edits.replace(&document.at.descend(&pointer), old, &value(old, change, image)?);
    }
    Ok(())
}

fn require_room(document: &Part, key: &Key) -> Result<(), Problem> {
    let Some(why) = obstacle(&document.json, key) else { return Ok(()) };
    Err(Problem::invalid_setting(SETTING, format!("`{key}` in `{SETTING}` cannot take a tag: {why}"))
        .help("correct the path; it starts at the root of the document that holds the tag"))
}

fn obstacle(mut value: &Value, key: &Key) -> Option<String> {
    for (depth, step) in key.steps().iter().enumerate() {
        value = match step {
            Step::Name(name) if value.is_object() || value.is_null() => &value[name],
            Step::Name(_) => return Some(format!("`{}` is no map", key.prefix(depth))),
            Step::Index(index) => match value.get(index) {
                Some(item) => item,
                None => return Some(format!("there is no `{}`", key.prefix(depth + 1))),
            },
        };
    }
    (value.is_object() || value.is_array()).then(|| "it holds a map or a list".to_owned())
}
