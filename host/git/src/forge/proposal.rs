//! The text of a pull request. All foreign text is code in it, so it links, mentions and commands nothing.

use tagwright::present::markdown;
use tagwright::{Diagnostic, Plan, Severity, Update, Version};

use crate::deliver::words::Change;
use crate::hash::fingerprint;

const DRAFT_MARKS: [&str; 5] = ["draft:", "[draft]", "(draft)", "wip:", "[wip]"];
/// In the text of each request whose merge the forge may have been asked for.
const AUTOMERGE: &str = "It is merged once its checks pass. <!-- tagwright-automerge -->\n\n";
const IMAGES: &str = "<!-- tagwright-images ";
/// A request with more is never closed as overtaken.
const MAX_LISTED_IMAGES: usize = 100;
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
        let mut proposal = Self::of_report(message, quotes_message, report.trim_start(), &changes);
        if updates.len() <= MAX_LISTED_IMAGES {
            let words = |Listed { image, from, to }| [image, from, to];
            let images: Vec<_> = updates.iter().flat_map(|it| words(Listed::of(it))).collect();
            proposal.body += &format!("\n{IMAGES}{} -->", images.join(" "));
        }
        proposal
    }

    pub(crate) fn with_automerge(self) -> Self {
        Self { body: format!("{AUTOMERGE}{}", self.body), ..self }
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

/// An image of a request, as fingerprints in a hidden line. A later run knows by them what became of it.
pub(crate) struct Listed {
    pub(crate) image: String,
    /// The image at the version that the base had.
    pub(crate) from: String,
    /// The image at the version that was proposed.
    pub(crate) to: String,
}

impl Listed {
    pub(crate) fn of(update: &Update) -> Self {
        let resource = update.resource.clone().unwrap_or_default();
        let place = [update.file.as_deref(), resource.namespace.as_deref()].map(Option::unwrap_or_default);
        let name = [place[0], place[1], &resource.kind, &resource.name, &update.alias, &update.image];
        let word = |version: String| format!("{:.16}", fingerprint(name.into_iter().chain([&*version])));
        let at = |version: &Option<Version>| word(format!("@{}", version.clone().unwrap_or_default()));
        Self { image: word(String::new()), from: at(&update.from), to: at(&update.to) }
    }

    pub(crate) fn all_in(body: &str) -> Vec<Self> {
        let list =
            body.rsplit_once(IMAGES).and_then(|(_, rest)| rest.split_once(" -->")).map_or("", |it| it.0);
        let words: Vec<_> = list.split(' ').map(str::to_owned).collect();
        words.as_chunks().0.iter().cloned().map(|[image, from, to]| Self { image, from, to }).collect()
    }
}

/// None: it does not speak of a merge.
pub(super) fn without_automerge(body: &str) -> Option<String> {
    let (before, after) = body.split_once(AUTOMERGE.trim_end())?;
    Some([before, after.trim_start()].concat())
}

/// Whether a request's text shows that it proposed just these changes.
pub(crate) fn proposes(body: &str, changes: &[Change]) -> bool {
    body.contains(&mark(changes))
}

fn mark(changes: &[Change]) -> String {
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
