//! Reads a ranking as the host would for a plain rule.

use crate::Stop;
use crate::strategy::{Current, Query, Ranking, Standing};

/// What becomes of an image: `updated TAG`, `current`, or `held`, `refused` or `failed` and a code.
///
/// It looks at the best candidate alone, and knows no filters, digests, platforms or ages.
pub fn outcome(strategy: impl FnOnce(&Query) -> Result<Ranking, Stop>, query: &Query) -> String {
    let ranking = match strategy(query) {
        Ok(ranking) => ranking,
        Err(Stop::Held(problem)) => return format!("held {}", problem.code),
        Err(Stop::Refused(problem)) => return format!("refused {}", problem.code),
        Err(Stop::Failed(problem)) => return format!("failed {}", problem.code),
    };
    let Some(best) = ranking.candidates().first() else { return "held no-candidate".to_owned() };
    match best.standing {
        Standing::Below if !query.rule().is_on("allow-downgrade") => "held would-downgrade".to_owned(),
        _ if best.tied => "refused ambiguous-order".to_owned(),
        Standing::Level if query.current().is_some_and(Current::is_allowed) => "current".to_owned(),
        _ => format!("updated {}", best.tag),
    }
}
