//! The highest version within a constraint.

mod filter;
#[cfg(test)]
mod tests;

use tagwright_guest::Stop;
use tagwright_guest::strategy::{Query, Ranker, Ranking, Tag, TagVersion};

use crate::filter::{Filter, Rejection};

tagwright_guest::strategy!(
    rank,
    name = "semver",
    summary = "The highest version within the constraint",
    option = "bump",
    option = "fallback",
    option = "min-parts",
    option = "prerelease",
    option = "strict",
    platforms = "ignored",
);

fn rank(query: &Query) -> Result<Ranking, Stop> {
    let mut filter = Filter::new(query)?;
    let (mut ranking, met_stamp) = versions(query, &filter);
    if met_stamp && ranking.candidates().is_empty() && filter.current.is_none() {
        filter.admits_stamps = true;
        ranking = versions(query, &filter).0;
    }
    if filter.fallback {
        ranking = ranking.then(others(query, &filter));
    }
    Ok(ranking.describe("highest", &filter.scope()).with_help(help(query, &filter)))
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
            Ok(version) => ranker.offer(tag, version),
            Err(Rejection::NoVersion) if filter.fallback => {}
            Err(why) => {
                met_stamp |= matches!(why, Rejection::Stamp);
                ranker.reject(tag, why);
            }
        }
    }
    (ranker.finish(), met_stamp)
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
    match filter.current {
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
