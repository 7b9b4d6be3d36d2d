//! Lines that setter comments mark as holding an image's reference, name, tag or digest.

use tagwright_guest::syntax::{is_tag, pointer};
use tagwright_guest::writer::{Change, Edit, Layer, Place, Target};
use tagwright_guest::{Code, Location, Problem, Stop};
use tagwright_layers::helm::{as_digest, digest_like};
use tagwright_layers::{Edits, Image, Spelled, Version};

use crate::file::{File, Ids};
use crate::value::{self, Value};

struct Mark<'a> {
    /// The index of its line.
    line: usize,
    value: Value<'a>,
    at: Location,
    holds: Holds<'a>,
}

#[derive(Clone, Copy, PartialEq)]
enum Holds<'a> {
    Reference(Spelled<'a>),
    Name,
    Tag,
    Digest,
}

pub(crate) fn locate(file: &File, target: &Target) -> Result<Vec<Place>, Stop> {
    let marks = read(file, target)?;
    Ok(places(file, target, &marks)?.into_iter().map(|(_, place)| place).collect())
}

pub(crate) fn write(file: &File, target: &Target, changes: &[Change]) -> Result<Vec<Edit>, Stop> {
    let (marks, mut edits) = (read(file, target)?, Edits::default());
    let digests: Vec<_> = marks.iter().filter(|it| it.holds == Holds::Digest).collect();
    for (mark, place) in places(file, target, &marks)? {
        let Some(change) = changes.iter().find(|it| it.place.id == place.id) else { continue };
        let old = mark.value.text;
        let version = match mark.holds {
            _ if old.contains('@') => change.version(),
            _ if !digests.is_empty() => change.tag.clone(),
            Holds::Tag if change.digest.is_some() => return Err(crate::no_room_for_digest(&mark.at).into()),
            _ => change.version(),
        };
        match mark.holds {
            Holds::Reference(it) => edits.replace(&mark.at, Some(old), &format!("{}:{version}", it.name)),
            Holds::Tag => edits.replace(&mark.at, Some(old), &version),
            Holds::Name | Holds::Digest => {}
        }
        for (Mark { at, value, .. }, digest) in
            digests.iter().filter_map(|it| Some((it, change.digest.as_ref()?)))
        {
            edits.replace(at, Some(value.text), &digest_like(value.text, digest));
        }
    }
    Ok(edits.into())
}

fn read<'a>(file: &File<'a>, target: &Target) -> Result<Vec<Mark<'a>>, Problem> {
    let mark = |(pointer, part): &(String, String)| {
        let line = pointer::as_span(pointer).and_then(|bytes| file.line_at(bytes.start));
        let found = line.and_then(|(index, line)| {
            let holds = |text| holds(text, part, Image::of(&target.rule));
            let value = match value::assigned(line, file.syntax) {
                None if part == "image" => value::only(line, file.syntax, |it| {
                    it.contains(':') && self::holds(it, part, Image::of(&target.rule)).is_some()
                }),
                assigned => assigned,
            }?;
            let at = target.input.span(value.bytes.clone());
            Some(Mark { line: index, holds: holds(value.text)?, value, at })
        });
        // The line is not quoted, since a file of variables may hold secrets.
        let mark = found.ok_or_else(|| {
            let message = format!("nothing tells which text of the marked line is the {part} of {}", target.rule.image());
            Problem::new(Code::Unwritable, message)
                .help("put the comment on or directly above a line that only assigns it; a tag alone takes `:tag`")
                .at(&target.input.at(pointer))
        })?;
        match file.override_of(mark.line, &mark.value) {
            None => Ok(mark),
            Some(why) => Err(Problem::new(Code::Shadowed, format!("the marked value has no effect: {why}"))
                .help("move the comment there, or remove one of the two")
                .at(&mark.at)),
        }
    };
    target.marks.iter().map(mark).collect()
}

/// None: the text is not that part of the image.
fn holds<'a>(text: &'a str, part: &str, image: Image) -> Option<Holds<'a>> {
    let is_version = |text: &str| {
        let Version { tag, digest } = Version::parse(text);
        tag.is_some() && digest.is_some() == text.contains('@')
    };
    match (part, image.in_marked(text)) {
        ("digest", _) => (text.is_empty() || as_digest(text).is_some()).then_some(Holds::Digest),
        ("name", Some(it)) => it.rest.is_empty().then_some(Holds::Name),
        ("image" | "tag", Some(it)) if it.rest.strip_prefix(':').is_some_and(is_version) => {
            Some(Holds::Reference(it))
        }
        ("tag", None) => is_version(text).then_some(Holds::Tag),
        _ => None,
    }
}

/// One for each mark that holds a version. Digests count only where no tag is marked.
fn places<'m, 'a>(
    file: &File,
    target: &Target,
    marks: &'m [Mark<'a>],
) -> Result<Vec<(&'m Mark<'a>, Place)>, Stop> {
    let marked_digest = marks.iter().find(|it| it.holds == Holds::Digest);
    let has_tag = marks.iter().any(|it| matches!(it.holds, Holds::Reference(_) | Holds::Tag));
    let (mut places, mut ids) = (Vec::new(), Ids::default());
    for mark @ Mark { line, value, at, holds } in marks {
        let mut version = match holds {
            Holds::Reference(reference) => reference.version(),
            Holds::Tag => Version::parse(value.text),
            Holds::Digest if !has_tag => Version { digest: as_digest(value.text), ..fixed_tag(target, at)? },
            Holds::Name | Holds::Digest => continue,
        };
        version.digest = version.digest.or_else(|| as_digest(marked_digest?.value.text));
        if let Some(digest) = file.digest_beside(*line, value).filter(|_| marked_digest.is_none()) {
            let message = format!("the digest {digest} would stay as it is, and it beats the tag");
            return Err(Problem::new(Code::Shadowed, message).help("mark it with `:digest`").at(at).into());
        }
        let mut place = version.place(ids.next(value, target.rule.image()), at.clone());
        let (at, value) = (Some(at.clone()), Some(value.text.to_owned()));
        place.layers = vec![Layer { name: "setter comment".into(), at, value, wins: true }];
        places.push((mark, place));
    }
    if places.is_empty() {
        let message = "the setter comments here mark only the image's name, so there is no version to update";
        return Err(Stop::Held(Problem::new(Code::ImageNotUsed, message).help("mark the tag with `:tag`")));
    }
    Ok(places)
}

/// The one tag whose digest a policy follows.
fn fixed_tag(target: &Target, at: &Location) -> Result<Version, Problem> {
    target.rule.get("constraint").filter(|it| is_tag(it)).map(Version::parse).ok_or_else(|| {
        Problem::new(Code::ImageNotFound, "a digest is marked, but no tag says which version it is")
            .help("mark the tag with `:tag`")
            .at(at)
    })
}
