//! Whether a pull request may be merged without a person.

use serde::Serialize;
use tagwright::{Update, Version};

/// What became of `automerge` for a pull request.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "state", content = "reason", rename_all = "lowercase")]
#[non_exhaustive]
pub enum Automerge {
    /// The forge merges it once its checks pass.
    Requested,
    /// The forge cannot be asked yet. A later run tries again.
    Waiting(String),
    /// It is left to a person.
    Declined(String),
}

impl std::fmt::Display for Automerge {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Requested => write!(f, "it is merged once its checks pass"),
            Self::Waiting(why) => write!(f, "it is not merged yet: {why}"),
            Self::Declined(why) => write!(f, "it is left to a person: {why}"),
        }
    }
}

/// What the rules of a request's updates say together. None: none of them has `automerge`.
pub(super) fn wish(updates: &[&Update]) -> Option<Automerge> {
    updates.iter().find(|it| it.setting("automerge").is_some())?;
    let is_allowed = |update: &Update| {
        let step = update.from.as_ref().zip(update.to.as_ref()).and_then(|(from, to)| step(from, to));
        let mut allowed = update.setting("automerge").unwrap_or_default().split(',').map(str::trim);
        step.is_some_and(|step| allowed.any(|it| it == step || (it, step) == ("minor", "patch")))
    };
    Some(match updates.iter().find(|update| !is_allowed(update)) {
        Some(update) => {
            Automerge::Declined(format!("`automerge` does not cover the step of `{}`", update.alias))
        }
        None => Automerge::Requested,
    })
}

fn step(from: &Version, to: &Version) -> Option<&'static str> {
    match (from.tag.as_deref(), to.tag.as_deref()) {
        (from, to) if from == to => Some("digest"),
        (from, to) => step_between(from?, to?),
    }
}

/// None: it is a major step, goes down, or changes more than the numbers.
fn step_between(from: &str, to: &str) -> Option<&'static str> {
    let ((form, from), (new_form, to)) = (numbers(from)?, numbers(to)?);
    let first_change = from.iter().zip(&to).position(|(old, new)| old != new)?;
    match first_change {
        _ if form != new_form || from.len() != to.len() || from > to => None,
        0 => None,
        // Below 1.0, the second number is the one that may break things.
        1 => (from.first() != Some(&0)).then_some("minor"),
        _ => Some("patch"),
    }
}

/// What stands before and after a tag's dotted numbers, and those.
fn numbers(tag: &str) -> Option<([&str; 2], Vec<u64>)> {
    let (prefix, rest) = tag.split_at(tag.find(|c: char| c.is_ascii_digit())?);
    let (dotted, suffix) =
        rest.split_at(rest.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(rest.len()));
    let numbers = dotted.trim_end_matches('.').split('.').map(|it| it.parse().ok()).collect::<Option<_>>()?;
    Some(([prefix, suffix], numbers))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_step_goes_up_and_keeps_the_form() {
        for (from, to, want) in [
            ("1.2.3", "1.2.10", Some("patch")),
            ("v1.2.3-alpine", "v1.3.0-alpine", Some("minor")),
            ("0.2.3", "0.2.4", Some("patch")),
            ("0.2.3", "0.3.0", None),
            ("1.2.3", "2.0.0", None),
            ("1.2.3", "1.2.2", None),
            ("1.2.3", "1.2.4-rc.1", None),
            ("1.2.3-alpine3.19", "1.2.4-alpine3.20", None),
            ("1.2", "1.3.0", None),
            ("41", "42", None),
            ("sha-1a", "sha-2a", None),
            ("latest", "1.0.0", None),
        ] {
            assert_eq!(step_between(from, to), want, "{from} to {to}");
        }
    }
}
