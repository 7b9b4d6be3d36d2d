//! The images that an Application's pods run.

use tagwright_guest::Code;
use tagwright_guest::writer::{Layer, Place};
use tagwright_guest::{Problem, host};
use tagwright_layers::files::Part;
use tagwright_layers::{Image, Spelled, Version};
use tagwright_ordering::Runs;

use super::scope::Scope;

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

    /// The version that runs, for when the manifests do not tell. It is recorded as the lowest layer.
    pub(super) fn version(&self, image: Image, layers: &mut Vec<Layer>) -> Option<Version> {
        let reference = self.reference(image)?;
        let value = Some([reference.name, reference.rest].concat());
        let wins = layers.iter().all(|layer| !layer.wins);
        layers.insert(0, Layer { name: "status.summary.images".to_owned(), at: None, value, wins });
        Some(reference.version())
    }
}

/// Warns if Argo CD has synced the files, and yet no pod runs what they say.
pub(super) fn warn_if_not_deployed(scope: &Scope, places: &[Place]) {
    let (running, image) = (&scope.running, scope.image);
    let (Some(reference), "Synced") = (running.reference(image), scope.app.text("/status/sync/status"))
    else {
        return;
    };
    let runs = |place: &Place| {
        let has_digest = |it: Spelled| place.digest.is_some() && it.version().digest == place.digest;
        place.tag.as_ref().is_none_or(|tag| running.shows(image, tag)) || running.references().any(has_digest)
    };
    // An idle job has no pod, so one place that runs is enough.
    let Some(place) = places.first() else { return };
    if places.iter().any(runs) {
        return;
    }
    let message = format!(
        "the Application is synced, but its pods run {}{} and not the {} of its files",
        reference.name,
        reference.rest,
        place.tag.as_deref().unwrap_or_default()
    );
    let help = "if this outlasts the next sync, something else sets the image, or the new pods do not start";
    host::warn(Problem::new(Code::NotDeployed, message).help(help).at(&place.at));
}
