//! A repository that is known only as a list of paths, each from its root.

use std::collections::BTreeSet;

use tagwright::{Answer, Blob, Code, Failure, StoredFile};
use tagwright_syntax::glob::Glob;
use tagwright_syntax::repository::normalize_name;

/// Between a repository and a path, in a file's name. No normalised path holds it.
const SEPARATOR: &str = "//";

/// A path stands for a folder at each `/`, so this bounds the work that one can cause.
const MAX_PATH_BYTES: usize = 1024;

/// Where a changed file belongs, in the caller's own spelling.
#[derive(Clone)]
pub(crate) struct Origin {
    pub(crate) url: String,
    /// None: the files stand for every revision.
    pub(crate) branch: Option<String>,
}

/// What a plan calls a file.
pub(crate) fn file_name(repository: &str, path: &str) -> String {
    format!("{repository}{SEPARATOR}{path}")
}

/// The repository and the path in such a name.
pub(crate) fn split_name(name: &str) -> Option<(&str, &str)> {
    name.rsplit_once(SEPARATOR)
}

/// Says how to write a file's path, unless it is written so.
pub(crate) fn check_path(path: &str) -> Result<(), String> {
    if (1..=MAX_PATH_BYTES).contains(&path.len()) && normalize_name(path).is_some_and(|it| it == path) {
        return Ok(());
    }
    Err(format!(
        "write `{path:.200}` from the repository's root and in at most {MAX_PATH_BYTES} bytes, as \
         `charts/api/values.yaml`"
    ))
}

/// The rest of `path`, if it is `folder` or lies below it. The root is the empty folder.
pub(crate) fn below<'a>(folder: &str, path: &'a str) -> Option<&'a str> {
    let rest = path.strip_prefix(folder)?;
    if folder.is_empty() || rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
}

/// One file of the contents of `folder`.
pub(crate) fn stored(repository: &str, folder: &str, path: &str, content: Blob) -> StoredFile {
    let rest = below(folder, path).unwrap_or_default();
    StoredFile::new(rest.to_owned(), file_name(repository, path), path.to_owned(), content)
}

/// The files that match, and the folders on the way to any file that do.
pub(crate) fn matching<'a>(pattern: &str, paths: impl Iterator<Item = &'a str>) -> Answer<Vec<String>> {
    let glob = Glob::new(pattern).map_err(|error| {
        Failure::lasting(Code::InvalidRule, format!("the pattern `{pattern}` is not a glob: {error}"))
    })?;
    let with_folders =
        |path: &'a str| path.match_indices('/').filter_map(move |(end, _)| path.get(..=end)).chain([path]);
    let names: BTreeSet<_> = paths.flat_map(with_folders).collect();
    Ok(names.into_iter().filter(|name| glob.matches(name.trim_end_matches('/'))).map(str::to_owned).collect())
}
