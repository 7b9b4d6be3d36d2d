//! One tag, at its present digest.

#[cfg(test)]
mod tests;

use tagwright_guest::Stop;
use tagwright_guest::strategy::{Query, Ranking};
use tagwright_ordering::named_tag;

tagwright_guest::strategy!(
    rank,
    name = "digest",
    summary = "The tag that the constraint names, at its present digest",
    offer = "constraint",
);

fn rank(query: &Query) -> Result<Ranking, Stop> {
    let wanted = named_tag(query.rule())?;
    Ok(query
        .rank_by(|tag| if tag.name() == wanted { Ok(()) } else { Err("is not the tracked tag") })
        .with_reason(format!("the present digest of {wanted}"))
        .with_help(format!("check that the tag `{wanted}` exists and passes the filters"))
        .with_pinned_digest(true))
}
