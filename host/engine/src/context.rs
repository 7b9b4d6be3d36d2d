//! What every step of a run shares, and the exchange of needs and answers with the caller.

use std::sync::Arc;
use std::time::Instant;

use tagwright_facts::{Facts, Failure, Need};
use tagwright_syntax::Code;
use tagwright_syntax::repository::normalize_url;

use crate::catalog::Catalog;
use crate::offer::Offers;
use crate::problem::{Halt, Problem, Stop};
use crate::rendering::Renders;
use crate::sandbox::Memo;
use crate::{Engine, Options};

pub(crate) struct Context {
    pub(crate) catalog: Arc<Catalog>,
    pub(crate) options: Arc<Options>,
    pub(crate) facts: Arc<Facts>,
    pub(crate) offers: Offers,
    /// What strategies and gates answered, for an engine without a memo. One image often has the same rule and
    /// tag in many resources, and a walk starts again in each round.
    pub(crate) choices: Option<Memo>,
    pub(crate) renders: Arc<Renders>,
    /// The moment that stands for the time in the options.
    pub(crate) began: Instant,
    asked: Vec<Need>,
}

impl Context {
    pub(crate) fn new(engine: &Engine, options: &Options) -> Self {
        Self {
            catalog: Arc::clone(&engine.catalog),
            options: Arc::new(options.clone()),
            facts: Arc::default(),
            offers: Offers::default(),
            choices: None,
            renders: Arc::default(),
            began: Instant::now(),
            asked: Vec::new(),
        }
    }

    /// Calls hold the facts only while they run, so this never copies them.
    pub(crate) fn facts_mut(&mut self) -> &mut Facts {
        Arc::make_mut(&mut self.facts)
    }

    /// The needs of one round, each once.
    pub(crate) fn ask(&mut self, mut needs: Vec<Need>) -> Vec<Need> {
        needs.sort();
        needs.dedup();
        self.asked.clone_from(&needs);
        needs
    }

    /// Closes the last round: what the caller passed over is not asked for again.
    pub(crate) fn settle(&mut self) {
        let asked = std::mem::take(&mut self.asked);
        let facts = Arc::make_mut(&mut self.facts);
        for need in asked {
            if !facts.answers(&need) && !facts.is_pending(&need) {
                pass_over(&need, facts);
            }
            if let Need::Render(render) = need {
                self.renders.learn(facts, &render);
            }
        }
    }

    /// Counts one more round against a step. Err: the step ends, as it has stopped, asks too much, or
    /// needs an answer that is pending.
    pub(crate) fn wait(&self, halt: Halt, rounds: &mut u32) -> Result<Vec<Need>, Stop> {
        let limit = self.catalog.limits().rounds;
        *rounds += 1;
        match halt {
            Halt::Stop(stop) => Err(stop),
            Halt::Needs(needs) if needs.iter().any(|need| self.facts.is_pending(need)) => {
                Err(Stop::pending())
            }
            Halt::Needs(needs) if *rounds <= limit => Ok(needs),
            Halt::Needs(_) => {
                let message = format!("a policy still asked for more after {limit} rounds");
                Err(Problem::new(Code::PolicyOutput, message)
                    .help("ask for many files or tags in one call")
                    .failed())
            }
        }
    }
}

fn pass_over(need: &Need, facts: &mut Facts) {
    match need {
        Need::LastWritten(key) => facts.set_last_written(key, Ok(None)),
        Need::Resources(name) => facts.set_resources(name, Ok(Vec::new())),
        Need::Streaks(observation) => facts.set_streaks(observation, Ok(Vec::new())),
        Need::CommitTime(line) => facts.set_commit_time(line, Ok(None)),
        Need::File(path) | Need::Names(path) => {
            let message = format!("there is no checkout of {}", normalize_url(&path.url));
            facts.fail(
                need,
                Failure::lasting(Code::MissingRepository, message).help("give the run its files"),
            );
        }
        Need::Contents(_) | Need::Render(_) => {
            let failure = Failure::lasting(Code::RenderUnavailable, "the run was given no renderer");
            facts.fail(need, failure.help("give the run a renderer, and the contents of its files"));
        }
        _ => {
            let failure =
                Failure::new(Code::Unanswered, "the run was given no answer from the image's registry");
            facts.fail(need, failure.help("answer every need, or give the run a registry client"));
        }
    }
}
