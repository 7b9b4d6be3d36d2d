//! What a source tells of listed images: the new versions must show, and nothing else may move.

use std::collections::HashSet;

use tagwright_syntax::Code;
use tagwright_syntax::settings::Key;

use super::witness::{Hearing, Renders};
use super::{Cause, Evidence, Support};
use crate::problem::{Halt, Problem, Stop, all};
use crate::rendering::{self, Claim, Comparison, Flaw, Manifests};
use crate::{RenderedChange, Status};

/// An error is always `Halt::Needs`.
pub(super) fn hear(hearing: &Hearing) -> Result<Vec<(usize, Evidence)>, Halt> {
    let expected = || hearing.suspects().filter(|(index, _)| hearing.ought_to_show(*index));
    let Some(Renders { before, after }) = hearing.renders(false)? else {
        return Ok(expected()
            .map(|(index, cause)| (index, Evidence::Idle(idle(hearing, cause, true))))
            .collect());
    };
    let before = match before.and_then(|it| it.require_resources().map(|()| it)) {
        Ok(before) => before,
        Err(why) if why.status == Status::Refused => {
            return Ok(expected().map(|(index, _)| (index, Evidence::Unrendered(why.clone()))).collect());
        }
        Err(why) => {
            return Ok(expected().map(|(index, _)| (index, Evidence::Against(why.clone()))).collect());
        }
    };
    let comparison = compare(hearing, &before, after.as_deref());
    if let Some(harm) = comparison.flaws.iter().find(|flaw| !matches!(flaw, Flaw::Stays { .. })) {
        let culprits = culprits(hearing, &before, harm)?;
        if !culprits.is_empty() {
            return Ok(culprits);
        }
    }
    let stayed: HashSet<_> = comparison
        .flaws
        .iter()
        .filter_map(|flaw| if let Flaw::Stays { job, .. } = flaw { Some(*job) } else { None })
        .collect();
    let evidence = |(index, cause): (usize, &Cause)| {
        if stayed.contains(&index) {
            let is_used = before.uses_of(&cause.first().rule.image.name).next().is_some();
            return hearing
                .ought_to_show(index)
                .then(|| (index, Evidence::Idle(idle(hearing, cause, is_used))));
        }
        let rendered =
            comparison.changes.iter().filter(|(own, _)| *own == index).map(|(_, change)| change.clone());
        Some((index, Evidence::For(Box::new(Support { rendered: rendered.collect(), ..Support::default() }))))
    };
    Ok(hearing.suspects().filter_map(evidence).collect())
}

/// Claims go by the indexes of their causes.
fn compare(hearing: &Hearing, before: &Manifests, after: Result<&Manifests, &Stop>) -> Comparison {
    let claims = hearing.suspects().map(|(index, cause)| Claim {
        job: index,
        image: &cause.first().rule.image.name,
        // Another use of the image may have its version from elsewhere.
        narrowed: Some(&[]),
        places: cause.first().changes().map(|(place, to)| (&place.version, to)).collect(),
    });
    match after {
        Ok(after) => rendering::compare(before, after, &claims.collect::<Vec<_>>(), true),
        Err(why) => {
            Comparison { flaws: vec![Flaw::Breaks(why.problem.message.clone())], changes: Vec::new() }
        }
    }
}

/// Renders the suspects one by one, so that one image's fault does not stop the others. Empty: only those that
/// are `shared` move other images.
fn culprits(hearing: &Hearing, before: &Manifests, harm: &Flaw) -> Result<Vec<(usize, Evidence)>, Halt> {
    let is_harm = |flaw: &Flaw| !matches!(flaw, Flaw::Stays { .. });
    let alone = |(index, cause)| {
        let flaws =
            hearing.renders_with(cause, false)?.map(|it| compare(hearing, before, it.after.as_deref()).flaws);
        Ok(flaws.map(|flaws| (index, cause, flaws.into_iter().find(is_harm))))
    };
    let mut tried: Vec<(_, &Cause, _)> = all(hearing.suspects().map(alone))?.into_iter().flatten().collect();
    // If none does harm alone, they do it together.
    if tried.iter().all(|(.., flaw)| flaw.is_none()) {
        return Ok(hearing
            .suspects()
            .map(|(index, cause)| (index, Evidence::Against(refusal(hearing, cause, harm))))
            .collect());
    }
    tried.retain(|(_, cause, flaw)| {
        !(cause.first().rule.is_on(Key::Shared) && matches!(flaw, Some(Flaw::Moves { .. })))
    });
    Ok(tried
        .into_iter()
        .filter_map(|(index, cause, flaw)| Some((index, Evidence::Against(refusal(hearing, cause, &flaw?)))))
        .collect())
}

fn refusal(hearing: &Hearing, cause: &Cause, harm: &Flaw) -> Stop {
    let (job, subject) = (cause.first(), hearing.subject());
    let Flaw::Moves { change: RenderedChange { resource, before, after, .. }, .. } = harm else {
        let why = if let Flaw::Breaks(why) = harm { why.as_str() } else { "" };
        let help = format!(
            "update the chart or its values, or leave this version out with `{}`",
            job.rule.annotation("ignore-tags")
        );
        return cause
            .at_its_place(
                Problem::new(
                    Code::RenderBroken,
                    format!("with {}, {subject} could not be deployed: {why}", cause.wish()),
                )
                .help(help),
            )
            .refused();
    };
    let [before, after] = [before, after].map(|it| it.as_deref().unwrap_or("nothing"));
    let effect = format!("{subject} would then run {after} in place of {before} in {resource}");
    job.moves_another(&effect, "give each image a value of its own", None)
}

fn idle(hearing: &Hearing, cause: &Cause, is_used: bool) -> Stop {
    let (subject, image) = (hearing.subject(), &cause.first().rule.image.name);
    let problem = match is_used {
        true => Problem::new(
            Code::Shadowed,
            format!("writing {} would have no effect on what {subject} renders", cause.wish()),
        ),
        false => Problem::new(Code::ImageNotUsed, format!("{subject} renders no use of {image}")),
    };
    cause.at_its_place(problem.help("if nothing needs this value, remove it")).held()
}
