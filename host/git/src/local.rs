//! The files beside a run's inputs, whether or not they are in a checkout of anything.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use tagwright_facts::{Facts, Need, Provider, RepoFile, RepoPath};

use crate::folder;
use crate::worktree::Worktree;

/// No git URL starts so.
const SCHEME: &str = "folder:";

/// Serves folders under names of its own, for [`Input::kept_at`](tagwright::Input::kept_at).
#[derive(Debug, Default)]
pub struct LocalFolders {
    /// Each is canonical, and has where in git it is once that was needed.
    roots: Vec<(PathBuf, OnceLock<Option<RepoFile>>)>,
}

impl LocalFolders {
    /// Serves a folder with all below it.
    ///
    /// # Errors
    ///
    /// If it does not exist.
    pub fn add(&mut self, folder: &Path) -> io::Result<()> {
        self.roots.push((folder.canonicalize()?, OnceLock::new()));
        Ok(())
    }

    /// The name under which a file is served. None: it is in none of the folders.
    pub fn path_of(&self, file: &Path) -> Option<RepoPath> {
        let file = file.canonicalize().ok()?;
        let (index, (root, _)) =
            self.roots.iter().enumerate().find(|(_, (root, _))| file.starts_with(root))?;
        Some(RepoPath::new(format!("{SCHEME}{index}"), "", folder::name_below(root, &file)))
    }
}

impl Provider for LocalFolders {
    fn fetch(&self, needs: &[Need], facts: &mut Facts) {
        for need in needs {
            let root =
                |path: &RepoPath| self.roots.get(path.url.strip_prefix(SCHEME)?.parse::<usize>().ok()?);
            if let Some((path, (root, stored))) = need.repo_path().and_then(|path| Some((path, root(path)?)))
            {
                let stored = stored
                    .get_or_init(|| Some(Worktree::open(root).filter(|git| git.root == *root)?.stored(None)));
                folder::answer(need, path, root, stored.as_ref(), facts);
            }
        }
    }
}
