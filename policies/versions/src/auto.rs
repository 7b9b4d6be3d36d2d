//! `semver` or `variant`, whichever suits the current tag.

use std::cmp::Ordering;

use tagwright_guest::Stop;
use tagwright_guest::strategy::{Current, Query, Ranking, Standing, Tag, TagVersion};

use crate::family::Family;
use crate::filter::Filter;
use crate::parts::{Kind, around_version, first_three, release_of};
use crate::{semver, variant};

/// The strategy.
pub fn rank(query: &Query) -> Result<Ranking, Stop> {
    let Some(current) = query.current().and_then(Current::key) else { return semver::rank(query) };
    let filter = Filter::new(query)?;
    let ranking = if suits_semver(query, current, &filter) {
        semver::rank(query)?
    } else if filter.asks_for_prereleases() {
        semver::rank(query).unwrap_or_else(|_| family(query, &filter, current))
    } else {
        family(query, &filter, current)
    };
    // Only a version of another line can be a stray. Within its own, a late patch is what it seems.
    let own = minor_line(current);
    Ok(ranking.with_age_check(|it| it.standing == Standing::Above && minor_line(&it.key) != own))
}

fn suits_semver(query: &Query, current: &str, filter: &Filter) -> bool {
    let is_plain = |tag: &str| TagVersion::parse(tag).is_some_and(|it| it.prerelease().is_empty());
    let family = Family::of(current, query.tags().map(Tag::key));
    let has = |kind| family.includes(kind);
    match has(Kind::Version) {
        true => is_plain(release_of(current).as_deref().unwrap_or(current)),
        // A commit may be later than every release. Only a range says that releases are wanted.
        false => !has(Kind::Hash) || filter.range().is_some(),
    }
}

/// As under `semver`, a prerelease such as `3.13.0rc1-slim` moves to a release once there is one.
fn family(query: &Query, filter: &Filter, current: &str) -> Ranking {
    let released = release_of(current).map(|tag| variant::like(query, filter, &tag, Ordering::Less));
    released.filter(variant::goes_up).unwrap_or_else(|| variant::within(query, filter))
}

fn minor_line(tag: &str) -> Option<(u64, u64)> {
    let version = first_three(around_version(tag)?.1)?;
    Some((version.major(), version.minor()))
}
