//! Facts about the offered tags and the current one. A gate is offered its candidates.
//!
//! When the host lacks an answer it fetches it and starts the policy again, a bounded number of
//! times, so ask about all tags at once. Answers are in the order asked; `None` means that the tag
//! is gone, or is no image.

#[cfg(target_arch = "wasm32")]
use crate::bindings::strategy::tagwright::policy::registry as imports;
use crate::bindings::strategy::tagwright::policy::registry as wit;
#[cfg(not(target_arch = "wasm32"))]
use crate::testing::registry as imports;

/// The digest of each tag. It costs at most one light request a tag.
pub fn digests<'a>(tags: impl IntoIterator<Item = &'a str>) -> Vec<Option<String>> {
    imports::digests(&owned(tags))
}

/// The image behind each tag. It costs several requests a tag, unless the image was seen before.
pub fn builds<'a>(tags: impl IntoIterator<Item = &'a str>) -> Vec<Option<Build>> {
    let build = |wit::Build { digest, created, more }| Build { digest, created, more };
    imports::builds(&owned(tags)).into_iter().map(|answer| answer.map(build)).collect()
}

fn owned<'a>(tags: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    tags.into_iter().map(str::to_owned).collect()
}

/// An image. All but the digest is the publisher's own claim.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Build {
    digest: String,
    created: Option<i64>,
    pub(crate) more: Vec<(String, String)>,
}

impl Build {
    /// The digest of its index, if it has one, or else of its manifest.
    pub fn digest(&self) -> &str {
        &self.digest
    }

    /// When it was built, in Unix milliseconds.
    pub fn created(&self) -> Option<i64> {
        self.created
    }

    /// What it runs on, each as `linux/arm64/v8`.
    pub fn platforms(&self) -> impl Iterator<Item = &str> {
        self.more.iter().filter(|(key, _)| key == "platform").map(|(_, value)| value.as_str())
    }

    /// A label of its configuration.
    pub fn label(&self, name: &str) -> Option<&str> {
        self.get("label.", name)
    }

    /// An annotation of its manifest.
    pub fn annotation(&self, name: &str) -> Option<&str> {
        self.get("annotation.", name)
    }

    /// Every label, with its name.
    pub fn labels(&self) -> impl Iterator<Item = (&str, &str)> {
        self.all("label.")
    }

    /// Every annotation, with its name.
    pub fn annotations(&self) -> impl Iterator<Item = (&str, &str)> {
        self.all("annotation.")
    }

    fn get(&self, kind: &'static str, name: &str) -> Option<&str> {
        self.all(kind).find(|(key, _)| *key == name).map(|(_, value)| value)
    }

    fn all(&self, kind: &'static str) -> impl Iterator<Item = (&str, &str)> {
        self.more.iter().filter_map(move |(key, value)| Some((key.strip_prefix(kind)?, value.as_str())))
    }
}

/// Builds for tests.
impl Build {
    /// An image with a digest and, perhaps, a build time.
    pub fn new(digest: &str, created: Option<i64>) -> Self {
        Self { digest: digest.to_owned(), created, more: Vec::new() }
    }

    /// Adds a `platform`, a `label.NAME` or an `annotation.NAME`.
    #[must_use]
    pub fn with(mut self, key: &str, value: &str) -> Self {
        self.more.push((key.to_owned(), value.to_owned()));
        self
    }
}
