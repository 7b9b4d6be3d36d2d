use tagwright_guest::testing;
use tagwright_testkit::{compose, is_stable, query, table};

use crate::rank;

#[test]
#[rustfmt::skip]
fn choices() {
    table(rank, &[
        ["the same tag", "dev", "constraint=dev", "dev", "current pinned"],
        ["another tag blocks nothing", "prod", "constraint=dev", "dev prod", "updated dev pinned"],
        ["not offered", "dev", "constraint=dev", "", "held no-candidate pinned"],
        ["no constraint", "dev", "", "", "refused invalid-rule"],
        ["a range", "dev", "constraint=~1.2", "", "refused invalid-rule"],
    ]);
}

#[test]
fn the_host_fetches_the_digest() {
    rank(&query("dev", "constraint=dev", "dev=a")).unwrap();
    assert!(testing::lookups().is_empty());
}

#[test]
fn the_choice_is_stable() {
    is_stable(rank, &["constraint=a1"], |random| compose(random, &[&["a", "b", "c"], &["1", "2"]]));
}
