//! The order of `semver`.

use std::cmp::Ordering;

use tagwright_guest::strategy::TagVersion;
use tagwright_ordering::{Number, split_digits};

use crate::parts::{near_version, release_of};

/// SemVer's order, except that digits in a prerelease are numbers wherever they stand: `rc9` is below `rc10`.
#[derive(Clone, Copy)]
pub(crate) struct Precedence<'a> {
    pub(crate) version: TagVersion<'a>,
    /// How a tag that is only near the version compares with it.
    offset: Ordering,
}

impl<'a> Precedence<'a> {
    #[inline]
    pub(crate) fn new(version: TagVersion<'a>) -> Self {
        Self { version, offset: Ordering::Equal }
    }

    /// A tag such as `1.2.3.4` is no candidate, but while it runs nothing lower may replace it.
    pub(crate) fn of_current(tag: &'a str) -> Option<Self> {
        let offset = || if release_of(tag).is_some() { Ordering::Less } else { Ordering::Greater };
        let near = || Some(Self { version: near_version(tag)?, offset: offset() });
        TagVersion::parse(tag).map(Self::new).or_else(near)
    }
}

#[inline]
pub(crate) fn numbers(version: &TagVersion) -> (u64, u64, u64) {
    (version.major(), version.minor(), version.patch())
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Run<'a> {
    Number(Number<'a>),
    Word(&'a str),
}

fn runs(mut rest: &str) -> impl Iterator<Item = Run<'_>> {
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches(|c: char| !c.is_ascii_alphanumeric());
        let (digits, word);
        (digits, rest) = split_digits(rest);
        if !digits.is_empty() {
            return Some(Run::Number(Number::new(digits)));
        }
        (word, rest) = rest.split_at(rest.bytes().take_while(u8::is_ascii_alphabetic).count());
        (!word.is_empty()).then_some(Run::Word(word))
    })
}

impl Ord for Precedence<'_> {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        let (own, theirs) = (self.version.prerelease(), other.version.prerelease());
        (numbers(&self.version).cmp(&numbers(&other.version)))
            .then_with(|| own.is_empty().cmp(&theirs.is_empty()))
            .then_with(|| runs(own).cmp(runs(theirs)))
            .then(self.offset.cmp(&other.offset))
    }
}

impl PartialOrd for Precedence<'_> {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Precedence<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Precedence<'_> {}
