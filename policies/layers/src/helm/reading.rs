//! The part of a chart's templates that bears on images, and looking up keys in it.

use super::plain;
use crate::labels;

/// A template without these is not rewritten, which saves a large chart most of the time.
const HINTS: [&str; 4] = ["image: ", ".tag", "Tag", ".version"];

/// `spec.version` of an operator's resource. A label of that name stands deeper, or in a helper at the margin.
pub(super) const SPEC_VERSION: &str = "  version: ";

/// Templates in their plain spelling, without comments and version labels, which say nothing of what pods run.
#[derive(Clone, Debug)]
pub(super) struct Reading {
    all: String,
    for_images: String,
}

impl Reading {
    pub(super) fn of<'a>(templates: impl Iterator<Item = &'a str>) -> Self {
        let (near, far): (Vec<_>, Vec<_>) =
            templates.partition(|text| HINTS.iter().any(|hint| text.contains(hint)));
        let plain = plain::text(near);
        let is_inert = |line: &str| {
            line.trim_start().starts_with('#') || labels::KEYS.iter().any(|key| line.contains(key))
        };
        let lines = || plain.split_inclusive('\n').filter(|line| !is_inert(line));
        let far = || far.iter().flat_map(|text| [text, "\n"]);
        Self {
            all: lines().chain(far()).collect(),
            for_images: lines().filter(|line| !is_aside(line)).chain(far()).collect(),
        }
    }

    /// The text that decides what a `tag` does. An operator's resource may take it in any field.
    pub(super) fn for_tag(&self, tag: &str) -> &str {
        let map = maps_around(tag).last().unwrap_or(tag);
        if reads(&self.for_images, tag) || reads(&self.for_images, map) {
            &self.for_images
        } else {
            &self.all
        }
    }
}

/// Whether a line sets a field that is no image, such as a label or a variable's `value`.
fn is_aside(line: &str) -> bool {
    let Some((field, value)) = line.split_once(": ").filter(|(field, _)| !field.contains("{{")) else {
        return false;
    };
    let field = field.to_ascii_lowercase();
    !(field.contains("image")
        || line.starts_with(SPEC_VERSION)
        || field.ends_with("tag")
        || value.contains(':')
        || value.contains("repository"))
}

/// The maps that a key lies in, from `.Values` on.
pub(super) fn maps_around(word: &str) -> impl Iterator<Item = &str> {
    word.match_indices('.').skip(1).filter_map(|(at, _)| word.get(..at))
}

/// Whether an operand is the `tag` of a variable or of a helper's argument.
pub(super) fn is_tag_of_variable(operand: &str) -> bool {
    operand.ends_with(".tag") && !operand.contains(".Values.")
}

/// Whether a map around a key is handed on or ranged over, and something reads the key's name from a variable.
pub(super) fn reads_indirectly(text: &str, key: &str) -> bool {
    let name = key.get(key.rfind('.').unwrap_or(0)..).unwrap_or(key);
    let is_of_variable = |at: usize| {
        let before = text.get(..at).unwrap_or_default();
        !before.rsplit(|c| !plain::is_in_path(c)).next().unwrap_or_default().contains(".Values")
    };
    maps_around(key).skip(1).any(|map| reads(text, map)) && places(text, name).any(is_of_variable)
}

pub(super) fn reads(text: &str, key: &str) -> bool {
    places(text, key).next().is_some()
}

pub(super) fn count(text: &str, key: &str) -> usize {
    places(text, key).count()
}

/// Each line that reads a key, once.
pub(super) fn lines_with<'a>(text: &'a str, key: &str) -> Vec<&'a str> {
    let (mut lines, mut rest) = (Vec::new(), text);
    while let Some((before, after)) = { places(rest, key).next() }.and_then(|at| rest.split_at_checked(at)) {
        let start = before.rfind('\n').map_or(0, |at| at + 1);
        let end = before.len() + after.find('\n').unwrap_or(after.len());
        lines.extend(rest.get(start..end));
        rest = rest.get(end + 1..).unwrap_or_default();
    }
    lines
}

/// Where a key is read itself, not for a key below it.
fn places(text: &str, key: &str) -> impl Iterator<Item = usize> {
    let is_whole =
        move |at: &usize| !text.get(at + key.len()..).unwrap_or_default().starts_with(plain::is_in_path);
    text.match_indices(key).map(|(at, _)| at).filter(is_whole)
}
