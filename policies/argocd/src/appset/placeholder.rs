//! Parts of a rendered Application that are not filled in: placeholders that no generator supplies,
//! and marks for what cannot be computed here.

use serde_json::Value;
use tagwright_guest::Code;
use tagwright_guest::syntax::pointer;
use tagwright_guest::{Location, Problem};
use tagwright_template::unknown;

use super::generated::Generated;
use super::set::Set;
use super::{spread, tree};

const NO_VALUE: &str = "<no value>";

/// Fields of a source that say nothing about which images it has, unless they are the place itself.
const CARRIED_ALONG: [&str; 7] =
    ["value", "valuesObject", "releaseName", "namePrefix", "nameSuffix", "commonLabels", "commonAnnotations"];

/// The refusal for a location of the Application that holds no real value.
pub(super) fn at(generated: &Generated, at: &Location) -> Option<Problem> {
    let text = tree::scalar(&generated.app.node, at)?.text;
    let shown_at = generated.shown_at(at);
    if let Some((owner, what)) = generated.owner.as_ref().zip(unknown::first(&text)) {
        return Some(uncomputable(&owner.set, "the image's value", what).at(&shown_at));
    }
    let placeholder = match actions(&text).next() {
        Some(left_as_is) => left_as_is.to_owned(),
        None if text.contains(NO_VALUE) => raw_action(generated, at).unwrap_or_else(|| NO_VALUE.to_owned()),
        None => return None,
    };
    let message = format!(
        "the template of {} sets the image of {} from `{placeholder}`, which no generator fills",
        generated.owner_name,
        generated.name()
    );
    let help = "give that parameter a value in the generator";
    Some(Problem::new(Code::UnresolvedPlaceholder, message).help(help).at(&shown_at))
}

/// The action in the template that most likely printed nothing at a location.
fn raw_action(generated: &Generated, at: &Location) -> Option<String> {
    let raw = generated.owner.as_ref()?.templates()?.raw(&at.pointer);
    let key = at.inner.last().and_then(|inner| pointer::keys(inner).last()).unwrap_or_default();
    let lines = raw.as_str()?.lines().filter(|line| line.trim_start().starts_with(&key));
    let found: Vec<_> = lines.filter_map(|line| actions(line).last()).collect();
    match found[..] {
        [only] => Some(only.to_owned()),
        _ => None,
    }
}

/// Each `{{…}}`.
fn actions(text: &str) -> impl Iterator<Item = &str> {
    text.split_inclusive("}}")
        .filter(|piece| piece.ends_with("}}"))
        .filter_map(|piece| piece.get(piece.find("{{")?..))
}

/// A key without which the Go template `raw` fails.
pub(super) fn missing_key(set: &Set, key: &str, raw: &str) -> Problem {
    let action = actions(raw)
        .find(|action| action.contains(key))
        .map_or_else(|| format!("{{{{{key}}}}}"), str::to_owned);
    let message =
        format!("no generator of {} fills `{action}`, so Argo CD cannot render the template", set.name());
    let help =
        format!("give every row a `{}`, or a fallback with `dig` or `index`", key.trim_start_matches('.'));
    Problem::new(Code::UnresolvedPlaceholder, message).help(help)
}

pub(super) fn uncomputable(set: &Set, part: &str, what: &str) -> Problem {
    let message = format!(
        "in the ApplicationSet {}, {part} depends on {what}, which cannot be computed here",
        set.name()
    );
    Problem::new(Code::UnsupportedTemplate, message)
        .help("put the result in a generator's element, and use that in the template")
}

/// Fails if a mark could hide a source, a layer or a key.
pub(super) fn check_sources(set: &Set, app: &Value) -> Result<(), Problem> {
    for (at, value) in tree::leaves(app) {
        let Some(field) = spread::within_source(&at) else { continue };
        let is_carried_along = pointer::keys(field).any(|key| CARRIED_ALONG.contains(&key.as_str()));
        let in_line = |line| {
            let (before, what, _) = unknown::split(line)?;
            (!(field == "/helm/values" && before.contains(": "))).then_some(what)
        };
        let hiding = || if is_carried_along { None } else { tree::text(value, "").lines().find_map(in_line) };
        if let Some(what) = unknown::first(field).or_else(hiding) {
            return Err(uncomputable(set, &format!("`{at}`"), what)
                .at(&set.document.at("/spec/template").descend(&at)));
        }
    }
    Ok(())
}

/// Makes each mark look like a placeholder, so that `api:MARK` is still seen to name an image.
pub(super) fn show_marks_as_unfilled(json: &mut Value) {
    match json {
        Value::String(text) => {
            let (mut shown, mut rest) = (String::new(), text.as_str());
            while let Some((before, what, after)) = unknown::split(rest) {
                shown.extend([before, NO_VALUE, &unknown::mark(what)]);
                rest = after;
            }
            *text = shown + rest;
        }
        Value::Array(items) => items.iter_mut().for_each(show_marks_as_unfilled),
        Value::Object(entries) => entries.values_mut().for_each(show_marks_as_unfilled),
        _ => {}
    }
}
