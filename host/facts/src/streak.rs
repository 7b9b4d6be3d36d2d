//! For how long a gate has seen something to be true, whichever history keeps the record.
//!
//! Times are Unix milliseconds.

use serde::{Deserialize, Serialize};

/// So many streaks that have ended are kept.
const MOST_ENDED: usize = 24;
/// A record changes no more often than this while nothing happens, since saving it takes a request.
const CHECKED_EVERY: i64 = 3_600_000;
/// A record that no gate has asked for in this time is forgotten.
const LIFETIME: i64 = 90 * 24 * 3_600_000;

/// What a gate sees now.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Observation {
    /// Names the record, from run to run.
    pub key: String,
    /// Each value that is true, with the time at which it began if the gate knows that.
    pub values: Vec<(String, Option<i64>)>,
    /// How long a streak has to last.
    pub goal: i64,
}

impl Observation {
    /// Of the record with this key.
    pub fn new(key: String, values: Vec<(String, Option<i64>)>, goal: i64) -> Self {
        Self { key, values, goal }
    }
}

/// A time during which every observation had one value.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Streak {
    /// What was true.
    pub value: String,
    /// When it began.
    pub since: i64,
    /// How long it had lasted when it was seen to reach a goal. Nobody knows when it ended, so it is no longer.
    pub lasted: i64,
    /// Whether the last observation had it.
    pub is_running: bool,
}

/// The record of one key. Store it as it is serialised.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Streaks {
    /// Oldest first.
    all: Vec<Streak>,
    /// The last observation was no earlier than this.
    checked: i64,
}

impl Streaks {
    /// Notes an observation, and gives the answer to [`Need::Streaks`](crate::Need::Streaks).
    pub fn observe(&mut self, Observation { values, goal, .. }: &Observation, now: i64) -> Vec<Streak> {
        for streak in &mut self.all {
            streak.is_running &= values.iter().any(|(value, _)| *value == streak.value);
        }
        for (value, claimed) in values {
            let since = match self.all.iter().rfind(|streak| streak.value == *value) {
                Some(Streak { is_running: true, .. }) => continue,
                // It had a break that the gate's own source does not show.
                Some(_) => now,
                None => claimed.map_or(now, |claimed| claimed.max(self.checked).min(now)),
            };
            self.all.push(Streak { value: value.clone(), since, lasted: 0, is_running: true });
        }
        for streak in self.all.iter_mut().filter(|it| it.is_running && it.lasted < *goal) {
            if now.saturating_sub(streak.since) >= *goal {
                streak.lasted = now.saturating_sub(streak.since);
            }
        }
        let mut surplus = self.all.iter().filter(|it| !it.is_running).count().saturating_sub(MOST_ENDED);
        self.all
            .retain(|it| it.is_running || surplus.checked_sub(1).inspect(|left| surplus = *left).is_none());
        if now.saturating_sub(self.checked) >= CHECKED_EVERY {
            self.checked = now;
        }
        self.all.clone()
    }

    /// Whether it is still worth keeping.
    pub fn is_in_use(&self, now: i64) -> bool {
        now.saturating_sub(self.checked) < LIFETIME
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOUR: i64 = 3_600_000;

    #[test]
    fn a_streak_lasts_only_as_long_as_it_was_seen() {
        // Each look is `HOUR=VALUE`, perhaps with `<CLAIMED`. The goal is 10 hours.
        for (looks, want) in [
            ("100=a 109=a", "a 100 running"),
            ("100=a 110=a", "a 100 lasted running"),
            ("100=a 150=b", "a 100, b 150 running"),
            ("100=a 110=a 111=b", "a 100 lasted, b 111 running"),
            ("100=a 105= 106=a 112=a", "a 100, a 106 running"),
            ("100=a<80", "a 80 lasted running"),
            ("100=a<200", "a 100 running"),
            ("100=a 120=b<50", "a 100, b 100 lasted running"),
            ("100=a<95 101= 102=a<95", "a 95, a 102 running"),
        ] {
            let (mut streaks, mut last) = (Streaks::default(), Vec::new());
            for (now, seen) in looks.split(' ').map(|look| look.split_once('=').unwrap()) {
                let (value, claimed) = seen.split_once('<').unwrap_or((seen, ""));
                let value = (value.to_owned(), claimed.parse::<i64>().ok().map(|hour| hour * HOUR));
                let values = Vec::from_iter((!seen.is_empty()).then_some(value));
                last = streaks.observe(
                    &Observation::new(String::new(), values, 10 * HOUR),
                    now.parse::<i64>().unwrap() * HOUR,
                );
            }
            let show = |it: &Streak| {
                let lasted = if it.lasted > 0 { " lasted" } else { "" };
                format!(
                    "{} {}{lasted}{}",
                    it.value,
                    it.since / HOUR,
                    if it.is_running { " running" } else { "" }
                )
            };
            assert_eq!(last.iter().map(show).collect::<Vec<_>>().join(", "), want, "{looks}");
        }
    }

    #[test]
    fn the_oldest_streaks_are_forgotten() {
        let mut streaks = Streaks::default();
        let mut look =
            |n: i64| streaks.observe(&Observation::new(String::new(), vec![(n.to_string(), None)], 1), n);
        let last = (0..100).map(&mut look).last().unwrap();
        assert_eq!((last.len(), &*last[0].value), (MOST_ENDED + 1, "75"));
    }
}
