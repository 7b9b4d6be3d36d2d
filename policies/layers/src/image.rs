//! Images and versions as configuration spells them.

use tagwright_guest::Code;
use tagwright_guest::syntax::{is_digest, is_tag};
use tagwright_guest::writer::{Change, Place};
use tagwright_guest::{Location, Problem, Reference, Rule, Stop};

/// What starts a part that some tool fills in later.
const PLACEHOLDERS: [&str; 3] = ["{{", "<no value>", "$"];

/// The tag and digest that something shows. None: unknown, or not pinned.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Version {
    /// The tag.
    pub tag: Option<String>,
    /// The digest.
    pub digest: Option<String>,
}

impl Version {
    /// Reads `tag`, `tag@digest` or a lone digest.
    pub fn parse(text: &str) -> Self {
        let (tag, digest) = text.split_once('@').unwrap_or((text, text));
        Self { tag: is_tag(tag).then(|| tag.into()), digest: is_digest(digest).then(|| digest.into()) }
    }

    /// Whether it shows neither.
    pub fn is_unknown(&self) -> bool {
        self.tag.is_none() && self.digest.is_none()
    }

    /// A place that shows this.
    pub fn place(self, id: String, at: Location) -> Place {
        Place::new(id, at, self.tag, self.digest)
    }
}

/// A reference whose version may still be a placeholder, such as `shop/api:{{tag}}`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Spelled<'a> {
    /// The name, as written.
    pub name: &'a str,
    /// All after the name, from its `:` or `@`.
    pub rest: &'a str,
}

impl<'a> Spelled<'a> {
    /// None: the text is no reference.
    pub fn parse(text: &'a str) -> Option<Self> {
        // Searching for one byte is much quicker than for several.
        let marks = PLACEHOLDERS
            .iter()
            .filter(|mark| mark.bytes().next().is_some_and(|first| text.as_bytes().contains(&first)));
        let name = match marks.filter_map(|mark| text.find(mark)).min() {
            None if is_digest(text) => return None,
            None => Reference::parse(text).ok()?.name(),
            Some(start) => {
                let known = text.get(..start)?;
                let last_part = known.rfind('/').unwrap_or(0);
                let end = last_part + known.get(last_part..)?.find([':', '@'])?;
                Reference::parse(known.get(..end)?).ok()?.name()
            }
        };
        Some(Self { name, rest: text.strip_prefix(name)? })
    }

    /// The reference that a key meant for a tag holds, as some charts have it.
    pub fn in_tag(text: &'a str) -> Option<Self> {
        let text = Some(text).filter(|text| text.bytes().any(|byte| matches!(byte, b':' | b'/')))?;
        Self::parse(text).filter(|spelled| spelled.rest.starts_with(':') || spelled.name.contains('/'))
    }

    /// Its tag and digest.
    pub fn version(&self) -> Version {
        Version::parse(self.rest.trim_start_matches(':'))
    }

    /// Whether another tool is still to fill in its version.
    pub fn has_placeholder(&self) -> bool {
        PLACEHOLDERS.iter().any(|mark| self.rest.contains(mark))
    }

    /// The same name with the change's tag and digest.
    pub fn with(&self, change: &Change) -> String {
        format!("{}:{}", self.name, change.version())
    }
}

/// The image that a rule is about.
#[derive(Clone, Copy, Debug)]
pub struct Image<'a> {
    /// With its registry: `docker.io/library/redis`.
    pub normalized: &'a str,
    /// As the user spelled it.
    pub written: &'a str,
}

/// Whether an image may go on sharing a key with others, since they are meant to move together.
pub(crate) fn may_share(rule: &Rule) -> bool {
    rule.get("group").is_some() || rule.is_on("shared")
}

/// The way out of a refusal to move something that has no rule.
pub fn or_share(rule: &Rule) -> String {
    format!("if it is meant to follow, add `{}: \"true\"`", rule.annotation("shared"))
}

/// Turns the problem of a rule that finds no place into a stop. If the rule covers many resources and this
/// one does not name the image, the update is only held, unless `force-update` is on.
pub fn unless_unrelated(mut problem: Problem, rule: &Rule, is_named: bool) -> Stop {
    if is_named || !rule.is_on("is-wide") || rule.is_on("force-update") {
        return problem.into();
    }
    problem.code = Code::ImageNotUsed.into();
    Stop::Held(problem)
}

impl<'a> Image<'a> {
    /// The rule's image.
    pub fn of(rule: &'a Rule) -> Self {
        Self { normalized: rule.image(), written: rule.image_as_written() }
    }

    /// Whether a container runtime would take `name` for this image.
    pub fn is(&self, name: &str) -> bool {
        // Most names are the same or differ at their end, which spares parsing them.
        name == self.normalized
            || last_part(name) == last_part(self.normalized)
                && Reference::parse(name).is_ok_and(|name| name.normalized() == self.normalized)
    }

    /// The text as a reference, if it is one to this image.
    pub fn in_reference<'t>(&self, text: &'t str) -> Option<Spelled<'t>> {
        Spelled::parse(text).filter(|spelled| self.is(spelled.name))
    }

    /// Whether a word is a reference to it, also as with a mirror or `${REGISTRY}/api`.
    pub fn is_under_any_registry(&self, word: &str) -> bool {
        let (_, last) = word.split('@').next().and_then(|it| it.rsplit_once('/')).unwrap_or_default();
        self.in_reference(word).is_some() || last.split(':').next() == Some(last_part(self.normalized))
    }

    /// A marked reference whose name stays: the image's own, or one with a variable for its registry.
    pub fn in_marked<'t>(&self, text: &'t str) -> Option<Spelled<'t>> {
        let with_variable = || {
            let folder =
                text.rfind('/').filter(|_| text.contains(['$', '{']) && self.is_under_any_registry(text))?;
            let (name, rest) =
                text.split_at(text.get(folder..)?.find([':', '@']).map_or(text.len(), |at| folder + at));
            Some(Spelled { name, rest })
        };
        self.in_reference(text).or_else(with_variable)
    }

    /// Whether `name` is this image in values, where a template may put a registry before it.
    /// `registries` are the values that could be that registry.
    pub(crate) fn is_in_values(&self, name: &str, registries: &[&str]) -> bool {
        let has_host = || Reference::parse(name).is_ok_and(|name| name.host().is_some());
        match registries {
            [] => self.is(name) || self.path() == name,
            _ => {
                registries.iter().any(|registry| self.is_below(registry, name)) || self.is(name) && has_host()
            }
        }
    }

    /// Whether `registry/name` is this image.
    pub(crate) fn is_below(&self, registry: &str, name: &str) -> bool {
        self.is(&[registry.trim_end_matches('/'), name].join("/"))
    }

    /// Its registry.
    pub fn host(&self) -> &'a str {
        self.normalized.split_once('/').map_or("", |(host, _)| host)
    }

    /// Its name without the registry.
    pub fn path(&self) -> &'a str {
        self.normalized.split_once('/').map_or(self.normalized, |(_, path)| path)
    }
}

/// All after the last `/`.
pub fn last_part(name: &str) -> &str {
    name.rsplit('/').next().unwrap_or(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_found_before_a_placeholder() {
        for (text, name) in [
            ("localhost:5000/api:1.0", Some("localhost:5000/api")),
            ("localhost:5000/api:{{ .tag }}", Some("localhost:5000/api")),
            ("shop/api:v${TAG}", Some("shop/api")),
            ("api:<no value>", Some("api")),
            ("localhost:5000/{{name}}:1.0", None),
            ("{{image}}", None),
            ("shop/api:1.0 is old", None),
        ] {
            assert_eq!(Spelled::parse(text).map(|spelled| spelled.name), name, "{text}");
        }
    }

    #[test]
    fn a_tag_key_holds_a_version_or_a_whole_reference() {
        let digest = format!("sha256:{}", "a".repeat(64));
        for (text, tag, pinned) in [
            ("1.0".to_owned(), Some("1.0"), false),
            (format!("1.0@{digest}"), Some("1.0"), true),
            (format!("@{digest}"), None, true),
            (digest.clone(), None, true),
            ("{{tag}}".to_owned(), None, false),
        ] {
            let version = Version::parse(&text);
            assert_eq!((version.tag.as_deref(), version.digest.is_some()), (tag, pinned), "{text}");
            assert_eq!(Spelled::in_tag(&text), None, "{text}");
        }
        assert_eq!(Spelled::in_tag("api:1.0").unwrap().version().tag.as_deref(), Some("1.0"));
    }

    #[test]
    fn a_name_without_a_host_counts_unless_a_registry_contradicts_it() {
        let image = Image { normalized: "registry.example/shop/api", written: "" };
        for (name, registries, want) in [
            ("shop/api", &[][..], true),
            ("shop/api", &["registry.example/"], true),
            ("shop/api", &["other.example"], false),
            ("api", &["registry.example/shop"], true),
            ("api", &[], false),
            ("registry.example/shop/api", &["docker.io"], true),
            ("other.example/shop/api", &[], false),
        ] {
            assert_eq!(image.is_in_values(name, registries), want, "{name} with {registries:?}");
        }
    }
}
