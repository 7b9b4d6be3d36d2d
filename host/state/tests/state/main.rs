//! The state around a scripted registry and around tags files.
#![allow(clippy::panic, clippy::unwrap_used, reason = "a panic fails the test")]

mod cache;
mod files;
mod history;
mod released;

use jiff::{SignedDuration, Timestamp};
use tagwright_facts::{Answer, Build, Facts, Image, Need, Provider};
use tagwright_registry::Client;
use tagwright_state::{Around, State};
use tagwright_tests::registry::{Access, Artifact, Scripted};
use tempfile::TempDir;

/// A registry with the repository `api`, and a state folder.
struct World {
    registry: Scripted,
    image: Image,
    folder: TempDir,
}

fn day(n: i64) -> Timestamp {
    "2026-06-01T00:00:00Z".parse::<Timestamp>().unwrap() + SignedDuration::from_hours(24 * n)
}

impl World {
    /// With this many tags, from `b000`, each on an image of its own.
    fn new(tags: usize) -> Self {
        let registry = Scripted::start(Access::Open);
        (0..tags).for_each(|n| drop(registry.push("api", &format!("b{n:03}"), &Artifact::nth(n))));
        Self { image: Image::new(registry.name("api")), registry, folder: tempfile::tempdir().unwrap() }
    }

    fn state(&self) -> State {
        State::open(&self.folder).unwrap()
    }

    /// What a new run on this day starts with.
    fn run(&self, on: i64) -> Around<Client> {
        self.state().around(Client::builder().docker_config(None).build().unwrap()).at(day(on))
    }

    fn scan(&self, on: i64) -> Facts {
        scan(&self.run(on), &self.image)
    }

    /// The same on the first day.
    fn scan_at_hour(&self, hour: i64) -> Facts {
        scan(&self.run(0).at(day(0) + SignedDuration::from_hours(hour)), &self.image)
    }

    fn build(&self, facts: &Facts, tag: &str) -> Build {
        facts.build(&self.image, tag).unwrap().clone().unwrap().unwrap()
    }

    /// The HEADs, and the configurations fetched, since the last call.
    fn cost(&self) -> (usize, usize) {
        let cost = (self.registry.count("HEAD"), self.registry.count("/blobs/"));
        self.registry.reset();
        cost
    }
}

/// The tags, and then the build of each.
fn scan(provider: &impl Provider, image: &Image) -> Facts {
    let mut facts = ask(provider, Need::Tags(image.clone()));
    let tags = facts.tags(image).unwrap().clone().unwrap();
    provider.fetch(
        &tags.iter().map(|tag| Need::Build(image.clone(), tag.clone())).collect::<Vec<_>>(),
        &mut facts,
    );
    facts
}

fn ask(provider: &impl Provider, need: Need) -> Facts {
    let mut facts = Facts::default();
    provider.fetch(&[need], &mut facts);
    facts
}

fn last_written(state: &State, key: &str) -> Answer<Option<String>> {
    let provider = state.around(tagwright_registry::TagsFile::default());
    ask(&provider, Need::LastWritten(key.into())).last_written(key).unwrap().clone()
}
