//! The highest version within a constraint.

#[cfg(test)]
mod tests;

use tagwright_versions::semver::rank;

tagwright_guest::strategy!(
    rank,
    name = "semver",
    summary = "The highest version within the constraint",
    option = "bump",
    option = "fallback",
    option = "min-parts",
    option = "parts",
    option = "prerelease",
    option = "strict",
    platforms = "ignored",
);
