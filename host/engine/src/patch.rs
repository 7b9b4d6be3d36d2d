//! Guarded JSON Patches, and merge patches.

use serde_json::{Map, Value, json};
use tagwright_syntax::pointer;

/// The operations that turn `old` into `new`, both of which are at `root`. They fail on any object
/// that has changed where it matters: old values, the names of list items, and `resourceVersion`.
pub(crate) fn diff(root: &str, old: &Value, new: &Value) -> Vec<Value> {
    let mut operations = Vec::new();
    if old.is_null() && root.is_empty() {
        return vec![json!({"op": "add", "path": "", "value": new})];
    }
    changes(root, old, new, &mut operations);
    if let Some(version) = old.pointer("/metadata/resourceVersion")
        && !operations.is_empty()
    {
        operations.insert(0, test(&format!("{root}/metadata/resourceVersion"), version));
    }
    operations
}

fn changes(path: &str, old: &Value, new: &Value, operations: &mut Vec<Value>) {
    let remove = |path: String, old| [test(&path, old), json!({"op": "remove", "path": path})];
    let add = |path: String, new| json!({"op": "add", "path": path, "value": new});
    match (old, new) {
        _ if old == new => {}
        (Value::Object(old), Value::Object(new)) => {
            for (key, old) in old {
                match new.get(key) {
                    Some(new) => changes(&pointer::join(path, key), old, new, operations),
                    None => operations.extend(remove(pointer::join(path, key), old)),
                }
            }
            let added = new.iter().filter(|(key, _)| !old.contains_key(*key));
            operations.extend(added.map(|(key, new)| add(pointer::join(path, key), new)));
        }
        (Value::Array(old), Value::Array(new)) => {
            for (index, (old, new)) in old.iter().zip(new).enumerate().filter(|(_, (old, new))| old != new) {
                operations.extend(old.get("name").map(|name| test(&format!("{path}/{index}/name"), name)));
                changes(&format!("{path}/{index}"), old, new, operations);
            }
            let removed = old.iter().enumerate().skip(new.len()).rev();
            operations.extend(removed.flat_map(|(index, old)| remove(format!("{path}/{index}"), old)));
            operations.extend(new.iter().skip(old.len()).map(|new| add(format!("{path}/-"), new)));
        }
        _ => operations.extend([test(path, old), json!({"op": "replace", "path": path, "value": new})]),
    }
}

fn test(path: &str, value: &Value) -> Value {
    json!({"op": "test", "path": path, "value": value})
}

/// The RFC 7386 patch that turns `old` into `new`. It replaces lists whole, so it carries
/// `resourceVersion`, with which an API server rejects it for an object that has changed.
pub(crate) fn merge(old: &Value, new: &Value) -> Value {
    let mut patch = differences(old, new);
    if let (Some(version), Value::Object(fields)) = (old.pointer("/metadata/resourceVersion"), &mut patch)
        && let Value::Object(metadata) = fields.entry("metadata").or_insert_with(|| json!({}))
    {
        metadata.insert("resourceVersion".to_owned(), version.clone());
    }
    patch
}

fn differences(old: &Value, new: &Value) -> Value {
    let (Value::Object(old), Value::Object(new)) = (old, new) else { return new.clone() };
    let removed = old.keys().filter(|key| !new.contains_key(*key)).map(|key| (key.clone(), Value::Null));
    let changed = new.iter().filter(|(key, new)| old.get(*key) != Some(new));
    let changed =
        changed.map(|(key, new)| (key.clone(), differences(old.get(key).unwrap_or(&Value::Null), new)));
    Map::from_iter(changed.chain(removed)).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_replacement_is_guarded_by_version_name_and_value() {
        let pod = |image| json!({"metadata": {"resourceVersion": "7"}, "a/b": [{"name": "x"}, {"name": "y", "image": image}]});
        assert_eq!(
            diff("/items/2", &pod("api:1"), &pod("api:2")),
            [
                json!({"op": "test", "path": "/items/2/metadata/resourceVersion", "value": "7"}),
                json!({"op": "test", "path": "/items/2/a~1b/1/name", "value": "y"}),
                json!({"op": "test", "path": "/items/2/a~1b/1/image", "value": "api:1"}),
                json!({"op": "replace", "path": "/items/2/a~1b/1/image", "value": "api:2"}),
            ]
        );
        assert!(diff("", &pod("api:1"), &pod("api:1")).is_empty());
    }

    #[test]
    fn a_merge_patch_holds_what_differs_and_the_version() {
        let old = json!({"metadata": {"name": "a", "resourceVersion": "7"}, "spec": {"list": [1, 2], "gone": 1, "same": 1}});
        let new = json!({"metadata": {"name": "a", "resourceVersion": "7"}, "spec": {"list": [1, 3], "same": 1, "new": {"a": 1}}});
        assert_eq!(
            merge(&old, &new),
            json!({"metadata": {"resourceVersion": "7"}, "spec": {"list": [1, 3], "gone": null, "new": {"a": 1}}})
        );
        assert_eq!(merge(&json!({"a": 1, "b": 1}), &json!({"a": 2, "b": 1})), json!({"a": 2}));
        assert_eq!(merge(&Value::Null, &json!({"a": 1})), json!({"a": 1}));
    }

    #[test]
    fn additions_and_removals_touch_nothing_else() {
        assert_eq!(
            diff("", &json!({"list": [1], "old": 1}), &json!({"list": [1, 2], "new": {"a": 1}})),
            [
                json!({"op": "add", "path": "/list/-", "value": 2}),
                json!({"op": "test", "path": "/old", "value": 1}),
                json!({"op": "remove", "path": "/old"}),
                json!({"op": "add", "path": "/new", "value": {"a": 1}}),
            ]
        );
        assert_eq!(
            diff("", &Value::Null, &json!({"a": 1})),
            [json!({"op": "add", "path": "", "value": {"a": 1}})]
        );
    }
}
