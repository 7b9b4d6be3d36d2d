//! The values of the settings that the host reads. An error says what the value should be.

use jiff::SignedDuration;
use tagwright_syntax::glob::Glob;
use tagwright_syntax::settings::Type;
use tagwright_syntax::write_back::Method;
use tagwright_syntax::{duration, is_tag};

/// As Go reads booleans.
pub(crate) fn switch(text: &str) -> Result<bool, String> {
    match text {
        "1" | "t" | "T" | "true" | "True" | "TRUE" => Ok(true),
        "0" | "f" | "F" | "false" | "False" | "FALSE" => Ok(false),
        _ => Err("write \"true\" or \"false\"".to_owned()),
    }
}

/// `90m`, `1h30m`, `1.5d`, `2w`.
pub(crate) fn duration(text: &str) -> Result<SignedDuration, String> {
    let parsed = duration::parse(text).and_then(|it| it.try_into().ok());
    parsed.ok_or_else(|| duration::HELP.to_owned())
}

pub(super) fn platforms(text: &str) -> Result<Vec<String>, String> {
    let platform = |text: &str| {
        let is_word = |part: &str| {
            !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || "._".contains(c))
        };
        (matches!(text.split('/').count(), 2 | 3) && text.split('/').all(is_word))
            .then(|| text.to_ascii_lowercase())
            .ok_or_else(|| {
                "write `os/arch` or `os/arch/variant`, such as `linux/amd64, linux/arm64`".to_owned()
            })
    };
    list(text).map(platform).collect()
}

/// A constraint under a strategy that takes no range: a glob, or else a tag to start from, which limits nothing.
pub(super) fn unread_constraint(text: &str, strategy: &str) -> Result<Option<Glob>, String> {
    let numbers = text.trim_start_matches('v').split('-').next().unwrap_or_default();
    let is_wild = |part: &str| matches!(part, "x" | "X");
    let is_range = numbers.split('.').any(is_wild)
        && numbers.split('.').all(|part| is_wild(part) || part == "*" || part.parse::<u64>().is_ok());
    let is_glob = text.contains(['*', '?', '[']) && !text.contains(['<', '>', '=', '~', '|', ',', ' ']);
    match text {
        _ if is_tag(text) && !is_range => Ok(None),
        _ if is_glob && !is_range && !text.starts_with('^') => {
            Glob::new(text).map(Some).map_err(|why| format!("correct the glob: {why}"))
        }
        _ => Err(format!(
            "the strategy {strategy} reads no range: write a glob such as `1.*`, or use `allow-tags`"
        )),
    }
}

pub(super) fn method(text: &str) -> Result<Method, String> {
    Method::parse(text)
        .ok_or_else(|| "write `argocd`, `git`, `git:repocreds` or `git:secret:NAMESPACE/NAME`".to_owned())
}

/// A value as policies get it, if it has the type of its setting.
pub(super) fn typed(text: &str, holds: Type) -> Result<String, String> {
    match holds {
        Type::Switch => Ok(switch(text)?.to_string()),
        Type::OneOf(words) if !words.contains(&text) => Err(format!("write `{}`", words.join("` or `"))),
        _ => Ok(text.to_owned()),
    }
}

pub(super) fn steps(text: &str) -> Result<(), String> {
    let is_valid = list(text).all(|step| ["patch", "minor", "digest"].contains(&step));
    is_valid
        .then_some(())
        .ok_or_else(|| "write `patch`, `minor` or `digest`, or several with commas".to_owned())
}

pub(crate) fn list(text: &str) -> impl Iterator<Item = &str> {
    text.split(',').map(str::trim).filter(|item| !item.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unread_constraint_is_a_tag_a_glob_or_a_mistake() {
        for (texts, want) in [
            (&["latest", "1.2.3", "linux-x", "v1.2"][..], Some(false)),
            (&["qa-*", "1.*", "*", "main-[0-9]?"], Some(true)),
            (&["1.x", "v1.2.X-0", "x", "~1.2", "^1.*", ">=1.*", "1 - 2", "1.x.*", "qa-["], None),
        ] {
            for text in texts {
                assert_eq!(unread_constraint(text, "calver").ok().map(|it| it.is_some()), want, "{text}");
            }
        }
    }

    #[test]
    fn durations_need_a_unit() {
        for (text, seconds) in
            [("0", 0), ("90m", 5400), ("1h30m", 5400), ("1.5d", 129_600), ("2w", 1_209_600)]
        {
            assert_eq!(duration(text), Ok(SignedDuration::from_secs(seconds)), "{text}");
        }
        for text in ["3", "d", "-1h", "3 days", "1h30", "5ms", &format!("{}d", "9".repeat(40))] {
            assert!(duration(text).is_err(), "{text}");
        }
    }
}
