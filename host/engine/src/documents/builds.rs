//! Where the kustomizations among the inputs deploy a resource, and so which other inputs go with it.

use std::collections::HashSet;
use std::sync::{Arc, LazyLock};

use super::Resource;

/// One deployment of a resource.
#[derive(Clone, Default)]
pub(crate) struct Build {
    /// The kustomization at its top. None: there is none among the inputs.
    pub(crate) root: Option<usize>,
    /// Set if a kustomization gives it one.
    pub(crate) namespace: Option<String>,
    /// The roots that deploy a resource of this kind, namespace and name. They would clash in one cluster, so
    /// each is taken to be for a different cluster.
    pub(crate) rivals: Arc<HashSet<usize>>,
}

impl Build {
    /// Whether the two may end up in one cluster.
    pub(crate) fn goes_with(&self, other: &Self) -> bool {
        other.root.is_none_or(|root| self.root == Some(root) || !self.rivals.contains(&root))
    }

    /// The single build of a resource that no kustomization lists.
    pub(crate) fn as_stored() -> &'static [Self] {
        static AS_STORED: LazyLock<[Build; 1]> = LazyLock::new(Default::default);
        &*AS_STORED
    }
}

impl Resource {
    /// At least one.
    pub(crate) fn builds(&self) -> &[Build] {
        if self.patched.builds.is_empty() { Build::as_stored() } else { &self.patched.builds }
    }

    pub(crate) fn namespace_in<'a>(&'a self, build: &'a Build) -> Option<&'a str> {
        build.namespace.as_deref().or(self.metadata.id.namespace.as_deref())
    }
}
