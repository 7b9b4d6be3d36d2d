//! Signs that a chart which cannot be rendered does not print a key as the image's tag.

use tagwright_guest::Code;
use tagwright_guest::Problem;
use tagwright_guest::writer::Change;
use tagwright_ordering::Runs;

use super::{KeySet, Search};

/// Refuses a write that the key's own value, or the pods, speak against.
pub(super) fn require_none(search: &Search, key_set: &KeySet, change: &Change) -> Result<(), Problem> {
    let (key, Some(shown)) = (&key_set.version, key_set.shown(search.values)) else { return Ok(()) };
    let Some(held) = shown.tag else {
        if shown.digest.is_none() || key_set.reference(search.values).is_some() {
            return Ok(());
        }
        let message = format!("`{key}` holds a digest alone, so the chart may have no room for a tag there");
        return Err(Problem::new(Code::Unwritable, message).help("have the chart rendered"));
    };
    let running: Vec<_> = search.own_pods().filter_map(|it| it.version().tag).collect();
    if running.iter().any(|tag| *tag == held || is_ahead(&held, tag)) {
        return Ok(());
    }
    if let Some(tag) = running.iter().find(|tag| would_add_twice(&held, tag, &change.tag)) {
        let message =
            format!("`{key}` is {held} and the pods run {tag}, so the chart seems to add text to it");
        let help = "have the chart rendered; if the pods only lag behind, sync them first";
        return Err(Problem::new(Code::Unwritable, message).help(help));
    }
    // A key that the rule names may get the pods' tag from a layer out of sight.
    let Some(tag) = running.first() else { return Ok(()) };
    if !search.configured.is_empty() {
        return Ok(());
    }
    let message = format!("`{key}` is {held} but the pods run {tag}, so a write to it may have no effect");
    let help = format!(
        "have the chart rendered, or name the key that it reads, as in {}; if the pods only lag behind, sync them first",
        search.key_setting(None)
    );
    Err(Problem::new(Code::Shadowed, message).help(help))
}

/// Whether a tag is a later one of the same form, as after a write that is not yet synced.
fn is_ahead(held: &str, running: &str) -> bool {
    let form = |tag: &str| tag.replace(|c: char| c.is_ascii_digit(), "");
    form(held) == form(running) && Runs(held) > Runs(running)
}

/// Whether the pods' tag is the held one with text around it, which the new tag has already.
fn would_add_twice(held: &str, running: &str, new: &str) -> bool {
    running.split_once(held).is_some_and(|(before, after)| new.starts_with(before) && new.ends_with(after))
}
