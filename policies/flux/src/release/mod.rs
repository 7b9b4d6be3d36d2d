//! A `HelmRelease`. The version goes to `spec.values`, or to the post-renderer that would overwrite it.

pub(crate) mod deployment;
mod renderers;
mod values;

use tagwright_guest::Code;
use tagwright_guest::writer::{Change, Layer, Place, rendering};
use tagwright_guest::{Problem, Rule, Stop, host};
use tagwright_layers::files::Part;
use tagwright_layers::helm::{self, Findings, Holder, KeySet, Naming, Rendered, Search, Tree};
use tagwright_layers::kustomize::{Claims, Entry};
use tagwright_layers::{Edits, Image, Key, Version, also_set, unless_unrelated};

use self::renderers::Rulers;
use self::values::Layers;
use crate::require_no_variable;

pub(crate) struct Release<'a> {
    rule: &'a Rule,
    image: Image<'a>,
    layers: Layers,
    rulers: Rulers,
    also_set: Vec<Key>,
    /// The rule's own keys.
    configured: Vec<KeySet>,
    findings: Findings,
    /// Why it is not declared to the host.
    undeclared: Option<Problem>,
    /// None: it is not tried, as a post-renderer has the last word on the image.
    rendered: Option<Result<Rendered, Problem>>,
}

/// A release's values, from the chart's to its own.
pub(crate) fn values(release: &Part) -> helm::Values<()> {
    Layers::of(release).values
}

impl<'a> Release<'a> {
    pub(crate) fn new(resource: &Part, rule: &'a Rule) -> Result<Self, Problem> {
        let (layers, also_set) = (Layers::of(resource), Key::of_setting(rule, also_set::SETTING)?);
        also_set.iter().try_for_each(|key| layers.require_writable(key))?;
        let (rulers, image, values) =
            (renderers::rulers(resource, rule)?, Image::of(rule), &layers.values.effective);
        let keys = |part: &str| Key::of_setting(rule, &format!("helm.image-{part}"));
        let (configured, findings) =
            (helm::configured(rule, "helm", keys, values)?, helm::find(values, image));

        let undeclared = deployment::of(resource).map(rendering::declare).err();
        if !rulers.new_names.is_empty() || !configured.is_empty() || Claims(rule).own().is_some() {
            rendering::narrow(deployment::NAME, &rulers.new_names);
        }
        let is_up_to_values = rulers.entries.is_empty() && rulers.new_names.is_empty();
        let rendered =
            is_up_to_values.then(|| undeclared.clone().map_or_else(|| Rendered::of(deployment::NAME), Err));
        Ok(Self { rule, image, layers, rulers, also_set, configured, findings, undeclared, rendered })
    }

    pub(crate) fn locate(&self) -> Result<Vec<Place>, Stop> {
        self.places().map_err(|problem| unless_unrelated(problem, self.rule, self.names_image()))
    }

    fn places(&self) -> Result<Vec<Place>, Problem> {
        let in_values = self.open_holders()?.into_iter().map(|holder| self.values_place(holder));
        self.rulers.entries.iter().map(|entry| self.entry_place(entry)).chain(in_values).collect()
    }

    fn names_image(&self) -> bool {
        let is_in_values = !self.findings.key_sets.is_empty() || !self.findings.mentions.is_empty();
        is_in_values
            || self.rendered.as_ref().is_none_or(|it| it.as_ref().is_ok_and(|it| it.shows(self.image)))
    }

    pub(crate) fn write(&self, changes: &[Change], edits: &mut Edits) -> Result<(), Problem> {
        let Some(first) = changes.first() else { return Ok(()) };
        let mut in_values = Vec::new();
        for change in changes {
            match self.rulers.entries.iter().find(|entry| entry_id(entry) == change.place.id) {
                Some(entry) => entry.write(change, self.rename(entry), edits),
                None => in_values.push((change.place.id.as_str(), change)),
            }
        }
        let mut settings = Vec::new();
        if !in_values.is_empty() {
            let by_key_set = self.search().settings(&in_values).map_err(|problem| self.explained(problem))?;
            settings.extend(by_key_set.into_iter().flat_map(|(_, settings)| settings));
        }
        for key in &self.also_set {
            settings.push((key.clone(), also_set::value(self.tree().text_at(key), first, self.image)?));
        }
        for (key, text) in settings {
            self.require_writable(&key)?;
            edits.replace(&self.layers.at(&key), self.tree().text_at(&key), &text);
        }
        if let Some(why) = &self.undeclared {
            let message =
                format!("the write is not verified, as the release cannot be rendered: {}", why.message);
            host::note(Problem::new(Code::Unverified, message).help(&why.help).at(&first.place.at));
        }
        Ok(())
    }

    fn tree(&self) -> &Tree {
        &self.layers.values.effective
    }

    fn search(&self) -> Search<'_> {
        Search {
            rule: self.rule,
            label: "the release",
            values: self.tree(),
            // If a post-renderer's entry sets the version, only keys that visibly name the image count.
            configured: if self.rulers.entries.is_empty() { &self.configured } else { &[] },
            findings: &self.findings,
            running: &[],
            rendered: self.rendered.as_ref().and_then(|rendered| rendered.as_ref().ok()),
        }
    }

    /// The keys that no post-renderer overwrites.
    fn open_holders(&self) -> Result<Vec<Holder>, Problem> {
        let has_only_entries = !self.rulers.entries.is_empty() && self.findings.key_sets.is_empty();
        if self.rulers.hide_values || has_only_entries {
            return Ok(Vec::new());
        }
        let can_take = |key_set: &KeySet| self.require_writable(&key_set.version).is_ok();
        self.search().holders(&can_take).map_err(|problem| self.explained(problem))
    }

    fn explained(&self, problem: Problem) -> Problem {
        let at = self
            .configured
            .first()
            .map_or(self.layers.inline.at.clone(), |key_set| self.layers.at(&key_set.version));
        match &self.rendered {
            Some(Err(why)) => helm::with_unrendered(problem, why).at(&at),
            _ => problem.at(&at),
        }
    }

    fn require_writable(&self, key: &Key) -> Result<(), Problem> {
        self.layers.require_writable(key)?;
        require_no_variable(self.tree().text_at(key).unwrap_or_default(), &self.layers.at(key))
    }

    fn values_place(&self, Holder { id, key_set, version }: Holder) -> Result<Place, Problem> {
        let (key, at) = (&key_set.version, self.layers.at(&key_set.version));
        self.require_writable(key)?;
        let version =
            version.map_or_else(|| self.version_at(&key_set).map_err(|problem| problem.at(&at)), Ok)?;
        let mut place = version.place(id, at);
        place.layers = self.layers.values.explain(key);
        Ok(place)
    }

    /// The version as the values show it.
    fn version_at(&self, key_set: &KeySet) -> Result<Version, Problem> {
        let tree = self.tree();
        helm::require_no_template(tree, &key_set.version)?;
        self.layers.require_in_sight(&key_set.version)?;
        let mut version = key_set.shown(tree).unwrap_or_default();
        version.digest = key_set.shown_digest(tree).or(version.digest);
        // The tag of another image says nothing about this one.
        let is_other = matches!(key_set.naming(tree, self.image), Naming::Other(_) | Naming::Namesake(_));
        version.tag.take_if(|_| key_set.may_rename() && is_other);
        Ok(version)
    }

    fn entry_place(&self, entry: &Entry) -> Result<Place, Problem> {
        let at = entry.at.key("newTag");
        require_no_variable(&entry.new_tag, &at)?;
        let mut version = Version::parse(&entry.new_tag);
        version.digest = Version::parse(&entry.digest).digest.or(version.digest);
        // An entry with only a digest has no tag to show, so the tag is taken from the values.
        let in_values = || self.findings.key_sets.first()?.shown(self.tree())?.tag;
        version.tag = version.tag.or_else(in_values);
        version.tag.take_if(|_| self.rename(entry).is_some());
        let mut place = version.place(entry_id(entry), at.clone());
        let name = format!("the post-renderer's image `{}`", entry.name);
        place.layers = vec![Layer { name, at: Some(at), value: Some(entry.describe()), wins: true }];
        Ok(place)
    }

    /// The name that an entry must be changed to give, if the rule claims a name and the entry now gives
    /// another image.
    fn rename(&self, entry: &Entry) -> Option<&str> {
        let given = if entry.new_name.is_empty() { &entry.name } else { &entry.new_name };
        (Claims(self.rule).own().is_some() && !self.image.is(given)).then_some(self.image.written)
    }
}

fn entry_id(entry: &Entry) -> String {
    format!("post-renderer {}", entry.name)
}
