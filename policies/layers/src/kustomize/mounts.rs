//! All that `kustomize build` reads, as a source for the host to render.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use tagwright_guest::writer::documents;
use tagwright_guest::writer::rendering::{Mount, Source};
use tagwright_guest::{Path, Problem};

use super::library::{MAX_DEPTH, resolve};
use super::{FILE_NAMES, named, patch, remote};
use crate::files::{self, Part};
use crate::manifest;

/// Where a file really is, if something copies it into place.
pub type StoredAt<'a> = &'a dyn Fn(&Path) -> Result<Path, Problem>;

/// The source that builds the kustomization in a folder as it stands.
pub fn source(name: &str, folder: &Path) -> Source {
    amended_source(name, folder, &|_| {}, &|file| Ok(file.clone()))
}

/// The same after a controller has changed that kustomization. `amend` gets null if the folder has none.
///
/// What cannot be read is mounted all the same, so that rendering it says why.
pub fn amended_source(name: &str, folder: &Path, amend: &dyn Fn(&mut Value), stored_at: StoredAt) -> Source {
    let mut walk = Walk { stored_at, ..Walk::new() };
    let mut source = Source::new(name, "kustomize", walk.name(folder));
    let mut level = vec![Visit { folder: folder.clone(), configures: None }];
    for depth in 0..MAX_DEPTH {
        level.retain(|visit| walk.visited.insert(visit.clone()));
        let found = walk.kustomizations(&level);
        for (visit, found) in std::mem::take(&mut level).into_iter().zip(found) {
            level.extend(walk.kustomization(&visit, found, if depth == 0 { amend } else { &|_| {} }));
        }
    }
    walk.plugin_files();
    // Such a kustomization builds only where its controller allows that.
    source.option("load-restrictor", if walk.leaves_folder { "none" } else { "" });
    source.mounts = walk.mounts.into_values().collect();
    source
}

/// A folder that may hold a kustomization.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Visit {
    folder: Path,
    /// Set if its resources configure generators or transformers: the folder that their names start from.
    configures: Option<Path>,
}

/// A kustomization's file and its content, which is null if it cannot be read.
type Found = Option<(Path, Value)>;

struct Walk<'a> {
    stored_at: StoredAt<'a>,
    /// Each repository and revision has a folder among the mounts, named by its position here.
    repositories: Vec<(String, String)>,
    visited: BTreeSet<Visit>,
    /// By name, so a folder comes before the files in it.
    mounts: BTreeMap<String, Mount>,
    /// Files that configure generators and transformers, each with the folder that their names start from.
    plugins: Vec<(Path, Path)>,
    /// Members outside their kustomization's folder. By default kustomize allows only folders there.
    outside: BTreeSet<Path>,
    leaves_folder: bool,
}

impl Walk<'_> {
    fn new() -> Self {
        Self {
            stored_at: &|file| Ok(file.clone()),
            repositories: Vec::new(),
            visited: BTreeSet::new(),
            mounts: BTreeMap::new(),
            plugins: Vec::new(),
            outside: BTreeSet::new(),
            leaves_folder: false,
        }
    }

    fn kustomizations(&self, level: &[Visit]) -> Vec<Found> {
        let tried = level.iter().flat_map(|visit| FILE_NAMES.map(|name| files::child(&visit.folder, name)));
        let tried: Vec<_> = tried.collect();
        if tried.is_empty() {
            return Vec::new();
        }
        let read = documents::read_all(&Vec::from_iter(tried.iter().map(|file| self.stored(file).root())));
        let content = |(file, read): (Path, Result<Option<documents::Node>, Problem>)| {
            Some((file, read.transpose()?.unwrap_or_default().json))
        };
        let mut found = tried.into_iter().zip(read).map(content);
        let first = |_| found.by_ref().take(FILE_NAMES.len()).fold(None, Option::or);
        level.iter().map(first).collect()
    }

    /// Mounts a kustomization and the files that it names, and gives the folders that it names.
    fn kustomization(&mut self, visit: &Visit, found: Found, amend: &dyn Fn(&mut Value)) -> Vec<Visit> {
        let Visit { folder, configures } = visit;
        let exists = found.is_some();
        let (file, stored) = found.unwrap_or_else(|| (files::child(folder, FILE_NAMES[0]), Value::Null));
        let mut json = stored.clone();
        // A kustomization that cannot be read must not be taken for an absent one.
        if !(exists && json.is_null()) {
            amend(&mut json);
        }
        if !exists && json.is_null() {
            // A manifest need not have a telling name.
            self.member_file(folder, configures.as_ref());
            return Vec::new();
        }
        let mut next = Vec::new();
        for (list, configures) in [
            (&["resources", "bases", "components"][..], configures.as_ref()),
            (&["generators", "transformers", "validators"], Some(folder)),
        ] {
            for field in list {
                for item in json.get_mut(field).and_then(Value::as_array_mut).into_iter().flatten() {
                    let member = self.member(folder, item, configures);
                    next.extend(member.map(|folder| Visit { folder, configures: configures.cloned() }));
                }
            }
        }
        self.files(folder, named::by_kustomization(&json));
        if json == stored {
            self.mount(&file);
        } else {
            let name = self.name(&file);
            self.mounts.insert(name.clone(), Mount::Text(name, json.to_string()));
        }
        next
    }

    /// Mounts an item if it is a file, or returns it if it is a folder. A remote base is also rewritten in
    /// `item` as the relative path to its mount.
    fn member(&mut self, folder: &Path, item: &mut Value, configures: Option<&Path>) -> Option<Path> {
        let name = item.as_str()?;
        if name.contains('\n') {
            for plugin in patch::inline(&Part { at: folder.root(), json: json!(name) }, "") {
                self.files(folder, named::by_plugin(&plugin.json));
            }
            return None;
        }
        if let Some(base) = remote::base(name) {
            let up = "../".repeat(self.name(folder).split('/').count());
            *item = json!(up + &self.name(&base));
            return Some(base);
        }
        let path = resolve(folder, name).ok()??;
        if files::under(&path.name, &folder.name).is_none() {
            self.outside.insert(path.clone());
        }
        if !manifest::is_file_name(&path.name) {
            return Some(path);
        }
        self.member_file(&path, configures);
        None
    }

    fn member_file(&mut self, file: &Path, configures: Option<&Path>) {
        self.leaves_folder |= self.outside.contains(file);
        self.plugins.extend(configures.map(|folder| (self.stored(file), folder.clone())));
        self.mount(file);
    }

    fn plugin_files(&mut self) {
        let (stored, folders): (Vec<_>, Vec<_>) = std::mem::take(&mut self.plugins).into_iter().unzip();
        for (plugins, folder) in files::read_whole(&stored).into_iter().zip(folders) {
            for plugin in plugins.unwrap_or_default() {
                self.files(&folder, named::by_plugin(&plugin.json));
            }
        }
    }

    fn files(&mut self, folder: &Path, names: Vec<String>) {
        for file in names.iter().filter_map(|name| resolve(folder, name).ok()?) {
            self.leaves_folder |= files::under(&file.name, &folder.name).is_none();
            self.mount(&file);
        }
    }

    fn mount(&mut self, path: &Path) {
        let (name, stored) = (self.name(path), self.stored(path));
        self.mounts.entry(name.clone()).or_insert(Mount::Stored(name, stored));
    }

    fn stored(&self, path: &Path) -> Path {
        (self.stored_at)(path).unwrap_or_else(|_| path.clone())
    }

    /// A path's name among the mounts.
    fn name(&mut self, path: &Path) -> String {
        let repository = (path.repository.clone(), path.revision.clone());
        let index = self.repositories.iter().position(|known| *known == repository).unwrap_or_else(|| {
            self.repositories.push(repository);
            self.repositories.len() - 1
        });
        if index == 0 { name_of(path) } else { below(&format!("remote-{index}"), path) }
    }
}

/// The name among the mounts of a path in the source's own repository.
pub(super) fn name_of(path: &Path) -> String {
    below("repository", path)
}

fn below(root: &str, path: &Path) -> String {
    if path.name.is_empty() { root.to_owned() } else { format!("{root}/{}", path.name) }
}
