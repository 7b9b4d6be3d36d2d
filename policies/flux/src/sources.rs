//! The Flux sources that resources name.

use tagwright_guest::Path;
use tagwright_guest::writer::rendering;
use tagwright_layers::files::Part;

/// The source that the reference at a pointer names, in any namespace. None: it is not among the inputs.
pub(crate) fn named(resource: &Part, reference: &str) -> Option<Part> {
    let field = |name| resource.text(&format!("{reference}/{name}"));
    let kind = format!("source.toolkit.fluxcd.io/{}", field("kind"));
    let namespace = Some(field("namespace")).filter(|it| !it.is_empty());
    let namespace = namespace.unwrap_or(resource.text("/metadata/namespace"));
    let elsewhere =
        || Some(Part { at: resource.at.clone(), json: rendering::lookup(&kind, namespace, field("name"))? });
    let near = || if field("namespace").is_empty() { crate::neighbour(&kind, field("name")) } else { None };
    elsewhere().or_else(near).filter(|found| !found.is_encrypted())
}

/// The root of a `GitRepository`. None: it floats over tags.
pub(crate) fn root(repository: &Part) -> Option<Path> {
    let field = |key: &str| repository.text(&format!("/spec/ref/{key}"));
    // In Flux's order of precedence.
    let revision = ["commit", "name", "tag", "branch"].into_iter().map(field).find(|it| !it.is_empty());
    let revision = revision.unwrap_or("master").trim_start_matches("refs/heads/").to_owned();
    let root = Path { repository: repository.text("/spec/url").to_owned(), revision, name: String::new() };
    field("semver").is_empty().then_some(root)
}
