//! Respecting a person who put an older image back.

use std::collections::HashSet;

use tagwright_syntax::Code;

use crate::Version;
use crate::context::Context;
use crate::offer::Offer;
use crate::problem::{Halt, Problem};
use crate::sandbox::{Candidate, Policy, Question, Standing};

/// The manifest holds less than what was last written to it, or something that has no rank.
pub(super) struct Rollback {
    written: Version,
    current: Version,
    /// The candidates above the tag that was written. None if only the digest went back.
    higher: Option<HashSet<u32>>,
}

impl Rollback {
    /// Only the strategy knows the order, so it is asked how the written tag stands.
    pub(super) fn find(
        context: &Context,
        strategy: &Policy,
        question: Question<'_>,
        written: &Version,
    ) -> Result<Option<Self>, Halt> {
        let current = question.current;
        let found = |higher| Ok(Some(Self { written: written.clone(), current: current.clone(), higher }));
        if written.tag == current.tag {
            let digest_went_back =
                written.digest.is_some() && current.digest.is_some() && written.digest != current.digest;
            return if digest_went_back { found(None) } else { Ok(None) };
        }
        let alone = &Offer::new(written.tag.as_deref(), &question.rule.filter).into();
        let standing = strategy.rank(context, Question { offer: alone, limit: 1, ..question })?.candidates;
        let went_back = |written: &Candidate| match written.standing {
            Standing::Above => true,
            // A strategy such as `follow` has no order, so any other image was put there on purpose.
            Standing::Unknown => current.is_known(),
            Standing::Level | Standing::Below => false,
        };
        if !standing.first().is_some_and(went_back) {
            return Ok(None);
        }
        let from_written =
            strategy.rank(context, Question { current: written, limit: question.offer.len(), ..question })?;
        let higher = from_written.candidates.iter().filter(|candidate| candidate.standing == Standing::Above);
        found(Some(higher.map(|candidate| candidate.index).collect()))
    }

    /// Why taking `to` would undo the rollback, if it would.
    pub(super) fn blocks(&self, candidate: Candidate, to: &Version) -> Option<Problem> {
        let has_moved = self.written.digest.is_some() && to.tag == self.written.tag && *to != self.written;
        let undoes = match (&self.higher, candidate.standing) {
            (None, _) => *to == self.written,
            (Some(higher), Standing::Above) => !higher.contains(&candidate.index),
            (Some(higher), Standing::Unknown) => !higher.contains(&candidate.index) && !has_moved,
            (Some(_), Standing::Level | Standing::Below) => false,
        };
        undoes.then(|| {
            Problem::new(Code::RolledBack, format!("{} was rolled back to {}", self.written, self.current)).help(
                "updates resume with the next newer version; to take this one again, put it in the manifest",
            )
        })
    }
}
