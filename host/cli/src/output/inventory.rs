//! The tables of `list` and `outdated`.

use tagwright::present::{MOST_UNFOLDED_ROWS, users};
use tagwright::{Dependency, Newest};

use super::position;
use super::table::{Row, heading, table};
use super::terminal::{DIM, GREEN, PLAIN, Page, RED, YELLOW};

pub(crate) fn listed(page: &mut Page, dependencies: &[Dependency]) {
    let row = |it: &Dependency| [start(it), vec![place(it), (DIM, users(it))]].concat();
    let rows: Vec<_> = dependencies.iter().map(row).collect();
    titled(page, &["TYPE", "NAME", "CURRENT", "WHERE", "USED BY"], rows);
}

/// In a long table, those that are current are only counted, by the summary.
pub(crate) fn outdated(page: &mut Page, dependencies: &[Dependency]) {
    let is_shown =
        |it: &&Dependency| dependencies.len() <= MOST_UNFOLDED_ROWS || it.is_outdated() || it.has_failed();
    let row = |it: &Dependency| {
        let Newest { patch, minor, major, code, .. } = it.newest.clone().unwrap_or_default();
        let newest = [(GREEN, patch), (GREEN, minor), (YELLOW.bold(), major)];
        let newest = newest.map(|(style, version)| version.map_or((DIM, "-".to_owned()), |it| (style, it)));
        [start(it), newest.to_vec(), vec![place(it), (RED, code.unwrap_or_default())]].concat()
    };
    let rows: Vec<_> = dependencies.iter().filter(is_shown).map(row).collect();
    titled(page, &["TYPE", "NAME", "CURRENT", "PATCH", "MINOR", "MAJOR", "WHERE"], rows);
}

fn titled(page: &mut Page, titles: &[&str], mut rows: Vec<Row>) {
    if !rows.is_empty() {
        rows.insert(0, heading(titles));
        table(page, 0, &rows);
    }
}

fn start(dependency: &Dependency) -> Row {
    let Dependency { kind, name, current, digest, .. } = dependency;
    let current = if digest.as_ref() == Some(current) { format!("@{current:.19}") } else { current.clone() };
    vec![(DIM, kind.to_string()), (PLAIN, name.clone()), (PLAIN, current)]
}

fn place(dependency: &Dependency) -> (anstyle::Style, String) {
    (PLAIN, position(Some(&dependency.file), dependency.line))
}
