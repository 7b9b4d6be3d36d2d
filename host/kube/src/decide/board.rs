//! Where each part stands: whether it is to be planned, who works on it, and what was last found.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::time::Instant;

use jiff::{SignedDuration, Timestamp};

use super::outcome::Outcome;
use crate::Cause;
use crate::cluster::Object;

/// A gate that keeps naming the next moment must not keep the controller busy.
const SHORTEST_WAIT: SignedDuration = SignedDuration::from_secs(1);

/// Parts are known by their keys.
#[derive(Default)]
pub(crate) struct Board {
    /// When each part became due for planning. Answers from before that time must not be acted on.
    open: HashMap<String, Instant>,
    /// The parts that a pass or a delivery task holds, each with the time of any request that came meanwhile.
    busy: HashMap<String, Option<Instant>>,
    /// Those that wait for an answer, each with the count of arrivals that it has seen.
    waiting: HashMap<String, u64>,
    found: BTreeMap<String, Found>,
    cycles: Vec<Cycle>,
    /// When each part's first wait ends.
    alarms: HashMap<String, Timestamp>,
}

/// What the last pass over a part found.
#[derive(Default)]
pub(crate) struct Found {
    pub(crate) outcomes: Vec<Outcome>,
    /// The keys of the notices that hold and were told.
    pub(crate) told: BTreeSet<String>,
    /// The keys of the repositories whose sightings it needs.
    pub(crate) watched: BTreeSet<String>,
}

/// The planning of the parts that one cause has affected.
pub(crate) struct Cycle {
    pub(crate) cause: Cause,
    pub(crate) start: Instant,
    pub(crate) objects: usize,
    /// The rule resources among them.
    pub(crate) rules: Vec<Arc<Object>>,
    remaining: HashSet<String>,
}

impl Board {
    pub(crate) fn begin_cycle<'a>(
        &mut self,
        cause: Cause,
        keys: &BTreeSet<String>,
        members: impl Iterator<Item = &'a Arc<Object>>,
        now: Instant,
    ) {
        let members: Vec<_> = members.collect();
        let rules = members.iter().copied().filter(|it| it.kind().is_rule()).cloned().collect();
        for key in keys {
            self.open.entry(key.clone()).or_insert(now);
            self.busy.entry(key.clone()).and_modify(|request| *request = request.or(Some(now)));
        }
        self.cycles.push(Cycle {
            cause,
            start: now,
            objects: members.len(),
            rules,
            remaining: keys.iter().cloned().collect(),
        });
    }

    pub(crate) fn ended_cycles(&mut self) -> Vec<Cycle> {
        self.cycles.extract_if(.., |cycle| cycle.remaining.is_empty()).collect()
    }

    pub(crate) fn is_idle(&self) -> bool {
        self.open.is_empty()
    }

    pub(crate) fn is_busy(&self, key: &str) -> bool {
        self.busy.contains_key(key)
    }

    /// Claims and returns those of `keys` that are not busy. Each stays busy until the caller hands it back.
    pub(crate) fn claim(&mut self, mut keys: BTreeSet<String>, now: Instant) -> BTreeSet<String> {
        keys.retain(|key| !self.is_busy(key));
        for key in &keys {
            self.open.entry(key.clone()).or_insert(now);
            self.busy.insert(key.clone(), None);
            self.waiting.remove(key);
        }
        keys
    }

    pub(crate) fn open_since(&self, key: &str) -> Option<Instant> {
        self.open.get(key).copied()
    }

    /// Hands back a part that waits for an answer. Earlier outcomes are kept, unless `so_far` replaces them.
    pub(crate) fn leave_waiting(&mut self, key: &str, arrivals: u64, so_far: Found) {
        self.busy.remove(key);
        self.waiting.insert(key.to_owned(), arrivals);
        let found = self.found.entry(key.to_owned()).or_default();
        let new: HashSet<_> = so_far.outcomes.iter().map(|it| it.id.clone()).collect();
        found.outcomes.retain(|old| !new.contains(&old.id));
        found.outcomes.extend(so_far.outcomes);
        found.told.extend(so_far.told);
        found.watched.extend(so_far.watched);
    }

    /// The waiting parts for which something may have come.
    pub(crate) fn wake(&mut self, arrivals: u64) -> Vec<String> {
        self.waiting.extract_if(|_, seen| *seen < arrivals).map(|(key, _)| key).collect()
    }

    /// Hands a part back that is done, and gives what was found before.
    pub(crate) fn finish(&mut self, key: &str, found: Found) -> Found {
        // The cycle of a request that came meanwhile goes on until the part is planned again.
        let request = self.busy.remove(key).flatten();
        for cycle in
            self.cycles.iter_mut().filter(|cycle| request.is_none_or(|request| cycle.start < request))
        {
            cycle.remaining.remove(key);
        }
        match request {
            Some(request) => self.open.insert(key.to_owned(), request),
            None => self.open.remove(key),
        };
        match found.outcomes.iter().filter_map(|it| it.next_check).min() {
            Some(time) => self.alarms.insert(key.to_owned(), time.max(Timestamp::now() + SHORTEST_WAIT)),
            None => self.alarms.remove(key),
        };
        let is_empty = found.outcomes.is_empty() && found.told.is_empty();
        if is_empty { self.found.remove(key) } else { self.found.insert(key.to_owned(), found) }
            .unwrap_or_default()
    }

    /// The parts for which a wait has ended. Each is given once.
    pub(crate) fn alarmed(&mut self, now: Timestamp) -> BTreeSet<String> {
        self.alarms.extract_if(|_, time| *time <= now).map(|(key, _)| key).collect()
    }

    /// The parts whose gates have read one of some resources.
    pub(crate) fn followers_of(&self, names: &BTreeSet<String>) -> BTreeSet<String> {
        if names.is_empty() {
            BTreeSet::new()
        } else {
            self.parts_with(|it| it.follows.iter().any(|name| names.contains(name)))
        }
    }

    pub(crate) fn found(&self) -> impl Iterator<Item = (&String, &Found)> {
        self.found.iter()
    }

    pub(crate) fn outcomes(&self) -> impl Iterator<Item = &Outcome> {
        self.found.values().flat_map(|found| &found.outcomes)
    }

    /// The parts with an image that passes a test.
    pub(crate) fn parts_with(&self, test: impl Fn(&Outcome) -> bool) -> BTreeSet<String> {
        let matching = self.found.iter().filter(|(_, found)| found.outcomes.iter().any(&test));
        matching.map(|(key, _)| key.clone()).collect()
    }

    /// The parts that have one of some images.
    pub(crate) fn users_of(&self, images: &BTreeSet<String>) -> BTreeSet<String> {
        self.parts_with(|outcome| images.contains(&outcome.image))
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn keys(names: &str) -> BTreeSet<String> {
        names.split(' ').map(str::to_owned).collect()
    }

    #[test]
    fn a_cycle_ends_without_the_parts_of_another() {
        let (mut board, now) = (Board::default(), Instant::now());
        board.begin_cycle(Cause::Interval, &keys("quick slow"), [].iter(), now);
        board.claim(keys("quick slow"), now);
        board.finish("quick", Found::default());
        board.leave_waiting("slow", 0, Found::default());
        board.begin_cycle(Cause::Webhook, &keys("quick"), [].iter(), now);
        board.claim(keys("quick"), now);
        board.finish("quick", Found::default());
        assert_eq!(board.ended_cycles().iter().map(|it| it.cause).collect::<Vec<_>>(), [Cause::Webhook]);
        assert!(board.wake(0).is_empty());
        assert_eq!(board.wake(1), ["slow"]);
    }

    #[test]
    fn a_request_for_a_busy_part_is_served_by_the_next_pass() {
        let (mut board, now) = (Board::default(), Instant::now());
        let later = now + Duration::from_secs(1);
        board.claim(keys("part"), now);
        board.begin_cycle(Cause::Webhook, &keys("part"), [].iter(), later);
        assert!(board.claim(keys("part"), later).is_empty());
        board.finish("part", Found::default());
        assert!(board.ended_cycles().is_empty());
        assert_eq!(board.open_since("part"), Some(later));
    }
}
