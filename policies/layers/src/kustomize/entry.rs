//! An item of `images`, in a kustomization or as an argument of `kustomize edit set image`.

use serde_json::{Value, json};
use tagwright_guest::Location;
use tagwright_guest::writer::Change;

use super::{Extras, pattern};
use crate::Edits;
use crate::files::Part;

/// In an argument, keeps what the kustomization's entry has.
const KEEP: &str = "*";

/// An entry. A field that it does not set is empty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// The map, or the argument.
    pub at: Location,
    /// The argument as written. None: this is a map in a kustomization.
    pub argument: Option<String>,
    /// The name that it applies to, which is not normalised and may be a pattern.
    pub name: String,
    /// `newName`.
    pub new_name: String,
    /// `newTag`.
    pub new_tag: String,
    /// `digest`.
    pub digest: String,
    /// `tagSuffix`.
    pub tag_suffix: String,
}

impl Entry {
    /// An item of a kustomization's `images`.
    pub fn of_map(item: &Part) -> Self {
        let [name, new_name, new_tag, digest, tag_suffix] =
            ["/name", "/newName", "/newTag", "/digest", "/tagSuffix"]
                .map(|field| item.text(field).to_owned());
        Self { at: item.at.clone(), argument: None, name, new_name, new_tag, digest, tag_suffix }
    }

    /// `[old=]name[:tag][@digest]`. `written` is the same before variables were expanded.
    pub fn of_argument(at: Location, written: &str, text: &str) -> Self {
        let (old, reference) = text.split_once('=').map_or((None, text), |(old, new)| (Some(old), new));
        let (name, new_tag, digest) = split(reference);
        let [name, new_name, new_tag, digest] =
            [old.unwrap_or(name), old.map_or("", |_| name), new_tag, digest].map(str::to_owned);
        Self {
            at,
            argument: Some(written.to_owned()),
            name,
            new_name,
            new_tag,
            digest,
            tag_suffix: String::new(),
        }
    }

    /// Whether it changes the tag or digest.
    pub fn sets_version(&self) -> bool {
        !(self.new_tag.is_empty() && self.digest.is_empty() && self.tag_suffix.is_empty())
            || self.has_version_in_name()
    }

    /// Whether it is meant for many images, so that it is not the place for the tag of one.
    pub fn is_pattern(&self) -> bool {
        pattern::is_pattern(&self.name)
    }

    /// `newName` without any tag in it. None: it renames nothing.
    pub fn renames_to(&self) -> Option<&str> {
        Some(split(&self.new_name).0).filter(|name| !name.is_empty())
    }

    /// Where its tag is, or would go.
    pub fn version_at(&self) -> Location {
        match self.argument {
            Some(_) => self.at.clone(),
            None => self.at.key(if self.has_version_in_name() { "newName" } else { "newTag" }),
        }
    }

    fn has_version_in_name(&self) -> bool {
        self.new_tag.is_empty() && split(&self.new_name).0 != self.new_name
    }

    /// A reference after this entry. None: the entry is not about it.
    pub fn apply(&self, reference: &str) -> Option<String> {
        let (name, tag, digest) = split(reference);
        if !pattern::matches(&self.name, reference) {
            return None;
        }
        let name = if self.new_name.is_empty() { name } else { &self.new_name };
        Some(match (self.new_tag.as_str(), self.digest.as_str(), self.tag_suffix.as_str()) {
            ("", "", "") => join(name, tag, digest),
            ("", "", suffix) => join(name, &[tag, suffix].concat(), ""),
            (tag, digest, _) => join(name, tag, digest),
        })
    }

    /// The entry as an argument, as written if it is one.
    pub fn describe(&self) -> String {
        let spelled = || join(&self.argument_name(Some(&self.new_name)), &self.new_tag, &self.digest);
        self.argument.clone().unwrap_or_else(spelled)
    }

    /// The start of an argument that stands for this entry: `name` or `old=new`.
    pub fn argument_name(&self, rename: Option<&str>) -> String {
        match rename.or(self.renames_to()).unwrap_or_default() {
            "" => self.name.clone(),
            new_name => format!("{}={new_name}", self.name),
        }
    }

    /// Makes the entry give the change's version, and the name `rename` if there is one.
    pub fn write(&self, change: &Change, rename: Option<&str>, edits: &mut Edits) {
        if let Some(written) = &self.argument {
            let (old, reference) =
                written.split_once('=').map_or((None, written.as_str()), |(o, new)| (Some(o), new));
            let name = match (old, rename) {
                (_, Some(_)) => self.argument_name(rename),
                (Some(old), None) => format!("{old}={}", split(reference).0),
                (None, None) => split(reference).0.to_owned(),
            };
            return edits.replace(&self.at, Some(written), &format!("{name}:{}", change.version()));
        }
        if self.has_version_in_name() {
            let name = rename.or(self.renames_to()).unwrap_or_default();
            let version = if self.digest.is_empty() { change.version() } else { change.tag.clone() };
            edits.replace(&self.at.key("newName"), Some(&self.new_name), &format!("{name}:{version}"));
            if let Some(digest) = change.digest.as_ref()
                && !self.digest.is_empty()
            {
                edits.replace(&self.at.key("digest"), Some(&self.digest), digest);
            }
            return;
        }
        if let Some(name) = rename {
            edits.replace(&self.at.key("newName"), Some(&self.new_name), name);
        }
        let is_pinned_in_tag = self.new_tag.contains('@');
        let tag = if is_pinned_in_tag { change.version() } else { change.tag.clone() };
        edits.replace(&self.at.key("newTag"), Some(&self.new_tag), &tag);
        match &change.digest {
            Some(digest) if !is_pinned_in_tag => {
                edits.replace(&self.at.key("digest"), Some(&self.digest), digest)
            }
            _ if !self.digest.is_empty() => edits.remove(&self.at.key("digest")),
            _ => {}
        }
    }

    /// A new item for a kustomization's `images`.
    pub fn new_map(name: &str, rename: Option<&str>, change: &Change) -> Value {
        let fields = [
            ("name", Some(name)),
            ("newName", rename),
            ("newTag", Some(&change.tag)),
            ("digest", change.digest.as_deref()),
        ];
        fields.into_iter().filter_map(|(field, text)| Some((field, json!(text?)))).collect()
    }
}

/// A kustomization's entries with those of a controller.
pub(super) fn set_images(mut entries: Vec<Entry>, extras: &Extras) -> Vec<Entry> {
    let arguments = &extras.images;
    if arguments.is_empty() || !extras.sorts_images {
        for new in arguments.iter().cloned() {
            match entries.iter_mut().find(|old| old.name == new.name) {
                Some(old) => *old = merged(old, new),
                None => entries.push(new),
            }
        }
        return entries;
    }
    let keeping = |argument: &Entry| {
        let old = entries.iter().find(|entry| entry.name == argument.name);
        let kept = |new: &str, field: fn(&Entry) -> &String| {
            if new == KEEP { old.map(field).cloned().unwrap_or_default() } else { new.to_owned() }
        };
        Entry {
            new_name: kept(&argument.new_name, |old| &old.new_name),
            new_tag: kept(&argument.new_tag, |old| &old.new_tag),
            digest: kept(&argument.digest, |old| &old.digest),
            ..argument.clone()
        }
    };
    let mut by_name = std::collections::BTreeMap::new();
    for entry in entries.iter().rev().cloned().chain(arguments.iter().map(keeping)) {
        by_name.insert(entry.name.clone(), entry);
    }
    by_name.into_values().collect()
}

/// Flux keeps the fields that its own entry leaves empty.
fn merged(old: &Entry, new: Entry) -> Entry {
    let or = |new: String, old: &String| if new.is_empty() { old.clone() } else { new };
    Entry {
        new_name: or(new.new_name, &old.new_name),
        new_tag: or(new.new_tag, &old.new_tag),
        digest: or(new.digest, &old.digest),
        ..new
    }
}

/// Name, tag and digest as kustomize cuts them, which takes any text for a reference.
pub(super) fn split(reference: &str) -> (&str, &str, &str) {
    let (rest, digest) = reference.split_once('@').unwrap_or((reference, ""));
    match rest.rsplit_once(':') {
        Some((name, tag)) if !tag.contains('/') => (name, tag, digest),
        _ => (rest, "", digest),
    }
}

fn join(name: &str, tag: &str, digest: &str) -> String {
    let marked = |mark, text: &str| if text.is_empty() { String::new() } else { format!("{mark}{text}") };
    format!("{name}{}{}", marked(':', tag), marked('@', digest))
}

#[cfg(test)]
mod tests {
    use tagwright_guest::Document;

    use super::*;

    fn argument(text: &str) -> Entry {
        Entry::of_argument(Document::Input(0).root(), text, text)
    }

    #[test]
    fn entries_apply_as_in_kustomize() {
        for (entry, reference, want) in [
            ("api:2", "api:1@sha256:a", Some("api:2")),
            ("api@sha256:b", "api:1", Some("api@sha256:b")),
            ("api=shop/api", "api:1@sha256:a", Some("shop/api:1@sha256:a")),
            ("api=localhost:5000/api:2@sha256:b", "api", Some("localhost:5000/api:2@sha256:b")),
            ("localhost:5000/api:2", "localhost:5000/worker:1", None),
            ("api:2", "api:${TAG}", None),
            ("shop/.*:2", "shop/api:1", Some("shop/api:2")),
            ("shop/(api|web):2", "shop/api-docs:1", None),
            ("a.example/api:2", "a-example/api:1", Some("a-example/api:2")),
            ("redis:2", "docker.io/library/redis:1", None),
        ] {
            assert_eq!(argument(entry).apply(reference).as_deref(), want, "{entry} on {reference}");
        }
    }

    #[test]
    fn an_argument_replaces_the_whole_entry_unless_it_keeps_a_part() {
        for (arguments, want) in
            [(&["api:2"][..], "api:2"), (&["api=*:2"], "shop/api:2"), (&["api:2", "api:3"], "api:3")]
        {
            let arguments: Vec<_> = arguments.iter().map(|text| argument(text)).collect();
            let entries = set_images(
                vec![argument("api=shop/api:1")],
                &Extras { images: arguments, sorts_images: true, ..Extras::default() },
            );
            assert_eq!(entries.iter().filter_map(|entry| entry.apply("api")).collect::<Vec<_>>(), [want]);
        }
    }
}
