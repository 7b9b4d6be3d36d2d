//! The files of the cases. The build script reads them too, to give each a test of its own.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use walkdir::WalkDir;

/// One `.case` or `.table` file.
pub struct CaseFile {
    /// Its folder and name, separated by `/`.
    pub name: String,
    /// What it holds.
    pub text: String,
}

impl CaseFile {
    /// Whether it holds only with Helm and kustomize.
    pub fn needs_programs(&self) -> bool {
        self.name.starts_with("rendering/")
    }

    /// Whether it may have a source for them, and must hold when they are there.
    pub fn is_for_programs(&self) -> bool {
        let text = self.text.to_lowercase();
        let has_source = ["helm", "chart", "kustomiz"].iter().any(|word| text.contains(word));
        self.needs_programs() || !self.is_table() && has_source && !text.contains("programs: false")
    }

    /// Whether it is a `.table`.
    pub fn is_table(&self) -> bool {
        self.name.ends_with(".table")
    }
}

/// Every file, in the order of their names.
pub fn all() -> Result<Vec<CaseFile>> {
    let root = root();
    let mut files = Vec::new();
    for entry in WalkDir::new(&root).min_depth(2).sort_by_file_name() {
        let path = entry?.into_path();
        let name = path.strip_prefix(&root)?.display().to_string().replace('\\', "/");
        match path.extension().and_then(|extension| extension.to_str()) {
            Some("case" | "table") => files.push(CaseFile { name, text: fs::read_to_string(&path)? }),
            _ => ensure!(path.is_dir(), "{name} would never run: it is neither a .case nor a .table"),
        }
    }
    Ok(files)
}

pub(crate) fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../host/cli/tests/cases")
}
