//! Damage, versions, and runs at the same time.

use std::fs;
use std::path::Path;

use tagwright_facts::Need;
use tagwright_registry::Client;
use tagwright_state::State;

use crate::{World, ask, last_written, scan};

const DAMAGES: [fn(&mut Vec<u8>); 4] = [
    |bytes| bytes.clear(),
    |bytes| bytes.fill(b'x'),
    |bytes| bytes.truncate(5000),
    |bytes| bytes[4096..].fill(0xff),
];

fn damage(path: &Path, how: fn(&mut Vec<u8>)) -> Vec<u8> {
    let mut bytes = fs::read(path).unwrap();
    how(&mut bytes);
    fs::write(path, &bytes).unwrap();
    bytes
}

fn warnings_of_a_scan(world: &World) -> Vec<String> {
    let state = world.state();
    let facts = scan(&state.around(Client::builder().docker_config(None).build().unwrap()), &world.image);
    assert!(world.build(&facts, "b000").created.is_some());
    state.take_warnings().into_iter().map(|warning| warning.code).collect()
}

#[test]
fn a_damaged_cache_is_rebuilt_and_the_history_stays() {
    for how in DAMAGES {
        let world = World::new(2);
        world.scan(0);
        world.state().record_written([("api", "1")]).unwrap();
        damage(&world.folder.path().join("cache.db"), how);
        assert_eq!(warnings_of_a_scan(&world), ["cache-rebuilt"]);
        world.cost();
        assert_eq!((warnings_of_a_scan(&world), world.cost().1), (vec![], 0));
        assert_eq!(last_written(&world.state(), "api"), Ok(Some("1".into())));
    }
}

#[test]
fn a_cache_that_cannot_be_opened_only_costs_time() {
    let world = World::new(1);
    fs::create_dir(world.folder.path().join("cache.db")).unwrap();
    assert_eq!(warnings_of_a_scan(&world), ["cache-unavailable"]);
}

#[test]
fn damaged_history_is_reported_and_left_alone() {
    for how in DAMAGES {
        let world = World::new(0);
        world.state().record_written([("api", "1")]).unwrap();
        let path = world.folder.path().join("history.db");
        let bytes = damage(&path, how);
        let error = State::open(&world.folder).unwrap_err();
        assert!(error.code == "state-damaged" && error.to_string().contains("history.db"), "{error}");
        assert_eq!(fs::read(&path).unwrap(), bytes);
    }
}

#[test]
fn history_that_breaks_during_a_run_fails_what_rests_on_it() {
    let world = World::new(1);
    let (state, run) = (world.state(), world.run(0));
    damage(&world.folder.path().join("history.db"), DAMAGES[1]);
    assert_eq!(last_written(&state, "api").unwrap_err().code, "state-damaged");
    let facts = ask(&run, Need::Build(world.image.clone(), "b000".into()));
    assert_eq!(facts.build(&world.image, "b000").unwrap().clone().unwrap_err().code, "state-damaged");
}

#[test]
fn a_later_format_is_refused() {
    let world = World::new(0);
    world.state();
    let history = rusqlite::Connection::open(world.folder.path().join("history.db")).unwrap();
    history.pragma_update(None, "user_version", 2).unwrap();
    let error = State::open(&world.folder).unwrap_err();
    assert!(error.code == "state-too-new" && error.to_string().contains("format 2"), "{error}");
}

#[test]
fn a_file_in_place_of_the_folder_is_named() {
    let file = tempfile::NamedTempFile::new().unwrap();
    assert_eq!(State::open(file.path()).unwrap_err().code, "state-unavailable");
}

#[test]
fn runs_at_the_same_time_lose_nothing() {
    let world = World::new(20);
    std::thread::scope(|scope| {
        for run in ["a", "b", "c", "d"] {
            let world = &world;
            scope.spawn(move || {
                assert_eq!(warnings_of_a_scan(world), [""; 0]);
                world.state().record_written([(run, run)]).unwrap();
            });
        }
    });
    for run in ["a", "b", "c", "d"] {
        assert_eq!(last_written(&world.state(), run), Ok(Some(run.into())));
    }
}
