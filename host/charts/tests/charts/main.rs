//! Pulling charts from folders and from servers on loopback.
#![allow(clippy::unwrap_used, reason = "a panic fails the test")]

mod archives;
mod folders;
mod logins;
mod registries;
mod repositories;

use std::time::Duration;

use tagwright_charts::{Chart, Charts, ChartsBuilder};
use tagwright_facts::Answer;
use tagwright_facts::render::{Package, Requester};
use tagwright_registry::Client;
use tagwright_syntax::Code;
use tagwright_syntax::glob::Glob;
use tagwright_syntax::repository::normalize_url;
use tagwright_tests::charts::chart;

const LOGIN: &str = "me:hunter2";

/// With none of the user's logins, and no memory between pulls.
fn builder() -> ChartsBuilder {
    let client = Client::builder().docker_config(None);
    Charts::builder().helm_config(None).client(client).remember_for(Duration::ZERO)
}

/// The archive of the chart `api`.
fn api(version: &str) -> Vec<u8> {
    chart("api", version, &[])
}

fn tenant(grant: &str, repositories: Option<&[&str]>) -> Requester {
    let glob = |url: &&str| Glob::new(&normalize_url(url)).unwrap();
    let mut requester = Requester::default();
    requester.grant = Some(grant.to_owned());
    requester.repositories = repositories.map(|urls| urls.iter().map(glob).collect());
    requester
}

/// What the operator gets for the chart `api`.
fn pull(charts: &Charts, repository: &str, version: &str) -> String {
    outcome(charts.pull(&Package::new(repository, "api", version), &Requester::default()))
}

/// The chart's version, or `CODE: MESSAGE; HELP`.
fn outcome(answer: Answer<Chart>) -> String {
    match answer.and_then(|chart| chart.files()) {
        Ok(files) => {
            let text = String::from_utf8_lossy(files["Chart.yaml"].bytes());
            text.split_once("\nversion: ").unwrap().1.trim().to_owned()
        }
        Err(failure) => {
            assert_eq!(failure.lasting, failure.code == Code::RenderUnavailable, "{failure:?}");
            assert!(!failure.help.is_empty() && !format!("{failure:?}").contains("hunter2"), "{failure:?}");
            format!("{}: {}; {}", failure.code, failure.message, failure.help)
        }
    }
}

#[track_caller]
fn assert_unavailable(outcome: &str, words: &str) {
    assert!(outcome.starts_with("render-unavailable: ") && outcome.contains(words), "{outcome}");
}

#[track_caller]
fn assert_unsafe(outcome: &str, words: &str) {
    assert!(outcome.starts_with("unsafe-chart: ") && outcome.contains(words), "{outcome}");
}
