//! Why each tag lost.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::obstacle::Passed;
use super::{Choice, Chooser};
use crate::Rejected;
use crate::problem::Halt;
use crate::sandbox::Standing;

/// Every tag but the chosen one: the candidates in their order, then the rest by name.
pub(crate) fn rejections(chooser: &Chooser<'_>, choice: &Choice) -> Result<Vec<Rejected>, Halt> {
    let ranking = chooser.rank(chooser.offer.len().max(1), true)?;
    let chosen = choice.to.as_ref().ok().and_then(|to| to.tag.as_deref());
    let passed: HashMap<_, _> = chooser.trail.passed.iter().map(|it| (it.tag.as_str(), it)).collect();
    let ranked = ranking.candidates.iter().map(|candidate| {
        let tag = chooser.offer.tag(candidate.index);
        let reason = match (passed.get(tag), candidate.standing, chosen) {
            (Some(Passed { obstacle, gate: Some(gate), .. }), ..) => {
                format!("{} (gate {gate})", obstacle.reason())
            }
            (Some(passed), ..) => passed.obstacle.reason().to_owned(),
            (None, Standing::Level, Some(chosen)) if Some(chosen) != chooser.current.tag.as_deref() => {
                format!("ranks below {chosen}")
            }
            (None, Standing::Level, _) => format!("is no better than the current {}", chooser.current),
            (None, _, Some(chosen)) => format!("ranks below {chosen}"),
            (None, ..) => format!("ranks below the current {}", chooser.current),
        };
        (tag, reason)
    });

    let candidates: HashSet<_> =
        ranking.candidates.iter().map(|candidate| chooser.offer.tag(candidate.index)).collect();
    let reasons: HashMap<_, _> =
        ranking.rejected.iter().map(|(index, why)| (chooser.offer.tag(*index), why)).collect();
    let listing = chooser.context.facts.tags(&chooser.rule.image).and_then(|listing| listing.as_ref().ok());
    let listed: BTreeSet<_> = listing.into_iter().flat_map(|tags| tags.iter()).map(String::as_str).collect();
    let unranked = listed.into_iter().filter(|tag| !candidates.contains(tag)).map(|tag| {
        let reason = chooser.rule.filter.rejects(tag).or(reasons.get(tag).map(|why| why.as_str()));
        (
            tag,
            reason.map_or_else(|| format!("is no candidate for {}", chooser.strategy.id.name), str::to_owned),
        )
    });

    let others = ranked.chain(unranked).filter(|(tag, _)| Some(*tag) != chosen);
    Ok(others.map(|(tag, reason)| Rejected { tag: tag.to_owned(), reason }).collect())
}
