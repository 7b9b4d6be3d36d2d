//! Values that setter comments mark as an image's reference, name, tag or digest.

use tagwright_guest::syntax::{is_tag, pointer};
use tagwright_guest::writer::{Change, Layer, Place, Target};
use tagwright_guest::{Problem, Stop};
use tagwright_layers::files::Part;
use tagwright_layers::helm::{as_digest, digest_like};
use tagwright_layers::{Edits, Image, Spelled, Version};

/// A mark that holds a version, with the name and digest marks that belong to it.
struct Group<'a> {
    /// Identifies the place.
    pointer: &'a str,
    kind: Kind,
    names: Vec<&'a str>,
    digests: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Reference,
    Tag,
    /// No tag is marked, as where a policy follows the digest of one fixed tag.
    Digest,
}

pub(crate) fn locate(resource: &Part, target: &Target) -> Result<Vec<Place>, Stop> {
    let groups = groups(resource, target);
    if groups.is_empty() {
        let message = "the setter comments here mark only the image's name, so there is no version to update";
        return Err(Stop::Held(Problem::new("image-not-used", message).help("mark the tag with `:tag`")));
    }
    groups.iter().map(|group| Ok(group.place(resource, target)?)).collect()
}

pub(crate) fn write(resource: &Part, target: &Target, change: &Change, edits: &mut Edits) {
    let image = Image::of(&target.rule);
    let Some(group) = groups(resource, target).into_iter().find(|group| group.pointer == change.place.id)
    else {
        return;
    };
    let mut set = |pointer: &str, new: &str| {
        edits.replace(&resource.at.descend(pointer), Some(resource.text(pointer)), new)
    };
    let old = resource.text(group.pointer);
    let version =
        if group.digests.is_empty() || old.contains('@') { change.version() } else { change.tag.clone() };
    match group.kind {
        Kind::Reference => {
            set(
                group.pointer,
                &format!("{}:{version}", image.in_reference(old).map_or(image.written, |old| old.name)),
            );
        }
        Kind::Tag => set(group.pointer, &version),
        Kind::Digest => {
            tag_beside(resource, group.pointer).iter().for_each(|pointer| set(pointer, &change.tag))
        }
    }
    for name in group.names.iter().filter(|name| !image.is(resource.text(name))) {
        set(name, image.written);
    }
    for pointer in &group.digests {
        change.digest.iter().for_each(|digest| set(pointer, &digest_like(resource.text(pointer), digest)));
    }
}

impl Group<'_> {
    fn place(&self, resource: &Part, target: &Target) -> Result<Place, Problem> {
        let image = Image::of(&target.rule);
        let (text, at) = (resource.text(self.pointer), resource.at.descend(self.pointer));
        let mut version = match self.kind {
            Kind::Reference => image.in_reference(text).as_ref().map(Spelled::version).unwrap_or_default(),
            Kind::Tag => Version::parse(text),
            Kind::Digest => {
                let beside = tag_beside(resource, self.pointer).map(|pointer| resource.text(&pointer));
                let tag = beside.or(target.rule.get("constraint").filter(|fixed| is_tag(fixed))).ok_or_else(
                    || {
                        Problem::new(
                            "image-not-found",
                            "a digest is marked, but no tag says which version it is",
                        )
                        .help("add the tag beside it, marked with `:tag`")
                        .at(&at)
                    },
                )?;
                Version::parse(tag)
            }
        };
        let mut digests = self.digests.iter().map(|pointer| resource.text(pointer));
        version.digest = digests.find_map(as_digest).or(version.digest);
        // The tag of another image says nothing about this one.
        if !self.names.iter().all(|name| image.is(resource.text(name))) {
            version.tag = None;
        }
        let mut place = version.place(self.pointer.to_owned(), at.clone());
        place.layers =
            vec![Layer { name: "setter comment".into(), at: Some(at), value: Some(text.into()), wins: true }];
        Ok(place)
    }
}

fn groups<'a>(resource: &Part, target: &'a Target) -> Vec<Group<'a>> {
    let marked =
        |wanted| target.marks.iter().filter(move |(_, mark)| mark == wanted).map(|(at, _)| at.as_str());
    let group = |kind| move |pointer| Group { pointer, kind, names: Vec::new(), digests: Vec::new() };
    let mut groups: Vec<_> =
        marked("tag").map(group(Kind::Tag)).chain(marked("image").map(group(Kind::Reference))).collect();
    if groups.is_empty() {
        groups.extend(marked("digest").map(group(Kind::Digest)));
    }
    for name in marked("name") {
        nearest(&mut groups, name).into_iter().for_each(|group| group.names.push(name));
    }
    for digest in marked("digest") {
        nearest(&mut groups, digest).into_iter().for_each(|group| group.digests.push(digest.to_owned()));
    }
    // A digest beside a tag beats it, marked or not.
    for group in groups.iter_mut().filter(|group| group.kind == Kind::Tag && group.digests.is_empty()) {
        let parent = parent_of(group.pointer);
        let unmarked = ["digest", "sha"].map(|key| pointer::join(parent, key));
        // Beside the map's own tag, a mark on a key such as `initTag` is for another image.
        let is_its = |beside: &String| {
            as_digest(resource.text(beside)).is_some()
                && tag_beside(resource, beside).is_none_or(|tag| tag == group.pointer)
        };
        group.digests = unmarked.into_iter().filter(is_its).collect();
        group
            .digests
            .extend(marked("digest").filter(|digest| parent_of(digest) == parent).map(str::to_owned));
    }
    groups
}

/// The group that shares most of a pointer: its sibling if it has one, and a tag before a reference.
fn nearest<'g, 'a>(groups: &'g mut [Group<'a>], pointer: &str) -> Option<&'g mut Group<'a>> {
    let shared = |other: &str| other.split('/').zip(pointer.split('/')).take_while(|(a, b)| a == b).count();
    groups
        .iter_mut()
        .rev()
        .max_by_key(|group| (shared(group.pointer), std::cmp::Reverse(group.pointer.matches('/').count())))
}

fn tag_beside(resource: &Part, digest: &str) -> Option<String> {
    ["tag", "newTag"]
        .map(|key| pointer::join(parent_of(digest), key))
        .into_iter()
        .find(|tag| !resource.text(tag).is_empty())
}

fn parent_of(pointer: &str) -> &str {
    pointer.rsplit_once('/').map_or("", |(parent, _)| parent)
}
