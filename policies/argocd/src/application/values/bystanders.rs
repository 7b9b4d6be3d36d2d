//! Other images that an edit would retag or replace in a source that cannot be rendered.

use serde_json::Value;
use tagwright_guest::Location;
use tagwright_guest::syntax::pointer;
use tagwright_guest::writer::Edit;
use tagwright_layers::helm::{Body, KeySet, Naming, Shape};
use tagwright_layers::{Key, Spelled, files, last_part};

use super::stack::Stack;
use crate::application::source::Kind;
use crate::application::tool::Bystander;

/// `meant` are the keys that the write is for.
pub(super) fn of_edit(stack: &Stack, edit: &Edit, meant: &[Key]) -> Vec<Bystander> {
    let is_new = |key: &Key, text: &str| {
        let ruler = stack.values.ruler(key).and_then(|index| stack.values.layers.get(index));
        ruler.and_then(|layer| layer.body.written(key)).as_deref() != Some(text)
    };
    let changed =
        stack.set_by(edit).into_iter().filter(|(key, text)| !meant.contains(key) && is_new(key, text));
    let bystander = |(key, text): (Key, &str)| {
        stack
            .bystander_at(key.clone(), text)
            .or_else(|| stack.reshaped(&key))
            .or_else(|| stack.unseen_bystander(&key))
    };
    changed.filter_map(bystander).collect()
}

impl Stack<'_> {
    /// The keys that an edit decides for this source, with their new values.
    fn set_by<'e>(&self, Edit { at, value, .. }: &'e Edit) -> Vec<(Key, &'e str)> {
        let layers = self.values.layers.iter().enumerate().filter_map(|(index, layer)| {
            let is_hidden = |key: &Key| {
                let found = self.values.effective.lookup(key).tree;
                self.values.ruler(key) > Some(index) || found.text().is_some() && found.layer > index
            };
            let key = key_at(&layer.body, at).filter(|key| !is_hidden(key))?;
            Some((key, value.as_ref()?.as_str()?))
        });
        let is_override =
            files::file_of(at).is_some_and(|file| self.source.blocks.level_of(Some(file)).is_some());
        let entries = match value.as_ref().filter(|_| is_override) {
            Some(Value::Array(entries)) => entries.iter().collect(),
            entry => Vec::from_iter(entry),
        };
        let of_entry =
            |entry: &'e Value| Some((Key::parse(entry["name"].as_str()?).ok()?, entry["value"].as_str()?));
        layers.chain(entries.into_iter().filter_map(of_entry)).collect()
    }

    fn bystander_at(&self, key: Key, new: &str) -> Option<Bystander> {
        let values = &self.values.effective;
        if Spelled::parse(new).is_some_and(|it| last_part(it.name) == last_part(self.scope.image.normalized))
        {
            return match self.naming(&KeySet::whole(key)) {
                Naming::Other(name) | Naming::Namesake(name) => Some(Bystander::Replaced(name)),
                Naming::This | Naming::Nothing => None,
            };
        }
        let holder = values.get(&key.parent())?;
        let other_name = if holder.field("tag").is_none() { holder.version_key() } else { None };
        let key_set = KeySet::tag(
            Some(key).filter(|key| key.name().is_some_and(|it| it == "tag" || Some(it) == other_name))?,
        );
        let Naming::Other(name) = self.naming(&key_set) else { return None };
        Some(Bystander::Retagged(name))
    }

    fn reshaped(&self, key: &Key) -> Option<Bystander> {
        let found = self.values.effective.lookup(key);
        let clashes = match &found.tree.shape {
            Shape::Map(map) => found.depth == key.steps().len() && !map.is_empty(),
            _ => found.depth < key.steps().len() && found.tree.text().is_some(),
        };
        clashes.then(|| Bystander::Reshaped(key.prefix(found.depth).to_string()))
    }

    fn unseen_bystander(&self, key: &Key) -> Option<Bystander> {
        let is_common = matches!(key.prefix(1).name(), Some("image" | "imageTag"));
        let (running, image) = (&self.scope.running, self.scope.image);
        let runs_no_other =
            running.reference(image).is_some() && running.references().all(|it| image.is(it.name));
        let is_at_risk = is_common
            && self.kind == Kind::Helm
            && self.chart.0.is_empty()
            && self.naming(&KeySet::tag(key.clone())) == Naming::Nothing
            && !runs_no_other;
        is_at_risk.then(|| Bystander::Unseen(key.to_string()))
    }
}

/// The key that a layer keeps at a location, or would.
fn key_at(body: &Body, at: &Location) -> Option<Key> {
    let (start, root) = match body {
        Body::Set(key, ..) => (key.clone(), body.location(key)?),
        Body::Defaults(key, part) => (key.clone(), part.at.clone()),
        Body::Values(part) => (Key::default(), part.at.clone()),
        Body::Unseen => return None,
    };
    let last = |at: &Location| at.inner.last().unwrap_or(&at.pointer).clone();
    let key =
        pointer::keys(pointer::under(&last(at), &last(&root))?).fold(start, |key, name| key.child(&name));
    (body.location(&key).as_ref() == Some(at)).then_some(key)
}
