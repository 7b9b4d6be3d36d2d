//! The table of a plan.

use std::collections::HashMap;

use anstyle::Style;
use tagwright::{ResourceId, Status, Update, Version};

use super::table::{Row, table};
use super::terminal::{BOLD, DIM, GREEN, PLAIN, Page, RED, YELLOW};

pub(crate) fn updates(page: &mut Page, updates: &[Update]) {
    let updates: Vec<_> = updates.iter().filter(|update| !update.is_unused()).collect();
    if updates.is_empty() {
        return;
    }
    // A namespace is shown only where it tells two resources apart.
    let mut namespaces = HashMap::new();
    let mut clash =
        |id: &ResourceId| *namespaces.entry(id.to_string()).or_insert(id.namespace.clone()) != id.namespace;
    let with_namespace = updates.iter().filter_map(|update| update.resource.as_ref()).any(&mut clash);

    let heading = ["RESOURCE", "IMAGE", "STATUS", "FROM", "TO", "WHY"].map(|title| (BOLD, title.to_owned()));
    let rows = updates.iter().map(|update| row(update, with_namespace));
    table(page, 0, &[heading.to_vec()].into_iter().chain(rows).collect::<Vec<_>>());
}

fn row(update: &Update, with_namespace: bool) -> Row {
    let resource = update.resource.as_ref().map_or("-".into(), |id| match &id.namespace {
        Some(namespace) if with_namespace => format!("{namespace}/{id}"),
        _ => id.to_string(),
    });
    let style = status_style(update.status);
    let to = if update.status == Status::Updated { update.to.as_ref() } else { None };
    vec![
        (PLAIN, resource),
        (PLAIN, update.image.clone()),
        (style, update.status.to_string()),
        (PLAIN, short(update.from.as_ref())),
        (style, short(to)),
        // The diagnostic with this code follows the table, with the whole story.
        (DIM, update.code.as_ref().unwrap_or(&update.reason).clone()),
    ]
}

pub(super) fn status_style(status: Status) -> Style {
    match status {
        Status::Updated => GREEN,
        Status::Current => PLAIN,
        Status::Held => YELLOW,
        Status::Refused | Status::Failed => RED,
    }
}

/// With the digest cut to twelve digits.
fn short(version: Option<&Version>) -> String {
    let Some(version) = version else { return "-".into() };
    let digest = version.digest.as_ref().map(|digest| format!("@{digest:.19}"));
    format!("{}{}", version.tag.as_deref().unwrap_or_default(), digest.unwrap_or_default())
}
