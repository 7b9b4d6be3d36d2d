//! Finding each job's policies and places.

use tagwright_facts::Need;
use tagwright_syntax::Code;
use tagwright_syntax::settings::Key;

use super::gating::Gating;
use super::job::Job;
use super::{Staged, wait_for};
use crate::catalog::ANY_KIND;
use crate::context::Context;
use crate::documents::{Library, TEXT_KIND, View};
use crate::gates::Gates;
use crate::problem::{Halt, Problem, Stop};
use crate::sandbox::{Kind, Writers};
use crate::{choose, workers};

/// How many jobs go ahead of a large run's others.
const SAMPLE: usize = 16;

pub(super) fn all(context: &Context, view: &View, gating: &Gating, jobs: &mut [Job]) -> Staged {
    // Try a sample first. Many sources share a few charts, so once the sample's renders are answered, the
    // other jobs know which charts are out of reach and need not abandon a call to ask.
    if jobs.len() >= 4 * SAMPLE && jobs.iter().all(|job| !job.is_located && !job.has_waited()) {
        let step = jobs.len() / SAMPLE;
        let needs = each(context, view, gating, jobs.iter_mut().step_by(step)).err().unwrap_or_default();
        if needs.iter().any(|need| matches!(need, Need::Render(_))) {
            return Err(needs);
        }
    }
    each(context, view, gating, jobs.iter_mut())
}

fn each<'a>(
    context: &Context,
    view: &View,
    gating: &Gating,
    jobs: impl Iterator<Item = &'a mut Job>,
) -> Staged {
    wait_for(workers::map(jobs.filter(|job| !job.is_located), |job| {
        let needs =
            locate(context, view, gating, job).err().map(|halt| job.halt(context, halt)).unwrap_or_default();
        job.is_located = needs.is_empty();
        needs
    }))
}

fn locate(context: &Context, view: &View, gating: &Gating, job: &mut Job) -> Result<(), Halt> {
    // A chart that was not found has no place, and no image goes by its name.
    if job.origin.subject.stop.is_some() || job.listed.is_none() && job.rule.is_on(Key::IsListed) {
        return Ok(());
    }
    if let Some(Err(stop)) = view.library.tenant(job.origin.input).map(|tenant| job.rule.bind(tenant)) {
        job.end(stop);
    }
    let catalog = &context.catalog;
    match catalog.strategy_for(&mut job.rule) {
        Ok(strategy) => job.strategy = Some(strategy),
        Err(stop) => job.end(stop),
    }
    if job.stop.is_none() && (Gates::exist_for(&job.rule) || !job.keepers.is_empty()) {
        match gating.gates_of(context, &view.library, job) {
            Ok(gates) => job.gates = gates,
            Err(stop) => job.end(stop),
        }
    }
    let (subject, writers) = (&job.origin.subject, writers(context, &view.library, job)?);
    let (writer, located) = writers.ask(|writer| match &job.listed {
        Some(listed) => listed.places(context, view, subject),
        None => writer.locate(context, view, job.target(subject)),
    })?;
    job.writer = Some(writer.clone());
    let mut located = located?;
    if job.stop.is_none() {
        job.findings.extend(choose::idle_settings(&job.rule, &job.policies().collect::<Vec<_>>()));
        job.findings.append(&mut located.findings);
    }
    if located.value.is_empty() {
        let message = format!(
            "the writer {} finds no use of {} in {}",
            writer.id.name, job.rule.image.name, job.origin.id
        );
        let help =
            format!("check the image's name, or say where it is with `{}`", job.rule.annotation("path"));
        return Err(Problem::new(Code::ImageNotFound, message).help(help).refused().into());
    }
    job.located = Some(located);
    Ok(())
}

fn writers(context: &Context, library: &Library, job: &Job) -> Result<Writers, Stop> {
    let (catalog, rule) = (&context.catalog, &job.rule);
    let only = |writer| Writers::from_iter([writer]);
    match rule.get(Key::Writer) {
        _ if let Some(listed) = &job.listed => Ok(only(listed.writer())),
        Some(name) => catalog.named(rule.tenant.as_deref(), Kind::Writer, name, "writer").map(only),
        None if rule.get(Key::Holds).is_some() => catalog.writers_for(TEXT_KIND),
        None if rule.get(Key::Path).is_some() || !rule.marks.is_empty() => catalog.writers_for(ANY_KIND),
        None => job.origin.writers(context, library),
    }
}
