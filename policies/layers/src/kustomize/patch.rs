//! Patches, as far as they set images.

use std::rc::Rc;

use serde_json::json;
use tagwright_guest::syntax::pointer;
use tagwright_guest::writer::documents;
use tagwright_guest::{Location, Path};

use super::identity::Identity;
use super::selector::Selector;
use super::{Cause, Library, Usage, library, order};
use crate::files::Part;
use crate::manifest::{self, Container};

/// A kustomization's lists of patches, in the order in which they apply.
pub(super) const LISTS: [&str; 3] = ["/patchesStrategicMerge", "/patches", "/patchesJson6902"];

/// The file that holds a patch; empty for an inline one.
pub(super) fn file_name(patch: &Part) -> &str {
    patch.json.as_str().filter(|name| !name.contains('\n')).unwrap_or(patch.text("/path"))
}

/// The documents in a string.
pub(super) fn inline(holder: &Part, pointer: &str) -> Vec<Part> {
    let at = holder.at.descend(pointer).inside();
    let documents = holder.text(pointer).split("\n---").filter_map(|text| documents::parse(text).ok());
    documents.map(|node| Part::new(at.clone(), node)).collect()
}

fn bodies(patch: &Part, folder: &Path, library: &Library) -> Vec<Rc<Part>> {
    match library::resolve(folder, file_name(patch)) {
        Ok(Some(file)) => library.manifests(&file).unwrap_or_default().to_vec(),
        _ => inline(patch, if patch.json.is_string() { "" } else { "/patch" })
            .into_iter()
            .map(Rc::new)
            .collect(),
    }
}

/// The selectors that a patch sets, each as a resource that has it.
pub(super) fn selectors(patch: &Part, folder: &Path, library: &Library) -> Vec<Part> {
    let of_operation = |operation: Part| {
        let key = pointer::keys(pointer::under(operation.text("/path"), "/spec/selector")?).last();
        let value = &operation.json["value"];
        let selector = key.map_or_else(|| value.clone(), |key| json!({key: value}));
        let (kind, name) = (patch.text("/target/kind"), patch.text("/target/name"));
        Some(Part {
            json: json!({"kind": kind, "metadata": {"name": name}, "spec": {"selector": selector}}),
            ..operation
        })
    };
    let of_body = |body: Rc<Part>| {
        let merged = body.json.pointer("/spec/selector").map(|_| Part::clone(&body));
        body.items("").filter_map(of_operation).chain(merged).collect::<Vec<_>>()
    };
    bodies(patch, folder, library).into_iter().flat_map(of_body).collect()
}

/// Applies a patch that the kustomization in `folder` declares.
pub(super) fn apply(patch: &Part, folder: &Path, library: &Library, usages: &mut Vec<Usage>) {
    for body in bodies(patch, folder, library) {
        let patching = |resource| Patching { patch, body: &body, folder, resource };
        let resources = Selector::of_patch(patch, &body).resources(usages);
        if resources.is_empty() {
            patching(Identity::of(&body)).apply_out_of_sight(usages);
        }
        resources.into_iter().for_each(|resource| patching(resource).apply(usages));
    }
}

/// One document of a patch, applied to one resource.
struct Patching<'a> {
    patch: &'a Part,
    body: &'a Rc<Part>,
    folder: &'a Path,
    resource: Identity,
}

impl Patching<'_> {
    fn apply(&self, usages: &mut Vec<Usage>) {
        let (body, mut after) = (self.body, self.resource.clone());
        if body.text("/$patch") == "delete" {
            return usages.retain(|usage| !self.holds(usage));
        }
        for operation in body.items("") {
            usages.retain_mut(|usage| !self.holds(usage) || order::after_operation(usage, &operation));
            for (new, at) in images_in(&operation) {
                self.set(usages, &new, at, |old| old.pointer == new.pointer && !new.pointer.contains("/-/"));
            }
            after.after_operation(&operation);
        }
        if body.json.is_object() {
            order::after_merge(usages, body, &|usage| self.holds(usage));
            for new in manifest::containers(body) {
                let is_same = |old: &Container| old.name == new.name && old.is_init == new.is_init;
                self.set(usages, &new, body.at.descend(&new.pointer), is_same);
            }
            after.after_merge(self.patch, body);
        }
        for usage in usages.iter_mut().filter(|usage| self.holds(usage)) {
            usage.identity = Some(after.clone());
        }
    }

    /// The resource may be remote or generated, so the patch's images count all the same.
    fn apply_out_of_sight(&self, usages: &mut Vec<Usage>) {
        let mut brought = Vec::new();
        self.apply(&mut brought);
        for mut usage in brought {
            for charts in usages.iter_mut().filter(|usage| usage.stands_for_charts()) {
                charts.setters.extend_from_slice(&usage.setters);
            }
            usage.id = self.new_id(usages);
            // Beside a `target`, the name in a patch means nothing.
            usage.identity.take_if(|_| self.patch.json.get("target").is_some());
            usages.push(usage);
        }
    }

    fn new_id(&self, usages: &[Usage]) -> String {
        format!("{} patch {} {}", self.folder.name, self.patch.at.pointer, usages.len())
    }

    fn holds(&self, usage: &Usage) -> bool {
        usage.identity.as_ref() == Some(&self.resource)
    }

    /// Gives an image to one of the resource's containers, or else to a new one.
    fn set(
        &self,
        usages: &mut Vec<Usage>,
        new: &Container,
        at: Location,
        is_same: impl Fn(&Container) -> bool,
    ) {
        let is_it =
            |usage: &Usage| self.holds(usage) && usage.owner.as_ref().is_some_and(|(_, old)| is_same(old));
        let index = usages.iter().position(is_it).unwrap_or_else(|| {
            usages.push(Usage {
                id: self.new_id(usages),
                owner: Some((self.body.clone(), new.clone())),
                identity: Some(self.resource.clone()),
                ..Usage::unseen("")
            });
            usages.len() - 1
        });
        if let Some(usage) = usages.get_mut(index) {
            usage.set(new.image.clone(), self.folder, at, Cause::Patch(new.image.clone()));
        }
    }
}

/// The containers whose image an operation of a JSON patch sets, each with where that image stands in it.
fn images_in(operation: &Part) -> Vec<(Container, Location)> {
    if !matches!(operation.text("/op"), "add" | "replace") {
        return Vec::new();
    }
    let path = operation.text("/path");
    let (pointer, value) = match path.ends_with("/image") {
        true => (path.to_owned(), "/value"),
        false => (format!("{path}/image"), "/value/image"),
    };
    let (name, image) = (operation.text("/value/name").to_owned(), operation.text(value).to_owned());
    if !image.is_empty() && path.contains("ontainers/") {
        let container = Container { name, is_init: path.contains("/initContainers/"), pointer, image };
        return vec![(container, operation.at.descend(value))];
    }
    // It may also bring a whole list of containers, or something that holds one.
    let (parent, key) = path.rsplit_once('/').unwrap_or_default();
    let brought = Part { json: json!({key: operation.json["value"]}), at: operation.at.key("value") };
    let placed = |found: Container| {
        let at = brought.at.descend(found.pointer.get(key.len() + 1..).unwrap_or_default());
        (Container { pointer: [parent, &found.pointer].concat(), ..found }, at)
    };
    manifest::containers(&brought).into_iter().map(placed).collect()
}
