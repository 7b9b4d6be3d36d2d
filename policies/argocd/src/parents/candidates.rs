//! Edits of a parent's documents that might give an edit of its child. Only a render can tell.

use std::cmp::Reverse;

use serde_json::Value;
use tagwright_guest::Location;
use tagwright_guest::syntax::pointer;
use tagwright_guest::writer::{Edit, documents};
use tagwright_layers::files::Part;

use crate::appset::{proposals, tree};

/// How deep YAML in strings is opened, as for a child's `values` within its parent's.
const MAX_NESTING: usize = 2;

/// A scalar that may supply a value.
pub(super) struct Candidate {
    pub(super) at: Location,
    text: String,
    /// What it would have to become, the likeliest first.
    pub(super) proposals: Vec<String>,
}

/// The documents, and the YAML in their strings as documents of its own.
pub(super) fn opened(mut parts: Vec<Part>) -> Vec<Part> {
    let mut next = 0;
    while let Some(part) = parts.get(next) {
        let open = |(at, value): (String, &Value)| {
            let text = value.as_str().filter(|text| text.contains(": ") || text.contains("\":"))?;
            let node = documents::parse(text).ok()?;
            if text.contains("\n---") {
                return None;
            }
            let at = part.at.descend(&at).inside();
            (node.json.is_object() || node.json.is_array()).then(|| Part::new(at, node))
        };
        let leaves = tree::leaves(&part.json).into_iter().filter(|_| part.at.inner.len() < MAX_NESTING);
        let inner: Vec<_> = leaves.filter_map(open).collect();
        parts.extend(inner);
        next += 1;
    }
    parts
}

/// The scalars that could turn `old` into `new`. Their order is the same for every child.
pub(super) fn for_scalar(parts: &[Part], old: &str, new: &str) -> Vec<Candidate> {
    let is_opened = |at: &Location| {
        parts.iter().any(|part| {
            (&part.at.document, &part.at.pointer) == (&at.document, &at.pointer)
                && part.at.inner.split_last().is_some_and(|(_, above)| above == at.inner)
        })
    };
    let mut candidates = Vec::new();
    for part in parts {
        for (at, value) in tree::leaves(&part.json) {
            let Some(text) = value.as_str().or(value.is_null().then_some("")) else { continue };
            let (at, proposals) = (part.at.descend(&at), proposals::for_scalar(text, old, new));
            if !proposals.is_empty() && !is_opened(&at) {
                candidates.push(Candidate { at, text: text.to_owned(), proposals });
            }
        }
    }
    candidates
}

impl Candidate {
    /// Its text with a sentinel in the part that is to change. A version stays a version.
    pub(super) fn marked(&self, sentinel: &str) -> String {
        let new = self.proposals.first().map_or("", String::as_str);
        let (part, _) = proposals::difference(&self.text, new, |c| matches!(c, ':' | '@' | '\n' | ' '));
        let (before, after) = part.split_at(part.find(|c: char| c.is_ascii_digit()).unwrap_or(part.len()));
        match part {
            "" => [&self.text, sentinel].concat(),
            _ => self.text.replace(part, &[before, sentinel, after].concat()),
        }
    }
}

/// Digits that no tag is likely to hold.
pub(super) fn sentinel(index: usize) -> String {
    format!("9{index:05}9")
}

/// A new entry, put into each map or list that a template may copy into the child, the likeliest first.
pub(super) fn for_entry(parts: &[Part], child: &Value, edit: &Edit) -> Vec<Edit> {
    let name = tree::text(child, "/metadata/name");
    let mut ranked = Vec::new();
    // The map or list that takes the entry may come from a template's text or a patch, and only its parent
    // from the values. So both are tried.
    let holders: Vec<_> =
        tree::ancestors(&edit.at.pointer).filter(|at| child.pointer(at).is_some()).collect();
    for (height, holder) in holders.into_iter().rev().take(2).enumerate() {
        let (Some(held), Some(rest)) = (child.pointer(holder), pointer::under(&edit.at.pointer, holder))
        else {
            continue;
        };
        // A template may print a map as the child's `values` text.
        let printed = held.as_str().and_then(|text| documents::parse(text).ok()).zip(edit.at.inner.first());
        for part in parts {
            for (at, value, is_own) in values(&part.json, name) {
                if let Some((_, inner)) =
                    printed.as_ref().filter(|(it, _)| value.is_object() && it.json == *value)
                {
                    let edit = Edit { at: part.at.descend(&at).descend(inner), value: edit.value.clone() };
                    ranked.push(((Reverse(is_own), Reverse(true), height), edit));
                }
                let has_same_key = at.rsplit('/').next() == holder.rsplit('/').next();
                let is_alike = std::mem::discriminant(value) == std::mem::discriminant(held);
                if is_alike && (value == held || has_same_key) {
                    let mut at = part.at.descend(&at).descend(rest);
                    at.inner.extend(edit.at.inner.iter().cloned());
                    let rank = (Reverse(is_own), Reverse(value == held), height);
                    ranked.push((rank, Edit { at, value: edit.value.clone() }));
                }
            }
        }
    }
    ranked.sort_by_key(|(rank, _)| *rank);
    ranked.into_iter().map(|(_, edit)| edit).collect()
}

/// Every value with its pointer, and whether it lies in something that has the child's name.
fn values<'a>(json: &'a Value, name: &str) -> Vec<(String, &'a Value, bool)> {
    let is_name = |text: &str| !text.is_empty() && name.split('-').any(|word| word == text) || text == name;
    let (mut open, mut found) = (vec![(String::new(), json, false)], Vec::new());
    while let Some((at, value, is_own)) = open.pop() {
        let is_own = is_own || ["/name", "/metadata/name"].iter().any(|at| is_name(tree::text(value, at)));
        let member = |(key, member): (String, _)| (pointer::join(&at, &key), member, is_own || is_name(&key));
        open.extend(tree::members(value).map(member));
        found.push((at, value, is_own));
    }
    found
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use tagwright_guest::Document;

    use super::*;

    #[test]
    fn a_sentinel_goes_where_the_version_is() {
        for (text, old, new, want) in [
            ("1.0.0", "1.0.0", "1.2.0", "#1.0.0"),
            ("v1.0.0", "1.0.0", "1.2.0", "v#1.0.0"),
            ("r2.example/api:1.0", "1.0", "1.2", "r2.example/api:#1.0"),
            ("stable", "stable", "1.2", "stable#"),
            ("", "", "1.2", "#"),
        ] {
            let parts = [Part { at: Document::Input(0).root(), json: json!({"tag": text}) }];
            let marked: Vec<_> = for_scalar(&parts, old, new).iter().map(|it| it.marked("#")).collect();
            assert_eq!(marked, [want]);
        }
    }
}
