//! The builds that each input is in.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use crate::documents::{Build, Library};
use crate::overlays::Root;

/// Tenants' resources have none, as nothing says whose a kustomization is.
pub(super) fn all(library: &Library, roots: &[Root]) -> HashMap<u32, Vec<Build>> {
    let mut by_identity = HashMap::<_, Vec<_>>::new();
    for root in roots {
        for &(input, given) in root.namespaces.iter().filter(|(input, _)| library.tenant(*input).is_none()) {
            let Some(id) = library.resource(input).map(|it| &it.metadata.id) else { continue };
            let identity = (id.group_kind(), given.or(id.namespace.as_deref()), &id.name);
            by_identity.entry(identity).or_default().push((input, root.index, given));
        }
    }
    let mut builds = HashMap::<_, Vec<_>>::new();
    for namesakes in by_identity.into_values() {
        let rivals = Arc::new(namesakes.iter().map(|(_, root, _)| *root).collect::<HashSet<_>>());
        for (input, root, given) in namesakes {
            let (namespace, rivals) = (given.map(str::to_owned), Arc::clone(&rivals));
            builds.entry(input).or_default().push(Build { root: Some(root), namespace, rivals });
        }
    }
    // A patch, or the kustomization that holds it, looks up what it patches in the same build.
    let with_role =
        library.resources().filter(|(input, it)| it.role.is_some() && library.tenant(*input).is_none());
    let with_role: HashMap<_, _> = with_role.map(|(input, it)| (&it.location.document, input)).collect();
    for root in roots.iter().filter(|_| !with_role.is_empty()) {
        let patches = root.steps(library.overlays()).filter(|step| step.is_patch());
        let inputs =
            patches.filter_map(|step| with_role.get(step.document.as_ref().unwrap_or(&step.at.document)));
        for input in inputs.collect::<HashSet<_>>() {
            builds.entry(*input).or_default().push(Build { root: Some(root.index), ..Build::default() });
        }
    }
    builds
}
