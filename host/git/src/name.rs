//! One name for each file, however it is reached.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

/// As many as Linux follows.
pub(crate) const MAX_LINKS: usize = 40;

/// What a plan calls the file at `path`, which need not exist: its path with symlinks resolved,
/// relative if it lies under the working directory. Name inputs with this too, so that a file that
/// is both an input and part of a repository is edited once.
///
/// # Errors
///
/// If the path cannot be resolved, or is not Unicode.
pub fn file_name(path: &Path) -> io::Result<String> {
    let real = real_path(path)?;
    let here = Path::new(".").canonicalize()?;
    match real.strip_prefix(here).unwrap_or(&real).to_str() {
        Some("") => Ok(".".into()),
        // A bare `-` is standard input.
        Some("-") => Ok("./-".into()),
        Some(name) => Ok(name.into()),
        None => Err(io::Error::new(ErrorKind::InvalidFilename, "its name is not UTF-8")),
    }
}

/// Like `canonicalize`, but also for what does not exist yet: where a write to `path` would land.
pub(crate) fn real_path(path: &Path) -> io::Result<PathBuf> {
    let mut known = std::path::absolute(path)?;
    let (mut missing, mut links) = (Vec::new(), 0);
    loop {
        let error = match known.canonicalize() {
            Ok(real) => return Ok(missing.iter().rev().fold(real, |path, part| path.join(part))),
            Err(error) if is_absence(&error) && links < MAX_LINKS => error,
            Err(error) => return Err(error),
        };
        let (Some(parent), Some(part)) = (known.parent(), known.file_name()) else { return Err(error) };
        known = if let Ok(target) = known.read_link() {
            links += 1;
            parent.join(target)
        } else {
            missing.push(part.to_owned());
            parent.to_owned()
        };
    }
}

pub(crate) fn is_absence(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}
