use tagwright_testkit::{compose, is_stable, table};

use crate::rank;

#[test]
#[rustfmt::skip]
fn choices() {
    table(rank, &[
        ["bytes, not numbers", "1", "", "1 10 9", "updated 9"],
        ["lower case is greater", "A", "", "A Z a", "updated a"],
        ["descending", "b", "option.order=desc", "a b c", "updated a"],
        ["no downgrade", "c", "", "a b", "held would-downgrade"],
        ["nor when descending", "a", "option.order=desc", "b c", "held would-downgrade"],
        ["a filtered current tag blocks nothing", "!latest", "", "2026-01 2026-03", "updated 2026-03"],
        ["a bad order, with no tags", "", "option.order=up", "", "refused invalid-rule"],
    ]);
}

#[test]
fn the_choice_is_stable() {
    is_stable(rank, &["", "option.order=desc"], |random| {
        compose(random, &[&["a", "B", "1", "10", "_"][..]; 3])
    });
}
