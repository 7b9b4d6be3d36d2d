//! The highest tag that is shaped like the current one.

#[cfg(test)]
mod tests;

use tagwright_guest::Stop;
use tagwright_guest::strategy::{Constraint, Current, Query, Ranker, Ranking, TagVersion};
use tagwright_ordering::{Runs, STAMP, is_stamp, split_digits, split_text};

tagwright_guest::strategy!(
    rank,
    name = "variant",
    summary = "The highest tag shaped like the current one",
    platforms = "ignored",
);

fn rank(query: &Query) -> Result<Ranking, Stop> {
    let constraint = query.constraint()?;
    let constraint = Some(&constraint).filter(|constraint| constraint.to_string() != "*");
    let current = query.current().and_then(Current::key).filter(|key| !split_text(key).1.is_empty());
    let Some(current) = current else {
        return Ok(query
            .rank_by(|_| Err::<(), _>("has no current tag to be shaped like"))
            .with_reason("no current tag with digits to take the shape of")
            .with_help("write a first tag such as `1.2.3-alpine` by hand, or try `semver` or `digest`"));
    };

    let shape = texts(current).collect::<Vec<_>>();
    let pattern = shape.join("N");
    let mut ranker = Ranker::new(query, Some(Runs(current)));
    for tag in query.tags() {
        let key = tag.key();
        let within = |c: &Constraint| leading_version(key).is_some_and(|v| c.admits(&v));
        if !texts(key).eq(shape.iter().copied()) {
            ranker.reject(tag, format_args!("is not shaped like {pattern}"));
        } else if let Some(constraint) = constraint.filter(|constraint| !within(constraint)) {
            ranker.reject(tag, format_args!("is outside {constraint}"));
        } else if is_stamp(key, Some(current)) {
            ranker.reject(tag, STAMP);
        } else {
            ranker.offer(tag, Runs(key));
        }
    }
    let within = constraint.map(|constraint| format!(" within {constraint}")).unwrap_or_default();
    Ok(ranker.finish().describe("highest", &format!("shaped like {pattern}{within}")).with_help(
        "check the filters and the constraint, which is for the leading version alone: `1.x`, not `1.x-alpine`",
    ))
}

/// The texts before, between and after the runs of digits. The first and the last may be empty.
fn texts(tag: &str) -> impl Iterator<Item = &str> {
    let mut rest = Some(tag);
    std::iter::from_fn(move || {
        let (text, digits) = split_text(rest?);
        rest = (!digits.is_empty()).then(|| split_digits(digits).1);
        Some(text)
    })
}

/// The first number, with up to two more that dots join to it.
fn leading_version(tag: &str) -> Option<TagVersion<'_>> {
    let start = split_text(tag).1;
    let mut rest = split_digits(start).1;
    for _ in 0..2 {
        match rest.strip_prefix('.').map(split_digits) {
            Some((digits, after)) if !digits.is_empty() => rest = after,
            _ => break,
        }
    }
    TagVersion::parse(start.strip_suffix(rest)?)
}
