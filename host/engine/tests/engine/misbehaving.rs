//! Tenants' components that try everything. Each gets its code, writes nothing, and leaves the
//! images beside it as they were.

use crate::guests::Document::{File, Input};
use crate::guests::{
    Memory, REFUSED, editing, for_version, gate, gate_with, ranking, stopping, strategy, writer, writer_of,
};
use crate::support::{API, Registry, WORKER, inputs, options, outcomes, under};

const LOOP: &str = "(loop br 0) unreachable";
const REPOSITORY: &str = "https://git.example/shop/env.git";
/// Its values start at the bytes 4, 15 and 27, and `é` at 57.
const VARIABLES: &str = "TAG=1.0.0\nUSER=1.0.0\nIMAGE=registry.example/other:1.0.0\n#é";
const LOG: &str = r#"(import "tagwright:policy/host@0.1.1" "log" (func $log (param i32 i32)))"#;
const READ: &str = r#"(import "tagwright:policy/documents@0.1.1" "read" (func $read (param i32 i32 i32)))"#;
const TEXT: &str = r#"(import "tagwright:policy/documents@0.1.1" "text" (func $text (param i32 i32 i32)))"#;

/// The guest's Pod, a neighbour of the same tenant, and a Pod of another.
fn manifests(setting: &str) -> String {
    let pod = |namespace, name, image, settings: &str| {
        format!(
            "---
kind: Pod
metadata: {{name: {name}, namespace: {namespace}, annotations: {{tagwright.dev/image-list: {image}, {settings}}}}}
spec:
  serviceAccountName: default
  source: {{repoURL: 'https://git.example/shop/env.git'}}
  sidecar: {{repository: {WORKER}, tag: 1.0.0}}
  containers: [{{name: c, image: '{image}:1.0.0'}}, {{name: d, image: 'registry.example/other:1.0.0'}}]
"
        )
    };
    [pod("shop", "own", API, setting), pod("shop", "neighbour", WORKER, ""), pod("blog", "other", WORKER, "")]
        .concat()
}

#[track_caller]
fn check(setting: &str, component: &[u8], limits: &str, want: &str, says: &str) {
    let grants = format!(
        "grants: [{{name: shop, namespaces: [shop], policies: [{{name: guest, digest: DIGEST}}],
          repositories: ['{REPOSITORY}'], files: ['shop/**'], limits: {{{limits}}}}}]"
    );
    let mut registry = Registry::default().with(API, &["1.0.0", "1.1.0"]).with(WORKER, &["1.0.0", "1.2.0"]);
    registry.files.extend([("shop/link.yaml", "->blog/values.yaml"), ("blog/values.yaml", "tag: 1.0.0")]);
    registry.files.extend([
        ("shop/.env", VARIABLES),
        ("blog/.env", VARIABLES),
        ("shop/link.env", "->blog/.env"),
    ]);
    registry.files.insert("shop/values.yaml", "tag: 1.0.0");
    let (engine, text) = (under(&grants, component).build().unwrap(), manifests(setting));
    let plan = engine.plan(inputs(&text), &options(), &registry);

    assert_eq!(outcomes(&plan), [want, "updated 1.2.0", "updated 1.2.0"], "{:?}", plan.diagnostics);
    assert!(plan.updates[0].reason.contains(says), "{}", plan.updates[0].reason);
    let written: Vec<_> = plan.files().iter().map(|file| &file.after).collect();
    assert_eq!(written, [&text.replace("worker:1.0.0", "worker:1.2.0")]);
}

/// One test for each row: its name, component, limits, outcome, and words of its reason.
macro_rules! misbehaving {
    ($setting:literal { $($name:ident: $component:expr, $limits:literal => $want:literal, $says:literal;)* }) => {$(
        #[test]
        fn $name() {
            check($setting, &$component, $limits, $want, $says);
        }
    )*};
}

misbehaving!("tagwright.dev/update-strategy: guest" {
    loops: strategy("", LOOP), "fuel: 50M" => "failed policy-fuel", "fuel";
    loops_in_its_start_function: strategy("(func $go (loop br 0)) (start $go)", "i32.const 0"), "fuel: 50M" => "failed policy-fuel", "fuel";
    outlasts_the_clock: strategy("", LOOP), "fuel: 9000000000G, time: 2s" => "failed policy-timeout", "2s";
    grows_its_memory: strategy("", "(loop (drop (memory.grow (i32.const 16))) br 0) unreachable"), "memory: 16Mi" => "failed policy-memory", "memory";
    grows_a_table: strategy("(table $t 1 funcref)", "(table.grow $t (ref.null func) (i32.const 1000000000))"), "" => "failed policy-memory", "memory";
    starts_with_a_huge_table: strategy("(table 9000000 funcref)", "i32.const 0"), "" => "failed policy-invalid", "table";
    recurses: strategy("", "(i32.add (call $rank (local.get 0)) (i32.const 1))"), "" => "failed policy-trap", "stack";
    divides_by_zero: strategy("", "(i32.div_u (i32.const 1) (i32.load (i32.const 0)))"), "" => "failed policy-trap", "zero";
    returns_a_huge_result: reason(1024, 2_000_000), "output: 1Mi" => "failed policy-output", "too much data";
    returns_text_beyond_its_memory: reason(1024, 60_000_000), "" => "failed policy-output", "bounds";
    returns_invalid_utf8: reason(32, 2), "" => "failed policy-output", "utf-8";
    picks_a_tag_that_was_not_offered: ranking(&[7]), "" => "failed policy-output", "only 2 were offered";
    floods_the_log: strategy(LOG, "(loop (call $log (i32.const 0) (i32.const 60000)) br 0) unreachable"), "time: 2s" => "failed policy-timeout", "2s";
    is_cut_short: ranking(&[1])[..300], "" => "failed policy-invalid", "end-of-file";
    is_a_core_module: wat::parse_str("(module)").unwrap(), "" => "failed policy-invalid", "core module";
    is_precompiled: *b"\x7fELF\x02\x01\x01", "" => "failed policy-invalid", "not WebAssembly";
    is_too_large: ranking(&[1]), "size: 100" => "failed policy-invalid", "limit is 100";
    is_for_a_later_interface: for_version("0.1.2"), "" => "failed policy-invalid", "0.1.2";
    is_for_another_interface: for_version("1.0.0"), "" => "failed policy-invalid", "1.0.0";
    compiles_slowly: hard_to_compile(), "compileTime: 0.2s" => "failed policy-invalid", "takes more than";
    exhausts_the_compiler: hard_to_compile(), "compileMemory: 24Mi" => "failed policy-invalid", "compiler was ended";
});

misbehaving!("tagwright.dev/writer: guest" {
    edits_a_neighbour: writer(Input(1), "/spec/containers/0/image", "\"x\""), "" => "failed policy-denied", "edit Pod/neighbour";
    edits_another_tenant: writer(Input(2), "/spec/containers/0/image", "\"x\""), "" => "failed policy-denied", "outside its namespace";
    edits_the_repo_url: writer(Input(0), "/spec/source/repoURL", "\"1.1.0\""), "" => "refused policy-denied", "repoURL";
    writes_another_tag: writer(Input(0), "/spec/containers/0/image", "\"registry.example/api:6.6.6\""), "" => "refused policy-denied", "image";
    writes_another_image: writer(Input(0), "/spec/containers/0/image", "\"evil.example/api:1.1.0\""), "" => "refused policy-denied", "image";
    replaces_another_image: writer(Input(0), "/spec/containers/1/image", "\"registry.example/api:1.1.0\""), "" => "refused policy-denied", "image";
    sets_the_tag_of_another_image: writer(Input(0), "/spec/sidecar/tag", "\"1.1.0\""), "" => "refused policy-denied", "sidecar";
    adds_a_container: writer(Input(0), "/spec/containers/-", r#"{"name": "x", "image": "registry.example/api:1.1.0"}"#), "" => "refused policy-denied", "containers/2";
    hides_an_edit_in_a_larger_value: writer(Input(0), "/spec/source", r#"{"repoURL": "x", "tag": "1.1.0"}"#), "" => "refused policy-denied", "repoURL";
    writes_a_file_outside_the_grant: writer(File(REPOSITORY, "blog/values.yaml"), "/tag", "\"1.1.0\""), "" => "refused policy-denied", "blog/values.yaml";
    writes_through_a_link_out_of_the_grant: writer(File(REPOSITORY, "shop/link.yaml"), "/tag", "\"1.1.0\""), "" => "refused policy-denied", "blog/values.yaml";
    writes_another_repository: writer(File("https://git.example/blog/env", "shop/v.yaml"), "/tag", "\"1.1.0\""), "" => "refused policy-denied", "blog/env";
    climbs_out_of_the_repository: writer(File(REPOSITORY, "shop/../../v.yaml"), "/tag", "\"1.1.0\""), "" => "refused outside-repository", "outside";
    writes_into_git: writer(File(REPOSITORY, "shop/.git/config"), "/tag", "\"1.1.0\""), "" => "refused outside-repository", "outside";
    claims_a_write_without_effect: writer(Input(0), "/spec/containers/0/image", "\"registry.example/api:1.1.0\""), "" => "refused shadowed", "no effect";
    returns_an_edit_that_is_not_json: writer(Input(0), "/spec", "{"), "" => "failed policy-output", "not JSON";
    reads_another_tenant: reading(2, "i32.const 0"), "" => "failed policy-denied", "outside its namespace";
    floods_reads: reading(0, "(br 0)"), "reads: 1Mi" => "failed policy-output", "read more than";
    needs_files_without_end: endless_needs(), "" => "failed policy-output", "rounds";
    declines_though_it_is_named: stopping(&[("kind", "Pod")], REFUSED, "declined", "not mine"), "" => "refused declined", "`guest` declines: not mine";
    declines_without_a_reason: stopping(&[], REFUSED, "declined", " "), "" => "failed policy-output", "without a message";
});

misbehaving!("tagwright.dev/writer: guest" {
    claims_a_text_edit_without_effect: span("shop/.env", "4-9", "1.1.0"), "" => "refused shadowed", "no effect";
    writes_another_tag_in_text: span("shop/.env", "4-9", "6.6.6"), "" => "refused policy-denied", "/TAG";
    writes_the_tag_under_another_key_in_text: span("shop/.env", "15-20", "1.1.0"), "" => "refused policy-denied", "/USER";
    sets_the_tag_of_another_image_in_text: span("shop/.env", "50-55", "1.1.0"), "" => "refused policy-denied", "/IMAGE";
    replaces_another_image_in_text: span("shop/.env", "27-55", "registry.example/api:1.1.0"), "" => "refused policy-denied", "/IMAGE";
    writes_the_tag_into_a_word: span("shop/.env", "4-5", "1.1.0"), "" => "refused policy-denied", "/TAG";
    adds_a_line_of_text: span("shop/.env", "4-9", "1.1.0\nUSER=root"), "" => "refused policy-denied", "more than a version";
    joins_two_lines_of_text: span("shop/.env", "4-20", "1.1.0"), "" => "refused policy-denied", "more than a version";
    renames_a_variable: span("shop/.env", "10-14", "TAG"), "" => "refused policy-denied", "shop/.env";
    edits_text_outside_the_grant: span("blog/.env", "4-9", "1.1.0"), "" => "refused policy-denied", "blog/.env";
    edits_text_through_a_link_out_of_the_grant: span("shop/link.env", "4-9", "1.1.0"), "" => "refused policy-denied", "blog/.env";
    edits_text_in_git: span("shop/.git/config", "0-0", "1.1.0"), "" => "refused outside-repository", "outside";
    edits_yaml_as_text: span("shop/values.yaml", "5-10", "1.1.0"), "" => "refused unwritable", "is YAML or JSON";
    edits_its_input_as_text: writer(Input(0), "/~text/0-3", "\"1.1.0\""), "" => "refused unwritable", "is YAML or JSON";
    creates_a_text_file: span("shop/new.env", "0-0", "1.1.0"), "" => "failed policy-output", "does not exist";
    edits_beyond_the_text: span("shop/.env", "4-999", "1.1.0"), "" => "failed policy-output", "whole characters";
    splits_a_character: span("shop/.env", "57-58", "1.1.0"), "" => "failed policy-output", "whole characters";
    gives_a_span_backwards: span("shop/.env", "9-4", "1.1.0"), "" => "failed policy-output", "whole characters";
    gives_a_span_a_number: writer(File(REPOSITORY, "shop/.env"), "/~text/4-9", "1.1"), "" => "failed policy-output", "no string";
    gives_spans_that_overlap: editing(&[], &["/~text/4-9", "/~text/6-7"].map(|it| (File(REPOSITORY, "shop/.env"), it, "\"1\""))), "" => "failed policy-output", "overlap";
});

misbehaving!("tagwright.dev/gates: guest" {
    a_gate_loops: gate(LOOP), "fuel: 50M" => "failed policy-fuel", "fuel";
    a_gate_grows_its_memory: gate("(loop (drop (memory.grow (i32.const 16))) br 0) unreachable"), "memory: 16Mi" => "failed policy-memory", "memory";
    a_gate_crashes: gate("unreachable"), "" => "failed policy-trap", "crashed";
    a_gate_gives_no_verdict: gate("i32.const 0"), "" => "failed policy-output", "verdicts";
    a_gate_passes_more_than_it_was_asked: gate("(i32.store (i32.const 68) (i32.const 1024)) (i32.store (i32.const 72) (i32.const 9)) i32.const 64"), "" => "failed policy-output", "verdicts";
    a_gate_pins_what_is_no_digest: pinning("latest\nprivileged: true"), "" => "failed policy-output", "digest";
    a_gate_asks_about_a_tag_that_was_not_offered: asking("registry", "digests", "6.6.6"), "" => "failed policy-denied", "not offered";
    a_gate_asks_for_evidence_without_a_signer: asking("evidence", "verified", "1.0.0"), "" => "refused policy-denied", "no signer";
    a_gate_reads_another_tenant: finding("blog", "other"), "" => "refused policy-denied", "blog/other";
    a_gate_declines: stopping_gate("declined"), "" => "refused declined", "not mine";
});

/// A tenant's writer serves only where a rule names it, so the neighbour is still updated.
#[test]
fn a_granted_writer_is_not_asked_by_kind() {
    let setting = "tagwright.dev/paused: 'true'";
    check(setting, &crate::guests::crashing(&[("kind", "Pod"), ("kind", "*")]), "", "held paused", "");
}

#[test]
fn a_built_in_aimed_outside_the_image_is_denied() {
    let setting = "tagwright.dev/also-set: spec.serviceAccountName";
    check(setting, &ranking(&[]), "", "refused policy-denied", "/spec/serviceAccountName");
}

#[test]
fn recursion_is_caught_when_the_caller_has_a_small_stack() {
    std::thread::Builder::new().stack_size(256 << 10).spawn(recurses).unwrap().join().unwrap();
}

/// A strategy whose reason is the bytes at `address`. Those at 32 are not UTF-8.
fn reason(address: u32, length: u32) -> Vec<u8> {
    let body = format!(
        "(drop (memory.grow (i32.const 32)))
        (i32.store (i32.const 84) (i32.const {address})) (i32.store (i32.const 88) (i32.const {length})) i32.const 64"
    );
    strategy(r#"(data (i32.const 32) "\ff\fe")"#, &body)
}

fn hard_to_compile() -> Vec<u8> {
    let step = "(loop (br_if 0 (i32.load (local.tee 0 (i32.mul (local.get 0) (i32.load (local.get 0)))))))";
    strategy("", &format!("{} i32.const 0", step.repeat(20_000)))
}

/// A writer that reads an input, and then does `next` inside a loop.
fn reading(input: u32, next: &str) -> Vec<u8> {
    let mut memory = Memory::default();
    let location = memory.location(Input(input), "");
    let list = memory.words(&location);
    let read = format!(
        "(global.set $next (i32.const 131072)) (call $read (i32.const {list}) (i32.const 1) (i32.const 32))"
    );
    writer_of(
        &format!("{READ} {}", memory.segment()),
        &format!("(loop (result i32) {read} {next})"),
        "i32.const 0",
    )
}

/// A writer that asks for one file after another, each name a letter longer than the last.
fn endless_needs() -> Vec<u8> {
    let mut memory = Memory::default();
    let name = memory.text(&format!("shop/{}", "a".repeat(500)));
    let path = [memory.text(REPOSITORY), memory.text(""), vec![name[0], 6]].concat();
    let list = memory.words(&path);
    let length = list + 20;
    let locate = format!(
        "(loop (call $text (i32.const {list}) (i32.const 1) (i32.const 32))
            (i32.store (i32.const {length}) (i32.add (i32.load (i32.const {length})) (i32.const 1))) br 0) unreachable"
    );
    writer_of(&format!("{TEXT} {}", memory.segment()), &locate, "i32.const 0")
}

/// A gate that pins each candidate to a text. Their count is the last word of its query.
fn pinning(digest: &str) -> Vec<u8> {
    let mut memory = Memory::default();
    let verdict = [vec![1, 0], memory.text(digest), vec![0; 28]].concat();
    let list = memory.words(&verdict);
    let result = memory.words(&[0, list, 0]);
    let body = format!(
        "(i32.store (i32.const {}) (i32.load offset=64 (local.get 0))) i32.const {result}",
        result + 8
    );
    gate_with(&memory.segment(), &body)
}

/// A gate that calls a function with one tag.
fn asking(interface: &str, function: &str, tag: &str) -> Vec<u8> {
    let mut memory = Memory::default();
    let tag = memory.text(tag);
    let import = format!(
        r#"(import "tagwright:policy/{interface}@0.1.1" "{function}" (func $ask (param i32 i32 i32)))"#
    );
    let body =
        format!("(call $ask (i32.const {}) (i32.const 1) (i32.const 32)) i32.const 0", memory.words(&tag));
    gate_with(&format!("{import} {}", memory.segment()), &body)
}

/// A gate that looks for a resource.
fn finding(namespace: &str, name: &str) -> Vec<u8> {
    let mut memory = Memory::default();
    let arguments = [vec![1], memory.text(namespace), memory.text(name), vec![32]].concat();
    let arguments: String = arguments.iter().map(|it| format!("(i32.const {it})")).collect();
    let import =
        r#"(import "tagwright:policy/resources@0.1.1" "find" (func $find (param i32 i32 i32 i32 i32 i32)))"#;
    gate_with(&format!("{import} {}", memory.segment()), &format!("(call $find {arguments}) i32.const 0"))
}

fn stopping_gate(code: &str) -> Vec<u8> {
    let mut memory = Memory::default();
    let body = memory.stop(REFUSED, code, "not mine");
    gate_with(&memory.segment(), &body)
}

/// A writer that replaces some bytes of a file.
fn span(file: &'static str, bytes: &str, new: &str) -> Vec<u8> {
    writer(File(REPOSITORY, file), &format!("/~text/{bytes}"), &format!("{new:?}"))
}
