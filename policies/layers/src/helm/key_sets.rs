//! The keys that hold an image in effective values.

use tagwright_guest::syntax::is_digest;
use tagwright_guest::writer::Change;

use super::{Tree, globals};
use crate::{Image, Key, Spelled, Step, Version, last_part};

pub(super) const NAME_KEYS: [&str; 3] = ["repository", "image", "name"];

/// The keys of one use of an image.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KeySet {
    /// Holds the tag, or the whole reference.
    pub version: Key,
    /// Whether `version` is meant for a whole reference.
    pub is_whole: bool,
    /// Holds the image's name. A write corrects it if it names another image.
    pub name: Option<Key>,
    /// Holds the digest. None: a `digest` beside the tag does, if it is in use.
    pub digest: Option<Key>,
}

/// Which image the values name at a key set.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Naming {
    /// The wanted one.
    This,
    /// One whose name ends alike, as a mirror's does.
    Namesake(String),
    /// Another.
    Other(String),
    /// None that can be made out.
    Nothing,
}

/// The empty tags, other than those of `key_sets`, which leave an image's version to `appVersion`.
pub fn default_tags(values: &Tree, key_sets: &[&KeySet]) -> Vec<Key> {
    let mut found = Vec::new();
    values.walk(&mut |path, value, holder| {
        let is_empty_tag =
            matches!(path.last(), Some(Step::Name(name)) if name == "tag") && value.text().is_none();
        if is_empty_tag
            && !names(holder).is_empty()
            && key_sets.iter().all(|key_set| key_set.version.steps() != path)
        {
            found.push(Key::from(path));
        }
    });
    found
}

impl KeySet {
    /// A key that holds a tag.
    pub fn tag(version: Key) -> Self {
        Self { version, is_whole: false, name: None, digest: None }
    }

    /// A key that holds a whole reference.
    pub fn whole(version: Key) -> Self {
        Self { is_whole: true, ..Self::tag(version) }
    }

    /// Which image the values name here.
    pub fn naming(&self, values: &Tree, image: Image) -> Naming {
        let named_at = self.name.as_ref().unwrap_or(&self.version);
        let Some(holder) = values.get(&named_at.parent()) else { return Naming::Nothing };
        let found = match (&self.name, self.reference(values)) {
            (None, Some(reference)) if is_in_reference(image, &reference, values, named_at) => {
                return Naming::This;
            }
            (Some(key), _) => {
                let own = values.text_at(key).into_iter();
                let completed =
                    |own: &str| names(holder).into_iter().find(|name| name.ends_with(&format!("/{own}")));
                own.flat_map(|own| [Some(own.to_owned()), completed(own)]).flatten().collect()
            }
            (None, Some(reference)) => vec![reference.name.to_owned()],
            (None, None) if self.is_whole => Vec::new(),
            (None, None) => names(holder),
        };
        let registries = registries(values, named_at);
        if found.iter().any(|name| image.is_in_values(name, &registries)) {
            return Naming::This;
        }
        // A lone `name` may be anything, and a template may complete a `repository`.
        let is_vague = |name: &str| {
            let is_only_a_name =
                holder.field("name").and_then(Tree::text) == Some(name) && !name.contains('/');
            !self.may_rename() && (is_only_a_name || image.normalized.starts_with(&format!("{name}/")))
        };
        match found.into_iter().find(|name| Spelled::parse(name).is_some() && !is_vague(name)) {
            Some(name) if last_part(&name) == last_part(image.normalized) => Naming::Namesake(name),
            Some(name) => Naming::Other(name),
            None => Naming::Nothing,
        }
    }

    /// Whether a write here also sets the image's name.
    pub fn may_rename(&self) -> bool {
        self.is_whole || self.name.is_some()
    }

    /// The whole reference that stands here.
    pub fn reference<'a>(&self, values: &'a Tree) -> Option<Spelled<'a>> {
        values.text_at(&self.version).and_then(if self.is_whole { Spelled::parse } else { Spelled::in_tag })
    }

    /// The key that takes the digest, if one is in use.
    pub fn digest_key(&self, values: &Tree) -> Option<Key> {
        let beside = || {
            let [digest, sha] = ["digest", "sha"].map(|name| self.version.parent().child(name));
            // `sha` may be a commit's.
            let sha = values.text_at(&sha).and_then(as_digest).map(|_| sha);
            values.text_at(&digest).map(|_| digest).or(sha)
        };
        self.digest.clone().or_else(|| if self.is_whole { None } else { beside() })
    }

    /// What the version key shows. None: it is absent or empty, so a default applies.
    pub fn shown(&self, values: &Tree) -> Option<Version> {
        match self.reference(values) {
            Some(reference) => (!reference.rest.is_empty()).then(|| reference.version()),
            None if self.is_whole => values.text_at(&self.version).map(|_| Version::default()),
            None => values.text_at(&self.version).map(Version::parse),
        }
    }

    /// What the digest key shows.
    pub fn shown_digest(&self, values: &Tree) -> Option<String> {
        as_digest(values.text_at(&self.digest_key(values)?)?)
    }

    /// The keys that put the image's name right, with their values. None if it is right.
    pub fn renaming(&self, values: &Tree, image: Image) -> Vec<(Key, String)> {
        let Some(key) = self.name.clone() else { return Vec::new() };
        if self.naming(values, image) == Naming::This {
            return Vec::new();
        }
        let registry_key = key.parent().child("registry");
        match relative_name(values, &key, image) {
            Some(name) => vec![(key, name.to_owned())],
            None if values.text_at(&registry_key).is_some() => {
                vec![(registry_key, image.host().to_owned()), (key, image.path().to_owned())]
            }
            None => vec![(key, image.written.to_owned())],
        }
    }

    /// The keys that make the key set show a change, with their values, each in the form it has now.
    pub fn assignments(&self, values: &Tree, image: Image, change: &Change) -> Vec<(Key, String)> {
        let digest_key = self.digest_key(values);
        let is_pinned_inline = self.shown(values).is_some_and(|shown| shown.digest.is_some());
        let version =
            if digest_key.is_none() || is_pinned_inline { change.version() } else { change.tag.clone() };
        let text = match self.reference(values) {
            Some(old) if !self.is_whole || self.naming(values, image) == Naming::This => {
                format!("{}:{version}", old.name)
            }
            _ if self.is_whole => {
                format!("{}:{version}", relative_name(values, &self.version, image).unwrap_or(image.written))
            }
            _ => version,
        };
        let mut assignments = self.renaming(values, image);
        assignments.push((self.version.clone(), text));
        if let (Some(key), Some(digest)) = (digest_key, &change.digest) {
            let text = digest_like(values.text_at(&key).unwrap_or_default(), digest);
            assignments.push((key, text));
        }
        assignments
    }
}

/// The image's name below a registry that the values keep apart from `key`.
fn relative_name<'a>(values: &Tree, key: &Key, image: Image<'a>) -> Option<&'a str> {
    let registries = registries(values, key);
    let mut endings =
        image.normalized.match_indices('/').filter_map(|(at, _)| image.normalized.get(at + 1..));
    endings.find(|name| registries.iter().any(|registry| image.is_below(registry, name)))
}

/// The registries that a template may put before the name at a key.
fn registries<'a>(values: &'a Tree, key: &Key) -> Vec<&'a str> {
    let global = |path: &[&str]| globals::seen_from(values, key, path);
    let keys = [
        values.get(&key.parent().child("registry")),
        global(&["imageRegistry"]),
        global(&["image", "registry"]),
    ];
    keys.into_iter().flatten().filter_map(Tree::text).collect()
}

/// The names that a map may give an image. Some charts keep only its start in `repository`.
fn names(map: &Tree) -> Vec<String> {
    let mut present = NAME_KEYS.iter().filter_map(|key| map.field(key)?.text());
    let Some(first) = present.next() else { return Vec::new() };
    let mut names = vec![first.to_owned()];
    for other in present {
        names.push(if other.contains('/') { other.to_owned() } else { format!("{first}/{other}") });
    }
    names
}

/// The digest that a key holds, with or without its algorithm.
pub fn as_digest(text: &str) -> Option<String> {
    let text = text.trim_start_matches('@');
    [text.to_owned(), format!("sha256:{text}")].into_iter().find(|digest| is_digest(digest))
}

/// A digest in the form of the one that it replaces: after an `@`, or without its algorithm.
pub fn digest_like(old: &str, digest: &str) -> String {
    match old {
        _ if old.starts_with('@') => format!("@{digest}"),
        _ if is_digest(&format!("sha256:{old}")) => digest.trim_start_matches("sha256:").to_owned(),
        _ => digest.to_owned(),
    }
}

/// Whether a name or reference is the image. Charts put no global registry before a whole reference.
pub(super) fn is_in_reference(image: Image, spelled: &Spelled, values: &Tree, key: &Key) -> bool {
    let stands_alone = !spelled.rest.is_empty() && values.text_at(&key.parent().child("registry")).is_none();
    image.is_in_values(spelled.name, &registries(values, key)) || stands_alone && image.is(spelled.name)
}
