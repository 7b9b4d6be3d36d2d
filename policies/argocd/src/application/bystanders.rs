//! Keeping a write for one source from changing another that reads the same file.

use tagwright_guest::Code;
use tagwright_guest::Problem;
use tagwright_guest::writer::{Change, Edit};
use tagwright_layers::{files, or_share};

use super::choice;
use super::scope::Scope;
use super::target::USE_ORIGIN;
use super::tool::{self, Bystander, Tool};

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

/// Refuses a new list in an override file that is read by sources whose own lists differ. The new list would
/// hide all of those, but can repeat the entries of only one.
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
    for bystander in tool.bystanders(edit, is_written) {
        let (label, is_shared) = (tool.source().label(), scope.rule.is_on("shared"));
        let may_be_meant = |message| {
            let problem = conflict(message);
            let help = format!("{}; {}", problem.help, or_share(scope.rule));
            problem.help(help)
        };
        let problem = match bystander {
            Bystander::Replaced(other) => conflict(format!(
                "source {label} reads this key too, and would run {} in place of {other}",
                scope.image.written
            )),
            Bystander::Reshaped(key) => conflict(format!(
                "source {label} reads this file too, and only one of the two has a map at `{key}`"
            )),
            Bystander::Unseen(_) | Bystander::Retagged(_) if is_shared => continue,
            Bystander::Unseen(key) => may_be_meant(format!(
                "source {label} reads this file too, and its chart, which cannot be read, may take `{key}` for another image"
            )),
            // The host compares what the two rules want.
            Bystander::Retagged(other) if choice::has_rule(&other) => continue,
            Bystander::Retagged(other) => may_be_meant(format!(
                "source {label} takes the tag of {other} from this key too, and that image may lack the new tag"
            )),
        };
        return Err(problem.at(&edit.at));
    }
    Ok(())
}

fn conflict(message: String) -> Problem {
    Problem::new(Code::ConflictingUpdates, message).help(format!(
        "set the image in values or parameters that only its source reads, and write there with {USE_ORIGIN} or `helmvalues:FILE`"
    ))
}
