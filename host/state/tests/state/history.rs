//! When a digest counts as new, and what was written.

use serde_json::json;
use tagwright_facts::Need;
use tagwright_registry::TagsFile;
use tagwright_state::Witness;
use tagwright_tests::registry::Artifact;

use crate::{World, ask, day, last_written, scan};

#[test]
fn what_was_there_when_the_watch_began_is_not_new_however_late_it_is_fetched() {
    let world = World::new(1);
    ask(&world.run(0), Need::Tags(world.image.clone()));
    world.registry.push("api", "later", &Artifact::of_day(1));
    ask(&world.run(1), Need::Tags(world.image.clone()));
    for on in [5, 6] {
        let facts = world.scan(on);
        assert_eq!(["b000", "later"].map(|tag| world.build(&facts, tag).first_seen), [None, Some(day(1))]);
    }
}

#[test]
fn a_new_digest_is_new_under_any_name_and_an_old_one_under_none() {
    let world = World::new(2);
    world.scan(0);
    world.registry.push("api", "b000", &Artifact::of_day(1));
    world.registry.push("api", "renamed", &Artifact::nth(1));
    let facts = world.scan(3);
    assert_eq!(["b000", "renamed"].map(|tag| world.build(&facts, tag).first_seen), [Some(day(3)), None]);
}

#[test]
fn an_old_tag_that_moved_unseen_does_not_age_a_new_image() {
    let world = World::new(1);
    ask(&world.run(0), Need::Tags(world.image.clone()));
    for tag in ["a", "b000", "c"] {
        world.registry.push("api", tag, &Artifact::of_day(1));
    }
    assert_eq!(world.build(&world.scan(2), "b000").first_seen, Some(day(2)));
}

#[test]
fn one_tag_can_be_watched_without_a_listing() {
    let world = World::new(1);
    let first_seen = |on| {
        world.build(&ask(&world.run(on), Need::Build(world.image.clone(), "b000".into())), "b000").first_seen
    };
    assert_eq!(first_seen(0), None);
    world.registry.push("api", "b000", &Artifact::of_day(1));
    ask(&world.run(1), Need::Digest(world.image.clone(), "b000".into()));
    assert_eq!(first_seen(2), Some(day(1)));
}

#[test]
fn a_tags_file_has_a_history_of_its_own() {
    let world = World::new(1);
    let first_seen = |on, artifact: Artifact| {
        let tags = json!({&world.image.name: [{"tag": "other", "digest": artifact.digest()}]});
        let provider = world.state().around(TagsFile::from_value(tags).unwrap()).at(day(on));
        world.build(&scan(&provider, &world.image), "other").first_seen
    };
    assert_eq!([first_seen(0, Artifact::nth(1)), first_seen(1, Artifact::nth(0))], [None, Some(day(1))]);
    assert_eq!(world.build(&world.scan(2), "b000").first_seen, None);
}

#[test]
fn a_snapshot_carries_the_history_along() {
    let world = World::new(1);
    world.scan(0);
    world.registry.push("api", "b000", &Artifact::of_day(1));
    let file = TagsFile::snapshot(&world.run(1), std::slice::from_ref(&world.image), true).unwrap();
    let replay = scan(&TagsFile::parse(&file.to_yaml()).unwrap(), &world.image);
    assert_eq!(world.build(&replay, "b000").first_seen, Some(day(1)));
}

#[test]
fn the_last_write_to_each_place_is_kept() {
    let world = World::new(0);
    world.state().record_written([("api", "1"), ("web", "7")]).unwrap();
    world.state().record_written([("api", "2")]).unwrap();
    let written = ["api", "web", "db"].map(|key| last_written(&world.state(), key).unwrap());
    assert_eq!(written, [Some("2".into()), Some("7".into()), None]);
}

#[test]
fn an_intent_counts_once_its_witness_is_gone() {
    let world = World::new(0);
    let (state, staged) = (world.state(), world.folder.path().join("staged"));
    let intend = |key: &str| {
        std::fs::write(&staged, "").unwrap();
        state.intend([(&(key.into(), "2".into()), Witness::File(staged.clone()))]).unwrap();
        assert_eq!(last_written(&state, key), Ok(None));
    };
    intend("given up");
    state.withdraw([Witness::File(staged.clone())]).unwrap();
    intend("renamed");
    std::fs::remove_file(&staged).unwrap();
    assert_eq!(
        ["given up", "renamed"].map(|key| last_written(&state, key).unwrap()),
        [None, Some("2".into())]
    );
}
