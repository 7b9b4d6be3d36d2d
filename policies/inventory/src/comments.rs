//! Values under a comment such as `# renovate: datasource=docker depName=registry.example/shop/api`.

use tagwright_guest::writer::{Dependency, documents};
use tagwright_guest::{Location, Reference};
use tagwright_layers::Version;
use tagwright_layers::files::Part;

use crate::{chart_at, not_listed, place, stored_text};

const MARK: &str = "renovate:";

/// Adds those below a location that are not found yet.
pub fn add_commented(root: &Location, found: &mut Vec<Dependency>) {
    for (pointer, comment) in documents::comments(root, MARK) {
        let at = root.descend(&pointer);
        let Some(comment) = Comment::parse(&comment) else { continue };
        found.retain(|known| known.place.at != at || known.repository.is_some() || !known.name.is_empty());
        if found.iter().all(|known| known.place.at != at) {
            found.extend(comment.dependency(&stored_text(&at), at));
        }
    }
}

/// Such a comment about an image or a chart.
#[derive(Clone, Copy)]
pub struct Comment<'a> {
    fields: &'a str,
    is_chart: bool,
}

impl<'a> Comment<'a> {
    /// Reads the text after `#`. None: it is another comment, or about another datasource.
    pub fn parse(text: &'a str) -> Option<Self> {
        let fields = text.trim_start_matches(['#', ' ', '\t']).strip_prefix(MARK)?;
        let field = |key| Self { fields, is_chart: false }.field(key);
        let is_chart = match field("datasource") {
            Some("helm") => true,
            Some("docker") => false,
            None if field("chart").or(field("image")).is_some() => field("chart").is_some(),
            _ => return None,
        };
        Some(Self { fields, is_chart })
    }

    /// What it makes of the value at a location. If nothing, a note says why.
    pub fn dependency(self, text: &str, at: Location) -> Option<Dependency> {
        let names = ["packageName", "lookupName", "depName", "chart", "image"];
        let name = names.into_iter().find_map(|key| self.field(key));
        let registry = self.field("registryUrl").unwrap_or_default();
        if self.field("extractVersion").is_some() {
            let why = "`extractVersion` makes it differ from the tag";
            return Self::leave_out(&at, why, "have the value be the tag itself");
        }
        let value = text.rsplit('=').next().unwrap_or_default();
        if self.is_chart {
            return chart_at(registry, name.unwrap_or_default(), &Part { at, json: value.into() });
        }
        let reference = Reference::parse(value).ok().filter(|it| it.tag().is_some());
        let version = Version::parse(
            reference.and_then(|it| value.strip_prefix(it.name())?.strip_prefix(':')).unwrap_or(value),
        );
        let host = registry.rsplit("://").next().unwrap_or_default().trim_end_matches('/');
        let name = name.map(|name| {
            if host.is_empty() || name.starts_with(host) { name.to_owned() } else { format!("{host}/{name}") }
        });
        match name.or(reference.map(|it| it.name().to_owned())) {
            Some(name) if !version.is_unknown() && Reference::parse(&name).is_ok() => {
                Some(Dependency::image(name, place(at, version)))
            }
            _ => Self::leave_out(
                &at,
                "it is no version of an image that the comment names",
                "add `depName=IMAGE`, directly above the version",
            ),
        }
    }

    /// Notes why the value under a comment is not listed.
    pub fn leave_out(at: &Location, why: &str, help: &str) -> Option<Dependency> {
        not_listed(at, "the value under a `renovate:` comment", why, help);
        None
    }

    fn field(self, key: &str) -> Option<&'a str> {
        self.fields.split_whitespace().find_map(|word| word.strip_prefix(key)?.strip_prefix('='))
    }
}
