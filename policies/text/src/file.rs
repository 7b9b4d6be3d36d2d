//! A file's lines, and what elsewhere in it would keep a new version from taking effect.

use std::collections::HashMap;

use tagwright_layers::helm::as_digest;

use crate::lines::{self, Line, Syntax};
use crate::value::{self, Value};

/// How many lines away a key such as `digest` still belongs to a key such as `tag`.
const NEAR: usize = 3;

/// Lines are known by their indexes.
pub(crate) struct File<'a> {
    pub(crate) syntax: Syntax,
    pub(crate) lines: Vec<Line<'a>>,
    /// In a `.env` file, the last line that sets each variable.
    last_set: HashMap<&'a str, usize>,
    /// The lines that assign a digest, by the stem of their keys.
    digests: HashMap<String, Vec<usize>>,
    /// For each variable, a line that puts a digest after it.
    pinned: HashMap<&'a str, usize>,
}

impl<'a> File<'a> {
    pub(crate) fn read(text: &'a str, syntax: Syntax) -> Self {
        let lines = lines::all(text, syntax);
        let (mut last_set, mut digests) = (HashMap::new(), HashMap::<_, Vec<_>>::new());
        let mut pinned = HashMap::new();
        for (index, line) in lines.iter().enumerate() {
            pinned.extend(before_digests(line.code, syntax).into_iter().map(|name| (name, index)));
            if let Some((left, _)) = line.code.split_once('=').filter(|_| syntax == Syntax::Env) {
                last_set.extend(left.split_whitespace().last().map(|key| (key, index)));
            }
            if let Some(value) = value::assigned(line, syntax).filter(|it| is_digest(it.text)) {
                digests.entry(stem(value.key)).or_default().push(index);
            }
        }
        Self { syntax, lines, last_set, digests, pinned }
    }

    /// The line that holds a byte.
    pub(crate) fn line_at(&self, byte: usize) -> Option<(usize, &Line<'a>)> {
        let index = self.lines.partition_point(|line| line.start <= byte).checked_sub(1)?;
        Some((index, self.lines.get(index)?))
    }

    /// Why the value on a line does not count.
    pub(crate) fn override_of(&self, index: usize, value: &Value) -> Option<String> {
        let last = self.last_set.get(value.key).filter(|last| **last > index)?;
        Some(format!("line {} sets `{}` again", last + 1, value.key))
    }

    /// The line of a digest that seems to go with the version on a line. The digest decides what is pulled.
    pub(crate) fn digest_beside(&self, index: usize, value: &Value) -> Option<usize> {
        let key = Some(value.key).filter(|key| !key.is_empty())?;
        self.pinned.get(key).copied().or_else(|| self.digest_like(index, key))
    }

    fn digest_like(&self, index: usize, key: &str) -> Option<usize> {
        let stem = stem(key);
        let lines = self.digests.get(&stem)?;
        let from = lines.partition_point(|other| other + NEAR < index);
        let near = lines.get(from).filter(|other| **other <= index + NEAR);
        near.or(lines.first().filter(|_| !stem.is_empty())).copied()
    }
}

/// The variables in `node:${VERSION}-alpine@sha256:…`, or in `'node:' + version + '@sha256:…'`.
fn before_digests(code: &str, syntax: Syntax) -> Vec<&str> {
    let is_edge = |c: char| !c.is_alphanumeric() && c != '_';
    if syntax.has_bare_words() {
        let is_pin = |(_, rest): &(&str, &str)| rest.starts_with("sha256:") || rest.starts_with('$');
        let references = code.split_whitespace().filter_map(|word| word.split_once('@')).filter(is_pin);
        let variables = references.flat_map(|(reference, _)| reference.split('$').skip(1));
        return variables.filter_map(|it| it.trim_start_matches('{').split(is_edge).next()).collect();
    }
    let Some((before, _)) = code.split_once("@sha256:").or(code.split_once("'@'")) else { return Vec::new() };
    before.rsplit('+').skip(1).filter_map(|it| it.trim_end().rsplit(is_edge).next()).collect()
}

/// Spares most values the copies that a closer look takes.
fn is_digest(text: &str) -> bool {
    text.len() >= 64 && as_digest(text).is_some()
}

/// What `API_TAG`, `apiImageVersion` and `API_DIGEST` have in common.
fn stem(key: &str) -> String {
    let key = key.to_lowercase();
    let mut stem = key.as_str();
    for word in ["tag", "version", "digest", "sha256", "sha", "image"] {
        stem = stem.strip_suffix(word).unwrap_or(stem).trim_end_matches(['_', '-', '.']);
    }
    stem.to_owned()
}

/// Names places by their keys, so that a remembered write is still known after lines are added above it.
#[derive(Default)]
pub(crate) struct Ids(HashMap<String, usize>);

impl Ids {
    pub(crate) fn next(&mut self, value: &Value, image: &str) -> String {
        let name = format!("{} {image}", value.key).trim_start().to_owned();
        match *self.0.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1) {
            1 => name,
            count => format!("{name} ({count})"),
        }
    }
}
