//! What the built-in strategies share.

use std::cmp::{Ordering, Reverse};

use tagwright_guest::strategy::{Query, Ranker, Ranking};
use tagwright_guest::syntax::is_tag;
use tagwright_guest::{Problem, Rule};

/// The value of a setting that must be one of a few words.
pub fn choice<T: Copy>(rule: &Rule, key: &str, choices: &[(&str, T)]) -> Result<Option<T>, Problem> {
    let Some(value) = rule.get(key) else { return Ok(None) };
    let found = choices.iter().find(|(word, _)| word.eq_ignore_ascii_case(value));
    found.map(|&(_, choice)| Some(choice)).ok_or_else(|| {
        let words: Vec<_> = choices.iter().map(|(word, _)| format!("`{word}`")).collect();
        Problem::invalid_setting(key, format!("`{key}` cannot be `{value}`"))
            .help(format!("use one of {}", words.join(", ")))
    })
}

/// The `constraint` setting, for strategies in which it must name one tag.
pub fn named_tag(rule: &Rule) -> Result<&str, Problem> {
    let message = match rule.get("constraint") {
        Some(tag) if is_tag(tag) => return Ok(tag),
        Some(other) => format!("this strategy tracks one tag, and `{other}` is not a tag"),
        None => "this strategy tracks one tag, and none is named".to_owned(),
    };
    let (image, key) = (rule.image_as_written(), rule.annotation("constraint"));
    Err(Problem::invalid_setting("constraint", message)
        .help(format!("name it after the image, as in `{image}:stable`, or set `{key}: stable`")))
}

/// Ranks numbers or names in the direction of `option.order`.
pub fn rank_in_order<'a, K: Ord>(
    query: &'a Query,
    current: Option<&'a str>,
    scope: &str,
    key: impl Fn(&'a str) -> Result<K, &'static str>,
) -> Result<Ranking, Problem> {
    #[derive(PartialEq, Eq, PartialOrd, Ord)]
    enum Directed<K> {
        Greatest(K),
        Least(Reverse<K>),
    }
    let least = choice(query.rule(), "option.order", &[("asc", false), ("desc", true)])?.unwrap_or(false);
    let key =
        |text| key(text).map(|k| if least { Directed::Least(Reverse(k)) } else { Directed::Greatest(k) });
    let mut ranker = Ranker::new(query, current.and_then(|current| key(current).ok()));
    for tag in query.tags() {
        match key(tag.key()) {
            Ok(key) => ranker.offer(tag, key),
            Err(why) => ranker.reject(tag, why),
        }
    }
    Ok(ranker.finish().describe(if least { "least" } else { "greatest" }, scope))
}

/// Splits off the digits at the start of a text, which may be none.
#[inline]
pub fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

/// Splits off what comes before the first digit.
#[inline]
pub fn split_text(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(|byte| !byte.is_ascii_digit()).count())
}

/// A whole number of any size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Number<'a> {
    length: usize,
    digits: &'a str,
}

impl<'a> Number<'a> {
    /// From a run of digits.
    pub fn new(digits: &'a str) -> Self {
        let digits = digits.trim_start_matches('0');
        Self { length: digits.len(), digits }
    }
}

/// A text, ordered by its runs of digits as numbers, from the left.
#[derive(Clone, Copy, Debug)]
pub struct Runs<'a>(pub &'a str);

impl<'a> Runs<'a> {
    fn numbers(self) -> impl Iterator<Item = Number<'a>> {
        let mut rest = self.0;
        std::iter::from_fn(move || {
            let digits;
            (digits, rest) = split_digits(split_text(rest).1);
            (!digits.is_empty()).then(|| Number::new(digits))
        })
    }
}

impl Ord for Runs<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.numbers().cmp(other.numbers())
    }
}

impl PartialOrd for Runs<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Runs<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Runs<'_> {}

/// Why a [stamp](is_stamp) is no candidate.
pub const STAMP: &str = "looks like a date, a build number or a hash, and the current tag does not";

/// Whether a tag is a long bare number (`20210804`, `v917005-slim`), which would beat every real
/// version, while the current tag shows no sign that this image is numbered that way.
pub fn is_stamp(tag: &str, current: Option<&str>) -> bool {
    /// Whether a suffix follows, if the text starts with a lone number of at least this length.
    fn lone_number(text: &str, length: usize) -> Option<bool> {
        let (digits, rest) = split_digits(text.strip_prefix('v').unwrap_or(text));
        (digits.len() >= length && !rest.starts_with('.')).then_some(!rest.is_empty())
    }
    lone_number(tag, 5).is_some_and(|suffixed| {
        let current = current.and_then(|current| lone_number(current, 4));
        current.is_none_or(|current_suffixed| current_suffixed && !suffixed)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_compare_as_numbers_of_any_size() {
        let rising =
            ["x", "0", "1", "1.0", "1.9", "1-a10", "02", "99999999999999999999", "100000000000000000000"];
        assert!(rising.map(Runs).is_sorted_by(|a, b| a < b));
        assert_eq!(Runs("v01.2"), Runs("1-02"));
    }

    #[test]
    fn stamps_depend_on_the_current_tag() {
        for (tag, current, stamp) in [
            ("20210804", "3", true),
            ("v20210804", "v1.2.3", true),
            ("20210804-slim", "12-slim", true),
            ("8812345", "2024-01-05", true),
            ("8812345", "2024.1.5", true),
            ("10000", "9999", false),
            ("10000-slim", "9999-slim", false),
            ("9999", "3", false),
            ("20210804.1", "3", false),
            ("build-10000", "build-7", false),
        ] {
            assert_eq!(is_stamp(tag, Some(current)), stamp, "{tag} from {current}");
        }
    }
}
