//! The git repositories that a resource may read.

use std::collections::BTreeSet;

use serde_json::Value;
use tagwright_syntax::repository::normalize_url;

/// The normalised URLs in a resource's spec. A write to any other repository cannot
/// change what it deploys, unless it leads there through another resource or file.
pub fn repositories_named_in(resource: &Value) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    collect(&resource["spec"], &mut found);
    found
}

fn collect(value: &Value, found: &mut BTreeSet<String>) {
    for (key, child) in value.as_object().into_iter().flatten() {
        match child.as_str() {
            Some(url) if url.contains("://") || url.starts_with("git@") || key.ends_with("URL") => {
                found.insert(normalize_url(url));
            }
            _ => collect(child, found),
        }
    }
    value.as_array().into_iter().flatten().for_each(|item| collect(item, found));
}
