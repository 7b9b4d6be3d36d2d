//! WASI is linked, and reaches nothing.

use tagwright::{Query, Selection};

use crate::guests::component;
use crate::support::{API, Registry, builder, options};

const WIT: &str = concat!(include_str!("../../wit/policy.wit"), include_str!("wasi.wit"));

const STDOUT: &str = r#"
    (import "wasi:cli/stdout@0.2.3" "get-stdout" (func $stdout (result i32)))
    (import "wasi:io/streams@0.2.3" "[method]output-stream.blocking-write-and-flush"
        (func $write (param i32 i32 i32 i32)))"#;

/// Runs a strategy that ranks nothing after `body`.
fn select(fields: &str, body: &str) -> Selection {
    let rank = r#"(export "tagwright:policy/ordering@0.1.1#rank") (param i32) (result i32)"#;
    let guest = component(WIT, "with-wasi", &format!("{fields} (func {rank} {body} i32.const 0)"));
    let mut query = Query::new(API);
    query.settings.push(("update-strategy".into(), "guest".into()));
    let engine = builder().policy("guest", guest).build().unwrap();
    engine.select(&query, &options(), &Registry::default().with(API, &["1.0.0"]))
}

fn code(fields: &str, body: &str) -> String {
    select(fields, body).update.code.unwrap()
}

/// Whether a 64-bit expression has a value.
fn gives(fields: &str, expression: &str, value: i64) -> bool {
    code(fields, &format!("(if (i64.ne {expression} (i64.const {value})) (then unreachable))"))
        == "no-candidate"
}

#[test]
fn output_goes_to_the_log_by_lines() {
    let write = |at, bytes| {
        format!("(call $write (call $stdout) (i32.const {at}) (i32.const {bytes}) (i32.const 96))")
    };
    let fields = format!(r#"{STDOUT} (data (i32.const 64) "one\ntwo \ff")"#);
    let selection = select(&fields, &format!("{} {} unreachable", write(64, 2), write(66, 7)));
    assert_eq!(selection.diagnostics[0].help.as_deref(), Some("its log ends:\none\ntwo \u{fffd}"));
}

#[test]
fn the_clock_shows_the_time_of_the_run() {
    let now = r#"(import "wasi:clocks/wall-clock@0.2.0" "now" (func $now (param i32)))"#;
    let seconds = "(block (result i64) (call $now (i32.const 64)) (i64.load (i32.const 64)))";
    assert!(gives(now, seconds, options().now.as_second()));
    assert!(!gives(now, seconds, 0));
}

#[test]
fn randomness_is_fixed() {
    let random = r#"(import "wasi:random/random@0.2.9" "get-random-u64" (func $random (result i64)))"#;
    assert!(gives(random, "(call $random)", 0xe220_a839_7b1d_cdaf_u64.cast_signed()));
}

#[test]
fn there_are_no_folders_and_no_sockets() {
    let folders = r#"(import "wasi:filesystem/preopens@0.2.0" "get-directories" (func $all (param i32)))
        (data (i32.const 68) "\07")"#;
    assert!(gives(
        folders,
        "(block (result i64) (call $all (i32.const 64)) (i64.load32_u (i32.const 68)))",
        0
    ));
    let socket =
        r#"(import "wasi:sockets/tcp-create-socket@0.2.0" "create-tcp-socket" (func $new (param i32 i32)))"#;
    let answer = "(block (result i64) (call $new (i32.const 0) (i32.const 64)) (i64.load (i32.const 64)))";
    let access_denied = 1 << 32 | 1;
    assert!(gives(socket, answer, access_denied));
}

#[test]
fn exit_is_a_trap() {
    let exit = r#"(import "wasi:cli/exit@0.2.3" "exit" (func $exit (param i32)))"#;
    assert_eq!(code(exit, "(call $exit (i32.const 0))"), "policy-trap");
}

#[test]
fn a_huge_answer_is_not_made() {
    let bytes = r#"(import "wasi:random/random@0.2.9" "get-random-bytes" (func $bytes (param i64 i32)))"#;
    assert_eq!(code(bytes, "(call $bytes (i64.const -1) (i32.const 64))"), "policy-output");
}

#[test]
fn any_other_import_is_named() {
    let update =
        select(r#"(import "wasi:keyvalue/store@0.2.0" "clear" (func $clear))"#, "call $clear").update;
    assert_eq!(update.code.as_deref(), Some("policy-invalid"));
    assert!(update.reason.contains("`wasi:keyvalue/store@0.2.0`"), "{}", update.reason);
}
