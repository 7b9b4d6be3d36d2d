//! The text of a pull request. All foreign text is code in it, so it links, mentions and commands nothing.

use crate::deliver::words::Change;
use crate::hash::fingerprint;

const DRAFT_MARKS: [&str; 5] = ["draft:", "[draft]", "(draft)", "wip:", "[wip]"];
const MAX_TITLE_CHARS: usize = 240;
/// For each of the list and the message. GitHub takes 65,536 characters in all.
const MAX_PART_BYTES: usize = 30_000;

pub(crate) struct Proposal {
    pub(super) title: String,
    pub(super) body: String,
}

impl Proposal {
    /// The title is the first line of the commit's message. With `quotes_message`, the body has the rest.
    pub(crate) fn new(message: &str, quotes_message: bool, changes: &[Change]) -> Self {
        let (title, rest) = message.split_once('\n').unwrap_or((message, ""));
        let mut body = String::from("This updates container images.\n\n");
        for (listed, change) in changes.iter().enumerate() {
            if body.len() > MAX_PART_BYTES {
                body += &format!("- and {} more\n", changes.len() - listed);
                break;
            }
            let Change { application, alias, image, old, new, reason, .. } = change;
            let from = if old.is_empty() { String::new() } else { format!(" from {}", code(old)) };
            let [application, alias, image, new, reason] =
                [application, alias, image, new, reason].map(|it| code(it));
            body += &format!("- {alias} of {application}: {image}{from} to {new}\n  - Why: {reason}\n");
        }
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

fn code(text: &str) -> String {
    format!("`{}`", if text.trim().is_empty() { "-".to_owned() } else { text.replace('`', "'") })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn foreign_text_cannot_leave_its_code_span() {
        let mut change = Change::example();
        change.reason = "a` @all <img src=x> `".into();
        let body = Proposal::new("title\n\n```\n/merge", true, &[change]).body;
        assert!(body.contains("  - Why: `a' @all <img src=x> '`\n"), "{body}");
        assert!(body.contains("\n```\n'''\n/merge\n```\n"), "{body}");
    }

    #[test]
    fn a_long_list_is_cut() {
        let changes: Vec<_> = std::iter::repeat_with(Change::example).take(2000).collect();
        let body = Proposal::new(&"long\n".repeat(20_000), true, &changes).body;
        assert!(body.len() < 65_536 && body.contains(" more\n") && body.ends_with(&mark(&changes)));
    }
}
