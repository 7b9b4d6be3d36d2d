//! Where a repository's root is, for inputs that are in no git checkout.

use std::collections::HashSet;
use std::path::Path;

/// The folders that hold inputs.
pub(super) struct Roots<'a> {
    folders: HashSet<&'a Path>,
    /// The deepest that holds them all.
    top: &'a Path,
}

impl<'a> Roots<'a> {
    pub(super) fn of(files: impl Iterator<Item = &'a str> + Clone) -> Self {
        let files = files.map(Path::new);
        let folders = files.clone().flat_map(|file| file.ancestors().skip(1)).collect();
        let holds_all = |folder: &&Path| files.clone().all(|file| file.starts_with(folder));
        let first = if files.clone().all(Path::is_absolute) { files.clone().next() } else { None };
        let top = first.and_then(|first| first.ancestors().skip(1).find(holds_all));
        Self { folders, top: top.unwrap_or(Path::new("")) }
    }

    /// The folder that a file means by a path from the root, which is the nearest folder above it where
    /// that path holds inputs. Folders above the working directory, or above all inputs, do not count.
    pub(super) fn folder(&self, file: &str, path: &str) -> Option<String> {
        let roots = Path::new(file).ancestors().skip(1).filter(|root| root.starts_with(self.top));
        let mut meant = roots.chain([self.top]).map(|root| root.join(path));
        meant.find(|folder| self.folders.contains(folder.as_path()))?.to_str().map(str::to_owned)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_root_is_the_nearest_folder_that_has_the_path() {
        for (files, path, want) in [
            (["w/clusters/dev/flux.yaml", "w/apps/a.yaml"], "clusters/dev", Some("w/clusters/dev")),
            (["flux.yaml", "prod/dev/a.yaml"], "dev", None),
            (["/home/dev/w/flux.yaml", "/home/dev/w/prod/a.yaml"], "dev", None),
            (["/home/dev/w/flux.yaml", "/home/dev/w/prod/a.yaml"], "prod", Some("/home/dev/w/prod")),
            (["-", "apps/a.yaml"], "apps", Some("apps")),
        ] {
            assert_eq!(Roots::of(files.into_iter()).folder(files[0], path).as_deref(), want, "{files:?}");
        }
    }
}
