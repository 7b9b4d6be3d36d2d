//! Searching effective values for an image.

use tagwright_guest::writer::documents::Query;

use super::key_sets::{NAME_KEYS, is_in_reference};
use super::{KeySet, Naming, Tree, globals};
use crate::{Image, Key, Spelled, Step, last_part};

/// Below this, the number in `name:22` is more likely a major version than a port.
const LOWEST_PORT: u16 = 80;
/// Parts of keys under which `name:word` is an address or a login.
const OTHER_USES: [&str; 11] =
    ["addr", "auth", "credential", "endpoint", "host", "login", "owner", "pass", "secret", "url", "user"];

/// What the values show of an image.
#[derive(Clone, Debug, Default)]
pub struct Findings {
    /// Where they name it together with its version.
    pub key_sets: Vec<KeySet>,
    /// Keys that name it while its tag is elsewhere.
    pub mentions: Vec<Key>,
    /// A subchart that names it, and is switched off.
    pub disabled: Option<Key>,
}

enum Sighting {
    KeySet(KeySet),
    /// It has the shape of a key set, but nothing beside the name says that it is about an image.
    Weak(KeySet),
    Mention,
}

impl Findings {
    /// Forgets what was found in the values for a subchart that is switched off.
    pub fn leave_out(&mut self, subchart: &Key) {
        let is_inside = |key: &Key| key.under(subchart).is_some();
        if self.key_sets.extract_if(.., |key_set| is_inside(&key_set.version)).count() > 0 {
            self.disabled = Some(subchart.clone());
        }
        self.mentions.retain(|key| !is_inside(key));
    }

    pub(super) fn add(&mut self, key_set: KeySet) {
        if self.key_sets.iter().all(|old| old.version != key_set.version) {
            self.key_sets.push(key_set);
        }
    }
}

/// Finds the references to an image, and the maps that name it beside `tag`.
pub fn find(values: &Tree, image: Image) -> Findings {
    let (mut findings, mut weak) = (Findings::default(), Vec::new());
    let needle = last_part(image.normalized);
    values.walk_matching(Query::Words(needle), &mut |path, value, holder| {
        let Some(spelled) = value.text().filter(|text| text.contains(needle)).and_then(Spelled::parse) else {
            return;
        };
        match sight(values, image, path, &spelled, holder) {
            Some(Sighting::KeySet(key_set)) => findings.add(key_set),
            Some(Sighting::Weak(key_set)) => weak.push(key_set),
            Some(Sighting::Mention) => findings.mentions.push(path.into()),
            None => {}
        }
    });
    let tag = |key_set: &KeySet| key_set.shown(values).and_then(|shown| shown.tag);
    let known: Vec<_> = findings.key_sets.iter().map(tag).collect();
    for key_set in weak.into_iter().filter(|key_set| known.is_empty() || known.contains(&tag(key_set))) {
        findings.add(key_set);
    }
    findings
}

fn sight(values: &Tree, image: Image, path: &[Step], spelled: &Spelled, holder: &Tree) -> Option<Sighting> {
    let key = Key::from(path);
    let name = key.name().unwrap_or_default();
    let is_telling = spelled.name.contains('/') || is_about_images(path);
    if let Some(tag) = holder.field("tag")
        && spelled.rest.is_empty()
        && NAME_KEYS.contains(&name)
    {
        let key_set = KeySet::tag(key.parent().child("tag"));
        // A lone word under `name` is as likely that of a release or a host.
        let is_placed = ["registry", "repository"].iter().any(|name| holder.field(name).is_some());
        let is_clear = name != "name" || is_placed || is_telling || tag.text().is_none_or(is_version);
        let sighting = if is_clear { Sighting::KeySet } else { Sighting::Weak };
        return (key_set.naming(values, image) == Naming::This).then(|| sighting(key_set));
    }
    if !is_in_reference(image, spelled, values, &key) {
        return None;
    }
    if !spelled.rest.is_empty() {
        return if is_telling {
            Some(Sighting::KeySet(KeySet::whole(key)))
        } else {
            short_reference(key, spelled)
        };
    }
    if path.iter().any(|step| ends_with_any(step, &["annotations", "labels"])) {
        return None;
    }
    let is_image_key = name.to_ascii_lowercase().ends_with("image");
    if is_image_key && !has_tag_apart(values, &key, holder) {
        return Some(Sighting::KeySet(KeySet::whole(key)));
    }
    let is_name = name == "name" || name.to_ascii_lowercase().contains("repo") || is_about_images(path);
    (is_image_key || name == "repository" || is_name && spelled.name.contains('/'))
        .then_some(Sighting::Mention)
}

/// Tells `redis:7` from `redis:6379` and `redis:s3cret`.
fn short_reference(key: Key, spelled: &Spelled) -> Option<Sighting> {
    let (tag, name) =
        (spelled.rest.trim_start_matches(':'), key.name().unwrap_or_default().to_ascii_lowercase());
    let version = tag.trim_start_matches('v');
    let (major, rest) = version.split_at(version.bytes().take_while(u8::is_ascii_digit).count());
    let has_minor = rest.strip_prefix('.').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
    let is_low = major.parse::<u16>().is_ok_and(|major| major < LOWEST_PORT);
    if tag == "latest" || !major.is_empty() && has_minor || tag.contains("@sha") {
        Some(Sighting::KeySet(KeySet::whole(key)))
    } else if !is_low && tag.parse::<u16>().is_ok() || OTHER_USES.iter().any(|word| name.contains(word)) {
        None
    } else if is_low && (rest.is_empty() || rest.starts_with('-')) {
        Some(Sighting::KeySet(KeySet::whole(key)))
    } else {
        Some(Sighting::Weak(KeySet::whole(key)))
    }
}

fn is_version(tag: &str) -> bool {
    tag == "latest" || tag.trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit())
}

/// Whether a template is likely to put a tag from another key after a bare name in this map.
fn has_tag_apart(values: &Tree, key: &Key, holder: &Tree) -> bool {
    let is_shared = |name| values.field(name).or_else(|| globals::seen_from(values, key, &[name])).is_some();
    holder.version_key().is_some() || ["tag", "imageTag"].into_iter().any(is_shared)
}

/// A component's name, such as `imageResizer`, says nothing of the keys below it.
fn is_about_images(path: &[Step]) -> bool {
    matches!(path.last(), Some(Step::Name(name)) if name.to_ascii_lowercase().contains("image"))
        || path.iter().any(|step| ends_with_any(step, &["image", "images"]))
}

fn ends_with_any(step: &Step, endings: &[&str]) -> bool {
    matches!(step, Step::Name(name) if endings.iter().any(|end| name.to_ascii_lowercase().ends_with(end)))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_image_is_found_where_values_name_it() {
        let (api, redis) = ("registry.example/shop/api", "docker.io/library/redis");
        for (image, values, want) in [
            (api, json!({"a": {"repository": api, "tag": "1"}}), "a.tag"),
            (api, json!({"a": {"name": api, "tag": ""}, "b": {"image": api, "tag": null}}), "a.tag b.tag"),
            (api, json!({"image": api, "tag": "1"}), "tag"),
            (api, json!({"jobs": [{"run": "shop/api:1"}]}), "jobs[0].run"),
            (
                api,
                json!({"a": {"registry": "registry.example", "repository": "shop/api", "tag": "1"}}),
                "a.tag",
            ),
            (api, json!({"a": {"registry": "other.example", "repository": "shop/api", "tag": "1"}}), ""),
            (
                api,
                json!({"global": {"imageRegistry": "other.example"}, "a": {"image": "shop/api", "tag": "1"}}),
                "",
            ),
            (api, json!({"a": {"repository": "registry.example/shop", "name": "api", "tag": "1"}}), "a.tag"),
            (api, json!({"a": {"repository": api, "tag": format!("{api}:1")}}), "a.tag"),
            (api, json!({"a": {"repository": format!("{api}-docs"), "tag": "1"}}), ""),
            (api, json!({"a": {"repository": api}}), ""),
            (api, json!({"image": api, "imageTag": "1"}), ""),
            (api, json!({"image": api}), "image"),
            (api, json!({"a": {"image": api}, "global": {"tag": "1"}}), ""),
            (redis, json!({"auth": "redis:s3cret", "owner": "redis:redis", "cache": "redis:7.0"}), "cache"),
            (
                redis,
                json!({"a": {"name": "redis", "tag": "prod"}, "image": {"name": "redis", "tag": "7"}}),
                "image.tag",
            ),
            (redis, json!({"global": {"imageRegistry": "other.example"}, "sidecar": "redis:7.0"}), "sidecar"),
            (
                redis,
                json!({"nameOverride": "redis", "host": "redis:6379", "images": {"cache": "redis:7"}}),
                "images.cache",
            ),
            (redis, json!({"cache": "redis:7", "queue": "redis:6379", "queueHost": "redis:7"}), "cache"),
            (redis, json!({"password": "redis:9fK2xLq7", "authProxy": "redis:7.0.1"}), "authProxy"),
            (
                redis,
                json!({"dsn": "redis:9fK2xLq7", "pool": "redis:6379-6380", "cache": "redis:7-alpine"}),
                "cache",
            ),
            (redis, json!({"imageResizer": {"REDIS_AUTH": "redis:word", "queue": "redis:6379"}}), ""),
            (redis, json!({"cache": "redis:alpine", "auth": "redis:s3cret"}), "cache"),
            (redis, json!({"a": "redis:alpine", "b": "redis:other", "image": "redis:alpine"}), "image a"),
            (redis, json!({"a": {"name": "redis", "tag": "alpine"}}), "a.tag"),
            (redis, json!({"a": {"name": "redis", "tag": "7.0"}, "image": "redis:6.2"}), "a.tag image"),
            (redis, json!({"a": {"name": "redis", "repository": "valkey/valkey", "tag": "8"}}), ""),
            (redis, json!({"a": {"registry": "docker.io", "repository": "redis", "tag": "7"}}), "a.tag"),
        ] {
            let found = find(&Tree::new(&values, 0), Image { normalized: image, written: image });
            let keys: Vec<_> = found.key_sets.iter().map(|key_set| key_set.version.to_string()).collect();
            assert_eq!(keys.join(" "), want, "{values}");
        }
    }
}
