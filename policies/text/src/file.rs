//! A file's lines, and what elsewhere in it would keep a new version from taking effect.

use std::collections::HashMap;

use tagwright_layers::helm::as_digest;

use crate::lines::{self, Line, Syntax};
use crate::pins::is_pinned;
use crate::value::{self, Value};

/// How many lines away a key such as `digest` still belongs to a key such as `tag`.
const NEAR: usize = 3;

/// Lines are known by their indexes.
pub(crate) struct File<'a> {
    pub(crate) syntax: Syntax,
    pub(crate) lines: Vec<Line<'a>>,
    /// For a line that sets a variable, the next that sets it again before anything could use it.
    set_again: HashMap<usize, usize>,
    /// The lines that assign a digest, by the stem of their keys.
    digests: HashMap<String, Vec<usize>>,
    /// The first line that puts a digest after an expression. Any variable may reach that.
    pinned: Option<usize>,
    /// Such lines of other files, each after its file's name.
    pub(crate) pinned_elsewhere: Vec<(String, String)>,
}

impl<'a> File<'a> {
    pub(crate) fn read(text: &'a str, syntax: Syntax) -> Self {
        let lines = lines::all(text, syntax);
        let (mut last_set, mut set_again) = (HashMap::new(), HashMap::new());
        let mut digests = HashMap::<_, Vec<_>>::new();
        for (index, line) in lines.iter().enumerate() {
            if syntax == Syntax::Dockerfile && !is_declaration(line.code) {
                last_set = HashMap::new();
            } else if let Some(key) = variable_set(line.code, syntax) {
                set_again.extend(last_set.insert(key, index).map(|earlier| (earlier, index)));
            }
            if let Some(value) = value::assigned(line, syntax).filter(|it| is_digest(it.text)) {
                digests.entry(stem(value.key)).or_default().push(index);
            }
        }
        let pinned = lines.iter().position(|line| is_pinned(line.code, !digests.is_empty()));
        Self { syntax, lines, set_again, digests, pinned, pinned_elsewhere: Vec::new() }
    }

    /// The line that holds a byte.
    pub(crate) fn line_at(&self, byte: usize) -> Option<(usize, &Line<'a>)> {
        let index = self.lines.partition_point(|line| line.start <= byte).checked_sub(1)?;
        Some((index, self.lines.get(index)?))
    }

    /// Why the value on a line does not count.
    pub(crate) fn override_of(&self, index: usize, value: &Value) -> Option<String> {
        Some(format!("line {} sets `{}` again", self.set_again.get(&index)? + 1, value.key))
    }

    /// Where a digest is that may go with the version on a line. The digest decides what is pulled.
    pub(crate) fn digest_beside(&self, index: usize, value: &Value) -> Option<String> {
        let key = Some(value.key).filter(|key| !key.is_empty())?;
        let here = |line: usize| format!("on line {}", line + 1);
        if let Some(line) = self.digest_like(index, key) {
            return Some(here(line));
        }
        // No second digest can follow a value that has one.
        if value.text.contains('@') {
            return None;
        }
        let names_key =
            |line: &str| line.split(|c: char| !c.is_alphanumeric() && c != '_').any(|it| it == key);
        let elsewhere = self.pinned_elsewhere.iter().find(|(_, line)| names_key(line));
        self.pinned.map(here).or(elsewhere.map(|(file, _)| format!("in {file}")))
    }

    fn digest_like(&self, index: usize, key: &str) -> Option<usize> {
        let stem = stem(key);
        let lines = self.digests.get(&stem)?;
        let from = lines.partition_point(|other| other + NEAR < index);
        let near = lines.get(from).filter(|other| **other <= index + NEAR);
        near.or(lines.first().filter(|_| !stem.is_empty())).copied()
    }
}

/// The variable that a line sets, if that hides what earlier lines have set it to.
fn variable_set(code: &str, syntax: Syntax) -> Option<&str> {
    let (left, right) = code.split_once('=').filter(|_| syntax.has_bare_words())?;
    let key = left.trim_end_matches([':', '?']).split_whitespace().last()?;
    (!right.contains(&format!("${key}")) && !right.contains(&format!("${{{key}"))).then_some(key)
}

fn is_declaration(code: &str) -> bool {
    let first = code.split_whitespace().next();
    first.is_none_or(|word| ["arg", "env"].iter().any(|it| it.eq_ignore_ascii_case(word)))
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
