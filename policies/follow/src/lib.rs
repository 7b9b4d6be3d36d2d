//! The other name of a floating tag.

#[cfg(test)]
mod tests;

use tagwright_guest::Stop;
use tagwright_guest::strategy::{Query, Ranker, Ranking, Tag, registry};
use tagwright_ordering::named_tag;

tagwright_guest::strategy!(
    rank,
    name = "follow",
    summary = "The other tag that has the digest of the one that the constraint names",
    platforms = "ignored",
);

fn rank(query: &Query) -> Result<Ranking, Stop> {
    let followed = named_tag(query.rule())?;
    let help = format!("check that `{followed}` exists, and that its other names pass the filters");
    let others: Vec<_> = query.tags().filter(|tag| tag.name() != followed).collect();
    let current =
        others.iter().find(|tag| query.current().is_some_and(|current| current.tag() == tag.name()));

    let asked = [followed].into_iter().chain(current.map(|tag| tag.name()));
    let mut digests = if others.is_empty() { Vec::new() } else { registry::digests(asked) }.into_iter();
    let Some(wanted) = digests.next().flatten() else {
        let ranking = query.rank_by(|_| Err::<(), _>("has no followed tag to be compared with"));
        return Ok(ranking
            .with_reason(format!("{followed} is missing, or no other tag passes the filters"))
            .with_help(help));
    };
    let stays = if digests.next().flatten().as_ref() == Some(&wanted) { current } else { None };

    let mut ranker = Ranker::new(query, stays.map(drop)).prefer(specificity);
    match stays {
        // Usually nothing has moved, and the other tags need no request. A group may need them.
        Some(&current) if query.rule().get("group").is_none() => {
            ranker.offer(current, ());
            for &tag in others.iter().filter(|tag| tag.name() != current.name()) {
                ranker
                    .reject(tag, format_args!("is not needed: the current tag has the digest of {followed}"));
            }
        }
        _ => {
            for (&tag, digest) in others.iter().zip(registry::digests(others.iter().map(|tag| tag.name()))) {
                if digest.as_ref() == Some(&wanted) {
                    ranker.offer(tag, ());
                } else {
                    ranker.reject(tag, format_args!("does not have the digest of {followed}"));
                }
            }
        }
    }
    let ranking = ranker.finish();
    let subject = if ranking.candidates().is_empty() { "no other tag has" } else { "has" };
    let pinned = query.current().and_then(|current| current.digest());
    Ok(ranking
        .with_reason(format!("{subject} the digest of {followed}"))
        .with_help(help)
        .with_pinned_digest(pinned.is_some_and(|pinned| pinned != wanted)))
}

/// The longest name is the least likely to move, but words such as `latest` float however long they are.
fn specificity(tag: Tag) -> (bool, usize) {
    (tag.name().contains(|c: char| c.is_ascii_digit()), tag.name().len())
}
