//! From the PATHs of a command to parsed inputs.

mod config;
mod folder;
mod root;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::io::Read;
use std::path::{Path, PathBuf, absolute};
use std::sync::Arc;
use std::{fmt, fs, io, mem};

use anyhow::{Context, Result};
use clap::Args;
use rayon::prelude::*;
use tagwright::{Input, InputError, Options};
use tagwright_facts::text::{TextError, read_text};
use tagwright_git::{LocalFolders, file_name};

pub(crate) use self::config::{CONFIG_NAMES, ConfigFile};
use self::folder::files_in;
use self::root::{Paths, folder_of, root_of};

/// The name of standard input.
pub(crate) const STDIN: &str = "-";

/// What Flux's setter comments hold.
const SETTER: &str = "$imagepolicy";
const MAX_MEBIBYTES: u32 = 512;
/// So many are read on every core.
const MANY_FILES: usize = 64;

#[derive(Args)]
pub(crate) struct InputFlags {
    /// YAML, JSON or marked text files, folders, or `-` for standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Leave out what matches in folders, written as a line of .gitignore; may be repeated
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<String>,
    /// The repository's rules [default: the nearest tagwright.yaml at or above PATH]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

impl InputFlags {
    pub(crate) fn of(path: PathBuf) -> Self {
        Self { paths: vec![path], exclude: Vec::new(), config: None }
    }
}

#[derive(Default)]
pub(crate) struct Inputs {
    parsed: Vec<Input>,
    /// The text of each input, by name.
    pub(crate) texts: BTreeMap<String, Arc<str>>,
    /// The names of inputs that cannot be replaced, such as the `/dev/fd/63` of `<(…)`.
    pub(crate) pipes: Vec<String>,
    /// Files in folders that do not parse, and are none of our business.
    pub(crate) passed_over: Vec<Unreadable>,
    /// Serves the files beside the inputs.
    pub(crate) folders: LocalFolders,
    pub(crate) config: Option<ConfigFile>,
    /// The configs of folders further down. A run without their rules must not discover anything there.
    pub(crate) other_configs: Vec<String>,
    /// As in [`Options::excluded`].
    excluded: Vec<String>,
}

/// Why an input cannot be used.
#[derive(Debug)]
pub(crate) struct Unreadable {
    pub(crate) file: String,
    pub(crate) line: Option<usize>,
    pub(crate) message: String,
    pub(crate) help: Option<String>,
    pub(crate) source_line: Option<String>,
    /// Whether it was read, and holds no setting.
    is_foreign: bool,
    /// Whether the report names it: it may be a manifest that a rule elsewhere is for, or it marks versions.
    pub(crate) may_matter: bool,
}

impl Unreadable {
    fn of(InputError { file, line, message, help, .. }: InputError, text: &str) -> Self {
        let source_line = line.and_then(|line| text.lines().nth(line.checked_sub(1)?)).map(str::to_owned);
        Self {
            file,
            line,
            message,
            help,
            source_line,
            is_foreign: !mentions_settings(text.as_bytes()),
            may_matter: false,
        }
    }
}

/// Every input that cannot be used, so that one run names them all.
#[derive(Debug)]
pub(crate) struct BadInputs(pub(crate) Vec<Unreadable>);

impl fmt::Display for BadInputs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|bad| writeln!(f, "{}: {}", bad.file, bad.message))
    }
}

impl std::error::Error for BadInputs {}

/// Reads each real file once, in the order given, and folders in the order of their names.
pub(crate) fn read(InputFlags { paths, exclude, config }: &InputFlags) -> Result<Inputs> {
    let (mut inputs, mut found, mut asked_for) = (Inputs::default(), Vec::new(), HashSet::new());
    let stored = paths.iter().filter(|path| *path != Path::new(STDIN) && (path.is_dir() || path.is_file()));
    let folders = stored.map(|path| folder_of(path)).collect::<io::Result<Vec<_>>>()?;
    for root in folders.iter().map(|folder| root_of(folder)).collect::<io::Result<BTreeSet<_>>>()? {
        inputs.folders.add(&root)?;
    }
    let (mut names, mut left_out) = (Paths::default(), Vec::new());
    inputs.config = match config {
        Some(file) => Some(ConfigFile::named(file, &folders, &mut names)?),
        None => ConfigFile::above(&folders, &mut names)?,
    };
    for path in paths {
        let unreadable = || format!("cannot read {}", path.display());
        if path == Path::new(STDIN) {
            found.push(STDIN.to_owned());
        } else if fs::metadata(path).with_context(unreadable)?.is_dir() {
            let walked = files_in(path, exclude, inputs.config.clone())?;
            found.extend(walked.files);
            left_out.extend(walked.excluded);
            continue;
        } else if path.is_file() {
            found.push(file_name(path).with_context(unreadable)?);
        } else {
            found.push(path.display().to_string());
            inputs.pipes.extend(found.last().cloned());
        }
        asked_for.extend(found.last().cloned());
    }
    found.retain(|name| Some(name.as_str()) != inputs.config_name());
    let is_config =
        |name: &&String| config.is_none() && CONFIG_NAMES.iter().any(|it| Path::new(name).ends_with(it));
    for folder in found.iter().filter(is_config).map(|name| folder_of(Path::new(name))) {
        let folder = folder?;
        if let Some(other) = ConfigFile::within(&folder, &mut names)? {
            inputs.other_configs.push(other.name);
            left_out.push(folder);
        }
    }
    found.retain(|name| !inputs.other_configs.contains(name));
    inputs.excluded = left_out.iter().filter_map(|path| names.of(path).ok()).collect();
    load_all(inputs, &found, &asked_for)
}

/// A file that is not `asked_for` was found in a folder, and may be anything.
fn load_all(mut inputs: Inputs, found: &[String], asked_for: &HashSet<String>) -> Result<Inputs> {
    let (mut seen, mut bad) = (HashSet::new(), Vec::new());
    let counts = |name: &&String| asked_for.contains(*name) || !Input::is_text_name(name) || is_marked(name);
    let names: Vec<_> = found.iter().filter(|name| seen.insert(*name)).filter(counts).collect();
    // Pipes are opened in order, since one program may write them all.
    let is_parallel = names.len() >= MANY_FILES && inputs.pipes.is_empty();
    let load = |name: &&String| {
        if Input::is_text_name(name) && (asked_for.contains(*name) || !is_template(Path::new(name))) {
            load_text(name)
        } else if asked_for.contains(*name) {
            load(name, |name, text| Input::parse(name, text))
        } else if is_template(Path::new(name)) {
            load_template(name)
        } else {
            load(name, |name, text| Input::found(name, text))
        }
    };
    let loaded: Vec<_> = match is_parallel {
        true => names.par_iter().map(load).collect(),
        false => names.iter().map(load).collect(),
    };
    for (name, loaded) in names.into_iter().zip(loaded) {
        let kept_at = if name == STDIN { None } else { inputs.folders.path_of(Path::new(name)) };
        match loaded.map(|input| kept_at.into_iter().fold(input, Input::kept_at)) {
            Ok(input) if input.is_template() => inputs.parsed.push(input),
            Ok(input) => {
                inputs.texts.insert(name.clone(), Arc::clone(input.text()));
                inputs.parsed.push(input);
            }
            Err(problem) if problem.is_foreign && !asked_for.contains(name) => {
                inputs.passed_over.push(*problem)
            }
            Err(problem) => bad.push(*problem),
        }
    }
    if bad.is_empty() { Ok(inputs) } else { Err(BadInputs(bad).into()) }
}

impl Inputs {
    pub(crate) fn take_parsed(&mut self) -> Vec<Input> {
        mem::take(&mut self.parsed)
    }

    pub(crate) fn config_name(&self) -> Option<&str> {
        self.config.as_ref().map(|file| file.name.as_str())
    }

    /// Adds the config, and what was left out.
    pub(crate) fn configure(&self, mut options: Options) -> Options {
        options.config = self.config.as_ref().map(|file| Arc::clone(&file.config));
        options.excluded.clone_from(&self.excluded);
        options
    }

    /// The inputs that are on disk.
    pub(crate) fn files(&self) -> impl Iterator<Item = &Path> {
        self.texts.keys().filter(|name| *name != STDIN).map(Path::new)
    }

    /// Names and texts.
    pub(crate) fn sources(&self) -> impl Iterator<Item = (&str, &str)> {
        self.texts.iter().map(|(name, text)| (name.as_str(), &**text))
    }
}

fn is_template(file: &Path) -> bool {
    let is_of_chart =
        |folder: &Path| folder.ends_with("templates") && folder.with_file_name("Chart.yaml").is_file();
    absolute(file).is_ok_and(|file| file.ancestors().any(is_of_chart))
}

/// A template that happens to parse is still not what gets deployed. Setter comments are about its text.
fn load_template(name: &str) -> Result<Input, Box<Unreadable>> {
    let parse = |name: &str, text: &str| match text.contains(SETTER).then(|| Input::parse(name, text)) {
        Some(Ok(marked)) => Ok(marked),
        _ => Input::template(name, text),
    };
    load(name, parse).map_err(|problem| Box::new(Unreadable { is_foreign: true, ..*problem }))
}

/// Most text files have no comments for us, and a file of variables may well be closed to this user.
fn is_marked(name: &str) -> bool {
    let (mut bytes, limit) = (Vec::new(), u64::from(MAX_MEBIBYTES) << 20);
    fs::File::open(name).and_then(|file| file.take(limit).read_to_end(&mut bytes)).is_ok()
        && Input::marks_versions(&letters(&bytes))
}

fn load_text(name: &str) -> Result<Input, Box<Unreadable>> {
    load(name, |name, text| Input::text_file(name, text)).map_err(|mut problem| {
        if problem.is_foreign && !problem.may_matter {
            (problem.message, problem.may_matter) = (format!("cannot use {name}: {}", problem.message), true);
        }
        problem
    })
}

fn load(name: &str, parse: fn(&str, &str) -> Result<Input, InputError>) -> Result<Input, Box<Unreadable>> {
    let text = if name == STDIN { read_text(io::stdin(), MAX_MEBIBYTES) } else { read_file(Path::new(name)) };
    let text = text.map_err(|error| {
        let is_not_utf8 = matches!(error, TextError::NotUtf8(_));
        Unreadable {
            file: name.to_owned(),
            line: None,
            message: format!("cannot read {name}: {error}"),
            help: None,
            source_line: None,
            is_foreign: is_not_utf8
                && Path::new(name).is_file()
                && fs::read(name).is_ok_and(|bytes| !mentions_settings(&bytes)),
            may_matter: is_not_utf8,
        }
    })?;
    parse(name, &text).map_err(|error| Box::new(Unreadable::of(error, &text)))
}

/// Whether a file that cannot be used must stop the run.
fn mentions_settings(bytes: &[u8]) -> bool {
    Input::mentions_settings(&letters(bytes))
}

/// The names of settings are plain ASCII, so they show in this whatever the encoding.
fn letters(bytes: &[u8]) -> String {
    bytes.iter().filter(|byte| byte.is_ascii_graphic()).map(|byte| char::from(*byte)).collect()
}

/// The text of a file that the user named.
pub(crate) fn read_file(path: &Path) -> Result<String, TextError> {
    let file = fs::File::open(path)?;
    if file.metadata()?.len() > u64::from(MAX_MEBIBYTES) << 20 {
        return Err(TextError::TooLarge(MAX_MEBIBYTES));
    }
    read_text(file, MAX_MEBIBYTES)
}
