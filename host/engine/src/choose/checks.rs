//! What an image must satisfy to be taken: platforms and age.

use jiff::{SignedDuration, Timestamp};
use tagwright_facts::Build;
use tagwright_syntax::Code;

use super::obstacle::Obstacle;
use crate::problem::Problem;
use crate::rules::Rule;
use crate::sandbox::Policy;

pub(super) struct Checks<'a> {
    any_platform: &'a [String],
    every_platform: &'a [String],
    min_age: Option<SignedDuration>,
}

impl<'a> Checks<'a> {
    pub(super) fn new(rule: &'a Rule, strategy: &Policy) -> Self {
        let any_platform = if strategy.says("platforms", "ignored") { &[][..] } else { &rule.any_platform };
        Self { any_platform, every_platform: &rule.every_platform, min_age: rule.min_age }
    }

    /// Whether there is anything to check, which costs requests.
    pub(super) fn exist(&self) -> bool {
        self.min_age.is_some() || !self.any_platform.is_empty() || !self.every_platform.is_empty()
    }

    pub(super) fn obstacle(&self, tag: &str, build: &Build, now: Timestamp) -> Option<Obstacle> {
        let has = |wanted: &String| build.platforms.iter().any(|platform| covers(wanted, platform));
        if let Some(missing) = self.every_platform.iter().find(|wanted| !has(wanted)) {
            return Some(Obstacle::Unfit(format!("has no image for {missing}")));
        }
        if !self.any_platform.is_empty() && !self.any_platform.iter().any(has) {
            return Some(Obstacle::Unfit(format!("has no image for {}", self.any_platform.join(" or "))));
        }
        let min_age = self.min_age?;
        let ready = build
            .created
            .max(build.first_seen)
            .map(|born| born.checked_add(min_age).unwrap_or(Timestamp::MAX));
        let problem = match ready {
            Some(ready) if now >= ready => return None,
            Some(ready) => {
                let ready = ready.strftime("%Y-%m-%d %H:%M UTC");
                Problem::new(Code::TooYoung, format!("{tag} is younger than min-age until {ready}"))
                    .help("wait, or lower `min-age`")
            }
            None => {
                Problem::new(Code::TooYoung, format!("{tag} states no build time, so its age is unknown"))
                    .help("keep state, which dates each image that appears from then on, or remove `min-age`")
            }
        };
        Some(Obstacle::Wait(problem.setting("min-age"), ready))
    }
}

/// A variant counts only if the rule states one.
fn covers(wanted: &str, platform: &str) -> bool {
    platform.strip_prefix(wanted).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}
