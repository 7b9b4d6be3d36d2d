//! The tags that differ from one only in their numbers and hashes.

use std::fmt;

use tagwright_ordering::Number;

use crate::parts::{Kind, count, dotted, first_word, is_hash, may_be_hash, parts};

#[derive(Clone)]
pub(crate) struct Family<'a>(Vec<(Kind, &'a str)>);

/// A tag's versions from the left, each ended by `None`, so that a part that is absent counts as 0.
pub(crate) type Numbers<'a> = Vec<Option<Number<'a>>>;

impl<'a> Family<'a> {
    /// One hash in 27 has no letter. Where a tag has a long number, the other tags tell what that is.
    pub(crate) fn of<'t>(tag: &'a str, mut others: impl Iterator<Item = &'t str>) -> Self {
        // `like` has the same length as the tag.
        let read = |like: &str| {
            Self(parts(like).into_iter().filter_map(|(kind, range)| Some((kind, tag.get(range)?))).collect())
        };
        let is_date = |word: &str| word.len() >= 8 && word.starts_with("20");
        let is_doubtful = |word: &&str| may_be_hash(word) && !is_hash(word) && !is_date(word);
        let Some((position, word)) = words(tag).enumerate().find(|(_, word)| is_doubtful(word)) else {
            return read(tag);
        };
        let hashed = read(&tag.replacen(word, &"a".repeat(word.len()), 1));
        let shows_hash = |other: &str| {
            words(other).nth(position).is_some_and(|it| is_hash(it) && it.len() == word.len())
                && hashed.has(other)
        };
        if others.any(shows_hash) { hashed } else { read(tag) }
    }

    pub(crate) fn includes(&self, kind: Kind) -> bool {
        self.0.iter().any(|(other, _)| *other == kind)
    }

    fn has(&self, tag: &str) -> bool {
        self.walk(tag, |_| {}).is_some()
    }

    /// A tag's first version, and what orders it. None: it is of another family.
    pub(crate) fn read<'t>(&self, tag: &'t str) -> Option<(&'t str, Numbers<'t>)> {
        // Most tags are of other families, and should cost no memory.
        self.walk(tag, |_| {})?;
        let (mut first, mut numbers) = (None, Vec::new());
        self.walk(tag, |version| {
            first.get_or_insert(version);
            numbers.extend(version.split('.').map(|digits| Some(Number::new(digits))));
            while numbers.last() == Some(&Some(Number::new("0"))) {
                numbers.pop();
            }
            numbers.push(None);
        })?;
        Some((first?, numbers))
    }

    /// Shows each version of a tag to `visit`. None: it is of another family.
    #[inline]
    fn walk<'t>(&self, tag: &'t str, mut visit: impl FnMut(&'t str)) -> Option<()> {
        let mut rest = tag;
        for (index, &(kind, own)) in self.0.iter().enumerate() {
            let part = match kind {
                Kind::Text => own,
                Kind::Hash => Some(first_word(rest)).filter(|word| may_be_hash(word))?,
                Kind::Version => {
                    let version = version_like(own, self.0.get(index + 1).map_or("", |next| next.1), rest)?;
                    visit(version);
                    version
                }
            };
            rest = rest.strip_prefix(part)?;
        }
        rest.is_empty().then_some(())
    }
}

/// The version at the start of `text`, if it may stand for `own`, after which comes `next`.
///
/// `1.27` usually floats over `1.27.3`, so those are two families. With three parts, as a date, or with
/// a build number as in `21_35`, a version is exact, and a respin may give it a part or take one away.
#[inline]
fn version_like<'t>(own: &str, next: &str, text: &'t str) -> Option<&'t str> {
    let version = dotted(text, if next == "." { count(own) } else { usize::MAX });
    let (has, wanted) = (count(version), count(own));
    let is_date = |version: &str| first_word(version).len() == "20260130".len();
    let is_exact = has.min(wanted) >= 3 || next == "_" || is_date(own) && is_date(version);
    (!version.is_empty() && (has == wanted || is_exact)).then_some(version)
}

fn words(tag: &str) -> impl Iterator<Item = &str> {
    tag.split(['-', '_', '.'])
}

/// As `N.N-slim`.
impl fmt::Display for Family<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.iter().try_for_each(|&(kind, text)| match kind {
            Kind::Text => f.write_str(text),
            Kind::Version => f.write_str(&vec!["N"; count(text)].join(".")),
            Kind::Hash => f.write_str("HASH"),
        })
    }
}
