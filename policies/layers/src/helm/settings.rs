//! The keys that a rule names for its image, and the keys that must not take its tag.

use tagwright_guest::Code;
use tagwright_guest::{Problem, Rule};

use super::{KeySet, Naming, Tree};
use crate::{Image, Key};

/// The key sets that the settings `TOOL.image-spec`, `-name`, `-tag` and `-digest` name. `keys` takes that
/// last word and returns the setting's keys. A setting may hold several, which pair up in order.
pub fn configured(
    rule: &Rule,
    tool: &str,
    keys: impl Fn(&str) -> Result<Vec<Key>, Problem>,
    values: &Tree,
) -> Result<Vec<KeySet>, Problem> {
    let (specs, names, mut tags) = (keys("spec")?, keys("name")?, keys("tag")?);
    if specs.is_empty() && tags.is_empty() && tool == "helm" {
        tags = names.iter().map(|name| implied_tag(name, Image::of(rule), values)).collect();
    }
    if specs.is_empty() && names.len() > tags.len() {
        let [name, tag] = ["name", "tag"].map(|part| format!("{tool}.image-{part}"));
        return Err(Problem::invalid_setting(&name, format!("each key in `{name}` needs one in `{tag}`"))
            .help(format!("add it to `{}`", rule.annotation(&tag))));
    }
    let (mut names, mut digests) = (names.into_iter(), keys("digest")?.into_iter());
    let key_sets: Vec<_> = if specs.is_empty() {
        tags.into_iter().map(|tag| KeySet { name: names.next(), ..KeySet::tag(tag) }).collect()
    } else {
        specs.into_iter().map(KeySet::whole).collect()
    };
    Ok(key_sets.into_iter().map(|key_set| KeySet { digest: digests.next(), ..key_set }).collect())
}

/// Image Updater's default key, on which rules that name only the name's key rely.
fn default_tag() -> Key {
    Key::default().child("image").child("tag")
}

/// The tag's key for a rule that gives only the key of the name: the `tag` beside that key. If the values
/// lack it but have the default key, and name no other image there, the default key is used.
fn implied_tag(name: &Key, image: Image, values: &Tree) -> Key {
    let (beside, default) = (name.parent().child("tag"), KeySet::tag(default_tag()));
    let is_free = matches!(default.naming(values, image), Naming::This | Naming::Nothing);
    let takes_default = values.get(&beside).is_none() && values.get(&default.version).is_some() && is_free;
    if takes_default { default.version } else { beside }
}

/// Whether nothing but the key of the name suggests that the chart reads a key set's tag.
pub(super) fn is_only_implied(key_set: &KeySet, rule: &Rule, values: &Tree) -> bool {
    let is_named = ["helm.image-tag", "helm.image-spec"].iter().any(|setting| rule.get(setting).is_some());
    let is_implied =
        rule.get("helm.image-name").is_some() && !is_named && key_set.version.name() == Some("tag");
    is_implied && key_set.version != default_tag() && values.get(&key_set.version).is_none()
}

/// Why a configured key set must not take the rule's tag. It may stand beside a mirror, or rename the image.
pub(crate) fn objection(key_set: &KeySet, rule: &Rule, values: &Tree) -> Option<String> {
    let image = Image::of(rule);
    let (Naming::Other(other), false) = (key_set.naming(values, image), key_set.may_rename()) else {
        return None;
    };
    Some(format!("`{}` is the tag of {other}, not of {}", key_set.version, image.written))
}

/// Refuses a version that the chart fills in with `tpl`: a tag written there would cut that off.
pub fn require_no_template(values: &Tree, key: &Key) -> Result<(), Problem> {
    let text = values.text_at(key).unwrap_or_default();
    if !text.contains("{{")
        || ![".Values.", ".Chart.", ".Release."].iter().any(|object| text.contains(object))
    {
        return Ok(());
    }
    Err(Problem::new(Code::UnresolvedPlaceholder, format!("the chart fills in `{key}`, which is `{text}`"))
        .help("name the key that it is filled from in `helm.image-tag`, or write a tag here"))
}
