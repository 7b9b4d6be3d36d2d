//! What else changes in a child when a traced value does.

use serde_json::Value;
use tagwright_guest::syntax::pointer;
use tagwright_guest::writer::Edit;
use tagwright_guest::writer::documents::{self, Node};
use tagwright_guest::writer::rendering::{self, Trial};

use crate::application::{self, Application};
use crate::appset::spread::within_source;
use crate::appset::{is_setting, tree};

const PREFIX: &str = "child/";
/// The parts of a source that only its render reads.
const VALUES: [&str; 5] =
    ["/helm/parameters", "/helm/values", "/helm/valuesObject", "/kustomize/images", "/kustomize/patches"];

/// The pointer of something that follows the edits, and must not.
pub(super) fn harm(parent: &Application, before: &Value, after: &Value, edits: &[Edit]) -> Option<String> {
    let wanted = tree::edited(before, edits).unwrap_or_default();
    let is_harmless = |at: &String| match pointer::keys(at).collect::<Vec<_>>().as_slice() {
        [top, map, key] if top == "metadata" && map == "annotations" => !is_setting(key),
        [top, map, _] if top == "metadata" && map == "labels" => !tree::text(after, at).contains(['@', '+']),
        [top, info, ..] if top == "spec" && info == "info" => true,
        _ => is_proved(parent, before, at, edits),
    };
    differences(&wanted, after).into_iter().find(|at| !is_harmless(at))
}

/// Whether `at` is a value of an edited source that the host can render. If so, the host itself checks that
/// the source's other images do not change.
fn is_proved(parent: &Application, child: &Value, at: &str, edits: &[Edit]) -> bool {
    let Some(field) = within_source(at) else { return false };
    let source = at.strip_suffix(field).unwrap_or_default();
    let is_edited = edits.iter().any(|edit| pointer::under(&edit.at.pointer, source).is_some());
    if !is_edited || VALUES.iter().all(|values| pointer::under(field, values).is_none()) {
        return false;
    }
    let name = [PREFIX, source.strip_prefix("/spec/sources/").unwrap_or("0")].concat();
    let child =
        Application { at: parent.at.clone(), node: Node { json: child.clone(), spellings: Vec::new() } };
    application::declare_sources(&child, PREFIX).is_ok_and(|all| all.iter().any(|source| source.name == name))
        && rendering::render(Trial::of(name)).is_ok()
}

/// The pointers of the scalars that differ. Values in a string may be spelled in any way.
pub(super) fn differences(one: &Value, other: &Value) -> Vec<String> {
    let read = |json: Option<&Value>, at: &str| match json {
        Some(Value::String(text)) if at.ends_with("/helm/values") => {
            documents::parse(text).map_or_else(|_| text.as_str().into(), |node| node.json)
        }
        Some(number @ Value::Number(_)) => number.to_string().into(),
        _ => json.cloned().unwrap_or_default(),
    };
    let mut pointers: Vec<_> = [one, other].into_iter().flat_map(tree::leaves).map(|(at, _)| at).collect();
    pointers.sort();
    pointers.dedup();
    pointers.retain(|at| read(one.pointer(at), at) != read(other.pointer(at), at));
    pointers
}
