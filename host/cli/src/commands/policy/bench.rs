//! `policy bench`.

use std::num::NonZero;

use anyhow::Result;
use clap::Args;
use serde::Serialize;

use super::case::Case;
use super::trial::{Call, Trial};
use super::{Exit, Folder, Format};
use crate::flags::LimitFlags;
use crate::output::table;
use crate::output::terminal::{BOLD, PLAIN, Page, RED, Stream};

#[derive(Args)]
pub(in crate::commands) struct Arguments {
    #[command(flatten)]
    project: Folder,
    #[command(flatten)]
    limits: LimitFlags,
    /// How often to run each case
    #[arg(long, value_name = "N", default_value = "20")]
    runs: NonZero<usize>,
    /// How to print the figures
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
}

/// Limits apply to each call, so each figure is that of the case's costliest call.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Figures<'a> {
    case: &'a str,
    passed: bool,
    calls: usize,
    /// The median of the runs.
    microseconds: Use,
    fuel: Use,
    memory_bytes: Use,
}

#[derive(Serialize)]
struct Use {
    used: u64,
    limit: u64,
}

pub(super) fn run(arguments: &Arguments) -> Result<Exit> {
    let trial = Trial::of(&arguments.project.folder, arguments.limits.limits())?;
    let all: Vec<_> = trial.cases.iter().map(|case| measure(&trial, case, arguments)).collect();
    let mut page = Page::new(Stream::Out);
    if arguments.output == Format::Json {
        page.json(&all)?;
    } else {
        let heading = ["CASE", "CALLS", "TIME", "FUEL", "MEMORY"].map(|title| (BOLD, title.to_owned()));
        table(&mut page, 0, &[heading.into()].into_iter().chain(all.iter().map(row)).collect::<Vec<_>>());
        page.gap().line(PLAIN, "Each figure is that of the costliest call, with its share of the limit.");
    }
    page.print()?;
    Ok(Exit::of(all.iter().any(|figures| !figures.passed), false))
}

fn measure<'a>(trial: &Trial, case: &'a Case, Arguments { runs, limits, .. }: &Arguments) -> Figures<'a> {
    let slowest = |calls: &[Call]| calls.iter().map(|call| call.time).max().unwrap_or_default();
    let (outcome, calls) = trial.run(case);
    let passed = outcome.faults.is_empty();
    let mut times = vec![slowest(&calls)];
    // A case that fails may take the whole time limit.
    if passed {
        times.extend((1..runs.get()).map(|_| slowest(&trial.run(case).1)));
    }
    times.sort();
    let median = times.get(times.len() / 2).copied().unwrap_or_default();

    let limits = limits.limits();
    let (used, limit) =
        calls.iter().map(|call| (call.fuel, call.fuel_limit)).max().unwrap_or((0, limits.fuel));
    let memory = calls.iter().map(|call| call.memory).max().unwrap_or_default();
    Figures {
        case: &case.name,
        passed,
        calls: calls.len(),
        microseconds: Use { used: median.as_micros() as u64, limit: limits.time.as_micros() as u64 },
        fuel: Use { used, limit },
        memory_bytes: Use { used: memory as u64, limit: limits.memory as u64 },
    }
}

fn row(figures: &Figures) -> Vec<(anstyle::Style, String)> {
    let cell = |Use { used, limit }: &Use, size: f64, unit: &str| {
        (PLAIN, format!("{:.2} {unit} ({:.2}%)", *used as f64 / size, 100.0 * *used as f64 / *limit as f64))
    };
    vec![
        (PLAIN, figures.case.to_owned()),
        (PLAIN, figures.calls.to_string()),
        cell(&figures.microseconds, 1e3, "ms"),
        cell(&figures.fuel, 1e6, "million"),
        cell(&figures.memory_bytes, f64::from(1 << 20), "MiB"),
        (RED, if figures.passed { "" } else { "FAILED" }.to_owned()),
    ]
}
