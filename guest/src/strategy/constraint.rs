//! Ranges of versions, as Masterminds/semver 3.4 reads them.
//!
//! Argo CD Image Updater and Flux use that library, so its oddities are kept: a range must mean
//! here what it meant there. `semver::VersionReq` cannot stand in, for it reads `1.2.3` as `^1.2.3`.

use std::fmt;

use super::TagVersion;
use super::version::prerelease;

/// A range of versions: `1.x`, `~1.4`, `>=1.2, <2 || 3.1 - 3.4`.
#[derive(Clone, Debug)]
pub struct Constraint<'a> {
    text: &'a str,
    groups: Vec<Group<'a>>,
}

/// Why a text is not a [`Constraint`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ConstraintError {
    /// What stands where a version should.
    found: String,
}

/// Terms that must all hold.
#[derive(Clone, Debug)]
struct Group<'a> {
    terms: Vec<Term<'a>>,
    names_prerelease: bool,
}

/// `bound.parts` counts the numbers before the first wildcard, and the rest are 0.
#[derive(Clone, Debug)]
struct Term<'a> {
    operator: Operator,
    bound: TagVersion<'a>,
}

#[derive(Clone, Copy, Debug)]
enum Operator {
    Equal,
    NotEqual,
    Above,
    AtLeast,
    Below,
    AtMost,
    Tilde,
    Caret,
}

/// Longer spellings come first.
const OPERATORS: [(&str, Operator); 11] = [
    ("!=", Operator::NotEqual),
    (">=", Operator::AtLeast),
    ("=>", Operator::AtLeast),
    ("<=", Operator::AtMost),
    ("=<", Operator::AtMost),
    ("~>", Operator::Tilde),
    ("=", Operator::Equal),
    (">", Operator::Above),
    ("<", Operator::Below),
    ("~", Operator::Tilde),
    ("^", Operator::Caret),
];

impl<'a> Constraint<'a> {
    /// Reads a range.
    pub fn parse(text: &'a str) -> Result<Self, ConstraintError> {
        Ok(Self { text, groups: text.split("||").map(Group::parse).collect::<Result<_, _>>()? })
    }

    /// Whether a version is within it. A prerelease is only if a term beside it names one: `1.x-0`.
    #[inline]
    pub fn admits(&self, version: &TagVersion) -> bool {
        let is_release = version.prerelease.is_empty();
        self.groups.iter().any(|group| (is_release || group.names_prerelease) && group.holds(version))
    }

    /// Whether any term names a prerelease.
    pub fn names_prerelease(&self) -> bool {
        self.groups.iter().any(|group| group.names_prerelease)
    }

    /// The same as [`admits`](Self::admits), but where no term names a prerelease, a prerelease
    /// counts as its release.
    pub fn admits_as_release(&self, version: &TagVersion) -> bool {
        let release = TagVersion { prerelease: "", ..*version };
        self.groups.iter().any(|group| group.holds(if group.names_prerelease { version } else { &release }))
    }
}

impl<'a> Group<'a> {
    fn parse(text: &'a str) -> Result<Self, ConstraintError> {
        let mut terms = Vec::new();
        let mut rest = text.trim_start();
        loop {
            let operator = OPERATORS.iter().find_map(|&(sign, op)| Some((op, rest.strip_prefix(sign)?)));
            let (bound, after) = take_bound(operator.map_or(rest, |(_, after)| after))?;
            rest = after;
            let range_end = rest.strip_prefix('-').filter(|end| end.starts_with(char::is_whitespace));
            match (operator, range_end) {
                (None, Some(end)) => {
                    let (end, after) = take_bound(end)?;
                    terms.push(Term { operator: Operator::AtLeast, bound });
                    terms.push(Term { operator: Operator::AtMost, bound: end });
                    rest = after;
                }
                _ => terms.push(Term { operator: operator.map_or(Operator::Equal, |(op, _)| op), bound }),
            }
            if rest.is_empty() {
                let names_prerelease = terms.iter().any(|term| !term.bound.prerelease.is_empty());
                return Ok(Self { terms, names_prerelease });
            }
            rest = rest.strip_prefix(',').unwrap_or(rest).trim_start();
        }
    }

    #[inline]
    fn holds(&self, version: &TagVersion) -> bool {
        self.terms.iter().all(|term| term.holds(version))
    }
}

/// Splits off a version that may have wildcards, and the spaces around it.
fn take_bound(text: &str) -> Result<(TagVersion<'_>, &str), ConstraintError> {
    let text = text.trim_start();
    let (word, rest) =
        text.split_at(text.find(|c: char| c == ',' || c.is_whitespace()).unwrap_or(text.len()));
    let bound = parse_bound(word).ok_or_else(|| ConstraintError { found: word.to_owned() })?;
    Ok((bound, rest.trim_start()))
}

fn parse_bound(word: &str) -> Option<TagVersion<'_>> {
    let word = word.strip_prefix('v').unwrap_or(word);
    let (core, suffix) = word.split_at(word.find(['-', '+']).unwrap_or(word.len()));
    let mut bound = TagVersion { numbers: [0; 3], parts: 0, prerelease: prerelease(suffix)? };
    for (position, part) in core.split('.').enumerate() {
        let slot = bound.numbers.get_mut(position)?;
        if !matches!(part, "x" | "X" | "*") {
            let number = part.parse().ok()?;
            if bound.parts == position {
                *slot = number;
                bound.parts += 1;
            }
        }
    }
    Some(bound)
}

impl Term<'_> {
    #[inline]
    fn holds(&self, version: &TagVersion) -> bool {
        let bound = &self.bound;
        let same_major = version.major() == bound.major();
        let same_minor = same_major && version.minor() == bound.minor();
        let line = |version: &TagVersion| (version.major(), version.minor());
        match (self.operator, bound.parts) {
            (Operator::AtLeast, _) => version >= bound,
            (Operator::Below, _) => version < bound,

            (Operator::Equal, 3) => version == bound,
            (Operator::Equal | Operator::Tilde, 1) => same_major && version >= bound,
            (Operator::Equal | Operator::Tilde, 2) => same_minor && version >= bound,
            (Operator::Equal | Operator::Tilde, _) => {
                (same_minor || bound.numbers == [0; 3]) && version >= bound
            }

            (Operator::Caret, parts) if parts == 1 || bound.major() > 0 => same_major && version >= bound,
            (Operator::Caret, parts) if parts == 2 || bound.minor() > 0 => same_minor && version >= bound,
            (Operator::Caret, _) => version.numbers == bound.numbers && version >= bound,

            (Operator::Above, 1) => version.major() > bound.major(),
            (Operator::Above, 2) => line(version) > line(bound),
            (Operator::Above, _) => version > bound,

            (Operator::AtMost, 1) => version.major() <= bound.major(),
            (Operator::AtMost, 3) => version <= bound,
            (Operator::AtMost, _) => line(version) <= line(bound),

            (Operator::NotEqual, 1) => !same_major,
            (Operator::NotEqual, 2) => !same_minor || version.prerelease != bound.prerelease,
            (Operator::NotEqual, _) => version != bound,
        }
    }
}

impl fmt::Display for Constraint<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.text)
    }
}

impl fmt::Display for ConstraintError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.found.as_str() {
            "" => f.write_str("a version is missing"),
            found => write!(f, "expected a version, found `{found}`"),
        }
    }
}

impl std::error::Error for ConstraintError {}
