//! The greatest tag by bytes.

#[cfg(test)]
mod tests;

use tagwright_guest::Stop;
use tagwright_guest::strategy::{Current, Query, Ranking};
use tagwright_ordering::rank_in_order;

tagwright_guest::strategy!(
    rank,
    name = "alphabetical",
    summary = "The greatest tag by bytes",
    option = "order",
    constraint = "unread",
    platforms = "ignored",
);

fn rank(query: &Query) -> Result<Ranking, Stop> {
    // Every text has a rank, so a placeholder such as `latest` would otherwise block all updates.
    let current = query.current().filter(|current| current.is_allowed()).and_then(Current::key);
    Ok(rank_in_order(query, current, "by name", Ok)?.with_help("check `allow-tags` and `ignore-tags`"))
}
