//! Takes the highest of tags such as `build-41`.

use tagwright_guest::Stop;
use tagwright_guest::strategy::{Query, Ranking};

fn rank(query: &Query) -> Result<Ranking, Stop> {
    let prefix = query.rule().get("option.prefix").unwrap_or("build-");
    // The greatest key wins. An error says why a tag is no candidate.
    Ok(query.rank_by(|tag| {
        let number = tag.key().strip_prefix(prefix).ok_or("has another prefix")?;
        number.parse::<u64>().map_err(|_| "has no build number")
    }))
}

tagwright_guest::strategy!(
    rank,
    name = "__NAME__",
    summary = "The highest build",
    option = "prefix",
    // Remove this once `rank` calls `query.constraint()`.
    constraint = "unread",
);
