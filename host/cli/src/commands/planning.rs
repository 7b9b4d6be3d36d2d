//! What `plan` and `apply` share: their flags, making a plan, and reporting it.

use std::time::Instant;

use anyhow::Result;
use clap::{Args, ValueEnum};
use tagwright::present::markdown;
use tagwright::{Failure, Options, Plan, Status};
use tagwright_charts::Secrets;
use tagwright_git::{Checkouts, Delivered, PlanRequest, Remotes};

use super::Exit;
use crate::flags::Shared;
use crate::identity::Identities;
use crate::inputs::{self, InputFlags, Inputs};
use crate::output::terminal::{PLAIN, Page, Stream};
use crate::output::{self, Sources, Tense};
use crate::providers::{Providers, PushJournal, checkouts, stored};
use crate::remote::RemoteInputs;
use crate::write::Change;

#[derive(Args)]
pub(super) struct Planning {
    #[command(flatten)]
    inputs: InputFlags,
    /// Update every image and chart whose version the files set, and not only those with a rule
    #[arg(long)]
    all: bool,
    /// How to print the plan
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
    /// Show the layers that set each image's value, and which one wins
    #[arg(long)]
    explain: bool,
    /// With -o json, give each patch as a JSON merge patch too
    #[arg(long)]
    merge_patches: bool,
    /// Exit with 3 if there are changes
    #[arg(long)]
    exit_code: bool,
    #[command(flatten)]
    pub(super) shared: Shared,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    Text,
    Json,
    Diff,
    Markdown,
}

pub(super) fn changes(plan: &Plan) -> impl Iterator<Item = Change<'_>> {
    plan.files().iter().map(|file| Change { name: &file.name, old: file.before.as_deref(), new: &file.after })
}

/// Why a gate no longer admits one of a plan's updates, if that is so.
pub(super) fn lapse(plan: &Plan) -> Option<Failure> {
    plan.updates.iter().find_map(|update| update.recheck(None).err())
}

/// A result, with what it was made from.
type Decided<T> = (T, Inputs, Providers);

impl Planning {
    /// Plans with the checkouts at hand.
    pub(super) fn with_checkouts(&self, tense: Tense, secrets: Secrets) -> Result<Decided<Plan>> {
        let mut inputs = inputs::read(&self.inputs)?;
        let checkouts = checkouts(&self.shared, inputs.files())?;
        let parsed = stored(&checkouts, self.identities().assign(inputs.take_parsed()));
        let providers = self.providers(tense, checkouts, secrets)?;
        let (engine, mut options) = (self.shared.engine()?, self.options(&inputs));
        let plan = providers.serve(|provider| {
            let (provider, began) = ((&inputs.folders, provider), Instant::now());
            let plan = engine.plan(parsed.clone(), &options, &provider);
            if matches!(tense, Tense::Planned) || lapse(&plan).is_none() {
                return plan;
            }
            // A window has closed while the plan was made. The updates that it does not concern still go ahead.
            options.now = options.now.checked_add(began.elapsed()).unwrap_or(options.now);
            let mut plan = engine.plan(parsed, &options, &provider);
            lapse(&plan).inspect(|why| plan.withdraw(Status::Held, why));
            plan
        });
        Ok((plan, inputs, providers))
    }

    /// Plans on fetched repositories, as often as their branches move, and pushes if the run writes.
    pub(super) fn with_remotes(
        &self,
        tense: Tense,
        secrets: Secrets,
        remotes: &Remotes,
    ) -> Result<Decided<Delivered>> {
        let mut inputs = inputs::read(&self.inputs)?;
        let providers = self.providers(tense, Checkouts::default(), secrets)?;
        let engine = self.shared.engine()?;
        let checkouts = checkouts(&self.shared, inputs.files())?;
        let parsed = stored(&checkouts, inputs.take_parsed());
        let mut current = RemoteInputs::new(parsed, inputs.config.clone(), self.identities());
        let result = providers.serve(|provider| {
            let is_preview = matches!(tense, Tense::Planned);
            let journal = if is_preview { PushJournal(Ok(None)) } else { providers.journal() };
            let mut delivery = remotes.delivery(&self.options(&inputs)).journal(&journal).preview(is_preview);
            while let Some(PlanRequest { snapshot, options, .. }) = delivery.advance() {
                let provider = (&inputs.folders, (&snapshot, provider));
                let plan = |inputs, options: &Options| engine.plan(inputs, options, &provider);
                delivery.take_plan(current.plan(&snapshot, &options, plan));
            }
            delivery.finish()
        });
        Ok((result?, inputs, providers))
    }

    fn providers(&self, tense: Tense, checkouts: Checkouts, secrets: Secrets) -> Result<Providers> {
        let providers = Providers::new(&self.shared.registry, checkouts)?.rendering(&self.shared, secrets);
        Ok(if matches!(tense, Tense::Applied) { providers.writing() } else { providers })
    }

    fn identities(&self) -> Identities {
        Identities::new(self.shared.registry.state_folder())
    }

    fn options(&self, inputs: &Inputs) -> Options {
        let mut options = inputs.configure(self.shared.options(self.explain));
        options.all = self.all;
        options.links = self.output == Format::Markdown;
        options.merge_patches = self.merge_patches;
        options
    }

    pub(super) fn report(
        &self,
        plan: &Plan,
        delivered: Option<&Delivered>,
        inputs: &Inputs,
        tense: Tense,
        stream: Stream,
    ) -> Result<Exit> {
        let (mut page, mut aside) = (Page::new(stream), Page::new(Stream::Err));
        match self.output {
            Format::Json => _ = page.json(&output::PlanWithReceipts::new(plan, delivered))?,
            Format::Diff => changes(plan).for_each(|change| output::diff(&mut page, &change)),
            Format::Markdown => {
                _ = page.content(PLAIN, &markdown::plan(plan, matches!(tense, Tense::Applied)))
            }
            Format::Text => output::updates(&mut page, &plan.updates),
        }
        if matches!(self.output, Format::Json | Format::Markdown) {
            output::passed_over(&mut aside, inputs);
        }
        if self.output == Format::Markdown {
            delivered.into_iter().for_each(|delivered| output::deliveries(&mut aside, delivered));
        }
        if matches!(self.output, Format::Text | Format::Diff) {
            let page = if self.output == Format::Text { &mut page } else { &mut aside };
            if self.explain {
                output::trail(page, &plan.updates, &inputs.passed_over);
            }
            let originals = changes(plan).filter_map(|change| Some((change.name, change.old?)));
            output::diagnostics(
                page,
                &plan.diagnostics,
                &mut Sources::new(inputs.sources().chain(originals)),
            );
            if self.output == Format::Text || plan.files().is_empty() {
                output::plan_summary(page, plan, inputs, tense, self.all);
            }
            delivered.into_iter().for_each(|delivered| output::deliveries(page, delivered));
        }
        page.print()?;
        aside.print()?;
        Ok(Exit::of(plan.has_errors(), self.exit_code && !plan.files().is_empty()))
    }
}
