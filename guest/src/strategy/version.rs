//! Versions as tags spell them.

use std::cmp::Ordering;

use crate::Version;

/// A version that borrows its text: `[v]N[.N[.N]][-prerelease][+build]`.
///
/// This is the lenient grammar of Masterminds/semver: missing parts are 0, and leading zeros are
/// fine. Versions compare as SemVer 2 says, so `1.2` equals `v1.2.0`.
#[derive(Clone, Copy, Debug)]
pub struct TagVersion<'a> {
    pub(super) numbers: [u64; 3],
    pub(super) parts: usize,
    pub(super) prerelease: &'a str,
}

impl<'a> TagVersion<'a> {
    /// None if the text is not a version.
    #[inline]
    pub fn parse(text: &'a str) -> Option<Self> {
        let bytes = text.as_bytes();
        let mut at = usize::from(bytes.first() == Some(&b'v'));
        let (mut numbers, mut parts) = ([0; 3], 0);
        for number in &mut numbers {
            let start = at;
            while let Some(digit) = bytes.get(at).map(|byte| byte.wrapping_sub(b'0')).filter(|d| *d < 10) {
                // Wasm has no cheap checked multiplication, and small numbers need none.
                *number = match *number {
                    small @ ..1_000_000_000_000_000_000 => small * 10 + u64::from(digit),
                    large => append_digit(large, digit)?,
                };
                at += 1;
            }
            if at == start {
                return None;
            }
            parts += 1;
            if parts == 3 || bytes.get(at) != Some(&b'.') {
                break;
            }
            at += 1;
        }
        let prerelease = if at == bytes.len() { "" } else { prerelease(text.get(at..)?)? };
        Some(Self { numbers, parts, prerelease })
    }

    /// The first number.
    pub fn major(&self) -> u64 {
        self.numbers[0]
    }

    /// The second number, or 0.
    pub fn minor(&self) -> u64 {
        self.numbers[1]
    }

    /// The third number, or 0.
    pub fn patch(&self) -> u64 {
        self.numbers[2]
    }

    /// How many numbers were written: 1, 2 or 3.
    pub fn parts(&self) -> usize {
        self.parts
    }

    /// The text after `-`. Empty for a release.
    pub fn prerelease(&self) -> &'a str {
        self.prerelease
    }
}

#[cold]
fn append_digit(number: u64, digit: u8) -> Option<u64> {
    number.checked_mul(10)?.checked_add(u64::from(digit))
}

/// The prerelease in what follows a version's numbers. None if that is not `[-prerelease][+build]`.
pub(super) fn prerelease(suffix: &str) -> Option<&str> {
    let (prerelease, rest) = match suffix.strip_prefix('-') {
        Some(rest) => identifiers(rest, false)?,
        None => ("", suffix),
    };
    let rest = rest.strip_prefix('+').map_or(Some(rest), |build| Some(identifiers(build, true)?.1))?;
    rest.is_empty().then_some(prerelease)
}

/// Splits off identifiers that are joined by dots.
fn identifiers(text: &str, padded_numbers: bool) -> Option<(&str, &str)> {
    let mut end = 0;
    loop {
        let rest = text.as_bytes().get(end..)?;
        let length = rest.iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'-').count();
        match rest.get(..length)? {
            [] => return None,
            word @ [b'0', _, ..] if !padded_numbers && word.iter().all(u8::is_ascii_digit) => return None,
            _ => end += length,
        }
        if rest.get(length) != Some(&b'.') {
            return text.split_at_checked(end);
        }
        end += 1;
    }
}

fn compare_prereleases(a: &str, b: &str) -> Ordering {
    #[derive(PartialEq, Eq, PartialOrd, Ord)]
    enum Identifier<'a> {
        Number(u64),
        Text(&'a str),
    }
    fn split(text: &str) -> impl Iterator<Item = Identifier<'_>> {
        text.split('.').map(|word| word.parse().map_or(Identifier::Text(word), Identifier::Number))
    }
    if a.is_empty() || b.is_empty() { a.is_empty().cmp(&b.is_empty()) } else { split(a).cmp(split(b)) }
}

impl Ord for TagVersion<'_> {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        (self.major(), self.minor(), self.patch())
            .cmp(&(other.major(), other.minor(), other.patch()))
            .then_with(|| compare_prereleases(self.prerelease, other.prerelease))
    }
}

impl PartialOrd for TagVersion<'_> {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for TagVersion<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for TagVersion<'_> {}

impl From<TagVersion<'_>> for Version {
    fn from(version: TagVersion) -> Self {
        // Both grammars accept the same prereleases.
        let pre = semver::Prerelease::new(version.prerelease).unwrap_or_default();
        Self { pre, ..Self::new(version.major(), version.minor(), version.patch()) }
    }
}
