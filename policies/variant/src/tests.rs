use tagwright_testkit::{compose, is_stable, query, table};

use crate::rank;

#[test]
#[rustfmt::skip]
fn choices() {
    table(rank, &[
        ["the suffix stays", "6.2.5-alpine", "", "6.2.6-alpine 6.2.7 6.2.7-slim 7.0-alpine", "updated 6.2.6-alpine"],
        ["no suffix is gained", "1.2", "", "1.3 1.4-slim 1.5.0 v1.6", "updated 1.3"],
        ["numbers in the suffix", "1.2-alpine3.9", "", "1.2-alpine3.15 1.4-alpine", "updated 1.2-alpine3.15"],
        ["from the left", "v1.0-ls9", "", "v1.0-ls100 v1.1-ls1", "updated v1.1-ls1"],
        ["a prefix", "jammy-20230301", "", "jammy-20240101 noble-20250101", "updated jammy-20240101"],
        ["a range", "15.4-slim", "constraint=15.x", "15.10-slim 16.1-slim", "updated 15.10-slim"],
        ["a range on four parts", "r1.2.3.4", "constraint=~1.2", "r1.2.9.1 r1.3.0.0", "updated r1.2.9.1"],
        ["no downgrade into range", "16.1", "constraint=15.x", "15.9 16.1", "held would-downgrade"],
        ["a date is no version", "12-slim", "", "13-slim 20240101-slim", "updated 13-slim"],
        ["build numbers", "9999", "", "9999 10000", "updated 10000"],
        ["equal numbers", "1.2", "", "1.02 1.2 01.2", "current"],
        ["no digits", "latest", "", "latest 1.2.0", "held no-candidate"],
        ["no current tag", "", "", "1.2.0", "held no-candidate"],
        ["a bad range, with no tags", "", "constraint=alpine", "", "refused invalid-rule"],
    ]);
}

#[test]
#[rustfmt::skip]
fn hashes_respins_and_runtimes() {
    table(rank, &[
        ["a hash is one word", "v2.9.0-41-gab7c1de", "", "v2.9.0-102-g77f01aa", "updated v2.9.0-102-g77f01aa"],
        ["even without a letter", "1.0.0-ab7c1de", "", "1.1.0-1234567", "updated 1.1.0-1234567"],
        ["as the current tag too", "1.0.0-64.9234567", "", "1.0.0-65.ab7c1de", "updated 1.0.0-65.ab7c1de"],
        ["a date is none", "1.0-20240101", "", "1.0-20240101 1.1-ab7c1de0", "current"],
        ["it has no order", "1.0.0-1b7c1de", "", "1.0.0-1b7c1de 1.0.0-9b7c1de", "current"],
        ["so two may tie", "1.0.0-ab7c1de", "", "1.1.0-1b7c1de 1.1.0-9b7c1de", "refused ambiguous-order"],
        ["alone it never moves", "main-ab7c1de", "", "main-ab7c1de main-9b7c1de", "held no-candidate"],
        ["a part is gained", "17.0.8_7-jre", "", "17.0.8.1_1-jre", "updated 17.0.8.1_1-jre"],
        ["and lost", "17.0.8.1_1-jre", "", "17.0.8_7-jre 17.0.9_9-jre", "updated 17.0.9_9-jre"],
        ["a first release", "21_35-jre", "", "21.0.1_12-jre 21-jre", "updated 21.0.1_12-jre"],
        ["a respin ends", "10.8.13-1", "", "10.8.13 10.8.13-1 10.9.0", "updated 10.9.0"],
        ["but not at its original", "10.8.13-1", "", "10.8.13 10.8.13-1", "current"],
        ["nor while it goes on", "10.8.13-1", "", "10.9.0 10.9.0-1", "updated 10.9.0-1"],
        ["a machine", "1.0-arm32v7", "", "1.1-arm32v7 1.1-arm64v8", "updated 1.1-arm32v7"],
        ["a runtime", "3.8-temurin-17", "", "3.9-temurin-17 3.9-temurin-21", "updated 3.9-temurin-17"],
    ]);
}

#[test]
fn the_reason_shows_the_shape() {
    let ranking = rank(&query("1.2-slim", "constraint=1.x", "1.2-slim 1.3-slim 1.4")).unwrap();
    assert_eq!(ranking.reason(), "highest of 2 tags shaped like N.N-slim within 1.x");
}

#[test]
fn the_choice_is_stable() {
    is_stable(rank, &["", "constraint=<10"], |random| {
        compose(
            random,
            &[&["1", "01", "2", "10"], &["", ".0", ".9", ".10"], &["", "-slim", "-r1", "-r01", "-r2"]],
        )
    });
}
