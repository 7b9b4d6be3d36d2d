//! A policy that misbehaves fails its own image with a typed code, and the run goes on.

use std::time::Duration;

use tagwright::{Limits, Plan};

use crate::guests::{ranking, strategy};
use crate::support::{API, Registry, WORKER, builder, inputs, options, outcomes, pod};

const LOOP: &str = "(loop br 0) unreachable";

/// Plans one image with `component` beside one with a built-in strategy, which must be updated.
fn plan_with(component: Vec<u8>, limits: Limits) -> Plan {
    let engine = builder().limits(limits).policy("guest", component).build().unwrap();
    let list = format!("{API}, {WORKER}");
    let references = [format!("{API}:1.0.0"), format!("{WORKER}:1.0.0")];
    let text = pod(&[("image-list", &list), ("api.update-strategy", "guest")], &references);
    let registry = Registry::default().with(API, &["1.0.0", "1.1.0"]).with(WORKER, &["1.0.0", "1.2.0"]);
    let plan = engine.plan(inputs(&text), &options(), &registry);
    assert_eq!(outcomes(&plan)[1], "updated 1.2.0");
    if plan.updates[0].code.is_some() {
        assert_eq!(plan.files()[0].after, text.replace("worker:1.0.0", "worker:1.2.0"));
    }
    plan
}

fn outcome(component: Vec<u8>) -> String {
    outcomes(&plan_with(component, Limits::default())).remove(0)
}

#[test]
fn a_sound_guest_decides() {
    assert_eq!(outcome(ranking(&[1, 0])), "updated 1.1.0");
    assert_eq!(outcome(ranking(&[])), "held no-candidate");
}

#[test]
fn a_loop_runs_out_of_fuel() {
    assert_eq!(outcome(strategy("", LOOP)), "failed policy-fuel");
}

#[test]
fn a_loop_with_endless_fuel_runs_out_of_time() {
    let mut limits = Limits::default();
    (limits.fuel, limits.time) = (u64::MAX, Duration::from_secs(2));
    assert_eq!(outcomes(&plan_with(strategy("", LOOP), limits))[0], "failed policy-timeout");
}

#[test]
fn memory_is_limited() {
    let grow = "(loop (drop (memory.grow (i32.const 64))) br 0) unreachable";
    assert_eq!(outcome(strategy("", grow)), "failed policy-memory");
}

#[test]
fn recursion_traps_even_when_the_caller_has_a_small_stack() {
    let component = strategy("", "(i32.add (call $rank (local.get 0)) (i32.const 1))");
    let small = std::thread::Builder::new().stack_size(256 << 10);
    assert_eq!(small.spawn(|| outcome(component)).unwrap().join().unwrap(), "failed policy-trap");
}

#[test]
fn a_trap_is_reported_with_the_log() {
    let log = r#"(import "tagwright:policy/host@0.1.1" "log" (func $log (param i32 i32))) (data (i32.const 64) "last words")"#;
    let plan =
        plan_with(strategy(log, "(call $log (i32.const 64) (i32.const 10)) unreachable"), Limits::default());
    assert_eq!(outcomes(&plan)[0], "failed policy-trap");
    assert!(plan.diagnostics[0].help.as_ref().unwrap().ends_with("last words"));
}

#[test]
fn a_pick_must_have_been_offered_and_only_once() {
    assert_eq!(outcome(ranking(&[2])), "failed policy-output");
    assert_eq!(outcome(ranking(&[1, 1])), "failed policy-output");
}

#[test]
fn a_result_outside_memory_is_bad_output() {
    assert_eq!(outcome(strategy("", "i32.const -64")), "failed policy-output");
}

#[test]
fn a_tag_that_was_not_offered_cannot_be_asked_about() {
    let digests = r#"(import "tagwright:policy/registry@0.1.1" "digests" (func $digests (param i32 i32 i32)))
        (data (i32.const 64) "\50\00\00\00\05\00\00\00") (data (i32.const 80) "other")"#;
    let body = "(call $digests (i32.const 64) (i32.const 1) (i32.const 96)) i32.const 0";
    assert_eq!(outcome(strategy(digests, body)), "failed policy-denied");
}

#[test]
fn what_is_no_component_is_invalid() {
    let cut = ranking(&[0])[..200].to_vec();
    for bytes in [
        b"#!/bin/sh".to_vec(),
        wat::parse_str("(module)").unwrap(),
        wat::parse_str("(component)").unwrap(),
        cut,
    ] {
        assert_eq!(outcome(bytes), "failed policy-invalid");
    }
}

#[test]
fn more_calls_at_once_than_the_pool_holds_all_succeed() {
    let count_down = "(local.set 0 (i32.const 20000000))
        (loop (br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1))))) i32.const 0";
    let engine = builder().policy("slow", strategy("", count_down)).build().unwrap();
    let mut query = tagwright::Query::new(API);
    query.settings.push(("update-strategy".into(), "slow".into()));
    let select = || engine.select(&query, &options(), &Registry::default().with(API, &["1"])).update.code;
    std::thread::scope(|scope| {
        let threads: Vec<_> = (0..64).map(|_| scope.spawn(select)).collect();
        threads
            .into_iter()
            .for_each(|thread| assert_eq!(thread.join().unwrap().as_deref(), Some("no-candidate")));
    });
}

#[test]
fn a_call_sees_nothing_of_the_last_one() {
    let taint = |address: u32| {
        format!(
            "(if (i32.load (i32.const {address})) (then unreachable)) (i32.store (i32.const {address}) (i32.const 1))"
        )
    };
    let body = format!("(drop (memory.grow (i32.const 64))) {} {} i32.const 0", taint(4096), taint(4 << 20));
    let engine = builder().policy("dirty", strategy("", &body)).build().unwrap();
    let mut query = tagwright::Query::new(API);
    query.settings.push(("update-strategy".into(), "dirty".into()));
    for _ in 0..50 {
        let selection = engine.select(&query, &options(), &Registry::default().with(API, &["1"]));
        assert_eq!(selection.update.code.as_deref(), Some("no-candidate"));
    }
}

#[test]
fn a_cache_that_cannot_be_used_only_costs_time() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let engine = builder().cache_dir(file.path().join("below-a-file")).build().unwrap();
    let selection =
        engine.select(&tagwright::Query::new(API), &options(), &Registry::default().with(API, &["1.0.0"]));
    assert_eq!(selection.update.to.unwrap().to_string(), "1.0.0");
}

#[test]
fn a_document_that_outgrows_a_writers_memory_is_named() {
    let mut limits = Limits::default();
    (limits.memory, limits.time) = (4 << 20, Duration::MAX);
    let filler = format!(r#""spec": {{"filler": [{}{{}}],"#, r#"{"a": "0123456789abcdef"},"#.repeat(25_000));
    let text = pod(&[("image-list", API)], &[API]).replace(r#""spec": {"#, &filler);
    let engine = builder().limits(limits).build().unwrap();
    let plan = engine.plan(inputs(&text), &options(), &Registry::default().with(API, &["1.0.0"]));
    assert_eq!(outcomes(&plan), ["failed policy-memory"]);
    assert!(plan.diagnostics[0].message.ends_with("bytes of in.yaml"), "{:?}", plan.diagnostics);
}
