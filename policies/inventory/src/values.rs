//! Images in Helm values, or in the fields of any resource.
//!
//! The keys suggest which image a version is for. Where they leave a doubt, a render tells.

mod names;

use tagwright_guest::writer::rendering::{self, Output, Trial};
use tagwright_guest::writer::{Dependency, documents};
use tagwright_layers::files::Part;
use tagwright_layers::helm::{Body, KeySet, Layer, Tree, Values};
use tagwright_layers::{Key, Step, Version};

use self::names::{Guess, is_about_images};
use crate::{not_listed, place};

/// Those of one document, or of a part of it.
pub fn in_part(part: &Part) -> Vec<Dependency> {
    in_layers(&layers([part.clone()]), None)
}

/// Those of the YAML in a string.
pub(crate) fn in_text(text: &Part) -> Vec<Dependency> {
    parsed(text).as_ref().map(in_part).unwrap_or_default()
}

/// What stands under `image` in a string of YAML that is no values, such as the template of a pod.
pub(crate) fn in_embedded(text: &Part) -> Vec<Dependency> {
    let is_image = |it: &Dependency| {
        it.place.at.inner.last().is_some_and(|at| at.ends_with("/image") || at.ends_with("/image/tag"))
    };
    let may_hold = text.json.as_str().is_some_and(may_embed);
    if may_hold { in_text(text).into_iter().filter(is_image).collect() } else { Vec::new() }
}

fn may_embed(text: &str) -> bool {
    text.contains('\n') && text.contains("image:")
}

/// The YAML in a string. None: there is none.
pub(crate) fn parsed(text: &Part) -> Option<Part> {
    Some(Part::new(text.at.inside(), documents::parse(text.json.as_str()?).ok()?))
}

/// Values, lowest first.
pub(crate) fn layers(parts: impl IntoIterator<Item = Part>) -> Values<()> {
    let layer = |part| Layer { name: "values".to_owned(), body: Body::Values(part), origin: () };
    Values::new(parts.into_iter().map(layer).collect())
}

/// Each version that some layer sets, at the layer that wins. `source` is the declared source that takes them.
pub fn in_layers<T>(values: &Values<T>, source: Option<&str>) -> Vec<Dependency> {
    let tree = &values.effective;
    let (mut key_sets, mut embedded) = (Vec::new(), Vec::new());
    // A subchart may be a third party's. One of the repository's own is listed as the input that it is.
    let location = |key: &Key| match &values.layers.get(values.ruler(key)?)?.body {
        Body::Defaults(under, _) if !under.steps().is_empty() => None,
        body => body.location(key),
    };
    tree.walk(&mut |path, value, holder| match value.text() {
        Some(text) if may_embed(text) => {
            embedded.extend(location(&Key::from(path)).map(|at| Part { at, json: text.into() }))
        }
        text => key_sets.extend(text.and_then(|text| key_set(path, text, holder))),
    });
    let is_in_doubt = key_sets.iter().any(|key_set| !Guess::of(key_set, tree).is_certain());
    let output = if is_in_doubt { source.and_then(render) } else { None };
    let merged = output.as_ref().map(|output| Tree::new(&output.values, 0));

    let dependency = |key_set: &KeySet| {
        let key = &key_set.version;
        let at = location(key)?;
        let mut version = key_set.shown(tree)?;
        version.digest = version.digest.or_else(|| key_set.shown_digest(tree));
        let guess = Guess::of(key_set, merged.as_ref().filter(|it| it.get(key).is_some()).unwrap_or(tree));
        let rendered = output.as_ref().and_then(|output| guess.among(&output.uses, &version));
        let Some(name) = rendered.or_else(|| guess.likeliest()) else {
            if is_about_images(key.steps()) {
                let help = "name the image beside the tag, or give its chart with `--repo URL=DIR`";
                not_listed(&at, "an image's tag", "no readable file names the image", help);
            }
            // A render shows the old version, so after a change it no longer tells the name. The place still counts.
            return output.as_ref().map(|_| Dependency::image("", place(at, version)));
        };
        let mut place = place(at, version);
        place.layers = values.explain(key);
        Some(Dependency::image(name, place))
    };
    key_sets.iter().filter_map(dependency).chain(embedded.iter().flat_map(in_embedded)).collect()
}

fn render(source: &str) -> Option<Output> {
    let mut trial = Trial::of(source);
    trial.with_values = true;
    rendering::render(trial).ok()
}

/// The key set of a scalar, if it may be an image's version.
fn key_set(path: &[Step], text: &str, holder: &Tree) -> Option<KeySet> {
    // Keel's block holds the keys of images, and not the images.
    if matches!(path.first(), Some(Step::Name(top)) if top == "keel") {
        return None;
    }
    if names::is_whole_reference(path, text, holder) {
        return Some(KeySet::whole(Key::from(path)));
    }
    (names::is_tag_key(path) && !Version::parse(text).is_unknown()).then(|| KeySet::tag(Key::from(path)))
}
