//! `policy test`.

use anyhow::Result;
use clap::Args;

use super::case::Case;
use super::trial::Trial;
use super::{Exit, Folder};
use crate::flags::LimitFlags;
use crate::output::terminal::{DIM, GREEN, PLAIN, Page, RED, Stream};
use crate::output::{self, Sources};

#[derive(Args)]
pub(in crate::commands) struct Arguments {
    #[command(flatten)]
    project: Folder,
    #[command(flatten)]
    limits: LimitFlags,
    /// Show the policy's log for cases that pass, too
    #[arg(long)]
    log: bool,
}

pub(super) fn run(arguments: &Arguments) -> Result<Exit> {
    let trial = Trial::of(&arguments.project.folder, arguments.limits.limits())?;
    let (mut page, mut failed) = (Page::new(Stream::Out), 0);
    for case in &trial.cases {
        let (outcome, calls) = trial.run(case);
        let passed = outcome.faults.is_empty();
        if passed {
            page.put(GREEN, "ok      ").line(PLAIN, &case.name);
        } else {
            failed += 1;
            page.put(RED, "FAILED  ").put(PLAIN, &case.name).line(DIM, format!(" ({})", case.position));
        }
        for fault in &outcome.faults {
            page.line(PLAIN, format!("        {fault}"));
        }
        for line in calls.iter().flat_map(|call| &call.log).filter(|_| arguments.log || !passed) {
            page.put(DIM, "        log: ").hanging(PLAIN, 13, line);
        }
        if !passed {
            let manifest = case.manifest.as_deref().map(|text| (Case::MANIFEST, text));
            output::diagnostics(&mut page, &outcome.diagnostics, &mut Sources::new(manifest));
            page.gap();
        }
    }
    page.gap().line(PLAIN, format!("{} passed, {failed} failed", trial.cases.len() - failed)).print()?;
    Ok(Exit::of(failed > 0, false))
}
