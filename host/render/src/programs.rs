//! Finds the programs, and tells one build of them from another without running it.

use std::ffi::OsStr;
use std::fs::{self, File, Metadata};
use std::io::Read;
use std::path::PathBuf;
use std::time::SystemTime;
use std::{env, fmt};

use tagwright_facts::Answer;

use crate::failure;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Name {
    Helm,
    Kustomize,
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Helm => "helm",
            Self::Kustomize => "kustomize",
        })
    }
}

/// All of it is part of a cache key.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Program {
    pub(crate) name: Name,
    pub(crate) path: PathBuf,
    /// Whether it needs an interpreter.
    pub(crate) is_script: bool,
    /// Where links lead, since stores such as Nix's give every file the same time.
    pub(crate) real: PathBuf,
    size: u64,
    modified: Option<SystemTime>,
}

/// Looks each time, so that a program that is replaced under a running service is noticed.
pub(crate) fn find(name: Name, search_path: &OsStr) -> Answer<Program> {
    // A relative folder could be in a stranger's checkout.
    let folders = env::split_paths(search_path).filter(|folder| folder.is_absolute());
    let mut paths = folders.map(|folder| folder.join(format!("{name}{}", env::consts::EXE_SUFFIX)));
    let found = paths.find_map(|path| {
        let metadata = fs::metadata(&path).ok().filter(is_executable)?;
        let mut start = [0; 2];
        let is_script =
            File::open(&path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && &start == b"#!";
        let (real, size, modified) = (path.canonicalize().ok()?, metadata.len(), metadata.modified().ok());
        Some(Program { name, path, is_script, real, size, modified })
    });
    found.ok_or_else(|| {
        failure::unavailable(
            format!("`{name}` is not on PATH"),
            format!("install `{name}` and put it on PATH"),
        )
    })
}

fn is_executable(metadata: &Metadata) -> bool {
    #[cfg(unix)]
    if std::os::unix::fs::PermissionsExt::mode(&metadata.permissions()) & 0o111 == 0 {
        return false;
    }
    metadata.is_file()
}
