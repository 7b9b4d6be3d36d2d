//! How Helm layers values.

use serde_json::Value;
use tagwright_guest::{Location, writer};

use super::{Shape, Tree};
use crate::files::Part;
use crate::{Key, Step};

/// One source of values. `T` is whatever the writer needs to know about where it came from.
#[derive(Clone, Debug)]
pub struct Layer<T> {
    /// In a few words, for people.
    pub name: String,
    /// What it says.
    pub body: Body,
    /// The writer's own.
    pub origin: T,
}

/// What a layer says.
#[derive(Clone, Debug)]
pub enum Body {
    /// A chart's `values.yaml`, which for a subchart applies under its key.
    Defaults(Key, Part),
    /// A values file, or inline values.
    Values(Part),
    /// One `--set`: its key, its value as written, and that value as Helm reads it.
    Set(Key, Part, Value),
    /// It is out of sight.
    Unseen,
}

impl Body {
    /// Where this layer keeps a key, or would.
    pub fn location(&self, key: &Key) -> Option<Location> {
        match self {
            Self::Defaults(under, part) => Some(part.at.descend(&key.under(under)?.pointer())),
            Self::Values(part) => Some(part.at.descend(&key.pointer())),
            Self::Set(own, written, _) => (own == key).then(|| written.at.clone()),
            Self::Unseen => None,
        }
    }

    /// What this layer says at a key, as written.
    pub fn written(&self, key: &Key) -> Option<String> {
        let value = match self {
            Self::Set(own, written, _) if own == key => written.json.clone(),
            _ => self.value(key)?,
        };
        Some(value.as_str().map_or_else(|| value.to_string(), str::to_owned))
    }

    /// What this layer says at a key, as Helm reads it.
    fn value(&self, key: &Key) -> Option<Value> {
        match self {
            Self::Defaults(under, part) => part.value_at(&key.under(under)?.pointer()),
            Self::Values(part) => part.value_at(&key.pointer()),
            Self::Set(own, _, value) => (own == key).then(|| value.clone()),
            Self::Unseen => None,
        }
    }
}

/// Layers, and the values that they give together.
#[derive(Debug)]
pub struct Values<T> {
    /// Lowest first.
    pub layers: Vec<Layer<T>>,
    /// What templates see.
    pub effective: Tree,
}

impl<T> Values<T> {
    /// Merges layers, given lowest first.
    ///
    /// Helm merges all that the user gives before it looks at the chart. So an index of `--set`
    /// cannot reach into a list of the chart's, and a `null` that a higher map replaces no longer
    /// hides the chart's defaults.
    pub fn new(layers: Vec<Layer<T>>) -> Self {
        let empty = || Tree { layer: 0, shape: Shape::Map(Default::default()) };
        let (mut defaults, mut given) = (empty(), empty());
        for (index, layer) in layers.iter().enumerate() {
            match &layer.body {
                Body::Defaults(under, part) if part.json.is_object() => {
                    if let Some(lower) = defaults.entry(under.steps(), index) {
                        lower.merge(Tree::of(part, index));
                    }
                }
                Body::Values(part) if part.json.is_object() => given.merge(Tree::of(part, index)),
                Body::Set(key, _, value) => {
                    if let Some(lower) = given.entry(key.steps(), index) {
                        *lower = Tree::new(value, index);
                    }
                }
                _ => {}
            }
        }
        defaults.merge(given);
        Self { layers, effective: defaults }
    }

    /// The layer that decides a key: by setting it, or by deleting it or something above it.
    pub fn ruler(&self, key: &Key) -> Option<usize> {
        let found = self.effective.lookup(key);
        (found.depth == key.steps().len() || found.tree.is_null()).then_some(found.tree.layer)
    }

    /// The boolean at a key. The string `"false"` is none.
    pub(super) fn boolean(&self, key: &Key) -> Option<bool> {
        self.layers.get(self.ruler(key)?)?.body.value(key)?.as_bool()
    }

    /// The outermost list that a key leads through, and the layer that gives that list.
    pub fn list_around(&self, key: &Key) -> Option<(Key, &Tree)> {
        let list = key.prefix(key.steps().iter().position(|step| matches!(step, Step::Index(_)))?);
        let tree = self.effective.get(&list).filter(|tree| matches!(tree.shape, Shape::List(_)))?;
        Some((list, tree))
    }

    /// The layers that set a key or are out of sight, lowest first.
    pub fn explain(&self, key: &Key) -> Vec<writer::Layer> {
        let ruler = self.ruler(key);
        let explain = |(index, layer): (usize, &Layer<T>)| {
            let (value, wins) = (layer.body.written(key), ruler == Some(index));
            let value = value.or_else(|| wins.then(|| "null".to_owned()));
            let at = layer.body.location(key);
            (value.is_some() || matches!(layer.body, Body::Unseen)).then(|| writer::Layer {
                name: layer.name.clone(),
                at,
                value,
                wins,
            })
        };
        self.layers.iter().enumerate().filter_map(explain).collect()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use tagwright_guest::Document;

    use super::*;

    fn part(json: Value) -> Part {
        Part { at: Document::Input(0).root(), json }
    }

    fn key(text: &str) -> Key {
        Key::parse(text).unwrap()
    }

    #[test]
    fn layers_merge_as_in_helm() {
        let chart =
            || Body::Defaults(Key::default(), part(json!({"a": {"x": "1", "y": "1"}, "l": ["1", "2"]})));
        let file = |json| Body::Values(part(json));
        let set = |name| Body::Set(key(name), part(json!("s")), json!("s"));
        for (about, bodies, at, want, ruler) in [
            ("maps merge", vec![file(json!({"a": {"x": "2"}}))], "a.y", Some("1"), Some(0)),
            ("null deletes", vec![file(json!({"a": null}))], "a.y", None, Some(1)),
            (
                "a replaced null is void",
                vec![file(json!({"a": null})), file(json!({"a": {}}))],
                "a.y",
                Some("1"),
                Some(0),
            ),
            ("an empty file says nothing", vec![file(json!(null))], "a.x", Some("1"), Some(0)),
            ("lists are replaced", vec![file(json!({"l": ["3"]}))], "l[1]", None, None),
            ("an index replaces the chart's list", vec![set("l[0]")], "l[1]", None, None),
            (
                "an index edits a given list",
                vec![file(json!({"l": ["3", "4"]})), set("l[0]")],
                "l[1]",
                Some("4"),
                Some(1),
            ),
        ] {
            let layer = |body| Layer { name: String::new(), body, origin: () };
            let values = Values::new([chart()].into_iter().chain(bodies).map(layer).collect());
            assert_eq!(
                (values.effective.text_at(&key(at)), values.ruler(&key(at))),
                (want, ruler),
                "{about}"
            );
        }
    }
}
