//! Finds the key that sets each use of an image. This is for writers that can set a use in another way if no
//! key reaches it.

use tagwright_guest::Problem;
use tagwright_guest::writer::Change;
use tagwright_guest::writer::rendering::ImageUse;

use super::by_render::{digest_keys, with_hidden_tag};
use super::experiment::{self, Experiment, Reach, Reaches, Setting};
use super::rendered::split;
use super::{KeySet, Rendered};
use crate::{Image, Key, Version};

/// A key, and the uses with one version that it gives their tag.
#[derive(Debug)]
pub(crate) struct Reached {
    pub(crate) key: Key,
    pub(crate) version: Version,
    /// Whether it moves another image too.
    pub(crate) is_shared: bool,
    uses: Vec<(ImageUse, Reach)>,
}

impl Reached {
    pub(crate) fn uses(&self) -> impl Iterator<Item = &ImageUse> {
        self.uses.iter().map(|(found, _)| found)
    }
}

impl Rendered {
    /// Finds the uses reached by the keys that hold a tag now. All images share this one render.
    pub(crate) fn reached_by_held(&self, image: Image) -> Vec<Reached> {
        let uses = self.uses_of(image);
        self.by_key(image, &uses, Experiment::new(self, image).held_keys(&uses))
    }

    /// The keys that give other images their tags in that render.
    pub(crate) fn held_by_others(&self, image: Image) -> Vec<Key> {
        let others: Vec<_> = self.uses.iter().filter(|found| !image.is(split(&found.reference).0)).collect();
        let reaches = Experiment::new(self, image).held_keys(&others);
        reaches.iter().flatten().map(|reach| reach.key().clone()).collect()
    }

    /// Finds the uses reached by `keys`, whether or not the values have those keys yet.
    pub(crate) fn reached_by(&self, image: Image, keys: &[Key]) -> Vec<Reached> {
        let mut held = self.reached_by_held(image);
        held.retain(|it| keys.contains(&it.key));
        if keys.iter().all(|key| held.iter().any(|it| it.key == *key)) {
            return held;
        }
        let uses = self.uses_of(image);
        self.by_key(image, &uses, Experiment::new(self, image).these_keys(keys, &uses))
    }

    /// Finds the uses reached by any key, with the same search as for a Helm source.
    pub(crate) fn reached_by_any(&self, image: Image, may_share: bool) -> Vec<Reached> {
        let uses = self.uses_of(image);
        self.by_key(image, &uses, Experiment::new(self, image).tag_keys(&uses, may_share))
    }

    /// The values that make those uses show a change. `digest` is the key that the rule names for it.
    pub(crate) fn settings(
        &self,
        image: Image,
        reached: &Reached,
        digest: Option<&Key>,
        change: &Change,
    ) -> Result<Vec<Setting>, Problem> {
        let uses: Vec<_> = reached.uses().collect();
        let digests = digest_keys(&mut Experiment::new(self, image), &uses, digest, change.digest.is_some());
        let mut settings = Vec::new();
        for ((found, tag), digest) in reached.uses.iter().zip(&digests) {
            settings.extend(experiment::settings(found, (Some(tag), digest.as_ref()), change)?);
        }
        Ok(settings)
    }

    fn by_key(&self, image: Image, uses: &[&ImageUse], reaches: Reaches) -> Vec<Reached> {
        let (versions, mut all) = (self.versions(image), Vec::<Reached>::new());
        for (found, reach) in uses.iter().zip(reaches) {
            let (_, version) = split(&found.reference);
            let Some(reach) = reach else { continue };
            if !versions.contains(&version) {
                continue;
            }
            let (key, is_shared) = (reach.key().clone(), reach.is_shared);
            let version = with_hidden_tag(self, &KeySet::tag(key.clone()), version);
            let entry = ((*found).clone(), reach);
            match all.iter_mut().find(|it| it.key == key && it.version == version) {
                Some(known) => known.uses.push(entry),
                None => all.push(Reached { key, version, is_shared, uses: vec![entry] }),
            }
        }
        all
    }
}
