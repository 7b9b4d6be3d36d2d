//! Files and names under a repository's root, and never beyond it.

use std::ffi::OsStr;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::{fs, io};

use tagwright_facts::text::{TextError, read_text};
use tagwright_facts::{Answer, Blob, Facts, Failure, File, Need, RepoFile, RepoPath, StoredFile};
use tagwright_syntax::Code;
use tagwright_syntax::glob::{Glob, fixed_prefix};
use tagwright_syntax::repository::normalize_name;
use walkdir::WalkDir;

use crate::contents::{self, Listed, Node, Walkable};
use crate::name::{file_name, is_absence, real_path};

pub(crate) const MAX_FILE_MEBIBYTES: u32 = 32;

/// Answers a need for `path` from the canonical `root`. `stored` is where in git that is.
pub(crate) fn answer(
    need: &Need,
    path: &RepoPath,
    root: &Path,
    stored: Option<&RepoFile>,
    facts: &mut Facts,
) {
    match need {
        Need::File(_) => facts.set_file(path, read(root, &path.name).map(|file| stored_in(file, stored))),
        Need::Contents(_) => facts.set_contents(path, contents(root, &path.name)),
        _ => facts.set_names(path, names(root, &path.name)),
    }
}

fn stored_in(file: File, root: Option<&RepoFile>) -> File {
    let Some((mut stored, name)) = root.cloned().zip(file.resolved.clone()) else { return file };
    stored.name = name;
    file.stored_as(stored)
}

/// The file `name` under the canonical `root`. A folder is no file, so it is absent.
pub(crate) fn read(root: &Path, name: &str) -> Answer<File> {
    let path = resolve(root, name)?;
    Ok(read_resolved(&path, name)?.resolved_to(name_below(root, &path)))
}

pub(crate) fn name_below(root: &Path, path: &Path) -> String {
    let parts: Vec<_> = path.strip_prefix(root).unwrap_or(path).iter().map(OsStr::to_string_lossy).collect();
    parts.join("/")
}

fn read_resolved(path: &Path, name: &str) -> Answer<File> {
    let shown = file_name(path).map_err(|error| broken(name, &error))?;
    let unreadable =
        |why: &str| Failure::lasting(Code::UnreadableValues, format!("cannot read {shown}: {why}"));
    match fs::metadata(path) {
        Ok(found) if found.is_file() => {}
        Ok(found) if found.is_dir() => return Ok(File::absent(shown)),
        Ok(_) => return Err(unreadable("it is not a regular file")),
        Err(error) if is_absence(&error) => return Ok(File::absent(shown)),
        Err(error) => return Err(broken(&shown, &error)),
    }
    match fs::File::open(path).map_err(TextError::Io).and_then(|file| read_text(file, MAX_FILE_MEBIBYTES)) {
        Ok(text) => Ok(File::new(shown, text)),
        Err(TextError::Io(error)) => Err(broken(&shown, &error)),
        Err(error) => Err(unreadable(&error.to_string())),
    }
}

/// The file `name` under the canonical `root`, or every file below that folder.
pub(crate) fn contents(root: &Path, name: &str) -> Answer<Vec<StoredFile>> {
    let read = |Listed { path, resolved }| {
        let (real, mut bytes) = (root.join(&resolved), Vec::new());
        // It may have grown since it was measured.
        let limit = u64::from(MAX_FILE_MEBIBYTES) << 20;
        let shown = fs::File::open(&real)
            .and_then(|file| file.take(limit).read_to_end(&mut bytes))
            .and_then(|_| file_name(&real))
            .map_err(|error| broken(&resolved, &error))?;
        Ok(StoredFile::new(path, shown, resolved, Blob::new(bytes)))
    };
    contents::list(&Root(root), name)?.into_iter().map(read).collect()
}

struct Root<'a>(&'a Path);

impl Walkable for Root<'_> {
    fn resolve(&self, name: &str) -> Answer<String> {
        Ok(name_below(self.0, &resolve(self.0, name)?))
    }

    fn node(&self, resolved: &str) -> Answer<Node> {
        let path = self.0.join(resolved);
        let look = || match fs::symlink_metadata(&path) {
            Ok(found) if found.is_file() => Ok(Node::File { size: found.len() }),
            Ok(found) if found.is_dir() => {
                let entries = fs::read_dir(&path)?.collect::<io::Result<Vec<_>>>()?;
                // A manifest cannot spell a name that is not Unicode.
                let names = entries.iter().filter_map(|entry| entry.file_name().into_string().ok());
                Ok(Node::Folder(names.collect()))
            }
            Err(error) if !is_absence(&error) => Err(error),
            _ => Ok(Node::Absent),
        };
        look().map_err(|error| broken(resolved, &error))
    }
}

/// The sorted names under `root` that match. As in git, wildcards do not descend into symlinks.
pub(crate) fn names(root: &Path, pattern: &str) -> Answer<Vec<String>> {
    let glob = parse_glob(pattern)?;
    let prefix = fixed_prefix(pattern);
    let start = resolve(root, &prefix)?;
    let wild = || pattern.split('/').skip(prefix.split_terminator('/').count());
    let depth = if wild().any(|part| part == "**") { usize::MAX } else { wild().count() };

    let mut names = Vec::new();
    let walk = WalkDir::new(&start).max_depth(depth).into_iter();
    for entry in walk.filter_entry(|entry| entry.depth() == 0 || !is_git(entry.file_name())) {
        let entry = match entry {
            Ok(entry) => entry,
            Err(error) if error.io_error().is_some_and(is_absence) => continue,
            Err(error) => return Err(broken(pattern, &error.into())),
        };
        let below = entry.path().strip_prefix(&start).unwrap_or(entry.path());
        let parts: Option<Vec<_>> = Path::new(&prefix).iter().chain(below).map(OsStr::to_str).collect();
        // A manifest cannot spell a name that is not Unicode.
        let Some(name) = parts.map(|parts| parts.join("/")) else { continue };
        if !name.is_empty() && glob.matches(&name) {
            names.push(if entry.path().is_dir() { name + "/" } else { name });
        }
    }
    names.sort();
    Ok(names)
}

/// Where `name` really is, or would be created.
fn resolve(root: &Path, name: &str) -> Answer<PathBuf> {
    let outside = |why: &str| outside(name, why);
    let inside = normalize_name(name).ok_or_else(|| outside("lies outside the repository"))?;
    let path = real_path(&root.join(&inside)).map_err(|error| match error.raw_os_error() {
        #[cfg(unix)]
        Some(libc::ELOOP) => outside("is a loop of symlinks"),
        _ => broken(name, &error),
    })?;
    match path.strip_prefix(root) {
        Err(_) => Err(outside("leads out of the repository through a symlink")),
        Ok(real) if real.iter().chain(Path::new(&inside)).any(is_git) => Err(outside("lies in .git")),
        Ok(_) => Ok(path),
    }
}

pub(crate) fn parse_glob(pattern: &str) -> Answer<Glob> {
    Glob::new(pattern).map_err(|error| {
        Failure::lasting(Code::InvalidRule, format!("the pattern `{pattern}` is not a glob: {error}"))
    })
}

pub(crate) fn outside(name: &str, why: &str) -> Failure {
    Failure::lasting(Code::OutsideRepository, format!("{name} {why}"))
        .help("keep the file among the repository's own files, where Argo CD can read it")
}

/// In any case, because file systems may ignore it.
pub(crate) fn is_git(part: &OsStr) -> bool {
    part.eq_ignore_ascii_case(".git")
}

fn broken(name: &str, error: &io::Error) -> Failure {
    Failure::new(Code::RepositoryError, format!("cannot read {name}: {error}"))
}
