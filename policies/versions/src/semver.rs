//! The highest version within a constraint.

use tagwright_guest::Code;
use tagwright_guest::strategy::{Current, Query, Ranker, Ranking, Standing, Tag, TagVersion};
use tagwright_guest::{Problem, Stop};

use crate::filter::{Filter, Rejection};
use crate::parts::{around_version, near_version, variant_of};
use crate::precedence::{Precedence, numbers};

/// The strategy. It holds only where the winner would change the variant.
pub fn rank(query: &Query) -> Result<Ranking, Stop> {
    let mut filter = Filter::new(query)?;
    let (mut ranking, met_stamp) = versions(query, &filter);
    if met_stamp && ranking.candidates().is_empty() && filter.current.is_none() {
        filter.admits_stamps = true;
        ranking = versions(query, &filter).0;
    }
    if let Some(variant) = living_variant(query, &filter, &ranking) {
        let other = ranking.candidates().first().filter(|winner| variant_of(&winner.key) != variant);
        if let Some(winner) = other {
            return Err(Stop::Held(would_change_variant(query, &winner.tag, &variant)));
        }
        // The host may pass over the winner, and must not come to another variant then.
        filter.variant = Some(variant);
        ranking = versions(query, &filter).0;
    }
    if filter.fallback {
        ranking = ranking.then(others(query, &filter));
    }
    let scope = filter.range().unwrap_or_else(|| "by version".to_owned());
    Ok(ranking.describe("highest", &scope).with_help(help(query, &filter)))
}

/// The ranking of the versions, and whether a long bare number was left out of it.
fn versions(query: &Query, filter: &Filter) -> (Ranking, bool) {
    let current = filter.current_key.and_then(spelling);
    let mut ranker = Ranker::new(query, filter.current).prefer(move |tag: Tag| {
        let (has_v, parts) = spelling(tag.key())?;
        Some((current.map(|current| (has_v == current.0, parts == current.1)), parts))
    });
    let mut met_stamp = false;
    for tag in query.tags() {
        match filter.judge(tag.key()) {
            Ok(version) => ranker.offer(tag, Precedence::new(version)),
            Err(Rejection::NoVersion) if filter.fallback => {}
            Err(why) => {
                met_stamp |= matches!(why, Rejection::Stamp);
                ranker.reject(tag, why);
            }
        }
    }
    (ranker.finish(), met_stamp)
}

/// The current tag's variant, if the registry has it in a later version, or in the winner's.
fn living_variant(query: &Query, filter: &Filter, ranking: &Ranking) -> Option<String> {
    let current = query.current().filter(|current| current.is_allowed() && !filter.admits_any_suffix());
    let variant = Some(variant_of(current.and_then(Current::key)?)).filter(|it| !it.is_empty())?;
    let winner = ranking.candidates().first().filter(|winner| winner.standing != Standing::Below)?;
    let winner = numbers(&TagVersion::parse(&winner.key)?);
    let is_recent = |version: TagVersion| {
        let version = numbers(&version);
        version >= winner || filter.current.is_none_or(|current| version > numbers(&current.version))
    };
    // A tag such as `iron-slim` has no later version, but its words are those of other variants.
    if filter.current_key.and_then(around_version).is_none() && filter.range().is_none() {
        let mut published = query.tags().map(Tag::key).filter(|key| around_version(key).is_some());
        let is_alike = |key: &str| {
            let mut words = variant.split('-').filter(|word| key.contains(word));
            words.any(|word| variant_of(key).split('-').any(|other| other == word))
        };
        return published.any(is_alike).then_some(variant);
    }
    let word = variant.split('-').next()?;
    let mut keys = query.tags().map(Tag::key).chain(filter.current_key).filter(|key| key.contains(word));
    keys.any(|key| near_version(key).is_some_and(is_recent) && variant_of(key) == variant).then_some(variant)
}

fn would_change_variant(query: &Query, winner: &str, variant: &str) -> Problem {
    let message = format!("the highest version, {winner}, is not of the current tag's variant, `{variant}`");
    Problem::new(Code::WouldChangeVariant, message).help(format!(
        "to stay with it, deploy a version of it and set `{}: auto`; to leave it, deploy {winner} once",
        query.rule().annotation("update-strategy")
    ))
}

/// Tags that are not versions, by name. They have no standing, so none is a downgrade.
fn others(query: &Query, filter: &Filter) -> Ranking {
    let mut ranker = Ranker::new(query, None);
    for tag in query.tags().filter(|tag| matches!(filter.judge(tag.key()), Err(Rejection::NoVersion))) {
        ranker.offer(tag, tag.key());
    }
    ranker.finish()
}

/// Whether a version has a `v`, and its number of parts.
fn spelling(text: &str) -> Option<(bool, usize)> {
    Some((text.starts_with('v'), TagVersion::parse(text)?.parts()))
}

fn help(query: &Query, filter: &Filter) -> String {
    let strategy = query.rule().annotation("update-strategy");
    let has_digits = filter.current_key.is_some_and(|key| key.contains(|c: char| c.is_ascii_digit()));
    match filter.current_key.and_then(TagVersion::parse) {
        Some(version) if version.prerelease().is_empty() => "check the constraint and the filters".to_owned(),
        Some(version) => format!(
            "`-{}` makes a prerelease; to keep such a suffix try `variant` (`{strategy}: variant`), and to \
             admit prereleases end the constraint in `-0`",
            version.prerelease()
        ),
        None if has_digits => {
            format!("to keep the shape of the current tag try `variant` (`{strategy}: variant`)")
        }
        None => {
            "check the constraint; for tags with a suffix try `variant`, and for tags that are not versions \
                 `calver`, `newest-build` or `digest`"
                .to_owned()
        }
    }
}
