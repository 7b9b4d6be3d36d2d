//! Verdicts on signatures in a real registry, with `cosign verify` as the judge.

mod keyless;
mod keys;

use std::fs;
use std::process::Command;

use serde_json::{Value, json};
use tagwright_tests::registry::Artifact;
use tagwright_tests::{json, run, stdout, tagwright};
use tempfile::TempDir;

use crate::registry::server::{Guard, Server};

const BUNDLE: &str = "application/vnd.dev.sigstore.bundle.v0.3+json";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Format {
    Bundle,
    Older,
}

/// A registry, and a folder with the key pairs `ours` and `theirs`.
pub(crate) struct Signing {
    pub(crate) server: Server,
    folder: TempDir,
}

impl Format {
    /// With these, cosign asks no service.
    fn flags(self) -> &'static str {
        match self {
            Self::Bundle => "--signing-config services.json --trusted-root root.json",
            Self::Older => "--use-signing-config=false --new-bundle-format=false --tlog-upload=false",
        }
    }
}

impl Signing {
    pub(crate) fn new() -> Self {
        let signing = Self { server: Server::start(Guard::Nothing), folder: tempfile::tempdir().unwrap() };
        signing.run("cosign signing-config create --out services.json");
        signing.run("cosign trusted-root create --out root.json");
        for name in ["ours", "theirs"] {
            signing.run(&format!("cosign generate-key-pair --output-key-prefix {name}"));
        }
        signing
    }

    fn command(&self, line: &str) -> Command {
        let (folder, mut words) = (self.folder.path(), line.split_whitespace());
        let mut command = Command::new(words.next().unwrap());
        command.args(words).current_dir(folder).env("HOME", folder).env("COSIGN_PASSWORD", "");
        // A request to any other host ends at a closed port.
        command.envs([("HTTPS_PROXY", "127.0.0.1:1"), ("NO_PROXY", "127.0.0.1")]).env_remove("DOCKER_CONFIG");
        command
    }

    fn run(&self, line: &str) -> String {
        stdout(&mut self.command(line)).unwrap()
    }

    fn succeeds(&self, line: &str) -> bool {
        run(&mut self.command(line)).unwrap().status.success()
    }

    pub(crate) fn read(&self, file: &str) -> String {
        fs::read_to_string(self.folder.path().join(file)).unwrap()
    }

    fn write(&self, file: &str, content: impl AsRef<[u8]>) {
        fs::write(self.folder.path().join(file), content).unwrap();
    }

    /// Pushes the `n`th image, and gives its digest.
    pub(crate) fn push(&self, repository: &str, tag: &str, n: usize) -> String {
        self.server.push(repository, tag, &Artifact::nth(n));
        Artifact::nth(n).digest()
    }

    fn reference(&self, repository: &str, digest: &str) -> String {
        format!("{}@{digest}", self.server.name(repository))
    }

    pub(crate) fn sign(&self, format: Format, key: &str, repository: &str, digest: &str) {
        self.run(&format!(
            "cosign sign -y --key {key}.key {} {}",
            format.flags(),
            self.reference(repository, digest)
        ));
    }

    fn attach_bundle(&self, bundle: &Value, image: &str) {
        self.write("bundle.json", bundle.to_string());
        self.run(&format!("oras attach --plain-http --artifact-type {BUNDLE} {image} bundle.json:{BUNDLE}"));
    }

    /// What becomes of an image at 1.0.0 under these settings: the new version, or a status and its code.
    fn select(&self, image: &str, settings: &[(&str, &str)]) -> String {
        let mut select = tagwright(self.folder.path()).unwrap();
        select.args(["select", image, "--current=1.0.0", "--trusted-root=root.json"]);
        select.args(settings.iter().map(|(key, value)| format!("--set={key}={value}")));
        tagwright_tests::registry::outcome(&json!({"updates": [json(&mut select).unwrap()]}))
    }
}

/// What [`Signing::select`] gives if 1.1.0 with this digest is signed, or is not.
fn verdict(is_signed: bool, digest: &str) -> String {
    if is_signed { format!("updated 1.1.0@{digest}") } else { "held signature-missing".to_owned() }
}
