//! What the host does with any strategy's ranking.

use tagwright::{Failure, Need, Query};

use crate::support::{
    API, ENGINE, Registry, WORKER, api_pod, build, codes, day, digest, options, outcomes, plan, pod,
};

const AMD: &str = "linux/amd64";
const ARM: &str = "linux/arm64/v8";

fn outcome(settings: &[(&str, &str)], current: &str, registry: &Registry) -> String {
    outcomes(&plan(&api_pod(settings, &[current]), registry)).remove(0)
}

fn three() -> Registry {
    Registry::of([
        ("1.0.0", build('a', 1, &[AMD, ARM])),
        ("1.1.0", build('b', 20, &[AMD, ARM])),
        ("1.2.0", build('c', 29, &[AMD])),
    ])
}

#[test]
fn gates_take_the_best_tag_that_passes() {
    for (settings, current, want) in [
        (&[("min-age", "3d")][..], "1.0.0", "updated 1.1.0"),
        (&[("min-age", "3d")], "1.1.0", "held too-young"),
        (&[("min-age", "3d")], "1.2.0", "current"),
        (&[("min-age", "24h")], "1.1.0", "updated 1.2.0"),
        (&[("min-age", "90d"), ("allow-downgrade", "true")], "1.1.0", "held too-young"),
        (&[("require-platforms", "linux/arm64")], "1.0.0", "updated 1.1.0"),
        (&[("require-platforms", "linux/arm64")], "1.1.0", "current"),
        (&[("require-platforms", "linux/arm")], "0.9.0", "held no-candidate"),
        (&[("require-platforms", "linux/amd64/v2")], "0.9.0", "held no-candidate"),
        (&[("platforms", "linux/arm64")], "1.0.0", "updated 1.2.0"),
        (
            &[("platforms", "linux/arm64, linux/s390x"), ("update-strategy", "newest-build")],
            "1.0.0",
            "updated 1.1.0",
        ),
        (&[("paused", "true")], "1.0.0", "held paused"),
    ] {
        assert_eq!(outcome(settings, current, &three()), want, "{settings:?} from {current}");
    }
}

#[test]
fn age_counts_from_first_sight_if_that_is_later() {
    let mut backdated = build('b', 2, &[]);
    backdated.first_seen = Some(day(29));
    assert_eq!(
        outcome(&[("min-age", "3d")], "1.0.0", &Registry::of([("1.1.0", backdated)])),
        "held too-young"
    );
}

#[test]
fn a_failed_fetch_decides_nothing_unless_it_cannot_matter() {
    let broken = |tag: &str| {
        let mut registry = three();
        registry.builds.insert(tag.to_owned(), Err(Failure::new("registry-down", "500")));
        outcome(&[("min-age", "3d")], "0.9.0", &registry)
    };
    assert_eq!(broken("1.2.0"), "failed registry-down");
    assert_eq!(broken("1.0.0"), "updated 1.1.0");
}

#[test]
fn a_tag_that_is_gone_is_left_out_with_a_warning() {
    let mut registry = three();
    registry.builds.remove("1.2.0");
    let plan = plan(&api_pod(&[("pin-digest", "true")], &["1.0.0"]), &registry);
    assert_eq!(outcomes(&plan), [format!("updated 1.1.0@{}", digest('b'))]);
    assert_eq!(codes(&plan), ["tag-gone"]);
}

#[test]
fn a_pin_moves_under_its_tag_only_on_request() {
    let pushed_over = format!("1.2.0@{}", digest('0'));
    assert_eq!(outcome(&[], &pushed_over, &three()), "current");
    assert_eq!(
        outcome(&[("pin-digest", "true")], &pushed_over, &three()),
        format!("updated 1.2.0@{}", digest('c'))
    );
    assert_eq!(
        outcome(&[], &format!("1.0.0@{}", digest('a')), &three()),
        format!("updated 1.2.0@{}", digest('c'))
    );
}

#[test]
fn a_remembered_build_is_checked_before_it_wins() {
    let mut registry = three();
    registry.stale.insert("1.0.0".to_owned(), build('f', 30, &[]));
    assert_eq!(outcome(&[("update-strategy", "newest-build")], "1.1.0", &registry), "updated 1.2.0");
}

#[test]
fn a_tie_counts_only_between_different_images_that_could_be_taken() {
    let registry = Registry::of([
        ("a", build('a', 9, &[AMD])),
        ("b", build('b', 9, &[ARM])),
        ("c", build('b', 9, &[ARM])),
    ]);
    let newest = ("update-strategy", "newest-build");
    assert_eq!(outcome(&[newest], "old", &registry), "refused ambiguous-order");
    assert_eq!(outcome(&[newest, ("platforms", ARM)], "old", &registry), "updated c");
}

#[test]
fn the_followed_tag_need_not_pass_the_filters() {
    let registry = Registry::of([("stable", build('a', 1, &[])), ("1.1.0", build('a', 1, &[]))]);
    let settings = [("update-strategy", "follow"), ("constraint", "stable"), ("allow-tags", "regexp:^1")];
    assert_eq!(outcome(&settings, "1.0.0", &registry), "updated 1.1.0");
}

#[test]
fn a_long_walk_takes_few_rounds() {
    let registry = Registry::of(
        (0..500).map(|n| (format!("1.{n}.0"), build('a', 1, if n < 2 { &[ARM] } else { &[AMD] }))),
    );
    assert_eq!(outcome(&[("require-platforms", ARM)], "1.0.0", &registry), "updated 1.1.0");
    assert!(registry.rounds.borrow().len() < 25, "{} rounds", registry.rounds.borrow().len());
}

#[test]
fn strategies_ask_only_for_what_they_use() {
    let asked = |settings: &[(&str, &str)]| {
        let registry = three();
        outcome(settings, "1.0.0", &registry);
        let needs = registry.rounds.take().concat().into_iter();
        needs.filter(|need| !matches!(need, Need::LastWritten(_))).collect::<Vec<_>>()
    };
    assert!(matches!(asked(&[("update-strategy", "semver")])[..], [Need::Tags(_)]));
    assert!(matches!(asked(&[("constraint", "1.0.x")])[..], [Need::Tags(_)]));
    assert!(matches!(asked(&[])[..], [Need::Tags(_), Need::Build(..), Need::Build(..)]));
    assert!(matches!(
        asked(&[("update-strategy", "digest"), ("constraint", "1.0.0")])[..],
        [Need::Digest(..)]
    ));
}

#[test]
fn each_place_is_judged_by_its_own_tag() {
    let text = api_pod(&[], &["2.0.0", "1.0.0"]);
    let plan = plan(&text, &three());
    assert_eq!((outcomes(&plan), codes(&plan)), (vec!["updated 1.2.0".to_owned()], vec!["would-downgrade"]));
    assert_eq!(plan.files()[0].after, text.replace("1.0.0", "1.2.0"));
}

#[test]
fn a_rollback_holds_until_a_higher_tag_appears() {
    let mut registry = three();
    registry.written.extend(plan(&api_pod(&[], &["1.0.0"]), &registry).written().to_vec());
    assert_eq!(outcome(&[], "1.2.0", &registry), "current");
    assert_eq!(outcome(&[], "1.0.0", &registry), "held rolled-back");
    assert_eq!(outcome(&[("constraint", "1.1.x")], "1.0.0", &registry), "updated 1.1.0");
    assert_eq!(
        outcome(
            &[],
            "1.0.0",
            &Registry { written: registry.written.clone(), ..Registry::default() }
                .with(API, &["1.1.0", "v1.2"])
        ),
        "held rolled-back"
    );
    assert_eq!(outcome(&[], "1.0.0", &registry.with(API, &["1.2.0", "1.2.1"])), "updated 1.2.1");
}

#[test]
fn a_rollback_holds_where_the_strategy_has_no_order() {
    let settings = [("update-strategy", "follow"), ("constraint", "stable")];
    let mut registry = three();
    registry.builds.insert("stable".to_owned(), Ok(build('b', 20, &[])));
    registry.written.extend(plan(&api_pod(&settings, &["1.0.0"]), &registry).written().to_vec());
    assert_eq!(outcome(&settings, "1.0.0", &registry), "held rolled-back");
    registry.builds.insert("stable".to_owned(), Ok(build('c', 29, &[])));
    assert_eq!(outcome(&settings, "1.0.0", &registry), "updated 1.2.0");

    let mut registry = three();
    registry.written.extend(plan(&api_pod(&[], &["latest"]), &registry).written().to_vec());
    assert_eq!(outcome(&[], "latest", &registry), "held rolled-back");
    assert_eq!(outcome(&[], "latest", &registry.with(API, &["1.2.0", "1.2.1"])), "updated 1.2.1");
}

#[test]
fn a_digest_that_was_rolled_back_is_not_written_again() {
    let (settings, old) =
        ([("update-strategy", "digest"), ("constraint", "dev")], format!("dev@{}", digest('a')));
    let mut registry = Registry::of([("dev", build('b', 1, &[]))]);
    registry.written.extend(plan(&api_pod(&settings, &[&old]), &registry).written().to_vec());
    assert_eq!(outcome(&settings, &old, &registry), "held rolled-back");
    registry.builds.insert("dev".to_owned(), Ok(build('c', 2, &[])));
    assert_eq!(outcome(&settings, &old, &registry), format!("updated dev@{}", digest('c')));
}

#[test]
fn a_group_moves_together_or_not_at_all() {
    let list = format!("{API}, {WORKER}");
    let group = |settings: &[(&str, &str)], worker: &str, registry: &Registry| {
        let settings = [&[("image-list", list.as_str()), ("group", "release")], settings].concat();
        outcomes(&plan(&pod(&settings, &[format!("{API}:1.0.0"), format!("{WORKER}:{worker}")]), registry))
    };
    let both = three().with(WORKER, &["1.0.0", "1.1.0", "1.3.0"]);
    assert_eq!(group(&[], "1.0.0", &both), ["updated 1.1.0", "updated 1.1.0"]);
    assert_eq!(group(&[], "1.1.0", &both), ["updated 1.1.0", "current"]);
    assert_eq!(group(&[("worker.constraint", "1.0.x")], "1.0.0", &both), ["current", "current"]);
    assert_eq!(group(&[], "1.3.0", &both), ["held group-incomplete", "held would-downgrade"]);
    assert_eq!(group(&[("worker.paused", "true")], "1.0.0", &both), ["held group-incomplete", "held paused"]);
    assert_eq!(
        group(&[("worker.min-age", "20d")], "1.0.0", &both),
        ["held group-incomplete", "held too-young"]
    );
    assert_eq!(group(&[], "1.0.0", &three()), ["held group-incomplete", "failed registry-down"]);
    assert_eq!(
        group(&[], "1.0.0", &three().with(WORKER, &["3.0.0"])),
        ["held no-candidate", "held no-candidate"]
    );
}

#[test]
fn a_selection_explains_every_other_tag() {
    let registry = three().with(API, &["1.0.0", "1.1.0", "1.2.0", "2.0.0", "nightly"]);
    let (mut query, mut options) = (Query::new(format!("{API}:1.x")), options());
    query.settings = vec![("require-platforms".into(), ARM.into()), ("ignore-tags".into(), "n*".into())];
    options.explain = true;
    let selection = ENGINE.select(&query, &options, &registry);
    assert_eq!(selection.update.to.unwrap().to_string(), "1.1.0");
    let rejected: Vec<_> =
        selection.rejected.iter().map(|lost| format!("{} {}", lost.tag, lost.reason)).collect();
    assert_eq!(rejected[..2], ["1.2.0 has no image for linux/arm64/v8", "1.0.0 ranks below 1.1.0"]);
    assert!(rejected[2].starts_with("2.0.0 ") && rejected[2].contains("1.x"), "{}", rejected[2]);
    assert_eq!(rejected[3..], ["nightly matches ignore-tags"]);
}
