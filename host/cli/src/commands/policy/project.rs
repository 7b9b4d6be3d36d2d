//! A folder with `policy.yaml`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use clap::ValueEnum;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tagwright_syntax::settings::Key;
use walkdir::{DirEntry, WalkDir};

use crate::inputs;

pub(super) const MANIFEST: &str = "policy.yaml";
pub(super) const CASES: &str = "cases.yaml";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Project {
    #[serde(skip)]
    pub(super) folder: PathBuf,
    pub(super) name: String,
    pub(super) kind: Kind,
    /// None: its author builds it with another toolchain.
    pub(super) language: Option<Language>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub(super) enum Kind {
    /// Puts an image's tags in order
    Strategy,
    /// Says whether and when a version may ship
    Gate,
    /// Says where a tag belongs
    Writer,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub(super) enum Language {
    Rust,
    Python,
    #[value(alias = "javascript")]
    Js,
}

impl Kind {
    /// Also the name of its world.
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Strategy => "strategy",
            Self::Gate => "gate",
            Self::Writer => "writer",
        }
    }

    /// The setting that chooses a policy of this kind.
    pub(super) fn setting(self) -> &'static str {
        match self {
            Self::Strategy => Key::UpdateStrategy.name(),
            Self::Gate => Key::Gates.name(),
            Self::Writer => "writer",
        }
    }
}

impl Language {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Rust => "rust",
            Self::Python => "python",
            Self::Js => "js",
        }
    }
}

impl Project {
    pub(super) fn open(folder: &Path) -> Result<Self> {
        let file = folder.join(MANIFEST);
        ensure!(file.exists(), "there is no {}; `tagwright policy new NAME` makes a project", file.display());
        let (_, project): (_, Self) = read_documents(&file)?
            .into_iter()
            .next()
            .with_context(|| format!("{} is empty", file.display()))?;
        check_name(&project.name).with_context(|| file.display().to_string())?;
        Ok(Self { folder: folder.to_owned(), ..project })
    }

    /// A file of the project, as the user would name it.
    pub(super) fn file(&self, name: &str) -> PathBuf {
        if self.folder == Path::new(".") { name.into() } else { self.folder.join(name) }
    }

    pub(super) fn component(&self) -> PathBuf {
        self.file(&format!("{}.wasm", self.name))
    }

    /// Whether the component is missing, or no newer than some source file.
    pub(super) fn is_stale(&self) -> bool {
        let modified = |file: &Path| fs::metadata(file).and_then(|about| about.modified()).ok();
        let Some(built) = modified(&self.component()) else { return true };
        let is_source = |entry: &DirEntry| {
            let name = entry.file_name().to_string_lossy();
            !(name.starts_with('.') || name.ends_with(".wasm") || [CASES, "target"].contains(&&*name))
        };
        let mut sources =
            WalkDir::new(&self.folder).min_depth(1).into_iter().filter_entry(is_source).flatten();
        sources.any(|entry| entry.file_type().is_file() && modified(entry.path()) >= Some(built))
    }
}

pub(super) fn check_name(name: &str) -> Result<()> {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    ensure!(
        name.len() <= 64 && name.starts_with(|c: char| c.is_ascii_lowercase()) && name.chars().all(is_plain),
        "cannot name a policy `{name}`: begin with a letter, and use up to 64 lower-case letters, digits and `-`"
    );
    Ok(())
}

/// Each document of a file, after its `FILE:LINE`. Every scalar is text, so `1.10` is not `1.1`.
pub(super) fn read_documents<T: DeserializeOwned>(file: &Path) -> Result<Vec<(String, T)>> {
    let name = file.display();
    let text = inputs::read_file(file).with_context(|| format!("cannot read {name}"))?;
    let parsed = tagwright_yaml::File::parse(&text).map_err(|why| {
        let help = why.help().map(|help| format!("; {help}")).unwrap_or_default();
        anyhow!("{name}:{}: {why}{help}", why.line().unwrap_or(1))
    })?;
    let mut documents = Vec::new();
    for document in parsed.documents() {
        let position = format!("{name}:{}", document.line("", &[]));
        if let Some(root) = document.get("", &[])?.filter(|root| !root.value.is_null()) {
            let value = serde_json::from_value(root.with_source_text()).map_err(|why| {
                match why.to_string().split_once(", expected one of") {
                    Some((cause, _)) => {
                        anyhow!("{position}: {cause}; `tagwright explain policy test` lists what is known")
                    }
                    None => anyhow!("{position}: {why}"),
                }
            })?;
            documents.push((position, value));
        }
    }
    Ok(documents)
}
