//! The manifests and text files in a folder.

use std::collections::{BTreeSet, HashSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf, absolute};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use ignore::{DirEntry, Error, WalkBuilder};
use tagwright::Input;
use tagwright_git::{file_name, tracked_though_ignored};

use super::config::ConfigFile;

pub(super) struct Walked {
    /// The names of the manifests, sorted by path.
    pub(super) files: Vec<String>,
    /// The manifests and folders that a pattern matched.
    pub(super) excluded: Vec<PathBuf>,
}

/// `.gitignore` holds as it does for git, so not for a file that is tracked.
pub(super) fn files_in(folder: &Path, exclude: &[String], config: Option<ConfigFile>) -> Result<Walked> {
    let patterns = Arc::new(Excluded::new(folder, exclude, config)?);
    let is_in_checkout = folder.canonicalize()?.ancestors().any(|above| above.join(".git").exists());
    let mut paths = BTreeSet::new();

    // Entering each real folder once ends loops, and keeps a web of symlinks cheap.
    let entered = Mutex::new(HashSet::from([folder.canonicalize()?]));
    let is_kept = |path: &PathBuf| is_input(folder, path) && path.is_file() && !patterns.take(path, false);
    let (excluded, top) = (Arc::clone(&patterns), folder.to_owned());
    let is_wanted = move |entry: &DirEntry| {
        let (path, is_folder) = (entry.path(), entry.file_type().is_some_and(|kind| kind.is_dir()));
        if !is_folder {
            return is_input(&top, path) && !excluded.take(path, false);
        }
        let real = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        entry.file_name() != ".git"
            && !excluded.take(path, true)
            && entered.lock().is_ok_and(|mut it| it.insert(real))
    };
    // A user's own ignore files are not read, so that every machine finds the same.
    let walk = WalkBuilder::new(folder)
        .standard_filters(false)
        .git_ignore(true)
        .require_git(is_in_checkout)
        .parents(is_in_checkout)
        .follow_links(true)
        .sort_by_file_name(OsStr::cmp)
        .filter_entry(is_wanted)
        .build();
    for entry in walk {
        match entry {
            Ok(entry) if entry.file_type().is_some_and(|kind| kind.is_file()) => {
                _ = paths.insert(entry.into_path())
            }
            Ok(entry) if entry.depth() == 0 && is_in_checkout || entry.path().join(".git").exists() => {
                let tracked =
                    tracked_though_ignored(entry.path()).into_iter().map(|name| entry.path().join(name));
                paths.extend(tracked.filter(is_kept));
            }
            Ok(_) => {}
            Err(error) if hides_nothing(&error) => {}
            Err(error) => return Err(error).with_context(|| format!("cannot read {}", folder.display())),
        }
    }
    let name = |path: &PathBuf| file_name(path).with_context(|| format!("cannot read {}", path.display()));
    let excluded = patterns.taken.lock().map(|taken| taken.clone()).unwrap_or_default();
    Ok(Walked { files: paths.iter().map(name).collect::<Result<_>>()?, excluded })
}

/// The config, and the patterns of `--exclude`. One of those with a `/` may start at the folder, the working directory or the root.
struct Excluded {
    folder: PathBuf,
    /// The folder from itself, from the working directory and from the root.
    spellings: Vec<PathBuf>,
    patterns: Gitignore,
    config: Option<ConfigFile>,
    taken: Mutex<Vec<PathBuf>>,
}

impl Excluded {
    fn new(folder: &Path, lines: &[String], config: Option<ConfigFile>) -> Result<Self> {
        let mut patterns = GitignoreBuilder::new(".");
        for line in lines {
            let line = line.strip_prefix('.').filter(|rest| rest.starts_with('/')).unwrap_or(line);
            patterns.add_line(None, line).context("--exclude")?;
        }
        let whole = absolute(folder)?;
        let from_here = whole.strip_prefix(absolute(".")?).unwrap_or(folder).to_owned();
        let spellings = vec![PathBuf::new(), from_here, whole.strip_prefix("/").unwrap_or(&whole).to_owned()];
        Ok(Self {
            spellings,
            folder: folder.to_owned(),
            patterns: patterns.build().context("--exclude")?,
            config,
            taken: Mutex::default(),
        })
    }

    /// Whether a path is excluded, which is then remembered.
    fn take(&self, path: &Path, is_folder: bool) -> bool {
        let is_excluded =
            self.has(path, is_folder) || self.config.as_ref().is_some_and(|it| it.excludes(path));
        if is_excluded && let Ok(mut taken) = self.taken.lock() {
            taken.push(path.to_owned());
        }
        is_excluded
    }

    fn has(&self, path: &Path, is_folder: bool) -> bool {
        let Ok(inner) = path.strip_prefix(&self.folder) else { return false };
        let matches = |(depth, below): (usize, &Path)| {
            let is_ignored = |path: &Path| self.patterns.matched(path, is_folder || depth > 0).is_ignore();
            !below.as_os_str().is_empty()
                && self.spellings.iter().any(|folder| is_ignored(&folder.join(below)))
        };
        !self.patterns.is_empty() && inner.ancestors().enumerate().any(matches)
    }
}

/// The comments in other people's libraries are about their own upkeep.
fn is_input(folder: &Path, path: &Path) -> bool {
    let is_vendored = |inner: &Path| inner.iter().any(|part| part == "vendor" || part == "node_modules");
    is_manifest(path)
        || Input::is_text_name(&path.to_string_lossy()) && !path.strip_prefix(folder).is_ok_and(is_vendored)
}

fn is_manifest(path: &Path) -> bool {
    let is_known =
        |extension: &OsStr| ["yaml", "yml", "json"].iter().any(|e| extension.eq_ignore_ascii_case(e));
    path.extension().is_some_and(is_known) || path.ends_with("Kustomization")
}

/// A loop, a link that leads nowhere, or a line of `.gitignore` that is no pattern, which git skips too.
fn hides_nothing(error: &Error) -> bool {
    match error {
        Error::Loop { .. } | Error::Glob { .. } => true,
        Error::Partial(errors) => errors.iter().all(hides_nothing),
        Error::WithPath { path, err } => path.is_symlink() && !path.exists() || hides_nothing(err),
        Error::WithDepth { err, .. } | Error::WithLineNumber { err, .. } => hides_nothing(err),
        _ => false,
    }
}
