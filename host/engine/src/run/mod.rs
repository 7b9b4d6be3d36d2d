//! One run, stage by stage: discover, locate, decide, commit, prove, report.
//!
//! A stage that lacks answers returns its needs and is entered again. Whatever was finished stays
//! finished, so each round repeats only the calls that were waiting. If the caller postpones an answer, the
//! part that depends on it is set aside ([`pending`]), and the rest finishes without it.

mod admit;
mod aliases;
mod attempt;
mod automated;
mod bystanders;
mod commit;
mod conflicts;
mod decide;
mod deployed;
mod discover;
mod expand;
mod expansions;
mod finder;
mod gating;
mod history;
mod inventory;
mod job;
mod keepers;
mod links;
mod locate;
mod parents;
mod patches;
mod pending;
mod probe;
mod proof;
mod report;
mod siblings;
mod steps;
mod strays;
mod templates;
mod unused;
mod writes;

use std::sync::Arc;

use tagwright_facts::{Facts, Need, Provider};
use tagwright_syntax::Code;

use self::automated::Reading;
use self::commit::Commit;
use self::deployed::Deployed;
use self::discover::Discovery;
use self::inventory::Rows;
use self::job::Job;

pub(crate) use self::report::diagnostic;
use self::templates::{Literal, Template};
use crate::context::Context;
use crate::documents::{Library, View};
use crate::problem::Finding;
use crate::sandbox::Memo;
use crate::{Engine, Input, Inventory, Options, Plan, Severity, workers};

const CHOICES_BYTES: usize = 16 << 20;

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
    /// Set until the files of an automation are among the inputs.
    reading: Option<Reading>,
    /// Whether they could not be, since an answer is pending.
    is_unread: bool,
    /// The documents as they were read.
    original: View,
    strays: Vec<Finding>,
    templates: Vec<Template>,
    /// Empty unless the run discovers.
    literals: Vec<Literal>,
    /// Whether what is discovered has become jobs or rows.
    has_discovered: bool,
    rows: Rows,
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
    List,
    Outdated,
}

/// The end of a stage, or what it waits for.
type Staged<T = ()> = Result<T, Vec<Need>>;

fn wait_for(needs: impl IntoIterator<Item = Vec<Need>>) -> Staged {
    let needs: Vec<_> = needs.into_iter().flatten().collect();
    if needs.is_empty() { Ok(()) } else { Err(needs) }
}

/// The inputs as a library, with what is astray in them.
fn load(context: &Context, inputs: Vec<Input>, discovers: bool) -> (Vec<Finding>, Arc<Library>) {
    crate::input::parse_targeted_definitions(&inputs);
    let strays = strays::in_all(&inputs);
    let library = Library::new(inputs, discovers).under(context.catalog.grants(), &context.options);
    if let Some(config) = &context.options.config {
        library.admit(config.file());
    }
    (strays, Arc::new(library))
}

impl Run {
    pub(crate) fn new(engine: &Engine, mut inputs: Vec<Input>, options: &Options, mode: Mode) -> Self {
        let is_inventory = matches!(mode, Mode::List | Mode::Outdated);
        let discovers = is_inventory || options.all || options.config.is_some();
        let mut literals = if discovers { templates::literals(&inputs) } else { Vec::new() };
        let templates = templates::take(&mut inputs);
        let reading = options.automation.is_some().then(|| Reading::new(inputs.clone()));
        // Only a plan is delivered, so nothing else could skip a review.
        let pull_requests = options.pull_requests || mode != Mode::Plan;
        let mut context = Context::new(engine, &Options { pull_requests, ..options.clone() });
        context.choices = Some(Memo::new(CHOICES_BYTES));
        let (strays, library) = workers::on_large_stack(|| load(&context, inputs, discovers));
        literals.retain(|it| !library.is_vendored(&it.file));
        let discovery = Discovery::new(&library, templates::make_applications(&templates));
        let (original, deployed) = (View::new(&library), Deployed::new(is_inventory));
        Self {
            context,
            mode,
            reading,
            is_unread: false,
            original,
            strays,
            templates,
            literals,
            has_discovered: false,
            rows: Rows::default(),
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

    /// Runs to the end in a mode that lists.
    pub(crate) fn inventory(mut self, provider: &dyn Provider) -> Inventory {
        loop {
            self.context.settle();
            match workers::on_large_stack(|| self.rows()) {
                Ok(inventory) => return inventory,
                Err(needs) => provider.fetch(&self.context.ask(needs), self.facts()),
            }
        }
    }

    fn rows(&mut self) -> Staged<Inventory> {
        let Self {
            context, mode, original, literals, has_discovered, rows, deployed, discovery, jobs, ..
        } = self;
        deployed.patch(context, original)?;
        jobs.extend(admit::all(&context.options, &original.library, discovery.advance(context, original)?));
        if !*has_discovered {
            let (found, notes) = inventory::find(context, original, &discovery.listers)?;
            *rows = Rows::of(context, &original.library, &found, &discovery.listers, jobs, literals);
            // What is amiss in a rule is for `check` to tell.
            discovery
                .findings
                .retain(|it| it.problem.code == Code::NotRead || it.severity == Severity::Error);
            discovery.findings.iter_mut().for_each(|it| it.severity = it.severity.min(Severity::Warning));
            discovery.findings.extend(notes);
            *has_discovered = true;
        }
        if *mode == Mode::Outdated {
            rows.inquire(context)?;
        }
        let mut plan = report::plan(context, &original.library, discovery.findings.iter(), &[]);
        let (dependencies, failures) = std::mem::take(rows).finish();
        plan.diagnostics.extend(failures);
        Ok(Inventory::new(dependencies, plan.diagnostics))
    }

    /// Starts over with the files of an automation among the inputs.
    fn read_automated(&mut self) -> Staged {
        self.reading.iter_mut().try_for_each(|it| it.advance(&self.context, &self.original.library))?;
        let Some(Reading { inputs, findings, is_pending, .. }) = self.reading.take() else { return Ok(()) };
        let (strays, library) = load(&self.context, inputs, self.original.library.discovers());
        (self.original, self.discovery) = (View::new(&library), Discovery::new(&library, false));
        (self.strays, self.is_unread) = ([findings, strays].concat(), is_pending);
        Ok(())
    }

    /// Adds the jobs: first those that rules ask for, and once their places are known, those for the rest.
    fn find_jobs(&mut self) -> Staged {
        let Self { context, original, has_discovered, deployed, discovery, jobs, .. } = self;
        deployed.patch(context, original)?;
        jobs.extend(admit::all(&context.options, &original.library, discovery.advance(context, original)?));
        if original.library.discovers() && !*has_discovered {
            locate::all(context, original, &discovery.gating, jobs)?;
            let (found, notes) = inventory::find(context, original, &discovery.listers)?;
            let discovered = inventory::jobs(context, &original.library, &found, &discovery.listers, jobs);
            jobs.extend(admit::all(&context.options, &original.library, discovered));
            discovery
                .findings
                .extend(notes.into_iter().filter(|it| context.options.all || it.severity > Severity::Note));
            discovery.findings.extend(context.options.config.iter().flat_map(|config| config.findings()));
            keepers::excuse(jobs, &mut discovery.findings);
            *has_discovered = true;
        }
        if !jobs.is_sorted_by_key(Job::phase) {
            jobs.sort_by_key(Job::phase);
        }
        Ok(())
    }

    fn stages(&mut self) -> Staged<Plan> {
        self.read_automated()?;
        self.find_jobs()?;
        let Self {
            is_unread,
            context,
            mode,
            original,
            strays,
            templates,
            literals,
            deployed,
            discovery,
            jobs,
            commit,
            ..
        } = self;
        loop {
            locate::all(context, original, &discovery.gating, jobs)?;
            deployed.check(context, original, jobs)?;
            if *mode == Mode::Plan {
                decide::all(context, &original.library, &discovery.gating, jobs)?;
            }
            if !proof::prepare(context, original, jobs, *mode)? {
                break;
            }
        }
        let (view, files) = if *mode == Mode::Check {
            probe::all(context, original, jobs)?;
            (original.clone(), Vec::new())
        } else {
            links::fetch(context, jobs)?;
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
        let waiting =
            waiting.map(|it| original.library.input_name(&it.location.document.file, &context.options));
        plan.pending.extend(
            waiting.map(str::to_owned).chain(context.options.automation.clone().filter(|_| *is_unread)),
        );
        plan.diagnostics.extend(templates::unread(templates, &context.facts));
        plan.diagnostics.extend(literals.iter().filter(|_| context.options.all).map(Literal::note));
        (plan.patches, plan.files) = (patches::of(&view, &context.options), files);
        plan.text_edits = patches::of_texts(&view);
        Ok(plan)
    }
}

impl std::fmt::Debug for Run {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Run").finish_non_exhaustive()
    }
}
