//! A tree of files in memory, by their names from its root.

use std::collections::BTreeMap;

use serde_json::Value;
use tagwright_facts::Blob;
use tagwright_syntax::repository::normalize_name;

pub(crate) type Files = BTreeMap<String, Blob>;

pub(crate) fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.to_owned() } else { format!("{folder}/{name}") }
}

/// Where `path` leads from `folder`. None: out of the tree.
pub(crate) fn follow(folder: &str, path: &str) -> Option<String> {
    let is_absolute = path.starts_with('/') || (cfg!(windows) && path.contains(['\\', ':']));
    if is_absolute { None } else { normalize_name(&join(folder, path)) }
}

/// Whether a name stays below the folder that it is joined to. The root's is empty.
pub(crate) fn is_plain(name: &str) -> bool {
    !name.contains('\0') && follow("", name).is_some_and(|normal| normal == name)
}

/// The files below `folder`, by their names from it.
pub(crate) fn below(files: &Files, folder: &str) -> Files {
    let prefix = join(folder, "");
    let rest = files.range(prefix.clone()..);
    rest.map_while(|(name, blob)| Some((name.strip_prefix(&prefix)?.to_owned(), blob.clone()))).collect()
}

pub(crate) fn mount(files: &mut Files, folder: &str, more: Files) {
    files.extend(more.into_iter().map(|(name, blob)| (join(folder, &name), blob)));
}

pub(crate) fn text(text: &str) -> Blob {
    Blob::new(text.as_bytes())
}

/// The first document of a YAML file that holds anything.
pub(crate) fn yaml(bytes: &[u8]) -> Result<Option<tagwright_yaml::Fragment>, tagwright_yaml::Error> {
    for document in tagwright_yaml::File::parse(&String::from_utf8_lossy(bytes))?.documents() {
        match document.get("", &[])? {
            Some(found) if !found.value.is_null() => return Ok(Some(found)),
            _ => {}
        }
    }
    Ok(None)
}

/// The text at a key of a map, or nothing.
pub(crate) fn text_at<'a>(map: &'a Value, key: &str) -> &'a str {
    map.get(key).and_then(Value::as_str).unwrap_or_default()
}

#[cfg(test)]
pub(crate) fn of(files: &[(&str, &str)]) -> Files {
    files.iter().map(|(name, content)| ((*name).to_owned(), text(content))).collect()
}
