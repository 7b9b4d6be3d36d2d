//! Which Applications and Flux Kustomizations deploy a file, by the folders that they name.
//!
//! Unlike [`deployers`], this serves those that are generated, and needs no kustomization among the inputs.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::{deployers, is_kustomization, joined};
use crate::documents::Library;

/// Deployers by the paths of their folders.
pub(crate) struct DeployedFolders<T> {
    deployers: HashMap<String, Vec<T>>,
    /// The folders that have a kustomization, which alone says what is deployed of them.
    built: HashSet<String>,
}

/// Each deployer comes with its file and its manifest.
pub(crate) fn deployed_folders<'a, T: Copy>(
    library: &Library,
    all: impl Iterator<Item = (T, &'a str, Value)>,
) -> DeployedFolders<T> {
    let mut deployers = HashMap::<_, Vec<_>>::new();
    for (deployer, file, manifest) in all {
        // A path counts from the root of the checkout. Outside one, that may be any folder above the deployer.
        let is_stored = library.source(file).is_some_and(|it| it.stored.is_some());
        let own = joined("", &library.path_of(file));
        let above = own.match_indices('/').filter(|_| !is_stored).filter_map(|(at, _)| own.get(..at));
        for start in above.chain([""]) {
            for path in deployers::paths(&manifest) {
                deployers.entry(joined(start, path)).or_default().push(deployer);
            }
        }
    }
    let files = library.source_names().into_iter().filter(|file| is_kustomization(file));
    DeployedFolders { deployers, built: files.map(|file| joined(&library.path_of(&file), "..")).collect() }
}

impl<T> DeployedFolders<T> {
    /// Those that take the file itself, and not through a kustomization.
    pub(crate) fn deployers_of(&self, library: &Library, file: &str) -> Vec<&T> {
        let path = joined("", &library.path_of(file));
        let folders = path.rmatch_indices('/').filter_map(|(at, _)| path.get(..at));
        let own = usize::from(is_kustomization(&path));
        let plain = folders.clone().skip(own).take_while(|folder| !self.built.contains(*folder));
        folders.take(own).chain(plain).filter_map(|folder| self.deployers.get(folder)).flatten().collect()
    }
}
