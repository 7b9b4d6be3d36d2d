//! Everything that is printed. All of it goes through a [`terminal::Page`], which keeps text from
//! manifests, registries and policies from acting on a terminal.

mod deliveries;
mod diagnostics;
mod diff;
mod explain;
mod inventory;
mod policy_log;
mod progress;
mod sarif;
mod summary;
mod table;
pub(crate) mod terminal;
mod updates;

pub(crate) use deliveries::{PlanWithReceipts, deliveries};
pub(crate) use diagnostics::{Sources, aside, diagnostics, fatal};
pub(crate) use diff::diff;
pub(crate) use explain::{ranking, trail};
pub(crate) use inventory::{listed, outdated};
pub(crate) use policy_log::policy_log;
pub(crate) use progress::Progress;
pub(crate) use sarif::sarif;
pub(crate) use summary::{
    Tense, check_summary, images_and_charts, inventory_summary, passed_over, plan_summary,
};
pub(crate) use table::table;
pub(crate) use updates::updates;

/// `Deployment/shop, api`, with as much as is known.
fn subject(resource: Option<&tagwright::ResourceId>, alias: Option<&str>) -> String {
    resource
        .filter(|id| !id.name.is_empty())
        .map(ToString::to_string)
        .into_iter()
        .chain(alias.map(str::to_owned))
        .collect::<Vec<_>>()
        .join(", ")
}

/// `app.yaml:7`, with as much as is known.
fn position(file: Option<&str>, line: Option<usize>) -> String {
    match (file.map(|file| if file == crate::inputs::STDIN { "<stdin>" } else { file }), line) {
        (Some(file), Some(line)) => format!("{file}:{line}"),
        (file, _) => file.unwrap_or_default().to_owned(),
    }
}
