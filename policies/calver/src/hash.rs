//! The commit hash that may end a dated tag. It says nothing about order.

use crate::date::{Dated, SEPARATORS};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Ending {
    Plain,
    Hash,
    /// A long number, which may be a counter or a hash that has no letter.
    Either,
}

impl Ending {
    pub(crate) fn goes_with(self, other: Self) -> bool {
        self == other || self == Self::Either || other == Self::Either
    }
}

/// Reads a tag with `date`, leaving out a hash at its end.
pub(crate) fn read<'a>(
    tag: &'a str,
    date: impl Fn(&'a str) -> Option<Dated<'a>>,
) -> Option<(Dated<'a>, Ending)> {
    let hashed = tag.rsplit_once(SEPARATORS).filter(|(_, last)| could_be_hash(last));
    match hashed.and_then(|(before, last)| Some((date(before)?, last))) {
        Some((_, last)) if last.bytes().all(|byte| byte.is_ascii_digit()) => {
            Some((date(tag)?, Ending::Either))
        }
        Some((dated, _)) => Some((dated, Ending::Hash)),
        None => Some((date(tag)?, Ending::Plain)),
    }
}

/// `git describe` puts a `g` before it.
fn could_be_hash(text: &str) -> bool {
    let digits = text.strip_prefix('g').unwrap_or(text);
    digits.len() >= 7 && digits.bytes().all(|byte| byte.is_ascii_hexdigit())
}
