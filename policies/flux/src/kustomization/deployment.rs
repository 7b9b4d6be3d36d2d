//! How Flux builds a `Kustomization`.

use serde_json::{Value, json};
use tagwright_guest::writer::rendering::Source;
use tagwright_guest::{Path, Problem};
use tagwright_layers::files::{self, Part};
use tagwright_layers::kustomize::{FILE_NAMES, amended_source};

use crate::sources;

/// The source's name. The empty one owns every place.
pub(super) const NAME: &str = "";

/// The folder that it builds. None: its source is no `GitRepository` in sight, or floats over tags.
pub(super) fn folder(resource: &Part) -> Result<Option<Path>, Problem> {
    let repository =
        sources::named(resource, "/spec/sourceRef").filter(|it| it.text("/kind") == "GitRepository");
    repository
        .as_ref()
        .and_then(sources::root)
        .map(|root| files::join(&root, resource.text("/spec/path")))
        .transpose()
}

pub(super) fn source(resource: &Part, folder: &Path) -> Source {
    let amend = |kustomization: &mut Value| {
        if kustomization.is_null() {
            *kustomization = json!({"resources": manifests(folder)});
        }
        amend(kustomization, &resource.json["spec"]);
    };
    amended_source(NAME, folder, &amend, &|file| Ok(file.clone()))
}

fn amend(kustomization: &mut Value, spec: &Value) {
    let Some(fields) = kustomization.as_object_mut() else { return };
    for (from, to) in
        [("targetNamespace", "namespace"), ("namePrefix", "namePrefix"), ("nameSuffix", "nameSuffix")]
    {
        fields.extend(spec.get(from).map(|value| (to.to_owned(), value.clone())));
    }
    for list in ["patches", "components", "images"] {
        let Some(added) = spec[list].as_array() else { continue };
        let mut items = fields.get(list).and_then(Value::as_array).cloned().unwrap_or_default();
        for new in added {
            let namesake = items.iter_mut().find(|old| list == "images" && old["name"] == new["name"]);
            match (namesake.and_then(Value::as_object_mut), new.as_object()) {
                (Some(old), Some(new)) => {
                    old.extend(new.clone().into_iter().filter(|(_, value)| value != ""))
                }
                _ => items.push(new.clone()),
            }
        }
        fields.insert(list.to_owned(), items.into());
    }
}

/// What Flux takes from a folder without a kustomization: each YAML file, or else the folder above it
/// that has a kustomization.
fn manifests(folder: &Path) -> Vec<String> {
    let listed = files::list(&[files::pattern(folder, "**/*")]).into_iter().flatten().flatten();
    let names: Vec<_> =
        listed.filter_map(|path| Some(files::under(&path.name, &folder.name)?.to_owned())).collect();
    // Hidden files configure other tools, and Flux's artifacts leave those out.
    let visible = || names.iter().filter(|name| !name.starts_with('.') && !name.contains("/."));
    let parts = visible().filter_map(|name| name.rsplit_once('/'));
    let built: Vec<_> =
        parts.filter(|(_, file)| FILE_NAMES.contains(file)).map(|(folder, _)| folder).collect();
    let is_inside = |name: &str| {
        built.iter().any(|folder| files::under(name, folder).is_some_and(|rest| !rest.is_empty()))
    };
    let plain =
        visible().map(String::as_str).filter(|name| name.ends_with(".yaml") || name.ends_with(".yml"));
    plain.chain(built.iter().copied()).filter(|name| !is_inside(name)).map(str::to_owned).collect()
}

/// A text after `postBuild`, as far as `substitute` and defaults tell. Other variables stay.
pub(super) fn substituted(text: &str, resource: &Part) -> String {
    let mut pieces = text.split("${");
    let mut result = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let filled = piece.split_once('}').and_then(|(variable, rest)| {
            let (name, default) = variable.split_once([':', '=']).unzip();
            let given = resource.json["spec"]["postBuild"]["substitute"][name.unwrap_or(variable)].as_str();
            Some([given.or(default.map(|it| it.trim_start_matches(['=', '-'])))?, rest].concat())
        });
        result += &filled.unwrap_or_else(|| format!("${{{piece}"));
    }
    result
}
