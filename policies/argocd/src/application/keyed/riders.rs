//! Other images that an edit would retag or replace, through a file or key that both read.

use serde_json::Value;
use tagwright_guest::syntax::pointer;
use tagwright_guest::writer::Edit;
use tagwright_guest::{Location, Problem, host};
use tagwright_layers::helm::{Body, Naming, Preference, Rival, Shape, Site};
use tagwright_layers::{Key, Spelled, Version, files, last_part};

use super::Keyed;
use crate::application::choice;
use crate::application::source::Kind;
use crate::application::tool::Rider;

impl Keyed<'_> {
    pub(super) fn riders_of(&self, edit: &Edit, is_written: bool) -> Vec<Rider> {
        let mut meant = Vec::new();
        if is_written {
            meant = self.also_set().unwrap_or_default();
            for site in self.likely_sites() {
                meant.extend(site.digest_key(&self.values.effective).into_iter().chain(site.name));
                meant.push(site.version);
            }
        }
        let is_new = |key: &Key, text: &str| {
            let ruler = self.values.ruler(key).and_then(|index| self.values.layers.get(index));
            ruler.and_then(|layer| layer.body.written(key)).as_deref() != Some(text)
        };
        let changed =
            self.set_by(edit).into_iter().filter(|(key, text)| !meant.contains(key) && is_new(key, text));
        let rider = |(key, text): (Key, &str)| {
            self.rider_at(key.clone(), text)
                .or_else(|| self.reshaped(&key))
                .or_else(|| self.unseen_rider(&key))
        };
        changed.filter_map(rider).collect()
    }

    /// The keys that an edit decides for this source, with their new values.
    fn set_by<'e>(&self, Edit { at, value, .. }: &'e Edit) -> Vec<(Key, &'e str)> {
        let layers = self.values.layers.iter().enumerate().filter_map(|(index, layer)| {
            let is_hidden = |key: &Key| {
                let found = self.values.effective.lookup(key).tree;
                self.values.ruler(key) > Some(index) || found.text().is_some() && found.layer > index
            };
            let key = key_at(&layer.body, at).filter(|key| !is_hidden(key))?;
            Some((key, value.as_ref()?.as_str()?))
        });
        let is_override =
            files::file_of(at).is_some_and(|file| self.source.blocks.level_of(Some(file)).is_some());
        let entries = match value.as_ref().filter(|_| is_override) {
            Some(Value::Array(entries)) => entries.iter().collect(),
            entry => Vec::from_iter(entry),
        };
        let of_entry =
            |entry: &'e Value| Some((Key::parse(entry["name"].as_str()?).ok()?, entry["value"].as_str()?));
        layers.chain(entries.into_iter().filter_map(of_entry)).collect()
    }

    fn rider_at(&self, key: Key, new: &str) -> Option<Rider> {
        let values = &self.values.effective;
        if Spelled::parse(new).is_some_and(|it| last_part(it.name) == last_part(self.scope.image.normalized))
        {
            return match self.naming(&Site::whole(key)) {
                Naming::Other(name) | Naming::Namesake(name) => Some(Rider::Replaced(name)),
                Naming::This | Naming::Nothing => None,
            };
        }
        if let Some(name) = self.reader_of_global(&key) {
            return Some(Rider::Retagged { name, tag: values.text_at(&key).map(str::to_owned) });
        }
        let holder = values.get(&key.parent())?;
        let other_name = holder.version_key().filter(|_| holder.field("tag").is_none());
        let site = Site::tag(
            Some(key).filter(|key| key.name().is_some_and(|it| it == "tag" || Some(it) == other_name))?,
        );
        let Naming::Other(name) = self.naming(&site) else { return None };
        let app_version = || Some(Version::parse(self.chart.owner(&site.version)?.app_version()?));
        Some(Rider::Retagged { name, tag: site.shown(values).or_else(app_version).and_then(|it| it.tag) })
    }

    fn reshaped(&self, key: &Key) -> Option<Rider> {
        let found = self.values.effective.lookup(key);
        let clashes = match &found.tree.shape {
            Shape::Map(map) => found.depth == key.steps().len() && !map.is_empty(),
            _ => found.depth < key.steps().len() && found.tree.text().is_some(),
        };
        clashes.then(|| Rider::Reshaped(key.prefix(found.depth).to_string()))
    }

    fn unseen_rider(&self, key: &Key) -> Option<Rider> {
        let is_common = matches!(key.prefix(1).name(), Some("image" | "imageTag"));
        let (running, image) = (&self.scope.running, self.scope.image);
        let runs_no_other =
            running.reference(image).is_some() && running.references().all(|it| image.is(it.name));
        let is_at_risk = is_common
            && self.kind == Kind::Helm
            && self.chart.0.is_empty()
            && self.naming(&Site::tag(key.clone())) == Naming::Nothing
            && !runs_no_other;
        is_at_risk.then(|| Rider::Unseen {
            key: key.to_string(),
            is_new: self.values.effective.text_at(key).is_none(),
        })
    }

    /// Warns of images that the templates give the tag of a written key, unless their own rules see that.
    pub(super) fn warn_of_followers(&self, written: &[&Key]) {
        let values = &self.values.effective;
        let owner = |key: &Key| self.chart.owner(key).map(|chart| &chart.key);
        let may_follow = |site: &Site, key: &Key| {
            key.prefix(1).name() == Some("global")
                || site.shown(values).is_none() && owner(key) == owner(&site.version)
        };
        let mut others = self.other_images();
        others.retain(|(site, name)| {
            (site.shown(values).is_none() || !choice::has_rule(self.scope, name))
                && !written.contains(&&site.version)
                && site.shown_digest(values).is_none()
                && written.iter().any(|key| may_follow(site, key))
        });
        self.chart.prefetch_templates(others.iter().map(|(site, _)| &site.version));
        for (site, other) in others {
            let falls_back_sooner = |key: &Key| {
                values.text_at(key).is_some()
                    && self.chart.chained(&site.version, values).fallback.is_some_and(|first| first != *key)
            };
            let follows = |key: &&&Key| {
                may_follow(&site, key)
                    && match self.chart.preference(&site.version, key) {
                        Preference::Unread | Preference::Unknown => {
                            site.shown(values).is_none() && self.chart.joins(&site.version, key)
                        }
                        _ if choice::has_rule(self.scope, &other) && values.get(&site.version).is_some() => {
                            false
                        }
                        Preference::Other | Preference::Partly => true,
                        Preference::Own => site.shown(values).is_none() && !falls_back_sooner(key),
                        Preference::Either => site.shown(values).is_none(),
                    }
            };
            let Some(key) = written.iter().find(follows) else { continue };
            let message =
                format!("the templates give {other} the tag of `{key}` too, and it may lack the new one");
            let help = format!(
                "give it a tag of its own, or list it too and give both images {}",
                self.scope.annotation("group", "NAME")
            );
            host::warn(Problem::new("shared-tag", message).help(help).at(&self.source.spec.at));
        }
    }

    /// The `tag` keys beside other images' names, there or left out, with those names.
    fn other_images(&self) -> Vec<(Site, String)> {
        let mut sites = Vec::new();
        self.values.effective.walk(&mut |path, value, _| {
            let bare_name = || value.field("repository").filter(|_| value.version_key().is_none());
            sites.extend(
                value.field("tag").or_else(bare_name).map(|_| Site::tag(Key::from(path).child("tag"))),
            );
        });
        let with_name =
            |site| if let Naming::Other(name) = self.naming(&site) { Some((site, name)) } else { None };
        sites.into_iter().filter_map(with_name).collect()
    }

    /// Another image that takes a `global` tag in place of its own.
    fn reader_of_global(&self, key: &Key) -> Option<String> {
        key.under(&Key::default().child("global"))?;
        let values = &self.values.effective;
        self.other_images().into_iter().find_map(|(site, name)| {
            Rival::all(&site, values, self.scope.image, &|| None).iter().find(|rival| rival.key == *key)?;
            match self.chart.preference(&site.version, key) {
                Preference::Other | Preference::Partly | Preference::Either => Some(name),
                Preference::Own | Preference::Unknown => site.shown(values).is_none().then_some(name),
                Preference::Unread => None,
            }
        })
    }
}

/// The key that a layer keeps at a location, or would.
fn key_at(body: &Body, at: &Location) -> Option<Key> {
    let (start, root) = match body {
        Body::Set(key, ..) => (key.clone(), body.location(key)?),
        Body::Defaults(key, part) => (key.clone(), part.at.clone()),
        Body::Values(part) => (Key::default(), part.at.clone()),
        Body::Unseen => return None,
    };
    let last = |at: &Location| at.inner.last().unwrap_or(&at.pointer).clone();
    let key =
        pointer::keys(pointer::under(&last(at), &last(&root))?).fold(start, |key, name| key.child(&name));
    (body.location(&key).as_ref() == Some(at)).then_some(key)
}
