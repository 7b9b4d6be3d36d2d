//! What a writer finds without a rule.

use super::Place;

/// One version of an image or chart, where it is set.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Dependency {
    /// An image's name, or that of a chart in its repository.
    pub name: String,
    /// Set for a chart: `https://…` or `oci://…`.
    pub repository: Option<String>,
    /// Where the version is, and what it is.
    pub place: Place,
    /// What else is known of it. The WIT lists the keys.
    pub more: Vec<(String, String)>,
}

impl Dependency {
    /// An image.
    pub fn image(name: impl Into<String>, place: Place) -> Self {
        Self { name: name.into(), repository: None, place, more: Vec::new() }
    }

    /// A chart. `name` is empty if the repository's URL ends in it.
    pub fn chart(repository: impl Into<String>, name: impl Into<String>, place: Place) -> Self {
        Self { repository: Some(repository.into()), ..Self::image(name, place) }
    }

    /// Adds to [`more`](Self::more).
    #[must_use]
    pub fn with(mut self, key: &str, value: impl Into<String>) -> Self {
        self.more.push((key.to_owned(), value.into()));
        self
    }
}
