//! Where patches leave a container in its list, since later ones may name it by its index.

use serde_json::Value;

use super::Usage;
use crate::files::Part;

/// Follows an operation that inserts or removes an item of the container's list. False: it removes this one.
pub(super) fn after_operation(usage: &mut Usage, operation: &Part) -> bool {
    let (Some((list, own)), Some((changed, at))) = (position(usage), item(operation.text("/path"))) else {
        return true;
    };
    match operation.text("/op") {
        _ if list != changed || own < at => {}
        "add" => put(usage, &list, own.saturating_add(1)),
        "remove" if own == at => return false,
        "remove" => put(usage, &list, own - 1),
        _ => {}
    }
    true
}

/// Follows a strategic merge into one resource, which puts the containers that it names first, unless it
/// deletes them.
pub(super) fn after_merge(usages: &mut Vec<Usage>, body: &Part, is_selected: &dyn Fn(&Usage) -> bool) {
    let listed = |usage: &Usage| {
        let (list, index) = position(usage)?;
        Some((body.json.pointer(&list)?.as_array().filter(|_| is_selected(usage))?, list, index))
    };
    let entry = |usage: &Usage| listed(usage)?.0.iter().find(|it| names(it, usage));
    let is_deletion = |entry: &Value| entry["$patch"] == "delete";
    let named: Vec<_> = usages.iter().filter(|it| entry(it).is_some()).filter_map(position).collect();
    usages.retain(|usage| !entry(usage).is_some_and(is_deletion));
    for usage in usages {
        let Some((entries, list, own)) = listed(usage) else { continue };
        let kept = || entries.iter().filter(|entry| !is_deletion(entry));
        let gone_before = named.iter().filter(|(other, index)| *other == list && *index < own);
        let after_them = own.saturating_sub(gone_before.count()).saturating_add(kept().count());
        let index = kept().position(|entry| names(entry, usage)).unwrap_or(after_them);
        put(usage, &list, index);
    }
}

fn names(entry: &Value, usage: &Usage) -> bool {
    usage.owner.as_ref().is_some_and(|(_, container)| entry["name"] == container.name)
}

/// The pointer to a container's list, and its index there.
fn position(usage: &Usage) -> Option<(String, usize)> {
    item(usage.owner.as_ref()?.1.pointer.strip_suffix("/image")?)
}

fn item(pointer: &str) -> Option<(String, usize)> {
    let (list, index) = pointer.rsplit_once('/')?;
    Some((list.to_owned(), index.parse().ok()?))
}

fn put(usage: &mut Usage, list: &str, index: usize) {
    if let Some((_, container)) = &mut usage.owner {
        container.pointer = format!("{list}/{index}/image");
    }
}
