//! A `HelmRelease`. The version goes to `spec.values`, or to the post-renderer that would overwrite it.

mod renderers;
mod values;

use tagwright_guest::writer::{Change, Layer, Place};
use tagwright_guest::{Problem, Rule, host};
use tagwright_layers::files::Part;
use tagwright_layers::helm::{self, Naming, Rival, Site, Tree};
use tagwright_layers::kustomize::{Claims, Entry};
use tagwright_layers::{Edits, Image, Key, Version, also_set};

use self::renderers::Rulers;
use self::values::Layers;
use crate::require_no_variable;

pub(crate) struct Release<'a> {
    rule: &'a Rule,
    image: Image<'a>,
    layers: Layers,
    rulers: Rulers,
    also_set: Vec<Key>,
}

impl<'a> Release<'a> {
    pub(crate) fn new(resource: &Part, rule: &'a Rule) -> Result<Self, Problem> {
        let (layers, also_set) = (Layers::of(resource), Key::of_setting(rule, also_set::SETTING)?);
        also_set.iter().try_for_each(|key| layers.require_writable(key))?;
        let rulers = renderers::rulers(resource, rule)?;
        Ok(Self { rule, image: Image::of(rule), layers, rulers, also_set })
    }

    pub(crate) fn locate(&self) -> Result<Vec<Place>, Problem> {
        let in_values = self.open_sites()?.into_iter().map(|site| self.site_place(&site));
        self.rulers.entries.iter().map(|entry| self.entry_place(entry)).chain(in_values).collect()
    }

    pub(crate) fn write(&self, changes: &[Change], edits: &mut Edits) -> Result<(), Problem> {
        let Some(first) = changes.first() else { return Ok(()) };
        let mut assignments = Vec::new();
        let change_of = |id: &str| changes.iter().find(|change| change.place.id == id);
        for entry in &self.rulers.entries {
            if let Some(change) = change_of(&entry_id(entry)) {
                entry.write(change, self.rename(entry), edits);
            }
        }
        for site in self.open_sites()? {
            if let Some(change) = change_of(&site.version.to_string()) {
                assignments.extend(site.assignments(self.tree(), self.image, change));
            }
        }
        for key in &self.also_set {
            assignments.push((key.clone(), also_set::value(self.tree().text_at(key), first, self.image)?));
        }
        for (key, text) in assignments {
            self.layers.require_writable(&key)?;
            edits.replace(&self.layers.at(&key), self.tree().text_at(&key), &text);
        }
        Ok(())
    }

    fn tree(&self) -> &Tree {
        &self.layers.values.effective
    }

    /// The sites that no post-renderer overwrites. Beside an entry, only those that visibly name the image.
    fn open_sites(&self) -> Result<Vec<Site>, Problem> {
        match &self.rulers {
            Rulers { hide_values: true, .. } => Ok(Vec::new()),
            Rulers { entries, .. } if entries.is_empty() => self.sites(),
            _ => Ok(helm::find(self.tree(), self.image).sites),
        }
    }

    /// The configured keys, else those that name the image, else `image.tag` if the rule insists.
    fn sites(&self) -> Result<Vec<Site>, Problem> {
        let keys = |part: &str| Key::of_setting(self.rule, &format!("helm.image-{part}"));
        let is_forced = self.rule.is_on("force-update");
        let mut sites = helm::configured(self.rule, "helm", keys, self.tree())?;
        let is_configured = !sites.is_empty();
        let found = helm::find(self.tree(), self.image);
        let last_resort = Site::tag(helm::default_tag());
        let may_guess = is_forced && found.apart_from(&last_resort).is_none();
        if !is_configured {
            let beside = found.mentions.iter().filter(|key| key.name() == Some("repository") && is_forced);
            sites = found
                .sites
                .into_iter()
                .chain(beside.map(|key| Site::tag(key.parent().child("tag"))))
                .collect();
        }
        if sites.is_empty() && may_guess {
            sites.push(last_resort);
        }
        for site in sites.iter().filter(|_| !(is_configured && is_forced)) {
            if let Some(message) = helm::objection(site, is_configured, self.rule, self.tree()) {
                return Err(self.not_found(message).at(&self.layers.at(&site.version)));
            }
        }
        if sites.is_empty() {
            let message = format!("the values in sight do not name {} beside a tag", self.image.written);
            return Err(self.not_found(message).at(&self.layers.inline.at));
        }
        for site in sites.iter().filter(|_| !is_configured) {
            let is_left = |rival: &Rival| {
                !self.also_set.contains(&rival.key) && sites.iter().all(|it| it.version != rival.key)
            };
            for rival in Rival::all(site, self.tree(), self.image, &|| None).into_iter().filter(is_left) {
                host::note(rival.doubt(site, self.rule).at(&self.layers.at(&rival.key)));
            }
        }
        sites.iter_mut().zip(keys("digest")?).for_each(|(site, digest)| site.digest = Some(digest));
        Ok(sites)
    }

    fn not_found(&self, message: String) -> Problem {
        let help = format!("name the key that takes its tag in `{}`", self.rule.annotation("helm.image-tag"));
        Problem::new("image-not-found", message).help(help)
    }

    fn site_place(&self, site: &Site) -> Result<Place, Problem> {
        let (key, tree) = (&site.version, self.tree());
        self.layers.require_writable(key)?;
        let at = self.layers.at(key);
        require_no_variable(tree.text_at(key).unwrap_or_default(), &at)?;
        helm::require_no_template(tree, key).map_err(|problem| problem.at(&at))?;
        if tree.text_at(key).is_none() {
            let message = format!("no values in sight set `{key}`, so the tag in use is unknown");
            host::note(
                Problem::new("unverified", message).help("check that the chart reads this key").at(&at),
            );
        }
        let mut version = site.shown(tree).unwrap_or_default();
        version.digest = site.shown_digest(tree).or(version.digest);
        // The tag of another image says nothing about this one.
        let is_other = site.is_whole && site.naming(tree, self.image) != Naming::This;
        if is_other || !site.renaming(tree, self.image).is_empty() {
            version.tag = None;
        }
        let mut place = version.place(key.to_string(), at);
        place.layers = self.layers.values.explain(key);
        Ok(place)
    }

    fn entry_place(&self, entry: &Entry) -> Result<Place, Problem> {
        let at = entry.at.key("newTag");
        require_no_variable(&entry.new_tag, &at)?;
        let mut version = Version::parse(&entry.new_tag);
        version.digest = Version::parse(&entry.digest).digest.or(version.digest);
        // An entry with only a digest pins what the values call by their tag.
        let in_values = || helm::find(self.tree(), self.image).sites.first()?.shown(self.tree())?.tag;
        version.tag = version.tag.or_else(in_values);
        version.tag.take_if(|_| self.rename(entry).is_some());
        let mut place = version.place(entry_id(entry), at.clone());
        let name = format!("the post-renderer's image `{}`", entry.name);
        place.layers = vec![Layer { name, at: Some(at), value: Some(entry.describe()), wins: true }];
        Ok(place)
    }

    /// The name that an entry must give, if the rule claims it and it gives another.
    fn rename(&self, entry: &Entry) -> Option<&str> {
        let given = if entry.new_name.is_empty() { &entry.name } else { &entry.new_name };
        (Claims(self.rule).own().is_some() && !self.image.is(given)).then_some(self.image.written)
    }
}

fn entry_id(entry: &Entry) -> String {
    format!("post-renderer {}", entry.name)
}
