//! Replacing files: all of them or none, and each one whole.

mod folder;

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use tempfile::TempPath;

use self::folder::Locked;
pub(crate) use self::folder::sweep;

/// Of the names of temporary files.
const PREFIX: &str = ".tagwright-";
const SUFFIX: &str = ".tmp";

/// A file's next text. The name has its symlinks resolved, so replacing the file keeps them.
#[derive(Clone, Copy)]
pub(crate) struct Change<'a> {
    pub(crate) name: &'a str,
    /// As it was read. None: it did not exist.
    pub(crate) old: Option<&'a str>,
    pub(crate) new: &'a str,
}

/// Is told which temporary file will replace which, so that it can tell later whether that happened.
pub(crate) trait Journal {
    /// By the names of the files that they replace.
    fn intend(&self, staged: &HashMap<&str, &Path>) -> Result<()>;

    /// These will replace nothing.
    fn withdraw(&self, staged: &[PathBuf]) -> Result<()>;
}

/// Makes the changes, unless a file is no longer as it was read or cannot be written.
pub(crate) fn commit(changes: &[Change], journal: &dyn Journal) -> Result<()> {
    if changes.is_empty() {
        return Ok(());
    }
    let mut folders = NewFolders::default();
    let mut begin = || {
        let locks = lock_folders(changes, &mut folders, journal)?;
        let staged = prepare(changes)?;
        journal
            .intend(&changes.iter().zip(&staged).map(|(change, file)| (change.name, &**file)).collect())?;
        anyhow::Ok((locks, staged))
    };
    let (_locks, staged) = begin().context("nothing was written")?;
    let paths: Vec<_> = staged.iter().map(|file| file.to_path_buf()).collect();
    replace(changes, staged).inspect_err(|_| _ = journal.withdraw(&paths))
}

/// Keeps other runs from changing the files between the check and the last rename.
fn lock_folders(changes: &[Change], new: &mut NewFolders, journal: &dyn Journal) -> Result<Vec<Locked>> {
    let mut folders = BTreeSet::new();
    for change in changes {
        let folder = folder_of(Path::new(change.name));
        let real = new.create(folder).and_then(|()| folder.canonicalize());
        folders.insert(real.with_context(|| format!("cannot write {}", change.name))?);
    }
    folder::lock_all(&folders, journal)
}

/// The slow work, and all that is likely to fail, comes before the check, so that an editor has little
/// time between the check and the last rename.
fn prepare(changes: &[Change]) -> Result<Vec<TempPath>> {
    let mut staged = Vec::new();
    for change in changes {
        let file = stage(Path::new(change.name), change.new);
        staged.push(file.with_context(|| format!("cannot write {}", change.name))?);
    }
    for change in changes {
        if !is_as_read(change).with_context(|| format!("cannot read {} again", change.name))? {
            bail!("{} changed since it was read; run the command again", change.name);
        }
    }
    Ok(staged)
}

fn replace(changes: &[Change], staged: Vec<TempPath>) -> Result<()> {
    for (done, (change, file)) in changes.iter().zip(staged).enumerate() {
        let renamed = if change.old.is_some() {
            file.persist(change.name)
        } else {
            file.persist_noclobber(change.name)
        };
        if let Err(failed) = renamed {
            let stuck: Vec<_> =
                changes.iter().take(done).filter(|c| undo(c).is_err()).map(|c| c.name).collect();
            let outcome = match stuck.as_slice() {
                [] => "nothing was written".to_owned(),
                _ => format!("only {} changed, and could not be put back", stuck.join(", ")),
            };
            return Err(failed.error).context(format!("cannot replace {}", change.name)).context(outcome);
        }
    }
    Ok(())
}

fn undo(change: &Change) -> io::Result<()> {
    match change.old {
        Some(old) => Ok(stage(Path::new(change.name), old)?.persist(change.name)?),
        None => fs::remove_file(change.name),
    }
}

fn is_as_read(change: &Change) -> io::Result<bool> {
    let now = match fs::read(change.name) {
        Ok(bytes) => Some(bytes),
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        Err(error) => return Err(error),
    };
    // A name that now resolves to another has become a symlink, which may lead anywhere.
    let is_same_file = tagwright_git::file_name(Path::new(change.name))? == change.name;
    Ok(is_same_file && now.as_deref() == change.old.map(str::as_bytes))
}

/// Puts `text` on disk beside `path`, with its owner, permissions and extended attributes.
fn stage(path: &Path, text: &str) -> io::Result<TempPath> {
    let original = fs::metadata(path).ok();
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    if original.is_none() {
        // The umask then applies, as for any new file.
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    }
    let mut file = builder.prefix(PREFIX).suffix(SUFFIX).tempfile_in(folder_of(path).canonicalize()?)?;
    file.write_all(text.as_bytes())?;
    if let Some(original) = original {
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            // Only root may give a file away; others keep the group if they are in it.
            _ = fchown(&file, Some(original.uid()), Some(original.gid()))
                .or_else(|_| fchown(&file, None, Some(original.gid())));
            copy_attributes(path, file.path());
        }
        file.as_file().set_permissions(original.permissions())?;
    }
    file.as_file().sync_all()?;
    Ok(file.into_temp_path())
}

/// An access control list is one of them. Those that a file system lacks, or only root may set, are left out.
#[cfg(unix)]
fn copy_attributes(from: &Path, to: &Path) {
    // The folder's default list applies to a new file, but not to the one that it replaces.
    _ = xattr::remove(to, "system.posix_acl_access");
    for name in xattr::list(from).into_iter().flatten() {
        if let Ok(Some(value)) = xattr::get(from, &name) {
            _ = xattr::set(to, name, &value);
        }
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Folders made for new files. Those that stay empty are removed again.
#[derive(Default)]
struct NewFolders(Vec<PathBuf>);

impl NewFolders {
    fn create(&mut self, folder: &Path) -> io::Result<()> {
        let missing: Vec<_> =
            folder.ancestors().take_while(|f| !f.as_os_str().is_empty() && !f.exists()).collect();
        for folder in missing.into_iter().rev() {
            fs::create_dir(folder)?;
            self.0.push(folder.to_owned());
        }
        Ok(())
    }
}

impl Drop for NewFolders {
    fn drop(&mut self) {
        self.0.iter().rev().for_each(|folder| _ = fs::remove_dir(folder));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `old.yaml`, which holds "1", and two names that are free.
    fn folder() -> (tempfile::TempDir, [String; 3]) {
        let root = tempfile::tempdir().unwrap();
        fs::write(root.path().join("old.yaml"), "1").unwrap();
        let name = |name| tagwright_git::file_name(&root.path().join(name)).unwrap();
        let names = ["old.yaml", "new/deep/a.yaml", "last.yaml"].map(name);
        (root, names)
    }

    struct Unrecorded;

    impl Journal for Unrecorded {
        fn intend(&self, _: &HashMap<&str, &Path>) -> Result<()> {
            Ok(())
        }

        fn withdraw(&self, _: &[PathBuf]) -> Result<()> {
            Ok(())
        }
    }

    fn changes(names: &[String; 3]) -> [Change<'_>; 3] {
        [(0, Some("1")), (1, None), (2, None)].map(|(at, old)| Change { name: &names[at], old, new: "2" })
    }

    fn assert_only_the_intruder_wrote(root: &Path, error: &anyhow::Error) {
        assert_eq!(error.to_string(), "nothing was written");
        assert_eq!(fs::read_dir(root).unwrap().count(), 2);
        assert_eq!(fs::read_to_string(root.join("old.yaml")).unwrap(), "1");
        assert_eq!(fs::read_to_string(root.join("last.yaml")).unwrap(), "intruder");
    }

    #[test]
    fn files_and_their_folders_are_created() {
        let (_root, names) = folder();
        commit(&changes(&names), &Unrecorded).unwrap();
        assert_eq!(names.map(|name| fs::read_to_string(name).unwrap()), ["2", "2", "2"]);
    }

    #[test]
    fn a_file_that_appeared_stops_all() {
        let (root, names) = folder();
        fs::write(&names[2], "intruder").unwrap();
        assert_only_the_intruder_wrote(root.path(), &commit(&changes(&names), &Unrecorded).unwrap_err());
    }

    #[test]
    fn a_failed_rename_undoes_those_before_it() {
        let (root, names) = folder();
        let (changes, mut folders) = (changes(&names), NewFolders::default());
        lock_folders(&changes, &mut folders, &Unrecorded).unwrap();
        let staged = prepare(&changes).unwrap();
        fs::write(&names[2], "intruder").unwrap();
        let error = replace(&changes, staged).unwrap_err();
        drop(folders);
        assert_only_the_intruder_wrote(root.path(), &error);
    }
}
