use tagwright_guest::testing;
use tagwright_testkit::{Rng, compose, is_stable, query, table};

use crate::rank;

#[test]
#[rustfmt::skip]
fn it_suits_the_current_tag() {
    table(rank, &[
        ["plain", "1.2.3", "", "1.3.0 1.4.0-alpine 2.0.0-rc1", "updated 1.3.0"],
        ["a variant", "16.2-alpine", "", "16.2-alpine 18.6 18.6-alpine 18-alpine", "updated 18.6-alpine"],
        ["a variant that has ended", "3.9-buster", "", "3.9-buster 3.13", "current"],
        ["four parts", "7.2.5.880", "", "7.2.3 7.2.5.880", "current"],
        ["and back to three", "v0.9.0.1", "", "v0.9.0 v0.9.0.1 v0.9.1", "updated v0.9.1"],
        ["a prerelease", "1.0.0-rc.1", "", "1.0.0 1.1.0-rc.1", "updated 1.0.0"],
        ["Python's spelling", "3.13.0b1", "", "3.12.4 3.13.0", "updated 3.13.0"],
        ["a variant's prerelease", "1.0.0-rc1-slim", "", "1.0.0 1.0.0-slim 1.1.0-rc1-slim", "updated 1.0.0-slim"],
        ["before its release", "1.0.0-rc1-slim", "", "0.9.0-slim 1.0.0-rc2-slim", "updated 1.0.0-rc2-slim"],
        ["unknown", "", "", "1.0.0 1.1.0-alpine", "updated 1.0.0"],
        ["latest", "latest", "", "1.0.0 1.1.0-alpine", "updated 1.0.0"],
        ["a floating variant", "stable-alpine", "", "1.0.0 1.0.0-alpine", "held would-change-variant"],
        ["a commit", "sha-ab12cd3", "", "1.0.0 sha-ffffff1", "held no-candidate"],
        ["a commit, and a range", "sha-ab12cd3", "constraint=1.x", "1.0.0", "updated 1.0.0"],
    ]);
}

#[test]
#[rustfmt::skip]
fn constraints_and_options_of_semver_work() {
    let tags = "1.2.4 1.2.4-alpine 1.3.0 1.3.0-alpine 2.0.0 2.0.0-alpine 2.1.0-rc1";
    table(rank, &[
        ["prereleases", "1.2.3", "constraint=>=1-0", tags, "updated 2.1.0-rc1"],
        ["from one that is not known as such", "1.2.3-pr7", "constraint=1.x-0", tags, "updated 1.3.0"],
        ["a variant stays all the same", "1.2.3-alpine", "constraint=1.x-alpine", tags, "updated 1.3.0-alpine"],
        ["a range", "1.2.3-alpine", "constraint=~1.2", tags, "updated 1.2.4-alpine"],
        ["a step", "1.2.3-alpine", "option.bump=minor", tags, "updated 1.3.0-alpine"],
        ["any suffix", "1.2.3-alpine", "option.prerelease=any", tags, "updated 2.1.0-rc1"],
        ["a bad option", "1.2.3-alpine", "option.bump=huge", "", "refused invalid-rule"],
    ]);
}

#[test]
fn only_a_step_to_another_minor_line_has_its_age_checked() {
    let ranking = rank(&query("5.1.0", "", "4.0.0 5.1.0 5.1.2 5.2.0 20.04.1")).unwrap();
    let checked: Vec<_> = ranking.candidates().iter().filter(|it| it.checks_age).map(|it| &it.tag).collect();
    assert_eq!(checked, ["20.04.1", "5.2.0"]);
}

/// How publishers spell the release `A.B.C`, with the counter `N` and the hash `H`. Each is a variant.
const FAMILIES: [&str; 22] = [
    "A.B.C",
    "A.B-alpine",
    "A.B.C-alpine",
    "A.B.C-alpine3.N",
    "A.B.C-slim-bookworm",
    "A.B.C-slim-bullseye",
    "A.B.C-debian-12-rN",
    "vA.B.C-lsN",
    "A.B.C.N-nightly",
    "A.B.C_N-jre",
    "A.B.C_N-jdk",
    "vA.B.C-N-gH",
    "A.B.C-jdk17",
    "A.B.C-jdk21",
    "A.B.C-arm32v7",
    "A.B.C-arm64v8",
    "A.B.C-php8.2-fpm",
    "A.B.C-php8.3-fpm",
    "A.B-windowsservercore-ltsc2019",
    "A.B-windowsservercore-ltsc2022",
    "release-A.B.C",
    "A.B.C-dev",
];

/// A tag of a family, and the numbers that order it there.
fn publish(random: &mut Rng, family: &str) -> (String, Vec<u8>) {
    let (mut tag, mut numbers) = (family.replace('H', &format!("{:07x}", random.u32(..1 << 28))), Vec::new());
    for letter in ["A", "B", "C", "N"].into_iter().filter(|letter| family.contains(letter)) {
        numbers.push(random.u8(..13));
        tag = tag.replace(letter, &numbers.last().unwrap().to_string());
    }
    (tag, numbers)
}

#[test]
fn no_choice_is_lower_or_of_another_variant() {
    let (mut random, mut updates) = (Rng::with_seed(12), [0; FAMILIES.len()]);
    for _ in 0..1_500 {
        let mut published = Vec::new();
        for _ in 0..random.usize(1..150) {
            let family = random.usize(..FAMILIES.len());
            let (tag, numbers) = publish(&mut random, FAMILIES[family]);
            published.push((tag, family, numbers));
        }
        published.sort();
        published.dedup();
        let (current, family, from) = random.choice(&published).unwrap();
        let listing = published.iter().map(|it| it.0.as_str()).collect::<Vec<_>>().join(" ");
        let best = published.iter().filter(|it| it.1 == *family).map(|it| &it.2).max().unwrap();
        let outcome = testing::outcome(rank, &query(current, "", &listing));
        match outcome.strip_prefix("updated ") {
            Some(chosen) => {
                let (_, its_family, to) = published.iter().find(|it| it.0 == chosen).unwrap();
                assert!(its_family == family && to > from && to == best, "{current} went to {chosen}");
                updates[*family] += 1;
            }
            None => assert!(outcome == "current" && from == best, "{current} is {outcome} among {listing}"),
        }
    }
    assert!(updates.iter().all(|count| *count >= 10), "{updates:?}");
}

#[test]
fn the_choice_is_stable() {
    is_stable(rank, &["", "option.bump=minor"], |random| {
        compose(
            random,
            &[&["1", "2", "10"], &[".0", ".10"], &["", ".1", ".1.2"], &["", "-slim", "-r1", "-r2"]],
        )
    });
}
