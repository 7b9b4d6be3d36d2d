//! Whether a render changed as it was decided, and in no other way that matters.
//!
//! Charts make up passwords and certificates, so only images, labels and selectors are compared.

use std::collections::{HashMap, HashSet, VecDeque};

use super::manifests::{Manifests, Resource};
use super::uses::{Kind, Use};
use crate::{RenderedChange, Version};

/// What one rule decided for a source.
pub(crate) struct Claim<'a> {
    /// The caller's name for it.
    pub(crate) job: usize,
    pub(crate) image: &'a str,
    /// Set if it is about only some uses: the further normalised names that those may have.
    pub(crate) narrowed: Option<&'a [String]>,
    /// The version of each place, and what it is to be.
    pub(crate) places: Vec<(&'a Version, &'a Version)>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Flaw {
    /// A use that should move does not. None: no use at all shows the decided version.
    Stays { job: usize, wish: Version, shown: Option<RenderedChange> },
    /// A use changes to something that nobody decided. `job` has a rule for its image.
    Moves { job: Option<usize>, change: RenderedChange },
    /// The result could not be applied.
    Breaks(String),
}

#[derive(Default)]
pub(crate) struct Comparison {
    pub(crate) flaws: Vec<Flaw>,
    /// The uses that changed as decided, each with its job.
    pub(crate) changes: Vec<(usize, RenderedChange)>,
}

/// `moves_values`: the tool can reach references outside `image` fields, so those must move too.
pub(crate) fn compare(
    before: &Manifests,
    after: &Manifests,
    claims: &[Claim<'_>],
    moves_values: bool,
) -> Comparison {
    let mut surest = HashMap::new();
    for (_, found) in before.uses() {
        let kind = surest.entry(found.name()).or_insert(found.kind);
        *kind = found.kind.max(*kind);
    }
    let mut judge =
        Judge { claims, surest, moves_values, fulfilled: HashSet::new(), result: Comparison::default() };
    for (old, new) in pair(&before.resources, &after.resources) {
        judge.compare_uses(old, new);
        if let Some(new) = new {
            judge.result.flaws.extend(broken_labels(old, new, before, after).map(Flaw::Breaks));
        }
    }
    judge.require_every_change(before, after);
    judge.result
}

/// By name, or else in order, since a name may hold the tag or be random.
fn pair<'a>(
    before: &'a [Resource],
    after: &'a [Resource],
) -> Vec<(Option<&'a Resource>, Option<&'a Resource>)> {
    let key = |it: &'a Resource| (&it.kind, &it.namespace, &it.name);
    let names: HashSet<_> = before.iter().map(key).collect();
    let (mut by_name, mut by_kind) = (HashMap::<_, VecDeque<_>>::new(), HashMap::<_, VecDeque<_>>::new());
    for (index, new) in after.iter().enumerate() {
        match names.contains(&key(new)) {
            true => by_name.entry(key(new)).or_default().push_back(index),
            false => by_kind.entry(&new.kind).or_default().push_back(index),
        }
    }
    let mut unpaired: Vec<_> = after.iter().map(Some).collect();
    let mut pairs = Vec::new();
    for old in before {
        let queue = by_name.get_mut(&key(old)).or_else(|| by_kind.get_mut(&old.kind));
        pairs.push((Some(old), queue.and_then(|queue| unpaired.get_mut(queue.pop_front()?)?.take())));
    }
    pairs.extend(unpaired.into_iter().flatten().map(|new| (None, Some(new))));
    pairs
}

fn broken_labels(
    old: Option<&Resource>,
    new: &Resource,
    before: &Manifests,
    after: &Manifests,
) -> Option<String> {
    let was_invalid =
        |key: &String| old.is_some_and(|old| old.labels.invalid.iter().any(|(it, _)| it == key));
    if let Some((key, value)) = new.labels.invalid.iter().find(|(key, _)| !was_invalid(key)) {
        return Some(format!("the label {key} of {new} would be {value}, which Kubernetes rejects"));
    }
    let old = old?;
    if new.labels.is_selector_fixed && old.name == new.name && old.labels.selector != new.labels.selector {
        return Some(format!("the selector of {new} would change, which Kubernetes rejects"));
    }
    let selects = |it: &Resource, all: &Manifests| {
        it.labels.selects(&it.labels) || all.resources.iter().any(|other| it.labels.selects(&other.labels))
    };
    (!old.labels.selector.is_empty() && selects(old, before) && !selects(new, after))
        .then(|| format!("the selector of {new} would no longer match any pods"))
}

struct Judge<'a> {
    claims: &'a [Claim<'a>],
    /// The surest kind of use that each image has.
    surest: HashMap<String, Kind>,
    moves_values: bool,
    /// The jobs and decided versions that some use now shows.
    fulfilled: HashSet<(usize, &'a Version)>,
    result: Comparison,
}

impl<'a> Judge<'a> {
    fn compare_uses(&mut self, old: Option<&Resource>, new: Option<&Resource>) {
        let Some(resource) = new.or(old) else { return };
        let change = |field: &str, before: Option<&Use>, after: Option<&Use>| {
            let [before, after] = [before, after].map(|it| it.map(|it| it.reference.clone()));
            RenderedChange { resource: resource.to_string(), field: field.to_owned(), before, after }
        };
        let new_uses = new.iter().flat_map(|it| &it.uses);
        let mut unpaired: HashMap<_, _> = new_uses.clone().map(|it| (&it.field, it)).collect();
        for was in old.iter().flat_map(|it| &it.uses) {
            let is = unpaired.remove(&was.field);
            let change = change(&was.field, Some(was), is);
            match is {
                Some(is) if is.reference == was.reference => self.judge_unchanged(was, change),
                Some(is) => self.judge_changed(was, is, change),
                None if was.kind == Kind::Image || was.kind == Kind::Value && self.job_of(was).is_some() => {
                    self.result.flaws.push(Flaw::Moves { job: self.job_of(was), change });
                }
                None => {}
            }
        }
        // A new version may well bring a container of its own image along.
        for is in new_uses.filter(|it| it.kind == Kind::Image && unpaired.contains_key(&it.field)) {
            let is_decided =
                |claim: &Claim<'_>| claim.covers(is) && claim.changes().any(|(_, to)| shows(is, to));
            if !self.claims.iter().any(is_decided) {
                self.result.flaws.push(Flaw::Moves { job: None, change: change(&is.field, None, Some(is)) });
            }
        }
    }

    fn judge_unchanged(&mut self, found: &Use, shown: RenderedChange) {
        let is_surest = self.surest.get(&found.name()) == Some(&found.kind);
        let must_move =
            found.kind == Kind::Image || self.moves_values && (found.kind == Kind::Value || is_surest);
        let places = self.places_of(found);
        let may_stay =
            |(claim, _, to): &(&Claim<'_>, _, &Version)| claim.narrowed.is_some() || shows(found, to);
        if must_move
            && !places.iter().any(may_stay)
            && let Some((claim, _, to)) = places.iter().find(|(_, from, to)| from != to)
        {
            self.result.flaws.push(Flaw::Stays { job: claim.job, wish: (*to).clone(), shown: Some(shown) });
        }
    }

    fn judge_changed(&mut self, was: &Use, is: &Use, change: RenderedChange) {
        // Only a place without a tag stands for another image, which the rule replaces.
        let all =
            self.claims.iter().flat_map(|claim| claim.changes().map(move |(from, to)| (claim, from, to)));
        let mut decided = match was.name() == is.name() {
            true => self.places_of(was),
            false => all.filter(|(claim, from, _)| from.tag.is_none() && claim.covers(is)).collect(),
        };
        decided.retain(|(_, from, to)| from != to && shows(is, to));
        if decided.is_empty() {
            self.result.flaws.push(Flaw::Moves { job: self.job_of(was), change: change.clone() });
        }
        for (claim, _, to) in decided {
            self.fulfilled.insert((claim.job, to));
            self.result.changes.push((claim.job, change.clone()));
        }
    }

    /// The places that stand for a use: those with its version, or else any of its image.
    fn places_of(&self, found: &Use) -> Vec<(&'a Claim<'a>, &'a Version, &'a Version)> {
        let claims = self.claims.iter().filter(|claim| claim.covers(found));
        let all: Vec<_> =
            claims.flat_map(|claim| claim.places.iter().map(move |(from, to)| (claim, *from, *to))).collect();
        let matching: Vec<_> = all.iter().copied().filter(|(_, from, _)| shows(found, from)).collect();
        if matching.is_empty() { all } else { matching }
    }

    fn job_of(&self, found: &Use) -> Option<usize> {
        self.places_of(found).first().map(|(claim, ..)| claim.job)
    }

    fn require_every_change(&mut self, before: &Manifests, after: &Manifests) {
        for claim in self.claims {
            // A key that the rule names may give the tag to something that puts the reference together.
            let is_unnamed = claim.narrowed.is_some() && !after.uses().any(|(_, it)| claim.covers(it));
            let count = |it: &Manifests, tag: &String| it.rendered.manifests.matches(tag).count();
            let appears =
                |to: &Version| to.tag.iter().chain(&to.digest).any(|it| count(after, it) > count(before, it));
            for (_, to) in claim.changes() {
                if !(self.fulfilled.contains(&(claim.job, to)) || is_unnamed && appears(to)) {
                    self.result.flaws.push(Flaw::Stays { job: claim.job, wish: to.clone(), shown: None });
                }
            }
        }
    }
}

impl<'a> Claim<'a> {
    fn covers(&self, found: &Use) -> bool {
        let name = found.name();
        name == self.image || self.narrowed.is_some_and(|names| names.contains(&name))
    }

    fn changes(&self) -> impl Iterator<Item = (&'a Version, &'a Version)> {
        self.places.iter().copied().filter(|(from, to)| from != to)
    }
}

/// A digest says it all, so the tag beside it may be left out. Outside `image` fields, so may the digest.
fn shows(found: &Use, version: &Version) -> bool {
    found.version().is_some_and(|shown| {
        let is_pinned = shown.digest.is_some() && shown.digest == version.digest;
        let has_digest =
            shown.digest == version.digest || shown.digest.is_none() && found.kind != Kind::Image;
        has_digest && (shown.tag == version.tag || shown.tag.is_none() && is_pinned)
    })
}

#[cfg(test)]
mod tests;
