//! Marks that stand in text for what cannot be computed: `⟦server⟧`.
//!
//! A mark is a valid plain scalar, so text that holds one still parses as YAML.

const OPEN: char = '⟦';
const CLOSE: char = '⟧';

/// The mark for something with this name.
pub fn mark(name: &str) -> String {
    let plain = name.chars().filter(|c| c.is_alphanumeric() || " ._-/()".contains(*c));
    [OPEN].into_iter().chain(plain.take(200)).chain([CLOSE]).collect()
}

/// Splits text at its first mark: what is before, the mark's name, and what is after.
pub fn split(text: &str) -> Option<(&str, &str, &str)> {
    let (before, rest) = text.split_once(OPEN)?;
    let (name, after) = rest.split_once(CLOSE)?;
    Some((before, name, after))
}

/// The name of the first mark in the text.
pub fn first(text: &str) -> Option<&str> {
    split(text).map(|(_, name, _)| name)
}
