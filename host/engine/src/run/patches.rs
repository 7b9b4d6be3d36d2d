//! The edited documents as one JSON Patch for each resource.

use serde_json::Value;
use tagwright_yaml::Document;

use crate::documents::{DocumentId, Resource, View};
use crate::{Options, Patch, patch, workers};

pub(super) fn of(view: &View, options: &Options) -> Vec<Patch> {
    let mut edited: Vec<_> = view.accepted().documents().collect();
    edited.sort_by_key(|(id, _)| *id);
    let original = View::new(&view.library);
    workers::map(edited, |(id, new)| of_document(id, original.document(id).as_ref(), new, options)).concat()
}

fn of_document(id: &DocumentId, old: Option<&Document>, new: &Document, options: &Options) -> Vec<Patch> {
    let value = |document: Option<&Document>, pointer: &str| {
        document
            .and_then(|document| document.get(pointer, &[]).ok().flatten())
            .map_or(Value::Null, |found| found.value)
    };
    let resources = old.map(|old| Resource::all_in(id, old)).unwrap_or_default();
    let mut parts: Vec<_> =
        resources.into_iter().map(|found| (found.spot.pointer, Some(found.metadata.id))).collect();
    if parts.is_empty() {
        parts.push((String::new(), None));
    }
    let patches = parts.into_iter().map(|(pointer, resource)| {
        let (old, new) = (value(old, &pointer), value(Some(new), &pointer));
        Patch {
            resource,
            file: id.file.to_string(),
            document: id.index,
            json_patch: patch::diff(&pointer, &old, &new),
            merge_patch: options.merge_patches.then(|| patch::merge(&old, &new)),
        }
    });
    patches.filter(|patch| !patch.json_patch.is_empty()).collect()
}
