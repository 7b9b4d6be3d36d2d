//! Having a folder to oneself. The lock is on the folder itself, so it leaves no file and ends with the process.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::{Journal, PREFIX, SUFFIX, folder_of};

pub(super) struct Locked {
    /// None: the system has no locks for folders.
    _folder: Option<File>,
}

/// Every run locks in the same order, so none waits for another in a circle.
pub(super) fn lock_all(folders: &BTreeSet<PathBuf>, journal: &dyn Journal) -> Result<Vec<Locked>> {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
        // Each lock is an open file. If this fails, so does a lock, with the reason.
        let maximum = getrlimit(Resource::Nofile).maximum;
        _ = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum });
    }
    folders.iter().map(|folder| lock(folder, journal)).collect()
}

/// Removes the temporary files that a killed run has left beside these files.
pub(crate) fn sweep<'a>(files: impl Iterator<Item = &'a Path>, journal: &dyn Journal) -> Result<()> {
    let folders: BTreeSet<_> = files.map(folder_of).collect();
    let littered = folders.into_iter().filter(|folder| !temporary_files(folder).is_empty());
    littered
        .filter_map(|folder| folder.canonicalize().ok())
        .try_for_each(|folder| lock(&folder, journal).map(drop))
}

fn lock(folder: &Path, journal: &dyn Journal) -> Result<Locked> {
    let locked = match File::open(folder).and_then(|open| open.lock().map(|()| open)) {
        Ok(open) => open,
        Err(error) if cfg!(windows) || is_unsupported(&error) => return Ok(Locked { _folder: None }),
        Err(error) => return Err(error).with_context(|| format!("cannot lock {}", folder.display())),
    };
    // A run that is alive would hold the lock.
    let stale = temporary_files(folder);
    if !stale.is_empty() {
        journal.withdraw(&stale)?;
        stale.iter().for_each(|file| _ = fs::remove_file(file));
    }
    Ok(Locked { _folder: Some(locked) })
}

/// NFS locks only what is open for writing, which a folder never is.
fn is_unsupported(error: &std::io::Error) -> bool {
    #[cfg(unix)]
    if rustix::io::Errno::from_io_error(error)
        .is_some_and(|it| matches!(it, rustix::io::Errno::BADF | rustix::io::Errno::NOLCK))
    {
        return true;
    }
    error.kind() == ErrorKind::Unsupported
}

fn temporary_files(folder: &Path) -> Vec<PathBuf> {
    let is_ours = |name: &str| name.starts_with(PREFIX) && name.ends_with(SUFFIX);
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries
        .filter(|entry| entry.file_name().to_str().is_some_and(is_ours))
        .map(|entry| entry.path())
        .collect()
}
