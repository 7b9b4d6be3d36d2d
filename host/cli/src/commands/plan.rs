//! `plan`.

use anyhow::Result;
use clap::Args;

use super::Exit;
use super::planning::Planning;
use crate::output::Tense;
use crate::output::terminal::Stream;
use crate::remote::FetchFlags;

pub(super) const EXAMPLES: &str = "\
Examples:
  tagwright plan apps/
  tagwright plan . --all -o markdown
  tagwright plan app.yaml --repo https://git.example/ops/env.git=../env -o diff
  tagwright plan apps/ --fetch
  tagwright plan app.yaml --tags tags.yaml --explain
  kubectl get applications -A -o json | tagwright plan - -o json";

#[derive(Args)]
pub(super) struct Arguments {
    /// Fetch the repositories that sources name, and show what `apply --push` would do
    #[arg(long, conflicts_with = "repo")]
    fetch: bool,
    #[command(flatten)]
    common: Planning,
    #[command(flatten)]
    git: FetchFlags,
}

pub(super) fn run(Arguments { fetch, common, git }: &Arguments) -> Result<Exit> {
    let secrets = git.secrets(&common.shared.argocd_namespace)?;
    let (plan, inputs, _) = if *fetch {
        let remotes = git.remotes(secrets.git)?;
        let (delivered, inputs, providers) = common.with_remotes(Tense::Planned, secrets.charts, &remotes)?;
        (delivered.plan, inputs, providers)
    } else {
        common.with_checkouts(Tense::Planned, secrets.charts)?
    };
    common.report(&plan, None, &inputs, Tense::Planned, Stream::Out)
}
