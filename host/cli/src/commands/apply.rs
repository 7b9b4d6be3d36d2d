//! `apply`.

use anyhow::{Result, anyhow, bail};
use clap::Args;
use tagwright::{Failure, Plan, Status};
use tagwright_git::Delivered;
use tagwright_syntax::Code;

use super::Exit;
use super::planning::{Planning, changes, lapse};
use crate::inputs::{Inputs, STDIN};
use crate::intents::Intents;
use crate::output::terminal::{PLAIN, Page, Stream};
use crate::output::{self, Tense};
use crate::providers::Providers;
use crate::remote::{CommitFlags, FetchFlags};
use crate::write;

pub(super) const EXAMPLES: &str = "\
Examples:
  tagwright apply apps/
  tagwright apply . --all
  tagwright apply app.yaml --repo https://git.example/ops/env.git=../env
  tagwright apply apps/ --push
  helm template shop ./chart | tagwright apply - > shop.yaml

With `-`, the manifests go to standard output, changed or not, and the report to standard error.";

#[derive(Args)]
pub(super) struct Arguments {
    /// Fetch the repositories that sources name, and push one commit to each branch that changes
    #[arg(long, conflicts_with = "repo")]
    push: bool,
    #[command(flatten)]
    common: Planning,
    #[command(flatten)]
    git: FetchFlags,
    #[command(flatten)]
    commit: CommitFlags,
}

pub(super) fn run(Arguments { push, common, git, commit }: &Arguments) -> Result<Exit> {
    let secrets = git.secrets(&common.shared.argocd_namespace)?;
    if !push {
        let (plan, inputs, providers) = common.with_checkouts(Tense::Applied, secrets.charts)?;
        edit(&plan, &inputs, &providers)?;
        return conclude(common, &plan, None, &inputs, &providers);
    }
    let remotes = commit.configure(git.remotes(secrets.git)?)?;
    let (mut delivered, inputs, providers) = common.with_remotes(Tense::Applied, secrets.charts, &remotes)?;
    lapse(&delivered.rest).inspect(|why| delivered.withdraw_rest(Status::Held, why));
    // Commits may be out already, so a file that cannot be edited fails only its own updates.
    if let Err(error) = edit(&delivered.rest, &inputs, &providers) {
        delivered.withdraw_rest(Status::Failed, &Failure::new(Code::WriteFailed, format!("{error:#}")));
    }
    let exit = conclude(common, &delivered.plan, Some(&delivered), &inputs, &providers)?;
    // A request that is still to be merged, though its update is held, must not pass unseen.
    for Failure { message, .. } in &delivered.untidy {
        output::fatal(&anyhow!("cannot close a pull request or take back its merge: {message}"));
    }
    Ok(if delivered.untidy.is_empty() { exit } else { Exit::Errors })
}

/// Writes a plan's files: all of them or none.
fn edit(plan: &Plan, inputs: &Inputs, providers: &Providers) -> Result<()> {
    let files: Vec<_> = changes(plan).filter(|change| change.name != STDIN).collect();
    if let Some(change) = files.iter().find(|change| inputs.pipes.iter().any(|pipe| pipe == change.name)) {
        bail!("cannot edit {}, which is not a regular file; give it as `-` on standard input", change.name);
    }
    let intents = Intents::new(plan, providers);
    write::sweep(inputs.files(), &intents)?;
    write::commit(&files, &intents)
}

/// Remembers and reports what has been written.
fn conclude(
    common: &Planning,
    plan: &Plan,
    delivered: Option<&Delivered>,
    inputs: &Inputs,
    providers: &Providers,
) -> Result<Exit> {
    let piped = changes(plan).find(|change| change.name == STDIN);
    // Where piped manifests end up is unknown. If they were remembered as written, the same input
    // would look like a rollback the next time.
    let pushed = delivered.map_or(&[][..], |delivered| &delivered.written);
    let remembered = providers.remember(if piped.is_none() { plan.written() } else { pushed });
    let mut stream = Stream::Out;
    if let Some(unchanged) = inputs.texts.get(STDIN) {
        Page::new(Stream::Out).content(PLAIN, piped.map_or(&**unchanged, |change| change.new)).print()?;
        stream = Stream::Err;
    }
    // The files are written, so no failure from here on may claim, by its status, that they are not.
    let reported = common.report(plan, delivered, inputs, Tense::Applied, stream);
    Ok(remembered.and(reported).unwrap_or_else(|error| {
        output::fatal(&error);
        Exit::Errors
    }))
}
