//! Rules from `tagwright.yaml`. `schemas/config.json` describes it to editors.

use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::Value;
use tagwright_syntax::Code;
use tagwright_syntax::glob::Glob;
use tagwright_yaml::Fragment;

use super::field::Field;
use super::{NamePattern, Setting, image_rule, selector};
use crate::documents::{DocumentId, Library, Location};
use crate::problem::{Blame, Finding, Problem};
use crate::{File, Input, InputError};

const API_VERSION: &str = "tagwright.dev/v1";
const KIND: &str = "Config";
const MATCH: &str = "match";

/// A repository's own rules, for [`Options::config`](crate::Options::config). They have the rights of a manifest.
pub struct Config {
    file: File,
    /// With its closing `/`, or empty.
    folder: String,
    exclude: Vec<PathPattern>,
    rules: Vec<ConfigRule>,
}

struct ConfigRule {
    /// Empty matches any, here and in `paths`.
    names: Vec<NamePattern>,
    paths: Vec<PathPattern>,
    is_chart: Option<bool>,
    settings: Vec<Setting>,
    location: Location,
    is_used: AtomicBool,
}

/// A glob that matches a file, or a folder above it. Without a `/` it does so at any depth, as in `.gitignore`.
struct PathPattern(Glob);

impl Config {
    /// Parses a file. Its globs count from `folder`, which is named as its inputs are: from the root of their
    /// checkout if they are [stored](Input::stored_as) in one.
    ///
    /// None: the file holds a resource of another kind.
    pub fn parse(name: &str, text: &str, folder: &str) -> Result<Option<Self>, InputError> {
        let input = Input::parse(name, text)?;
        let value = |(index, document): (usize, &tagwright_yaml::Document)| {
            Some((
                index,
                document.get("", &[]).ok()?.map(Fragment::with_source_text).filter(|it| !it.is_null())?,
            ))
        };
        let values: Vec<_> = input.documents().iter().enumerate().filter_map(value).collect();
        // A misspelled kind must not let a run go ahead without the rules.
        let is_other = |(_, value): &(_, Value)| match value["kind"].as_str() {
            Some(kind) if value["apiVersion"] == API_VERSION => kind == "ImageRule",
            kind => kind.is_some_and(|it| !it.eq_ignore_ascii_case(KIND)),
        };
        if !values.is_empty() && values.iter().all(is_other) {
            return Ok(None);
        }
        if let Some((error, _)) = input.documents().iter().flat_map(|it| it.duplicates()).next() {
            return Err(InputError::new(name.to_owned(), &error));
        }
        let error = |Problem { message, help, blame, .. }: Problem| {
            let line =
                |at: Box<Location>| Some(input.documents().get(at.document.index)?.line(&at.pointer, &[]));
            let line = if let Blame::At(at) = blame { line(at) } else { None };
            InputError { file: name.to_owned(), line, message, help: Some(help).filter(|it| !it.is_empty()) }
        };
        let [(index, value)] = &values[..] else {
            let help = format!(
                "write one document, which starts with `apiVersion: {API_VERSION}` and `kind: {KIND}`"
            );
            return Err(error(
                Problem::new(Code::InvalidRule, format!("it has {} documents", values.len())).help(help),
            ));
        };
        let root =
            Field { value, location: DocumentId { file: name.into(), index: *index }.root(), name: KIND };
        let folder =
            if folder.is_empty() { String::new() } else { format!("{}/", folder.trim_end_matches('/')) };
        Self::read(&root, File::new(name, text), folder).map(Some).map_err(error)
    }

    fn read(root: &Field<'_>, file: File, folder: String) -> Result<Self, Problem> {
        selector::only(root, &["apiVersion", "kind", "exclude", "rules"])?;
        for (field, wanted) in [(root.get("apiVersion"), API_VERSION), (root.get("kind"), KIND)] {
            if field.required(wanted)? != wanted {
                return Err(
                    field.invalid(&format!("cannot be `{}`", field.text()?), format!("write `{wanted}`"))
                );
            }
        }
        let rules = root.get("rules").items()?.iter().map(ConfigRule::read).collect::<Result<_, _>>()?;
        Ok(Self { file, folder, exclude: globs(&root.get("exclude"), PathPattern::new)?, rules })
    }

    /// Whether `exclude` has a file or folder, which is named from the folder that the globs count from.
    pub fn excludes(&self, path: &str) -> bool {
        self.exclude.iter().any(|pattern| pattern.matches(path))
    }

    /// The same for a file of a run.
    pub(crate) fn excludes_file(&self, library: &Library, file: &str) -> bool {
        self.below(&library.path_of(file)).is_some_and(|path| self.excludes(path))
    }

    /// The settings of the rules that match, the weakest first. `files` are those that set and use it.
    /// None: no rule does.
    pub(crate) fn settings_for(
        &self,
        library: &Library,
        name: &str,
        is_chart: bool,
        files: &[&str],
    ) -> Option<Vec<Setting>> {
        let paths: Vec<_> = files.iter().map(|file| library.path_of(file)).collect();
        let paths: Vec<_> = paths.iter().filter_map(|path| self.below(path)).collect();
        let matches = |rule: &&ConfigRule| {
            rule.is_chart.is_none_or(|wanted| wanted == is_chart)
                && (rule.names.is_empty() || rule.names.iter().any(|it| it.matches(name)))
                && (rule.paths.is_empty()
                    || rule.paths.iter().any(|it| paths.iter().any(|path| it.matches(path))))
        };
        let matching =
            self.rules.iter().filter(matches).inspect(|rule| rule.is_used.store(true, Ordering::Relaxed));
        matching.map(|rule| rule.settings.clone()).reduce(|weaker, stronger| [weaker, stronger].concat())
    }

    /// The rules that match nothing. It holds once every dependency has been asked about.
    pub(crate) fn findings(&self) -> impl Iterator<Item = Finding> {
        self.rules.iter().filter(|rule| !rule.is_used.load(Ordering::Relaxed)).map(|rule| {
            Problem::new(Code::RuleUnused, "this rule matches nothing among the inputs")
                .help("`tagwright list` shows the names and files; `*` stays within one part, and `**` does not")
                .at(Some(rule.location.clone()))
                .note()
        })
    }

    pub(crate) fn file(&self) -> &File {
        &self.file
    }

    fn below<'a>(&self, path: &'a str) -> Option<&'a str> {
        path.strip_prefix(&self.folder)
    }
}

impl std::fmt::Debug for Config {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Config").field("name", &self.file.name).finish_non_exhaustive()
    }
}

impl ConfigRule {
    fn read(rule: &Field<'_>) -> Result<Self, Problem> {
        let selection = rule.get(MATCH);
        // A rule that lost its `match` to a slip would hold for everything.
        if !selection.is_set() {
            return Err(selection
                .invalid("is missing", "say what the rule is for; `match: {name: \"*\"}` is everything"));
        }
        selector::only(&selection, &["name", "type", "paths"])?;
        let is_chart = match selection.get("type").text()? {
            "" => None,
            "image" => Some(false),
            "chart" => Some(true),
            other => {
                return Err(selection
                    .get("type")
                    .invalid(&format!("cannot be `{other}`"), "write `image` or `chart`"));
            }
        };
        // No other tool shares this file, so an unknown key is a mistake, and may be meant to hold updates back.
        let mut unknown = Vec::new();
        let settings = image_rule::settings_in(rule, &[MATCH], &mut unknown)?;
        if let Some(Finding { problem, .. }) = unknown.into_iter().next() {
            return Err(problem);
        }
        Ok(Self {
            names: globs(&selection.get("name"), NamePattern::new)?,
            paths: globs(&selection.get("paths"), PathPattern::new)?,
            is_chart,
            settings,
            location: selection.location,
            is_used: false.into(),
        })
    }
}

/// One glob, or a list of them.
fn globs<T, E: std::fmt::Display>(
    field: &Field<'_>,
    parse: impl Fn(&str) -> Result<T, E>,
) -> Result<Vec<T>, Problem> {
    let items = if field.value.is_string() { vec![field.clone()] } else { field.items()? };
    let glob = |item: &Field<'_>| match item.text()? {
        text if text.is_empty() || text.starts_with('!') => Err(item
            .invalid(&format!("cannot be `{text}`"), "write a glob; to make an exception, add a later rule")),
        text => {
            parse(text).map_err(|why| item.invalid(&format!("cannot be `{text}`: {why}"), "correct the glob"))
        }
    };
    items.iter().map(glob).collect()
}

impl PathPattern {
    fn new(text: &str) -> Result<Self, tagwright_syntax::glob::InvalidGlob> {
        let text = text.trim_end_matches('/');
        let start = if text.contains('/') { "" } else { "**/" };
        Glob::new(&format!("{start}{}/**", text.trim_start_matches("./").trim_start_matches('/'))).map(Self)
    }

    fn matches(&self, path: &str) -> bool {
        self.0.matches(path)
    }
}
