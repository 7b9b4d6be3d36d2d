//! Whether a tenant that spins slows another, and whether memory stays flat over many calls.
//! Run with `cargo xtask bench tenants`.
#![allow(clippy::unwrap_used, reason = "a panic fails the benchmark")]

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../tests/engine/guests.rs"]
mod guests;

use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use sha2::{Digest, Sha256};
use tagwright::{Engine, Facts, Grants, Need, Options, Provider, Query, Selection, Status};

const SAMPLES: usize = 3_000;
const SPINNERS: usize = 8;
const CALLS: usize = 100_000;

struct Tags(Vec<String>);

impl Provider for Tags {
    fn fetch(&self, needs: &[Need], facts: &mut Facts) {
        for need in needs {
            if let Need::Tags(image) = need {
                facts.set_tags(image, Ok(self.0.clone()));
            }
        }
    }
}

struct Bench {
    engine: Engine,
    tags: Tags,
}

impl Bench {
    fn select(&self, tenant: &str, strategy: &str) -> Selection {
        let (mut query, mut options) = (Query::new("registry.example/api"), Options::default());
        query.settings.push(("update-strategy".to_owned(), strategy.to_owned()));
        options.tenant = Some(tenant.to_owned());
        self.engine.select(&query, &options, &self.tags)
    }

    fn call_well(&self) -> Duration {
        let start = Instant::now();
        assert_eq!(self.select("good", "semver").update.status, Status::Updated);
        start.elapsed()
    }

    fn p99(&self) -> Duration {
        let mut times: Vec<_> = (0..SAMPLES).map(|_| self.call_well()).collect();
        times.sort();
        times[SAMPLES * 99 / 100]
    }
}

fn main() -> ExitCode {
    if env::args().any(|argument| argument == "compile") {
        return tagwright::compile_for_parent();
    }
    let parts: Vec<_> = env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    if !parts.is_empty() && !parts.iter().any(|part| part == "tenants") {
        return ExitCode::SUCCESS;
    }
    println!("\ntenants");
    // It spins for most of its fuel and then answers, so that it never backs off.
    let count_down = "(local.set 0 (i32.const 150000000))
        (loop (br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1))))) i32.const 0";
    let spinner = guests::strategy("", count_down);
    let digest = Sha256::digest(&spinner);
    let grants = format!(
        "grants: [{{name: good}}, {{name: bad, policies: [{{name: spin, digest: 'sha256:{digest:x}'}}]}}]"
    );
    let builder = Engine::builder().grants(Grants::parse("grants", &grants).unwrap()).granted_policy(spinner);
    let engine = builder.compiler(env::current_exe().unwrap(), &["compile"]).build().unwrap();
    let bench = Bench { engine, tags: Tags((0..200).map(|n| format!("1.{}.{}", n / 10, n % 10)).collect()) };

    bench.call_well();
    bench.select("bad", "spin");
    let solo = bench.p99();
    let (is_over, spins) = (AtomicBool::new(false), AtomicUsize::new(0));
    let shared = thread::scope(|scope| {
        for _ in 0..SPINNERS {
            scope.spawn(|| {
                while !is_over.load(Ordering::Relaxed) {
                    assert_eq!(bench.select("bad", "spin").update.code.as_deref(), Some("no-candidate"));
                    spins.fetch_add(1, Ordering::Relaxed);
                }
            });
        }
        let shared = bench.p99();
        is_over.store(true, Ordering::Relaxed);
        shared
    });
    let ratio = shared.as_secs_f64() / solo.as_secs_f64();
    println!(
        "p99 alone: {solo:.0?}; beside {SPINNERS} spinning callers ({spins:?} calls): {shared:.0?}; {ratio:.1} times"
    );

    let resident = [(); 4].map(|()| {
        (0..CALLS / 4).for_each(|_| _ = bench.call_well());
        let status = fs::read_to_string("/proc/self/status").unwrap();
        status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap().trim().to_owned()
    });
    println!("resident memory after each quarter of {CALLS} calls: {}", resident.join(", "));
    ExitCode::SUCCESS
}
