//! The `git` generator, over directories or files.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use tagwright_guest::syntax::glob::{self, Glob};
use tagwright_guest::writer::documents;
use tagwright_guest::{Location, Path, Problem};
use tagwright_template::{Map, Value, normalize, unknown};

use super::{Generators, Outer, Recipe, Row};
use crate::appset::set::{Syntax, to_data};
use crate::appset::tree;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(in crate::appset) struct Entry {
    generator: String,
    prefix: String,
    repository: String,
    revision: String,
    name: String,
    /// The row's pointer in the file. None: a directory.
    row: Option<String>,
}

impl Entry {
    pub(super) fn repository(&self) -> &str {
        &self.repository
    }

    /// Where its parameters are. None: it is a directory.
    pub(super) fn row(&self) -> Option<Location> {
        self.row.as_ref().map(|row| self.file().descend(row))
    }

    fn file(&self) -> Location {
        Path { repository: self.repository.clone(), revision: self.revision.clone(), name: self.name.clone() }
            .root()
    }
}

/// What one generator looks for.
struct Search {
    root: Path,
    prefix: String,
    is_directories: bool,
    included: Vec<String>,
    excluded: Vec<String>,
}

impl Generators<'_> {
    pub(super) fn git(&mut self, at: &Location, body: &Json, outer: Outer) -> Result<Vec<Row>, Problem> {
        let Some(search) = self.search(at, body, outer)? else {
            return Ok(vec![self.row(Recipe::Opaque { generator: at.pointer.clone() }, outer)?]);
        };
        let entry = |Path { repository, revision, name }| Entry {
            generator: at.pointer.clone(),
            prefix: search.prefix.clone(),
            repository,
            revision,
            name,
            row: None,
        };
        let mut entries: Vec<_> =
            search.run().map_err(|problem| problem.at(at))?.into_iter().map(entry).collect();
        self.check_count(at, entries.len())?;
        if !search.is_directories {
            entries = self.rows_in_files(entries)?;
        }
        entries.into_iter().map(|entry| self.row(Recipe::Git(entry), outer)).collect()
    }

    /// Asks at once for all that some generators will read, since each batch restarts the call.
    /// Their errors come up again when they run.
    pub(super) fn prefetch<'o>(&mut self, generators: impl Iterator<Item = (Location, Outer<'o>)>) {
        let mut searches = Vec::new();
        for (at, outer) in generators {
            let node = self.inputs.get(&at).ok().filter(|node| node.json["git"].is_object());
            searches.extend(node.and_then(|node| self.search(&at, &node.json["git"], outer).ok()?));
        }
        if searches.len() > 1 {
            documents::glob(&searches.iter().flat_map(Search::globs).collect::<Vec<_>>());
            let files =
                searches.iter().filter(|search| !search.is_directories).flat_map(Search::run).flatten();
            _ = self
                .inputs
                .load(files.map(|file| file.root()).collect::<BTreeSet<_>>().into_iter().collect());
        }
    }

    /// None: it depends on something unknown.
    fn search(&self, at: &Location, body: &Json, outer: Outer) -> Result<Option<Search>, Problem> {
        // These two are rendered later, with the row's own parameters.
        let settings = tree::members(body).filter(|(key, _)| key != "values" && key != "template");
        let settings =
            self.interpolate(&settings.map(|(key, value)| (key, value.clone())).collect(), at, outer)?;
        let text = |pointer| tree::text(&settings, pointer).to_owned();
        let is_directories = !tree::is_blank(&settings["directories"]);
        let patterns = |exclude: bool| {
            let items = tree::items(&settings[if is_directories { "directories" } else { "files" }]).iter();
            let paths = items
                .filter(|item| (item["exclude"] == true) == exclude)
                .map(|item| tree::text(item, "/path"));
            // For directories `**` is just `*`. For files, `./` is no part of a name.
            paths
                .map(|path| {
                    if is_directories {
                        path.replace("**", "*")
                    } else {
                        path.trim_start_matches("./").to_owned()
                    }
                })
                .collect()
        };
        self.introduce(&text("/repoURL"));
        Ok(unknown::first(&settings.to_string()).is_none().then(|| Search {
            root: Path { repository: text("/repoURL"), revision: text("/revision"), name: String::new() },
            prefix: text("/pathParamPrefix"),
            is_directories,
            included: patterns(false),
            excluded: patterns(true),
        }))
    }

    pub(super) fn introduce(&self, repository: &str) {
        documents::introduce(repository, self.set.project.as_deref(), false);
    }

    /// A file holds one row, or a list of them.
    fn rows_in_files(&mut self, files: Vec<Entry>) -> Result<Vec<Entry>, Problem> {
        self.inputs.load(files.iter().map(Entry::file).collect())?;
        let mut entries = Vec::new();
        for file in files {
            let rows = match self.inputs.split(&file.file())? {
                Some(items) => (0..items).map(|index| format!("/{index}")).collect(),
                None => vec![String::new()],
            };
            entries.extend(rows.into_iter().map(|row| Entry { row: Some(row), ..file.clone() }));
        }
        Ok(entries)
    }

    pub(super) fn git_entry(&mut self, entry: &Entry, outer: Outer) -> Result<Map, Problem> {
        self.introduce(&entry.repository);
        let mut parameters = Map::default();
        if let Some(at) = entry.row() {
            let content = self.inputs.get(&at)?;
            if !content.json.is_null() {
                let content = self.as_map(&to_data(&content), &at)?;
                content.entries.into_iter().for_each(|(key, value)| self.add(&mut parameters, &key, value));
            }
        }
        self.add_path(&mut parameters, entry);
        self.with_values(parameters, &entry.generator, outer)
    }

    fn add_path(&self, parameters: &mut Map, entry: &Entry) {
        let (folder, file) = match (&entry.row, entry.name.rsplit_once('/')) {
            (None, _) => (entry.name.as_str(), None),
            (_, Some((folder, file))) => (folder, Some(file)),
            (_, None) => (".", Some(entry.name.as_str())),
        };
        let mut path = Map::default();
        for (key, name) in [("basename", folder.rsplit('/').next()), ("filename", file)] {
            if let Some(name) = name {
                path.set(key, name);
                path.set(format!("{key}Normalized"), normalize(name));
            }
        }
        if self.set.syntax == Syntax::Flat {
            let key =
                if entry.prefix.is_empty() { "path".to_owned() } else { format!("{}.path", entry.prefix) };
            self.add(parameters, &key, path.into());
            (0..)
                .zip(folder.split('/'))
                .for_each(|(index, part)| parameters.set(format!("{key}[{index}]"), part));
            return parameters.set(key, folder);
        }
        path.set("path", folder);
        path.set("segments", folder.split('/').collect::<Value>());
        match entry.prefix.as_str() {
            "" => parameters.set("path", path),
            prefix => parameters.set(prefix, Map::from_iter([("path".to_owned(), path.into())])),
        }
    }
}

impl Search {
    fn globs(&self) -> impl Iterator<Item = Path> {
        let names =
            |pattern: &String| if self.is_directories { vec![pattern.clone()] } else { widen(pattern) };
        self.included.iter().flat_map(names).map(|name| Path { name, ..self.root.clone() })
    }

    /// What some pattern includes and none excludes.
    fn run(&self) -> Result<BTreeSet<Path>, Problem> {
        let listed = documents::glob(&self.globs().collect::<Vec<_>>());
        let [included, excluded] = [&self.included, &self.excluded].map(|patterns| {
            let matchers: Vec<_> =
                patterns.iter().map(|pattern| matcher(pattern, !self.is_directories)).collect();
            move |name: &str| matchers.iter().any(|matches| matches(name))
        });
        let mut found = BTreeSet::new();
        for name in listed.into_iter().collect::<Result<Vec<_>, _>>()?.concat() {
            let is_hidden = self.is_directories && name.split('/').any(|part| part.starts_with('.'));
            let bare = name.trim_end_matches('/');
            if name.ends_with('/') == self.is_directories && !is_hidden && included(bare) && !excluded(bare) {
                found.insert(Path { name: bare.to_owned(), ..self.root.clone() });
            }
        }
        Ok(found)
    }
}

/// Argo CD gives file patterns to `git ls-files`, where `*` crosses folders and a folder stands for all in
/// it.
fn matcher(pattern: &str, crosses_folders: bool) -> impl Fn(&str) -> bool + use<> {
    let in_one_part = |text: &str| text.replace('/', "\0");
    let plain = Glob::new(pattern).ok();
    let greedy = if crosses_folders { Glob::new(&in_one_part(pattern)).ok() } else { None };
    let folder = if crosses_folders { as_folder(pattern) } else { None };
    move |name| {
        folder.as_ref().is_some_and(|folder| name.starts_with(folder))
            || plain.iter().any(|glob| glob.matches(name))
            || greedy.iter().any(|glob| glob.matches(&in_one_part(name)))
    }
}

/// What the files under a pattern without wildcards start with.
fn as_folder(pattern: &str) -> Option<String> {
    let folder = if pattern == "." { String::new() } else { format!("{}/", pattern.trim_end_matches('/')) };
    (!pattern.contains(['*', '?', '['])).then_some(folder)
}

/// Plain globs that find at least the files that [`matcher`] accepts.
fn widen(pattern: &str) -> Vec<String> {
    let Some((_, tail)) = pattern.rsplit_once(['*', '?', ']']) else {
        return [pattern.to_owned()].into_iter().chain(as_folder(pattern).map(|it| it + "**/*")).collect();
    };
    let file = tail.rsplit_once('/').map_or_else(|| format!("*{tail}"), |(_, file)| file.to_owned());
    vec![format!("{}/**/{file}", glob::fixed_prefix(pattern)).trim_start_matches('/').to_owned()]
}
