//! What a second run asks again.

use serde_json::json;
use tagwright_facts::{Need, Provider};
use tagwright_registry::TagsFile;
use tagwright_tests::registry::{ALWAYS, Artifact, Reply};

use crate::{World, ask, scan};

#[test]
fn a_second_run_costs_a_few_heads_and_gives_the_same_answers() {
    let world = World::new(30);
    world.registry.push("api", "c1", &Artifact::chart());
    let first = world.scan(0);
    assert_eq!(world.cost(), (31, 30));
    let second = world.scan_at_hour(1);
    assert_eq!(world.registry.count("GET /v2/api/manifests"), 0);
    assert_eq!(world.cost(), (10, 0));
    for tag in first.tags(&world.image).unwrap().as_deref().unwrap() {
        assert_eq!(first.build(&world.image, tag), second.build(&world.image, tag));
    }
    assert_eq!(second.digest(&world.image, "b029"), None, "a remembered digest is not a present one");
}

#[test]
fn a_new_name_for_a_known_image_costs_one_head() {
    let world = World::new(1);
    world.scan(0);
    world.cost();
    let digest = world.registry.push("api", "other", &Artifact::nth(0));
    assert_eq!((world.build(&world.scan(0), "other").digest, world.cost()), (digest, (2, 0)));
}

#[test]
fn a_digest_is_always_asked_for_and_corrects_a_stale_build() {
    let world = World::new(30);
    world.scan(0);
    let (moved, run) = (world.registry.push("api", "b029", &Artifact::of_day(1)), world.run(0));
    let mut facts = scan(&run, &world.image);
    assert_eq!(world.build(&facts, "b029").digest, Artifact::nth(29).digest());
    world.cost();
    for need in [Need::Digest, Need::Build] {
        run.fetch(&[need(world.image.clone(), "b029".into())], &mut facts);
    }
    assert_eq!((world.build(&facts, "b029").digest, world.cost()), (moved, (1, 1)));

    // From now on it is known to move.
    let again = world.registry.push("api", "b029", &Artifact::of_day(2));
    assert_eq!(world.build(&world.scan_at_hour(1), "b029").digest, again);
}

#[test]
fn a_floating_name_is_noticed_at_once_and_any_other_in_turn() {
    let world = World::new(30);
    world.registry.push("api", "main", &Artifact::nth(0));
    world.scan(0);
    let moved = ["main", "b029"].map(|tag| world.registry.push("api", tag, &Artifact::of_day(1)));
    assert_eq!(world.build(&world.scan_at_hour(1), "main").digest, moved[0]);
    let noticed = (2..5).map(|hour| world.build(&world.scan_at_hour(hour), "b029").digest == moved[1]);
    assert_eq!(noticed.collect::<Vec<_>>(), [false, false, true]);
}

#[test]
fn an_expired_mapping_costs_one_head() {
    let world = World::new(30);
    world.scan(0);
    world.cost();
    world.scan(15);
    assert_eq!(world.cost(), (30, 0));
}

#[test]
fn runs_that_are_cut_short_add_up() {
    let world = World::new(60);
    let complete = || {
        world.registry.reset();
        world.registry.after("/v2/api/", 50, |_| Reply::new(429).header("retry-after", "3600"));
        let facts = world.scan(0);
        (0..60).all(|n| facts.build(&world.image, &format!("b{n:03}")).unwrap().is_ok())
    };
    assert!(!complete());
    assert!((0..10).any(|_| complete()));
}

#[test]
fn a_broken_image_that_is_pushed_again_is_noticed() {
    let world = World::new(30);
    world.scan(0);
    let broken = world.registry.push("api", "z9", &Artifact::of_day(1));
    world.registry.on(&broken, ALWAYS, |reply| reply.body("{}"));
    assert!(world.scan(0).build(&world.image, "z9").unwrap().is_err());
    let mended = world.registry.push("api", "z9", &Artifact::of_day(2));
    assert_eq!(world.build(&world.scan(0), "z9").digest, mended);
}

#[test]
fn a_tag_that_left_the_listing_is_forgotten() {
    let world = World::new(30);
    world.scan(0);
    world.registry.delete("api", "b029");
    world.scan(0);
    let digest = world.registry.push("api", "b029", &Artifact::of_day(1));
    assert_eq!(world.build(&world.scan(0), "b029").digest, digest);
}

#[test]
fn no_other_credential_or_grant_is_served_from_it() {
    let world = World::new(1);
    world.scan(0);
    let (mut granted, mut logged_in) = (world.image.clone(), world.image.clone());
    (granted.grant, logged_in.credential) = (Some("shop".into()), Some("env:LOGIN".into()));
    for image in [granted, logged_in] {
        world.cost();
        scan(&world.run(0), &image);
        assert_eq!(world.cost(), (1, 1));
    }
}

#[test]
fn a_tags_file_and_a_registry_never_answer_for_each_other() {
    let world = World::new(1);
    let file = |created: &str| {
        let tags = json!([{"tag": "b000", "digest": Artifact::nth(0).digest(), "created": created}]);
        let provider = world.state().around(TagsFile::from_value(json!({&world.image.name: tags})).unwrap());
        world.build(&ask(&provider, Need::Build(world.image.clone(), "b000".into())), "b000").created
    };
    assert_eq!(file("2001-01-01T00:00:00Z"), "2001-01-01T00:00:00Z".parse().ok());
    assert_eq!(world.build(&world.scan(0), "b000").created, "2026-04-01T00:00:00Z".parse().ok());
    assert_eq!(file("2002-01-01T00:00:00Z"), "2002-01-01T00:00:00Z".parse().ok());
}

#[test]
fn every_tag_is_checked_within_a_day() {
    let world = World::new(30);
    world.scan(0);
    let moved = world.registry.push("api", "b029", &Artifact::of_day(1));
    assert_eq!(world.build(&world.scan(1), "b029").digest, moved);
}
