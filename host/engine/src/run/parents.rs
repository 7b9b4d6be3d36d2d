//! Parents, which are inputs that deploy more resources of their own kind. If a child is also an input, this
//! module decides which of the two is planned.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde_json::Value;

use super::expand::Expanded;
use crate::documents::{Library, Metadata, Reads, Resource, View};
use crate::sandbox::{Policy, Subject};
use crate::{Options, ResourceId};

/// An input that deploys children.
pub(super) struct Parent {
    pub(super) input: u32,
    pub(super) writer: Arc<Policy>,
    /// What they are made from.
    pub(super) reads: Reads,
}

/// Whether a resource shows a sign of being a parent. Most do not, and this spares them a call.
pub(super) fn shows_sign(
    writer: &Policy,
    view: &View,
    resource: &Resource,
    home: &str,
    is_likely: bool,
) -> bool {
    let id = &resource.metadata.id;
    let part = |key| {
        let pointer = writer.described(key).next();
        pointer.map_or(Value::Null, |pointer| view.fragment(&resource.location.descend(pointer)).value)
    };
    if let Some(deployed) = part("inventory").as_array().filter(|items| !items.is_empty()) {
        return deployed.iter().any(|item| item["kind"] == *id.kind);
    }
    let destination = part("destination");
    let namespace = destination["namespace"].as_str().filter(|namespace| !namespace.is_empty());
    let is_own = |namespace| namespace == home || id.namespace.as_deref() == Some(namespace);
    is_likely || destination.is_object() && namespace.is_none_or(is_own)
}

/// Leaves one subject for each child, however many ways it is known.
pub(super) fn settle(inputs: &mut [Expanded], library: &Library, options: &Options) {
    let parents: Vec<_> = (0..).zip(&*inputs).filter(|(_, it)| it.children().next().is_some()).collect();
    let parents: Vec<u32> = parents.into_iter().map(|(input, _)| input).collect();
    leave_grandchildren_to_the_eldest(inputs, &parents, library);

    let (mut claimed, mut manifests, mut kept) = (HashSet::new(), HashSet::new(), Vec::new());
    for &input in &parents {
        let Some(expanded) = inputs.get_mut(input as usize) else { continue };
        let Some(lineage) = expanded.subjects.iter().find_map(|(_, it)| it.as_ref()) else { continue };
        kept.push(Parent { input, writer: Arc::clone(&lineage.writer), reads: expanded.reads.clone() });
        let own = manifests_of(input, expanded, library);
        pair(input, expanded, &own, &mut claimed, library, options);
        manifests.extend(own);
    }
    // A base or patch that a parent builds on is deployed only as the parent renders it.
    for manifest in manifests.difference(&claimed) {
        inputs.get_mut(*manifest as usize).into_iter().for_each(|it| it.subjects.clear());
        kept.retain(|parent| parent.input != *manifest);
    }
    let kept: Arc<[_]> = kept.into();
    let lineages = inputs.iter_mut().flat_map(|it| &mut it.subjects).filter_map(|(_, it)| it.as_mut());
    lineages.filter(|it| it.is_child).for_each(|lineage| lineage.parents = Arc::clone(&kept));
}

/// Drops rendered children, so that only their live objects are planned. A child without a live object in
/// sight is not deployed yet, or belongs to another shard.
pub(super) fn leave_children_to_live_objects(inputs: &mut [Expanded]) {
    for expanded in inputs {
        let is_own = |subject: &Subject| subject.metadata.is_none();
        expanded
            .subjects
            .retain(|(it, lineage)| is_own(it) || lineage.as_ref().is_none_or(|it| !it.is_child));
    }
}

/// If a parent is itself a child, both it and its own parent yield its children. The elder keeps them, since
/// only it sees the younger as deployed. If two parents deploy each other, the first keeps them.
fn leave_grandchildren_to_the_eldest(inputs: &mut [Expanded], parents: &[u32], library: &Library) {
    let children = |parent: &u32| {
        let ids =
            inputs.get(*parent as usize).into_iter().flat_map(Expanded::children).map(|it| it.id.clone());
        (*parent, ids.collect::<HashSet<_>>())
    };
    let children: HashMap<_, _> = parents.iter().map(children).collect();
    let deploys = |one: u32, other: u32| {
        let other = library.resource(other).map(|it| &it.metadata.id);
        children.get(&one).zip(other).is_some_and(|(ids, other)| ids.iter().any(|id| is_same(other, id)))
    };
    for (&elder, &younger) in parents.iter().flat_map(|one| parents.iter().map(move |other| (one, other))) {
        let is_elder =
            elder != younger && deploys(elder, younger) && (elder < younger || !deploys(younger, elder));
        let Some((expanded, known)) = inputs.get_mut(younger as usize).zip(children.get(&elder)) else {
            continue;
        };
        let is_near = || library.tenant(elder).map(|it| &it.id) == library.tenant(younger).map(|it| &it.id);
        if is_elder && is_near() {
            expanded.subjects.retain(|(it, _)| it.metadata.as_ref().is_none_or(|it| !known.contains(&it.id)));
        }
    }
}

/// The inputs of its own kind that a parent's children are made from.
fn manifests_of(parent: u32, expanded: &Expanded, library: &Library) -> HashSet<u32> {
    let Some(own) = library.resource(parent) else { return HashSet::new() };
    let kind = own.metadata.id.group_kind();
    // The parent's own document may be a list of live objects.
    let is_read = |(_, it): &(u32, &Resource)| {
        it.location.document != own.location.document && expanded.reads.includes(&it.location.document)
    };
    library.of_kind(&kind).filter(is_read).map(|(input, _)| input).collect()
}

/// Gives each child its twin, and drops those that must not be planned as the parent's.
fn pair(
    parent: u32,
    expanded: &mut Expanded,
    manifests: &HashSet<u32>,
    claimed: &mut HashSet<u32>,
    library: &Library,
    options: &Options,
) {
    let is_near = |input| library.are_neighbours(parent, input, &options.argocd_namespace);
    expanded.subjects.retain_mut(|(subject, lineage)| {
        let (Some(child), Some(lineage)) = (&subject.metadata, lineage) else { return true };
        let namesakes = library.named(&child.id.name).filter(|(_, it)| is_same(&it.metadata.id, &child.id));
        let (read, others): (Vec<_>, Vec<_>) = namesakes.partition(|(input, _)| manifests.contains(input));
        // One name may stand for several resources, each in a cluster of its own.
        let twin = match (&read[..], &others[..]) {
            ([], [only]) => Some(only),
            _ => read.iter().find(|(input, it)| !is_near(*input) || has_same_settings(&it.metadata, child)),
        };
        // Overlays that differ make it several children.
        let twin = twin.filter(|(input, it)| it.patched.doubt.is_none() || !is_near(*input));
        match twin.map(|(input, _)| *input).filter(|input| claimed.insert(*input)) {
            // A twin in another tenant or namespace is planned on its own, under its own grant.
            Some(twin) => {
                lineage.twin = Some(twin).filter(|twin| is_near(*twin));
                lineage.twin.is_some()
            }
            None => true,
        }
    });
}

/// A manifest that gives no namespace gets one from its parent.
fn is_same(input: &ResourceId, child: &ResourceId) -> bool {
    (&input.name, input.group_kind()) == (&child.name, child.group_kind())
        && (input.namespace.is_none() || input.namespace == child.namespace)
}

fn has_same_settings(one: &Metadata, other: &Metadata) -> bool {
    (&one.annotations, &one.labels) == (&other.annotations, &other.labels)
}
