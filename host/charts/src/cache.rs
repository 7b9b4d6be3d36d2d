//! Downloads that are kept on disk. A cache that cannot be used only costs time.

use std::fs::{self, File};
use std::hash::{Hash, Hasher};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::SystemTime;

use sha2::{Digest, Sha256};

use crate::archive::MIB;

const MOST_BYTES: u64 = 256 * MIB as u64;
/// What the smallest file takes on a disk.
const BLOCK: u64 = 4096;

pub(crate) struct Cache {
    folder: Option<PathBuf>,
    is_private: OnceLock<bool>,
    limit: u64,
}

impl Cache {
    pub(crate) fn new(folder: Option<PathBuf>) -> Self {
        Self { folder, is_private: OnceLock::new(), limit: MOST_BYTES }
    }

    pub(crate) fn get(&self, key: &impl Hash) -> Option<Vec<u8>> {
        let path = self.folder(false)?.join(file_name(key));
        let bytes = fs::read(&path).ok()?;
        // What is used stays longest.
        _ = File::options().append(true).open(&path).and_then(|file| file.set_modified(SystemTime::now()));
        Some(bytes)
    }

    pub(crate) fn put(&self, key: &impl Hash, bytes: &[u8]) {
        let Some(folder) = self.folder(true) else {
            return;
        };
        let write = || -> io::Result<()> {
            let mut file = tempfile::NamedTempFile::new_in(folder)?;
            file.write_all(bytes)?;
            file.persist(folder.join(file_name(key)))?;
            evict(folder, self.limit)
        };
        _ = write();
    }

    fn folder(&self, creates: bool) -> Option<&Path> {
        let folder = self.folder.as_deref().filter(|folder| creates || folder.is_dir())?;
        self.is_private.get_or_init(|| make_private(folder).is_ok()).then_some(folder)
    }
}

/// It fails for a folder of another user's, who could plant charts in it.
fn make_private(folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    #[cfg(unix)]
    fs::set_permissions(folder, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
    Ok(())
}

/// Deletes the files that were used longest ago, until the rest fit.
fn evict(folder: &Path, limit: u64) -> io::Result<()> {
    let is_ours = |name: &str| name.starts_with(".tmp") || name.ends_with(".cached");
    let entries = fs::read_dir(folder)?.flatten().filter(|it| it.file_name().to_str().is_some_and(is_ours));
    let dated = entries.filter_map(|entry| {
        let metadata = entry.metadata().ok()?;
        Some((metadata.modified().ok()?, metadata.len().max(BLOCK), entry.path()))
    });
    let mut files: Vec<_> = dated.collect();
    files.sort();
    let mut total: u64 = files.iter().map(|(_, size, _)| size).sum();
    for (_, size, path) in files {
        if total <= limit {
            break;
        }
        _ = fs::remove_file(path);
        total -= size;
    }
    Ok(())
}

/// A key may hold a login, which its SHA-256 does not give away. Another compiler may hash a key
/// differently, which only empties the cache.
fn file_name(key: &impl Hash) -> String {
    struct Collect(Sha256);

    impl Hasher for Collect {
        fn write(&mut self, bytes: &[u8]) {
            self.0.update(bytes);
        }

        fn finish(&self) -> u64 {
            self.0.clone().finalize().iter().take(8).fold(0, |sum, byte| sum << 8 | u64::from(*byte))
        }
    }

    let mut hash = Collect(Sha256::new());
    key.hash(&mut hash);
    format!("{:x}.cached", hash.0.finalize())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_was_used_longest_ago_goes_first() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache { limit: 2 * BLOCK, ..Cache::new(Some(folder.path().into())) };
        fs::write(folder.path().join("notes.txt"), "not ours").unwrap();
        for key in ["used", "idle"] {
            cache.put(&key, key.as_bytes());
            let file = File::options().append(true).open(folder.path().join(file_name(&key))).unwrap();
            file.set_modified(SystemTime::UNIX_EPOCH).unwrap();
        }
        assert_eq!(cache.get(&"used").unwrap(), b"used");
        cache.put(&"new", b"new");
        assert_eq!(["used", "idle", "new"].map(|key| cache.get(&key).is_some()), [true, false, true]);
        assert!(folder.path().join("notes.txt").exists());
    }
}
