//! The text of a pull request. All foreign text is code in it, so it links, mentions and commands nothing.

use tagwright::present::markdown;
use tagwright::{Diagnostic, Plan, Severity, Update};

use crate::deliver::words::Change;
use crate::hash::fingerprint;

const DRAFT_MARKS: [&str; 5] = ["draft:", "[draft]", "(draft)", "wip:", "[wip]"];
const MAX_TITLE_CHARS: usize = 240;
/// For each of the table, the warnings and the message. GitHub takes 65,536 characters in all.
const MAX_PART_BYTES: usize = 20_000;

pub(crate) struct Proposal {
    pub(super) title: String,
    pub(super) body: String,
}

impl Proposal {
    /// The title is the first line of the commit's message. With `quotes_message`, the body has the rest.
    pub(crate) fn new(message: &str, quotes_message: bool, plan: &Plan, updates: &[&Update]) -> Self {
        let is_about = |it: &&Diagnostic| {
            updates
                .iter()
                .any(|update| it.resource == update.resource && it.alias.as_ref() == Some(&update.alias))
        };
        let diagnostics: Vec<_> = plan
            .diagnostics
            .iter()
            .filter(|it| it.severity != Severity::Error)
            .filter(is_about)
            .cloned()
            .collect();
        let report =
            markdown::updates(updates, MAX_PART_BYTES) + &markdown::diagnostics(&diagnostics, MAX_PART_BYTES);
        let changes: Vec<_> = updates.iter().map(|update| Change::of(update)).collect();
        Self::of_report(message, quotes_message, report.trim_start(), &changes)
    }

    fn of_report(message: &str, quotes_message: bool, report: &str, changes: &[Change]) -> Self {
        let (title, rest) = message.split_once('\n').unwrap_or((message, ""));
        let mut body = report.to_owned();
        let rest = rest.trim();
        if quotes_message && !rest.is_empty() {
            let rest = rest.get(..rest.floor_char_boundary(MAX_PART_BYTES)).unwrap_or(rest);
            body += &format!("\n```\n{}\n```\n", rest.replace('`', "'"));
        }
        body += "\ntagwright keeps this request up to date. If you close it, the same change is not proposed again.\n\n";
        body += &mark(changes);
        Self { title: title.trim().chars().take(MAX_TITLE_CHARS).collect(), body }
    }

    /// The title for a request that has one. GitLab keeps the state of a draft there, and only a
    /// person may lift it.
    pub(super) fn title_over(&self, old: &str) -> String {
        let mark = |title: &str| {
            let start = |mark: &&str| title.get(..mark.len()).filter(|it| it.eq_ignore_ascii_case(mark));
            DRAFT_MARKS.iter().find_map(start).map(str::to_owned)
        };
        match mark(old).filter(|_| mark(&self.title).is_none()) {
            Some(mark) => format!("{mark} {}", self.title),
            None => self.title.clone(),
        }
    }
}

/// A hidden line by which a request shows that it proposed just these changes.
pub(super) fn mark(changes: &[Change]) -> String {
    let parts = changes.iter().flat_map(|it| [&it.application, &it.alias, &it.image, &it.old, &it.new]);
    format!("<!-- tagwright:{} -->", fingerprint(parts.map(String::as_str)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_cannot_leave_its_code_block() {
        let body = Proposal::of_report("title\n\n```\n/merge", true, "", &[Change::example()]).body;
        assert!(body.contains("\n```\n'''\n/merge\n```\n"), "{body}");
    }

    #[test]
    fn a_long_message_is_cut() {
        let changes = [Change::example()];
        let body = Proposal::of_report(&"long\n".repeat(20_000), true, "", &changes).body;
        assert!(body.len() < 2 * MAX_PART_BYTES && body.ends_with(&mark(&changes)));
    }
}
