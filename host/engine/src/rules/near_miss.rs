//! Misspelled names of settings that hold updates back or say where they go. To pass one over would ship what it forbids.

use tagwright_syntax::Code;

use super::keys;
use crate::problem::Problem;

/// Ours, and then the fields of the other dialects.
const RESTRAINTS: [&str; 33] = [
    "after",
    "allow-tags",
    "approved",
    "freeze",
    "gates",
    "soak",
    "where",
    "window",
    "constraint",
    "container",
    "extract",
    "git-branch",
    "git-repository",
    "group",
    "ignore-tags",
    "min-age",
    "paused",
    "platforms",
    "pull-request",
    "require-platforms",
    "tag-match",
    "update-strategy",
    "write-back-method",
    "write-back-target",
    "commonUpdateSettings",
    "exclusionList",
    "filterTags",
    "gitConfig",
    "matchPreRelease",
    "matchTag",
    "monitorContainers",
    "policySelector",
    "suspend",
];

/// Whether a name that is not known where it stands may have been meant as such a setting.
pub(super) fn is_restraint(name: &str) -> bool {
    let (name, known) = (squeezed(name), keys::current().chain(RESTRAINTS));
    let nearest = known.min_by_key(|known| strsim::damerau_levenshtein(&name, &squeezed(known)));
    let starts_alike = |known: &str| name.len() >= 5 && known.starts_with(&name) || name.starts_with(known);
    // `image` is two letters from `min-age`, but a word of its own.
    nearest.is_some_and(|nearest| RESTRAINTS.contains(&nearest) && is_near(&name, nearest) && name != "image")
        || RESTRAINTS.iter().any(|known| starts_alike(&squeezed(known)))
}

/// Whether two names differ by no more than a slip of the hand.
pub(crate) fn is_near(one: &str, other: &str) -> bool {
    let (one, other) = (squeezed(one), squeezed(other));
    strsim::damerau_levenshtein(&one, &other) <= if one.len().max(other.len()) < 6 { 1 } else { 2 }
}

/// The refusal in place of the warning that such a name would get.
pub(crate) fn refusal(warning: Problem) -> Problem {
    let message = format!("{}; it seems meant to limit or direct updates", warning.message);
    Problem { code: Code::InvalidRule.into(), message, ..warning }
}

fn squeezed(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_slips_of_settings_that_hold_back_count() {
        for name in [
            "pause",
            "Paused",
            "ignore-tag",
            "ignoreTags",
            "minage",
            "min-age-days",
            "ignore",
            "suspended",
            "pull-requst",
            "writeback-method",
        ] {
            assert!(is_restraint(name), "{name}");
        }
        for name in ["patch", "force-updat", "pin-digets", "colour", "helm.image-tga", "min", "image"] {
            assert!(!is_restraint(name), "{name}");
        }
    }
}
