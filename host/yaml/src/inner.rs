//! Paths that go on into the YAML held by a string.

use std::sync::Arc;

use serde_json::Value;

use crate::edit::{self, Edited};
use crate::error::Error;
use crate::layout::Layout;
use crate::limits::MAX_INNER_DEPTH;
use crate::text::{self, Splice};
use crate::tree::{Id, ROOT, Style, Tree};
use crate::{file, read};

/// The keys of a pointer, then those of each inner pointer.
pub(crate) fn path(pointer: &str, inner: &[String]) -> Result<(Vec<String>, Vec<Vec<String>>), Error> {
    if inner.len() > MAX_INNER_DEPTH {
        return Err(Error::limit(format!("a path goes through more than {MAX_INNER_DEPTH} strings")));
    }
    let keys = |pointer: &str| {
        read::keys(pointer)
            .ok_or_else(|| Error::new(format!("the pointer {pointer:?} does not start with `/`")))
    };
    Ok((keys(pointer)?, inner.iter().map(|pointer| keys(pointer)).collect::<Result<_, _>>()?))
}

/// The document in a string, and its offset there. Its lines count from the string's first in the file.
fn embedded(tree: &Tree, host: Option<Id>, content: &str) -> Result<(Tree, usize), Error> {
    let host = host.map(|id| &tree[tree.target(id)]);
    let first_line =
        host.map_or(1, |host| tree.line(host.start) + usize::from(host.has_style(Style::is_block)));
    let mut documents =
        file::trees(content, first_line).map_err(|error| error.within("the string does not hold YAML"))?;
    let chosen = documents.iter().position(|(tree, _)| !tree.is_null(ROOT)).unwrap_or(0);
    if documents.iter().skip(chosen + 1).any(|(tree, _)| !tree.is_null(ROOT)) {
        return Err(Error::new("the string holds several YAML documents").with_help("join them into one"));
    }
    Ok(documents.swap_remove(chosen))
}

/// What `read_node` makes of the node at a path. None: there is no such node.
pub(crate) fn read<T>(
    tree: &Tree,
    keys: &[String],
    inner: &[Vec<String>],
    read_node: impl FnOnce(&Tree, Id) -> T,
) -> Result<Option<T>, Error> {
    let Some(id) = tree.find(keys) else { return Ok(None) };
    let Some((next, deeper)) = inner.split_first() else { return Ok(Some(read_node(tree, id))) };
    let Some(content) = tree.string(id) else { return Ok(None) };
    read(Result::as_ref(&held_by(tree, id, content)).map_err(Error::clone)?, next, deeper, read_node)
}

/// The document in a string, parsed once.
fn held_by(tree: &Tree, host: Id, content: &str) -> Arc<Result<Tree, Error>> {
    tree.caches().embedded.get_or(host, || embedded(tree, Some(host), content).map(|(document, _)| document))
}

/// Whether the value at a path is there only through an alias or `<<`.
pub(crate) fn is_borrowed(tree: &Tree, keys: &[String], inner: &[Vec<String>]) -> bool {
    let (Some(id), Ok((own, rest))) = (tree.find(keys), tree.find_own(keys)) else { return false };
    let within = || {
        let (next, deeper) = inner.split_first()?;
        Some(is_borrowed(Result::as_ref(&held_by(tree, id, tree.string(id)?)).ok()?, next, deeper))
    };
    !rest.is_empty() || tree.target(own) != own || within() == Some(true)
}

/// The line of the deepest node that exists on a path, if any does below the root.
pub(crate) fn line(tree: &Tree, keys: &[String], inner: &[Vec<String>]) -> Option<usize> {
    let (mut id, mut line) = (ROOT, None);
    for key in keys {
        let Some((first, value)) = tree.child(id, key) else { return line };
        (id, line) = (value, Some(tree.line(tree[first].entry)));
    }
    let within = || {
        let (next, deeper) = inner.split_first()?;
        self::line(Result::as_ref(&held_by(tree, id, literal(tree, id)?)).ok()?, next, deeper)
    };
    within().or(line)
}

/// The content of a literal block, the one style whose lines are lines of the file.
fn literal(tree: &Tree, id: Id) -> Option<&str> {
    if tree[tree.target(id)].has_style(|style| style == Style::Literal) { tree.string(id) } else { None }
}

/// The line of a fault on the way to a path: a key that appears twice, or a literal block that is not YAML.
pub(crate) fn fault(tree: &Tree, keys: &[String], inner: &[Vec<String>]) -> Option<Error> {
    if let Err(error) = tree.find_own(keys) {
        return Some(error);
    }
    let (id, (next, deeper)) = (tree.find(keys)?, inner.split_first()?);
    match embedded(tree, Some(id), literal(tree, id)?) {
        Ok((document, _)) => fault(&document, next, deeper),
        Err(error) => Some(error),
    }
}

/// Sets the value at a path, or removes it when there is none.
pub(crate) fn edit(
    tree: &Tree,
    layout: &Layout,
    keys: &[String],
    inner: &[Vec<String>],
    value: Option<&Value>,
) -> Edited {
    let Some((next, deeper)) = inner.split_first() else {
        return value
            .map_or_else(|| edit::remove(tree, layout, keys), |value| edit::set(tree, layout, keys, value));
    };
    let host = tree.find(keys).filter(|&id| !tree.is_null(id));
    if value.is_none() && host.and_then(|id| tree.string(id)).is_none() {
        return Ok(None);
    }
    edit_within(tree, layout, keys, |document, layout| edit(document, layout, next, deeper, value))
}

/// Has `change` edit the YAML in the string at a path.
pub(crate) fn edit_within(
    tree: &Tree,
    layout: &Layout,
    keys: &[String],
    change: impl FnOnce(&Tree, &Layout) -> Edited,
) -> Edited {
    let host = tree.find(keys).filter(|&id| !tree.is_null(id));
    let content = host.map_or(Some(""), |id| tree.string(id));
    let content = content
        .ok_or_else(|| Error::new("a string that holds YAML was expected, and something else is there"))?;
    let (document, offset) = embedded(tree, host, content)?;
    let mut inner_layout = Layout::of(&document).or_indentation(layout);
    inner_layout.prefers_single_quotes =
        host.is_some_and(|id| tree[id].has_style(|style| style == Style::Double));
    let Some(edited) = change(&document, &inner_layout)? else { return Ok(None) };
    let content = text::spliced(content, &[Splice::new(offset..offset + document.text.len(), edited.text)]);
    edit::set(tree, layout, keys, &Value::String(content))
}
