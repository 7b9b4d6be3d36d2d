//! From the PATHs of a command to parsed inputs.

mod folder;

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf, absolute};
use std::sync::Arc;
use std::{fmt, fs, io, mem};

use anyhow::{Context, Result};
use clap::Args;
use rayon::prelude::*;
use tagwright::{Input, InputError};
use tagwright_facts::text::{TextError, read_text};
use tagwright_git::file_name;

use self::folder::files_in;

/// The name of standard input.
pub(crate) const STDIN: &str = "-";

/// What Flux's setter comments hold.
const SETTER: &str = "$imagepolicy";
const MAX_MEBIBYTES: u32 = 512;
/// So many are read on every core.
const MANY_FILES: usize = 64;

#[derive(Args)]
pub(crate) struct InputFlags {
    /// YAML or JSON files, folders, or `-` for standard input
    #[arg(required = true, value_name = "PATH")]
    pub(crate) paths: Vec<PathBuf>,
    /// Leave out what matches in folders, written as a line of .gitignore; may be repeated
    #[arg(long, value_name = "GLOB")]
    pub(crate) exclude: Vec<String>,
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
    /// Such a file may be a manifest that a rule elsewhere is for, so the report names it.
    pub(crate) is_not_utf8: bool,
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
pub(crate) fn read(InputFlags { paths, exclude }: &InputFlags) -> Result<Inputs> {
    let (mut inputs, mut found, mut asked_for) = (Inputs::default(), Vec::new(), HashSet::new());
    for path in paths {
        let unreadable = || format!("cannot read {}", path.display());
        if path == Path::new(STDIN) {
            found.push(STDIN.to_owned());
        } else if fs::metadata(path).with_context(unreadable)?.is_dir() {
            found.extend(files_in(path, exclude)?);
            continue;
        } else if path.is_file() {
            found.push(file_name(path).with_context(unreadable)?);
        } else {
            found.push(path.display().to_string());
            inputs.pipes.extend(found.last().cloned());
        }
        asked_for.extend(found.last().cloned());
    }

    let (mut seen, mut bad) = (HashSet::new(), Vec::new());
    let names: Vec<_> = found.iter().filter(|name| seen.insert(*name)).collect();
    // Pipes are opened in order, since one program may write them all.
    let is_parallel = names.len() >= MANY_FILES && inputs.pipes.is_empty();
    let load = |name: &&String| {
        if asked_for.contains(*name) {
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
        match loaded {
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
            is_not_utf8,
        }
    })?;
    parse(name, &text).map_err(|error| {
        Box::new(Unreadable {
            file: error.file,
            line: error.line,
            message: error.message,
            help: error.help,
            source_line: error
                .line
                .and_then(|line| text.lines().nth(line.checked_sub(1)?))
                .map(str::to_owned),
            is_foreign: !mentions_settings(text.as_bytes()),
            is_not_utf8: false,
        })
    })
}

/// Whether a file that cannot be used must stop the run. The names of settings are plain ASCII.
fn mentions_settings(bytes: &[u8]) -> bool {
    let letters = bytes.iter().filter(|byte| byte.is_ascii_graphic()).map(|byte| char::from(*byte));
    Input::mentions_settings(&letters.collect::<String>())
}

/// The text of a file that the user named.
pub(crate) fn read_file(path: &Path) -> Result<String, TextError> {
    let file = fs::File::open(path)?;
    if file.metadata()?.len() > u64::from(MAX_MEBIBYTES) << 20 {
        return Err(TextError::TooLarge(MAX_MEBIBYTES));
    }
    read_text(file, MAX_MEBIBYTES)
}
