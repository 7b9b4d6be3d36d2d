//! What else changes when a traced input does.

use serde_json::Value;
use tagwright_guest::Reference;
use tagwright_guest::syntax::{key, pointer};
use tagwright_guest::writer::Edit;

use super::generated::{Owner, State};
use super::tree;

/// Changing one of these makes another Application, or deploys somewhere or something else.
const IDENTITY: [&str; 4] = ["/metadata/name", "/metadata/namespace", "/spec/destination", "/spec/project"];
const SOURCE_IDENTITY: [&str; 5] =
    ["/repoURL", "/path", "/chart", "/helm/releaseName", "/kustomize/namespace"];

pub(super) enum Harm {
    /// The pointer of something that must not follow a tag.
    Feeds(String),
    /// The controller would rewrite a list without the part of it that it ignores.
    DropsIgnored,
}

/// The harm of going from the owner's state to `after`.
pub(super) fn harm(owner: &Owner, after: &State) -> Option<Harm> {
    let before = &owner.state;
    if owner.ignored.is_any()
        && owner.ignored.count(&after.effective.json) < owner.ignored.count(&before.effective.json)
    {
        return Some(Harm::DropsIgnored);
    }
    let is_harmful = |(at, value): &(String, &Value)| {
        let in_source = within_source(at).unwrap_or_default();
        let takes_no_digest = in_source == "/targetRevision" || at.starts_with("/metadata/labels/");
        IDENTITY.iter().any(|part| pointer::under(at, part).is_some())
            || SOURCE_IDENTITY.contains(&in_source)
            || takes_no_digest && tree::text(value, "").contains("@sha")
    };
    changed(&before.rendered.json, &after.rendered.json).find(is_harmful).map(|(at, _)| Harm::Feeds(at))
}

/// A part of a source that changes besides the edits.
pub(super) struct Bystander {
    pub(super) pointer: String,
    pub(super) is_image: bool,
}

/// Finds a part of a source that changes besides the edits, preferring one that holds an image. The revision
/// of a marker source (one without `path` or `chart`) is meant to change, and is skipped.
pub(super) fn bystander(before: &Value, after: &Value, edits: &[Edit]) -> Option<Bystander> {
    let is_marker = |at: &str| {
        let lacks = |source: &str, field| tree::text(after, &format!("{source}/{field}")).is_empty();
        at.strip_suffix("/targetRevision")
            .is_some_and(|source| lacks(source, "path") && lacks(source, "chart"))
    };
    let beside_edits = |(at, value): (String, &Value)| {
        let (text, name) = (tree::text(value, ""), at.strip_suffix("/value").map(|it| format!("{it}/name")));
        let lines = text.lines().zip(tree::text(before, &at).lines()).filter(|(new, old)| new != old);
        let is_of_image = |(line, _): &(&str, &str)| match text.contains('\n') {
            _ if ends_in_reference(line) => true,
            true => key::is_of_image(line.split(':').next().unwrap_or_default()),
            false => key::is_of_image(name.as_ref().map_or(&at, |name| tree::text(after, name))),
        };
        let own = edits.iter().filter(|edit| edit.at.pointer == at).count();
        let (count, is_image) = (lines.clone().count(), lines.filter(is_of_image).count() > own);
        (count > own).then_some(Bystander { pointer: at, is_image })
    };
    let in_sources = changed(before, after).filter(|(at, _)| within_source(at).is_some() && !is_marker(at));
    in_sources.filter_map(beside_edits).min_by_key(|found| !found.is_image)
}

fn ends_in_reference(line: &str) -> bool {
    let word = line.rsplit([' ', '=']).next().unwrap_or_default().trim_matches(['"', '\'']);
    word.contains('/') && Reference::parse(word).is_ok_and(|reference| reference.name() != word)
}

/// The scalars of `after` that `before` lacks.
pub(super) fn changed<'a>(before: &Value, after: &'a Value) -> impl Iterator<Item = (String, &'a Value)> {
    tree::leaves(after).into_iter().filter(move |(at, value)| before.pointer(at) != Some(value))
}

/// The rest of a pointer that lies in one of an Application's sources.
pub(crate) fn within_source(at: &str) -> Option<&str> {
    let listed = || Some(at.strip_prefix("/spec/sources/")?.trim_start_matches(|c: char| c.is_ascii_digit()));
    pointer::under(at, "/spec/source")
        .or_else(listed)
        .or_else(|| pointer::under(at, "/spec/sourceHydrator/drySource"))
}
