//! The client against a scripted registry, and tags files.
#![allow(clippy::panic, clippy::unwrap_used, reason = "a panic fails the test")]

mod faults;
mod images;
mod listing;
mod logins;
mod tags_file;

use tagwright_facts::{Answer, Build, Facts, Image, Need, Provider};
use tagwright_registry::{Client, ClientBuilder, Registries};
use tagwright_tests::registry::{Access, Artifact, Scripted};

/// Without the logins of whoever runs the tests.
fn builder() -> ClientBuilder {
    Client::builder().docker_config(None)
}

fn client() -> Client {
    builder().build().unwrap()
}

/// A client whose `registries.conf` has the registry, with these further keys.
fn configured(registry: &Scripted, keys: &str) -> ClientBuilder {
    let host = registry.host();
    let text = format!("registries: [{{name: own, prefix: '{host}', api_url: 'http://{host}', {keys}}}]");
    builder().registries(Registries::parse(&text).unwrap())
}

/// A registry whose repository `api` has the tags 1, 2 and 3, on pages of two.
fn three_tags(access: Access) -> (Scripted, Image) {
    let registry = Scripted::start(access);
    registry.set_page_size(2);
    for day in 1..=3 {
        registry.push("api", &day.to_string(), &Artifact::of_day(day));
    }
    let image = Image::new(registry.name("api"));
    (registry, image)
}

fn fetch(provider: &impl Provider, needs: &[Need]) -> Facts {
    let mut facts = Facts::default();
    provider.fetch(needs, &mut facts);
    facts
}

/// The tags, separated by spaces.
fn tags(provider: &impl Provider, image: &Image) -> Answer<String> {
    fetch(provider, &[Need::Tags(image.clone())]).tags(image).unwrap().clone().map(|tags| tags.join(" "))
}

fn digest(provider: &impl Provider, image: &Image, tag: &str) -> Answer<Option<String>> {
    fetch(provider, &[Need::Digest(image.clone(), tag.into())]).digest(image, tag).unwrap().clone()
}

fn build(provider: &impl Provider, image: &Image, tag: &str) -> Answer<Option<Build>> {
    fetch(provider, &[Need::Build(image.clone(), tag.into())]).build(image, tag).unwrap().clone()
}

/// The code of a failure, or `ok`.
fn code<T>(answer: Answer<T>) -> String {
    answer.map_or_else(|failure| failure.code, |_| "ok".to_owned())
}
