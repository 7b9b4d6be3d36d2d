use tagwright_guest::testing;
use tagwright_testkit::{compose, is_stable, query, table};

use crate::rank;

const STABLE: &str = "constraint=stable";
const TAGS: &str = "1.0.0=a stable=b latest=b 1.1=b 1.1.4=b 1.2.0=c gone";

#[test]
#[rustfmt::skip]
fn choices() {
    table(rank, &[
        ["the longest version", "1.0.0", STABLE, TAGS, "updated 1.1.4"],
        ["the current name stays", "1.1", STABLE, TAGS, "current"],
        ["but not the floating one", "stable", STABLE, TAGS, "updated 1.1.4"],
        ["back, if the floating tag went back", "1.2.0", STABLE, TAGS, "updated 1.1.4"],
        ["a filtered name gives way", "!1.1", STABLE, "stable=b !1.1=b 1.1.4=b", "updated 1.1.4"],
        ["the floating tag is filtered", "1.0.0", STABLE, "!stable=b 1.1.4=b", "updated 1.1.4"],
        ["a pin moves along", "1.1@a", STABLE, TAGS, "current pinned"],
        ["a pin that is right", "1.1@b", STABLE, TAGS, "current"],
        ["no other name", "1.0.0", STABLE, "1.0.0=a stable=b", "held no-candidate"],
        ["no floating tag", "1.0.0", STABLE, "1.0.0=a gone", "held no-candidate"],
        ["no constraint", "", "", "", "refused invalid-rule"],
    ]);
}

#[test]
fn it_asks_for_little() {
    rank(&query("1.1.4", STABLE, "")).unwrap();
    assert!(testing::lookups().is_empty());
    rank(&query("1.1.4", STABLE, TAGS)).unwrap();
    assert_eq!(testing::lookups(), ["digest stable", "digest 1.1.4"]);
    rank(&query("1.0.0", STABLE, TAGS)).unwrap();
    assert!(testing::lookups().iter().all(|lookup| lookup.starts_with("digest ")));
}

#[test]
fn a_group_gets_every_name() {
    let ranking = rank(&query("1.1", "constraint=stable; group=shop", TAGS)).unwrap();
    assert_eq!(ranking.candidates().iter().map(|c| &c.tag).collect::<Vec<_>>(), ["1.1", "1.1.4", "latest"]);
}

#[test]
fn the_choice_is_stable() {
    is_stable(rank, &["constraint=a", "constraint=b; group=shop"], |random| {
        compose(random, &[&["a", "b", "c"], &["", "1", "2", "10", "xx"], &["=x", "=y", "=z"]])
    });
}
