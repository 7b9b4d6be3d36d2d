//! The table of a plan.

use std::collections::HashMap;

use anstyle::Style;
use tagwright::present::{rows, short};
use tagwright::{DependencyType, ImageMove, ResourceId, Status, Update, Version};

use super::position;
use super::table::{Row, heading, table};
use super::terminal::{BOLD, DIM, GREEN, PLAIN, Page, RED, YELLOW};

pub(crate) fn updates(page: &mut Page, updates: &[Update]) {
    let updates = rows(updates);
    let Some(first) = updates.first() else { return };
    // A namespace or a file is shown only where it tells two rows apart.
    let mut namespaces = HashMap::new();
    let mut clash =
        |id: &ResourceId| *namespaces.entry(id.to_string()).or_insert(id.namespace.clone()) != id.namespace;
    let with_namespace = updates.iter().filter_map(|update| update.resource.as_ref()).any(&mut clash);
    let with_file = updates.iter().any(|update| update.file != first.file);

    let has_charts = updates.iter().any(|update| update.kind == DependencyType::Chart);
    let [name, file] =
        [if has_charts { "IMAGE OR CHART" } else { "IMAGE" }, if with_file { "FILE" } else { "" }];
    let heading = heading(&["RESOURCE", name, "STATUS", "FROM", "TO", file, "WHY"]);
    let rows = updates.iter().map(|update| row(update, with_namespace, with_file));
    table(page, 0, &[heading].into_iter().chain(rows).collect::<Vec<_>>());
    updates.iter().filter(|update| !update.moves.is_empty()).for_each(|update| moves(page, update));
}

fn row(update: &Update, with_namespace: bool, with_file: bool) -> Row {
    let named = update.resource.as_ref().filter(|id| !id.name.is_empty());
    let resource = named.map_or("-".into(), |id| match &id.namespace {
        Some(namespace) if with_namespace => format!("{namespace}/{id}"),
        _ => id.to_string(),
    });
    let style = status_style(update.status);
    let version = |version: Option<&Version>| version.map_or("-".into(), short);
    let to = version(if update.status == Status::Updated { update.to.as_ref() } else { None });
    vec![
        (PLAIN, resource),
        (PLAIN, update.image.clone()),
        (style, update.status.to_string()),
        (PLAIN, version(update.from.as_ref())),
        if update.is_major_step() { (YELLOW.bold(), to + " (major)") } else { (style, to) },
        (PLAIN, if with_file { position(update.file.as_deref(), None) } else { String::new() }),
        // The diagnostic with this code follows the table, with the whole story.
        (DIM, update.code.as_ref().unwrap_or(&update.reason).clone()),
    ]
}

fn moves(page: &mut Page, update: &Update) {
    let place = position(update.file.as_deref(), update.line);
    page.gap().put(BOLD, format!("The chart {}", update.alias)).line(PLAIN, format!(" at {place} moves:"));
    let row = |ImageMove { image, from, to, .. }: &ImageMove| {
        let [from, to] = [from, to].map(|version| version.as_deref().unwrap_or("none"));
        vec![(PLAIN, image.clone()), (GREEN, format!("{from} -> {to}"))]
    };
    table(page, 2, &update.moves.iter().map(row).collect::<Vec<_>>());
}

pub(super) fn status_style(status: Status) -> Style {
    match status {
        Status::Updated => GREEN,
        Status::Current => PLAIN,
        Status::Held => YELLOW,
        Status::Refused | Status::Failed => RED,
    }
}
