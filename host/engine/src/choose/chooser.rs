//! Judges the ranked candidates for one place.

use std::collections::HashMap;
use std::sync::Arc;

use tagwright_facts::Need;
use tagwright_syntax::Code;
use tagwright_syntax::settings::Key;

use super::checks::Checks;
use super::obstacle::{Obstacle, Passed, Trail};
use super::rollback::Rollback;
use super::stray;
use crate::Version;
use crate::context::Context;
use crate::gates::{Admission, Gates};
use crate::offer::Offer;
use crate::problem::{Halt, Problem, all, known};
use crate::rules::Rule;
use crate::sandbox::{Candidate, Policy, Question, Ranking, Standing, build_of, reference_of};

/// Enough for most walks, and it keeps a strategy's work at one pass over the tags.
const FIRST_LIMIT: usize = 8;
pub(super) const GONE: &str = "is gone from the registry, or is no image";

pub(crate) struct Chooser<'a> {
    pub(super) context: &'a Context,
    pub(super) rule: &'a Rule,
    pub(super) strategy: &'a Policy,
    pub(super) current: &'a Version,
    pub(super) offer: Arc<Offer>,
    pub(super) ranking: Ranking,
    pub(super) trail: Trail,
    pub(super) admission: Admission<'a>,
    checks: Checks<'a>,
    rollback: Option<Rollback>,
    /// The position of each candidate in the ranking, by its index in the offer. Set once all are ranked.
    positions: HashMap<u32, usize>,
}

pub(super) enum Verdict {
    Take(Version),
    Stay,
    Downgrade(String),
    Pass,
}

impl<'a> Chooser<'a> {
    /// Ranks the tags for a place that holds `current`, and to which `written` was last written.
    pub(crate) fn new(
        context: &'a Context,
        rule: &'a Rule,
        (strategy, gates): (&'a Policy, &'a Gates),
        current: &'a Version,
        written: Option<&Version>,
    ) -> Result<Self, Halt> {
        let admission = Admission::new(context, gates, current)?;
        let offer = if strategy.says("offer", "constraint") {
            Arc::new(Offer::new(rule.get(Key::Constraint), &rule.filter))
        } else {
            context
                .offers
                .of(rule, known(context.facts.tags(&rule.image), || Need::Tags(rule.image.clone()))?)
        };
        let question = Question { rule, offer: &offer, current, limit: FIRST_LIMIT, explain: false };
        let ranking = strategy.rank(context, question)?;
        let rollback = written
            .map(|written| Rollback::find(context, strategy, question, written))
            .transpose()?
            .flatten();
        let (checks, trail, positions) = (Checks::new(rule, strategy), Trail::default(), HashMap::new());
        Ok(Self {
            context,
            rule,
            strategy,
            current,
            offer,
            ranking,
            trail,
            admission,
            checks,
            rollback,
            positions,
        })
    }

    pub(super) fn rank(&self, limit: usize, explain: bool) -> Result<Ranking, Halt> {
        let question =
            Question { rule: self.rule, offer: &self.offer, current: self.current, limit, explain };
        self.strategy.rank(self.context, question)
    }

    pub(super) fn tag_at(&mut self, position: usize) -> Result<Option<String>, Halt> {
        Ok(self.candidate(position)?.map(|candidate| self.offer.tag(candidate.index).to_owned()))
    }

    pub(super) fn all_candidates(&mut self) -> Result<Vec<String>, Halt> {
        self.candidate(self.offer.len())?;
        self.positions =
            self.ranking.candidates.iter().enumerate().map(|(position, c)| (c.index, position)).collect();
        Ok(self
            .ranking
            .candidates
            .iter()
            .map(|candidate| self.offer.tag(candidate.index).to_owned())
            .collect())
    }

    fn candidate(&mut self, position: usize) -> Result<Option<Candidate>, Halt> {
        if position >= self.ranking.candidates.len() && !self.ranking.is_complete {
            self.ranking = self.rank((position + 1).saturating_mul(FIRST_LIMIT), false)?;
        }
        Ok(self.ranking.candidates.get(position).copied())
    }

    /// Judges one of [`all_candidates`](Self::all_candidates).
    pub(super) fn judge_tag(&mut self, tag: &str) -> Result<Verdict, Halt> {
        let position = self.offer.index_of(tag).and_then(|index| self.positions.get(&index).copied());
        position.map_or(Ok(Verdict::Pass), |position| self.judge(position))
    }

    pub(super) fn judge(&mut self, position: usize) -> Result<Verdict, Halt> {
        let Some(candidate) = self.candidate(position)? else { return Ok(Verdict::Pass) };
        let kept = self.current.tag.as_deref().filter(|current| self.rule.filter.rejects(current).is_none());
        let kept = kept.filter(|current| {
            candidate.standing == Standing::Level || *current == self.offer.tag(candidate.index)
        });
        let tag = kept.unwrap_or(self.offer.tag(candidate.index)).to_owned();
        if self.ranking.read_builds {
            // Check the digests of both tags, since either may have moved since its build was remembered.
            all([Some(&tag), self.current.tag.as_ref()].into_iter().flatten().map(|tag| self.confirm(tag)))?;
        }
        if candidate.standing == Standing::Below && !self.rule.is_on(Key::AllowDowngrade) {
            return Ok(Verdict::Downgrade(tag));
        }
        let verdict = match self.version_for(&tag, kept.is_some())? {
            Some(to) if to == *self.current => Verdict::Stay,
            // The tag is gone, but its pinned digest still runs. Keep the place as it is, and report the tag.
            None if kept.is_some() && self.current.digest.is_some() && !self.ranking.pins_digest => {
                self.trail.push(gone(&tag));
                Verdict::Stay
            }
            None => return Ok(self.pass(gone(&tag))),
            Some(to) => match self.admit(&tag, position, candidate, to)? {
                Ok(to) if to == *self.current => Verdict::Stay,
                Ok(to) => Verdict::Take(to),
                Err(passed) => return Ok(self.pass(passed)),
            },
        };
        self.refuse_tie(position)?;
        Ok(verdict)
    }

    fn pass(&mut self, passed: Passed) -> Verdict {
        self.trail.push(passed);
        Verdict::Pass
    }

    /// The version to write for a candidate, which is `to` unless a gate pins it, or else what stands in its way.
    fn admit(
        &mut self,
        tag: &str,
        position: usize,
        candidate: Candidate,
        to: Version,
    ) -> Result<Result<Version, Passed>, Halt> {
        if let Some(passed) = self.rolled_back(tag, candidate, &to) {
            return Ok(Err(passed));
        }
        let pin = match self.pass_gates(tag, position)? {
            Ok(pin) => pin,
            Err(passed) => return Ok(Err(passed)),
        };
        let to = Version { digest: pin.or(to.digest), ..to };
        Ok(self.rolled_back(tag, candidate, &to).map_or(Ok(to), Err))
    }

    fn rolled_back(&self, tag: &str, candidate: Candidate, to: &Version) -> Option<Passed> {
        let problem = self.rollback.as_ref()?.blocks(candidate, to)?;
        Some(Passed::by_host(tag, Obstacle::Wait(problem, None), 0))
    }

    /// Puts a candidate before the gates and the host's own checks. Gives the digest that a gate pins it to.
    fn pass_gates(&mut self, tag: &str, position: usize) -> Result<Result<Option<String>, Passed>, Halt> {
        if !self.admission.has_judged(tag) {
            let batch = self.batch(tag, position)?;
            self.admission.judge(batch)?;
        }
        let pin = match self.admission.answer(tag).map_err(|refusal| Passed::by_gate(tag, refusal)) {
            Ok(pin) => pin,
            Err(passed) => {
                // The tag may have been pushed again since a gate's facts about it were remembered.
                if position < FIRST_LIMIT {
                    self.confirm(tag)?;
                }
                // An image must not be held for a candidate that it would never take.
                let own =
                    if self.trail.would_hold(&passed) { self.obstacle(tag, tag, position)? } else { None };
                let lasting = own.filter(|it| !matches!(it, Obstacle::Wait(..)));
                return Ok(Err(lasting.map_or(passed, |obstacle| Passed::by_host(tag, obstacle, 0))));
            }
        };
        let reference = reference_of(&self.context.facts, &self.rule.image, tag, pin)?;
        if reference != tag && self.digest(reference)?.is_none() {
            return Ok(Err(gone(&format!("{tag}@{reference}"))));
        }
        if let Some(obstacle) = self.obstacle(tag, reference, position)? {
            return Ok(Err(Passed::by_host(tag, obstacle, self.admission.gate_count())));
        }
        if self.admission.gate_count() > 0 {
            self.confirm(tag)?;
        }
        Ok(Ok(pin.map(str::to_owned)))
    }

    /// A candidate and as many of the next as were passed over, so that a long walk takes few calls.
    fn batch(&mut self, tag: &str, position: usize) -> Result<Vec<Version>, Halt> {
        self.candidate(position + self.trail.passed.len())?;
        let is_open = |next: &&str| {
            *next != tag && Some(*next) != self.current.tag.as_deref() && !self.admission.has_judged(next)
        };
        let tags = [tag].into_iter().chain(self.ahead(position).filter(is_open));
        Ok(tags.map(|tag| Version { tag: Some(tag.to_owned()), digest: None }).collect())
    }

    /// The tags that follow a position and could be taken, as many as were passed over.
    fn ahead(&self, position: usize) -> impl Iterator<Item = &str> {
        let may_be_taken =
            |next: &&Candidate| next.standing != Standing::Below || self.rule.is_on(Key::AllowDowngrade);
        let ahead = self.ranking.candidates.iter().skip(position + 1).take(self.trail.passed.len());
        ahead.take_while(may_be_taken).map(|next| self.offer.tag(next.index))
    }

    /// A tag with the digest that goes with it. None: it needs one, and is gone.
    fn version_for(&self, tag: &str, is_current: bool) -> Result<Option<Version>, Halt> {
        let follows_digest = self.ranking.pins_digest || self.rule.is_on(Key::PinDigest);
        // A pin exists to hold a tag still, so it moves under its tag only on request.
        let stays = if self.current.digest.is_some() { is_current } else { !self.rule.pins_once };
        if !follows_digest && stays {
            return Ok(Some(Version { tag: Some(tag.to_owned()), digest: self.current.digest.clone() }));
        }
        Ok(self.digest(tag)?.map(|digest| Version { tag: Some(tag.to_owned()), digest: Some(digest) }))
    }

    fn digest(&self, tag: &str) -> Result<Option<String>, Halt> {
        if !tagwright_syntax::chart::is_version(tag) && !tagwright_syntax::is_digest(tag) {
            return Ok(None);
        }
        let image = &self.rule.image;
        let digest =
            known(self.context.facts.digest(image, tag), || Need::Digest(image.clone(), tag.to_owned()))?;
        if digest.as_deref().is_some_and(|digest| !tagwright_syntax::is_digest(digest)) {
            let problem = Problem::new(
                Code::InvalidDigest,
                format!("the digest given for {}:{tag} is malformed", image.name),
            );
            return Err(problem.help("a digest is `sha256:` and 64 hexadecimal digits").failed().into());
        }
        Ok(digest.clone())
    }

    /// Asks for a tag's digest if its build is known, so that a stale build is noticed and replaced.
    fn confirm(&self, tag: &str) -> Result<(), Halt> {
        let (facts, image) = (&self.context.facts, &self.rule.image);
        match facts.build(image, tag) {
            Some(Ok(Some(build))) if !build.digest.is_empty() => {
                known(facts.digest(image, tag), || Need::Digest(image.clone(), tag.to_owned())).map(drop)
            }
            _ => Ok(()),
        }
    }

    /// What the host's own checks have against a tag, whose image the facts know by `reference`.
    fn obstacle(&self, tag: &str, reference: &str, position: usize) -> Result<Option<Obstacle>, Halt> {
        let may_stray = self.offer.index_of(tag).is_some_and(|it| self.ranking.age_checked.contains(&it));
        if let Some(current) = self.current.tag.as_ref()
            && may_stray
        {
            let stray = stray::reason(self.context, self.rule, tag, current);
            if let Some(reason) = stray.map_err(|halt| self.ask_ahead(halt, position))? {
                // It may have been pushed again since its build was remembered.
                self.confirm(tag)?;
                return Ok(Some(Obstacle::Stray(reason)));
            }
        }
        if !self.checks.exist() {
            return Ok(None);
        }
        let build = build_of(&self.context.facts, &self.rule.image, reference)
            .map_err(|halt| self.ask_ahead(halt, position))?;
        let Some(build) = build else { return Ok(Some(Obstacle::Unfit(GONE.to_owned()))) };
        let obstacle = self.checks.obstacle(tag, build, self.context.options.now);
        // A tag near the top may have been pushed again with the platform that it lacked.
        if obstacle.is_none() || position < FIRST_LIMIT {
            self.confirm(tag)?;
        }
        Ok(obstacle)
    }

    /// Asks for as many more builds as were passed over, so that a long walk takes few rounds.
    fn ask_ahead(&self, halt: Halt, position: usize) -> Halt {
        let Halt::Needs(mut needs) = halt else { return halt };
        let builds = self.ahead(position).map(|tag| Need::Build(self.rule.image.clone(), tag.to_owned()));
        needs.extend(builds.filter(|need| !self.context.facts.answers(need)));
        Halt::Needs(needs)
    }

    /// Fails if the candidate is tied with another that could be taken too.
    fn refuse_tie(&mut self, position: usize) -> Result<(), Halt> {
        for other in position + 1.. {
            let is_tied = self.candidate(other - 1)?.is_some_and(|candidate| candidate.tied);
            let Some(rival) = (if is_tied { self.tag_at(other)? } else { None }) else { break };
            let tag = self.tag_at(position)?.unwrap_or_default();
            if !self.are_known_twins(&tag, &rival) && self.pass_gates(&rival, other)?.is_ok() {
                let message =
                    format!("{} cannot tell which of {tag} and {rival} is newer", self.strategy.id.name);
                let help =
                    self.ranking.help.as_deref().unwrap_or("narrow `allow-tags`, or use another strategy");
                return Err(Problem::new(Code::AmbiguousOrder, message)
                    .help(help)
                    .setting("update-strategy")
                    .refused()
                    .into());
            }
        }
        Ok(())
    }

    fn are_known_twins(&self, tag: &str, other: &str) -> bool {
        let digest = |tag| match self.context.facts.build(&self.rule.image, tag) {
            Some(Ok(Some(build))) if !build.digest.is_empty() => Some(&build.digest),
            _ => None,
        };
        digest(tag).is_some() && digest(tag) == digest(other)
    }
}

fn gone(tag: &str) -> Passed {
    Passed::by_host(tag, Obstacle::Unfit(GONE.to_owned()), 0)
}
