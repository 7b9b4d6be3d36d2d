//! Judges the ranked candidates for one place.

use std::collections::HashMap;
use std::sync::Arc;

use tagwright_facts::Need;
use tagwright_syntax::Code;
use tagwright_syntax::settings::Key;

use super::gates::{Gates, Obstacle};
use super::rollback::Rollback;
use super::stray;
use crate::Version;
use crate::context::Context;
use crate::offer::Offer;
use crate::problem::{Finding, Halt, Problem, Stop, all, known};
use crate::rules::Rule;
use crate::sandbox::{Candidate, Policy, Question, Ranking, Standing, build_of};

/// Enough for most walks, and it keeps a strategy's work at one pass over the tags.
const FIRST_LIMIT: usize = 8;
const GONE: &str = "is gone from the registry, or is no image";

pub(crate) struct Chooser<'a> {
    pub(super) context: &'a Context,
    pub(super) rule: &'a Rule,
    pub(super) strategy: &'a Policy,
    pub(super) current: &'a Version,
    pub(super) offer: Arc<Offer>,
    pub(super) ranking: Ranking,
    /// Candidates that were passed over, best first.
    pub(super) passed: Vec<(String, Obstacle)>,
    gates: Gates<'a>,
    rollback: Option<Rollback>,
    /// The position of each candidate in the ranking, by its index in the offer. Set once all are ranked.
    positions: HashMap<u32, usize>,
}

/// What a place should show.
#[derive(Clone)]
pub(crate) struct Choice {
    /// The current version if it stays; a stop is always a hold.
    pub(crate) to: Result<Version, Stop>,
    pub(crate) reason: String,
    pub(crate) findings: Vec<Finding>,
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
        strategy: &'a Policy,
        current: &'a Version,
        written: Option<&Version>,
    ) -> Result<Self, Halt> {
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
        let (gates, passed, positions) = (Gates::new(rule, strategy), Vec::new(), HashMap::new());
        Ok(Self { context, rule, strategy, current, offer, ranking, passed, gates, rollback, positions })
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
                self.pass(tag, Obstacle::Unfit(GONE.to_owned()));
                Verdict::Stay
            }
            None => return Ok(self.pass(tag, Obstacle::Unfit(GONE.to_owned()))),
            Some(to) => match self.rollback.as_ref().and_then(|rollback| rollback.blocks(candidate, &to)) {
                Some(problem) => return Ok(self.pass(tag, Obstacle::Wait(problem))),
                None => match self.obstacle(&tag, position)? {
                    Some(obstacle) => return Ok(self.pass(tag, obstacle)),
                    None => Verdict::Take(to),
                },
            },
        };
        self.refuse_tie(position)?;
        Ok(verdict)
    }

    fn pass(&mut self, tag: String, obstacle: Obstacle) -> Verdict {
        self.passed.push((tag, obstacle));
        Verdict::Pass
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
        if !tagwright_syntax::chart::is_version(tag) {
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

    fn obstacle(&self, tag: &str, position: usize) -> Result<Option<Obstacle>, Halt> {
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
        if !self.gates.exist() {
            return Ok(None);
        }
        let build = build_of(&self.context.facts, &self.rule.image, tag)
            .map_err(|halt| self.ask_ahead(halt, position))?;
        let Some(build) = build else { return Ok(Some(Obstacle::Unfit(GONE.to_owned()))) };
        let obstacle = self.gates.obstacle(tag, build, self.context.options.now);
        // A tag near the top may have been pushed again with the platform that it lacked.
        if obstacle.is_none() || position < FIRST_LIMIT {
            self.confirm(tag)?;
        }
        Ok(obstacle)
    }

    /// Asks for as many more builds as were passed over, so that a long walk takes few rounds.
    fn ask_ahead(&self, halt: Halt, position: usize) -> Halt {
        let Halt::Needs(mut needs) = halt else { return halt };
        let may_be_taken =
            |next: &&Candidate| next.standing != Standing::Below || self.rule.is_on(Key::AllowDowngrade);
        let ahead = self
            .ranking
            .candidates
            .iter()
            .skip(position + 1)
            .take(self.passed.len())
            .take_while(may_be_taken);
        let builds =
            ahead.map(|next| Need::Build(self.rule.image.clone(), self.offer.tag(next.index).to_owned()));
        needs.extend(builds.filter(|need| !self.context.facts.answers(need)));
        Halt::Needs(needs)
    }

    /// Fails if the candidate is tied with another that could be taken too.
    fn refuse_tie(&mut self, position: usize) -> Result<(), Halt> {
        for other in position + 1.. {
            let is_tied = self.candidate(other - 1)?.is_some_and(|candidate| candidate.tied);
            let Some(rival) = (if is_tied { self.tag_at(other)? } else { None }) else { break };
            let tag = self.tag_at(position)?.unwrap_or_default();
            if !self.are_known_twins(&tag, &rival) && self.obstacle(&rival, other)?.is_none() {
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

    pub(super) fn conclude(&self, verdict: Verdict) -> Choice {
        let wait = self.passed.iter().find_map(|(_, obstacle)| match obstacle {
            Obstacle::Wait(problem) => Some(problem.clone()),
            Obstacle::Unfit(_) | Obstacle::Stray(_) => None,
        });
        let to = match (verdict, wait) {
            (Verdict::Take(to), _) => Ok(to),
            (_, Some(wait)) => Err(wait.held()),
            (Verdict::Stay, None) => Ok(self.current.clone()),
            (Verdict::Downgrade(best), None) => Err(self.would_downgrade(&best).held()),
            (Verdict::Pass, None) => Err(self.no_candidate().held()),
        };
        let mut reason = match self.ranking.reason.trim() {
            "" => format!("ranked first by {}", self.strategy.id.name),
            reason => reason.to_owned(),
        };
        reason.extend(self.first_passed().map(|passed| format!("; {passed}")));
        let findings = self.ranking.findings.iter().cloned().chain(self.gone()).chain(self.strays());
        Choice { to, reason, findings: findings.collect() }
    }

    fn first_passed(&self) -> Option<String> {
        self.passed.first().map(|(tag, obstacle)| match obstacle {
            Obstacle::Unfit(reason) | Obstacle::Stray(reason) => format!("{tag} {reason}"),
            Obstacle::Wait(problem) => problem.message.clone(),
        })
    }

    fn would_downgrade(&self, best: &str) -> Problem {
        let message = format!("the best tag, {best}, is lower than the current {}", self.current);
        Problem::new(Code::WouldDowngrade, message).help(format!(
            "check the constraint, the filters and the registry; to go down, set `{}: \"true\"`",
            self.rule.annotation("allow-downgrade")
        ))
    }

    fn no_candidate(&self) -> Problem {
        let (name, strategy) = (&self.rule.image.name, &self.strategy.id.name);
        let (message, help) = match (self.first_passed(), self.rule.get(Key::Group)) {
            (Some(passed), _) => {
                (format!("no tag of {name} will do: {passed}"), "check what the registry has")
            }
            (None, Some(group)) if !self.ranking.candidates.is_empty() => {
                (format!("the images of the group `{group}` share no tag"), "publish one tag for all of them")
            }
            _ if self.offer.len() == 0 => (
                format!("no tag of {name} passes the filters"),
                "check the name, `allow-tags` and `ignore-tags`",
            ),
            _ => (
                format!(
                    "{strategy} takes none of the {} tags of {name} ({})",
                    self.offer.len(),
                    self.ranking.reason
                ),
                self.ranking
                    .help
                    .as_deref()
                    .unwrap_or("`tagwright select --explain` tells why each tag lost"),
            ),
        };
        Problem::new(Code::NoCandidate, message).help(help)
    }

    fn strays(&self) -> Option<Finding> {
        let mut strays = self.passed.iter().filter(|(_, obstacle)| matches!(obstacle, Obstacle::Stray(_)));
        let (first, why) = strays.next()?;
        let (name, others) = (&self.rule.image.name, and_more(strays.count()));
        let message = format!("{name}:{first} {}; it was left out as a stray{others}", why.reason());
        let help =
            format!("if it is a real release, set `{}: semver`", self.rule.annotation("update-strategy"));
        Some(Problem::new(Code::StrayTag, message).help(help).note())
    }

    fn gone(&self) -> Option<Finding> {
        let passed = self.passed.iter().filter(|(_, obstacle)| obstacle.reason() == GONE).map(|(tag, _)| tag);
        let gone = self.ranking.gone.iter().chain(passed);
        let first = gone.clone().min()?;
        let (name, others) = (&self.rule.image.name, and_more(gone.count() - 1));
        let message = format!("{name}:{first} {GONE}; it was left out{others}");
        Some(
            Problem::new(Code::TagGone, message).help("if this stays so, list it in `ignore-tags`").warning(),
        )
    }
}

fn and_more(count: usize) -> String {
    if count > 0 { format!(", and so were {count} more") } else { String::new() }
}
