//! The names of settings.

use tagwright_facts::spelling::did_you_mean;
use tagwright_syntax::Code;
use tagwright_syntax::settings::Key;

use crate::problem::Problem;

/// The old name of `allow-tags`.
pub(super) const TAG_MATCH: &str = "tag-match";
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

/// Help for a key that is near no known one.
pub(super) const LOOK_IT_UP: &str = "remove it, or use a setting that `tagwright explain` lists";

/// The problem with a key that is no setting, if it is none. `written` is how the user spelled it.
pub(crate) fn unknown_key(key: &str, written: &str) -> Option<Problem> {
    let known = all().chain(["image-list", "chart-list"]);
    let help = || did_you_mean(key, known, LOOK_IT_UP);
    (!is_known(key) && !promises_assurance(key)).then(|| no_setting(written).help(help()))
}

pub(super) fn no_setting(written: &str) -> Problem {
    Problem::new(Code::UnknownSetting, format!("`{written}` is not a setting, and has no effect"))
}

pub(super) fn unsupported(written: &str) -> Problem {
    let message =
        format!("`{written}` seems to ask for a verification or review, but tagwright has no such setting");
    Problem::new(Code::UnsupportedSetting, message).help(
        "use `verify.key`, `verify.identity`, `approved` or `pull-request`, or remove it and check elsewhere",
    )
}

/// Every key but old names.
pub(super) fn current() -> impl Iterator<Item = &'static str> + Clone {
    Key::settable().map(Key::name)
}

pub(super) fn kebab_case(name: &str) -> String {
    let spell = |c: char| c.is_ascii_uppercase().then_some('-').into_iter().chain([c.to_ascii_lowercase()]);
    name.chars().flat_map(spell).collect()
}

fn all() -> impl Iterator<Item = &'static str> + Clone {
    current().chain([TAG_MATCH])
}
