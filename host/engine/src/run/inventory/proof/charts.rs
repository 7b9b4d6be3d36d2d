//! What a source tells of a chart's new version: it must render with the user's values, and leave the images
//! alone whose versions the user has set.

use std::collections::BTreeSet;

use tagwright_syntax::settings::Key;
use tagwright_syntax::{Code, chart};

use super::witness::{Hearing, Renders};
use super::{Cause, Evidence, Support, dropped};
use crate::documents::Role;
use crate::gates::Gates;
use crate::problem::{Halt, Problem, Stop, all};
use crate::rendering::{self, Flaw, Manifests};
use crate::{ImageMove, Status, Version};

/// So many keys are named in a warning.
const MOST_NAMED: usize = 12;

/// An image whose version must survive the chart's update.
struct Guarded {
    name: String,
    version: Version,
    /// Whether this run writes that version, which would then have no effect.
    is_new: bool,
    /// Whether its rule has a gate or is paused, so that not even `shared` moves it.
    is_gated: bool,
}

/// An error is always `Halt::Needs`.
pub(super) fn hear(hearing: &Hearing) -> Result<Vec<(usize, Evidence)>, Halt> {
    // A chart's own dependencies are rendered by the chart itself too.
    let is_own_chart = |cause: &Cause| {
        hearing.witness.listing.role == Some(Role::Chart)
            && cause.locations.iter().any(|at| at.document == hearing.witness.listing.origin.root.document)
    };
    let takes = |(index, cause): &(usize, &Cause)| {
        hearing.ought_to_show(*index) || is_own_chart(cause) || hearing.takes_dependency(*index)
    };
    let causes: Vec<_> = hearing.suspects().filter(takes).collect();
    let Some(together) = (if causes.is_empty() { None } else { hearing.renders(true)? }) else {
        return Ok(Vec::new());
    };
    let guarded = guarded(hearing)?;
    let judge = |(index, cause): (usize, &Cause), renders: &Renders| {
        (index, judge(hearing, cause, renders, &guarded))
    };
    if let [only] = causes[..] {
        return Ok(vec![judge(only, &together)]);
    }
    // Each is rendered alone, to tell which one moves an image or breaks.
    let alone = all(causes
        .iter()
        .map(|&(index, cause)| Ok(hearing.renders_with(cause, true)?.map(|it| judge((index, cause), &it)))))?;
    let mut evidence: Vec<_> = alone.into_iter().flatten().collect();
    let is_against = |(_, it): &(usize, Evidence)| matches!(it, Evidence::Against(_));
    if !evidence.iter().any(is_against) {
        evidence.extend(causes.iter().map(|cause| judge(*cause, &together)).rfind(is_against));
    }
    Ok(evidence)
}

fn judge(
    hearing: &Hearing,
    cause: &Cause,
    Renders { before, after }: &Renders,
    guarded: &[Guarded],
) -> Evidence {
    let after = match after {
        Ok(after) => after,
        Err(why) => return unrendered(hearing, cause, before.as_ref().err(), why),
    };
    let (_, name) = chart::split(&cause.first().rule.image.name);
    let link = after.rendered.charts.iter().find(|it| it.name == name).and_then(|it| it.link.clone());
    let Ok(before) = before else { return Evidence::For(Box::new(Support { link, ..Support::default() })) };

    let flaws = rendering::compare(before, after, &[], true).flaws;
    if let Some(why) =
        flaws.iter().find_map(|flaw| if let Flaw::Breaks(why) = flaw { Some(why) } else { None })
    {
        return Evidence::Against(broken(hearing, cause, why));
    }
    if let Some(stop) = lost_image(hearing, cause, [before, after], guarded) {
        return Evidence::Against(stop);
    }
    let keys = dropped::keys(&before.rendered, &after.rendered);
    let warning = (!keys.is_empty()).then(|| {
        let more = if keys.len() > MOST_NAMED {
            format!(" and {} more", keys.len() - MOST_NAMED)
        } else {
            String::new()
        };
        let named: Vec<_> = keys.iter().take(MOST_NAMED).map(|key| format!("`{key}`")).collect();
        let message = format!(
            "{} sets {}{more}, which {name} {} no longer has",
            hearing.subject(),
            named.join(", "),
            cause.wish()
        );
        cause
            .at_its_place(
                Problem::new(Code::DroppedValue, message)
                    .help("see the chart's notes on upgrading; Helm passes over unknown keys"),
            )
            .warning()
    });
    Evidence::For(Box::new(Support {
        moves: moves(before, after),
        findings: Vec::from_iter(warning),
        link,
        rendered: Vec::new(),
    }))
}

/// What it means that the new version cannot be rendered. `before` is why the old one cannot be either.
fn unrendered(hearing: &Hearing, cause: &Cause, before: Option<&Stop>, why: &Stop) -> Evidence {
    let is_broken = |stop: &Stop| stop.problem.code == Code::RenderBroken;
    // A chart alone may well lack the values that its users give it.
    let may_be_broken =
        hearing.witness.listing.role == Some(Role::Chart) || cause.first().rule.is_on(Key::ForceUpdate);
    match before {
        Some(before) if is_broken(before) && may_be_broken => Evidence::Unrendered(before.clone()),
        Some(before) if is_broken(before) && is_broken(why) => {
            let force = cause.first().rule.annotation("force-update");
            let help = format!(
                "it does not render in its present version either: give it what it lacks, as with --api-versions, or set `{force}: \"true\"`"
            );
            Evidence::Against(
                Problem { help, ..*broken(hearing, cause, &why.problem.message).problem }.refused(),
            )
        }
        _ if is_broken(why) => Evidence::Against(broken(hearing, cause, &why.problem.message)),
        _ if why.problem.is_outage || why.status == Status::Failed => {
            Evidence::Against(cause.at_its_place(Problem::clone(&why.problem)).failed())
        }
        Some(before) if !is_broken(before) => Evidence::Unrendered(why.clone()),
        // The old version could be had, so the new one is at fault.
        _ => Evidence::Against(cause.at_its_place(Problem::clone(&why.problem)).refused()),
    }
}

fn broken(hearing: &Hearing, cause: &Cause, why: &str) -> Stop {
    let (job, subject) = (cause.first(), hearing.subject());
    let message = format!("with {} {}, {subject} could not be deployed: {why}", job.rule.alias, cause.wish());
    let help = format!(
        "change the values for this version, or leave it out with `{}`",
        job.rule.annotation("ignore-tags")
    );
    cause.at_its_place(Problem::new(Code::RenderBroken, message).help(help)).refused()
}

/// The images that the witness sets or has a rule for, and those of the files that it reads.
fn guarded(hearing: &Hearing) -> Result<Vec<Guarded>, Halt> {
    let (trial, own) = (hearing.trial, hearing.witness.listing);
    let files = trial
        .listings
        .iter()
        .filter(|it| it.role == Some(Role::Values) && own.first.reads.includes(&it.origin.root.document));
    let in_files = all(files.map(|it| match it.in_view(trial.context, trial.base, &it.origin.subject) {
        Err(Halt::Stop(_)) => Ok(None),
        listed => listed.map(Some),
    }))?;
    let set = hearing
        .listed
        .iter()
        .chain(in_files.iter().flatten().flat_map(|it| &it.value))
        .filter(|it| it.package.is_none());
    let set = set.map(|it| Guarded {
        name: it.name.clone(),
        version: it.place.version.clone(),
        is_new: false,
        is_gated: false,
    });
    let jobs = trial.jobs_of(&own.origin).filter(|job| !job.rule.is_chart());
    let decided = jobs.flat_map(|job| {
        job.wishes().map(|(place, wish)| Guarded {
            name: job.rule.image.name.clone(),
            version: wish.clone(),
            is_new: place.version != *wish,
            is_gated: Gates::exist_for(&job.rule) || job.rule.is_on(Key::Paused),
        })
    });
    Ok(decided.chain(set).filter(|it| it.version.tag.is_some()).collect())
}

/// The refusal of a chart that would run another version of a guarded image.
fn lost_image(
    hearing: &Hearing,
    cause: &Cause,
    renders: [&Manifests; 2],
    guarded: &[Guarded],
) -> Option<Stop> {
    let [before, after] = renders.map(Manifests::versions);
    let job = cause.first();
    let lost = |it: &Guarded| {
        let shows = |versions: &Vec<Version>| versions.iter().any(|shown| shown.tag == it.version.tag);
        before.get(&it.name).filter(|versions| shows(versions))?;
        let instead = match after.get(&it.name) {
            Some(versions) if shows(versions) => return None,
            Some(versions) => format!("{}:{}", it.name, joined(versions).unwrap_or_default()),
            None => it.is_new.then(|| "nothing".to_owned())?,
        };
        Some(format!(
            "{} would then run {instead} in place of {}:{}, which was set for it",
            hearing.subject(),
            it.name,
            it.version
        ))
    };
    let effect = guarded.iter().filter(|it| it.is_gated || !job.rule.is_on(Key::Shared)).find_map(lost)?;
    Some(job.moves_another(&effect, "set the image's version at the key that the new chart reads too", None))
}

fn moves(before: &Manifests, after: &Manifests) -> Vec<ImageMove> {
    let [before, after] = [before, after].map(Manifests::versions);
    let names: BTreeSet<_> = before.keys().chain(after.keys()).collect();
    let moved = |name: &String| {
        let [from, to] = [&before, &after].map(|versions| versions.get(name).and_then(|it| joined(it)));
        (from != to).then(|| ImageMove { image: name.clone(), from, to })
    };
    names.into_iter().filter_map(moved).collect()
}

/// None: there are none.
fn joined(versions: &[Version]) -> Option<String> {
    let texts: BTreeSet<_> =
        versions.iter().map(|it| if it.is_known() { it.to_string() } else { "latest".to_owned() }).collect();
    (!texts.is_empty()).then(|| Vec::from_iter(texts).join(", "))
}
