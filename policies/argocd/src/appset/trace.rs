//! Finds the element, file or literal that supplies a value of a generated Application.
//!
//! Nothing is inferred from the template's text. A candidate is changed on trial and the Application
//! is rendered again; the candidate is the origin only if exactly the wanted value then shows.

use serde_json::Value;
use tagwright_guest::Location;
use tagwright_guest::writer::Edit;
use tagwright_guest::writer::documents::{self, Node};

use super::generated::{Owner, State};
use super::inputs::Origin;
use super::proposals;
use super::tree::{self, Scalar};

/// The most trial renderings for one value.
const MAX_TRIALS: usize = 500;

/// Why the owner cannot make an edit of its Application.
#[derive(Debug, PartialEq)]
pub(super) enum Untraced {
    /// It would need a new entry in the template.
    NotSupplied,
    /// No single scalar gives the wanted value.
    NoOrigin,
    /// The value shows, but YAML reads it as something other than this string.
    NeedsQuotes,
}

/// Changes of the owner's inputs, each on top of those before it.
pub(super) struct Tracer<'a> {
    owner: &'a Owner,
    stored: &'a Node,
    pub(super) state: State,
    pub(super) changes: Vec<(Origin, Value)>,
}

impl<'a> Tracer<'a> {
    pub(super) fn new(owner: &'a Owner, stored: &'a Node) -> Self {
        Self { owner, stored, state: owner.state.clone(), changes: Vec::new() }
    }

    /// Changes inputs until the Application shows the edit.
    pub(super) fn make(&mut self, Edit { at, value }: &Edit) -> Result<(), Untraced> {
        match (value, tree::scalar(&self.state.effective, at)) {
            (Some(value), Some(old)) if old.json == *value => Ok(()),
            (Some(Value::String(new)), Some(old)) => self.change(at, &old, new).or_else(|untraced| {
                let halfway = old.with_tag_of(new).ok_or(untraced)?;
                self.change(at, &old, &halfway.text)?;
                self.change(at, &halfway, new)
            }),
            (Some(flag @ Value::Bool(_)), _) if at.pointer.ends_with("/forceString") => {
                self.set_flag(at, flag)
            }
            _ => Err(Untraced::NotSupplied),
        }
    }

    /// The origin of what a location shows now, found by trying a made-up value.
    pub(super) fn origin(&self, at: &Location, made_up: &str) -> Option<Origin> {
        let old = tree::scalar(&self.state.effective, at)?;
        self.trials(at, &old.text, made_up).next().map(|trial| trial.origin)
    }

    fn change(&mut self, at: &Location, old: &Scalar, new: &str) -> Result<(), Untraced> {
        if old.text == new {
            return Ok(());
        }
        let (mut best, mut untraced) = (None, Untraced::NoOrigin);
        for trial in self.trials(at, &old.text, new) {
            if trial.shown.is_string() {
                best = Some(trial);
                break;
            }
            // If the old value was a number, the new one may be a number too, provided that Helm prints it
            // exactly as the wanted text.
            let prints = tagwright_template::Value::from_json(&trial.shown, &|_| None).to_string();
            if old.json.is_number() && trial.shown.is_number() && prints == new {
                best.get_or_insert(trial);
            }
            untraced = Untraced::NeedsQuotes;
        }
        let Trial { origin, value, state, .. } = best.ok_or(untraced)?;
        self.accept(origin, value, state);
        Ok(())
    }

    /// `forceString` belongs to a parameter that the template has already, so it is no new entry.
    fn set_flag(&mut self, at: &Location, flag: &Value) -> Result<(), Untraced> {
        let templates = self.owner.templates().ok_or(Untraced::NotSupplied)?;
        let parameter = at.pointer.rsplit_once('/').map_or("", |(parameter, _)| parameter);
        let origin = Origin { pointer: at.pointer.clone(), ..templates.origin(parameter) };
        let state = self.try_out(&origin, flag).filter(|state| {
            templates.raw(parameter).is_object() && state.effective.json.pointer(&at.pointer) == Some(flag)
        });
        self.accept(origin, flag.clone(), state.ok_or(Untraced::NotSupplied)?);
        Ok(())
    }

    fn accept(&mut self, origin: Origin, value: Value, state: State) {
        self.changes.retain(|(earlier, _)| *earlier != origin);
        self.changes.push((origin, value));
        self.state = state;
    }

    fn try_out(&self, origin: &Origin, value: &Value) -> Option<State> {
        self.owner.state_with(self.state.inputs.with(origin, value), self.stored).ok()
    }

    /// The changes after which the location shows `new`.
    fn trials(&self, at: &Location, old: &str, new: &str) -> impl Iterator<Item = Trial> {
        self.candidates(at, old, new).into_iter().take(MAX_TRIALS).filter_map(move |(origin, text)| {
            let value = Value::String(text);
            let state = self.try_out(&origin, &value)?;
            let shown = tree::scalar(&state.effective, at).filter(|shown| shown.text == new)?.json;
            Some(Trial { origin, value, state, shown })
        })
    }

    /// The scalars that may supply the value at `at`, each with a new text to try. Generator inputs come
    /// before the template, because all rows share the template. Within each group, a scalar with the same
    /// pointer as `at` comes first, then longer texts.
    fn candidates(&self, at: &Location, old: &str, new: &str) -> Vec<(Origin, String)> {
        let Some(templates) = self.owner.templates() else { return Vec::new() };
        let mut scalars: Vec<_> = self.state.inputs.scalars().collect();
        scalars.sort_by_key(|(origin, text)| {
            (templates.include(&origin.part), origin.pointer != at.pointer, std::cmp::Reverse(text.len()))
        });
        // Inside YAML text, a literal is rewritten as any edit would, with the quotes that it needs.
        let outer = tree::text(&self.state.effective.json, &at.pointer);
        let rewritten = at.inner.first().and_then(|inner| documents::rewrite(outer, inner, &new.into()).ok());
        let lines =
            rewritten.as_ref().map(|rewritten| proposals::difference(outer, rewritten, |c| c == '\n'));
        let quoted = format!("\"{new}\"");
        let mut candidates = Vec::new();
        for (origin, source) in scalars {
            let mut texts = Vec::new();
            texts.extend(lines.into_iter().flat_map(|(old, new)| proposals::replacements(&source, old, new)));
            texts.extend(proposals::for_scalar(&source, old, new));
            if source.contains(": ") {
                texts.extend(proposals::replacements(&source, old, &quoted));
            }
            candidates.extend(texts.into_iter().map(|text| (origin.clone(), text)));
        }
        candidates
    }
}

struct Trial {
    origin: Origin,
    value: Value,
    state: State,
    shown: Value,
}

/// Trial values that differ from `text` in one character: the tag's first digit, or the last character. The
/// change is small so that the tag's origin can give it even under a fixed prefix or suffix.
pub(super) fn made_up(text: &str, tag: Option<&str>) -> Vec<String> {
    let name_and_tag = if tag.is_some() { text.split('@').next().unwrap_or(text) } else { text };
    let start = tag.and_then(|tag| name_and_tag.rfind(tag)).unwrap_or(0);
    let first_digit = name_and_tag.char_indices().find(|(at, c)| *at >= start && c.is_ascii_digit());
    let altered = |(at, c): (usize, char)| {
        Some([text.get(..at)?, if c == '7' { "8" } else { "7" }, text.get(at + c.len_utf8()..)?].concat())
    };
    let positions = tag.and(first_digit).into_iter().chain(name_and_tag.char_indices().last());
    positions.filter_map(altered).chain(text.is_empty().then(|| "x".to_owned())).collect()
}
