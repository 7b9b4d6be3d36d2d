//! From the PATHs of a command to parsed inputs.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf, absolute};
use std::{fmt, fs, io, mem};

use anyhow::{Context, Result};
use rayon::prelude::*;
use tagwright::Input;
use tagwright_git::{TextError, file_name, read_text};
use walkdir::{DirEntry, WalkDir};

/// The name of standard input.
pub(crate) const STDIN: &str = "-";

/// What Flux's setter comments hold.
const SETTER: &str = "$imagepolicy";
const MAX_MEBIBYTES: u32 = 512;
/// So many are read on every core.
const MANY_FILES: usize = 64;

#[derive(Default)]
pub(crate) struct Inputs {
    parsed: Vec<Input>,
    /// The text of each input, by name.
    pub(crate) texts: BTreeMap<String, String>,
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
    /// Whether only its encoding seems to keep it from being a manifest, which a rule elsewhere may be for.
    pub(crate) is_miscoded_manifest: bool,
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
pub(crate) fn read(paths: &[PathBuf]) -> Result<Inputs> {
    let (mut inputs, mut found, mut asked_for) = (Inputs::default(), Vec::new(), HashSet::new());
    for path in paths {
        let unreadable = || format!("cannot read {}", path.display());
        if path == Path::new(STDIN) {
            found.push(STDIN.to_owned());
        } else if fs::metadata(path).with_context(unreadable)?.is_dir() {
            found.extend(files_in(path)?);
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
    let load = |name: &&String| match !asked_for.contains(*name) && is_template(Path::new(name)) {
        true => load_template(name),
        false => load(name),
    };
    let loaded: Vec<_> = match is_parallel {
        true => names.par_iter().map(load).collect(),
        false => names.iter().map(load).collect(),
    };
    for (name, loaded) in names.into_iter().zip(loaded) {
        match loaded {
            Ok((input, _)) if input.is_template() => inputs.parsed.push(input),
            Ok((input, text)) => {
                inputs.parsed.push(input);
                inputs.texts.insert(name.clone(), text);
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
        self.texts.iter().map(|(name, text)| (name.as_str(), text.as_str()))
    }
}

fn files_in(folder: &Path) -> Result<Vec<String>> {
    // Entering each real folder once ends loops, and keeps a web of symlinks cheap.
    let mut entered = HashSet::new();
    let is_wanted = |entry: &DirEntry| match entry.file_type() {
        _ if entry.depth() > 0 && entry.file_name() == ".git" => false,
        kind if kind.is_dir() => entered.insert(entry.path().canonicalize().unwrap_or(entry.path().into())),
        kind => kind.is_file() && is_manifest(entry.path()),
    };
    let mut names = Vec::new();
    for entry in
        WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_wanted)
    {
        match entry {
            Ok(entry) if entry.file_type().is_dir() => {}
            Ok(entry) => {
                let name = file_name(entry.path());
                names.push(name.with_context(|| format!("cannot read {}", entry.path().display()))?);
            }
            Err(error) if error.loop_ancestor().is_some() || error.path().is_some_and(leads_nowhere) => {}
            Err(error) => {
                let what = format!("cannot read {}", error.path().unwrap_or(folder).display());
                return Err(error.into_io_error().unwrap_or(io::ErrorKind::Other.into())).context(what);
            }
        }
    }
    Ok(names)
}

fn is_manifest(path: &Path) -> bool {
    let is_known =
        |extension: &OsStr| ["yaml", "yml", "json"].iter().any(|e| extension.eq_ignore_ascii_case(e));
    path.extension().is_some_and(is_known) || path.ends_with("Kustomization")
}

fn is_template(file: &Path) -> bool {
    let is_of_chart =
        |folder: &Path| folder.ends_with("templates") && folder.with_file_name("Chart.yaml").is_file();
    absolute(file).is_ok_and(|file| file.ancestors().any(is_of_chart))
}

fn leads_nowhere(path: &Path) -> bool {
    path.is_symlink() && !path.exists()
}

/// A template that happens to parse is still not what gets deployed. Setter comments are about its text.
fn load_template(name: &str) -> Result<(Input, String), Box<Unreadable>> {
    let text = match read_file(Path::new(name)) {
        Ok(text) | Err(TextError::NotUtf8 { ascii: text, .. }) => text,
        Err(_) => String::new(),
    };
    let marked = text.contains(SETTER).then(|| load(name).ok()).flatten();
    match marked {
        Some(marked) => Ok(marked),
        None => Input::template(name, &text).map(|input| (input, text)).or_else(|_| load(name)),
    }
}

fn load(name: &str) -> Result<(Input, String), Box<Unreadable>> {
    let text = if name == STDIN { read_text(io::stdin(), MAX_MEBIBYTES) } else { read_file(Path::new(name)) };
    let text = text.map_err(|error| Unreadable {
        file: name.to_owned(),
        line: None,
        message: format!("cannot read {name}: {error}"),
        help: None,
        source_line: None,
        is_foreign: matches!(&error, TextError::NotUtf8 { ascii, .. } if !Input::mentions_settings(ascii)),
        is_miscoded_manifest: matches!(&error, TextError::NotUtf8 { ascii, .. } if ascii.contains("apiVersion")),
    })?;
    let input = Input::parse(name, &text).map_err(|error| Unreadable {
        file: error.file,
        line: error.line,
        message: error.message,
        help: error.help,
        source_line: error.line.and_then(|line| text.lines().nth(line.checked_sub(1)?)).map(str::to_owned),
        is_foreign: !Input::mentions_settings(&text),
        is_miscoded_manifest: false,
    })?;
    Ok((input, text))
}

/// A JSON value as one line of a YAML stream. JSON may hold raw what YAML only takes escaped.
pub(crate) fn as_document(value: &serde_json::Value) -> String {
    let mut line = "--- ".to_owned();
    for c in value.to_string().chars() {
        match c {
            '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => {
                line += &format!("\\u{:04x}", u32::from(c));
            }
            _ => line.push(c),
        }
    }
    line + "\n"
}

/// The text of a file that the user named.
pub(crate) fn read_file(path: &Path) -> Result<String, TextError> {
    let file = fs::File::open(path)?;
    if file.metadata()?.len() > u64::from(MAX_MEBIBYTES) << 20 {
        return Err(TextError::TooLarge { mebibytes: MAX_MEBIBYTES });
    }
    read_text(file, MAX_MEBIBYTES)
}
