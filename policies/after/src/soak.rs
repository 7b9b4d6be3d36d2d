//! Which versions have run in a stage for long enough.

use tagwright_guest::gate::Version;
use tagwright_guest::gate::streaks::{self, Observation, Streak};

use crate::Promoted;
use crate::stage::{Running, Stage};
use crate::status::Health;

/// In the place of an epoch: the stage was broken while it ran nothing but this version.
const FAILED: &str = "failed";
/// As many as the host takes.
const MOST_OBSERVED: usize = 8;

/// A streak of one version in the stage. Its value is `STAGE VERSION EPOCH`.
pub(crate) struct Stay {
    pub(crate) version: Version,
    pub(crate) has_failed: bool,
    pub(crate) streak: Streak,
}

/// `goal` is the time to soak, in milliseconds.
pub(crate) fn promoted(stage: &Stage, goal: i64, current: Option<&Version>) -> Promoted {
    let observation = |it: &Running, epoch: &str| Observation {
        value: format!("{} {} {epoch}", stage.name, it.version),
        since: it.since,
    };
    let epoch = stage.epoch.unwrap_or_default().to_string();
    let now_true: Vec<_> = match (&stage.health, &stage.running[..]) {
        (Health::Failed(_), [only]) => vec![observation(only, FAILED)],
        _ => stage.healthy().take(MOST_OBSERVED).map(|it| observation(it, &epoch)).collect(),
    };
    let stay = |streak: Streak| {
        let (version, epoch) = streak.value.strip_prefix(&stage.name)?.strip_prefix(' ')?.split_once(' ')?;
        Some(Stay { version: Version::parse(version), has_failed: epoch == FAILED, streak })
    };
    judge(&streaks::observe(&now_true, goal).into_iter().filter_map(stay).collect::<Vec<_>>(), goal, current)
}

/// `stays` are oldest first.
pub(crate) fn judge(stays: &[Stay], goal: i64, current: Option<&Version>) -> Promoted {
    let mut promoted = Promoted { versions: Vec::new(), soaking: Vec::new() };
    for (index, stay) in stays.iter().enumerate().filter(|(_, stay)| !stay.has_failed) {
        let (earlier, later) = stays.split_at(index);
        let first = earlier.iter().position(|it| it.version == stay.version).unwrap_or(index);
        let is_older = |other: &Version| {
            let is_current = current.is_some_and(|it| {
                it.tag == other.tag && (other.digest.is_none() || it.digest == other.digest)
            });
            is_current || earlier.iter().take(first).any(|it| it.version == *other)
        };
        // Having soaked counts for nothing if the version broke afterwards, or the stage went back from it.
        let revokes = |other: &Stay| match other.version == stay.version {
            true => other.has_failed,
            false => !stay.streak.is_running && is_older(&other.version),
        };
        if stay.streak.has_lasted && !later.iter().any(revokes) {
            promoted.versions.push(stay.version.clone());
        } else if stay.streak.is_running {
            promoted.soaking.push((stay.version.clone(), stay.streak.since.saturating_add(goal)));
        }
    }
    promoted
}
