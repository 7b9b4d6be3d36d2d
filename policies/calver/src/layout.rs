//! Layouts written with the tokens of calver.org.

use std::ops::RangeInclusive;
use std::str::FromStr;

use tagwright_ordering::{Runs, split_digits, split_text};

use crate::date::{Dated, Day, SEPARATORS, Stage};

pub(crate) struct Layout {
    pieces: Vec<Piece>,
    has_modifier: bool,
}

enum Piece {
    Literal(char),
    /// A field, and how many digits it may have.
    Number(Field, RangeInclusive<usize>),
}

#[derive(Clone, Copy, PartialEq)]
enum Field {
    Year,
    Month,
    Week,
    Day,
    Major,
    Minor,
    Micro,
}

const TOKENS: [(&str, Field, RangeInclusive<usize>); 12] = [
    ("YYYY", Field::Year, 4..=4),
    ("YY", Field::Year, 1..=2),
    ("0Y", Field::Year, 2..=2),
    ("MM", Field::Month, 1..=2),
    ("0M", Field::Month, 2..=2),
    ("WW", Field::Week, 1..=2),
    ("0W", Field::Week, 2..=2),
    ("DD", Field::Day, 1..=2),
    ("0D", Field::Day, 2..=2),
    ("MAJOR", Field::Major, 1..=19),
    ("MINOR", Field::Minor, 1..=19),
    ("MICRO", Field::Micro, 1..=19),
];

impl FromStr for Layout {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let before_modifier = text.strip_suffix("MODIFIER");
        let mut rest = before_modifier.map_or(text, |text| text.trim_end_matches(SEPARATORS));
        let (mut pieces, mut fields) = (Vec::new(), Vec::new());
        while let Some(next) = rest.chars().next() {
            let token = TOKENS.into_iter().find(|(token, ..)| rest.starts_with(token));
            if let Some((token, field, digits)) = token {
                if fields.contains(&field) {
                    return Err(format!("`{token}` repeats an earlier part"));
                }
                fields.push(field);
                pieces.push(Piece::Number(field, digits));
                rest = rest.get(token.len()..).unwrap_or_default();
            } else if rest.starts_with("MODIFIER") {
                return Err("MODIFIER must come last".to_owned());
            } else if SEPARATORS.contains(&next) || (next.is_ascii_alphanumeric() && !"YMD".contains(next)) {
                pieces.push(Piece::Literal(next));
                rest = rest.get(1..).unwrap_or_default();
            } else {
                return Err(format!("no token starts at `{rest}`"));
            }
        }
        if !fields.contains(&Field::Year) {
            return Err("it has no year".to_owned());
        }
        if fields.contains(&Field::Day) && !fields.contains(&Field::Month) {
            return Err("it has a day but no month".to_owned());
        }
        Ok(Self { pieces, has_modifier: before_modifier.is_some() })
    }
}

impl Layout {
    pub(crate) fn read<'a>(&self, tag: &'a str) -> Option<Dated<'a>> {
        self.read_exactly(tag).or_else(|| self.read_exactly(tag.strip_prefix('v')?))
    }

    fn read_exactly<'a>(&self, mut rest: &'a str) -> Option<Dated<'a>> {
        let mut dated = Dated::BLANK;
        for piece in &self.pieces {
            let (field, widths) = match piece {
                Piece::Number(field, widths) => (field, widths),
                Piece::Literal(literal) => {
                    rest = rest.strip_prefix(*literal)?;
                    continue;
                }
            };
            let width = split_digits(rest).0.len().min(*widths.end());
            let digits;
            (digits, rest) = rest.split_at(width);
            let number = digits.parse().ok()?;
            if !widths.contains(&width) {
                return None;
            }
            match field {
                Field::Year => dated.year = if width == 4 { number } else { 2000 + number },
                Field::Month => dated.month = Some(number),
                Field::Week => dated.week = Some(number),
                Field::Day => dated.day = Day::of_month(number),
                Field::Major => dated.counters[0] = number,
                Field::Minor => dated.counters[1] = number,
                Field::Micro => dated.counters[2] = number,
            }
        }
        if rest.starts_with(|c: char| c.is_ascii_digit()) {
            return None;
        }
        let modifier = split_text(rest).0.trim_matches(SEPARATORS);
        if self.has_modifier && !modifier.is_empty() {
            dated.stage = Stage::Modified(modifier);
        }
        Dated { rest: Runs(rest), ..dated }.plausible()
    }
}
