//! Asking one server, on a thread of its own.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::Timestamp;
use tagwright::{Facts, Failure, Need, Provider, parallel};
use tagwright_syntax::Code;

use super::topic::{Kind, Topic};
use super::{Answers, Entry};
use crate::lock;

/// How many repositories of one git server are fetched at once, in each of its lane's threads.
const PARALLEL_FETCHES: usize = 4;

/// A need, and where its answer goes.
pub(super) struct Question {
    pub(super) topic: Topic,
    pub(super) entry: Entry,
    pub(super) need: Need,
}

impl Answers {
    pub(super) fn refresh(&self, kind: Kind, questions: Vec<Question>) {
        match kind {
            Kind::Image => self.ask_registry(&questions),
            Kind::Renders => self.render(&questions),
            Kind::Git => {
                _ = parallel::map(PARALLEL_FETCHES, by_entry(&questions), |it| self.read_repository(&it))
            }
        }
    }

    fn ask_registry(&self, questions: &[Question]) {
        let (mut facts, mut digests) = (Facts::default(), Vec::new());
        // A build must be that of the tag's digest, if that is known or a webhook says that it has changed.
        for Question { topic, entry, need } in questions {
            let Need::Build(image, tag) = need else { continue };
            let digest = Need::Digest(image.clone(), tag.clone());
            facts.copy_answer(&digest, &lock(entry).facts);
            if !facts.answers(&digest) && self.was_pushed(topic, tag) {
                digests.push(digest);
            }
        }
        if !digests.is_empty() {
            self.tools.provider.fetch(&digests, &mut facts);
        }
        self.tools.provider.fetch(&needs(questions), &mut facts);
        let groups = by_entry(questions);
        for group in &groups {
            let Some(Question { topic, .. }) = group.first() else { continue };
            let needs = group.iter().map(|question| &question.need);
            lock(&self.records).history.witness(
                &topic.name,
                topic.grant.as_deref(),
                needs,
                &mut facts,
                Timestamp::now(),
            );
        }
        self.keep(questions.iter(), &facts);
    }

    fn render(&self, questions: &[Question]) {
        let asked = questions
            .iter()
            .filter_map(|it| if let Need::Render(render) = &it.need { Some(render) } else { None });
        let pairs: Vec<_> =
            asked.map(|it| (it, Arc::new(self.capabilities.complete(it, &self.tools)))).collect();
        let completed: Vec<_> = pairs.iter().map(|(_, whole)| Need::Render(Arc::clone(whole))).collect();
        let mut facts = Facts::default();
        self.tools.provider.fetch(&completed, &mut facts);
        for (asked, whole) in pairs {
            let unserved = || {
                Err(Failure::lasting(
                    tagwright::Code::RenderUnavailable,
                    "the controller was given no renderer",
                ))
            };
            facts.set_rendered(asked, facts.rendered(&whole).cloned().unwrap_or_else(unserved));
        }
        self.keep(questions.iter(), &facts);
    }

    fn read_repository(&self, questions: &[&Question]) {
        let Some(Question { entry, .. }) = questions.first() else { return };
        let snapshot =
            Arc::clone(lock(entry).snapshot.get_or_init(|| Arc::new(self.tools.remotes.snapshot())));
        let mut facts = Facts::default();
        snapshot.fetch(&needs(questions.iter().copied()), &mut facts);
        facts.checkouts().for_each(|checkout| lock(entry).facts.add_checkout(checkout.clone()));
        self.keep(questions.iter().copied(), &facts);
    }

    fn keep<'a>(&self, questions: impl Iterator<Item = &'a Question>, facts: &Facts) {
        let mut is_awaited = false;
        for Question { entry, need, .. } in questions {
            let mut known = lock(entry);
            if let Need::Build(image, tag) = need {
                known.facts.copy_answer(&Need::Digest(image.clone(), tag.clone()), facts);
            }
            known.facts.copy_answer(need, facts);
            if !known.facts.answers(need) {
                known
                    .facts
                    .fail(need, Failure::new(Code::Unanswered, "the controller's provider gave no answer"));
            }
            known.in_flight.remove(need);
            known.answered.insert(need.clone());
            is_awaited |= known.is_awaited;
        }
        self.announce(is_awaited);
    }
}

fn needs<'a>(questions: impl IntoIterator<Item = &'a Question>) -> Vec<Need> {
    questions.into_iter().map(|question| question.need.clone()).collect()
}

fn by_entry(questions: &[Question]) -> Vec<Vec<&Question>> {
    let mut groups = HashMap::<_, Vec<_>>::new();
    questions
        .iter()
        .for_each(|question| groups.entry(Arc::as_ptr(&question.entry)).or_default().push(question));
    groups.into_values().collect()
}
