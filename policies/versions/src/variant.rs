//! The highest tag of the current one's family.

use std::cmp::Ordering;

use tagwright_guest::Stop;
use tagwright_guest::strategy::{Current, Query, Ranker, Ranking, Standing, Tag};
use tagwright_ordering::{STAMP, is_stamp};

use crate::family::{Family, Numbers};
use crate::filter::{Filter, Rejection};
use crate::parts::{Kind, count, first_three, original_of};

/// The strategy.
pub fn rank(query: &Query) -> Result<Ranking, Stop> {
    Ok(within(query, &Filter::without_options(query)?))
}

/// The same for the versions that a filter admits.
pub(crate) fn within(query: &Query, filter: &Filter) -> Ranking {
    let current = query.current().and_then(Current::key).unwrap_or_default();
    let own = like(query, filter, current, Ordering::Equal);
    // A respin is an exception, after which the publisher goes back to plain versions.
    let original = if !goes_up(&own) { original_of(current) } else { None };
    original.map(|tag| like(query, filter, &tag, Ordering::Greater)).filter(goes_up).unwrap_or(own)
}

pub(crate) fn goes_up(ranking: &Ranking) -> bool {
    ranking.candidates().first().is_some_and(|best| best.standing == Standing::Above)
}

/// Ranks the family of `model`. `offset` is how the current tag compares with that.
pub(crate) fn like(query: &Query, filter: &Filter, model: &str, offset: Ordering) -> Ranking {
    let family = Family::of(model, query.tags().map(Tag::key));
    let Some((own_version, own)) = family.read(model) else { return no_order(query, &family) };
    let dots = |version: &str| version.matches('.').count();
    let is_as_long = |tag: Tag| family.read(tag.key()).is_some_and(|it| dots(it.0) == dots(own_version));
    let mut ranker = Ranker::new(query, Some((own.clone(), offset))).prefer(is_as_long);
    let mut members: Vec<(Numbers, Tag)> = Vec::new();
    for tag in query.tags() {
        let Some((version, numbers)) = family.read(tag.key()) else {
            ranker.reject(tag, format_args!("is not shaped like {family}"));
            continue;
        };
        match filter.check_range(first_three(version)) {
            Err(why) => ranker.reject(tag, why),
            Ok(()) if filter.parts.is_some_and(|parts| parts != count(version)) => {
                ranker.reject(tag, Rejection::OtherParts)
            }
            Ok(()) if is_stamp(tag.key(), Some(model)) => ranker.reject(tag, STAMP),
            Ok(()) if family.includes(Kind::Hash) => members.push((numbers, tag)),
            Ok(()) => ranker.offer(tag, (numbers, Ordering::Equal)),
        }
    }
    // Tags that differ only in their hashes are tied, unless the current tag is as good and stays.
    members.sort_by_cached_key(|(numbers, tag)| (numbers.clone(), is_as_long(*tag), tag.name()));
    for equals in members.chunk_by(|a, b| a.0 == b.0) {
        for (position, (numbers, tag)) in equals.iter().enumerate() {
            let key = (numbers.clone(), Ordering::Equal);
            if position > 0 && *numbers != own {
                ranker.offer_tied(*tag, key)
            } else {
                ranker.offer(*tag, key)
            }
        }
    }
    let scope = format!("shaped like {family} {}", filter.range().unwrap_or_default());
    ranker.finish().describe("highest", &scope).with_help(match family.includes(Kind::Hash) {
        true => by_build_time(query),
        false => "check the filters and the constraint, which is for the leading version alone".to_owned(),
    })
}

fn no_order(query: &Query, family: &Family) -> Ranking {
    let ranking = query.rank_by(|_| Err::<(), _>("has no current version to be shaped like"));
    match family.includes(Kind::Hash) {
        true => ranking.with_reason("commit hashes have no order").with_help(by_build_time(query)),
        false => ranking
            .with_reason("no current tag with a version to take the shape of")
            .with_help("write a first tag such as `1.2.3-alpine` by hand, or try `semver` or `digest`"),
    }
}

fn by_build_time(query: &Query) -> String {
    let strategy = query.rule().annotation("update-strategy");
    format!(
        "to order commits by their build time, set `{strategy}: newest-build`, and `allow-tags` for the branch"
    )
}
