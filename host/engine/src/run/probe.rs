//! `check`: each job's write is tried with a made-up tag, and thrown away.

use std::collections::HashMap;

use tagwright_syntax::Code;
use tagwright_syntax::settings::{Key, Owner};

use super::attempt::attempt;
use super::job::Job;
use super::{Staged, wait_for};
use crate::choose::{self, Choice};
use crate::context::Context;
use crate::documents::View;
use crate::problem::{Halt, Problem};
use crate::{Version, workers};

/// It reads well in messages, and is a valid tag and label.
const MADE_UP_TAG: &str = "NEW-TAG";

/// Beside those of gates, the settings that decide which tag a rule wants.
const DECIDING: [Key; 9] = [
    Key::AllowTags,
    Key::Constraint,
    Key::Extract,
    Key::IgnoreTags,
    Key::MinAge,
    Key::Paused,
    Key::PinDigest,
    Key::Platforms,
    Key::RequirePlatforms,
];

pub(super) fn all(context: &Context, view: &View, jobs: &mut [Job]) -> Staged {
    let open = jobs.iter_mut().filter(|job| job.stop.is_none() && job.write_findings.is_none());
    wait_for(workers::map(open, |job| {
        probe(context, view, job).err().map(|halt| job.halt(context, halt)).unwrap_or_default()
    }))?;
    warn_of_shared_places(jobs);
    Ok(())
}

fn probe(context: &Context, view: &View, job: &mut Job) -> Result<(), Halt> {
    if let Some(strategy) = &job.strategy {
        choose::validate(context, &job.rule, strategy)?;
    }
    job.findings.extend(job.gates.validate(context)?);
    let made_up = |current: &Version| Version {
        tag: Some(made_up_tag(current.tag.as_deref().unwrap_or_default())),
        digest: (current.digest.is_some() || job.rule.is_on(Key::PinDigest))
            .then(|| format!("sha256:{}", "f".repeat(64))),
    };
    job.choices = job.places().iter().map(|place| Choice::plain(Ok(made_up(&place.version)))).collect();
    job.write_findings = Some(attempt(context, view, job)?.proposal.findings);
    Ok(())
}

/// A made-up tag with the current tag's prefix and suffix, since a template such as `v{{.tag}}-alpine` may
/// supply those.
fn made_up_tag(current: &str) -> String {
    let from_version = current.trim_start_matches(|c: char| !c.is_ascii_digit());
    let prefix = current.strip_suffix(from_version).filter(|prefix| prefix.ends_with(['v', '-', '_']));
    let suffix = from_version.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '.');
    [prefix.unwrap_or_default(), MADE_UP_TAG, suffix].concat()
}

/// Rules that differ and share a value will be refused on the day that their choices differ.
fn warn_of_shared_places(jobs: &mut [Job]) {
    let mut first_users = HashMap::new();
    for job in jobs {
        let deciding =
            DECIDING.into_iter().chain(Key::settable().filter(|key| key.definition().owner == Owner::Gate));
        let settings =
            (job.rule.strategy(), Vec::from_iter(deciding.map(|key| job.rule.get(key).map(str::to_owned))));
        let locations: Vec<_> = job.places().iter().filter_map(|place| place.location.clone()).collect();
        // The end of a list is where each would add an entry of its own.
        for location in locations.into_iter().filter(|location| !location.pointer.ends_with("/-")) {
            let key = (job.rule.image.name.clone(), location.clone());
            let (first, its_settings) =
                first_users.entry(key).or_insert_with(|| (job.to_string(), settings.clone()));
            if *its_settings != settings {
                let message =
                    format!("{job} shares this value with {first}, whose settings may choose another tag");
                let problem = Problem::new(Code::ConflictingUpdates, message);
                job.findings.push(
                    problem
                        .help("give each a value of its own, or the same settings")
                        .at(Some(location))
                        .warning(),
                );
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_made_up_tag_keeps_what_stands_around_the_version() {
        for (current, want) in [
            ("", "NEW-TAG"),
            ("latest", "NEW-TAG"),
            ("f33bacd", "NEW-TAG"),
            ("v1.2-alpine", "vNEW-TAG-alpine"),
        ] {
            assert_eq!(made_up_tag(current), want);
        }
    }
}
