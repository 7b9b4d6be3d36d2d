//! Ranges combine as logic says, and versions are ordered as the `semver` crate orders them.
//!
//! The input's lines are two ranges and a version.
#![no_main]

use tagwright_guest::strategy::{Constraint, TagVersion};

libfuzzer_sys::fuzz_target!(|input: &str| {
    let [left, right, tag] = *input.split('\n').collect::<Vec<_>>() else { return };
    // As in Masterminds/semver, a number past 64 bits in a prerelease is ordered as text.
    let is_modest = input.split(|c: char| !c.is_ascii_digit()).all(|digits| digits.len() < 20);
    if let (true, Ok(a), Ok(b)) = (is_modest, semver::Version::parse(right), semver::Version::parse(tag)) {
        let order = TagVersion::parse(right).unwrap().cmp(&TagVersion::parse(tag).unwrap());
        assert_eq!(order, a.cmp_precedence(&b));
    }
    let Some(version) = TagVersion::parse(tag) else { return };
    let admits = |range: &str| Constraint::parse(range).map(|range| range.admits(&version));
    assert_eq!(admits(tag), Ok(true));
    assert_eq!(admits(&format!("!={tag}")), Ok(false));

    let (Ok(in_left), Ok(in_right)) = (admits(left), admits(right)) else { return };
    assert_eq!(admits(&format!("{left} || {right}")), Ok(in_left || in_right));
    assert!(!in_left || Constraint::parse(left).unwrap().admits_as_release(&version));
    if version.prerelease().is_empty() && !input.contains('|') {
        assert_eq!(admits(&format!("{left}, {right}")), Ok(in_left && in_right));
    }
    // A prerelease is let in only by a range that names one.
    assert!(!in_left || version.prerelease().is_empty() || left.contains('-'));
});
