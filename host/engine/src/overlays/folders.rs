//! Which Applications and Flux Kustomizations deploy a file, by the folders that they name.
//!
//! Unlike [`deployers`], this serves those that are generated, and needs no kustomization among the inputs.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use serde_json::Value;

use super::{Member, Overlays, deployers, is_kustomization, joined};
use crate::documents::Library;

const ARTIFACT_GENERATOR: &str = "source.extensions.fluxcd.io/ArtifactGenerator";

/// Deployers by the paths of their folders.
pub(crate) struct DeployedFolders<T> {
    deployers: HashMap<String, Vec<T>>,
    /// Templates whose rows are unknown, each after the start of its path. They may deploy any such folder.
    templates: Vec<(String, T)>,
    /// The kustomizations by their folders. Each alone says what is deployed of its own.
    built: HashMap<String, Arc<str>>,
    /// For each file, those of the kustomizations that name it.
    builders: HashMap<Arc<str>, Vec<Arc<str>>>,
}

impl<T: Copy> DeployedFolders<T> {
    /// Each deployer comes with its file and its manifest.
    pub(crate) fn new<'a>(library: &Library, all: impl Iterator<Item = (T, &'a str, Value)>) -> Self {
        let (deployers, templates, built, builders) = Default::default();
        let mut folders = Self { deployers, templates, built, builders };
        all.for_each(|(deployer, file, manifest)| folders.add(library, deployer, file, &manifest));
        if !(folders.deployers.is_empty() && folders.templates.is_empty()) {
            let files = library.source_names().into_iter().filter(|file| is_kustomization(file));
            folders.built = files.map(|file| (joined(&library.path_of(&file), ".."), file)).collect();
            folders.builders = builders_in(library.overlays());
        }
        folders
    }

    fn add(&mut self, library: &Library, deployer: T, file: &str, manifest: &Value) {
        // A path counts from the root of the checkout. Outside one, that may be any folder above the deployer.
        let is_stored = library.source(file).is_some_and(|it| it.stored.is_some());
        let own = if is_stored { String::new() } else { joined("", file) };
        let starts = own.match_indices('/').filter_map(|(at, _)| own.get(..at)).chain([""]);
        for path in deployers::paths(manifest).flat_map(|path| in_repository(library, manifest, path)) {
            for folder in starts.clone().map(|start| joined(start, &path)) {
                match folder.split_once("{{") {
                    Some((start, _)) => self.templates.push((start.to_owned(), deployer)),
                    None => self.deployers.entry(folder).or_default().push(deployer),
                }
            }
        }
    }

    /// Those that take the file itself, and not through a kustomization.
    pub(crate) fn deployers_of(&self, library: &Library, file: &str) -> Vec<&T> {
        let path = joined("", &library.path_of(file));
        let folders = path.rmatch_indices('/').filter_map(|(at, _)| path.get(..at));
        let own = usize::from(is_kustomization(&path));
        let plain = folders.clone().skip(own).take_while(|folder| !self.built.contains_key(*folder));
        let of_folder = |folder: &str| {
            let templates =
                self.templates.iter().filter(|(start, _)| folder.starts_with(start)).map(|it| &it.1);
            Vec::from_iter(self.deployers.get(folder).into_iter().flatten().chain(templates))
        };
        folders.take(own).chain(plain).flat_map(of_folder).collect()
    }

    /// The same for a text file. It is not known which kustomization reads one, so the nearest stands for that.
    pub(crate) fn with_nearest_builders(&self, library: &Library, file: &Arc<str>) -> BTreeSet<Arc<str>> {
        let path = joined("", &library.path_of(file));
        let mut folders = path.rmatch_indices('/').filter_map(|(at, _)| path.get(..at)).chain([""]);
        let nearest = folders.find_map(|folder| self.built.get(folder));
        nearest.into_iter().flat_map(|it| self.with_builders(it)).chain([Arc::clone(file)]).collect()
    }

    /// A file, and the kustomizations above it.
    pub(crate) fn with_builders(&self, file: &Arc<str>) -> BTreeSet<Arc<str>> {
        let (mut found, mut open) = (BTreeSet::new(), vec![file]);
        while let Some(file) = open.pop() {
            if found.insert(Arc::clone(file)) {
                open.extend(self.builders.get(file).into_iter().flatten());
            }
        }
        found
    }
}

fn builders_in(overlays: &Overlays) -> HashMap<Arc<str>, Vec<Arc<str>>> {
    let mut builders = HashMap::<_, Vec<_>>::new();
    for own in overlays.kustomizations.iter().filter(|it| it.deployer.is_none()) {
        let below = own.included().filter_map(|index| Some(&overlays.kustomizations.get(index)?.file));
        let listed =
            own.members.iter().filter_map(|it| if let Member::File(name) = it { Some(name) } else { None });
        let of_steps = own.steps.iter().flat_map(|it| it.document.iter().map(|id| &id.file).chain(&it.files));
        for file in below.chain(listed).chain(of_steps) {
            builders.entry(Arc::clone(file)).or_default().push(Arc::clone(&own.file));
        }
    }
    builders
}

/// The path itself or, in an artifact of Flux, the folders that are copied there.
fn in_repository(library: &Library, deployer: &Value, path: &str) -> Vec<String> {
    let source = &deployer["spec"]["sourceRef"];
    if source["kind"] != "ExternalArtifact" {
        return vec![path.to_owned()];
    }
    let items = |list: &Value| list.as_array().cloned().unwrap_or_default();
    let artifacts = library
        .of_kind(ARTIFACT_GENERATOR)
        .flat_map(|(_, it)| items(&library.stored(it)["spec"]["artifacts"]));
    let wanted = joined("", path) + "/";
    // As in `from: "@repo/apps/prod/**"` and `to: "@artifact/prod/"`.
    let copied_from = |copy: Value| {
        let [from, to] = [&copy["from"], &copy["to"]].map(|it| Some(it.as_str()?.split_once('/')?.1));
        Some(joined(from?.trim_end_matches('*'), wanted.strip_prefix(to?)?))
    };
    artifacts
        .filter(|it| it["name"] == source["name"])
        .flat_map(|it| items(&it["copy"]))
        .filter_map(copied_from)
        .collect()
}
