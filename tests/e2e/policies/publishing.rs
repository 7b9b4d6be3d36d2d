//! A policy goes through a real registry, and `oras` agrees on the layout.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::Value;
use tagwright_tests::registry::Artifact;
use tagwright_tests::{run, stdout};

use super::{root, tagwright};
use crate::registry::server::{Guard, LOGIN, Server};

const COMPONENT: &str = "host/engine/policies/numerical.wasm";

fn oras(folder: &Path, arguments: &str) -> String {
    let mut oras = Command::new("oras");
    oras.args(arguments.split(' ')).arg("--plain-http").current_dir(folder);
    stdout(oras.env("DOCKER_CONFIG", folder.join(".docker"))).unwrap()
}

/// With a cache of downloads that no other test has filled.
fn alone(folder: &Path, arguments: &str) -> Command {
    let mut command = tagwright(folder, arguments);
    command.env("TAGWRIGHT_CACHE", folder.join("cache"));
    command
}

fn complaint(folder: &Path, arguments: &str) -> String {
    let output = run(&mut alone(folder, arguments)).unwrap();
    assert_eq!(output.status.code(), Some(2), "{output:?}");
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn a_pushed_policy_is_pulled_pinned_and_cached() {
    let (server, scratch) = (Server::start(Guard::Password), tempfile::tempdir().unwrap());
    let (folder, name) = (scratch.path(), server.name("policies/numbers"));
    let component = fs::read(root().join(COMPONENT)).unwrap();
    fs::write(folder.join("mine.wasm"), &component).unwrap();
    fs::write(folder.join("tags.yaml"), "registry.example/api: [9, 41]").unwrap();
    let tagwright = |arguments: &str| stdout(&mut alone(folder, arguments)).unwrap().trim().to_owned();

    let push = format!("policy push mine.wasm {name}:1.0");
    assert!(complaint(folder, &push).contains("cannot push to"));
    server.log_in(folder, LOGIN);
    let pinned = tagwright(&push);
    assert_eq!(pinned, format!("oci://{name}:1.0@{}", oras(folder, &format!("resolve {name}:1.0")).trim()));
    assert_eq!(tagwright(&push), pinned);

    let manifest: Value = oras(folder, &format!("manifest fetch {name}:1.0")).parse().unwrap();
    let config: Value = oras(folder, &format!("manifest fetch-config {name}:1.0")).parse().unwrap();
    assert_eq!(manifest["config"]["mediaType"], "application/vnd.wasm.config.v0+json");
    assert_eq!(manifest["layers"][0]["mediaType"], "application/wasm");
    assert_eq!(config["layerDigests"][0], manifest["layers"][0]["digest"]);
    assert!(config["component"]["exports"].to_string().contains("tagwright:policy/ordering@"));
    oras(folder, &format!("pull {name}:1.0 --output by-oras"));
    assert_eq!(fs::read(folder.join("by-oras/numbers.wasm")).unwrap(), component);

    let select =
        format!("select registry.example/api --tags tags.yaml --strategy mine --policy mine={pinned}");
    assert_eq!(tagwright(&select), "41");
    drop(server);
    assert_eq!(tagwright(&select), "41");
    tagwright(&format!("policy pull {pinned}"));
    assert_eq!(fs::read(folder.join("numbers.wasm")).unwrap(), component);
}

#[test]
fn what_oras_pushes_is_pulled_and_an_image_is_not() {
    let (server, scratch) = (Server::start(Guard::Nothing), tempfile::tempdir().unwrap());
    let (folder, name) = (scratch.path(), server.name("theirs"));
    fs::copy(root().join(COMPONENT), folder.join("a.wasm")).unwrap();
    fs::write(folder.join("config"), r#"{"architecture": "wasm", "os": "wasip2"}"#).unwrap();
    oras(
        folder,
        &format!("push {name}:1 --config config:application/vnd.wasm.config.v0+json a.wasm:application/wasm"),
    );
    stdout(&mut alone(folder, &format!("policy pull {name}:1 -o b.wasm"))).unwrap();
    assert_eq!(fs::read(folder.join("b.wasm")).unwrap(), fs::read(folder.join("a.wasm")).unwrap());

    server.push("theirs", "image", &Artifact::nth(1));
    assert!(complaint(folder, &format!("policy pull {name}:image")).contains("is no Wasm artifact"));
    assert!(complaint(folder, &format!("policy pull {name}:2")).contains("policy-not-found"));
}
