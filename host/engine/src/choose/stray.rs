//! Tags that outrank the releases only by their name, such as a base image's version pushed by mistake.

use jiff::{SignedDuration, Timestamp};
use tagwright_syntax::Code;

use crate::context::Context;
use crate::problem::{Halt, all};
use crate::rules::Rule;
use crate::sandbox::build_of;

const YEAR: SignedDuration = SignedDuration::from_hours(365 * 24);
/// 2013. Reproducible builds state a made-up time before there were images, such as 1970 or 1980.
const FIRST_REAL_TIME: Timestamp = Timestamp::constant(1_356_998_400, 0);
/// Failures that say that there is no build time to be had. An outage does not: it fails the image.
const UNKNOWN: [Code; 5] = [
    Code::MissingDetails,
    Code::Unanswered,
    Code::RegistryBadAnswer,
    Code::RegistryTooLarge,
    Code::RegistryUnauthorized,
];

/// Why a tag is a stray, if it was built over a year before the current one.
pub(super) fn reason(
    context: &Context,
    rule: &Rule,
    tag: &str,
    current: &str,
) -> Result<Option<String>, Halt> {
    if !tagwright_syntax::is_tag(current) {
        return Ok(None);
    }
    let built = |tag| match build_of(&context.facts, &rule.image, tag) {
        Err(Halt::Stop(stop)) if stop.problem.is_any(&UNKNOWN) => Ok(None),
        build => Ok(build?.and_then(|build| build.created).filter(|time| *time >= FIRST_REAL_TIME)),
    };
    Ok(match all([tag, current].map(built))?[..] {
        [Some(own), Some(running)] if running.duration_since(own) > YEAR => {
            Some(format!("was built on {}, over a year before the current {current}", own.strftime("%F")))
        }
        _ => None,
    })
}
