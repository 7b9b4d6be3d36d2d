//! Dates in tags, and their usual spellings.

use tagwright_ordering::{Runs, split_digits};

/// What a tag says, most significant first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Dated<'a> {
    pub(crate) year: u64,
    pub(crate) month: Option<u64>,
    pub(crate) week: Option<u64>,
    pub(crate) day: Day,
    /// MAJOR, MINOR and MICRO.
    pub(crate) counters: [u64; 3],
    pub(crate) stage: Stage<'a>,
    pub(crate) rest: Runs<'a>,
}

/// The number after the month.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Day {
    number: u64,
    /// False for a counter in that place, as in `2025.10.0`.
    is_day: bool,
}

/// A MODIFIER comes before the release that it leads to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Stage<'a> {
    Modified(&'a str),
    Released,
}

pub(crate) const SEPARATORS: [char; 3] = ['.', '-', '_'];

impl Day {
    pub(crate) fn of_month(number: u64) -> Self {
        Self { number, is_day: true }
    }
}

impl<'a> Dated<'a> {
    pub(crate) const BLANK: Self = Self {
        year: 0,
        month: None,
        week: None,
        day: Day { number: 0, is_day: false },
        counters: [0; 3],
        stage: Stage::Released,
        rest: Runs(""),
    };

    /// Reads a year, a month and perhaps a day, separated or compact.
    pub(crate) fn guess(tag: &'a str) -> Option<Self> {
        let tag = tag.strip_prefix('v').unwrap_or(tag);
        let (digits, after) = split_digits(tag);
        let (month, day, rest) = match digits.len() {
            4 => separated(after)?,
            6 => (digits.get(4..)?, Self::BLANK.day, after),
            // A time of day may follow.
            8.. => (digits.get(4..6)?, Day::of_month(digits.get(6..8)?.parse().ok()?), tag.get(8..)?),
            _ => return None,
        };
        let (year, month) = (digits.get(..4)?.parse().ok()?, Some(month.parse().ok()?));
        Self { year, month, day, rest: Runs(rest), ..Self::BLANK }.plausible()
    }

    /// Tells dates from the hashes and build numbers that have as many digits.
    pub(crate) fn plausible(self) -> Option<Self> {
        let is_date = (1970..2200).contains(&self.year)
            && self.month.is_none_or(|month| (1..=12).contains(&month))
            && self.week.is_none_or(|week| week <= 53);
        is_date.then_some(self)
    }

    /// Whether the month has such a day.
    pub(crate) fn is_real(&self) -> bool {
        let days = match self.month {
            Some(2) if self.year.is_multiple_of(4) && self.year != 2100 => 29,
            Some(2) => 28,
            Some(4 | 6 | 9 | 11) => 30,
            _ => 31,
        };
        !self.day.is_day || (1..=days).contains(&self.day.number)
    }

    /// The words after the date, such as `alpine`, without the letters of a timestamp or a MODIFIER.
    pub(crate) fn words(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let rest = if self.stage == Stage::Released { self.rest.0 } else { "" };
        rest.split(|c: char| !c.is_ascii_alphabetic()).filter(|word| !matches!(*word, "" | "T" | "Z"))
    }
}

/// The month, the day and the rest, from what follows a year.
fn separated(text: &str) -> Option<(&str, Day, &str)> {
    let separator = text.chars().next().filter(|c| SEPARATORS.contains(c))?;
    let (month, rest) = split_digits(text.strip_prefix(separator)?);
    if month.len() > 2 {
        return None;
    }
    match rest.strip_prefix(separator).map(split_digits).filter(|(digits, _)| !digits.is_empty()) {
        Some((digits, rest)) => Some((
            month,
            Day { number: digits.parse().ok()?, is_day: digits != "0" && digits.len() <= 2 },
            rest,
        )),
        None => Some((month, Dated::BLANK.day, rest)),
    }
}
