//! The ways into tagwright for other programs: the service, the Go module, and the KRM function.

mod go;
mod kustomize;
mod load;
mod parity;
mod service;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use tagwright_tests::service::Service;
use tagwright_tests::{stdout, tagwright};

const TOKEN: &str = "secret";

fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

fn serve(folder: &Path, flags: &[&str]) -> Service {
    fs::write(folder.join("tokens"), TOKEN).unwrap();
    Service::start(tagwright(folder).unwrap().args(["serve", "--token-file=tokens"]).args(flags)).unwrap()
}

/// Runs the Go module's tests that match, with the real command, and gives their report.
fn go_test(folder: &Path, pattern: &str, variables: &[(&str, &str)]) -> String {
    let (mut go, isolated) = (Command::new("go"), tagwright(folder).unwrap());
    go.args(["test", "-tags=e2e", "-count=1", "-v", "-run", pattern]).current_dir(project("host/go"));
    go.envs(isolated.get_envs().filter_map(|(name, value)| Some((name, value?))));
    stdout(go.envs(variables.iter().copied())).unwrap()
}

const TLS: [&str; 2] = ["--tls-cert=tls.crt", "--tls-key=tls.key"];

/// Writes the files of [`TLS`], for 127.0.0.1.
fn make_certificate(folder: &Path, name: &str) {
    let arguments = format!(
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN={name} \
         -addext subjectAltName=IP:127.0.0.1 -keyout tls.key -out tls.crt"
    );
    stdout(Command::new("openssl").args(arguments.split_whitespace()).current_dir(folder)).unwrap();
}

/// It runs `image` at 1.0.0 beside a sidecar, and follows 1.x.
fn deployment(name: &str, image: &str) -> Value {
    let labels = json!({"app": name});
    let containers = json!([
        {"name": "proxy", "image": "registry.example/proxy:1.0.0"},
        {"name": "api", "image": format!("{image}:1.0.0")},
    ]);
    json!({
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": name, "namespace": "default", "annotations": {"tagwright.dev/image-list": format!("api={image}:1.x")}},
        "spec": {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": {"containers": containers}}},
    })
}
