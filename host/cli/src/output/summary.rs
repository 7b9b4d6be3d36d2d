//! The last lines of a report.

use tagwright::{Check, Checkout, Plan, Severity, Status};

use super::position;
use super::terminal::{BOLD, DIM, PLAIN, Page, count};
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

pub(crate) fn plan_summary(page: &mut Page, plan: &Plan, inputs: &Inputs, tense: Tense) {
    not_utf8(page, inputs);
    if plan.updates.is_empty() {
        return nothing_configured(page, inputs);
    }
    commits(page.gap(), &plan.repositories);
    let (verb, updated) = match tense {
        Tense::Planned => ("Would change", "to update"),
        Tense::Applied => ("Changed", "updated"),
    };
    let mut separator = ": ";
    page.put(BOLD, count(plan.updates.len(), "image"));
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
    not_utf8(page, inputs);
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

fn not_utf8(page: &mut Page, inputs: &Inputs) {
    for file in inputs.passed_over.iter().filter(|file| file.is_not_utf8) {
        page.gap().put(BOLD, "Passed over").line(PLAIN, format!(": {}", file.message));
    }
}

fn commits(page: &mut Page, repositories: &[Checkout]) {
    for Checkout { url, commit, .. } in repositories {
        if let Some(commit) = commit {
            page.line(DIM, format!("Read {url} at {commit:.12}."));
        }
    }
}

fn nothing_configured(page: &mut Page, inputs: &Inputs) {
    page.gap().put(PLAIN, format!("No image is configured in {}", count(inputs.texts.len(), "file")));
    if !inputs.passed_over.is_empty() {
        page.put(PLAIN, format!(" ({} more did not parse)", inputs.passed_over.len()));
    }
    page.line(PLAIN, ". To start, annotate a workload or an Application:")
        .line(PLAIN, "  tagwright.dev/image-list: api=registry.example/shop/api:1.x");
}
