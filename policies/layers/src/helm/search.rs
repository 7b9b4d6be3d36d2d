//! Which keys hold an image, and what they must be set to.

use tagwright_guest::Code;
use tagwright_guest::writer::Change;
use tagwright_guest::{Problem, Rule};

use super::experiment::Setting;
use super::settings::objection;
use super::{Findings, KeySet, Naming, Rendered, Tree, by_render, by_values, doubts};
use crate::{Image, Key, Spelled, Version};

/// All that is known of one image in one chart.
#[derive(Clone, Copy)]
pub struct Search<'a> {
    /// The image and its settings.
    pub rule: &'a Rule,
    /// What people call the chart, as in "source web".
    pub label: &'a str,
    /// The values that could be read, with this run's edits.
    pub values: &'a Tree,
    /// The keys that the rule names.
    pub configured: &'a [KeySet],
    /// Where those values name the image.
    pub findings: &'a Findings,
    /// The images of the running pods.
    pub running: &'a [Spelled<'a>],
    /// None: the chart cannot be rendered, or need not be.
    pub rendered: Option<&'a Rendered>,
}

/// The key that stands for one place.
#[derive(Clone, Debug)]
pub struct Holder {
    /// Unique in the chart.
    pub id: String,
    /// The key. A write may set further ones.
    pub key_set: KeySet,
    /// What the render shows. None: only the values tell.
    pub version: Option<Version>,
}

impl Holder {
    pub(super) fn new(key_set: KeySet, version: Option<Version>) -> Self {
        Self { id: key_set.version.to_string(), key_set, version }
    }
}

impl Search<'_> {
    /// One for each place. `can_take` tells the keys that the writer could write.
    pub fn holders(&self, can_take: &dyn Fn(&KeySet) -> bool) -> Result<Vec<Holder>, Problem> {
        self.require_fitting_keys()?;
        match self.rendered {
            Some(rendered) => by_render::holders(self, rendered, can_take),
            None => {
                Ok(by_values::key_sets(self)?.into_iter().map(|key_set| Holder::new(key_set, None)).collect())
            }
        }
    }

    /// The values to write, by the key set that each belongs to. Each change comes with its holder's id.
    pub fn settings(&self, changes: &[(&str, &Change)]) -> Result<Vec<(KeySet, Vec<Setting>)>, Problem> {
        if let Some(rendered) = self.rendered {
            let all = by_render::settings(self, rendered, changes)?;
            let mut settings = all.iter().flat_map(|(_, settings)| settings);
            return settings.try_for_each(|it| self.require_quotes(it, changes)).map(|()| all);
        }
        by_values::require_certain(self)?;
        let mut all = Vec::new();
        for key_set in by_values::key_sets(self)? {
            let Some((_, change)) = changes.iter().find(|(id, _)| *id == key_set.version.to_string()) else {
                continue;
            };
            doubts::require_none(self, &key_set, change)?;
            let name = key_set.name.clone().filter(|name| !self.is_left_to_the_chart(name));
            let settings = KeySet { name, ..key_set.clone() }.assignments(self.values, self.image(), change);
            all.push((key_set, settings));
        }
        Ok(all)
    }

    /// The configured key sets, or else those where the values name the image beside its version.
    pub fn named_key_sets(&self) -> Vec<KeySet> {
        if !self.configured.is_empty() {
            return self.configured.to_vec();
        }
        // A name alone is no whole reference if pods show that it gets a tag.
        let runs_tagged = self.own_pods().any(|it| !matches!(it.rest, "" | ":latest"));
        let is_bare = |key_set: &KeySet| key_set.is_whole && key_set.shown(self.values).is_none();
        let mut key_sets = self.findings.key_sets.clone();
        key_sets.retain(|key_set| !(runs_tagged && is_bare(key_set)));
        let is_alone = key_sets.len() == 1;
        for key_set in &mut key_sets {
            key_set.digest = self.named_digest_key(&key_set.version, is_alone).or(key_set.digest.take());
        }
        key_sets
    }

    /// Whether the values and the pods show the same versions of the image, so that no render is needed.
    pub fn agrees_with_pods(&self) -> bool {
        let shown = |key_set: &KeySet| {
            let version = key_set.shown(self.values)?;
            if key_set.naming(self.values, self.image()) != Naming::This {
                return None;
            }
            Some(Version { digest: key_set.shown_digest(self.values).or(version.digest), ..version })
        };
        let running: Vec<_> = self.own_pods().map(Spelled::version).collect();
        let shown: Option<Vec<_>> = self.named_key_sets().iter().map(shown).collect();
        shown.is_some_and(|shown| {
            !shown.is_empty()
                && shown.iter().all(|it| running.contains(it))
                && running.iter().all(|it| shown.contains(it))
                && by_values::pending_keys(self).is_empty()
        })
    }

    /// Refuses a tag that stands in its key already, but reaches the templates as another number.
    fn require_quotes(&self, (key, tag): &Setting, changes: &[(&str, &Change)]) -> Result<(), Problem> {
        let number = if self.values.text_at(key) == Some(tag) { tag.parse::<f64>().ok() } else { None };
        let mut rendered = changes.iter().filter_map(|(_, change)| change.place.tag.as_ref());
        match rendered.find(|it| *it != tag && number.is_some() && it.parse().ok() == number) {
            None => Ok(()),
            Some(rendered) => {
                let message =
                    format!("`{key}` is {tag} already, but Helm reads that as the number {rendered}");
                Err(Problem::new(Code::Unwritable, message).help(format!("put it in quotes: \"{tag}\"")))
            }
        }
    }

    /// Whether the pods show that the chart's default name is right. Only the chart knows if it adds a
    /// registry to that key, so a name written there could break the reference.
    fn is_left_to_the_chart(&self, name: &Key) -> bool {
        self.values.get(name).is_none() && self.own_pods().next().is_some()
    }

    pub(super) fn image(&self) -> Image<'_> {
        Image::of(self.rule)
    }

    pub(super) fn own_pods(&self) -> impl Iterator<Item = &Spelled<'_>> {
        self.running.iter().filter(|reference| self.image().is(reference.name))
    }

    /// The key of `helm.image-digest` that goes with a tag's key.
    pub(super) fn named_digest_key(&self, tag: &Key, is_only_tag: bool) -> Option<Key> {
        let keys = Key::of_setting(self.rule, "helm.image-digest").unwrap_or_default();
        let beside = keys.iter().find(|digest| digest.parent() == tag.parent());
        beside.or(if is_only_tag { keys.first() } else { None }).cloned()
    }

    /// Refuses a configured key that visibly is another image's.
    fn require_fitting_keys(&self) -> Result<(), Problem> {
        // A rule that names both the source and the key is trusted, so its keys are not checked.
        let checked = self.configured.iter().filter(|_| self.rule.get("source").is_none());
        for key_set in checked.filter(|key_set| !self.is_insisted_on(key_set)) {
            let Some(message) = objection(key_set, self.rule, self.values) else { continue };
            let help = match self.findings.key_sets.first() {
                Some(found) => format!(
                    "the image is at `{}`; remove the configured keys to have it found",
                    found.version
                ),
                None => format!(
                    "correct the key; to replace that image, add `{}: KEY`; if it is a copy of this one, confirm with `{}: \"true\"`",
                    self.rule.annotation("helm.image-name"),
                    self.rule.annotation("force-update")
                ),
            };
            return Err(Problem::new(Code::ImageNotFound, message).help(help));
        }
        Ok(())
    }

    /// Whether `force-update` confirms a key beside which the values name another image. It does not if a pod
    /// runs that other image.
    fn is_insisted_on(&self, key_set: &KeySet) -> bool {
        let Naming::Other(name) = key_set.naming(self.values, self.image()) else { return false };
        self.rule.is_on("force-update") && !self.running.iter().any(|it| it.name.ends_with(&name))
    }

    /// How to name a key, for help texts.
    pub(super) fn key_setting(&self, key: Option<&Key>) -> String {
        let key = key.map_or("KEY".to_owned(), Key::to_string);
        format!("`{}: {key}`", self.rule.annotation("helm.image-tag"))
    }
}

/// Adds to a failed search why the chart was not rendered, which would have found the key.
pub fn with_unrendered(mut problem: Problem, why: &Problem) -> Problem {
    problem.message += &format!("; the chart cannot be rendered: {}", why.message);
    if !why.help.is_empty() {
        problem.help += &format!("; or {}", why.help);
    }
    problem
}
