//! From finished jobs to updates and diagnostics.

use std::sync::Arc;

use super::job::Job;
use super::{history, links, unused};
use crate::context::Context;
use crate::documents::{Library, Location};
use crate::gates::Recheck;
use crate::parts::Share;
use crate::plan::Provenance;
use crate::problem::{Blame, Finding};
use crate::{DependencyType, Diagnostic, Layer, Place, Plan, Status, Update, Version, sandbox, workers};

pub(super) fn plan<'a>(
    context: &Context,
    library: &Library,
    of_resources: impl Iterator<Item = &'a Finding>,
    jobs: &[Job],
) -> Plan {
    let mut plan = Plan::new(context.facts.checkouts().cloned().collect());
    plan.diagnostics.extend(of_resources.map(|finding| placed(library, finding, None)));
    plan.diagnostics.extend(unused::summaries(jobs).iter().map(|finding| placed(library, finding, None)));
    // The jobs stand phase by phase, and are reported input by input.
    let mut ordered: Vec<_> = jobs.iter().collect();
    ordered.sort_by_key(|job| job.origin.input);
    let reported = ordered.into_iter().enumerate().filter(|(_, job)| !job.is_left_out);
    let report = |(rank, job)| (update(context, library, job), share(context, library, job, rank));
    for (mut update, share) in workers::map(reported, report) {
        plan.written.extend_from_slice(&share.written);
        plan.diagnostics.extend_from_slice(&share.diagnostics);
        update.provenance.share = share;
        plan.updates.push(update);
    }
    let is_reported =
        |fault: &Finding| plan.diagnostics.iter().any(|other| other.message == fault.problem.message);
    let faults: Vec<_> = context.catalog.faults().filter(|fault| !is_reported(fault)).collect();
    plan.diagnostics.extend(faults.iter().map(diagnostic));
    plan.drop_repeated_diagnostics();
    plan
}

fn share(context: &Context, library: &Library, job: &Job, rank: usize) -> Share {
    let stop = job.stop.clone().map(Finding::from);
    let of_write = job.write_findings.iter().flatten().filter(|_| stop.is_none());
    let findings = stop.iter().chain(&job.findings).chain(of_write).filter(|_| !job.is_unused());
    let build =
        |to: &Version| context.facts.build(&job.rule.image, to.tag.as_ref()?)?.as_ref().ok()?.as_ref();
    let build = job.changes().next().and_then(|(_, to)| build(to));
    Share {
        id: job.id.clone(),
        rank,
        is_unused: job.is_unused(),
        input: library.input_name(&job.origin.root.document.file, &context.options).to_owned(),
        grant: job.rule.image.grant.clone(),
        group: job.group.clone(),
        git_method: job.rule.git_method(),
        project: job.located.as_ref().and_then(|located| located.project.clone()),
        labels: build.into_iter().flat_map(|build| build.labels.clone()).collect(),
        written: job
            .changes()
            .filter_map(|(place, to)| {
                Some((history::keys(context, library, job, place).next()?, to.to_string()))
            })
            .collect(),
        resources_read: job.gates.resources_read(),
        diagnostics: findings.map(|finding| placed(library, finding, Some(job))).collect(),
        position: position(library, Some(job.rule.origin.as_ref().unwrap_or(&job.origin.root))),
    }
}

fn update(context: &Context, library: &Library, job: &Job) -> Update {
    // Of several places, the first that changes speaks for the image, or else the first that is held.
    let shown = job.wishes().position(|(place, wish)| place.version != *wish);
    let speaker = shown.or_else(|| job.choices.iter().position(|choice| choice.to.is_err())).unwrap_or(0);
    let (place, choice) = (job.places().get(speaker), job.choices.get(speaker));
    let (status, reason) = match &job.stop {
        Some(stop) => (stop.status, Some(&stop.problem.message)),
        None => (
            if shown.is_some() { Status::Updated } else { Status::Current },
            choice.map(|choice| &choice.reason),
        ),
    };
    let documents = job.edited.iter().filter(|_| status == Status::Updated);
    let documents = documents.map(|id| (id.file.clone(), id.index));
    let explained = if context.options.explain { job.places() } else { &[] }.iter();
    let listed_at = job.listed.as_ref().zip(place).and_then(|(listed, place)| listed.origin_of(place));
    let (file, line) =
        position(library, listed_at.or(place.and_then(|it| it.location.as_ref())).or(Some(&job.origin.root)));
    let is_updated = status == Status::Updated;
    let changes = || job.changes().map(|(place, to)| (place.version.clone(), to.clone())).collect();
    let recheck = || Arc::new(Recheck::new(context, &job.gates, changes()));
    Update {
        kind: DependencyType::of(job.rule.is_chart()),
        file,
        line,
        moves: if is_updated { job.moves.clone() } else { Vec::new() },
        link: links::of(context, job),
        resource: job.origin.resource().cloned(),
        alias: job.rule.alias.clone(),
        image: job.rule.image.name.clone(),
        status,
        code: job.stop.as_ref().map(|stop| stop.problem.code.clone()),
        from: place.map(|place| place.version.clone()).filter(Version::is_known),
        to: if job.stop.is_none() { choice.and_then(|choice| choice.to.clone().ok()) } else { None },
        reason: reason.cloned().unwrap_or_default(),
        policies: job.policies().map(|policy| policy.id.clone()).collect(),
        gated: choice.map(|choice| choice.gated.clone()).unwrap_or_default(),
        next_check: job.choices.iter().filter_map(|choice| choice.next_check).min(),
        places: explained.map(|place| explain(library, place)).collect(),
        rendered: job
            .rendered
            .iter()
            .filter(|_| context.options.explain && shown.is_some())
            .cloned()
            .collect(),
        provenance: Provenance {
            documents: documents.collect(),
            pointer: place.and_then(|it| Some(it.location.as_ref()?.pointer.clone())),
            has_gates: !job.gates.is_empty(),
            recheck: (is_updated && !job.gates.is_empty()).then(recheck),
            ..job.rule.provenance()
        },
    }
}

fn explain(library: &Library, place: &sandbox::Place) -> Place {
    let layers = place.layers.iter().map(|layer| {
        let (file, line) = position(library, layer.location.as_ref());
        Layer { name: layer.name.clone(), file, line, value: layer.value.clone(), wins: layer.wins }
    });
    let (file, line) = position(library, place.location.as_ref());
    Place { id: place.id.clone(), file, line, layers: layers.collect() }
}

/// A finding that belongs to no file.
pub(crate) fn diagnostic(Finding { severity, problem }: &Finding) -> Diagnostic {
    Diagnostic {
        severity: *severity,
        code: problem.code.clone(),
        message: problem.message.clone(),
        help: Some(problem.help.clone()).filter(|help| !help.is_empty()),
        file: None,
        line: None,
        resource: None,
        alias: None,
    }
}

fn placed(library: &Library, finding: &Finding, job: Option<&Job>) -> Diagnostic {
    let blamed = match &finding.problem.blame {
        Blame::At(location) => Some(&**location),
        Blame::Setting(key) => job.and_then(|job| job.rule.origin_of(key)),
        Blame::Rule => None,
    };
    // A file that does not exist yet has no line to show; the rule has.
    let blamed = blamed.filter(|location| job.is_none() || library.line(location).is_some());
    let (file, line) =
        position(library, blamed.or(job.map(|job| job.rule.origin.as_ref().unwrap_or(&job.origin.root))));
    let resource = job.and_then(|job| job.origin.resource().cloned());
    let alias = job.map(|job| job.rule.alias.clone());
    let plain = diagnostic(finding);
    // An annotation beats the other dialects, so the fix for one is in the annotations too.
    let is_annotation = blamed.is_some_and(|at| at.pointer.contains("/metadata/annotations/tagwright.dev"));
    let help = plain.help.as_deref().map(|help| match job {
        Some(job) if !is_annotation => job.rule.help(help),
        _ => help.to_owned(),
    });
    Diagnostic { file, line, resource, alias, help, ..plain }
}

fn position(library: &Library, location: Option<&Location>) -> (Option<String>, Option<usize>) {
    (
        location.map(|location| location.document.file.to_string()),
        location.and_then(|location| library.line(location)),
    )
}
