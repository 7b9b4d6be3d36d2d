//! Which versions may be chosen.

use std::fmt;

use tagwright_guest::Problem;
use tagwright_guest::strategy::{Constraint, Current, Query, TagVersion};
use tagwright_ordering::{STAMP, choice, is_stamp};

use crate::parts::{around_version, count, variant_of};
use crate::precedence::Precedence;

pub(crate) struct Filter<'a> {
    pub(crate) current_key: Option<&'a str>,
    pub(crate) current: Option<Precedence<'a>>,
    /// If set, only tags of this variant.
    pub(crate) variant: Option<String>,
    pub(crate) admits_stamps: bool,
    /// Whether tags that are not versions come after the versions.
    pub(crate) fallback: bool,
    constraint: Constraint<'a>,
    strict: bool,
    min_parts: usize,
    /// If set, only versions with this many numbers.
    pub(crate) parts: Option<usize>,
    bump: Bump,
    prerelease: Option<Prerelease>,
}

/// The largest step away from the current version.
#[derive(Clone, Copy)]
enum Bump {
    Major,
    Minor,
    Patch,
}

#[derive(Clone, Copy)]
enum Prerelease {
    Same,
    Any,
}

pub(crate) enum Rejection<'a> {
    NoVersion,
    NotStrict,
    FewParts,
    OtherParts,
    Stamp,
    Prerelease,
    OtherPrerelease,
    Outside(&'a Constraint<'a>),
    LargeStep,
}

impl<'a> Filter<'a> {
    pub(crate) fn without_options(query: &'a Query) -> Result<Self, Problem> {
        let current_key = query.current().and_then(Current::key);
        Ok(Self {
            current_key,
            current: current_key.and_then(Precedence::of_current),
            variant: None,
            admits_stamps: false,
            fallback: false,
            constraint: query.constraint()?,
            strict: false,
            min_parts: 1,
            parts: None,
            bump: Bump::Major,
            prerelease: None,
        })
    }

    pub(crate) fn new(query: &'a Query) -> Result<Self, Problem> {
        let rule = query.rule();
        let bumps = [("major", Bump::Major), ("minor", Bump::Minor), ("patch", Bump::Patch)];
        let prereleases = [("same", Prerelease::Same), ("any", Prerelease::Any)];
        let keeps_parts = choice(rule, "option.parts", &[("same", true), ("any", false)])?.unwrap_or(false);
        let current = query.current().and_then(Current::key).and_then(around_version);
        Ok(Self {
            parts: if keeps_parts { current.map(|(_, numbers, _)| count(numbers)) } else { None },
            fallback: choice(rule, "option.fallback", &[("name", ())])?.is_some(),
            strict: choice(rule, "option.strict", &[("true", true), ("false", false)])?.unwrap_or(false),
            min_parts: choice(rule, "option.min-parts", &[("1", 1), ("2", 2), ("3", 3)])?.unwrap_or(1),
            bump: choice(rule, "option.bump", &bumps)?.unwrap_or(Bump::Major),
            prerelease: choice(rule, "option.prerelease", &prereleases)?,
            ..Self::without_options(query)?
        })
    }

    pub(crate) fn admits_any_suffix(&self) -> bool {
        matches!(self.prerelease, Some(Prerelease::Any))
    }

    /// Whether the rule says that what follows a version is to be read as SemVer does.
    pub(crate) fn asks_for_prereleases(&self) -> bool {
        self.prerelease.is_some() || self.fallback || self.constraint.names_prerelease()
    }

    #[inline]
    pub(crate) fn judge<'t>(&self, key: &'t str) -> Result<TagVersion<'t>, Rejection<'_>> {
        let version = TagVersion::parse(key).ok_or(Rejection::NoVersion)?;
        if self.strict && !is_strict(key, &version) {
            return Err(Rejection::NotStrict);
        }
        if version.parts() < self.min_parts && self.current_key != Some(key) {
            return Err(Rejection::FewParts);
        }
        if self.parts.is_some_and(|parts| parts != version.parts()) {
            return Err(Rejection::OtherParts);
        }
        self.check_constraint(&version)?;
        self.check_step(&version)?;
        // A current tag such as `1234abc` is no version, so it vouches for nothing.
        if version.parts() == 1 && !self.admits_stamps && is_stamp(key, self.current.and(self.current_key)) {
            return Err(Rejection::Stamp);
        }
        if self.variant.as_ref().is_some_and(|variant| variant_of(key) != *variant) {
            return Err(Rejection::OtherPrerelease);
        }
        Ok(version)
    }

    /// Judges the leading version of a tag that has more to it. None: its numbers are too large.
    pub(crate) fn check_range(&self, version: Option<TagVersion>) -> Result<(), Rejection<'_>> {
        match version {
            Some(version) if self.constraint.admits(&version) => self.check_step(&version),
            None if self.range().is_none() => Ok(()),
            _ => Err(Rejection::Outside(&self.constraint)),
        }
    }

    #[inline]
    fn check_step(&self, version: &TagVersion) -> Result<(), Rejection<'_>> {
        let is_near = self.current.is_none_or(|Precedence { version: current, .. }| match self.bump {
            Bump::Major => true,
            Bump::Minor => version.major() == current.major(),
            Bump::Patch => (version.major(), version.minor()) == (current.major(), current.minor()),
        });
        if is_near { Ok(()) } else { Err(Rejection::LargeStep) }
    }

    #[inline]
    fn check_constraint(&self, version: &TagVersion) -> Result<(), Rejection<'_>> {
        let current = || self.current.map_or("", |current| current.version.prerelease());
        match self.prerelease {
            None if self.constraint.admits(version) => Ok(()),
            None if version.prerelease().is_empty() => Err(Rejection::Outside(&self.constraint)),
            Some(Prerelease::Same) if version.prerelease() != current() => Err(Rejection::OtherPrerelease),
            _ if !self.constraint.admits_as_release(version) => Err(Rejection::Outside(&self.constraint)),
            None => Err(Rejection::Prerelease),
            Some(_) => Ok(()),
        }
    }

    /// The range in words, for the reason. None: any version will do.
    pub(crate) fn range(&self) -> Option<String> {
        let step = self.current.and_then(|Precedence { version: current, .. }| match self.bump {
            Bump::Major => None,
            Bump::Minor => Some(format!("{}.x", current.major())),
            Bump::Patch => Some(format!("{}.{}.x", current.major(), current.minor())),
        });
        let constraint = Some(self.constraint.to_string()).filter(|text| text != "*");
        let ranges: Vec<_> = constraint.into_iter().chain(step).collect();
        (!ranges.is_empty()).then(|| format!("within {}", ranges.join(" and ")))
    }
}

/// Three numbers, none with a leading zero.
fn is_strict(key: &str, version: &TagVersion) -> bool {
    let mut numbers = key.trim_start_matches('v').split('.').take(3);
    version.parts() == 3 && !numbers.any(|number| matches!(number.as_bytes(), [b'0', b'0'..=b'9', ..]))
}

impl fmt::Display for Rejection<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::NoVersion => "is not a version",
            Self::NotStrict => "is not a strict X.Y.Z version",
            Self::FewParts => "has fewer parts than `option.min-parts`",
            Self::OtherParts => "has another number of parts than the current tag",
            Self::Stamp => STAMP,
            Self::Prerelease => "is a prerelease, and the constraint names none",
            Self::OtherPrerelease => "has another suffix than the current tag",
            Self::Outside(constraint) => return write!(f, "is outside {constraint}"),
            Self::LargeStep => "is further from the current version than `option.bump` allows",
        })
    }
}
