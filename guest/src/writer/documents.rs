//! Reading YAML and JSON, with the edits accepted so far applied.
//!
//! A file that the host has not fetched yet restarts the call, for a bounded number of rounds, so
//! ask for many files at once. An error is lasting: `missing-repository`, `outside-repository`,
//! `target-not-read`, `unreadable-values` or `policy-denied`.

use std::ops::Range;

use serde_json::Value;
use tagwright_syntax::{Code, pointer};

use crate::bindings::types as wit;
#[cfg(target_arch = "wasm32")]
use crate::bindings::writer::tagwright::policy::documents as imports;
use crate::bindings::writer::tagwright::policy::documents::{Query as WitQuery, Value as WitValue};
#[cfg(not(target_arch = "wasm32"))]
use crate::testing::documents as imports;
use crate::{Document, Location, Path, Problem, Rule};

/// A part of a document. Aliases and merge keys are resolved.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Node {
    /// The value as Kubernetes and Helm read it.
    pub json: Value,
    /// The source text of each number and boolean, by its pointer within `json`.
    pub spellings: Vec<(String, String)>,
}

impl Node {
    /// The scalar at a pointer as it is written, so that `1.10` is not `1.1`. None for null too.
    pub fn text(&self, pointer: &str) -> Option<String> {
        match self.json.pointer(pointer)? {
            Value::String(text) => Some(text.clone()),
            scalar @ (Value::Number(_) | Value::Bool(_)) => {
                let spelling = self.spellings.iter().find(|(at, _)| at == pointer);
                Some(spelling.map_or_else(|| scalar.to_string(), |(_, text)| text.clone()))
            }
            _ => None,
        }
    }
}

/// A value without its large parts, which are there as empty maps and lists.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Excerpt {
    /// What is there.
    pub node: Node,
    /// The pointers of those parts within it.
    pub left_out: Vec<String>,
}

/// What an entry must have somewhere in it, its own key included. Case is ignored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Query<'a> {
    /// Every word of this text, in keys or scalars. A word is a run of ASCII letters and digits.
    Words(&'a str),
    /// A key with this ending, in a map that has no string with a `/` under any of the other keys.
    Key {
        /// The end of the key.
        ending: &'a str,
        /// The keys that rule a map out.
        unless_beside: &'a [&'a str],
    },
}

/// One value. None: no such file, document or key.
pub fn read(location: &Location) -> Result<Option<Node>, Problem> {
    read_all(std::slice::from_ref(location)).pop().unwrap_or(Ok(None))
}

/// Many values, in order.
pub fn read_all(locations: &[Location]) -> Vec<Result<Option<Node>, Problem>> {
    let locations: Vec<_> = locations.iter().cloned().map(wit::Location::from).collect();
    imports::read(&locations).into_iter().map(|found| found?.map(node).transpose()).collect()
}

/// As [`read_all`], but a map or list at one of the pointers `leave_out` is left out if it is large. The
/// empty pointer is the value itself, and the key `*` is every item of a list.
pub fn read_excerpts(locations: &[Location], leave_out: &[&str]) -> Vec<Result<Option<Excerpt>, Problem>> {
    let locations: Vec<_> = locations.iter().cloned().map(wit::Location::from).collect();
    let found = imports::read_excerpts(&locations, &owned(leave_out)).into_iter();
    found
        .map(|found| {
            found?.map(|it| Ok(Excerpt { node: node(it.value)?, left_out: it.left_out })).transpose()
        })
        .collect()
}

/// The keys of the entries of a map that match, and perhaps of some that do not.
pub fn search(map: &Location, query: Query) -> Result<Vec<String>, Problem> {
    let query = match query {
        Query::Words(text) => WitQuery::Words(text.to_owned()),
        Query::Key { ending, unless_beside } => WitQuery::Key((ending.to_owned(), owned(unless_beside))),
    };
    Ok(imports::search(&map.clone().into(), &query)?)
}

/// The rules for the other images of the same subject.
pub fn other_rules() -> Vec<Rule> {
    imports::other_rules().into_iter().map(Rule::from).collect()
}

/// The comments with a word in them, on or directly above the line of each scalar below a location: the
/// pointer from there, and the text after `#`.
pub fn comments(at: &Location, word: &str) -> Vec<(String, String)> {
    imports::comments(&at.clone().into(), word)
}

/// The file that holds the call's own input. None: it is in no folder, as a live object is.
pub fn own_file() -> Option<Path> {
    imports::own_file().map(|wit::Path { repository, revision, name }| Path { repository, revision, name })
}

/// The text of a file that is not YAML or JSON, whose [spans](Document::span) can be edited. None: no such file.
pub fn read_text(file: &Document) -> Result<Option<String>, Problem> {
    Ok(read(&file.at(pointer::TEXT))?.and_then(|node| node.text("")))
}

/// Files as they are stored, without this run's edits. None: no such file.
pub fn text(files: &[Path]) -> Vec<Result<Option<String>, Problem>> {
    imports::text(&paths(files)).into_iter().map(|found| Ok(found?)).collect()
}

/// For each pattern the names that match, sorted; a folder's ends in `/`. See [`crate::syntax::glob`].
pub fn glob(patterns: &[Path]) -> Vec<Result<Vec<String>, Problem>> {
    imports::glob(&paths(patterns)).into_iter().map(|found| Ok(found?)).collect()
}

/// Inputs of a kind (`argoproj.io/ApplicationSet`) in the resource's namespace: those with the name,
/// all for `*` or, for none, those that the resource owns.
pub fn find(kind: &str, name: Option<&str>) -> Vec<Document> {
    imports::find(kind, name).into_iter().map(Document::Input).collect()
}

/// Parses YAML that the writer made, such as a rendered template.
pub fn parse(text: &str) -> Result<Node, Problem> {
    node(imports::parse(text)?)
}

/// The bytes of a scalar in such a text, inside any quotes.
pub fn span(text: &str, pointer: &str) -> Option<Range<usize>> {
    imports::span(text, pointer).map(|(start, end)| start as usize..end as usize)
}

/// Such a text after setting a value, exactly as an edit would.
pub fn rewrite(text: &str, pointer: &str, value: &Value) -> Result<String, Problem> {
    Ok(imports::rewrite(text, pointer, &value.to_string())?)
}

/// Says, before a repository's first read, which Argo CD project asks and whether the rule writes to it.
/// That decides which logins it is read with.
pub fn introduce(repository: &str, project: Option<&str>, is_written: bool) {
    imports::introduce(repository, project, is_written);
}

fn owned(texts: &[&str]) -> Vec<String> {
    texts.iter().map(|&text| text.to_owned()).collect()
}

fn paths(paths: &[Path]) -> Vec<wit::Path> {
    paths.iter().cloned().map(wit::Path::from).collect()
}

fn node(WitValue { json, spellings }: WitValue) -> Result<Node, Problem> {
    let json =
        serde_json::from_str(&json).map_err(|why| Problem::new(Code::UnreadableValues, why.to_string()))?;
    Ok(Node { json, spellings })
}
