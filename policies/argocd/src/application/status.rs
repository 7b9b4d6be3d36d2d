//! The images that an Application's pods run.

use tagwright_guest::writer::Layer;
use tagwright_layers::files::Part;
use tagwright_layers::{Image, Spelled, Version};
use tagwright_ordering::Runs;

/// `status.summary.images`.
pub(super) struct Running(Vec<Part>);

impl Running {
    pub(super) fn of(app: &Part) -> Self {
        Self(app.items("/status/summary/images").collect())
    }

    pub(super) fn references(&self) -> impl Iterator<Item = Spelled<'_>> {
        self.0.iter().filter_map(|item| Spelled::parse(item.text("")))
    }

    /// How pods name the image. A rollout shows two versions, of which the higher is likelier the new.
    pub(super) fn reference(&self, image: Image) -> Option<Spelled<'_>> {
        self.references().filter(|reference| image.is(reference.name)).max_by_key(|it| Runs(it.rest))
    }

    /// Whether any pod runs the image with this tag.
    pub(super) fn shows(&self, image: Image, tag: &str) -> bool {
        self.references().any(|it| image.is(it.name) && it.version().tag.as_deref() == Some(tag))
    }

    /// The other image that runs a tag which this one does not.
    pub(super) fn other_with(&self, tag: &str, image: Image) -> Option<&str> {
        let with_tag = || self.references().filter(|it| it.version().tag.as_deref() == Some(tag));
        let is_only_others = self.reference(image).is_some() && !with_tag().any(|it| image.is(it.name));
        with_tag().next().map(|other| other.name).filter(|_| is_only_others)
    }

    /// The version that runs, for when the manifests do not tell. It is recorded as the lowest layer.
    pub(super) fn version(&self, image: Image, layers: &mut Vec<Layer>) -> Option<Version> {
        let reference = self.reference(image)?;
        let value = Some([reference.name, reference.rest].concat());
        let wins = layers.iter().all(|layer| !layer.wins);
        layers.insert(0, Layer { name: "status.summary.images".to_owned(), at: None, value, wins });
        Some(reference.version())
    }
}
