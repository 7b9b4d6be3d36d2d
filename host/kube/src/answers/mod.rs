//! What registries, git servers and the renderer have said since the interval began.
//!
//! Each server has a refresher of its own for each grant, so one that is silent holds up only those who ask it.

mod capabilities;
mod reader;
mod refresh;
mod topic;

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Condvar, Mutex};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use tagwright::Update;
use tagwright_syntax::repository::normalize_url;

use self::capabilities::Capabilities;
pub(crate) use self::reader::Reader;
use self::refresh::Question;
use self::topic::{Kind, Known, Topic};
use crate::history::Records;
use crate::lanes::Lanes;
use crate::lock;
use crate::tools::Tools;

/// So that a webhook's question need not wait for the many of an interval.
const THREADS_FOR_A_SERVER: usize = 4;
/// More named tags in one interval are a flood, and wait for the next.
const MOST_PUSHED_TAGS: usize = 10_000;

type Entry = Arc<Mutex<Known>>;

pub(crate) struct Answers {
    tools: Arc<Tools>,
    records: Arc<Mutex<Records>>,
    capabilities: Capabilities,
    entries: Mutex<HashMap<Topic, Entry>>,
    /// By server.
    refreshers: Arc<Lanes<Topic, Question>>,
    /// The tags that webhooks have named, each with the path of its repository.
    pushed: Mutex<BTreeSet<(String, String)>>,
    /// How often something has come that a part waits for.
    arrivals: Mutex<u64>,
    has_arrived: Condvar,
}

impl Answers {
    pub(crate) fn new(tools: Arc<Tools>, records: Arc<Mutex<Records>>) -> Arc<Self> {
        let (capabilities, entries, pushed, arrivals, has_arrived) = Default::default();
        let refreshers = Lanes::new(THREADS_FOR_A_SERVER);
        Arc::new(Self { tools, records, capabilities, entries, refreshers, pushed, arrivals, has_arrived })
    }

    /// Has every registry asked again.
    pub(crate) fn begin_interval(&self) {
        self.capabilities.begin_interval();
        lock(&self.pushed).clear();
        lock(&self.entries).retain(|topic, entry| {
            let mut known = lock(entry);
            // The part that waited for it may be gone.
            let is_kept = !known.in_flight.is_empty() || std::mem::take(&mut known.is_awaited);
            known.is_outdated |= topic.kind == Kind::Image && !is_kept;
            is_kept
        });
    }

    /// Has the image repositories whose names end in one of `paths` listed again, and gives their names.
    pub(crate) fn outdate(
        &self,
        paths: &BTreeSet<String>,
        tags: BTreeSet<(String, String)>,
    ) -> BTreeSet<String> {
        let mut pushed = lock(&self.pushed);
        let room = MOST_PUSHED_TAGS.saturating_sub(pushed.len());
        pushed.extend(tags.into_iter().take(room));
        let entries = lock(&self.entries);
        let is_named =
            |topic: &Topic| topic.kind == Kind::Image && paths.iter().any(|path| topic.ends_in(path));
        let named = entries.iter().filter(|(topic, _)| is_named(topic));
        named
            .inspect(|(_, entry)| lock(entry).is_outdated = true)
            .map(|(topic, _)| topic.name.clone())
            .collect()
    }

    /// Has an update's repository listed again if that was last done before `since`. True if so.
    pub(crate) fn outdate_if_older(&self, update: &Update, since: Instant) -> bool {
        self.entry_of(update).is_some_and(|entry| {
            let mut known = lock(&entry);
            let is_old = known.since < since && !known.is_in_use();
            known.is_outdated |= is_old;
            is_old
        })
    }

    /// Forgets a git repository that has been pushed to, even if a part waits for it. Beside the history of that
    /// push, its old files would look like a rollback.
    pub(crate) fn forget_repository(&self, url: &str) {
        let name = normalize_url(url);
        lock(&self.entries).retain(|topic, _| topic.kind != Kind::Git || topic.name != name);
    }

    /// Frees files and renders, which are large and are not reused, once no part is left to plan.
    pub(crate) fn keep_only_images(&self) {
        lock(&self.entries)
            .retain(|topic, entry| topic.kind == Kind::Image || !lock(entry).in_flight.is_empty());
    }

    /// Starts to note when an update's images appear, and gives their key in the history. Only `min-age`
    /// needs that, and all tags of all repositories would not fit.
    pub(crate) fn watch(&self, update: &Update, now: Timestamp) -> Option<String> {
        update.setting("min-age")?;
        let entry = self.entry_of(update);
        let (known, mut records) = (entry.as_deref().map(lock), lock(&self.records));
        let seen = known.as_ref().map(|known| (&known.answered, &known.facts));
        Some(records.history.watch(&update.image, update.grant(), seen, now))
    }

    /// A part that was left waiting at a lower count may now get further.
    pub(crate) fn arrivals(&self) -> u64 {
        *lock(&self.arrivals)
    }

    pub(crate) fn has_failed(&self) -> bool {
        self.refreshers.has_failed()
    }

    fn entry_of(&self, update: &Update) -> Option<Entry> {
        let (name, grant) = (update.image.clone(), update.grant().map(str::to_owned));
        lock(&self.entries).get(&Topic { kind: Kind::Image, name, grant }).cloned()
    }

    /// What a plan is to read of a topic. It is begun anew if it is too old, unless somebody waits for it.
    fn entry(&self, topic: &Topic, since: Instant) -> Entry {
        let mut entries = lock(&self.entries);
        let entry = entries.entry(topic.clone()).or_default();
        let known = lock(entry);
        let is_too_old =
            !known.is_in_use() && (known.is_outdated || topic.kind == Kind::Git && known.since < since);
        drop(known);
        if is_too_old {
            *entry = Entry::default();
        }
        Arc::clone(entry)
    }

    /// Hands to the refreshers the questions that are neither answered nor under way, and gives those.
    fn ask<'q>(self: &Arc<Self>, questions: &'q [Question]) -> Vec<&'q Question> {
        let is_new = |it: &&Question| {
            let mut known = lock(&it.entry);
            !known.facts.answers(&it.need) && known.in_flight.insert(it.need.clone())
        };
        let (new, mut by_server) =
            (Vec::from_iter(questions.iter().filter(is_new)), HashMap::<_, Vec<_>>::new());
        for Question { topic, entry, need } in &new {
            let question = Question { topic: topic.clone(), entry: Arc::clone(entry), need: need.clone() };
            by_server.entry(topic.server()).or_default().push(question);
        }
        for (server, questions) in by_server {
            let (answers, kind) = (Arc::clone(self), server.kind);
            self.refreshers.add(server, questions, move |questions| answers.refresh(kind, questions));
        }
        new
    }

    fn was_pushed(&self, topic: &Topic, tag: &str) -> bool {
        let pushed = lock(&self.pushed);
        let from_tag = pushed.range((tag.to_owned(), String::new())..);
        from_tag.take_while(|(own, _)| own == tag).any(|(_, path)| topic.ends_in(path))
    }

    fn announce(&self, is_awaited: bool) {
        *lock(&self.arrivals) += u64::from(is_awaited);
        self.has_arrived.notify_all();
    }

    fn wait_while(&self, limit: Duration, is_open: impl Fn() -> bool) {
        drop(self.has_arrived.wait_timeout_while(lock(&self.arrivals), limit, |_| is_open()));
    }
}
