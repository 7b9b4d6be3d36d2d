//! What an edit of a text file changes, in the terms in which edits of YAML are judged.

use std::ops::Range;

use tagwright_syntax::pointer;

use super::Tenant;
use crate::documents::{Edit, View};
use crate::problem::Stop;

/// The one word that an edit changes.
#[derive(Debug, PartialEq)]
pub(super) struct Word {
    /// To the key before it on its line, as if the file were a map: `/IMAGE_TAG`.
    pub(super) pointer: String,
    pub(super) old: String,
    pub(super) new: String,
}

/// Refuses an edit of a span unless it changes one word, in a way that `is_allowed`.
pub(super) fn check(
    tenant: &Tenant,
    view: &View,
    edit: &Edit,
    is_allowed: impl Fn(&Word) -> bool,
) -> Result<(), Stop> {
    let file = &edit.location.document.file;
    let text = view.text(file)?.unwrap_or_default();
    let word = edit.as_text().and_then(|(was, new)| changed(&text, view.span_now(file, was)?, new));
    let denial = match word {
        Some(word) if word.old == word.new || is_allowed(&word) => return Ok(()),
        Some(word) => {
            tenant.denial(format_args!("make this change to {} in {file}", word.pointer), "pointers")
        }
        None => tenant
            .denial(format_args!("change more than a version in {file}"), "")
            .help("an edit of text may only replace one tag, digest or reference"),
    };
    Err(denial.at(Some(edit.location.clone())).refused())
}

/// What references and versions are made of. None of it quotes, separates, comments or expands.
fn is_in_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || "._-+:/@".contains(c)
}

/// None: it changes something else than a word that is there.
fn changed(text: &str, bytes: Range<usize>, new: &str) -> Option<Word> {
    let old = text.get(bytes.clone())?;
    let shared = |one: &mut dyn Iterator<Item = char>, other: &mut dyn Iterator<Item = char>| -> usize {
        one.zip(other).take_while(|(a, b)| a == b).map(|(a, _)| a.len_utf8()).sum()
    };
    let head = shared(&mut old.chars(), &mut new.chars());
    let (old, new) = (old.get(head..)?, new.get(head..)?);
    let tail = shared(&mut old.chars().rev(), &mut new.chars().rev());
    let (old, new) = (old.get(..old.len() - tail)?, new.get(..new.len() - tail)?);

    let (before, after) = (text.get(..bytes.start + head)?, text.get(bytes.end - tail..)?);
    let lead = before.trim_end_matches(is_in_word);
    let (start, end) = (before.get(lead.len()..)?, after.split(|c| !is_in_word(c)).next()?);
    let [old, new] = [old, new].map(|middle| [start, middle, end].concat());
    // In `--from=` the key is `from`, and in `FROM api:1` the keyword stands for one.
    let key = lead.trim_end_matches([' ', '\t', '"', '\'', '=', ':']).rsplit(|c| !is_in_word(c)).next()?;
    let is_word = |it: &str| !it.is_empty() && it.chars().all(is_in_word);
    (is_word(&old) && is_word(&new)).then(|| Word {
        pointer: pointer::join("", key.trim_start_matches('-')),
        old,
        new,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn change(text: &str, old: &str, new: &str) -> Option<String> {
        let start = text.find(old)?;
        changed(text, start..start + old.len(), new).map(|it| format!("{} {} {}", it.pointer, it.old, it.new))
    }

    #[test]
    fn the_whole_word_counts_whatever_the_span() {
        for (text, old, new, want) in [
            ("é\nARG TAG=1.0.0\r\n", "1.0.0", "1.1.0", "/TAG 1.0.0 1.1.0"),
            ("tag:: 'é', 'tag': '1.0',", "'é', 'tag': '1.0',", "'é', 'tag': '1.10',", "/tag 1.0 1.10"),
            ("FROM other/api:1.0 AS a", "1.0", "2.0", "/FROM other/api:1.0 other/api:2.0"),
            ("tag = 'x1.0y'", "1.0", "2.0", "/tag x1.0y x2.0y"),
            ("tag =\n1.0", "1.0", "2.0", "/ 1.0 2.0"),
        ] {
            assert_eq!(change(text, old, new).as_deref(), Some(want));
        }
    }

    #[test]
    fn nothing_rides_along() {
        for new in ["2.0'\nUSER=root", "2.0' #", "$(id)'", "'", "2.0", "2.0é'"] {
            assert_eq!(change("TAG='1.0'", "1.0'", new), None, "{new}");
        }
        assert_eq!(change("TAG=''", "''", "'2.0'"), None);
    }
}
