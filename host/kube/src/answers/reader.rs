//! The provider of one plan. It waits for no server for long, and postpones what has not come.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use tagwright::{Facts, Need, Provider};

use super::refresh::Question;
use super::topic::Topic;
use super::{Answers, Entry};
use crate::{fingerprint, lock};

/// How long one plan waits in all. Most servers answer sooner, and then nothing is planned twice.
const PATIENCE: Duration = Duration::from_secs(1);

pub(crate) struct Reader<'a> {
    answers: &'a Arc<Answers>,
    /// A git repository that was fetched before this is fetched again.
    since: Instant,
    written: HashMap<String, String>,
    /// A plan sees one state of each topic, even if that is replaced meanwhile.
    entries: RefCell<HashMap<Topic, Entry>>,
    postponed: RefCell<HashSet<Topic>>,
    patience: Cell<Duration>,
}

impl<'a> Reader<'a> {
    pub(crate) fn new(answers: &'a Arc<Answers>, since: Instant) -> Self {
        let (written, patience) = (lock(&answers.records).history.written(), Cell::new(PATIENCE));
        Self { answers, since, written, entries: RefCell::default(), postponed: RefCell::default(), patience }
    }

    /// Gives the images whose answers were used although newer ones are wanted.
    pub(crate) fn finish(self) -> BTreeSet<String> {
        let (postponed, mut outdated) = (self.postponed.into_inner(), BTreeSet::new());
        for (topic, entry) in
            self.entries.into_inner().into_iter().filter(|(topic, _)| !postponed.contains(topic))
        {
            let mut known = lock(&entry);
            known.is_awaited &= !known.in_flight.is_empty();
            if known.is_outdated {
                known.is_awaited = !known.in_flight.is_empty();
                let can_be_replaced = !known.is_awaited;
                drop(known);
                self.answers.announce(can_be_replaced);
                outdated.insert(topic.name);
            }
        }
        outdated
    }

    fn question(&self, need: &Need) -> Option<Question> {
        let (topic, mut entries) = (Topic::of(need)?, self.entries.borrow_mut());
        let entry = entries.entry(topic.clone()).or_insert_with(|| self.answers.entry(&topic, self.since));
        Some(Question { topic, entry: Arc::clone(entry), need: need.clone() })
    }
}

impl Provider for Reader<'_> {
    fn fetch(&self, needs: &[Need], facts: &mut Facts) {
        for need in needs {
            if let Need::LastWritten(key) = need {
                facts.set_last_written(key, Ok(self.written.get(&fingerprint(key)).cloned()));
            }
        }
        let questions: Vec<_> = needs.iter().filter_map(|need| self.question(need)).collect();
        let is_open = |it: &Question| lock(&it.entry).in_flight.contains(&it.need);
        // What an earlier plan asked for is slow already, and not worth a wait.
        let (asked, start) = (self.answers.ask(&questions), Instant::now());
        self.answers.wait_while(self.patience.get(), || asked.iter().any(|it| is_open(it)));
        self.patience.set(self.patience.get().saturating_sub(start.elapsed()));
        for Question { topic, entry, need } in questions {
            let mut known = lock(&entry);
            if known.facts.answers(&need) {
                facts.copy_answer(&need, &known.facts);
                known.facts.checkouts().for_each(|checkout| facts.add_checkout(checkout.clone()));
            } else {
                known.is_awaited = true;
                facts.postpone(&need);
                self.postponed.borrow_mut().insert(topic);
            }
        }
    }
}
