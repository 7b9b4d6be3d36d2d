//! The Flux sources that resources name.

use tagwright_guest::Path;
pub(crate) use tagwright_inventory::flux::source as named;
use tagwright_layers::files::Part;

/// The root of a `GitRepository`. None: it floats over tags.
pub(crate) fn root(repository: &Part) -> Option<Path> {
    let field = |key: &str| repository.text(&format!("/spec/ref/{key}"));
    // In Flux's order of precedence.
    let revision = ["commit", "name", "tag", "branch"].into_iter().map(field).find(|it| !it.is_empty());
    let revision = revision.unwrap_or("master").trim_start_matches("refs/heads/").to_owned();
    let root = Path { repository: repository.text("/spec/url").to_owned(), revision, name: String::new() };
    field("semver").is_empty().then_some(root)
}
