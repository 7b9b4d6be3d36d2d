//! The keys that might decide an image's version. Only a render tells which do.
//!
//! They depend on no rule, so all images of a source share their trials.

use super::sentinel;
use crate::helm::key_sets::NAME_KEYS;
use crate::helm::rendered::split;
use crate::helm::{Rendered, Shape, Tree, as_digest, digest_like};
use crate::{Key, Step, Version, last_part};

/// A longer value is a script or a configuration.
const LONGEST_VALUE: usize = 400;

#[derive(Clone, Debug)]
pub(super) struct Candidate {
    pub(super) key: Key,
    pub(super) role: Role,
    pub(super) tier: Tier,
    /// What it holds now.
    pub(super) text: String,
    pub(super) marker: String,
    /// What it is given on trial. It holds the marker.
    pub(super) sentinel: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// It holds a tag, a part of one or a whole reference.
    Tag,
    Digest,
}

/// The order in which keys are tried, so that a value changes where it comes from if it can.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Tier {
    /// It holds a version, or is the empty `tag` of an image whose version no key holds.
    Origin,
    /// It is empty or absent, and might override the origin for one image.
    Override,
    /// It is an empty `global` key, or an absent one with a rare name.
    Remote,
}

pub(super) struct Candidates<'a> {
    pub(super) all: Vec<Candidate>,
    values: &'a Tree,
    /// The last part of each rendered image's name, with its version.
    images: Vec<(&'a str, Version)>,
}

impl<'a> Candidates<'a> {
    pub(super) fn of(rendered: &'a Rendered) -> Self {
        let images = rendered.uses.iter().map(|found| split(&found.reference));
        let images = images.map(|(name, version)| (last_part(name), version)).collect();
        let mut candidates = Self { all: Vec::new(), values: &rendered.values, images };
        let mut vacant = vacant_in_map(&Key::default(), &rendered.values);
        rendered.values.walk(&mut |path, value, holder| {
            if is_copy_of_global(path, &rendered.values) {
                return;
            }
            match (value.text(), &value.shape) {
                (Some(text), _) => candidates.add_if_version(path, text),
                (None, Shape::Map(_)) => vacant.extend(vacant_in_map(&path.into(), value)),
                (None, Shape::List(_)) => {}
                (None, _) => vacant.extend(vacant_scalar(&path.into(), holder)),
            }
        });
        let held: Vec<_> = candidates.all.iter().filter(|it| it.role == Role::Tag).cloned().collect();
        for (key, role, tier) in vacant {
            let is_origin =
                role == Role::Tag && tier == Tier::Override && candidates.may_be_origin(&key, &held);
            candidates.add(key, role, if is_origin { Tier::Origin } else { tier });
        }
        candidates
    }

    /// Adds a key unless it is there, and gives its index.
    pub(super) fn add(&mut self, key: Key, role: Role, tier: Tier) -> usize {
        if let Some(index) = self.all.iter().position(|it| it.key == key && it.role == role) {
            return index;
        }
        let text = self.values.text_at(&key).unwrap_or_default().to_owned();
        let marker = sentinel::marker(self.all.len());
        let sentinel = match role {
            Role::Tag => self.tag_sentinel(&key, &text, &marker),
            Role::Digest => digest_like(&text, &sentinel::digest(&marker)),
        };
        self.all.push(Candidate { key, role, tier, text, marker, sentinel });
        self.all.len() - 1
    }

    fn add_if_version(&mut self, path: &[Step], text: &str) {
        let is_plain = text.len() <= LONGEST_VALUE && !text.contains([' ', '\n', '{', ',', '\\']);
        if !is_plain || ["true", "false"].contains(&text) {
            return;
        }
        let name = name_of(path);
        let tags = || self.images.iter().filter_map(|(_, version)| version.tag.as_deref());
        let role = match as_digest(text) {
            Some(digest) => {
                self.images.iter().any(|(_, it)| it.digest.as_ref() == Some(&digest)).then_some(Role::Digest)
            }
            None if is_tag_name(&name) || self.is_reference(&name, text) => Some(Role::Tag),
            // A bare number under any other name is as likely a count, which a template may loop over.
            None if name.ends_with("version") || text.contains('.') => {
                tags().any(|tag| is_part_of(text, tag)).then_some(Role::Tag)
            }
            None => (text.parse::<u64>().is_err() && tags().any(|tag| tag == text)).then_some(Role::Tag),
        };
        if let Some(role) = role {
            self.add(path.into(), role, Tier::Origin);
        }
    }

    /// Whether a text ends in a rendered reference.
    fn is_reference(&self, key_name: &str, text: &str) -> bool {
        let (name, version) = split(text);
        let name = name.rsplit(['/', '=']).next().unwrap_or(name);
        let has_version = |shown: &Version| match &version.tag {
            Some(own) => shown.tag.as_ref().is_some_and(|tag| is_part_of(own, tag)),
            None => *shown == version && (version.digest.is_some() || key_name.ends_with("image")),
        };
        self.images.iter().any(|(own, shown)| *own == name && has_version(shown))
    }

    fn tag_sentinel(&self, key: &Key, text: &str, marker: &str) -> String {
        let unpinned = text.split('@').next().unwrap_or_default();
        if text.is_empty() {
            let named = self.named_beside(key).next().or(self.images.first());
            let model = named.and_then(|(_, version)| version.tag.as_deref()).unwrap_or_default();
            sentinel::tag_like(sentinel::without_suffix(model), marker)
        } else if unpinned.contains([':', '/']) || self.is_reference(&name_of(key.steps()), text) {
            let (name, version) = split(text);
            format!("{name}:{}", sentinel::tag_like(&version.tag.unwrap_or_default(), marker))
        } else {
            sentinel::tag_like(unpinned, marker)
        }
    }

    /// The rendered images that the map of a key names.
    fn named_beside(&self, key: &Key) -> impl Iterator<Item = &(&'a str, Version)> {
        let names = self.names_beside(key);
        self.images.iter().filter(move |(name, _)| names.contains(name))
    }

    fn names_beside(&self, key: &Key) -> Vec<&'a str> {
        let holder = self.values.get(&key.parent());
        NAME_KEYS.iter().filter_map(|name| holder?.field(name)?.text()).map(last_part).collect()
    }

    /// Whether an empty key is the usual place for an image whose tag none of the `held` keys gives.
    fn may_be_origin(&self, key: &Key, held: &[Candidate]) -> bool {
        let is_unheld = |(_, version): &(&str, Version)| {
            let holds =
                |it: &Candidate, tag: &String| is_part_of(it.text.split('@').next().unwrap_or_default(), tag);
            let is_held =
                |tag| held.iter().any(|it| holds(it, tag) || split(&it.text).1.tag.as_ref() == Some(tag));
            !version.tag.as_ref().is_some_and(is_held)
        };
        let has_plain_tag = self.values.get(&key.parent().child("tag")).is_some();
        (key.name() == Some("tag") || is_tag_name(&name_of(key.steps())) && !has_plain_tag)
            && held.iter().all(|it| it.key.parent() != key.parent())
            && match self.names_beside(key).is_empty() {
                true => self.images.iter().any(is_unheld),
                false => self.named_beside(key).any(is_unheld),
            }
    }
}

type Vacancy = (Key, Role, Tier);

fn vacant_scalar(key: &Key, holder: &Tree) -> Option<Vacancy> {
    let name = name_of(key.steps());
    let is_version = matches!(name.as_str(), "version" | "imageversion" | "appversion")
        || name.ends_with("version") && is_image_map(&key.parent(), holder);
    let role = if is_digest_name(&name) { Role::Digest } else { Role::Tag };
    (role == Role::Digest || is_tag_name(&name) || is_version).then(|| (key.clone(), role, tier_of(key)))
}

/// The keys that charts read without listing them among their defaults.
fn vacant_in_map(key: &Key, map: &Tree) -> Vec<Vacancy> {
    let Shape::Map(fields) = &map.shape else { return Vec::new() };
    let mut found = Vec::new();
    if is_image_map(key, map) {
        let names = [("tag", tier_of(key)), ("imageTag", Tier::Remote), ("version", Tier::Remote)];
        let absent = names.into_iter().filter(|(name, _)| fields.get(name).is_none());
        found.extend(absent.map(|(name, tier)| (key.child(name), Role::Tag, tier)));
        if !fields.iter().any(|(name, _)| is_digest_name(&name.to_ascii_lowercase())) {
            found.push((key.child("digest"), Role::Digest, tier_of(key)));
        }
    }
    if key.steps().is_empty() && fields.get("image").is_none_or(Tree::is_null) {
        found.push((key.child("image").child("tag"), Role::Tag, Tier::Remote));
    }
    found
}

fn is_image_map(key: &Key, map: &Tree) -> bool {
    let is_name = |name| {
        map.field(name)
            .and_then(Tree::text)
            .is_some_and(|text| !text.contains([' ', '@']) && !last_part(text).contains(':'))
    };
    name_of(key.steps()).ends_with("image")
        || name_of(key.parent().steps()) == "images"
        || is_name("repository")
        || is_name("image")
}

fn tier_of(key: &Key) -> Tier {
    if key.steps().iter().any(is_global) { Tier::Remote } else { Tier::Override }
}

/// Helm copies `global` into every subchart, where setting it has no effect.
fn is_copy_of_global(path: &[Step], values: &Tree) -> bool {
    let inner =
        path.iter().position(is_global).filter(|depth| *depth > 0).and_then(|depth| path.get(depth..));
    inner.is_some_and(|rest| values.get(&rest.into()).is_some())
}

fn is_global(step: &Step) -> bool {
    matches!(step, Step::Name(name) if name == "global")
}

/// The last name on a path, in lower case.
fn name_of(path: &[Step]) -> String {
    match path.last() {
        Some(Step::Name(name)) => name.to_ascii_lowercase(),
        _ => String::new(),
    }
}

/// `name` is in lower case.
pub(in crate::helm) fn is_tag_name(name: &str) -> bool {
    name.ends_with("tag") || name == "tagoverride"
}

fn is_digest_name(name: &str) -> bool {
    name.ends_with("digest") || ["sha", "sha256", "imagesha"].contains(&name)
}

/// Whether a value is a tag, or the version in it.
pub(in crate::helm) fn is_part_of(text: &str, tag: &str) -> bool {
    let text = text.strip_prefix('v').unwrap_or(text);
    let is_in_number = |c: char| c.is_ascii_digit() || c == '.';
    let stands_alone = |(start, _): (usize, &str)| {
        let (before, after) = (tag.get(..start), tag.get(start + text.len()..));
        !before.is_some_and(|it| it.ends_with(is_in_number))
            && !after.is_some_and(|it| it.starts_with(is_in_number))
    };
    !text.is_empty() && tag.match_indices(text).any(stands_alone)
}
