//! The default strategy: `semver` or `variant`, whichever suits the current tag.

#[cfg(test)]
mod tests;

use tagwright_versions::auto::rank;

tagwright_guest::strategy!(
    rank,
    name = "auto",
    summary = "The highest version of the current tag's variant",
    option = "bump",
    option = "fallback",
    option = "min-parts",
    option = "parts",
    option = "prerelease",
    option = "strict",
    platforms = "ignored",
);
