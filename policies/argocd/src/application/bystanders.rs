//! Keeping a write for one source from changing another that reads the same file.

use tagwright_guest::writer::{Change, Edit};
use tagwright_guest::{Problem, host};
use tagwright_layers::files;

use super::choice;
use super::scope::Scope;
use super::target::USE_ORIGIN;
use super::tool::{self, Rider, Tool};

/// `tools` are those of the sources that the rule may write.
pub(super) fn protect<'a>(
    scope: &'a Scope<'a>,
    tools: &[Box<dyn Tool + 'a>],
    changes: &[Change],
    edits: &[Edit],
) -> Result<(), Problem> {
    let edits: Vec<_> = edits.iter().filter(|edit| files::file_of(&edit.at).is_some()).collect();
    if edits.is_empty() || scope.sources.iter().filter(|source| source.renders()).count() < 2 {
        return Ok(());
    }
    let others = tool::open_others(scope, tools)?;
    for edit in edits {
        keep_lists(scope, edit)?;
        tools.iter().chain(&others).try_for_each(|tool| keep_images(scope, tool.as_ref(), changes, edit))?;
    }
    Ok(())
}

/// A new list in an override file hides that of each source in the folder, and can repeat only one.
fn keep_lists(scope: &Scope, edit: &Edit) -> Result<(), Problem> {
    let mut readers = scope.sources.iter().filter_map(|it| Some((it, it.blocks.hidden_by(&edit.at)?)));
    let Some((one, list)) = readers.next() else { return Ok(()) };
    let Some((other, _)) = readers.find(|(_, other)| *other != list) else { return Ok(()) };
    let file = files::file_of(&edit.at).map_or("", |file| &file.name);
    Err(conflict(format!(
        "sources {} and {} both read {file}, where one new list would replace their different ones",
        one.index, other.index
    ))
    .at(&other.spec.at))
}

fn keep_images(scope: &Scope, tool: &dyn Tool, changes: &[Change], edit: &Edit) -> Result<(), Problem> {
    let is_written = changes.iter().any(|change| tool.source().owns(&change.place));
    for rider in tool.riders(edit, is_written) {
        let label = tool.source().label();
        let (other, tag) = match rider {
            Rider::Replaced(other) => {
                let image = scope.image.written;
                let message =
                    format!("source {label} reads this key too, and would run {image} in place of {other}");
                return Err(conflict(message).at(&edit.at));
            }
            Rider::Reshaped(key) => {
                let message = format!(
                    "source {label} reads this file too, and only one of the two has a map at `{key}`"
                );
                return Err(conflict(message).at(&edit.at));
            }
            Rider::Unseen { key, is_new } => {
                let message = format!(
                    "source {label} reads this file too, and its chart, which is out of sight, may take `{key}` for another image"
                );
                let problem = conflict(message).at(&edit.at);
                if is_new {
                    return Err(problem);
                }
                // They share the key today, so they may well run one image.
                host::warn(Problem::new("shared-tag", problem.message).help(problem.help).at(&edit.at));
                continue;
            }
            // The host compares what the two rules want.
            Rider::Retagged { name, .. } if choice::has_rule(scope, &name) => continue,
            Rider::Retagged { name, tag } => (name, tag),
        };
        let message = format!(
            "source {label} takes the tag of {other} from this key too, and that image may lack the new tag"
        );
        // Images that have the same tag today may well be released together.
        if tag.is_some() && changes.iter().all(|change| change.place.tag != tag) {
            return Err(conflict(message).at(&edit.at));
        }
        let help = format!(
            "give that source a tag of its own, or list {other} too and give both images {}",
            scope.annotation("group", "NAME")
        );
        host::warn(Problem::new("shared-tag", message).help(help).at(&edit.at));
    }
    Ok(())
}

fn conflict(message: String) -> Problem {
    Problem::new("conflicting-updates", message).help(format!(
        "set the image in values or parameters that only its source reads, and write there with {USE_ORIGIN} or `helmvalues:FILE`"
    ))
}
