//! The last lines of a report.

use tagwright::{Check, Checkout, Dependency, DependencyType, Inventory, Plan, Severity, Status};

use super::position;
use super::terminal::{BOLD, DIM, GREEN, PLAIN, Page, RED, YELLOW, count};
use super::updates::status_style;
use crate::inputs::Inputs;

/// Whether the files have been written.
#[derive(Clone, Copy)]
pub(crate) enum Tense {
    Planned,
    Applied,
}

/// Past this many, files are counted and not named.
const MAX_NAMED_FILES: usize = 10;

pub(crate) fn plan_summary(page: &mut Page, plan: &Plan, inputs: &Inputs, tense: Tense, is_all: bool) {
    passed_over(page, inputs);
    if plan.updates.is_empty() && (is_all || inputs.config_name().is_some()) {
        let which = if is_all { "" } else { " that a rule matches" };
        page.gap().line(PLAIN, format!("Found no fixed version{which} in {}.", files(inputs)));
        return;
    }
    if plan.updates.is_empty() {
        return nothing_configured(page, inputs);
    }
    commits(page.gap(), &plan.repositories);
    let (verb, updated) = match tense {
        Tense::Planned => ("Would change", "to update"),
        Tense::Applied => ("Changed", "updated"),
    };
    let mut separator = ": ";
    page.put(BOLD, images_and_charts(plan.updates.iter().map(|update| update.kind)));
    for status in [Status::Updated, Status::Current, Status::Held, Status::Refused, Status::Failed] {
        let number = plan.updates.iter().filter(|update| update.status == status).count();
        if number > 0 {
            let word = if status == Status::Updated { updated.to_owned() } else { status.to_string() };
            page.put(PLAIN, separator).put(status_style(status), format!("{number} {word}"));
            separator = ", ";
        }
    }
    let name = |file: &tagwright::FileChange| {
        position(Some(&file.name), None) + if file.before.is_none() { " (new)" } else { "" }
    };
    match plan.files() {
        [] => page.line(PLAIN, ". No file changes."),
        [file] => page.line(PLAIN, format!(". {verb} {}.", name(file))),
        files if files.len() > MAX_NAMED_FILES => {
            page.line(PLAIN, format!(". {verb} {} files.", files.len()))
        }
        files => {
            page.line(PLAIN, format!(". {verb} {} files:", files.len()));
            files.iter().fold(page, |page, file| page.line(PLAIN, format!("  {}", name(file))))
        }
    };
}

pub(crate) fn check_summary(page: &mut Page, check: &Check, inputs: &Inputs) {
    passed_over(page, inputs);
    if check.images == 0 {
        return nothing_configured(page, inputs);
    }
    commits(page.gap(), &check.repositories);
    let [errors, warnings] =
        [(Severity::Error, "error"), (Severity::Warning, "warning")].map(|(severity, noun)| {
            count(check.diagnostics.iter().filter(|diagnostic| diagnostic.severity == severity).count(), noun)
        });
    page.put(BOLD, format!("Checked {}", count(check.images, "image")))
        .line(PLAIN, format!(": {errors}, {warnings}."));
}

pub(crate) fn inventory_summary(page: &mut Page, inventory: &Inventory, inputs: &Inputs) {
    passed_over(page, inputs);
    let all = &inventory.dependencies;
    if all.is_empty() {
        page.gap().line(PLAIN, format!("Found no version of an image or chart in {}.", files(inputs)));
        return;
    }
    page.gap().put(BOLD, images_and_charts(all.iter().map(|it| it.kind)));
    if all.iter().all(|it| it.newest.is_none()) {
        page.line(PLAIN, format!(" in {}.", files(inputs)));
        return;
    }
    let number = |is_one: fn(&Dependency) -> bool| all.iter().filter(|it| is_one(it)).count();
    let (outdated, failed) = (number(Dependency::is_outdated), number(Dependency::has_failed));
    let (major, floating) = (
        number(|it| it.newest.as_ref().is_some_and(|it| it.major.is_some())),
        number(|it| it.newest.is_none()),
    );
    let current = all.len() - outdated - failed - floating;
    page.put(PLAIN, ": ").put(GREEN, format!("{outdated} outdated"));
    if major > 0 {
        page.put(YELLOW, format!(" ({major} by a major version)"));
    }
    for (style, number, word) in
        [(PLAIN, current, "current"), (PLAIN, floating, "without a fixed version"), (RED, failed, "failed")]
    {
        if number > 0 {
            page.put(PLAIN, ", ").put(style, format!("{number} {word}"));
        }
    }
    page.line(PLAIN, ".");
}

/// "2 images", "2 images and 1 chart".
pub(crate) fn images_and_charts(kinds: impl Iterator<Item = DependencyType>) -> String {
    let (charts, images): (Vec<_>, Vec<_>) = kinds.partition(|kind| *kind == DependencyType::Chart);
    match (images.len(), charts.len()) {
        (images, 0) => count(images, "image"),
        (0, charts) => count(charts, "chart"),
        (images, charts) => format!("{} and {}", count(images, "image"), count(charts, "chart")),
    }
}

/// What was not looked at, though it may matter.
pub(crate) fn passed_over<'a>(page: &'a mut Page, inputs: &Inputs) -> &'a mut Page {
    for file in inputs.passed_over.iter().filter(|file| file.may_matter) {
        page.gap().put(BOLD, "Passed over").line(PLAIN, format!(": {}", file.message));
    }
    for file in &inputs.other_configs {
        let why = format!(": {file} holds only in a run on its own folder, so nothing is discovered there");
        page.gap().put(BOLD, "Passed over").line(PLAIN, why);
    }
    page
}

fn commits(page: &mut Page, repositories: &[Checkout]) {
    for Checkout { url, commit, .. } in repositories {
        if let Some(commit) = commit {
            page.line(DIM, format!("Read {url} at {commit:.12}."));
        }
    }
}

fn nothing_configured(page: &mut Page, inputs: &Inputs) {
    page.gap()
        .line(PLAIN, format!("No image is configured in {}.", files(inputs)))
        .line(PLAIN, "  `tagwright outdated` needs no settings, and `plan --all` and `apply --all` update what it finds.")
        .line(PLAIN, "  For rules of your own, run `tagwright init`, or annotate a workload or an Application:")
        .line(PLAIN, "    tagwright.dev/image-list: api=registry.example/shop/api:1.x");
}

fn files(inputs: &Inputs) -> String {
    match inputs.passed_over.len() {
        0 => count(inputs.texts.len(), "file"),
        more => format!("{} ({more} more did not parse)", count(inputs.texts.len(), "file")),
    }
}
