//! `tagwright serve`, over real connections.

mod access;
mod files;
mod limits;
mod operations;
#[cfg(unix)]
mod reload;

use serde_json::{Value, json};
use tagwright_tests::service::{Answer, Service};

use crate::support::{Scratch, deployment};

const API: &str = "registry.example/shop/api";

fn serve(scratch: &Scratch, flags: &str) -> Service {
    Service::start(&mut scratch.command(&format!("serve {flags}"))).unwrap()
}

/// A request whose plan updates one image to 1.2.0.
fn request() -> Value {
    json!({"documents": [deployment("api", "1.0.0")], "tags": {API: ["1.0.0", "1.2.0"]}})
}

/// The detail of an answer that must be this problem.
#[track_caller]
fn problem(answer: &Answer, status: u16, code: &str) -> String {
    let body = answer.json(status).unwrap();
    assert_eq!(answer.headers["content-type"], "application/problem+json");
    assert_eq!((&body["status"], &body["code"]), (&json!(status), &json!(code)));
    body["detail"].as_str().unwrap().to_owned()
}

fn wait_for_metric(service: &Service, line: &str) {
    let has = || Ok(service.get("/metrics", "")?.text.lines().any(|other| other == line).then_some(()));
    tagwright_tests::daemon::eventually(line, has).unwrap();
}
