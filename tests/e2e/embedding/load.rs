//! The service under load: `cargo xtask e2e load --ignored --nocapture`.
#![cfg(target_os = "linux")]

use std::collections::BTreeMap;
use std::time::{Duration, Instant};
use std::{fs, thread};

use serde_json::json;
use tagwright_tests::service::Service;

use super::{TOKEN, deployment, serve};

const CONNECTIONS: usize = 64;
const SECONDS: u64 = 60;
/// The allocator's arenas fill up in this time.
const WARM_UP_SECONDS: usize = 15;

#[test]
#[ignore = "takes a minute of every core"]
fn every_answer_is_200_or_429_and_memory_stays_flat() {
    let folder = tempfile::tempdir().unwrap();
    let service = serve(folder.path(), &[]);
    let end = Instant::now() + Duration::from_secs(SECONDS);
    let (mut statuses, mut resident) = (BTreeMap::new(), Vec::new());
    thread::scope(|scope| {
        let service = &service;
        let callers: Vec<_> =
            (0..CONNECTIONS).map(|number| scope.spawn(move || call(service, number, end))).collect();
        while Instant::now() < end {
            resident.push(resident_mebibytes(service));
            thread::sleep(Duration::from_secs(1));
        }
        for status in callers.into_iter().flat_map(|caller| caller.join().unwrap()) {
            *statuses.entry(status).or_insert(0) += 1;
        }
    });

    println!("answers by status: {statuses:?}\nresident MiB, each second: {resident:?}");
    assert_eq!(statuses.keys().collect::<Vec<_>>(), [&200, &429]);
    let warm = &resident[WARM_UP_SECONDS..];
    let [early, late] = [&warm[..10], &warm[warm.len() - 10..]].map(|seconds| seconds.iter().max().unwrap());
    assert!(*late <= early + early / 10, "memory grew from {early} MiB to {late} MiB");
}

/// The statuses of one connection's answers. Each request names a new image, so that a cache would grow.
fn call(service: &Service, number: usize, end: Instant) -> Vec<u16> {
    let (mut connection, mut statuses) = (service.connect().unwrap(), Vec::new());
    let tags: Vec<_> = (0..100).map(|minor| format!("1.{minor}.0")).collect();
    while Instant::now() < end {
        let image = format!("registry.example/{number}/api-{}", statuses.len());
        let request = json!({"documents": [deployment("api", &image)], "tags": {&image: tags}});
        let answer = connection.request("POST", "/v1/plan", TOKEN, &request.to_string()).unwrap();
        match answer.status {
            200 => assert!(answer.text.contains(&format!("{image}:1.99.0")), "{answer:?}"),
            // Far sooner than it is asked to, but without taking the cores from the service.
            _ => thread::sleep(Duration::from_millis(50)),
        }
        statuses.push(answer.status);
    }
    statuses
}

fn resident_mebibytes(service: &Service) -> u64 {
    let status = fs::read_to_string(format!("/proc/{}/status", service.daemon.id())).unwrap();
    let kibibytes = status.split_once("VmRSS:").unwrap().1.split_whitespace().next().unwrap();
    kibibytes.parse::<u64>().unwrap() >> 10
}
