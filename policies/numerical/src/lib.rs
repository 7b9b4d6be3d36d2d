//! The greatest tag as a number.

#[cfg(test)]
mod tests;

use tagwright_guest::Stop;
use tagwright_guest::strategy::{Current, Query, Ranking};
use tagwright_ordering::{Number, rank_in_order, split_digits};

tagwright_guest::strategy!(
    rank,
    name = "numerical",
    summary = "The greatest tag as a number",
    option = "order",
    constraint = "unread",
    platforms = "ignored",
);

fn rank(query: &Query) -> Result<Ranking, Stop> {
    let current = query.current().and_then(Current::key);
    Ok(rank_in_order(query, current, "by number", |key| decimal(key).ok_or("is not a number"))?
        .with_help("if the number is only a part of the tag, pick it with `allow-tags` and `extract`"))
}

/// The whole part and the fraction, whose digits compare as text once trailing zeros are gone.
fn decimal(text: &str) -> Option<(Number<'_>, &str)> {
    let (whole, rest) = split_digits(text);
    let (fraction, rest) = rest.strip_prefix('.').map_or(("0", rest), split_digits);
    (!whole.is_empty() && !fraction.is_empty() && rest.is_empty())
        .then(|| (Number::new(whole), fraction.trim_end_matches('0')))
}
