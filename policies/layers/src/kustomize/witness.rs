//! Correcting a [`Build`] by what kustomize really renders.

use tagwright_guest::Rule;
use tagwright_guest::writer::rendering::{self, ImageUse};

use super::entry::split;
use super::{Build, Cause, Claims, Passage, Usage};
use crate::Image;

impl Build {
    /// The usages of a rule's image that the files show.
    pub fn covered(&self, rule: &Rule) -> Vec<Usage> {
        self.usages.iter().filter(|usage| Claims(rule).covers(usage)).cloned().collect()
    }

    /// The same without those that a render disproves, and with those that only the render shows.
    pub fn witnessed(&self, rule: &Rule, uses: &[ImageUse]) -> Vec<Usage> {
        let mut own = self.covered(rule);
        own.retain_mut(|usage| confirm(usage, uses, Image::of(rule)));
        // Only a kustomization's `configurations` can make an entry reach other fields.
        let takes_any_field = own.is_empty() && self.is_partial;
        let reached =
            uses.iter().filter(|it| is_in_container(it) || takes_any_field && it.id.ends_with(".image"));
        let mut unmet: Vec<_> = self.usages.iter().filter(|usage| usage.owner.is_some()).collect();
        for ImageUse { id, reference, .. } in reached {
            let name = split(reference).0;
            let is_wanted =
                Claims(rule).covers(&Usage::unseen(name)) || own.iter().any(|it| it.name() == name);
            if !is_wanted {
                continue;
            }
            if let Some(index) = unmet.iter().position(|usage| usage.reference == *reference) {
                unmet.swap_remove(index);
            } else if !own.iter().chain(&self.usages).any(|usage| self.stands_for(usage, reference)) {
                self.add(&mut own, id, reference);
            }
        }
        own
    }

    /// Tells the host if a rule leaves some uses of its image in a source to others.
    pub fn narrow(&self, rule: &Rule, source: &str) {
        let (claims, image) = (Claims(rule), Image::of(rule));
        if claims.own().is_some() || self.usages.iter().any(|it| image.is(it.name()) && !claims.covers(it)) {
            let covered = self.usages.iter().filter(|usage| claims.covers(usage)).map(Usage::name);
            let mut names: Vec<_> = claims.own().into_iter().chain(covered).map(str::to_owned).collect();
            names.dedup();
            rendering::narrow(source, &names);
        }
    }

    /// Whether a write for a usage moves any further container with this reference too.
    fn stands_for(&self, usage: &Usage, reference: &str) -> bool {
        let is_ruled_by_entry = usage.ruler().is_some_and(|ruler| ruler.entry().is_some());
        // If the whole build is in sight, a further container with this reference must be a copy that a
        // replacement made, so it follows the usage.
        usage.reference == reference && (usage.owner.is_none() || is_ruled_by_entry || !self.is_partial)
    }

    fn add(&self, own: &mut Vec<Usage>, use_id: &str, reference: &str) {
        let name = split(reference).0;
        if let Some(untagged) = own.iter_mut().find(|usage| usage.owner.is_none() && usage.reference == name)
        {
            return reference.clone_into(&mut untagged.reference);
        }
        let mut usage = Usage { reference: reference.to_owned(), ..Usage::unseen(name) };
        if own.iter().any(|other| other.id == usage.id) {
            usage.id = format!("{} {use_id}", usage.id);
        }
        // The new usage passes the same top-level entries as other usages of its name. Copy those, so that a
        // write does not add a second entry.
        if let (Some(top), Some(namesake)) = (self.folders.first(), own.iter().find(|it| it.name() == name)) {
            let last = namesake.setters.iter().filter(|it| it.folder == *top && it.entry().is_some());
            usage.setters.extend(last.cloned());
            let passage =
                Passage { folder: top.clone(), name: name.to_owned(), setters: usage.setters.len() };
            usage.passages.push(passage);
        }
        own.push(usage);
    }
}

/// Whether the render confirms a usage. A usage from a chart's values is also renamed to the spelling that
/// the chart renders.
fn confirm(usage: &mut Usage, uses: &[ImageUse], image: Image) -> bool {
    let mut references = uses.iter().filter(|it| it.is_whole).map(|it| &it.reference);
    match usage.ruler().map(|ruler| &ruler.cause) {
        Some(Cause::Replacement) => true,
        Some(Cause::Values(_)) => {
            let is_it = |reference: &&String| {
                let rendered = Usage::unseen(reference);
                image.is(rendered.name()) && rendered.version() == usage.version()
            };
            let Some(reference) = references.find(is_it) else { return false };
            let (old, new) = (usage.name().to_owned(), split(reference).0);
            for passage in usage.passages.iter_mut().filter(|passage| passage.name == old) {
                new.clone_into(&mut passage.name);
            }
            usage.reference.clone_from(reference);
            true
        }
        _ => references.any(|reference| split(reference).0 == usage.name()),
    }
}

pub(super) fn is_in_container(image_use: &ImageUse) -> bool {
    let list = image_use.id.strip_suffix("].image").and_then(|rest| rest.rsplit_once('['));
    list.is_some_and(|(list, _)| list.ends_with(".containers") || list.ends_with(".initContainers"))
}
