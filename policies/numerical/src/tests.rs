use tagwright_testkit::{compose, is_stable, table};

use crate::rank;

#[test]
#[rustfmt::skip]
fn choices() {
    table(rank, &[
        ["others are skipped", "9", "", "9 10 100 latest v200 300. 1e9 400.0.0", "updated 100"],
        ["any size", "", "", "100000000000000000001 100000000000000000000 99", "updated 100000000000000000001"],
        ["fractions", "1", "", "1.10 1.9 1.09", "updated 1.9"],
        ["equal numbers", "07", "", "7 07 7.0", "current"],
        ["descending", "10", "option.order=desc", "9 10 100", "updated 9"],
        ["no downgrade, filtered or not", "!11", "", "9 10", "held would-downgrade"],
        ["from no number", "latest", "", "9 10", "updated 10"],
        ["a bad order, with no tags", "", "option.order=up", "", "refused invalid-rule"],
    ]);
}

#[test]
fn the_choice_is_stable() {
    let settings = ["", "option.order=desc"];
    is_stable(rank, &settings, |random| {
        compose(random, &[&["", "0", "1", "9"], &["0", "1", "5", "10"], &["", "", ".0", ".5", ".50", "x"]])
    });
}
