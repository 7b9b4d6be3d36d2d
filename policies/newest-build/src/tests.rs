use tagwright_guest::testing;
use tagwright_testkit::{compose, is_stable, query, table};

use crate::rank;

const BY_NAME: &str = "option.tie-break=name";

#[test]
#[rustfmt::skip]
fn choices() {
    table(rank, &[
        ["time, not name", "z", "", "z=a@1 b=b@3 c=c@2", "updated b"],
        ["any name before latest", "a", "", "a=a@1 latest=b@2 f33=b@2 e44=b@2", "updated f33"],
        ["latest, if it is the only name", "a", "", "a=a@1 latest=b@2", "updated latest"],
        ["the current name stays", "e44", "", "f33=b@2 e44=b@2", "current"],
        ["unless it is filtered", "!stg", "", "!stg=b@2 stg-1=a@1 stg-2=b@2", "updated stg-2"],
        ["a newer hotfix stays", "!hotfix", "", "!hotfix=b@9 main-1=a@1", "held would-downgrade"],
        ["a deleted tag blocks nothing", "old", "", "a=a@1", "updated a"],
        ["unless its image is known", "old@b", "", "a=a@1 b=b@2", "current"],
        ["no time, or gone", "", "", "a=a@1 b=b gone", "updated a"],
        ["a pinned tag that moved", "dev@a", "", "dev=b@2 old=a@1", "current pinned"],
        ["one that did not", "dev@b", "", "dev=b@2 old=a@1", "current"],
    ]);
}

#[test]
#[rustfmt::skip]
fn different_images_of_one_time() {
    table(rank, &[
        ["no guess", "a", "", "a=a@0 b=b@0", "refused ambiguous-order"],
        ["whichever runs", "b", "", "a=a@0 b=b@0", "refused ambiguous-order"],
        ["however many names each has", "", "", "a=a@0 y=b@0 z=b@0", "refused ambiguous-order"],
        ["older ties do not matter", "a", "", "a=a@0 b=b@0 c=c@1", "updated c"],
        ["by name on request", "a", BY_NAME, "a=a@0 b=b@0 latest=c@0", "updated b"],
        ["by the best name of each", "a", BY_NAME, "a=a@0 b=b@0 c=a@0", "current"],
        ["and never down", "!c", BY_NAME, "b=b@0 !c=c@0", "held would-downgrade"],
        ["a bad tie-break, with no tags", "", "option.tie-break=size", "", "refused invalid-rule"],
    ]);
}

#[test]
fn it_asks_once_for_each_tag_and_not_at_all_for_none() {
    rank(&query("a", "", "")).unwrap();
    assert!(testing::lookups().is_empty());
    rank(&query("a", "", "a=a@1 b=b@2")).unwrap();
    let mut lookups = testing::lookups();
    lookups.sort();
    assert_eq!(lookups, ["build a", "build b"]);
}

#[test]
fn the_choice_is_stable() {
    is_stable(rank, &["", BY_NAME], |random| {
        let image = random.u8(..12);
        let name = compose(random, &[&["a", "b", "latest", "z"], &["", "1", "2", "3", "4"]]);
        format!("{name}=d{image}@{}", image / 2)
    });
}
