//! The highest tag that is shaped like the current one.

#[cfg(test)]
mod tests;

use tagwright_versions::variant::rank;

tagwright_guest::strategy!(
    rank,
    name = "variant",
    summary = "The highest tag shaped like the current one",
    platforms = "ignored",
);
