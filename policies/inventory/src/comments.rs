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
        let Some(comment) = comment.trim_start_matches(['#', ' ']).strip_prefix(MARK) else { continue };
        found.retain(|known| known.place.at != at || known.repository.is_some() || !known.name.is_empty());
        if found.iter().all(|known| known.place.at != at) {
            found.extend(commented(comment, at));
        }
    }
}

fn commented(comment: &str, at: Location) -> Option<Dependency> {
    let field =
        |key: &str| comment.split_whitespace().find_map(|word| word.strip_prefix(key)?.strip_prefix('='));
    let is_chart = match field("datasource") {
        Some("helm") => true,
        Some("docker") => false,
        None if field("chart").or(field("image")).is_some() => field("chart").is_some(),
        _ => return None,
    };
    let name = ["packageName", "lookupName", "depName", "chart", "image"].into_iter().find_map(field);
    let (text, registry) = (stored_text(&at), field("registryUrl").unwrap_or_default());
    let leave_out = |why: &str, help: &str| {
        not_listed(&at, "the value under a `renovate:` comment", why, help);
        None
    };
    if field("extractVersion").is_some() {
        return leave_out(
            "`extractVersion` makes it differ from the tag",
            "have the value be the tag itself",
        );
    }
    let value = text.rsplit('=').next().unwrap_or_default();
    if is_chart {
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
        _ => leave_out(
            "it is no version of an image that the comment names",
            "add `depName=IMAGE`, directly above the version",
        ),
    }
}
