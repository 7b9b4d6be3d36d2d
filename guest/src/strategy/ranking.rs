//! What a strategy answers.

/// Tags that may be chosen, best first. Make one with [`Query::rank_by`](super::Query::rank_by) or a
/// [`Ranker`](super::Ranker).
#[derive(Clone, Debug)]
pub struct Ranking {
    pub(super) candidates: Vec<Candidate>,
    total: usize,
    pub(super) rejected: Vec<(u32, String)>,
    pub(super) reason: String,
    pub(super) help: Option<String>,
    pub(super) pin_digest: bool,
}

/// A tag that may be chosen.
#[derive(Clone, Debug)]
pub struct Candidate {
    pub(super) index: u32,
    /// The whole tag.
    pub tag: String,
    /// What it was ordered by: the part that the rule's `extract` picks, or else the tag.
    pub key: String,
    /// How it compares with the current tag.
    pub standing: Standing,
    /// Whether nothing tells it from the next image.
    pub tied: bool,
    /// See [`Ranking::with_age_check`].
    pub checks_age: bool,
}

/// How a tag compares with the current one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// Better.
    Above,
    /// As good. The current tag stays, if it is allowed.
    Level,
    /// Worse: taking it is a downgrade.
    Below,
    /// There is no current tag, or it has no rank. This blocks nothing.
    Unknown,
}

impl Ranking {
    pub(super) fn new(candidates: Vec<Candidate>, total: usize, rejected: Vec<(u32, String)>) -> Self {
        Self { candidates, total, rejected, reason: String::new(), help: None, pin_digest: false }
            .describe("best", "")
    }

    /// Words the reason: `describe("highest", "within 1.x")` is "highest of 3 tags within 1.x".
    #[must_use]
    pub fn describe(self, best: &str, scope: &str) -> Self {
        let reason = match self.total {
            0 => format!("no eligible tag {scope}"),
            1 => format!("the only eligible tag {scope}"),
            total => format!("{best} of {total} tags {scope}"),
        };
        self.with_reason(reason.trim_end())
    }

    /// Sets the whole reason, which plans show beside the choice.
    #[must_use]
    pub fn with_reason(self, reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), ..self }
    }

    /// Sets what to try if there is no candidate, or the best are tied.
    #[must_use]
    pub fn with_help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// Sets whether the host writes the tag's present digest too, even if the tag stays.
    #[must_use]
    pub fn with_pinned_digest(self, pin_digest: bool) -> Self {
        Self { pin_digest, ..self }
    }

    /// Has the host leave out, as strays, those of these candidates that were built over a year before
    /// the current image. It looks up only the ones that it is about to take.
    #[must_use]
    pub fn with_age_check(mut self, is_doubted: impl Fn(&Candidate) -> bool) -> Self {
        self.candidates.iter_mut().for_each(|candidate| candidate.checks_age = is_doubted(candidate));
        self
    }

    /// Puts the candidates of a ranking of other tags after these.
    #[must_use]
    pub fn then(mut self, rest: Self) -> Self {
        self.candidates.extend(rest.candidates);
        self.rejected.extend(rest.rejected);
        self.total += rest.total;
        self
    }

    /// The candidates, best first. Those beyond the host's limit may be missing.
    pub fn candidates(&self) -> &[Candidate] {
        &self.candidates
    }

    /// Why a tag of the query is no candidate, if reasons were asked for.
    pub fn rejection(&self, tag: super::Tag) -> Option<&str> {
        self.rejected.iter().find(|(index, _)| *index == tag.index).map(|(_, why)| why.as_str())
    }

    /// The order in a few words.
    pub fn reason(&self) -> &str {
        &self.reason
    }

    /// What to try if there is no candidate, or the best are tied.
    pub fn help(&self) -> Option<&str> {
        self.help.as_deref()
    }

    /// Whether the host writes the digest too.
    pub fn pins_digest(&self) -> bool {
        self.pin_digest
    }
}
