//! A chart as Helm renders it today.

use serde_json::Value;
use tagwright_guest::Problem;
use tagwright_guest::writer::rendering::{self, ImageUse, Mount, Trial};

use super::Tree;
use crate::{Image, Version};

/// What a declared source deploys before this run's edits.
#[derive(Debug)]
pub struct Rendered {
    pub(super) source: String,
    pub(super) uses: Vec<ImageUse>,
    /// The values that the templates saw, with the defaults of every subchart.
    pub(super) json: Value,
    pub(super) values: Tree,
    /// None: Helm is run directly.
    pub(super) carrier: Option<Box<dyn Carrier>>,
}

/// Passes a trial's values to charts that are rendered through another program, such as kustomize.
pub(crate) trait Carrier: std::fmt::Debug {
    /// The files that lay these values over all others.
    fn mounts(&self, values: &Value) -> Vec<Mount>;
}

impl Rendered {
    /// Renders a declared source. Err: why it cannot be rendered.
    pub fn of(source: &str) -> Result<Self, Problem> {
        let mut trial = Trial::of(source);
        trial.with_values = true;
        let output = rendering::render(trial)?;
        let values = Tree::new(&output.values, 0);
        Ok(Self { source: source.to_owned(), uses: output.uses, json: output.values, values, carrier: None })
    }

    /// Renders a declared source through another program. That program does not report the merged values, so
    /// the caller supplies the known ones as `json`.
    pub(crate) fn carried(source: &str, json: Value, carrier: Box<dyn Carrier>) -> Result<Self, Problem> {
        let (uses, values) = (rendering::render(Trial::of(source))?.uses, Tree::new(&json, 0));
        Ok(Self { source: source.to_owned(), uses, json, values, carrier: Some(carrier) })
    }

    /// Whether any resource names the image.
    pub fn shows(&self, image: Image) -> bool {
        !self.uses_of(image).is_empty()
    }

    /// The values that are not among the `visible` ones, and so are the defaults of packaged charts.
    pub fn packaged_defaults(&self, visible: &Tree) -> Value {
        // Every value is looked up, so one read of each large map is the cheaper way.
        visible.walk(&mut |_, _, _| {});
        without(&self.json, visible).unwrap_or_default()
    }

    pub(super) fn uses_of(&self, image: Image) -> Vec<&ImageUse> {
        self.uses.iter().filter(|found| image.is(split(&found.reference).0)).collect()
    }

    /// The uses that must follow a change. A mention inside a longer text counts only if no use is a whole
    /// value.
    pub(crate) fn required_uses(&self, image: Image) -> Vec<&ImageUse> {
        let mut uses = self.uses_of(image);
        let has_whole = uses.iter().any(|found| found.is_whole);
        uses.retain(|found| found.is_whole == has_whole);
        uses
    }

    /// The versions of those, each once.
    pub(super) fn versions(&self, image: Image) -> Vec<Version> {
        let mut versions = Vec::new();
        for (_, version) in self.required_uses(image).iter().map(|found| split(&found.reference)) {
            if !versions.contains(&version) {
                versions.push(version);
            }
        }
        versions
    }
}

/// The name and version of a rendered reference, which need not be a valid one.
pub(super) fn split(reference: &str) -> (&str, Version) {
    let (rest, digest) = reference.split_once('@').unwrap_or((reference, ""));
    let (name, tag) = rest.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).unwrap_or((rest, ""));
    (name, Version::parse(&format!("{tag}@{digest}")))
}

fn without(values: &Value, visible: &Tree) -> Option<Value> {
    let unseen = |(name, value): (&String, &Value)| {
        Some((
            name.clone(),
            visible.field(name).map_or_else(|| Some(value.clone()), |it| without(value, it))?,
        ))
    };
    if !visible.is_map() {
        return None;
    }
    Some(Value::Object(values.as_object()?.iter().filter_map(unseen).collect()))
}
