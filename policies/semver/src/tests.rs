use tagwright_testkit::{compose, is_stable, query, table};

use crate::rank;

#[test]
#[rustfmt::skip]
fn versions_and_constraints() {
    table(rank, &[
        ["numbers, not text", "1.9.0", "", "1.9.0 1.10.0 latest", "updated 1.10.0"],
        ["no prerelease by default", "v0.9.0", "", "v1.0.0 v1.0.1-64.272fa09", "updated v1.0.0"],
        ["-0 admits them", "1.0.0", "constraint=1.x-0", "1.1.0-rc.2 1.1.0-rc.10", "updated 1.1.0-rc.10"],
        ["leading zeros", "2021.12.1", "", "2021.12.1 2022.04.2", "updated 2022.04.2"],
        ["from no version", "latest", "", "latest 1.2.0 1.3.0", "updated 1.3.0"],
        ["a short listing", "1.4.0", "", "1.2.0 1.3.0", "held would-downgrade"],
        ["current outside the range", "2.0.0", "constraint=1.x", "1.3.0 2.0.0", "held would-downgrade"],
        ["nothing in range", "1.0.0", "constraint=3.x", "1.0.0", "held no-candidate"],
        ["a bad range, with no tags", "", "constraint=latest", "", "refused invalid-rule"],
    ]);
}

#[test]
#[rustfmt::skip]
fn equal_versions_do_not_flap() {
    table(rank, &[
        ["the current one", "1.11", "", "1.11 1.11.0 v1.11.0", "current"],
        ["as many parts", "1.10", "", "1.11 1.11.0 v1.11", "updated 1.11"],
        ["no v", "1.10.6", "", "1.11 1.11.0 v1.11.0", "updated 1.11.0"],
        ["a v", "v1.10.6", "", "1.11.0 v1.11 v1.11.0", "updated v1.11.0"],
        ["else most parts", "latest", "", "v2 2.0.0 v2.0", "updated 2.0.0"],
        ["a filtered current tag gives way", "!1.11", "", "1.11.0", "updated 1.11.0"],
    ]);
}

#[test]
#[rustfmt::skip]
fn long_bare_numbers() {
    table(rank, &[
        ["a hash", "1.2.3", "", "1.2.4 917005", "updated 1.2.4"],
        ["a date", "3", "", "3 20210804", "current"],
        ["not even alone", "3", "", "20210804", "held no-candidate"],
        ["build numbers", "9999", "", "9999 10059", "updated 10059"],
        ["no current version, but a candidate", "latest", "", "1.0.0 917005", "updated 1.0.0"],
        ["a current hash is no number", "1234abc", "", "1.0.0 917005-0 v917005", "updated 1.0.0"],
        ["no current version, and no candidate", "latest", "", "917005 917006", "updated 917006"],
    ]);
}

#[test]
#[rustfmt::skip]
fn options() {
    let tags = "1.2.3 1.2.4 1.3.0 2.0.0 2.1.0-rc1 1.2.5-alpine 1.4.0-alpine 3";
    table(rank, &[
        ["strict", "1.0", "option.strict=true", "v1.0.10 1.2 1.03.0 2", "updated v1.0.10"],
        ["strict still knows the current tag", "1.2", "option.strict=true", "1.1.0", "held would-downgrade"],
        ["patch", "1.2.3", "option.bump=patch", tags, "updated 1.2.4"],
        ["minor", "1.2.3", "option.bump=minor", tags, "updated 1.3.0"],
        ["major, dotted", "1.2.3", "option.bump=major; option.min-parts=2", tags, "updated 2.0.0"],
        ["the current tag needs no dot", "3", "option.min-parts=2", tags, "current"],
        ["any step from no version", "latest", "option.bump=patch", tags, "updated 3"],
        ["the same suffix", "1.2.3-alpine", "option.prerelease=same", tags, "updated 1.4.0-alpine"],
        ["and a range", "1.2.3-alpine", "option.prerelease=same; constraint=<1.4", tags, "updated 1.2.5-alpine"],
        ["any suffix", "1.2.3", "option.prerelease=any; constraint=2.x", tags, "updated 2.1.0-rc1"],
        ["versions before names", "1.0.0", "option.fallback=name", "1.0.0 edge", "current"],
        ["a name is no downgrade", "1.0.0", "option.fallback=name", "dev edge", "updated edge"],
        ["a version still is", "1.0.0", "option.fallback=name", "0.9.0 edge", "held would-downgrade"],
        ["a bad bump", "", "option.bump=huge", "", "refused invalid-rule"],
        ["a bad switch", "", "option.strict=yes", "", "refused invalid-rule"],
    ]);
}

#[test]
#[rustfmt::skip]
fn it_neither_goes_down_nor_changes_the_variant() {
    table(rank, &[
        ["four parts", "7.2.5.880", "", "7.2.3 7.2.5", "held would-downgrade"],
        ["past them", "7.2.5.880", "", "7.2.6", "updated 7.2.6"],
        ["a build number", "17.0.8_7", "", "11.0.2", "held would-downgrade"],
        ["a beta is below its release", "3.13.0b1", "", "3.13.0", "updated 3.13.0"],
        ["and above the one before", "3.13.0b1", "", "3.12.9", "held would-downgrade"],
        ["a counter", "2.0.1-rc10", "constraint=>=0-0", "2.0.1-rc9 2.0.1-rc10", "current"],
        ["the next one", "2.0.1-rc9", "constraint=>=0-0", "2.0.1-rc9 2.0.1-rc10", "updated 2.0.1-rc10"],
        ["a variant", "16.4-alpine", "", "16.6 16.6-alpine", "held would-change-variant"],
        ["at its newest version", "16.6-alpine", "", "16.6 16.6-alpine", "held would-change-variant"],
        ["one that lags", "16.4-alpine", "", "16.6 16.5-alpine", "held would-change-variant"],
        ["one that has ended", "1.0.0-legacy", "", "1.0.0-legacy 2.0.0", "updated 2.0.0"],
        ["a prerelease is none", "1.0.0-rc.1", "", "1.0.0 1.1.0-rc.1", "updated 1.0.0"],
        ["filtered out", "!16.4-alpine", "", "16.4", "updated 16.4"],
    ]);
}

#[test]
fn no_later_candidate_is_of_another_variant() {
    let ranking = rank(&query("1.0.0-slim", "constraint=1.x-0", "1.2.0-slim 1.1.0 1.1.0-slim")).unwrap();
    assert_eq!(Vec::from_iter(ranking.candidates().iter().map(|it| &it.tag)), ["1.2.0-slim", "1.1.0-slim"]);
}

#[test]
fn it_explains_itself() {
    let query = query("1.0.0-legacy", "constraint=1.x", "1.1.0 1.2.0 1.3.0-alpine 2.0.0 2.0.0-rc1 latest");
    let ranking = rank(&query).unwrap();
    assert_eq!(ranking.reason(), "highest of 2 tags within 1.x");
    assert!(ranking.help().unwrap().contains("try `variant`"));
    let mut rejected: Vec<_> =
        query.tags().filter_map(|tag| Some((tag.name(), ranking.rejection(tag)?))).collect();
    rejected.sort();
    assert_eq!(
        Vec::from_iter(rejected.into_iter().map(|(_, why)| why)),
        [
            "is a prerelease, and the constraint names none",
            "is outside 1.x",
            "is outside 1.x",
            "is not a version"
        ]
    );
}

#[test]
fn the_choice_is_stable() {
    let settings =
        ["", "constraint=^1-0", "option.bump=minor; option.prerelease=same", "option.fallback=name"];
    is_stable(rank, &settings, |random| {
        let parts = &["", ".0", ".1", ".01", ".10"];
        compose(random, &[&["", "v", "x"], &["0", "1", "2", "12345"], parts, parts, &["", "", "-rc.1", "-2"]])
    });
}
