//! What a tenant's edit may do: put the chosen version where the image is, and nothing else.
//!
//! The writer's word on where that is counts for nothing, since the tenant chooses the writer and its
//! settings. So each edit is judged by what it did to the document, in terms that need no knowledge
//! of any kind of resource: references to the image, and keys that are named as tags.

use std::collections::HashSet;

use serde_json::{Map, Value};
use tagwright_syntax::key::names_a_version;
use tagwright_syntax::{Reference, is_digest, pointer};
use tagwright_yaml::Fragment;

use super::words::{differing_words, is_edge, key_before};
use super::{Tenant, text_edits};
use crate::Version;
use crate::documents::{Edit, Location, Reads, View, list_item};
use crate::problem::Stop;

/// Keys under which a map names its image.
const NAME_KEYS: [&str; 4] = ["newName", "repository", "repo", "image"];
/// The only keys of a list entry that may be new: a parameter or variable, or a kustomize image.
const ENTRY_KEYS: [&str; 7] = ["name", "value", "forceString", "forcestring", "newName", "newTag", "digest"];
/// The blocks whose lists an override file replaces whole.
const OVERRIDDEN: [&str; 3] = ["helm", "kustomize", "plugin"];
/// In a map of images, keys with these words say where images come from.
const SOURCE_WORDS: [&str; 3] = ["registry", "repo", "pull"];

/// `reads` is what the writer saw, from which it may repeat the entries that a new list hides.
pub(crate) fn check_edits(
    tenant: &Tenant,
    image: &str,
    chosen: &[&Version],
    view: &View,
    reads: &Reads,
    edits: &[Edit],
) -> Result<(), Stop> {
    let was_read = |parent: &str, key: &str, item: &Value| {
        reads.documents().any(|document| {
            let whole = Location { document: document.clone(), pointer: String::new(), inner: Vec::new() };
            holds_entry(&view.fragment(&whole).with_source_text(), parent, key, item)
        })
    };
    let judge = Judge { tenant, image, chosen, was_read: &was_read };
    let mut before = view.clone();
    for edit in edits {
        let after = before.with(std::slice::from_ref(edit))?;
        if edit.location.span().is_some() {
            text_edits::check(tenant, &before, edit, |it| {
                judge.may_set(&it.pointer, None, Some(&it.old), &it.new)
            })?;
            before = after;
            continue;
        }
        let scope = before.reach(&edit.location);
        let path = scope.path();
        let path = path.strip_prefix(list_item(&edit.location.pointer)).unwrap_or(&path).to_owned();
        if let Err(pointer) = judge.check(&path, before.fragment(&scope), after.fragment(&scope)) {
            let act = format!("make this change to {pointer} in {}", edit.location.document.file);
            return Err(tenant.denial(act, "pointers").at(Some(edit.location.clone())).refused());
        }
        before = after;
    }
    Ok(())
}

struct Judge<'a> {
    tenant: &'a Tenant,
    image: &'a str,
    chosen: &'a [&'a Version],
    /// Whether the writer saw an entry in a list at these last two keys, such as `helm/parameters`.
    was_read: &'a dyn Fn(&str, &str, &Value) -> bool,
}

type Siblings<'a> = Option<&'a Map<String, Value>>;

impl Judge<'_> {
    /// Err: the pointer of a change that is not allowed.
    fn check(&self, path: &str, old: Fragment, new: Fragment) -> Result<(), String> {
        // Source text hides a change of type, and to a template `"false"` is true.
        let [was, is] = [&old, &new].map(|side| side.spellings.iter().cloned().collect::<HashSet<_>>());
        let (old, new) = (old.with_source_text(), new.with_source_text());
        match was.symmetric_difference(&is).filter(|(at, _)| old.pointer(at) == new.pointer(at)).min() {
            Some((retyped, _)) => Err([path, retyped].concat()),
            None => self.compare(path, None, &old, &new),
        }
    }

    /// A null that comes or goes is a change: in Helm values it deletes the chart's default.
    fn compare_members(
        &self,
        path: String,
        siblings: Siblings<'_>,
        old: Option<&Value>,
        new: Option<&Value>,
    ) -> Result<(), String> {
        match (old, new) {
            (None, Some(Value::Null)) | (_, None) => Err(path),
            (old, Some(new)) => self.compare(&path, siblings, old.unwrap_or(&Value::Null), new),
        }
    }

    /// An `old` null also stands for absent.
    fn compare(&self, path: &str, siblings: Siblings<'_>, old: &Value, new: &Value) -> Result<(), String> {
        let is_allowed = match (old, new) {
            _ if old == new => true,
            (Value::Object(_) | Value::Null, Value::Object(entries)) if !entries.is_empty() => {
                let removed =
                    old.as_object().into_iter().flat_map(Map::keys).filter(|key| !entries.contains_key(*key));
                let compare = |key: &String| {
                    self.compare_members(pointer::join(path, key), Some(entries), old.get(key), new.get(key))
                };
                return entries.keys().chain(removed).try_for_each(compare);
            }
            (Value::Array(_) | Value::Null, Value::Array(items)) if !items.is_empty() => {
                let kept = old.as_array().map_or(0, Vec::len);
                return (0..kept.max(items.len())).try_for_each(|index| {
                    let (at, item) = (format!("{path}/{index}"), &new[index]);
                    match index < kept {
                        true => self.compare_members(at, None, old.get(index), new.get(index)),
                        false if old.is_null() && self.is_repeated(path, item) => Ok(()),
                        false => self.check_entry(&at, item),
                    }
                });
            }
            (Value::String(_) | Value::Null, Value::String(new)) => {
                self.may_set(path, siblings, old.as_str(), new)
            }
            _ => false,
        };
        if is_allowed { Ok(()) } else { Err(path.to_owned()) }
    }

    /// A new list entry is there to carry the version. Its `name` says for what, and is judged with it.
    fn check_entry(&self, path: &str, item: &Value) -> Result<(), String> {
        let Some(entry) = item.as_object() else {
            return self.compare_members(path.to_owned(), None, None, Some(item));
        };
        let carries = ["value", "newTag", "digest"].iter().any(|key| entry.contains_key(*key));
        // Helm would read the name `a=b,image.tag` as two assignments.
        let is_one_key = text(Some(entry), "name").is_some_and(|name| !name.contains(['=', ',', '\n']));
        if !carries || !is_one_key || entry.keys().any(|key| !ENTRY_KEYS.contains(&key.as_str())) {
            return Err(path.to_owned());
        }
        let check = |(key, new): (&String, _)| {
            self.compare_members(pointer::join(path, key), Some(entry), None, Some(new))
        };
        entry.iter().filter(|(key, _)| *key != "name").try_for_each(check)
    }

    /// Whether a new list of an override file repeats this entry of one that it hides.
    fn is_repeated(&self, list: &str, item: &Value) -> bool {
        let keys: Vec<_> = pointer::keys(list).collect();
        matches!(&keys[..], [parent, key] if OVERRIDDEN.contains(&parent.as_str()) && (self.was_read)(parent, key, item))
    }

    fn may_set(&self, path: &str, siblings: Siblings<'_>, old: Option<&str>, new: &str) -> bool {
        let keys: Vec<_> = pointer::keys(path).collect();
        let keys: Vec<_> = keys.iter().rev().map(String::as_str).collect();
        let is_named_entry =
            siblings.is_some_and(|siblings| siblings.contains_key("name") && siblings.contains_key("value"));
        let own_key = keys.iter().copied().find(|key| key.parse::<usize>().is_err()).unwrap_or_default();
        if is_named_entry && matches!(own_key, "forceString" | "forcestring") {
            return new == "true" && self.carries_version(siblings);
        }
        let is_item = keys.first() != Some(&own_key);
        let (lead, old_word, new_word) = match (old.unwrap_or_default(), new.split_once('=')) {
            // A new kustomize entry starts with the name that it replaces.
            ("", Some((name, word))) if is_item && own_key == "images" && Reference::parse(name).is_ok() => {
                ("=", "", word)
            }
            (old, _) => differing_words(old, new),
        };
        // A parameter's name, or in a text such as a template the word before the value, is its key.
        let name =
            key_before(lead).or(text(siblings, "name").filter(|_| is_named_entry && own_key == "value"));
        let label = name.unwrap_or(own_key);
        // The keys that lead to the value, from the innermost.
        let trail = name.map_or(keys, |name| name.rsplit('.').collect());
        let in_images = match trail[..] {
            [key, "images", ..] | [key, "tags", "images" | "image", ..] => {
                !SOURCE_WORDS.iter().any(|word| key.to_lowercase().contains(word))
            }
            _ => false,
        };
        let is_granted = self.tenant.is_granted_pointer(path);
        let is_open =
            old_word.is_empty() && (is_granted || in_images || label.to_lowercase().contains("image"));

        let (old_word, new_word) = match (old_word.strip_prefix('/'), new_word.strip_prefix('/')) {
            // The registry is a template's expression.
            (Some(old), Some(new)) if lead.ends_with('}') => (old, new),
            _ => (old_word, new_word),
        };
        // Within a text one word may change. A whole value may have been a placeholder.
        if !lead.is_empty() && old_word.contains(is_edge) {
            return false;
        }
        if let Some(reference) = self.reference(new_word) {
            let own = self.reference(old_word);
            // A name that loses its registry is another registry's.
            let keeps_name = old_word.is_empty()
                || reference.normalized() == self.image
                || own.as_ref().is_some_and(|own| own.name() == reference.name());
            let is_in_place = match (reference.tag(), reference.digest()) {
                // The name alone, for the key beside a tag.
                (None, None) => {
                    let replaces_name = own.is_some_and(|own| own.name() == old_word);
                    is_granted || replaces_name || is_open || (label == "newName" && old_word.is_empty())
                }
                (tag, digest) => {
                    self.is_chosen(tag, digest)
                        && (is_granted || own.is_some() || is_open || lead.ends_with('=') && in_images)
                }
            };
            return keeps_name && is_in_place;
        }
        let is_for_image = self.sibling_names_image(siblings, trail.get(2) == Some(&"images"));
        let is_version_key = in_images
            || names_a_version(label)
            || matches!(trail[..], ["version" | "sha", "image", ..])
            || (is_for_image == Some(true) && matches!(label, "version" | "sha"));
        let old_tag = old_word.split_once('@').map_or(old_word, |(tag, _)| tag);
        let replaces_version = is_digest(old_tag) || !old_tag.contains([':', '/']);
        self.is_version(new_word)
            && (is_granted || (is_version_key && replaces_version && is_for_image != Some(false)))
    }

    /// The word as a reference to the image, perhaps without its registry.
    fn reference<'w>(&self, word: &'w str) -> Option<Reference<'w>> {
        let is_path = |reference: &Reference<'_>| {
            reference.host().is_none()
                && self.image.strip_suffix(reference.name()).is_some_and(|rest| rest.ends_with('/'))
        };
        Reference::parse(word)
            .ok()
            .filter(|reference| reference.normalized() == self.image || is_path(reference))
    }

    fn is_chosen(&self, tag: Option<&str>, digest: Option<&str>) -> bool {
        self.chosen.iter().any(|chosen| {
            tag.is_none_or(|tag| chosen.tag.as_deref() == Some(tag))
                && digest.is_none_or(|d| chosen.digest.as_deref() == Some(d))
        })
    }

    /// The chosen tag, digest or both. A label may add or drop the tag's `v`, and a template may add the
    /// digest's algorithm or the tag's suffix.
    fn is_version(&self, word: &str) -> bool {
        let Version { tag, digest } = Version::parse(word);
        let spellings = tag
            .iter()
            .flat_map(|tag| [tag.clone(), format!("v{tag}"), tag.trim_start_matches('v').to_owned()]);
        let is_start = |chosen: &&Version| {
            let rest = chosen
                .tag
                .as_deref()
                .and_then(|tag| tag.trim_start_matches('v').strip_prefix(word.trim_start_matches('v')));
            word.contains(|c: char| c.is_ascii_digit())
                && rest.is_some_and(|rest| rest.starts_with(['-', '_']))
        };
        self.is_chosen(None, Some(word))
            || self.is_chosen(None, Some(&format!("sha256:{word}")))
            || self.chosen.iter().any(is_start)
            || spellings.into_iter().any(|tag| self.is_chosen(Some(&tag), digest.as_deref()))
    }

    fn carries_version(&self, siblings: Siblings<'_>) -> bool {
        text(siblings, "value").is_some_and(|value| self.is_version(value) || self.reference(value).is_some())
            || text(siblings, "name").is_some_and(names_a_version)
    }

    /// Whether the image that a map names is this one. None: it names none.
    fn sibling_names_image(&self, siblings: Siblings<'_>, is_listed_image: bool) -> Option<bool> {
        let name = NAME_KEYS.into_iter().find_map(|key| text(siblings, key)).filter(|name| !name.is_empty());
        // A kustomize entry without a new name is for the image that it is named after.
        let is_image = |name: &&str| {
            text(siblings, "value").is_none()
                && (name.contains('/')
                    || text(siblings, "newTag").is_some()
                    || is_listed_image && text(siblings, "tag").is_none())
        };
        let name = name.or_else(|| text(siblings, "name").filter(is_image));
        name.filter(|name| Reference::parse(name).is_ok()).map(|name| self.reference(name).is_some())
    }
}

fn text<'a>(siblings: Siblings<'a>, key: &str) -> Option<&'a str> {
    siblings?.get(key)?.as_str()
}

fn holds_entry(value: &Value, parent: &str, key: &str, item: &Value) -> bool {
    let here = value[parent][key].as_array().is_some_and(|items| items.contains(item));
    let inside = |child| holds_entry(child, parent, key, item);
    here || value.as_object().is_some_and(|map| map.values().any(inside))
        || value.as_array().is_some_and(|list| list.iter().any(inside))
}

#[cfg(test)]
mod tests;
