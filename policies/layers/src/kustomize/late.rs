//! What runs after a kustomization's `images`, and so can undo them: replacements, then transformers.

use tagwright_guest::Path;

use super::patch::{file_name, inline};
use super::selector::Selector;
use super::{Cause, Entry, Library, Usage, library};
use crate::files::Part;

/// The files that hold a kustomization's replacements and transformers.
pub(super) fn file_names(kustomization: &Part) -> Vec<String> {
    let replacements = kustomization.items("/replacements").map(|item| item.text("/path").to_owned());
    let transformers = kustomization.items("/transformers").map(|item| file_name(&item).to_owned());
    replacements.chain(transformers.filter(|name| crate::manifest::is_file_name(name))).collect()
}

/// The folders among a kustomization's transformers, which hold kustomizations that list more of them.
pub(super) fn folder_names(kustomization: &Part) -> Vec<String> {
    let names = kustomization.items("/transformers").map(|item| file_name(&item).to_owned());
    names.filter(|name| !crate::manifest::is_file_name(name)).collect()
}

/// A kustomization's `transformers`, inline, in files or in folders, in order.
pub(super) fn transformers(kustomization: &Part, folder: &Path, library: &Library) -> Vec<Part> {
    let opened = |item: Part| match file_name(&item) {
        "" => inline(&item, ""),
        name => [read(name, folder, library), read_folder(name, folder, library)].concat(),
    };
    kustomization.items("/transformers").flat_map(opened).collect()
}

fn read_folder(name: &str, parent: &Path, library: &Library) -> Vec<Part> {
    let Ok(Some(folder)) = library::resolve(parent, name) else { return Vec::new() };
    let names = library.kustomization(&folder).ok().flatten().map(library::members).unwrap_or_default();
    names.iter().flat_map(|name| read(name, &folder, library)).collect()
}

/// The entry of an `ImageTagTransformer`.
pub(super) fn entry(transformer: &Part) -> Option<Entry> {
    let entry = Part { at: transformer.at.key("imageTag"), json: transformer.json["imageTag"].clone() };
    (transformer.text("/kind") == "ImageTagTransformer").then(|| Entry::of_map(&entry))
}

/// Whether a transformer has the fields of an item of `patches`.
pub(super) fn is_patch(transformer: &Part) -> bool {
    transformer.text("/kind") == "PatchTransformer"
}

/// Marks the images that a kustomization's `replacements` overwrite. One that becomes a copy of another
/// container's image is dropped, since it follows that one.
pub(super) fn replace(kustomization: &Part, folder: &Path, library: &Library, usages: &mut Vec<Usage>) {
    for replacement in replacements(kustomization, folder, library) {
        let source = Selector::at(&replacement, "/source");
        let is_source =
            |usage: &Usage| source.selects(usage) && is_at(usage, replacement.text("/source/fieldPath"));
        let copies_an_image =
            usages.iter().any(is_source) && replacement.json["source"].get("options").is_none();
        for target in replacement.items("/targets") {
            let select = Selector::at(&target, "/select");
            let rejects: Vec<_> = target.items("/reject").map(|item| Selector::at(&item, "")).collect();
            let is_out_of_sight = !usages.iter().any(|usage| select.selects(usage));
            for field in target.items("/fieldPaths") {
                let may_be_charts = |usage: &Usage| {
                    usage.stands_for_charts() && is_out_of_sight && field.text("").ends_with(".image")
                };
                let is_target = |usage: &Usage| {
                    select.selects(usage)
                        && is_at(usage, field.text(""))
                        && !is_source(usage)
                        && !rejects.iter().any(|reject| reject.rejects(usage))
                };
                if copies_an_image && target.json.get("options").is_none() {
                    usages.retain(|usage| !is_target(usage));
                }
                for usage in usages.iter_mut().filter(|usage| is_target(usage) || may_be_charts(usage)) {
                    usage.set(usage.reference.clone(), folder, field.at.clone(), Cause::Replacement);
                }
            }
        }
    }
}

/// Each is inline, or in a file that holds one or a list of them.
fn replacements(kustomization: &Part, folder: &Path, library: &Library) -> Vec<Part> {
    let opened = |item: Part| match item.text("/path") {
        "" => vec![item],
        name => read(name, folder, library),
    };
    let listed = |part: Part| if part.json.is_array() { part.items("").collect() } else { vec![part] };
    kustomization.items("/replacements").flat_map(opened).flat_map(listed).collect()
}

fn read(name: &str, folder: &Path, library: &Library) -> Vec<Part> {
    let file = library::resolve(folder, name).ok().flatten();
    let documents = file.and_then(|file| library.manifests(&file).ok()).unwrap_or_default();
    documents.iter().map(|document| Part::clone(document)).collect()
}

/// Whether a field path names a usage's image.
fn is_at(usage: &Usage, field: &str) -> bool {
    let field = field.trim_start_matches('.');
    let mut steps = field.strip_suffix(".image").unwrap_or_default().rsplit('.');
    let (Some(item), Some(list)) = (steps.next(), steps.next()) else { return false };
    usage.owner.as_ref().is_some_and(|(_, container)| {
        let is_named = item == "*" || item == format!("[name={}]", container.name);
        is_named && container.is_init == (list == "initContainers")
            || container.pointer == format!("/{}", field.replace('.', "/"))
    })
}
