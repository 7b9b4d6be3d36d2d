//! The input that another one names, such as a release's source or its ConfigMap.

use serde_json::Value;

use super::{Build, DocumentId, Resource, View};

/// As the namespace of a [`Name`].
const ANY: &str = "*";

/// What one input says of another.
#[derive(Clone, Copy)]
pub(crate) struct Name<'a> {
    pub(crate) kind: &'a str,
    pub(crate) namespace: &'a str,
    pub(crate) name: &'a str,
}

impl View {
    /// With the documents that hold it. None: it is a Secret or another tenant's, or some build of `input` lacks it or finds another.
    /// `home` is the namespace that grants take a resource without one to be in.
    pub(crate) fn look_up(
        &self,
        input: u32,
        wanted: Name<'_>,
        home: &str,
    ) -> Option<(Value, Vec<DocumentId>)> {
        let library = &self.library;
        let (own, tenant) = (library.resource(input)?, library.tenant(input).map(|tenant| &tenant.id));
        let is_within_reach = |(other, it): &(u32, &Resource)| {
            let id = &it.metadata.id;
            let may_be_there = id.namespace.is_some() || wanted.namespace == home;
            id.group_kind() == wanted.kind
                && id.kind != "Secret"
                && tenant
                    .is_none_or(|own| may_be_there && library.tenant(*other).is_some_and(|it| it.id == *own))
        };
        let named: Vec<_> = library.named(wanted.name).filter(is_within_reach).map(|(_, it)| it).collect();
        let mut found = Vec::new();
        for build in own.builds() {
            let meant = meant_in(build, own, wanted.namespace, &named);
            if meant.is_empty() {
                return None;
            }
            found.extend(meant);
        }
        let read = |it: &Resource| {
            let document = it.deployed(self.document(&it.location.document)?, None);
            Some(document.get(&it.location.pointer, &[]).ok()??.with_source_text())
        };
        // Each cluster has a copy of its own of what `flux bootstrap` makes.
        let first = read(found.first()?)?;
        let is_same = |other: Value| ["spec", "data"].iter().all(|part| first[part] == other[part]);
        found
            .iter()
            .skip(1)
            .all(|it| read(it).is_some_and(is_same))
            .then(|| (first, found.iter().map(|it| it.location.document.clone()).collect()))
    }
}

/// The resources among `named` that a reference means: those in the same build or, if there are none, those
/// that may be in the same cluster.
fn meant_in<'a>(build: &Build, own: &Resource, namespace: &str, named: &[&'a Resource]) -> Vec<&'a Resource> {
    // Writers see the namespace that the file gives.
    let is_own = namespace == own.metadata.id.namespace.as_deref().unwrap_or_default();
    let moved = if is_own { build.namespace.as_deref() } else { None };
    // A resource without a namespace matches any, since something out of sight usually sets it.
    let is_there = |it: &Resource, other: &Build| {
        it.namespace_in(other).is_none_or(|there| [there, ANY].contains(&namespace) || Some(there) == moved)
    };
    let having = |fits: &dyn Fn(&Build) -> bool| -> Vec<_> {
        let has = |it: &&Resource| it.builds().iter().any(|other| fits(other) && is_there(it, other));
        named.iter().copied().filter(has).collect()
    };
    let beside = having(&|other| other.root.is_some() && other.root == build.root);
    if beside.is_empty() { having(&|other| build.goes_with(other)) } else { beside }
}
