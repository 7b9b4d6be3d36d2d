//! The keys that a rule names for its image, and the keys that must not take its tag.

use tagwright_guest::{Problem, Rule};

use super::{Naming, Site, Tree};
use crate::{Image, Key};

/// The sites of the settings `TOOL.image-spec`, `-name`, `-tag` and `-digest`, whose keys `keys` gives by
/// that last word. Each may hold several, which pair up in order.
pub fn configured(
    rule: &Rule,
    tool: &str,
    keys: impl Fn(&str) -> Result<Vec<Key>, Problem>,
    values: &Tree,
) -> Result<Vec<Site>, Problem> {
    let (specs, names, mut tags) = (keys("spec")?, keys("name")?, keys("tag")?);
    if specs.is_empty() && tags.is_empty() && tool == "helm" {
        let beside = |name: &Key| Some(name.parent().child("tag")).filter(|tag| values.get(tag).is_some());
        // Image Updater's default, on which rules that name only the name's key rely.
        let default = || Key::default().child("image").child("tag");
        tags = names.iter().map(|name| beside(name).unwrap_or_else(default)).collect();
    }
    if specs.is_empty() && names.len() > tags.len() {
        let [name, tag] = ["name", "tag"].map(|part| format!("{tool}.image-{part}"));
        return Err(Problem::invalid_setting(&name, format!("each key in `{name}` needs one in `{tag}`"))
            .help(format!("add it to `{}`", rule.annotation(&tag))));
    }
    let (mut names, mut digests) = (names.into_iter(), keys("digest")?.into_iter());
    let sites: Vec<_> = if specs.is_empty() {
        tags.into_iter().map(|tag| Site { name: names.next(), ..Site::tag(tag) }).collect()
    } else {
        specs.into_iter().map(Site::whole).collect()
    };
    Ok(sites.into_iter().map(|site| Site { digest: digests.next(), ..site }).collect())
}

/// Why a configured site must not take the rule's tag. It may stand beside a mirror, or rename the image.
pub(super) fn objection(site: &Site, rule: &Rule, values: &Tree) -> Option<String> {
    let image = Image::of(rule);
    let (Naming::Other(other), false) = (site.naming(values, image), site.may_rename()) else { return None };
    Some(format!("`{}` is the tag of {other}, not of {}", site.version, image.written))
}

/// Refuses a version that the chart fills in with `tpl`: a tag written there would cut that off.
pub fn require_no_template(values: &Tree, key: &Key) -> Result<(), Problem> {
    let text = values.text_at(key).unwrap_or_default();
    if !text.contains("{{")
        || ![".Values.", ".Chart.", ".Release."].iter().any(|object| text.contains(object))
    {
        return Ok(());
    }
    Err(Problem::new("unresolved-placeholder", format!("the chart fills in `{key}`, which is `{text}`"))
        .help("name the key that it is filled from in `helm.image-tag`, or write a tag here"))
}
