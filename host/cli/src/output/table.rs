//! Columns.

use anstyle::Style;
use tagwright_facts::text::harmless;
use unicode_width::UnicodeWidthStr;

use super::terminal::{BOLD, PLAIN, Page};

pub(crate) type Row = Vec<(Style, String)>;

pub(super) fn heading(titles: &[&str]) -> Row {
    titles.iter().map(|title| (BOLD, (*title).to_owned())).collect()
}

/// Adds rows with their cells lined up. A column without any text takes no room.
pub(crate) fn table(page: &mut Page, indent: usize, rows: &[Row]) {
    let shown = |text: &str| harmless(text).replace('\t', "\\t");
    let width = |text: &str| shown(text).width();
    let columns = rows.iter().map(Vec::len).max().unwrap_or_default();
    let widest = |column| {
        rows.iter().filter_map(|row| row.get(column)).map(|(_, text): &(_, String)| width(text)).max()
    };
    let widths: Vec<_> = (0..columns).map(|column| widest(column).unwrap_or_default()).collect();
    for row in rows {
        let mut padding = indent;
        for ((style, text), room) in row.iter().zip(&widths).filter(|(_, room)| **room > 0) {
            if !text.is_empty() {
                page.put(PLAIN, " ".repeat(std::mem::take(&mut padding))).put(*style, shown(text));
            }
            padding += room - width(text) + 2;
        }
        page.end();
    }
}
