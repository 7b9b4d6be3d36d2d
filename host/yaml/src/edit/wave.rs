//! Many edits of one tree with one parse.
//!
//! Each edit proposes its splices on the same text. If those do not fit together, the wave is halved, down
//! to single edits. So the result has the value that the edits would give one by one.

use serde_json::Value;

use super::{Edited, Editor, holds_at, place};
use crate::layout::Layout;
use crate::tree::{ROOT, Style, Tree};
use crate::{inner, parse, text};

/// A value for the end of a path, as [`inner::path`] gives it.
#[derive(Clone, Copy)]
pub(crate) struct Assignment<'a> {
    pub(crate) keys: &'a [String],
    pub(crate) inner: &'a [Vec<String>],
    pub(crate) value: &'a Value,
}

pub(crate) fn set_all(tree: &Tree, layout: &Layout, assignments: &[Assignment<'_>]) -> Edited {
    let (first, second) = match assignments {
        [] => return Ok(None),
        [only] => return inner::edit(tree, layout, only.keys, only.inner, Some(only.value)),
        [first, ..] if assignments.iter().all(|it| it.keys == first.keys && !it.inner.is_empty()) => {
            if is_literal(tree, first.keys) {
                let within: Vec<_> = assignments.iter().filter_map(one_string_further).collect();
                return inner::edit_within(tree, layout, first.keys, |tree, layout| {
                    set_all(tree, layout, &within)
                });
            }
            assignments.split_at(assignments.len() / 2)
        }
        _ => match spliced_at_once(tree, layout, assignments) {
            Some(edited) => return Ok(Some(edited)),
            None => assignments.split_at(assignments.len() / 2),
        },
    };
    let halfway = set_all(tree, layout, first)?;
    Ok(set_all(halfway.as_ref().unwrap_or(tree), layout, second)?.or(halfway))
}

/// In any other style, the text between the first and the last change would be spelled anew.
fn is_literal(tree: &Tree, keys: &[String]) -> bool {
    let Some(id) = tree.find(keys).filter(|&id| tree[id].has_style(|style| style == Style::Literal)) else {
        return false;
    };
    // A line of blanks would lose them.
    let source = text::slice(&tree.text, tree[id].start..tree[id].end);
    source.lines().all(|line| line.is_empty() || !line.trim_matches(text::BLANK).is_empty())
}

fn one_string_further<'a>(assignment: &Assignment<'a>) -> Option<Assignment<'a>> {
    let (keys, inner) = assignment.inner.split_first()?;
    Some(Assignment { keys, inner, value: assignment.value })
}

fn spliced_at_once(tree: &Tree, layout: &Layout, assignments: &[Assignment<'_>]) -> Option<Tree> {
    let mut splices = Vec::new();
    for &Assignment { keys, inner, value } in assignments {
        let (id, rest) = tree.find_own(keys).ok()?;
        // A collection that exists is changed entry by entry, so that it keeps its comments.
        let replaces_collection = rest.is_empty() && !tree[id].children().is_empty();
        if !inner.is_empty() || replaces_collection || holds_at(tree, keys, value) {
            return None;
        }
        splices.extend(Editor::new(tree, layout, true).propose(id, rest, value).into_iter().next()?);
    }
    splices.sort_by_key(|splice| splice.range.start);
    if !splices.is_sorted_by(|one, next| one.range.end <= next.range.start) {
        return None;
    }
    let mut expected = tree.value(ROOT);
    for Assignment { keys, value, .. } in assignments {
        *place(&mut expected, keys).ok()? = (*value).clone();
    }
    let edited = parse::tree(text::spliced(&tree.text, &splices), tree.first_line).ok()?;
    // Two edits that each add the same key would pass for one.
    let repeats_keys = edited.duplicates().count() > tree.duplicates().count();
    (edited.value(ROOT) == expected && !repeats_keys).then_some(edited)
}
