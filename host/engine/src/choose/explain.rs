//! Why each tag lost.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::{Choice, Seat};
use crate::Rejected;
use crate::problem::Halt;
use crate::sandbox::Standing;

/// Every tag but the chosen one: the candidates in their order, then the rest by name.
pub(crate) fn rejections(seat: &Seat<'_>, choice: &Choice) -> Result<Vec<Rejected>, Halt> {
    let ranking = seat.rank(seat.offer.len().max(1), true)?;
    let chosen = choice.to.as_ref().ok().and_then(|to| to.tag.as_deref());
    let passed: HashMap<_, _> =
        seat.passed.iter().map(|(tag, obstacle)| (tag.as_str(), obstacle.reason())).collect();
    let ranked = ranking.candidates.iter().map(|candidate| {
        let tag = seat.offer.tag(candidate.index);
        let reason = match (passed.get(tag), candidate.standing, chosen) {
            (Some(reason), ..) => (*reason).to_owned(),
            (None, Standing::Level, Some(chosen)) if Some(chosen) != seat.current.tag.as_deref() => {
                format!("ranks below {chosen}")
            }
            (None, Standing::Level, _) => format!("is no better than the current {}", seat.current),
            (None, _, Some(chosen)) => format!("ranks below {chosen}"),
            (None, ..) => format!("ranks below the current {}", seat.current),
        };
        (tag, reason)
    });

    let candidates: HashSet<_> =
        ranking.candidates.iter().map(|candidate| seat.offer.tag(candidate.index)).collect();
    let reasons: HashMap<_, _> =
        ranking.rejected.iter().map(|(index, why)| (seat.offer.tag(*index), why)).collect();
    let listing = seat.context.facts.tags(&seat.rule.image).and_then(|listing| listing.as_ref().ok());
    let listed: BTreeSet<_> = listing.into_iter().flat_map(|tags| tags.iter()).map(String::as_str).collect();
    let unranked = listed.into_iter().filter(|tag| !candidates.contains(tag)).map(|tag| {
        let reason = seat.rule.filter.rejects(tag).or(reasons.get(tag).map(|why| why.as_str()));
        (tag, reason.map_or_else(|| format!("is no candidate for {}", seat.strategy.id.name), str::to_owned))
    });

    let others = ranked.chain(unranked).filter(|(tag, _)| Some(*tag) != chosen);
    Ok(others.map(|(tag, reason)| Rejected { tag: tag.to_owned(), reason }).collect())
}
