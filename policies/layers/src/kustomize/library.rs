//! Reading kustomizations and all that they name.

use std::collections::BTreeMap;
use std::rc::Rc;

use tagwright_guest::{Path, Problem};

use super::{ChartValues, Given, HelmChart, charts, late, patch, remote};
use crate::files::{self, Part};
use crate::manifest;

/// What a kustomization's file may be called.
pub const FILE_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

/// Each level of bases costs one round of reading.
pub(super) const MAX_DEPTH: usize = 16;

/// Kustomizations and manifests, by the names under which kustomize finds them.
#[derive(Debug, Default)]
pub struct Library {
    kustomizations: BTreeMap<Path, Result<Option<Part>, Problem>>,
    manifests: BTreeMap<Path, Result<Vec<Rc<Part>>, Problem>>,
}

impl Library {
    /// Reads the kustomizations in these folders, level by level, and then their manifests and
    /// patches. `stored_at` says where a file really is, if something copies it into place.
    pub fn load(
        folders: &[Path],
        extra_files: &[Path],
        stored_at: &dyn Fn(&Path) -> Result<Path, Problem>,
    ) -> Result<Self, Problem> {
        let mut library = Self::default();
        let (mut level, mut manifests) = (folders.to_vec(), extra_files.to_vec());
        for _ in 0..MAX_DEPTH {
            let names =
                level.iter().flat_map(|folder| FILE_NAMES.map(|name| stored_at(&files::child(folder, name))));
            let mut read = files::read_first(&names.collect::<Result<Vec<_>, _>>()?).into_iter();
            let mut next = Vec::new();
            for folder in level {
                let tried: Vec<_> = read.by_ref().take(FILE_NAMES.len()).collect();
                let found = tried.into_iter().find_map(Result::transpose).transpose();
                match &found {
                    Ok(Some(kustomization)) => {
                        let named = |name: String| resolve(&folder, &name).ok().flatten();
                        for path in members(kustomization)
                            .into_iter()
                            .chain(components(kustomization))
                            .chain(late::folder_names(kustomization))
                            .filter_map(named)
                        {
                            if manifest::is_file_name(&path.name) {
                                manifests.push(path)
                            } else {
                                next.push(path)
                            }
                        }
                        manifests.extend(patch_files(kustomization).into_iter().filter_map(named));
                        manifests.extend(late::file_names(kustomization).into_iter().filter_map(named));
                        manifests.extend(values_files(kustomization, &folder));
                    }
                    // A manifest need not have a telling name.
                    Ok(None) if !folders.contains(&folder) => manifests.push(folder.clone()),
                    _ => {}
                }
                library.kustomizations.insert(folder, found);
            }
            level = Vec::new();
            for folder in next {
                if !library.kustomizations.contains_key(&folder) && !level.contains(&folder) {
                    level.push(folder);
                }
            }
        }
        library.read_manifests(manifests, stored_at)?;
        library.read_manifests(library.transformers_patch_files(), stored_at)?;
        Ok(library)
    }

    fn read_manifests(
        &mut self,
        paths: Vec<Path>,
        stored_at: &dyn Fn(&Path) -> Result<Path, Problem>,
    ) -> Result<(), Problem> {
        let stored = paths.iter().map(stored_at).collect::<Result<Vec<_>, _>>()?;
        for (path, documents) in paths.into_iter().zip(files::read_whole(&stored)) {
            let shared = |documents| manifest::resources(documents).into_iter().map(Rc::new).collect();
            self.manifests.insert(path, documents.map(shared));
        }
        Ok(())
    }

    fn transformers_patch_files(&self) -> Vec<Path> {
        let of_kustomization = |(folder, kustomization): (&Path, &Part)| {
            let patches = late::transformers(kustomization, folder, self).into_iter().filter(late::is_patch);
            patches.filter_map(|it| resolve(folder, patch::file_name(&it)).ok()?).collect::<Vec<_>>()
        };
        self.readable().flat_map(of_kustomization).collect()
    }

    fn readable(&self) -> impl Iterator<Item = (&Path, &Part)> {
        self.kustomizations
            .iter()
            .filter_map(|(folder, found)| Some((folder, found.as_ref().ok()?.as_ref()?)))
    }

    /// The kustomization in a folder. None: there is none.
    pub fn kustomization(&self, folder: &Path) -> Result<Option<&Part>, Problem> {
        self.kustomizations
            .get(folder)
            .map_or(Ok(None), |found| found.as_ref().map(Option::as_ref).map_err(Clone::clone))
    }

    /// The items of `helmCharts` in the kustomization of a folder.
    pub(super) fn charts(&self, folder: &Path) -> Vec<HelmChart> {
        let items =
            self.kustomization(folder).ok().flatten().into_iter().flat_map(|it| it.items("/helmCharts"));
        items.enumerate().map(|(index, item)| HelmChart { folder: folder.clone(), index, item }).collect()
    }

    /// Those in some folders that take values from a file.
    pub fn charts_reading(&self, file: &Path, folders: &[Path]) -> Vec<ChartValues> {
        let folders = self.kustomizations.keys().filter(|folder| folders.contains(folder));
        folders
            .flat_map(|folder| self.charts(folder))
            .filter_map(|chart| ChartValues::around(file, chart))
            .collect()
    }

    pub(super) fn manifests(&self, file: &Path) -> Result<&[Rc<Part>], Problem> {
        self.manifests.get(file).map_or(Ok(&[]), |found| found.as_deref().map_err(Clone::clone))
    }
}

/// Where a name in a kustomization leads. None: it is empty or remote.
pub(super) fn resolve(folder: &Path, name: &str) -> Result<Option<Path>, Problem> {
    (!remote::is_remote(name) && !name.is_empty()).then(|| files::join(folder, name)).transpose()
}

pub(super) fn members(kustomization: &Part) -> Vec<String> {
    [texts(kustomization, "/resources"), texts(kustomization, "/bases")].concat()
}

pub(super) fn components(kustomization: &Part) -> Vec<String> {
    texts(kustomization, "/components")
}

fn patch_files(kustomization: &Part) -> Vec<String> {
    let declared = patch::LISTS.iter().flat_map(|list| kustomization.items(list));
    declared.map(|declared| patch::file_name(&declared).to_owned()).collect()
}

fn values_files(kustomization: &Part, folder: &Path) -> Vec<Path> {
    let given = kustomization.items("/helmCharts").flat_map(|chart| charts::given_values(&chart, folder));
    given.filter_map(|given| if let Given::File(file) = given { Some(file) } else { None }).collect()
}

fn texts(part: &Part, pointer: &str) -> Vec<String> {
    part.items(pointer).map(|item| item.text("").to_owned()).collect()
}
