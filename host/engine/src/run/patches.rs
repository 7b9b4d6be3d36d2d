//! The edited documents as one JSON Patch for each resource, and the edited spans of text files.

use std::collections::HashMap;

use serde_json::Value;
use tagwright_yaml::Document;

use crate::documents::{DocumentId, Resource, View};
use crate::{Options, Patch, TextEdit, patch, workers};

pub(super) fn of(view: &View, options: &Options) -> Vec<Patch> {
    let mut edited: Vec<_> = view.accepted().documents().collect();
    edited.sort_by_key(|(id, _)| *id);
    let original = View::new(&view.library);
    let mut by_document = HashMap::<_, Vec<_>>::new();
    for (_, resource) in view.library.resources().filter(|(_, it)| !it.metadata.id.kind.is_empty()) {
        by_document.entry(&resource.location.document).or_default().push(resource);
    }
    let patches = workers::map(edited, |(id, new)| {
        let known = by_document.get(id).map_or(&[][..], Vec::as_slice);
        of_document(id, known, original.document(id).as_ref(), new, options)
    });
    patches.into_iter().flatten().collect()
}

pub(super) fn of_texts(view: &View) -> Vec<TextEdit> {
    let mut edits = Vec::new();
    for (name, edited) in view.accepted().texts() {
        let Some(source) = view.library.source(name) else { continue };
        for (bytes, new) in edited.replacements() {
            let (offset, old) = (bytes.start, source.text.as_ref().and_then(|text| text.get(bytes)));
            edits.extend(old.filter(|old| *old != new).map(|old| TextEdit {
                file: name.to_string(),
                offset,
                line: source.line_at(offset),
                old: old.to_owned(),
                new: new.to_owned(),
            }));
        }
    }
    edits.sort();
    edits
}

/// `known` are its resources, if it is an input that has any.
fn of_document(
    id: &DocumentId,
    known: &[&Resource],
    old: Option<&Document>,
    new: &Document,
    options: &Options,
) -> Vec<Patch> {
    let value = |document: Option<&Document>, pointer: &str| {
        document
            .and_then(|document| document.get(pointer, &[]).ok().flatten())
            .map_or(Value::Null, |found| found.value)
    };
    let resources = match known {
        [] => old.map(|old| Resource::all_in(id, old)).unwrap_or_default(),
        _ => Vec::new(),
    };
    let mut parts: Vec<_> = known
        .iter()
        .copied()
        .chain(&resources)
        .map(|it| (it.location.pointer.clone(), Some(it.metadata.id.clone())))
        .collect();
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
