//! Which keys hold an image's version, and which image the keys around them name.

use tagwright_guest::Reference;
use tagwright_guest::syntax::is_tag;
use tagwright_guest::writer::rendering::ImageUse;
use tagwright_layers::helm::{KeySet, Tree};
use tagwright_layers::{Key, Step, Version, last_part};

/// Repositories there are git's, and their tags no image's.
const FORGES: [&str; 3] = ["bitbucket.org", "github.com", "gitlab.com"];

/// The names that an image may have, the likeliest first.
pub(super) struct Guess {
    names: Vec<String>,
    /// Whether the keys show that it is an image at all.
    is_image: bool,
}

impl Guess {
    pub(super) fn of(key_set: &KeySet, values: &Tree) -> Self {
        let (key, holder) = (&key_set.version, key_set.version.parent());
        let beside = |name: &str| values.text_at(&holder.child(name));
        if let Some(reference) = key_set.reference(values) {
            return Self { names: vec![with_registry(beside("registry"), reference.name)], is_image: true };
        }
        // `initImageTag` goes with `initImage` or `initImageRepository`.
        let prefix = key
            .name()
            .and_then(|name| name.strip_suffix("Tag").or(name.strip_suffix("_tag")))
            .unwrap_or_default();
        let field = |name: &str| match prefix {
            "" => beside(&name.to_lowercase()),
            _ => beside(&format!("{prefix}{name}")).or_else(|| beside(prefix).filter(|_| name == "Image")),
        };
        let [repository, image, name] =
            [field("Repository").or(field("Repo")), field("Image"), field("Name")];
        let is_in_image_map = is_about_images(key.steps());
        let own_part = image.or(name.filter(|_| is_in_image_map && holder.name().is_some()));
        let joined =
            repository.zip(own_part).filter(|(start, end)| last_part(start) != *end && !end.contains('.'));
        let joined = joined.map(|(start, end)| format!("{start}/{end}"));
        let registry = global_registry(values, key).or(field("Registry"));
        let names = joined.as_deref().into_iter().chain(image).chain(repository).chain(name);
        let names: Vec<_> = names.filter(|it| is_name(it)).map(|it| with_registry(registry, it)).collect();
        let is_image = is_in_image_map
            || image.is_some()
            || repository.is_some()
                && (field("Registry").or(field("PullPolicy")).is_some() || beside("pullPolicy").is_some())
            || names.first().is_some_and(|name| host(name).is_some_and(|host| !FORGES.contains(&host)));
        Self { names, is_image }
    }

    /// A name without a registry may get one from the chart.
    pub(super) fn is_certain(&self) -> bool {
        self.is_image && matches!(&self.names[..], [only] if host(only).is_some())
    }

    pub(super) fn likeliest(&self) -> Option<String> {
        self.names.first().filter(|name| self.is_image && is_name(name)).cloned()
    }

    /// The one image that a render shows with this version, and with one of the names if there are any.
    pub(super) fn among(&self, uses: &[ImageUse], version: &Version) -> Option<String> {
        let fits = |found: &Reference| {
            let is_named =
                |name: &String| found.name() == name || found.name().ends_with(&format!("/{name}"));
            found.tag() == version.tag.as_deref()
                && (self.names.is_empty() || self.names.iter().any(is_named))
        };
        let mut found = uses.iter().filter_map(|it| Reference::parse(&it.reference).ok()).filter(fits);
        let first = found.next()?;
        found.all(|other| other.normalized() == first.normalized()).then(|| first.name().to_owned())
    }
}

/// Whether a scalar is an image with its tag or digest.
pub(super) fn is_whole_reference(path: &[Step], text: &str, holder: &Tree) -> bool {
    let is_variable = || {
        let name = holder.field("name").and_then(Tree::text).unwrap_or_default();
        name_of(path.last()) == "value" && name.to_ascii_lowercase().contains("image") && text.contains('/')
    };
    let last = name_of(path.last()).to_ascii_lowercase();
    let is_image_key = ["image", "imagename", "imageref", "image_name"].iter().any(|end| last.ends_with(end));
    (is_image_key || is_in_image_map(path) || is_variable())
        && text.contains(':')
        && Reference::parse(text).is_ok_and(|it| it.tag().or(it.digest()).is_some())
        // A registry's port, and a digest alone, look like a name with a tag.
        && !matches!(last.as_str(), "digest" | "registry" | "sha")
        && !text.starts_with("sha256:")
        // So does a tag with a digest.
        && !(is_tag_key(path) && text.split_once('@').is_some_and(|(tag, _)| is_tag(tag)))
}

pub(super) fn is_tag_key(path: &[Step]) -> bool {
    match name_of(path.last()) {
        "tag" => true,
        "version" => is_in_image_map(path),
        name => name.ends_with("Tag") || name.ends_with("_tag"),
    }
}

/// Whether a key, or the map that holds it, is named after images.
pub(super) fn is_about_images(path: &[Step]) -> bool {
    name_of(path.last()).to_ascii_lowercase().contains("image") || is_in_image_map(path)
}

/// As `image.KEY`, `images[0]` or `images.api.KEY`.
fn is_in_image_map(path: &[Step]) -> bool {
    let mut above = path.iter().rev().skip(1).map(|step| name_of(Some(step)).to_ascii_lowercase());
    let (parent, grandparent) = (above.next().unwrap_or_default(), above.next().unwrap_or_default());
    parent.ends_with("image") || parent.ends_with("images") || grandparent.ends_with("images")
}

fn name_of(step: Option<&Step>) -> &str {
    if let Some(Step::Name(name)) = step { name } else { "" }
}

/// Charts that have both let it beat the image's own.
fn global_registry<'a>(values: &'a Tree, key: &Key) -> Option<&'a str> {
    let globals = (0..key.steps().len()).map(|depth| key.prefix(depth).child("global"));
    let keys =
        globals.flat_map(|global| [global.child("imageRegistry"), global.child("image").child("registry")]);
    keys.into_iter().find_map(|key| values.text_at(&key))
}

fn with_registry(registry: Option<&str>, name: &str) -> String {
    match registry {
        Some(registry) if host(name).is_none() => format!("{}/{name}", registry.trim_end_matches('/')),
        _ => name.to_owned(),
    }
}

fn is_name(text: &str) -> bool {
    Reference::parse(text).is_ok_and(|it| it.name() == text)
}

fn host(name: &str) -> Option<&str> {
    Reference::parse(name).ok()?.host()
}
