//! What registries have said since the interval began, and what the history adds to it.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use jiff::Timestamp;
use tagwright::{Facts, Image, Need, Provider, Update};

use crate::fingerprint;
use crate::history::{History, Sightings};

/// However often a cycle plans, it asks each question once. A cycle that an event started reuses the
/// answers of earlier ones, but only to find that there is nothing to do.
#[derive(Default)]
pub(super) struct Answers {
    by_name: HashMap<String, Repository>,
    /// The tags that webhooks have named for this cycle, each with the path of its repository.
    pub(super) pushed: BTreeSet<(String, String)>,
}

#[derive(Default)]
struct Repository {
    facts: Facts,
    asked: BTreeSet<Need>,
    is_of_earlier_cycle: bool,
}

impl Answers {
    pub(super) fn end_cycle(&mut self) {
        self.by_name.values_mut().for_each(|repository| repository.is_of_earlier_cycle = true);
        self.pushed.clear();
    }

    /// True if there was such an answer.
    pub(super) fn forget_if_old(&mut self, image: &str) -> bool {
        self.by_name.get(image).is_some_and(|it| it.is_of_earlier_cycle)
            && self.by_name.remove(image).is_some()
    }

    /// Forgets the repositories whose names end in one of `paths`. True if there was any.
    pub(super) fn forget(&mut self, paths: &BTreeSet<String>) -> bool {
        let is_named = |name: &str| ends(name).any(|end| paths.contains(end));
        !paths.is_empty() && self.by_name.extract_if(|name, _| is_named(name)).count() > 0
    }

    /// Starts to note when an update's images appear, and gives their key in the history. Only `min-age`
    /// needs that, and all tags of all repositories would not fit.
    pub(super) fn watch(&self, update: &Update, history: &mut History, now: Timestamp) -> Option<String> {
        update.setting("min-age")?;
        let key = key(&update.image, update.grant());
        if let Some(repository) =
            self.by_name.get(&update.image).filter(|_| !history.repositories.contains_key(&key))
        {
            let own = repository
                .asked
                .iter()
                .filter(|need| image_of(need).is_some_and(|it| it.grant.as_deref() == update.grant()));
            witness(history.repositories.entry(key.clone()).or_default(), own, &repository.facts, now);
        }
        Some(key)
    }
}

/// The provider of one plan.
pub(super) struct Informant<'a> {
    memory: RefCell<(&'a mut Answers, &'a mut History)>,
    written: HashMap<String, String>,
    registry: &'a dyn Provider,
    now: Timestamp,
}

impl<'a> Informant<'a> {
    pub(super) fn new(
        answers: &'a mut Answers,
        history: &'a mut History,
        registry: &'a dyn Provider,
        now: Timestamp,
    ) -> Self {
        Self { written: history.written(), memory: RefCell::new((answers, history)), registry, now }
    }
}

impl Provider for Informant<'_> {
    fn fetch(&self, needs: &[Need], facts: &mut Facts) {
        let (answers, history) = &mut *self.memory.borrow_mut();
        let mut open = Vec::new();
        for need in needs {
            match (need, image_of(need)) {
                (Need::LastWritten(key), _) => {
                    facts.set_last_written(key, Ok(self.written.get(&fingerprint(key)).cloned()))
                }
                (_, Some(image)) => {
                    match answers.by_name.get(&image.name).filter(|known| known.facts.answers(need)) {
                        Some(known) => copy(need, &known.facts, facts),
                        None => open.push(need.clone()),
                    }
                }
                _ => {}
            }
        }
        let is_pushed = |image: &Image, tag: &String| {
            ends(&image.name).any(|end| answers.pushed.contains(&(tag.clone(), end.to_owned())))
        };
        let looked_up = open.iter().filter_map(|need| match need {
            Need::Build(image, tag) if is_pushed(image, tag) => {
                Some(Need::Digest(image.clone(), tag.clone()))
            }
            _ => None,
        });
        // A build must be that of a digest that the facts hold, and a digest is never remembered.
        let looked_up: Vec<_> = looked_up.collect();
        if !looked_up.is_empty() {
            self.registry.fetch(&looked_up, facts);
        }
        self.registry.fetch(&open, facts);

        let mut by_image = BTreeMap::<_, Vec<_>>::new();
        open.iter().for_each(|need| by_image.entry(image_of(need)).or_default().push(need));
        for (image, needs) in by_image.into_iter().filter_map(|(image, needs)| Some((image?, needs))) {
            let mut sightings = history.repositories.get_mut(&key(&image.name, image.grant.as_deref()));
            sightings
                .iter_mut()
                .for_each(|sightings| witness(sightings, needs.iter().copied(), facts, self.now));
            let repository = answers.by_name.entry(image.name.clone()).or_default();
            for need in needs {
                date(need, sightings.as_deref(), facts);
                copy(need, facts, &mut repository.facts);
                repository.asked.insert(need.clone());
            }
        }
    }
}

/// A name, and what follows each `/` in it.
fn ends(name: &str) -> impl Iterator<Item = &str> {
    [name].into_iter().chain(name.match_indices('/').filter_map(|(at, _)| name.get(at + 1..)))
}

/// Without the credential, so that a new login does not make young images old.
fn key(image: &str, grant: Option<&str>) -> String {
    fingerprint(&(image, grant))
}

fn image_of(need: &Need) -> Option<&Image> {
    if let Need::Tags(image) | Need::Digest(image, _) | Need::Build(image, _) = need {
        Some(image)
    } else {
        None
    }
}

fn copy(need: &Need, from: &Facts, to: &mut Facts) {
    _ = match need {
        Need::Tags(image) => from.tags(image).map(|it| to.share_tags(image, it.clone())),
        Need::Digest(image, tag) => from.digest(image, tag).map(|it| to.set_digest(image, tag, it.clone())),
        Need::Build(image, tag) => from.build(image, tag).map(|it| to.set_build(image, tag, it.clone())),
        _ => None,
    };
}

fn witness<'a>(
    sightings: &mut Sightings,
    needs: impl Iterator<Item = &'a Need>,
    facts: &Facts,
    now: Timestamp,
) {
    let mut pairs = Vec::new();
    for need in needs {
        match need {
            Need::Tags(image) if let Some(Ok(tags)) = facts.tags(image) => {
                sightings.saw_listing(tags, now.as_second());
            }
            Need::Digest(image, tag) if let Some(Ok(Some(digest))) = facts.digest(image, tag) => {
                pairs.push((tag.as_str(), digest.as_str()));
            }
            Need::Build(image, tag) if let Some(Ok(Some(build))) = facts.build(image, tag) => {
                pairs.push((tag.as_str(), build.digest.as_str()));
            }
            _ => {}
        }
    }
    sightings.saw_digests(&pairs, now.as_second());
}

/// What a pod's own state says is replaced, since that missed all that happened under other leaders.
fn date(need: &Need, sightings: Option<&Sightings>, facts: &mut Facts) {
    if let Need::Build(image, tag) = need
        && let Some(Ok(Some(mut build))) = facts.build(image, tag).cloned()
    {
        build.first_seen = sightings.and_then(|it| Timestamp::from_second(it.appeared(tag)?).ok());
        facts.set_build(image, tag, Ok(Some(build)));
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    struct Counting(Cell<usize>);

    impl Provider for Counting {
        fn fetch(&self, needs: &[Need], facts: &mut Facts) {
            self.0.set(self.0.get() + needs.len());
            needs.iter().filter_map(image_of).for_each(|image| facts.set_tags(image, Ok(vec!["1".into()])));
        }
    }

    #[test]
    fn a_tag_that_a_webhook_names_is_looked_up_anew() {
        let (registry, mut answers) = (Counting(Cell::new(0)), Answers::default());
        answers.pushed.insert(("main".into(), "shop/api".into()));
        let image = Image::new("registry.example/shop/api");
        let needs = ["main", "old"].map(|tag| Need::Build(image.clone(), tag.into()));
        Informant::new(&mut answers, &mut History::default(), &registry, Timestamp::UNIX_EPOCH)
            .fetch(&needs, &mut Facts::default());
        assert_eq!(registry.0.get(), needs.len() + 1);
    }

    #[test]
    fn a_repository_is_listed_again_only_for_a_reason() {
        let (registry, mut answers, name) =
            (Counting(Cell::new(0)), Answers::default(), "docker.io/library/redis");
        let listings = |answers: &mut Answers, grant: &str| {
            let (mut image, mut facts) = (Image::new(name), Facts::default());
            image.grant = Some(grant.to_owned());
            Informant::new(answers, &mut History::default(), &registry, Timestamp::UNIX_EPOCH)
                .fetch(&[Need::Tags(image.clone())], &mut facts);
            assert!(facts.tags(&image).is_some());
            registry.0.get()
        };
        assert_eq!(
            (listings(&mut answers, "a"), listings(&mut answers, "a"), listings(&mut answers, "b")),
            (1, 1, 2)
        );
        assert!(!answers.forget_if_old(name));
        answers.end_cycle();
        assert!(answers.forget_if_old(name));
        for (path, is_meant) in
            [("redis", true), ("library/redis", true), (name, true), ("dis", false), ("library", false)]
        {
            listings(&mut answers, "a");
            assert_eq!(answers.forget(&[path.to_owned()].into()), is_meant, "{path}");
        }
    }
}
