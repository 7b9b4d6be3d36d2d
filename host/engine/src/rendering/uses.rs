//! The images that a rendered resource names.

use serde_json::{Map, Value};
use tagwright_syntax::Reference;

use crate::Version;

const CONTAINER_LISTS: [&str; 3] = ["containers", "initContainers", "ephemeralContainers"];

#[derive(Clone, Debug)]
pub(crate) struct Use {
    /// Unique in its resource, and the same while only versions change.
    pub(crate) field: String,
    pub(crate) reference: String,
    pub(crate) kind: Kind,
}

/// How surely a text is an image that runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    /// A word in a longer text, or in an annotation.
    Word,
    /// A value or flag that is nothing but a reference, as operators take their operands.
    Value,
    /// An `image` field.
    Image,
}

impl Use {
    /// The normalised name, also if what follows it is no version.
    pub(crate) fn name(&self) -> String {
        let name = self.written_name();
        Reference::parse(name).map_or_else(|_| name.to_owned(), |name| name.normalized())
    }

    fn written_name(&self) -> &str {
        let untagged = self.reference.split('@').next().unwrap_or_default();
        untagged.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).map_or(untagged, |it| it.0)
    }

    /// None: it is no valid reference.
    pub(crate) fn version(&self) -> Option<Version> {
        let reference = Reference::parse(&self.reference).ok()?;
        Some(Version { tag: reference.tag().map(Into::into), digest: reference.digest().map(Into::into) })
    }
}

/// The names in a resource's containers, as they are written.
pub(crate) fn container_images(resource: &Value) -> Vec<String> {
    let of_containers = in_resource(resource)
        .into_iter()
        .filter(|it| it.kind == Kind::Image && it.field.contains("ontainers["));
    of_containers.map(|it| it.written_name().to_owned()).collect()
}

/// The versions at which a resource's `image` fields name an image.
pub(crate) fn versions_in(resource: &Value, image: &str) -> Vec<Version> {
    in_resource(resource)
        .iter()
        .filter(|it| it.kind == Kind::Image && it.name() == image)
        .filter_map(Use::version)
        .collect()
}

pub(super) fn in_resource(resource: &Value) -> Vec<Use> {
    let mut search = Search::default();
    search.visit(resource);
    let mut counts = std::collections::HashMap::<_, usize>::new();
    for found in &mut search.uses {
        let count = counts.entry(found.field.clone()).or_default();
        *count += 1;
        if *count > 1 {
            found.field += &format!(" #{count}");
        }
    }
    search.uses
}

#[derive(Default)]
struct Search<'a> {
    path: Vec<Step<'a>>,
    uses: Vec<Use>,
}

#[derive(Clone, Copy, PartialEq)]
enum Step<'a> {
    Key(&'a str),
    /// By its `name`, if it has one. A new version may add items, so an index would not last.
    Item(&'a str),
}

impl<'a> Search<'a> {
    /// The parser bounds the depth.
    fn visit(&mut self, value: &'a Value) {
        match value {
            Value::String(text) => self.read_text(text),
            Value::Array(items) => {
                for item in items {
                    self.descend(Step::Item(item["name"].as_str().unwrap_or_default()), item);
                }
            }
            Value::Object(map) => {
                if let Some(reference) = joined(map) {
                    self.add(&reference, Kind::Value);
                }
                map.iter().for_each(|(key, child)| self.descend(Step::Key(key), child));
            }
            _ => {}
        }
    }

    fn descend(&mut self, step: Step<'a>, value: &'a Value) {
        self.path.push(step);
        self.visit(value);
        self.path.pop();
    }

    fn read_text(&mut self, text: &str) {
        let is_image = match self.path[..] {
            [.., Step::Key(list), Step::Item(_), Step::Key("image")] if CONTAINER_LISTS.contains(&list) => {
                true
            }
            [.., Step::Key("image")] => text.contains([':', '@']) && !text.contains("://"),
            _ => false,
        };
        if is_image {
            return self.add(text, Kind::Image);
        }
        if !text.contains('/') || !text.contains(':') {
            return;
        }
        let value = match text.split_once('=') {
            Some((flag, value)) if flag.starts_with('-') => value,
            _ => text,
        };
        if is_reference(value) && !self.path.contains(&Step::Key("annotations")) {
            return self.add(value, Kind::Value);
        }
        let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !"._-/:@".contains(c));
        words.filter(|word| is_reference(word)).for_each(|word| self.add(word, Kind::Word));
    }

    fn add(&mut self, reference: &str, kind: Kind) {
        let mut found = Use { field: String::new(), reference: reference.to_owned(), kind };
        for step in &self.path {
            match step {
                Step::Key(key) if found.field.is_empty() => found.field += key,
                Step::Key(key) => found.field.extend([".", key]),
                Step::Item(name) => found.field.extend(["[", name, "]"]),
            }
        }
        if kind != Kind::Image {
            found.field += &format!(" ({})", found.name());
        }
        self.uses.push(found);
    }
}

/// Outside an `image` field, a name without a `/` is as likely a host with its port.
fn is_reference(text: &str) -> bool {
    text.contains('/') && Reference::parse(text).is_ok_and(|it| it.tag().or(it.digest()).is_some())
}

/// The image of a custom resource that keeps the name and the tag apart.
fn joined(map: &Map<String, Value>) -> Option<String> {
    let text = |key: &str| map.get(key)?.as_str().filter(|text| !text.is_empty());
    let (name, tag) = (text("repository").or(text("image"))?, text("tag").or(text("version"))?);
    let registry = text("registry").map(|registry| format!("{registry}/")).unwrap_or_default();
    let digest = text("digest").map(|digest| format!("@{digest}")).unwrap_or_default();
    Some(format!("{registry}{name}:{tag}{digest}")).filter(|reference| is_reference(reference))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn images_are_found_in_fields_values_and_texts() {
        let container = json!({
            "name": "main",
            "image": "api@sha256:1.2",
            "args": ["--listen=0.0.0.0:80", "--agent=shop/agent:1", "https://shop.example/a:b"],
            "env": [{"name": "JOB", "value": "shop/job:2"}, {"name": "CACHE", "value": "redis:6379"}],
        });
        let resource = json!({
            "data": {"config": "a: \"shop/a:3\"\nb: shop/a:4"},
            "spec": {"containers": [container], "db": {"repository": "shop/db", "tag": "5"}, "image": "logo"},
        });
        let found: Vec<_> = in_resource(&resource)
            .iter()
            .map(|it| format!("{:?} {} {}", it.kind, it.field, it.reference))
            .collect();
        assert_eq!(
            found,
            [
                "Word data.config (docker.io/shop/a) shop/a:3",
                "Word data.config (docker.io/shop/a) #2 shop/a:4",
                "Image spec.containers[main].image api@sha256:1.2",
                "Value spec.containers[main].args[] (docker.io/shop/agent) shop/agent:1",
                "Value spec.containers[main].env[JOB].value (docker.io/shop/job) shop/job:2",
                "Value spec.db (docker.io/shop/db) shop/db:5",
            ]
        );
    }
}
