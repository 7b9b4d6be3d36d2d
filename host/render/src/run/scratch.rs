//! The folder of one render, which only its owner can enter and which goes when it is dropped.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use tagwright_facts::{Answer, Failure};

use crate::failure;

pub(super) struct Scratch {
    /// Canonical, as the programs print it.
    root: PathBuf,
    _guard: tempfile::TempDir,
}

impl Scratch {
    pub(super) fn new(parent: &Path) -> Answer<Self> {
        let create = || {
            let mut builder = tempfile::Builder::new();
            #[cfg(unix)]
            builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
            let guard = builder.prefix("tagwright-render-").tempdir_in(parent)?;
            let scratch = Self { root: guard.path().canonicalize()?, _guard: guard };
            fs::create_dir(scratch.home())?;
            io::Result::Ok(scratch)
        };
        create().map_err(|why| {
            failure::error("make a folder to render in", why)
                .help("set TMPDIR to a folder that can be written")
        })
    }

    pub(super) fn root(&self) -> &Path {
        &self.root
    }

    /// For what the programs write.
    pub(super) fn home(&self) -> PathBuf {
        self.root.join("home")
    }

    fn files(&self) -> PathBuf {
        self.root.join("files")
    }

    /// The path of a folder among the files, which is created if it holds none.
    pub(super) fn folder(&self, name: &str) -> Answer<PathBuf> {
        let path = self.files().join(name);
        fs::create_dir_all(&path).map_err(|why| unwritable(name, &why))?;
        Ok(path)
    }

    /// Only plain files are written, so no name can lead through a link.
    pub(super) fn write(&self, name: &str, bytes: &[u8]) -> Answer<()> {
        let path = self.files().join(name);
        let written = match (fs::write(&path, bytes), path.parent()) {
            (Err(why), Some(parent)) if why.kind() == ErrorKind::NotFound => {
                fs::create_dir_all(parent).and_then(|()| fs::write(&path, bytes))
            }
            (written, _) => written,
        };
        written.map_err(|why| unwritable(name, &why))
    }

    /// A text without this folder's path.
    pub(super) fn hide(&self, text: &str) -> String {
        let [files, root] = [&self.files(), &self.root].map(|path| path.display().to_string());
        text.replace(&format!("{files}/"), "").replace(&files, ".").replace(&root, "..")
    }
}

fn unwritable(name: &str, why: &io::Error) -> Failure {
    use ErrorKind::{AlreadyExists, InvalidFilename, IsADirectory, NotADirectory};
    match why.kind() {
        AlreadyExists | IsADirectory | NotADirectory => {
            failure::broken(format!("{name} is both a file and a folder"))
        }
        InvalidFilename => failure::broken(format!("{name} is too long a name")),
        _ => failure::error("write the files to render", why),
    }
}
