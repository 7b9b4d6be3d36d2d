//! Flux Kustomizations and Applications among the inputs that amend the folder which they deploy.
//!
//! Each works like one more overlay on that folder.

use std::collections::{BTreeSet, HashMap};

use serde_json::{Map, Value, json};

use super::{FILE_NAMES, Inputs, documents, joined, path_of, texts};
use crate::Input;
use crate::documents::{DocumentId, Library, Location, Resource};

const FLUX: &str = "kustomize.toolkit.fluxcd.io/";
const ARGO_CD: &str = "argoproj.io/";

pub(super) struct Deployer {
    /// Where its `patches` and `images` are.
    pub(super) at: Location,
    /// The path of the folder that it deploys.
    pub(super) folder: String,
    /// What it amounts to, as a kustomization in that folder.
    pub(super) kustomization: Value,
}

/// Each way in which a document is deployed, where patches change what it amends.
pub(super) type PatchedDeployers = HashMap<DocumentId, Vec<Value>>;

/// Those of a kustomization.
type Fields = Map<String, Value>;

const AMENDMENTS: [&str; 4] = ["patches", "images", "components", "targetNamespace"];

/// A quick test, since most runs have none.
pub(super) fn may_amend(input: &Input) -> bool {
    let text = input.text();
    (text.contains(FLUX) || text.contains(ARGO_CD) && text.contains("kustomize"))
        && AMENDMENTS.iter().any(|field| text.contains(field))
}

pub(super) fn patched(library: &Library) -> PatchedDeployers {
    let forms = |resource: &Resource| {
        let (stored, variants) = (library.document(resource)?, &resource.patched.variants);
        let variants = variants.iter().map(Some).chain(variants.is_empty().then_some(None));
        let read = |variant| Some(resource.deployed(stored.clone(), variant).get("", &[]).ok()??.value);
        let (forms, stored): (Vec<_>, _) = (variants.filter_map(read).collect(), library.stored(resource));
        let is_changed = forms.iter().any(|form| amendments(form) != amendments(&stored));
        is_changed.then(|| (resource.location.document.clone(), forms))
    };
    let is_patched = |it: &&Resource| !it.patched.changes.is_empty() || !it.patched.variants.is_empty();
    library.resources().map(|(_, it)| it).filter(is_patched).filter_map(forms).collect()
}

/// All deployers or, without `keeps_all`, none if no deployer amends anything. One without amendments is kept alongside the
/// others, since its folder may then be deployed in two ways.
pub(super) fn all(
    given: &[Input],
    inputs: &Inputs,
    patched: &PatchedDeployers,
    keeps_all: bool,
) -> Vec<Deployer> {
    if !keeps_all && patched.is_empty() && !given.iter().any(may_amend) {
        return Vec::new();
    }
    let mut found = Vec::new();
    for input in given.iter().filter(|it| [FLUX, ARGO_CD].iter().any(|group| it.text().contains(group))) {
        for (document, stored) in documents(input) {
            let forms = patched.get(&document).map_or(std::slice::from_ref(&stored), Vec::as_slice);
            let whole = Location { document, pointer: String::new(), inner: Vec::new() };
            for (pointer, path, fields) in forms.iter().flat_map(amendments) {
                let deployed = match joined("", path).is_empty() {
                    true => at_the_top(fields, inputs),
                    false => folder_above(path_of(input), path, inputs).map(|folder| (folder, fields)),
                };
                found.extend(deployed.map(|(folder, fields)| (whole.descend(&pointer), folder, fields)));
            }
        }
    }
    let amends = |fields: &Fields| !fields.is_empty();
    if !keeps_all && !found.iter().any(|(.., fields)| amends(fields)) {
        return Vec::new();
    }
    let deployer = |(at, folder, mut fields): (Location, String, Fields)| {
        fields.insert("resources".to_owned(), resources(&folder, inputs).into_iter().collect());
        Deployer { at, folder, kustomization: fields.into() }
    };
    found.into_iter().map(deployer).collect()
}

/// The folders that a resource deploys.
pub(super) fn paths(resource: &Value) -> impl Iterator<Item = &str> {
    amendments(resource).into_iter().map(|(_, path, _)| path)
}

/// For each folder that a resource deploys: the pointer to its amendments, its path, and their fields.
fn amendments(resource: &Value) -> Vec<(String, &str, Fields)> {
    let is = |group, kind| {
        resource["kind"] == kind && resource["apiVersion"].as_str().is_some_and(|it| it.starts_with(group))
    };
    let spec = &resource["spec"];
    if is(FLUX, "Kustomization") {
        let path = spec["path"].as_str().unwrap_or_default();
        return vec![("/spec".to_owned(), path, fields(spec, "targetNamespace"))];
    }
    let sources = match spec["sources"].as_array().filter(|it| !it.is_empty()) {
        _ if !is(ARGO_CD, "Application") => Vec::new(),
        Some(all) => {
            all.iter().enumerate().map(|(index, it)| (format!("/spec/sources/{index}"), it)).collect()
        }
        None => vec![("/spec/source".to_owned(), &spec["source"])],
    };
    let mut found = Vec::new();
    for (pointer, source) in sources {
        let mut fields = fields(&source["kustomize"], "namespace");
        if let Some(images) = fields.get_mut("images") {
            *images = texts(&source["kustomize"], "images").map(entry).collect();
        }
        found.extend(source["path"].as_str().map(|path| (format!("{pointer}/kustomize"), path, fields)));
    }
    found
}

fn fields(given: &Value, namespace_key: &str) -> Fields {
    let same = ["patches", "images", "components", "namePrefix", "nameSuffix"].map(|name| (name, name));
    let field = |(from, to): (&str, &str)| Some((to.to_owned(), given.get(from)?.clone()));
    same.into_iter().chain([(namespace_key, "namespace")]).filter_map(field).collect()
}

/// From the form of `kustomize edit set image`.
fn entry(text: &str) -> Value {
    let (old, new) = text.split_once('=').map_or((None, text), |(old, new)| (Some(old), new));
    let (new, digest) = new.split_once('@').map_or((new, None), |(new, digest)| (new, Some(digest)));
    let tagged = new.rsplit_once(':').filter(|(_, tag)| !tag.contains('/'));
    let (name, tag) = tagged.map_or((new, None), |(name, tag)| (name, Some(tag)));
    let parts = [("newName", old.and(Some(name))), ("newTag", tag), ("digest", digest)];
    let mut entry = json!({"name": old.unwrap_or(name)});
    for (key, value) in parts.into_iter().filter(|(_, value)| value.is_some_and(|it| it != "*")) {
        entry[key] = json!(value);
    }
    entry
}

/// Inputs do not say where their repository starts, so that is the highest folder above `file` from
/// which `path` leads to inputs.
fn folder_above(file: &str, path: &str, inputs: &Inputs) -> Option<String> {
    let (file, path) = (joined("", file), joined("", path));
    let starts = [""].into_iter().chain(file.match_indices('/').filter_map(|(at, _)| file.get(..at)));
    starts.map(|start| joined(start, &path)).find(|folder| below(folder, inputs).next().is_some())
}

/// A repository's root would fit any repository. So only its `images` count, which name what they are for,
/// and only if the folder that holds all the inputs can be built as one.
fn at_the_top(mut fields: Fields, inputs: &Inputs) -> Option<(String, Fields)> {
    let images = fields.remove("images")?;
    let (first, last) = (inputs.keys().next()?, inputs.keys().next_back()?);
    let shared =
        first.rmatch_indices('/').filter_map(|(at, _)| first.get(..=at)).find(|it| last.starts_with(it));
    let top = joined("", shared.unwrap_or_default());
    let is_one =
        resources(&top, inputs).iter().all(|name| name == "." || inputs.contains_key(&joined(&top, name)));
    is_one.then(|| (top, Map::from_iter([("images".to_owned(), images)])))
}

/// Each manifest below a folder, or else the highest folder above it that has a kustomization.
fn resources(folder: &str, inputs: &Inputs) -> BTreeSet<String> {
    let is_built =
        |name: &&str| FILE_NAMES.iter().any(|file| inputs.contains_key(&joined(&joined(folder, name), file)));
    let resource = |name: &str| {
        let above = name.match_indices('/').filter_map(|(at, _)| name.get(..at));
        ["."].into_iter().chain(above).find(is_built).unwrap_or(name).to_owned()
    };
    below(folder, inputs).map(resource).collect()
}

/// The names of the YAML files below a folder, from there.
fn below<'a>(folder: &str, inputs: &'a Inputs) -> impl Iterator<Item = &'a str> {
    let start = if folder.is_empty() { String::new() } else { format!("{folder}/") };
    let names = inputs.range(start.clone()..).map_while(move |(path, _)| path.strip_prefix(&start));
    names.filter(|name| [".yaml", ".yml", "Kustomization"].iter().any(|end| name.ends_with(end)))
}
