//! The command against a real `docker-registry`.

pub(crate) mod server;

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use server::{Guard, LOGIN, Server};
use tagwright_tests::registry::{Artifact, Format, outcome, pod};
use tagwright_tests::{json, run, stdout, tagwright};

/// `plan` or `apply` of `pod.yaml`, with any flags.
fn command(folder: &Path, arguments: &str) -> Command {
    let mut command = tagwright(folder).unwrap();
    command.args(arguments.split(' ')).arg("pod.yaml");
    command
}

fn outcome_of(folder: &Path, arguments: &str) -> String {
    outcome(&json(&mut command(folder, arguments)).unwrap())
}

/// Writes a `registries.conf` with one entry, which takes every host.
fn configure(folder: &Path, host: &str, mut entry: Value) {
    (entry["name"], entry["api_url"]) = ("own".into(), format!("https://{host}").into());
    fs::write(folder.join("registries.conf"), json!({"registries": [entry]}).to_string()).unwrap();
}

/// A server with three versions of `api`, and a folder whose `pod.yaml` has the first.
fn three_versions(guard: Guard) -> (Server, tempfile::TempDir) {
    let (server, folder) = (Server::start(guard), tempfile::tempdir().unwrap());
    for (day, tag) in [(1, "1.2.0"), (2, "1.10.0"), (3, "2.0.0-rc.1")] {
        server.push("shop/api", tag, &Artifact::of_day(day));
    }
    fs::write(folder.path().join("pod.yaml"), pod(&server.name("shop/api"), "1.2.0", "")).unwrap();
    (server, folder)
}

fn assert_plans_and_applies(server: &Server, folder: &Path) {
    let is_at =
        |tag| fs::read_to_string(folder.join("pod.yaml")).unwrap() == pod(&server.name("shop/api"), tag, "");
    assert_eq!(outcome_of(folder, "plan"), "updated 1.10.0");
    assert!(is_at("1.2.0"));
    for want in ["updated 1.10.0", "current"] {
        assert_eq!(outcome_of(folder, "apply"), want);
        assert!(is_at("1.10.0"));
    }
}

fn assert_fails_saying(command: &mut Command, words: &[&str]) {
    let output = run(command).unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_eq!(output.status.code(), Some(1), "{text}");
    assert!(words.iter().all(|word| text.contains(word)) && !text.contains("hunter2"), "{text}");
}

#[test]
fn without_a_password() {
    let (server, folder) = three_versions(Guard::Nothing);
    assert_plans_and_applies(&server, folder.path());

    let host = server.host.clone();
    drop(server);
    assert_fails_saying(&mut command(folder.path(), "apply"), &["registry-unreachable", &host, "refused"]);
}

#[test]
fn with_a_password() {
    let (server, folder) = three_versions(Guard::Password);
    let (folder, advice) = (folder.path(), format!("docker login {}", server.host));
    assert_fails_saying(&mut command(folder, "apply"), &["401", "without a login", &advice]);
    server.log_in(folder, "me:hunter2!");
    assert_fails_saying(&mut command(folder, "apply"), &["401", "with this login", &advice]);
    server.log_in(folder, LOGIN);
    assert_plans_and_applies(&server, folder);
}

#[test]
fn with_a_private_authority() {
    assert_trusted_only_when_named_and_for_its_own_host(Guard::PasswordAndTls);
}

#[test]
fn with_a_self_signed_certificate() {
    assert_trusted_only_when_named_and_for_its_own_host(Guard::PasswordAndSelfSigned);
}

fn assert_trusted_only_when_named_and_for_its_own_host(guard: Guard) {
    let (server, folder) = three_versions(guard);
    let (folder, authority) = (folder.path(), server.authority());
    server.log_in(folder, LOGIN);
    assert_fails_saying(&mut command(folder, "plan"), &["registry-tls", "ca_file"]);
    if cfg!(target_os = "linux") {
        let plan = json(command(folder, "plan").env("SSL_CERT_FILE", &authority)).unwrap();
        assert_eq!(outcome(&plan), "updated 1.10.0");
    }
    let other_name = server.host.replace("127.0.0.1", "localhost");
    for (host, entry, want) in [
        (&server.host, json!({}), "failed registry-tls"),
        (&server.host, json!({"ca_file": authority}), "updated 1.10.0"),
        (&server.host, json!({"ca_data": fs::read_to_string(&authority).unwrap()}), "updated 1.10.0"),
        (&server.host, json!({"insecure": true}), "updated 1.10.0"),
        (&other_name, json!({"ca_file": authority}), "failed registry-tls"),
    ] {
        configure(folder, host, entry.clone());
        assert_eq!(outcome_of(folder, "plan --registries registries.conf"), want, "{host} {entry}");
    }
}

/// An index that was built on a day of May 2026, with an attestation that claims to be later.
fn index(format: Format, day: u32, platforms: &[&str]) -> Artifact {
    let images =
        platforms.iter().map(|platform| format.image(platform, &format!("2026-05-{day:02}T00:00:00Z")));
    format.index(images.chain([format.image("unknown/unknown", "2030-01-01T00:00:00Z")]))
}

#[test]
fn every_strategy_chooses_alike_from_the_registry_and_from_its_recording() {
    let (server, folder) = (Server::start(Guard::PasswordAndTls), tempfile::tempdir().unwrap());
    let (folder, both) = (folder.path(), ["linux/amd64", "linux/arm64/v8"]);
    for (tags, artifact) in [
        ("1.0.0 1.0.0-alpine 2026.01.15 build-9 9", index(Format::Oci, 1, &both)),
        ("1.1.0 1.1.0-alpine 2026.04.02 build-a stable", index(Format::Docker, 10, &both)),
        ("1.2.0 10", index(Format::Oci, 20, &["linux/amd64"])),
        ("hotfix", Format::Docker.image("linux/amd64", "2026-05-30T00:00:00Z")),
        ("chart", Artifact::chart()),
    ] {
        tags.split(' ').for_each(|tag| server.push("api", tag, &artifact));
    }
    server.log_in(folder, LOGIN);
    configure(folder, &server.host, json!({"ca_file": server.authority()}));
    let recording = stdout(tagwright(folder).unwrap().args([
        "tags",
        &server.name("api"),
        "--registries",
        "registries.conf",
    ]));
    fs::write(folder.join("tags.yaml"), recording.unwrap()).unwrap();

    let pinned = |tag: &str| format!("{tag}@{}", server.digest("api", tag));
    for (current, settings, want) in [
        ("1.0.0", "constraint=1.x", "1.2.0".to_owned()),
        ("1.0.0", "constraint=1.x pin-digest=true", pinned("1.2.0")),
        ("1.0.0", "constraint=1.x require-platforms=linux/amd64,linux/arm64", "1.1.0".to_owned()),
        ("1.0.0", "constraint=1.x min-age=14d", "1.1.0".to_owned()),
        ("1.0.0-alpine", "update-strategy=variant", "1.1.0-alpine".to_owned()),
        ("2026.01.15", "update-strategy=calver", "2026.04.02".to_owned()),
        ("build-9", "update-strategy=alphabetical allow-tags=regexp:^build-", "build-a".to_owned()),
        ("9", "update-strategy=numerical allow-tags=regexp:^[0-9]+$", "10".to_owned()),
        ("1.0.0", "update-strategy=newest-build pin-digest=true", pinned("hotfix")),
        ("1.0.0", "update-strategy=newest-build platforms=linux/arm64", "stable".to_owned()),
        ("stable", "update-strategy=digest constraint=stable", pinned("stable")),
        ("1.0.0", "update-strategy=follow constraint=stable", "1.1.0-alpine".to_owned()),
    ] {
        fs::write(folder.join("pod.yaml"), pod(&server.name("api"), current, settings)).unwrap();
        let live = "--registries registries.conf";
        for arguments in
            ["plan --tags tags.yaml".to_owned(), format!("plan {live}"), format!("apply {live} --no-state")]
        {
            let outcome = outcome_of(folder, &format!("{arguments} --now 2026-06-01T00:00:00Z"));
            assert_eq!(outcome, format!("updated {want}"), "{settings}: {arguments}");
        }
        assert_eq!(
            fs::read_to_string(folder.join("pod.yaml")).unwrap(),
            pod(&server.name("api"), &want, settings)
        );
        let settled = if settings.contains("min-age") { "held too-young" } else { "current" };
        let again = outcome_of(folder, &format!("plan {live} --now 2026-06-01T00:00:00Z"));
        assert_eq!(again, settled, "{settings}");
    }
}
