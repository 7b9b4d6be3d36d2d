//! One run, stage by stage: discover, locate, decide, commit, prove, report.
//!
//! A stage that lacks answers returns its needs and is entered again. Whatever was finished stays
//! finished, so each round repeats only the calls that were waiting. If the caller postpones an answer, the
//! part that depends on it is set aside ([`pending`]), and the rest finishes without it.

mod admit;
mod aliases;
mod attempt;
mod bystanders;
mod commit;
mod conflicts;
mod decide;
mod deployed;
mod discover;
mod expand;
mod expansions;
mod history;
mod job;
mod locate;
mod parents;
mod patches;
mod pending;
mod probe;
mod proof;
mod report;
mod siblings;
mod strays;
mod templates;
mod unused;
mod writes;

use std::sync::Arc;

use tagwright_facts::{Facts, Need, Provider};

use self::commit::Commit;
use self::deployed::Deployed;
use self::discover::Discovery;
use self::job::Job;

pub(crate) use self::report::diagnostic;
use self::templates::Template;
use crate::context::Context;
use crate::documents::{Library, View};
use crate::problem::Finding;
use crate::sandbox::Memo;
use crate::{Engine, Input, Options, Plan, workers};

const RANKINGS_BYTES: usize = 16 << 20;

/// A plan in the making, for a caller that does its own I/O.
///
/// ```
/// # use tagwright::{Engine, Need, Options, Step};
/// # let (engine, inputs) = (Engine::builder().build()?, Vec::new());
/// let mut run = engine.start(inputs, &Options::default());
/// let plan = loop {
///     match run.advance() {
///         Step::Done(plan) => break plan,
///         Step::Needs(needs) => {
///             for need in needs {
///                 if let Need::Tags(image) = need {
///                     run.facts().set_tags(&image, Ok(vec!["1.2.0".into()]));
///                 }
///             }
///         }
///     }
/// };
/// # Ok::<(), tagwright::Error>(())
/// ```
pub struct Run {
    context: Context,
    mode: Mode,
    /// The documents as they were read.
    original: View,
    strays: Vec<Finding>,
    templates: Vec<Template>,
    deployed: Deployed,
    discovery: Discovery,
    jobs: Vec<Job>,
    commit: Commit,
}

/// How far a [`Run`] has come.
#[derive(Debug)]
pub enum Step {
    /// Answer these in [`Run::facts`], in any order or all at once, and advance again. One that is
    /// left unanswered fails the images that depend on it, unless it is [postponed](Facts::postpone).
    Needs(Vec<Need>),
    /// The run is over.
    Done(Plan),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    Plan,
    Check,
}

/// The end of a stage, or what it waits for.
type Staged<T = ()> = Result<T, Vec<Need>>;

fn wait_for(needs: impl IntoIterator<Item = Vec<Need>>) -> Staged {
    let needs: Vec<_> = needs.into_iter().flatten().collect();
    if needs.is_empty() { Ok(()) } else { Err(needs) }
}

impl Run {
    pub(crate) fn new(engine: &Engine, mut inputs: Vec<Input>, options: &Options, mode: Mode) -> Self {
        let templates = templates::take(&mut inputs);
        let (strays, library) = workers::on_large_stack(|| {
            crate::input::parse_targeted_definitions(&inputs);
            (strays::in_all(&inputs), Arc::new(Library::new(inputs).under(engine.catalog.grants(), options)))
        });
        let discovery = Discovery::new(&library, templates::make_applications(&templates));
        let mut context = Context::new(engine, options);
        context.rankings = Some(Memo::new(RANKINGS_BYTES));
        let (original, deployed) = (View::new(&library), Deployed::default());
        Self {
            context,
            mode,
            original,
            strays,
            templates,
            deployed,
            discovery,
            jobs: Vec::new(),
            commit: Commit::default(),
        }
    }

    /// Works, on every core, until it needs answers or is done. It blocks, but never on I/O.
    pub fn advance(&mut self) -> Step {
        self.context.settle();
        match workers::on_large_stack(|| self.stages()) {
            Ok(plan) => Step::Done(plan),
            Err(needs) => Step::Needs(self.context.ask(needs)),
        }
    }

    /// Where the answers go.
    pub fn facts(&mut self) -> &mut Facts {
        self.context.facts_mut()
    }

    pub(crate) fn finish(mut self, provider: &dyn Provider) -> Plan {
        loop {
            match self.advance() {
                Step::Needs(needs) => provider.fetch(&needs, self.facts()),
                Step::Done(plan) => {
                    // Freeing a large run's jobs takes a while.
                    workers::map(self.jobs, drop);
                    return plan;
                }
            }
        }
    }

    fn stages(&mut self) -> Staged<Plan> {
        let Self { context, mode, original, strays, templates, deployed, discovery, jobs, commit } = self;
        deployed.patch(context, original)?;
        jobs.extend(admit::all(&context.options, discovery.advance(context, original)?));
        loop {
            locate::all(context, original, jobs)?;
            deployed.check(context, original, jobs)?;
            if *mode == Mode::Plan {
                decide::all(context, &original.library, jobs)?;
            }
            if !proof::prepare(context, original, jobs, *mode)? {
                break;
            }
        }
        let (view, files) = if *mode == Mode::Check {
            probe::all(context, original, jobs)?;
            (original.clone(), Vec::new())
        } else {
            commit.advance(context, original, jobs, discovery)?
        };
        pending::take_back_conflicts(jobs);
        let mut plan = report::plan(
            context,
            &original.library,
            strays.iter().chain(&deployed.findings).chain(&discovery.findings),
            jobs,
        );
        let waiting =
            jobs.iter().filter(|job| job.is_pending() && !job.is_left_out).map(|job| job.origin.input);
        let waiting = waiting
            .chain(discovery.unexpanded.iter().copied())
            .filter_map(|it| original.library.resource(it));
        plan.pending.extend(waiting.map(|resource| resource.location.document.file.to_string()));
        plan.diagnostics.extend(templates::unread(templates, &context.facts));
        (plan.patches, plan.files) = (patches::of(&view, &context.options), files);
        Ok(plan)
    }
}

impl std::fmt::Debug for Run {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Run").finish_non_exhaustive()
    }
}
