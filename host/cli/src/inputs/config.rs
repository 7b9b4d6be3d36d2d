//! Finding and reading `tagwright.yaml`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use tagwright::{Config, InputError};
use tagwright_git::file_name;

use super::root::{Paths, root_of};
use super::{BadInputs, Unreadable, read_file};

/// `init` writes the first.
pub(crate) const CONFIG_NAMES: [&str; 2] = ["tagwright.yaml", "tagwright.yml"];

/// The config of a run.
#[derive(Clone)]
pub(crate) struct ConfigFile {
    pub(crate) name: String,
    pub(super) config: Arc<Config>,
    /// Canonical. The globs count from here.
    folder: PathBuf,
    /// The same as inputs are named.
    pub(crate) counted_from: String,
}

impl ConfigFile {
    /// The file of `--config`. Its globs count from its own folder if that holds all of `folders`, and else from
    /// the root.
    pub(super) fn named(file: &Path, folders: &[PathBuf], paths: &mut Paths) -> Result<Self> {
        let unreadable = || format!("--config: cannot read {}", file.display());
        let root = root_of(folders.first().unwrap_or(&Path::new(".").canonicalize()?))?;
        let own = file.canonicalize().ok().and_then(|file| Some(file.parent()?.to_owned()));
        let own = own.filter(|own| own.starts_with(&root) && folders.iter().all(|it| it.starts_with(own)));
        std::fs::metadata(file).with_context(unreadable)?;
        let read = Self::read(file, own.unwrap_or(root), paths)?;
        read.with_context(|| format!("--config: {} is not of `kind: Config`", file.display()))
    }

    /// The nearest file at or above `folders`, up to their root.
    pub(super) fn above(folders: &[PathBuf], paths: &mut Paths) -> Result<Option<Self>> {
        let mut found = Vec::new();
        for folder in folders.iter().collect::<BTreeSet<_>>() {
            let root = root_of(folder)?;
            let mut above = folder.ancestors().take_while(|above| above.starts_with(&root));
            found.push(above.find_map(|above| Self::within(above, paths).transpose()).transpose()?);
        }
        let names: BTreeSet<_> = found.iter().map(|it| it.as_ref().map(|it| &it.name)).collect();
        if names.len() > 1 {
            let names: Vec<_> = names.into_iter().flatten().map(String::as_str).collect();
            bail!(
                "{} holds for only some of the PATHs; run the command for each, or choose one with --config",
                names.join(" or ")
            );
        }
        Ok(found.pop().flatten())
    }

    /// The file that is in the canonical `folder` itself.
    pub(super) fn within(folder: &Path, paths: &mut Paths) -> Result<Option<Self>> {
        let mut found = Vec::new();
        for file in CONFIG_NAMES.map(|name| folder.join(name)).iter().filter(|file| file.is_file()) {
            found.extend(Self::read(file, folder.to_owned(), paths)?);
        }
        if let [one, other] = &found[..] {
            bail!("there are both {} and {}; keep one", one.name, other.name);
        }
        Ok(found.pop())
    }

    /// None: the file holds something else, such as the manifests that deploy tagwright.
    fn read(file: &Path, folder: PathBuf, paths: &mut Paths) -> Result<Option<Self>> {
        let name = if file.is_file() { file_name(file)? } else { file.display().to_string() };
        let text = read_file(file).with_context(|| format!("cannot read {name}"))?;
        let counted_from = paths.of(&folder)?;
        // Without git, files below the working directory are named from there, and no glob would match them.
        ensure!(
            !(Path::new(&counted_from).is_absolute() && Path::new(".").canonicalize()?.starts_with(&folder)),
            "git cannot read the checkout of {name}; run the command in {counted_from}"
        );
        let bad = |error: InputError| BadInputs(vec![Unreadable::of(error, &text)]);
        let config = Config::parse(&name, &text, &counted_from).map_err(bad)?;
        Ok(config.map(|config| Self { name, config: Arc::new(config), folder, counted_from }))
    }

    pub(super) fn excludes(&self, path: &Path) -> bool {
        let Ok(real) = path.canonicalize() else { return false };
        let Ok(below) = real.strip_prefix(&self.folder) else { return false };
        let parts: Vec<_> = below.iter().map(|part| part.to_string_lossy()).collect();
        self.config.excludes(&parts.join("/"))
    }
}
