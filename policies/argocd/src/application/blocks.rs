//! A source's tool blocks, in the Application and in the `.argocd-source` files that patch it.
//!
//! Each file is a JSON merge patch: maps merge, and a list replaces the one below it whole.

use serde_json::Value;
use tagwright_guest::Code;
use tagwright_guest::writer::documents::{self, Node};
use tagwright_guest::{Location, Path, Problem, host};
use tagwright_layers::Edits;
use tagwright_layers::files::{self, Part};

use super::target::USE_ORIGIN;

/// The source in the Application, then its override files if they are in sight.
pub(super) struct Blocks(Vec<Block>);

struct Block {
    part: Part,
    /// Why the file cannot be used.
    problem: Option<Problem>,
    /// Set if the file is changed on trial: its content, with numbers as numbers.
    tried: Option<Value>,
}

/// Which of them: a higher one beats a lower.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Level(usize);

impl Level {
    pub(super) const APPLICATION: Self = Self(0);
}

/// A list of entries by name: `helm.parameters`, `kustomize.images` or `plugin.env`.
#[derive(Clone, Copy)]
pub(super) struct List {
    pub(super) tool: &'static str,
    pub(super) field: &'static str,
}

/// A list that takes a new entry.
pub(super) struct Shelf {
    pub(super) at: Location,
    /// If the list is new: the lower one that it will hide.
    hides: Option<Part>,
}

impl Blocks {
    pub(super) fn new(spec: Part) -> Self {
        Self(vec![Block { part: spec, problem: None, tried: None }])
    }

    pub(super) fn push(&mut self, path: &Path, file: Result<Option<Part>, Problem>) {
        let empty = Part { at: path.root(), json: Value::Null };
        self.0.push(match file {
            Ok(part) => Block { part: part.unwrap_or(empty), problem: None, tried: None },
            Err(problem) => Block { problem: Some(problem.at(&empty.at)), part: empty, tried: None },
        });
    }

    /// The override files, whether or not they exist.
    pub(super) fn files(&self) -> impl Iterator<Item = &Path> {
        self.0.iter().skip(1).filter_map(|block| files::file_of(&block.part.at))
    }

    /// Gives an override file another content.
    pub(super) fn try_out(&mut self, file: &Path, node: &Node) {
        for block in self.0.iter_mut().skip(1).filter(|block| block.part.at == file.root()) {
            (block.part, block.tried) = (Part::new(file.root(), node.clone()), Some(node.json.clone()));
        }
    }

    /// A value of an override file, with its numbers as numbers.
    pub(super) fn typed(&self, at: &Location) -> Option<Value> {
        match self.0.iter().find(|block| block.part.at.document == at.document)?.tried.as_ref() {
            Some(json) => json.pointer(&at.pointer).cloned(),
            None => documents::read(at).ok().flatten().map(|node| node.json),
        }
    }

    /// Whether a tool's block decides the source's type. Argo CD drops an empty one, but for `plugin`.
    pub(super) fn has(&self, tool: &str) -> bool {
        let mut blocks =
            self.0.iter().filter_map(|block| member(&block.part.at, &block.part.json, tool)?.1.as_object());
        blocks.any(|block| tool == "plugin" || block.values().any(|value| !is_zero(value)))
    }

    /// A field of a tool's block at each level that has it, lowest first.
    pub(super) fn all(&self, tool: &str, name: &str) -> Vec<(Level, Part)> {
        let found = |(level, Block { part, .. }): (usize, &Block)| {
            let (tool, fields) = member(&part.at, &part.json, tool)?;
            let (name, json) = member(&part.at, fields, name)?;
            Some((Level(level), Part { at: part.at.key(tool).key(name), json: json.clone() }))
        };
        self.0.iter().enumerate().filter_map(found).collect()
    }

    /// The value of a field that is in effect.
    pub(super) fn get(&self, tool: &str, name: &str) -> Option<(Level, Part)> {
        self.all(tool, name).pop()
    }

    /// The items of a list that is in effect.
    pub(super) fn items(&self, tool: &str, name: &str) -> Vec<Part> {
        self.get(tool, name).map(|(_, list)| list.items("").collect()).unwrap_or_default()
    }

    /// The level of an override file: the named one, or else the Application's own.
    pub(super) fn level_of(&self, file: Option<&Path>) -> Option<Level> {
        let is_it = |block: &Block| {
            files::file_of(&block.part.at)
                .is_some_and(|own| file.is_none_or(|file| files::same_file(own, file)))
        };
        self.0.iter().rposition(is_it).map(Level)
    }

    /// The items that a new list at a location would hide. None: this source reads no new list there.
    pub(super) fn hidden_by(&self, at: &Location) -> Option<Vec<Value>> {
        let level = self.level_of(Some(files::file_of(at)?))?;
        let path = at.pointer.to_ascii_lowercase();
        let lists = [("helm", "parameters"), ("kustomize", "images"), ("plugin", "env")];
        let (tool, name) =
            lists.into_iter().find(|(tool, name)| path.starts_with(&format!("/{tool}/{name}")))?;
        let is_new = self.get(tool, name).is_none_or(|(present, _)| present < level);
        is_new.then(|| self.items(tool, name).into_iter().map(|item| item.json).collect())
    }

    /// The whole override file at a level.
    pub(super) fn file(&self, level: Level) -> Option<&Part> {
        if level != Level::APPLICATION { self.0.get(level.0).map(|block| &block.part) } else { None }
    }

    /// Warns of override files that do not parse.
    pub(super) fn report(&self) {
        self.0.iter().filter_map(|block| block.problem.clone()).for_each(host::warn);
    }

    /// Where a new entry for `what` goes at a level.
    pub(super) fn shelf(&self, level: Level, list: List, what: &str) -> Result<Shelf, Problem> {
        let List { tool, field: name } = list;
        let block = self.0.get(level.0).ok_or_else(|| {
            Problem::new(Code::TargetNotRead, "the source has no override file that this run can read")
        })?;
        block.problem.clone().map_or(Ok(()), Err)?;
        match self.get(tool, name) {
            Some((higher, hiding)) if higher > level => {
                let file = files::file_of(&hiding.at).map_or("", |file| &file.name);
                let message = format!(
                    "`{tool}.{name}` in {file} replaces the whole list below it, so `{what}` would have no effect"
                );
                Err(Problem::new(Code::Shadowed, message)
                    .help(format!("remove that list, or write there with `tagwright.dev/write-back-method: git` and {USE_ORIGIN}"))
                    .at(&hiding.at))
            }
            Some((same, list)) if same == level => Ok(Shelf { at: list.at, hides: None }),
            lower => {
                let tool =
                    member(&block.part.at, &block.part.json, tool).map_or(tool, |(spelled, _)| spelled);
                let hides = lower.map(|(_, list)| list).filter(|list| !is_zero(&list.json));
                Ok(Shelf { at: block.part.at.key(tool).key(name), hides })
            }
        }
    }
}

impl Shelf {
    /// Adds an entry. A new list repeats those that it hides, except the ones that the entry `replaces`.
    pub(super) fn add(&self, entry: Value, replaces: impl Fn(&Value) -> bool, edits: &mut Edits) {
        let Some(hidden) = &self.hides else { return edits.append(&self.at, entry) };
        edits.set(&self.at, hidden.json.clone());
        if let Some(Value::Array(entries)) = edits.pending(&self.at) {
            let position = entries.iter().position(&replaces).unwrap_or(entries.len());
            entries.retain(|old| !replaces(old));
            entries.insert(position, entry);
        }
        let file = files::file_of(&self.at).map_or("", |file| &file.name);
        let message =
            format!("{file} repeats this list and replaces it, so later changes here will have no effect");
        host::warn(
            Problem::new(Code::OverrideHidesSpec, message)
                .help(format!("change these entries in that file from now on, or avoid it with {USE_ORIGIN}"))
                .at(&hidden.at),
        );
    }
}

/// A field of a map.
pub(super) fn field(map: &Part, name: &str) -> Option<Part> {
    member(&map.at, &map.json, name)
        .map(|(spelled, json)| Part { at: map.at.key(spelled), json: json.clone() })
}

/// Argo CD reads the keys of an override file in any case, while Kubernetes is exact.
fn member<'a>(at: &Location, map: &'a Value, name: &str) -> Option<(&'a str, &'a Value)> {
    let is_lenient = files::file_of(at).is_some();
    let is_it = |key: &str| key == name || is_lenient && key.eq_ignore_ascii_case(name);
    map.as_object()?.iter().rfind(|(key, _)| is_it(key)).map(|(key, value)| (key.as_str(), value))
}

fn is_zero(value: &Value) -> bool {
    value.is_null() || *value == false || *value == "" || value.as_array().is_some_and(Vec::is_empty)
}
