//! Fetching the sources and values that Flux's objects name. They are not watched, since few of a
//! cluster's ConfigMaps matter.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::Leader;
use crate::cluster::{Api, ApiError, Kind, Object, in_parallel, path};
use crate::decide::companions::{Companion, companions};
use crate::decide::scope::Scope;
use crate::lock;

/// A release names a `HelmChart`, and that a repository.
const DEPTH: usize = 2;

impl Leader {
    /// Adds them to a scope, to be read and never written. Without one, its user is not rendered.
    pub(super) fn add_companions(&self, scope: &mut Scope) {
        let api = &self.tools.api;
        let mut users: Vec<_> = scope.inputs().filter(|it| it.kind().is_of_flux()).cloned().collect();
        for _ in 0..DEPTH {
            let wanted: BTreeSet<_> = users.drain(..).flat_map(|it| companions(&it.value())).collect();
            let wanted = Vec::from_iter(wanted);
            let found = in_parallel(&wanted, |companion| fetch(api, companion));
            for (companion, found) in wanted.iter().zip(found) {
                match found {
                    Ok(found) => users.extend(found.map(Arc::new)),
                    Err(error) => self.warn_of(companion, &error),
                }
            }
            users.iter().for_each(|object| _ = scope.add_foreign(object));
        }
    }

    fn warn_of(&self, companion: &Companion, error: &ApiError) {
        let Companion { kind, namespace, .. } = companion;
        if lock(&self.unread).insert((kind, namespace.clone())) {
            let help = if error.is(403) { "; bind the role tagwright-flux in its namespace" } else { "" };
            tracing::warn!(kind, namespace, "cannot read what a release needs to be rendered: {error}{help}");
        }
    }
}

fn fetch(api: &Api, companion: &Companion) -> Result<Option<Object>, ApiError> {
    let Companion { kind, api_versions, plural, namespace, name } = companion;
    for api_version in *api_versions {
        if let Some(value) = api.get(&path(api_version, namespace, plural, Some(name)))? {
            let kind = Kind { api_version: (*api_version).to_owned(), name: (*kind).to_owned() };
            return Ok(Some(Object::to_read(kind, plural, value)));
        }
    }
    Ok(None)
}
