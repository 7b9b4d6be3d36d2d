//! Which references an entry applies to. kustomize reads its name as a regular expression.

use regex_lite::Regex;

/// What kustomize allows after the name.
const VERSION: &str = r"(:[a-zA-Z0-9_.{}-]*)?(@sha256:[a-zA-Z0-9_.{}-]*)?";

/// Whether a name is meant for many images. A dot alone does not make it so.
pub(super) fn is_pattern(name: &str) -> bool {
    name.contains(['*', '+', '?', '|', '(', '[', '\\', '^'])
}

/// What follows the last `/` in the name of every reference that matches. None: that may vary.
pub(super) fn fixed_ending(name: &str) -> Option<&str> {
    let ending = crate::last_part(name);
    (!is_pattern(name) && !ending.contains(['.', ':', '@'])).then_some(ending)
}

pub(super) fn matches(name: &str, reference: &str) -> bool {
    if is_pattern(name) {
        return name == reference
            || Regex::new(&format!("^{name}{VERSION}$")).is_ok_and(|regex| regex.is_match(reference));
    }
    // Compiling an expression for each plain name would cost far more.
    reference.split_at_checked(name.len()).is_some_and(|(start, rest)| {
        name.bytes().zip(start.bytes()).all(|(wanted, found)| wanted == found || wanted == b'.')
            && is_version(rest)
    })
}

/// Whether an entry can match what follows the name in a reference.
pub(super) fn is_version(rest: &str) -> bool {
    let is_word =
        |text: &str| text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.{}-".contains(&byte));
    let (tag, digest) = rest.split_once("@sha256:").unwrap_or((rest, ""));
    (tag.is_empty() || tag.strip_prefix(':').is_some_and(is_word)) && is_word(digest)
}
