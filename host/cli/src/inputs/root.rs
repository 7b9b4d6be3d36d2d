//! The folder that stands for the repository of an input.

use std::io;
use std::path::{Path, PathBuf};

use tagwright_git::{Checkouts, file_name};

/// The canonical folder that a PATH is, or is in.
pub(super) fn folder_of(path: &Path) -> io::Result<PathBuf> {
    let real = path.canonicalize()?;
    Ok(if real.is_dir() { real } else { real.parent().unwrap_or(&real).to_owned() })
}

/// For a canonical folder: the top of its checkout, else the working directory if that holds it, else itself.
pub(super) fn root_of(folder: &Path) -> io::Result<PathBuf> {
    let here = Path::new(".").canonicalize()?;
    let checkout = folder.ancestors().find(|above| above.join(".git").exists());
    Ok(checkout.unwrap_or(if folder.starts_with(&here) { &here } else { folder }).to_owned())
}

/// Names paths as the engine matches them: from the top of their checkout, or else as files are named.
#[derive(Default)]
pub(super) struct Paths(Checkouts);

impl Paths {
    pub(super) fn of(&mut self, path: &Path) -> io::Result<String> {
        self.0.discover(path);
        match self.0.stored(path) {
            Some(stored) => Ok(stored.name),
            None => Ok(Some(file_name(path)?).filter(|name| name != ".").unwrap_or_default()),
        }
    }
}
