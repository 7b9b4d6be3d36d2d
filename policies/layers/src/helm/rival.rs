//! Keys that a chart may prefer to the `tag` beside an image's name. Only its templates know.

use tagwright_guest::{Problem, Rule};

use super::chained::is_name_of_tag;
use super::{Naming, Site, Tree};
use crate::{Image, Key, Step};

/// Where charts keep one tag for several images, below `global`.
const SHARED: [&[&str]; 3] = [&["image", "tag"], &["imageTag"], &["tag"]];

/// Another key that seems to give a site's image its tag.
#[derive(Debug)]
pub struct Rival {
    /// Where it is.
    pub key: Key,
    /// What it holds.
    pub tag: String,
}

impl Rival {
    /// The keys with a tag that are for no other image. `running` gives the tag that pods run.
    pub fn all(site: &Site, values: &Tree, image: Image, running: &dyn Fn() -> Option<String>) -> Vec<Self> {
        if site.is_whole {
            return Vec::new();
        }
        let keys =
            shared(&site.version, values).into_iter().chain(of_components(&site.version, values, running));
        let is_for_no_other = |rival: &Self| {
            matches!(Site::tag(rival.key.clone()).naming(values, image), Naming::This | Naming::Nothing)
        };
        let others = keys.filter(|key| *key != site.version);
        others.filter_map(|key| Self::at(key, values)).filter(is_for_no_other).collect()
    }

    /// The keys, named like a tag, that hold this one.
    pub fn holding(tag: &str, values: &Tree) -> Vec<Key> {
        let mut found = Vec::new();
        values.walk(&mut |path, value, _| {
            if value.text() == Some(tag)
                && matches!(path.last(), Some(Step::Name(name)) if is_name_of_tag(name))
            {
                found.push(Key::from(path));
            }
        });
        found
    }

    /// A key, if it holds a tag.
    pub fn at(key: Key, values: &Tree) -> Option<Self> {
        Some(Self { tag: values.text_at(&key)?.to_owned(), key })
    }

    /// Why the site is not written when the templates prefer this key.
    pub fn proof(&self, site: &Site, rule: &Rule) -> Problem {
        let (key, setting) = (&self.key, rule.annotation("helm.image-tag"));
        self.problem("shadowed", "gives", site, rule)
            .help(format!("empty `{key}`, or name it in `{setting}`, which moves every image that reads it"))
    }

    /// Why the site is not written until the rule names a key.
    pub fn refusal(&self, site: &Site, rule: &Rule) -> Problem {
        self.problem("shadowed", "seems to give", site, rule)
    }

    /// The note for a rival that nothing confirms.
    pub fn doubt(&self, site: &Site, rule: &Rule) -> Problem {
        self.problem("unverified", "may give", site, rule)
    }

    /// The note for a rival that only some uses of the image take.
    pub fn pin(&self, site: &Site, rule: &Rule) -> Problem {
        let (Self { key, tag }, own, image) = (self, &site.version, Image::of(rule).written);
        let message =
            format!("a template prefers `{key}` to `{own}`, so one use of {image} may stay at {tag}");
        Problem::new("unverified", message).help(format!("to move it too, empty `{key}`"))
    }

    /// The note for an image's own tag that may beat the configured `global` one.
    pub fn over_global(&self, site: &Site, rule: &Rule) -> Problem {
        let help = format!("empty `{}`, or add it to `{}`", self.key, rule.annotation("helm.image-tag"));
        self.doubt(site, rule).help(help)
    }

    /// The note for an empty tag that some uses of the image may fill from the `appVersion` instead.
    pub fn lag(&self, site: &Site, rule: &Rule, app_version: &str) -> Problem {
        let (Self { key, tag }, own, image) = (self, &site.version, Image::of(rule).written);
        let message = format!(
            "`{key}` seems to give {image} its tag {tag}, but `{own}` is empty and may stand for the appVersion {app_version}"
        );
        Problem::new("unverified", message).help(format!("set `{own}` to the tag that should run"))
    }

    fn problem(&self, code: &str, gives: &str, site: &Site, rule: &Rule) -> Problem {
        let (Self { key, tag }, own, image) = (self, &site.version, Image::of(rule).written);
        let message =
            format!("`{key}` {gives} {image} its tag {tag}, and then a write to `{own}` has no effect");
        Problem::new(code, message).help(format!(
            "if the chart prefers `{own}`, name that in `{}`; if not, name `{key}`, which moves every image that reads it",
            rule.annotation("helm.image-tag")
        ))
    }
}

/// The `global` tags that a key's chart sees, overrides beside it, and tags next to its map `image`.
fn shared(tag: &Key, values: &Tree) -> Vec<Key> {
    let globals = (0..tag.steps().len()).map(|depth| tag.prefix(depth).child("global"));
    let in_global =
        |global: Key| SHARED.map(|path| path.iter().fold(global.clone(), |key, name| key.child(name)));
    let next_to_it = ["imageTag", "tag"].map(|name| tag.parent().parent().child(name));
    globals
        .filter(|global| values.get(global).is_some())
        .flat_map(in_global)
        .chain(["tagOverride", "overrideTag"].map(|name| tag.parent().child(name)))
        .chain(next_to_it.into_iter().filter(|_| tag.parent().name() == Some("image")))
        .collect()
}

/// For a `global` tag, those of the components that leave their image's name to it.
fn of_components(tag: &Key, values: &Tree, running: &dyn Fn() -> Option<String>) -> Vec<Key> {
    let (global, mut found) = (Key::default().child("global"), Vec::new());
    if tag.under(&global).is_some() {
        let running = running();
        values.walk(&mut |path, value, _| {
            let Some(tag) = value.field("tag").and_then(Tree::text) else { return };
            if running.as_deref() == Some(tag) || value.field("repository").is_some() {
                found.push(Key::from(path).child("tag"));
            }
        });
    }
    found.retain(|key| {
        key.parent().name() == Some("image") && values.text_at(&key.parent().child("repository")).is_none()
    });
    found
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_rival_holds_a_tag_that_is_for_no_other_image() {
        let api = "registry.example/shop/api";
        let own = |tag| json!({"repository": api, "tag": tag});
        let (local, global) = ("image.tag", "global.image.tag");
        for (values, site, running, want) in [
            (json!({"image": own(""), "global": {"imageTag": "1"}}), local, None, "global.imageTag"),
            (json!({"image": own(""), "global": {"imageTag": ""}}), local, None, ""),
            (json!({"image": own("2"), "global": {"imageTag": "1"}}), local, Some("1"), "global.imageTag"),
            (
                json!({"image": own(""), "global": {"image": {"repository": "a/b", "tag": "1"}}}),
                local,
                None,
                "",
            ),
            (json!({"image": {"repository": api}, "imageTag": "1"}), local, Some("1"), "imageTag"),
            (json!({"a": {"image": own("")}, "imageTag": "1"}), "a.image.tag", None, ""),
            (
                json!({"global": {"image": own("")}, "a": {"image": {"repository": "", "tag": "1"}}}),
                global,
                None,
                "a.image.tag",
            ),
            (json!({"global": {"image": own("")}, "a": {"image": {"tag": "1"}}}), global, None, ""),
            (
                json!({"global": {"image": own("")}, "a": {"image": {"tag": "1"}}}),
                global,
                Some("1"),
                "a.image.tag",
            ),
        ] {
            let (site, image) =
                (Site::tag(Key::parse(site).unwrap()), Image { normalized: api, written: api });
            let found = Rival::all(&site, &Tree::new(&values, 0), image, &|| running.map(str::to_owned));
            assert_eq!(
                found.iter().map(|it| it.key.to_string()).collect::<String>(),
                want,
                "{values} {running:?}"
            );
        }
    }
}
