//! A release's values: the chart's, those of `valuesFrom`, `spec.values`, and last each `targetPath`.

use serde_json::Value;
use tagwright_guest::Code;
use tagwright_guest::writer::{documents, rendering};
use tagwright_guest::{Location, Problem};
use tagwright_inventory::flux::neighbour;
use tagwright_layers::Key;
use tagwright_layers::files::Part;
use tagwright_layers::helm::{Body, Layer, Shape, Values};

pub(super) struct Layers {
    pub(super) values: Values<()>,
    /// `spec.values`, which is the last layer.
    pub(super) inline: Part,
    /// The keys that a `targetPath` sets over everything else, each with that item of `valuesFrom`.
    overwritten: Vec<(Key, Location)>,
}

impl Layers {
    pub(super) fn of(release: &Part) -> Self {
        let layer = |name: String, body| Layer { name, body, origin: () };
        let (mut layers, mut overwritten) = (vec![layer("chart defaults".into(), Body::Unseen)], Vec::new());
        for item in release.items("/spec/valuesFrom") {
            match item.text("/targetPath") {
                "" => layers.push(layer(
                    format!("{} {}", item.text("/kind"), item.text("/name")),
                    body(release, &item),
                )),
                path => overwritten.extend(Key::parse(path).map(|key| (key, item.at.key("targetPath")))),
            }
        }
        let json = release.json.pointer("/spec/values").cloned().unwrap_or(Value::Null);
        let inline = Part { at: release.at.descend("/spec/values"), json };
        layers.push(layer("spec.values".into(), Body::Values(inline.clone())));
        Self { values: Values::new(layers), inline, overwritten }
    }

    /// Refuses a key at which `spec.values` would have no effect, or would drop other values.
    pub(super) fn require_writable(&self, key: &Key) -> Result<(), Problem> {
        let overlaps = |other: &Key| key.under(other).or_else(|| other.under(key)).is_some();
        if let Some((_, at)) = self.overwritten.iter().find(|(other, _)| overlaps(other)) {
            let message = format!("`valuesFrom` sets `{key}` by `targetPath`, which beats `spec.values`");
            let help = "mark that value with a setter comment, or move it into `spec.values`";
            return Err(Problem::new(Code::Shadowed, message).help(help).at(at));
        }
        let found = self.values.effective.lookup(key);
        let is_inline = |layer: usize| layer + 1 == self.values.layers.len();
        let has_index = key.to_string().replace("\\[", "").contains('[');
        let why = match (self.values.list_around(key), &found.tree.shape) {
            (Some((list, tree)), _) if !is_inline(tree.layer) => {
                format!("it would replace the list `{list}`")
            }
            (None, _) if has_index => "it would replace a list that this run cannot read".to_owned(),
            (_, Shape::List(_)) => "it names a list, or an item that the list lacks".to_owned(),
            (_, Shape::Map(_)) if found.depth == key.steps().len() => "it holds a map".to_owned(),
            (_, Shape::Text(_)) if found.depth < key.steps().len() => {
                format!("`{}` is no map", key.prefix(found.depth))
            }
            _ => return Ok(()),
        };
        Err(Problem::new(Code::Unwritable, format!("`spec.values` cannot take `{key}`: {why}"))
            .help("correct the key, or put the whole list in `spec.values`")
            .at(&self.at(key)))
    }

    /// Refuses a key whose value may come from a `valuesFrom` out of sight: a write could be a step down.
    pub(super) fn require_in_sight(&self, key: &Key) -> Result<(), Problem> {
        let ruler = self.values.ruler(key).unwrap_or(0);
        let mut above = self.values.layers.iter().skip(ruler + 1);
        let Some(unseen) = above.find(|layer| matches!(layer.body, Body::Unseen)) else { return Ok(()) };
        let message = format!("the {} of `valuesFrom` cannot be read, and may set `{key}`", unseen.name);
        Err(Problem::new(Code::UnreadableValues, message)
            .help(format!("set `{key}` in `spec.values` to the version that runs now")))
    }

    pub(super) fn at(&self, key: &Key) -> Location {
        self.inline.at.descend(&key.pointer())
    }
}

/// What an item of `valuesFrom` gives.
fn body(release: &Part, item: &Part) -> Body {
    let read = || {
        let text = given(release, item)?;
        Some(Part::new(text.at.inside(), documents::parse(text.json.as_str()?).ok()?))
    };
    read().map_or(Body::Unseen, Body::Values)
}

/// The same as text. None: it cannot be read.
pub(super) fn given_text(release: &Part, item: &Part) -> Option<String> {
    given(release, item)?.json.as_str().map(str::to_owned)
}

/// Secrets are never read.
fn given(release: &Part, item: &Part) -> Option<Part> {
    let name = item.text("/name");
    if item.text("/kind") != "ConfigMap" {
        return None;
    }
    let json = rendering::lookup("ConfigMap", release.text("/metadata/namespace"), name)?;
    // A ConfigMap that a kustomization generates is in no file, so the item's location is used for it.
    let stored = neighbour("ConfigMap", name).filter(|stored| stored.json["data"] == json["data"]);
    let map = Some(stored.unwrap_or(Part { at: item.at.clone(), json })).filter(|it| !it.is_encrypted())?;
    let key = Some(item.text("/valuesKey")).filter(|key| !key.is_empty()).unwrap_or("values.yaml");
    Some(Part { at: map.at.key("data").key(key), json: map.json["data"][key].clone() })
}
