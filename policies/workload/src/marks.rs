//! Values that setter comments mark as an image's reference, name, tag or digest.

use std::ops::Range;

use tagwright_guest::Code;
use tagwright_guest::syntax::{is_tag, pointer};
use tagwright_guest::writer::{Change, Layer, Place, Target};
use tagwright_guest::{Problem, Stop};
use tagwright_layers::files::Part;
use tagwright_layers::helm::{as_digest, digest_like};
use tagwright_layers::{Edits, Image, Spelled, Version};

use crate::span;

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

/// A resource's values, of which a marked one counts only with the part that its comment is about.
struct Marked<'a> {
    resource: &'a Part,
    target: &'a Target,
}

impl<'a> Marked<'a> {
    fn new(resource: &'a Part, target: &'a Target) -> Result<Self, Problem> {
        let marked = Self { resource, target };
        let Some((pointer, part)) = target.marks.iter().find(|(at, _)| marked.span(at).is_none()) else {
            return Ok(marked);
        };
        Err(marked.unclear(pointer, part))
    }

    fn span(&self, pointer: &str) -> Option<Range<usize>> {
        let (text, mark) = (self.resource.text(pointer), self.target.marks.iter().find(|it| it.0 == pointer));
        mark.map_or(Some(0..text.len()), |(_, part)| span::find(text, part, Image::of(&self.target.rule)))
    }

    fn text(&self, pointer: &str) -> &'a str {
        self.span(pointer).and_then(|span| self.resource.text(pointer).get(span)).unwrap_or_default()
    }

    fn set(&self, pointer: &str, part: &str, edits: &mut Edits) {
        let old = self.resource.text(pointer);
        let mut new = old.to_owned();
        new.replace_range(self.span(pointer).unwrap_or(0..old.len()), part);
        edits.replace(&self.resource.at.descend(pointer), Some(old), &new);
    }

    /// The value is not quoted, since it may be a whole file of variables.
    fn unclear(&self, pointer: &str, part: &str) -> Problem {
        Problem::new(Code::Unwritable, format!("nothing tells which part of the marked value is the {part}"))
            .help(
                "give it a value of its own, or end the value with `NAME=` and it; a tag alone takes `:tag`",
            )
            .at(&self.resource.at.descend(pointer))
    }
}

pub(crate) fn locate(resource: &Part, target: &Target) -> Result<Vec<Place>, Stop> {
    let (marked, groups) = (Marked::new(resource, target)?, groups(resource, target));
    if groups.is_empty() {
        let message = "the setter comments here mark only the image's name, so there is no version to update";
        return Err(Stop::Held(Problem::new(Code::ImageNotUsed, message).help("mark the tag with `:tag`")));
    }
    let mut places = groups.iter().map(|group| group.place(&marked)).collect::<Result<Vec<_>, _>>()?;
    // A value that repeats only the tag, such as a label, stands for the image whose digest is held elsewhere.
    let (holders, followers): (Vec<_>, Vec<_>) =
        places.iter_mut().zip(&groups).partition(|(_, group)| group.can_hold_digest(&marked));
    for (follower, _) in followers {
        follower.digest =
            holders.iter().find(|(it, _)| it.tag == follower.tag).and_then(|(it, _)| it.digest.clone());
    }
    Ok(places)
}

pub(crate) fn write(
    resource: &Part,
    target: &Target,
    change: &Change,
    edits: &mut Edits,
) -> Result<(), Problem> {
    let (image, marked) = (Image::of(&target.rule), Marked::new(resource, target)?);
    let groups = groups(resource, target);
    let Some(group) = groups.iter().find(|group| group.pointer == change.place.id) else { return Ok(()) };
    if change.digest.is_some() && !groups.iter().any(|group| group.can_hold_digest(&marked)) {
        return Err(Problem::new(Code::Unwritable, "the new version has a digest, which the marked value cannot hold")
            .help("mark a value for it with `:digest`, or use `chart-list` for a chart; if this value does take `TAG@DIGEST`, write it so once")
            .at(&change.place.at));
    }
    let mut set = |pointer: &str, new: &str| marked.set(pointer, new, edits);
    let old = marked.text(group.pointer);
    let takes_digest = old.contains('@') || group.digests.is_empty() && group.can_hold_digest(&marked);
    let version = if takes_digest { change.version() } else { change.tag.clone() };
    match group.kind {
        Kind::Reference => {
            let name = image.in_marked(old).map_or(image.written, |old| old.name);
            set(group.pointer, &format!("{name}:{version}"));
        }
        Kind::Tag if would_lose_a_name(old, &change.tag) => return Err(marked.unclear(group.pointer, "tag")),
        Kind::Tag => set(group.pointer, &version),
        Kind::Digest => {
            tag_beside(resource, group.pointer).iter().for_each(|pointer| set(pointer, &change.tag))
        }
    }
    for name in group.names.iter().filter(|name| image.in_marked(marked.text(name)).is_none()) {
        set(name, image.written);
    }
    for pointer in &group.digests {
        change.digest.iter().for_each(|digest| set(pointer, &digest_like(marked.text(pointer), digest)));
    }
    Ok(())
}

/// As from `migrate-1.0.0` to `1.1.0`. The old text may be a name with a version in it, or a tag.
fn would_lose_a_name(old: &str, new: &str) -> bool {
    let mut versions = old.match_indices(['-', '_']).filter_map(|(at, _)| old.get(at + 1..));
    let has_name = old.trim_start_matches('v').starts_with(char::is_alphabetic);
    span::is_version(new) && has_name && versions.any(span::is_version)
}

impl Group<'_> {
    /// A tag's value can if it is named as an image's tag. A label, a variable or a chart's version cannot.
    fn can_hold_digest(&self, marked @ Marked { resource, .. }: &Marked) -> bool {
        let (parent, key) = self.pointer.rsplit_once('/').unwrap_or_default();
        let name = if key == "value" { resource.text(&pointer::join(parent, "name")) } else { self.pointer };
        let name = name.to_ascii_lowercase();
        let is_elsewhere = ["/spec/ref", "abels", "/pairs", "elector"].iter().any(|it| parent.ends_with(it))
            || parent.contains("/env/");
        let is_image_tag =
            name.ends_with("tag") || name.ends_with("image/version") || name.ends_with("image.version");
        self.kind != Kind::Tag
            || !self.digests.is_empty()
            || marked.text(self.pointer).contains('@')
            || is_image_tag && !is_elsewhere
    }
    fn place(&self, marked @ Marked { resource, target }: &Marked) -> Result<Place, Problem> {
        let image = Image::of(&target.rule);
        let (text, at) = (marked.text(self.pointer), resource.at.descend(self.pointer));
        let mut version = match self.kind {
            Kind::Reference => image.in_marked(text).as_ref().map(Spelled::version).unwrap_or_default(),
            Kind::Tag => Version::parse(text),
            Kind::Digest => {
                let beside = tag_beside(resource, self.pointer).map(|pointer| resource.text(&pointer));
                let tag = beside.or(target.rule.get("constraint").filter(|fixed| is_tag(fixed))).ok_or_else(
                    || {
                        Problem::new(
                            Code::ImageNotFound,
                            "a digest is marked, but no tag says which version it is",
                        )
                        .help("add the tag beside it, marked with `:tag`")
                        .at(&at)
                    },
                )?;
                Version::parse(tag)
            }
        };
        let mut digests = self.digests.iter().map(|pointer| marked.text(pointer));
        version.digest = digests.find_map(as_digest).or(version.digest);
        // The tag of another image says nothing about this one.
        if !self.names.iter().all(|name| image.in_marked(marked.text(name)).is_some()) {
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
