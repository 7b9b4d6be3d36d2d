//! The names of settings.

use crate::problem::{Problem, did_you_mean};

pub(super) const SWITCHES: [&str; 8] = [
    "allow-downgrade",
    "drive-rollout",
    "force-update",
    "indirect",
    "paused",
    "pin-digest",
    "shared",
    "sync-version-label",
];

const TEXTS: [&str; 30] = [
    "allow-tags",
    "also-set",
    "constraint",
    "container",
    "extract",
    "git-branch",
    "git-repository",
    "group",
    "helm.image-digest",
    "helm.image-name",
    "helm.image-spec",
    "helm.image-tag",
    "ignore-tags",
    "kustomize.image-name",
    "min-age",
    "path",
    "platforms",
    "plugin.image-name",
    "plugin.image-spec",
    "plugin.image-tag",
    "pull-request",
    "pull-request-labels",
    "pull-secret",
    "require-platforms",
    "source",
    "tag-match",
    "update-strategy",
    "write-back-method",
    "write-back-target",
    "writer",
];

/// The texts that hold several values, which a rule resource may give as a list.
pub(super) const LISTS: [&str; 6] =
    ["also-set", "ignore-tags", "path", "platforms", "pull-request-labels", "require-platforms"];

/// Words of settings that promise a check by someone else. Ignoring one would skip that check.
const ASSURANCES: [&str; 7] =
    ["approval", "cosign", "merge-request", "pull-request", "review", "signature", "verif"];

pub(super) const OPTION: &str = "option.";

pub(super) fn is_known(key: &str) -> bool {
    all().any(|known| known == key) || key.strip_prefix(OPTION).is_some_and(|name| !name.is_empty())
}

pub(super) fn promises_assurance(key: &str) -> bool {
    !is_known(key) && sounds_like_assurance(key)
}

pub(super) fn sounds_like_assurance(key: &str) -> bool {
    key.to_ascii_lowercase().split(['.', '_']).any(|part| {
        ASSURANCES.iter().any(|word| part.starts_with(word) || part.contains(&format!("-{word}")))
    })
}

/// The problem with a key that is no setting, if it is none. `written` is how the user spelled it.
pub(crate) fn unknown_key(key: &str, written: &str) -> Option<Problem> {
    let help = || did_you_mean(key, all().chain(["image-list"]));
    (!is_known(key) && !promises_assurance(key)).then(|| no_setting(written).help(help()))
}

pub(super) fn no_setting(written: &str) -> Problem {
    Problem::new("unknown-setting", format!("`{written}` is not a setting, and has no effect"))
}

pub(super) fn unsupported(written: &str) -> Problem {
    let message = format!("`{written}` asks for a verification or review that tagwright does not do");
    Problem::new("unsupported-setting", message)
        .help("remove it, and enforce that check where the change is merged or admitted")
}

/// Every key but old names.
pub(super) fn current() -> impl Iterator<Item = &'static str> {
    all().filter(|key| *key != "tag-match")
}

pub(super) fn kebab_case(name: &str) -> String {
    let spell = |c: char| c.is_ascii_uppercase().then_some('-').into_iter().chain([c.to_ascii_lowercase()]);
    name.chars().flat_map(spell).collect()
}

pub(super) fn camel_case(key: &str) -> String {
    let mut starts_word = false;
    let spell = |c: char| match std::mem::replace(&mut starts_word, c == '-') {
        _ if c == '-' => None,
        true => Some(c.to_ascii_uppercase()),
        false => Some(c),
    };
    key.chars().filter_map(spell).collect()
}

fn all() -> impl Iterator<Item = &'static str> + Clone {
    TEXTS.into_iter().chain(SWITCHES)
}
