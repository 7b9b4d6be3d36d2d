//! The tag with the latest date.

mod date;
mod hash;
mod layout;
#[cfg(test)]
mod tests;

use tagwright_guest::Stop;
use tagwright_guest::strategy::{Current, Query, Ranker, Ranking};

use crate::date::Dated;
use crate::hash::Ending;
use crate::layout::Layout;

tagwright_guest::strategy!(
    rank,
    name = "calver",
    summary = "The latest date, then any further numbers",
    option = "layout",
    constraint = "unread",
    platforms = "ignored",
);

fn rank(query: &Query) -> Result<Ranking, Stop> {
    let layout: Option<Layout> = query.rule().parse("option.layout").map_err(|problem| {
        problem.help(
            "join YYYY, YY, 0Y, MM, 0M, WW, 0W, DD, 0D, MAJOR, MINOR, MICRO and MODIFIER: `YYYY.0M.MICRO`",
        )
    })?;
    let date = |key| layout.as_ref().map_or_else(|| Dated::guess(key), |layout| layout.read(key));
    let read = |key| hash::read(key, date);

    // The current tag need not be a real date to be worth protecting: `2025.10.45` may count patches.
    let (current, ending) = query.current().and_then(Current::key).and_then(read).unzip();
    let ending = ending.unwrap_or(Ending::Plain);
    let mut ranker = Ranker::new(query, current);
    for tag in query.tags() {
        match read(tag.key()) {
            None => ranker.reject(tag, "does not start with a date in the expected layout"),
            Some((dated, _)) if !dated.is_real() => ranker.reject(tag, "is no real date"),
            Some((dated, its_ending))
                if !its_ending.goes_with(ending)
                    || !dated.words().eq(current.iter().flat_map(Dated::words)) =>
            {
                ranker.reject(tag, "has other words after its date than the current tag");
            }
            Some((dated, _)) => ranker.offer(tag, dated),
        }
    }
    Ok(ranker.finish().describe("latest", "by date").with_help(format!(
        "describe the tags, as in `{}: YY.0M.MICRO`, or pick the date out with `allow-tags` and `extract`",
        query.rule().annotation("option.layout")
    )))
}
