//! Finds the edits of a parent that give the edits of its child.
//!
//! Nothing is inferred from a template's text. A candidate is changed on trial and the parent is rendered
//! again; the candidate is the origin only if the child then shows the wanted value.

use std::cell::Cell;

use serde_json::Value;
use tagwright_guest::writer::Edit;
use tagwright_guest::writer::documents::Node;
use tagwright_guest::writer::rendering::{self, Source, Trial};
use tagwright_guest::{Location, Problem};

use super::advice::{self, Untraced};
use super::candidates::{self, Candidate};
use super::draft::Draft;
use super::memo::Link;
use super::{family, spread};
use crate::application::{self, Application};
use crate::appset::tree::{self, Scalar};

/// The most renders for one value, once its candidates are narrowed down.
const MAX_TRIALS: usize = 8;

/// The edits of a parent and its files after which `source` renders the child with `edits`.
pub(super) fn trace(
    parent: &Application,
    source: &str,
    link: &Link,
    edits: &[Edit],
) -> Result<Vec<Edit>, Problem> {
    let mut tracer = Tracer::new(parent, source, link)?;
    let before = tracer.state.child.clone();
    for edit in edits {
        tracer.make(edit).map_err(|why| advice::untraced(parent, link, edit, why))?;
    }
    match spread::harm(parent, &before, &tracer.state.child, edits) {
        Some(pointer) => Err(advice::shared(parent, link, &pointer, tracer.origins.first())),
        None => Ok(tracer.origins),
    }
}

/// Where the parent or its files seem to give each of the child's versions, which is enough for a report. Each is
/// given with its location in the child.
pub(super) fn origins(
    parent: &Application,
    source: &str,
    link: &Link,
    versions: &[(&Location, &str)],
) -> Result<Vec<Option<Location>>, Problem> {
    let tracer = Tracer::new(parent, source, link)?;
    let parts = candidates::opened(tracer.state.draft.documents());
    let origin = |(at, version): &(&Location, &str)| {
        let old = scalar(&tracer.state.child, at)?.text;
        let new = old.replace(version, &format!("{version}1"));
        let [only] = &tracer.narrow(candidates::for_scalar(&parts, &old, &new), at)[..] else { return None };
        Some(only.at.clone())
    };
    Ok(versions.iter().map(origin).collect())
}

/// What some inputs render.
struct State {
    draft: Draft,
    resources: Vec<Value>,
    child: Value,
}

/// Changes of the parent's inputs, each on top of those before it.
struct Tracer<'a> {
    source: Source,
    link: &'a Link,
    state: State,
    origins: Vec<Edit>,
    /// How many changed parents have had their sources declared.
    declared: Cell<usize>,
}

impl<'a> Tracer<'a> {
    fn new(parent: &Application, source: &str, link: &'a Link) -> Result<Self, Problem> {
        let source = family::source(parent, source)?;
        let resources = rendering::render(family::trial(&source))?.resources;
        let child = family::pick(&resources, link).ok_or_else(|| advice::gone(parent))?.clone();
        let state = State { draft: Draft::new(parent, &source), child, resources };
        Ok(Self { source, link, state, origins: Vec::new(), declared: Cell::new(0) })
    }

    fn make(&mut self, edit: &Edit) -> Result<(), Untraced> {
        let at = &edit.at;
        match (&edit.value, scalar(&self.state.child, at)) {
            (Some(value), Some(old)) if old.json == *value => Ok(()),
            (Some(Value::String(new)), Some(old)) => self.change(at, &old, new).or_else(|untraced| {
                let halfway = old.with_tag_of(new).ok_or(untraced)?;
                self.change(at, &old, &halfway.text)?;
                self.change(at, &halfway, new)
            }),
            _ => self.add(edit),
        }
    }

    fn change(&mut self, at: &Location, old: &Scalar, new: &str) -> Result<(), Untraced> {
        if old.text == new {
            return Ok(());
        }
        let parts = candidates::opened(self.state.draft.documents());
        let candidates = self.narrow(candidates::for_scalar(&parts, &old.text, new), at);
        let edits =
            candidates.iter().flat_map(|it| it.proposals.iter().map(|text| Edit::set(&it.at, &**text)));
        let mut untraced = Untraced::NoOrigin;
        for (origin, state) in self.try_each(edits) {
            let Some(shown) = scalar(&state.child, at) else { continue };
            // If the old value was a number, the new one may be a number too, provided that Helm prints it
            // exactly as the wanted text.
            let prints = || tagwright_template::Value::from_json(&shown.json, &|_| None).to_string();
            if shown.json == new || old.json.is_number() && shown.text == new && prints() == new {
                self.accept(origin, state);
                return Ok(());
            }
            if shown.json.is_number() && shown.text.parse::<f64>().ok() == new.parse().ok() {
                untraced = Untraced::NeedsQuotes;
            }
        }
        Err(untraced)
    }

    /// Keeps the candidates that reach a location. Each gets a sentinel, all in one render, which siblings
    /// with the same tag can share.
    fn narrow(&self, candidates: Vec<Candidate>, at: &Location) -> Vec<Candidate> {
        if candidates.len() < 2 {
            return candidates;
        }
        let mark =
            |(index, it): (usize, &Candidate)| Edit::set(&it.at, it.marked(&candidates::sentinel(index)));
        let draft = self.state.draft.clone().with_many(candidates.iter().enumerate().map(mark));
        let shown = self.render(vec![draft]).pop().flatten().and_then(|state| scalar(&state.child, at));
        // A template may reject a sentinel, or name the child after one.
        let Some(shown) = shown else { return candidates };
        let reaches = |(index, _): &(usize, Candidate)| shown.text.contains(&candidates::sentinel(*index));
        candidates.into_iter().enumerate().filter(reaches).map(|(_, candidate)| candidate).collect()
    }

    /// A new entry must reach this child alone, since each sibling would add it again.
    fn add(&mut self, edit: &Edit) -> Result<(), Untraced> {
        let State { draft, resources, child } = &self.state;
        let wanted = tree::edited(child, std::slice::from_ref(edit)).ok_or(Untraced::NotSupplied)?;
        let is_exact = |state: &State| {
            let others = resources.iter().zip(&state.resources).filter(|(old, _)| *old != child);
            spread::differences(&wanted, &state.child).is_empty()
                && resources.len() == state.resources.len()
                && others.into_iter().all(|(old, new)| old == new)
        };
        let mut edits =
            candidates::for_entry(&candidates::opened(draft.documents()), child, edit).into_iter();
        // The likeliest edit is nearly always right, so it is tried alone first to save renders.
        let first = self.try_each(edits.by_ref().take(1)).into_iter().find(|(_, state)| is_exact(state));
        let found = first.or_else(|| self.try_each(edits).into_iter().find(|(_, state)| is_exact(state)));
        let (origin, state) = found.ok_or(Untraced::NotSupplied)?;
        self.accept(origin, state);
        Ok(())
    }

    fn accept(&mut self, origin: Edit, state: State) {
        self.origins.retain(|earlier| earlier.at != origin.at || origin.at.pointer.ends_with("/-"));
        self.origins.push(origin);
        self.state = state;
    }

    /// The edits after which the parent still renders the child, all in one round.
    fn try_each(&self, edits: impl Iterator<Item = Edit>) -> Vec<(Edit, State)> {
        let drafts = edits.filter_map(|edit| Some((self.state.draft.clone().with(&edit)?, edit)));
        let (drafts, edits): (Vec<_>, Vec<_>) = drafts.take(MAX_TRIALS).unzip();
        edits.into_iter().zip(self.render(drafts)).filter_map(|(edit, state)| Some((edit, state?))).collect()
    }

    fn render(&self, drafts: Vec<Draft>) -> Vec<Option<State>> {
        let trials: Vec<_> = drafts.iter().map(|draft| self.trial(draft)).collect();
        let mut outputs = rendering::render_all(trials.iter().flatten().cloned().collect()).into_iter();
        let state = |(draft, trial): (Draft, Option<Trial>)| {
            let resources = trial.and_then(|_| outputs.next())?.ok()?.resources;
            Some(State { draft, child: family::pick(&resources, self.link)?.clone(), resources })
        };
        drafts.into_iter().zip(trials).map(state).collect()
    }

    fn trial(&self, draft: &Draft) -> Option<Trial> {
        let mut trial = family::trial(&self.source);
        if let Some((parent, overrides)) = draft.changed_call() {
            let prefix = format!(
                "{}/{}/{}",
                self.link.name,
                self.declared.replace(self.declared.get() + 1),
                family::PREFIX
            );
            let sources = application::declare_sources_with(&parent, &overrides, &prefix).ok()?;
            trial.source = sources.into_iter().find(|source| source.name.ends_with(&self.source.name))?.name;
        }
        trial.mounts = draft.changed_files();
        Some(trial)
    }
}

fn scalar(json: &Value, at: &Location) -> Option<Scalar> {
    tree::scalar(&Node { json: json.clone(), spellings: Vec::new() }, at)
}
