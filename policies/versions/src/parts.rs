//! What a tag is made of: numbers, commit hashes, and the text that tells its variant.

use std::ops::Range;

use tagwright_guest::strategy::TagVersion;
use tagwright_ordering::split_digits;

const SEPARATORS: [char; 3] = ['-', '_', '.'];
const SHORTEST_HASH: usize = 7;
/// Words that start so name a machine. `arm64v8` is no later version of `arm32v7`.
const MACHINES: [&str; 14] = [
    "aarch", "amd", "arm", "i386", "i686", "loong", "mips", "ppc", "riscv", "s390", "win32", "win64", "x64",
    "x86",
];
/// After these, a short number tells what the image is built for: `jdk21` is no update of `jdk17`.
const RUNTIMES: [&str; 19] = [
    "corretto",
    "cu",
    "cuda",
    "java",
    "jdk",
    "jre",
    "ltsc",
    "nanoserver",
    "node",
    "openjdk",
    "pg",
    "php",
    "py",
    "python",
    "rocm",
    "ruby",
    "scala",
    "temurin",
    "windowsservercore",
];
const PRERELEASES: [&str; 10] =
    ["alpha", "beta", "cr", "ea", "milestone", "pre", "prerelease", "preview", "rc", "snapshot"];
/// They stand in the place of a version, and tell no variant.
const CHANNELS: [&str; 6] = ["current", "latest", "lts", "mainline", "stable", "v"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Text,
    /// Numbers that dots join.
    Version,
    /// It has no order.
    Hash,
}

/// A tag from its start to its end. Two texts are never neighbours.
pub(crate) fn parts(tag: &str) -> Vec<(Kind, Range<usize>)> {
    let mut parts: Vec<(Kind, Range<usize>)> = Vec::new();
    let mut at = 0;
    while let Some((before, rest)) = tag.split_at_checked(at).filter(|(_, rest)| !rest.is_empty()) {
        let has_version = parts.iter().any(|(kind, _)| *kind == Kind::Version);
        let (kind, length) = next_part(before, rest, has_version);
        match parts.last_mut() {
            Some((Kind::Text, text)) if kind == Kind::Text => text.end += length,
            _ => parts.push((kind, at..at + length)),
        }
        at += length;
    }
    parts
}

fn next_part(before: &str, rest: &str, has_version: bool) -> (Kind, usize) {
    let word = first_word(rest);
    let starts_word = before.is_empty() || before.ends_with(SEPARATORS);
    if starts_word && is_hash(word) {
        return (Kind::Hash, word.len());
    }
    if starts_word && MACHINES.iter().any(|machine| word.starts_with(machine)) {
        return (Kind::Text, word.len());
    }
    let numbers = dotted(rest, usize::MAX);
    if numbers.is_empty() {
        return (Kind::Text, rest.chars().next().map_or(1, char::len_utf8));
    }
    // At the start, as in `node-18`, the number is the tag's own version.
    let name = if has_version { before.trim_end_matches(SEPARATORS) } else { before };
    let is_runtime = name.rsplit(SEPARATORS).next().is_some_and(|name| RUNTIMES.contains(&name));
    (if is_runtime && count(numbers) < 3 { Kind::Text } else { Kind::Version }, numbers.len())
}

pub(crate) fn first_word(text: &str) -> &str {
    text.split(SEPARATORS).next().unwrap_or_default()
}

/// Whether a word has the form of a commit hash. `git describe` puts a `g` before it.
pub(crate) fn may_be_hash(word: &str) -> bool {
    let digits = ["git", "sha", "g"].iter().find_map(|prefix| word.strip_prefix(prefix)).unwrap_or(word);
    digits.len() >= SHORTEST_HASH && digits.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

/// The same for a word that cannot be a number too.
pub(crate) fn is_hash(word: &str) -> bool {
    may_be_hash(word) && !split_digits(word).1.is_empty()
}

/// At most this many numbers from the start of a text, with the dots between them.
pub(crate) fn dotted(text: &str, most: usize) -> &str {
    let mut rest = split_digits(text).1;
    for _ in 1..if rest.len() < text.len() { most } else { 0 } {
        let next = rest.strip_prefix('.').filter(|next| !is_hash(first_word(next)));
        match next.map(split_digits) {
            Some((digits, after)) if !digits.is_empty() => rest = after,
            _ => break,
        }
    }
    text.split_at(text.len() - rest.len()).0
}

/// Of the numbers in what [`dotted`] gave.
pub(crate) fn count(numbers: &str) -> usize {
    numbers.bytes().filter(|byte| *byte == b'.').count() + 1
}

/// What stands before a tag's first version, that version, and the rest.
pub(crate) fn around_version(tag: &str) -> Option<(&str, &str, &str)> {
    let (_, range) = parts(tag).into_iter().find(|(kind, _)| *kind == Kind::Version)?;
    Some((tag.get(..range.start)?, tag.get(range.clone())?, tag.get(range.end..)?))
}

/// The first three numbers of a version that may have more.
pub(crate) fn first_three(numbers: &str) -> Option<TagVersion<'_>> {
    TagVersion::parse(dotted(numbers, 3))
}

/// The release that a tag such as `1.2.3.4`, `17.0.8_7` or `release-1.2` is near. `build-41` has none.
pub(crate) fn near_version(tag: &str) -> Option<TagVersion<'_>> {
    let (before, numbers, _) = around_version(tag)?;
    first_three(numbers).filter(|version| version.parts() > 1 || matches!(before, "" | "v" | "V"))
}

/// The release that a prerelease leads to: `3.13.0-slim` for `3.13.0rc1-slim`. None: it is no prerelease.
pub(crate) fn release_of(tag: &str) -> Option<String> {
    let (before, numbers, rest) = around_version(tag)?;
    let rest = std::iter::successors(skip_prerelease(rest), |rest| skip_prerelease(rest)).last()?;
    Some([before, numbers, rest].concat())
}

/// What follows `-rc.1` or the like at the start of a text.
fn skip_prerelease(text: &str) -> Option<&str> {
    let start = text.strip_prefix(SEPARATORS).unwrap_or(text);
    let (word, rest) = start.split_at(start.bytes().take_while(u8::is_ascii_alphabetic).count());
    let after_separator = rest.strip_prefix(SEPARATORS).filter(|next| !is_hash(first_word(next)));
    let counted = after_separator.unwrap_or(rest);
    let counter = dotted(counted, usize::MAX);
    let is_prerelease = match word {
        // Alone, `-dev` is a variant with more tools. `-b10` is a build, and only Python's `1.0b1` a beta.
        "dev" | "M" | "m" => !counter.is_empty(),
        "a" | "b" => !counter.is_empty() && start.len() == text.len(),
        _ => PRERELEASES.iter().any(|known| known.eq_ignore_ascii_case(word)),
    };
    let rest = if counter.is_empty() { rest } else { counted.split_at(counter.len()).1 };
    (is_prerelease && first_word(rest).is_empty() && !is_hash(first_word(start))).then_some(rest)
}

/// The tag that one such as `10.8.13-1` builds again. None: it is no respin.
pub(crate) fn original_of(tag: &str) -> Option<String> {
    let (before, numbers, rest) = around_version(tag)?;
    let (counter, rest) = split_digits(rest.strip_prefix('-')?);
    let is_respin = count(numbers) >= 3 && matches!(counter.len(), 1 | 2) && rest.is_empty();
    is_respin.then(|| [before, numbers].concat())
}

/// The words that tell a tag from others of its version, as `alpine-slim`. Empty: it is a plain one.
pub(crate) fn variant_of(tag: &str) -> String {
    let release = release_of(tag);
    let tag = release.as_deref().unwrap_or(tag);
    let texts = parts(tag).into_iter().filter(|(kind, _)| *kind == Kind::Text);
    let words = texts.filter_map(|(_, range)| tag.get(range)).flat_map(|text| text.split(['-', '_']));
    let tells = |word: &&str| !word.is_empty() && !CHANNELS.iter().any(|it| it.eq_ignore_ascii_case(word));
    words.map(|word| word.trim_matches('.')).filter(tells).collect::<Vec<_>>().join("-")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prereleases_lead_to_their_release() {
        for (tag, release) in [
            ("1.0.0-rc.1", Some("1.0.0")),
            ("v2.0.0-beta2-SNAPSHOT", Some("v2.0.0")),
            ("3.13.0b1-slim", Some("3.13.0-slim")),
            ("1.22-rc-alpine", Some("1.22-alpine")),
            ("6.0.0-M3", Some("6.0.0")),
            ("1.0.0-dev.4", Some("1.0.0")),
            ("3.12-dev", None),
            ("8u292-b10", None),
            ("1.0.0-b42", None),
            ("1.0.0-prebuilt", None),
            ("1.0.0-ea12345", None),
        ] {
            assert_eq!(release_of(tag).as_deref(), release, "{tag}");
        }
    }

    #[test]
    fn a_variant_is_the_words_beside_the_numbers() {
        for (tag, variant) in [
            ("v1.2.3.4", ""),
            ("latest", ""),
            ("v2.9.0-41-gab7c1de", ""),
            ("stable-alpine", "alpine"),
            ("1.0.0-rc1-alpine3.19", "alpine"),
            ("6.2.14-debian-11-r23", "debian-r"),
            ("2.440-jdk17", "jdk17"),
            ("1.0-arm32v7", "arm32v7"),
            ("1.0-é", "é"),
        ] {
            assert_eq!(variant_of(tag), variant, "{tag}");
        }
    }
}
