//! Changing a listed version where it stands.

use tagwright_guest::syntax::chart;
use tagwright_guest::writer::{Change, documents};
use tagwright_guest::{Code, Location, Problem, Rule};
use tagwright_layers::Edits;
use tagwright_layers::helm::{as_digest, digest_like};

use crate::lock;

/// Gives the scalar at a location, or else the empty text.
pub type Texts<'a> = &'a dyn Fn(&Location) -> String;

/// The scalar at a location in an input or a file, as it is written.
pub fn stored_text(at: &Location) -> String {
    documents::read(at).ok().flatten().and_then(|node| node.text("")).unwrap_or_default()
}

/// Replaces the version of the change's place, which stands at `at`, and any digest in it or beside it.
pub fn edit(
    change: &Change,
    at: &Location,
    rule: &Rule,
    texts: Texts,
    edits: &mut Edits,
) -> Result<(), Problem> {
    let (holder, key) = split(at);
    let is_chart = rule.is_on("is-chart");
    let is_registry_tag = is_chart
        && (key == "tag" || key == "targetRevision" && texts(&holder.key("repoURL")).starts_with("oci://"));
    let spelled = |version: &str| if is_registry_tag { chart::tag_of(version) } else { version.to_owned() };
    let (old, unwritable) = (texts(at), |why: &str| Problem::new(Code::Unwritable, why).at(at));

    let (tagged, inline_digest) =
        old.split_once('@').map_or((old.as_str(), None), |(it, digest)| (it, Some(digest)));
    let start = change.place.tag.as_deref().and_then(|tag| {
        tagged.trim_end().strip_suffix(&spelled(tag)).or(tagged.trim_end().strip_suffix(tag))
    });
    let start = start.ok_or_else(|| {
        unwritable("no tag stands there to replace").help("write a tag beside the digest once")
    })?;
    let mut new = [start, &spelled(&change.tag)].concat();

    let beside = ["digest", "sha"].map(|name| holder.key(name)).into_iter().map(|at| (texts(&at), at));
    let beside = beside
        .into_iter()
        .find(|(text, _)| as_digest(text).is_some_and(|it| Some(it) == change.place.digest));
    if let Some(digest) = &change.digest {
        match &beside {
            Some((old, at)) => edits.replace(at, Some(old), &digest_like(old, digest)),
            None if inline_digest.is_some() => {}
            None if key == "newTag" || is_chart && key == "tag" => {
                edits.set(&holder.key("digest"), digest.clone())
            }
            None if is_chart => {
                let help = "take `pin-digest` and the `verify.` settings off this chart, or keep it in a Flux OCIRepository";
                return Err(unwritable("this version of a chart cannot take a digest").help(help));
            }
            None => new.extend(["@", digest]),
        }
        new.extend(inline_digest.map(|_| format!("@{digest}")));
    }
    edits.replace(at, Some(&old), &new);

    let dependency = holder.pointer.strip_prefix("/dependencies/").and_then(|index| index.parse().ok());
    dependency.filter(|_| is_chart).map_or(Ok(()), |index| lock::follow(at, index, &change.tag, edits))
}

/// The map that holds a value, and its key there.
fn split(at: &Location) -> (Location, String) {
    let mut holder = at.clone();
    let pointer = holder.inner.last_mut().unwrap_or(&mut holder.pointer);
    let key = pointer.split_off(pointer.rfind('/').unwrap_or(0));
    (holder, key.trim_start_matches('/').to_owned())
}
