//! The author's commands, as far as they need no compiler. Built-in components stand in for an author's.

use std::fs;
use std::path::Path;

use serde_json::json;
use sha2::{Digest, Sha256};
use tagwright_tests::registry::{ALWAYS, Access, Artifact, Reply, Scripted};

use crate::support::{Run, Scratch};

fn built_in(name: &str) -> Vec<u8> {
    fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../engine/policies/{name}.wasm"))).unwrap()
}

fn digest(bytes: &[u8]) -> String {
    format!("sha256:{:x}", Sha256::digest(bytes))
}

/// A project whose component is a built-in one.
fn project(kind: &str, component: &str, cases: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("policy.yaml", format!("name: mine\nkind: {kind}\n"));
    scratch.write("mine.wasm", built_in(component)).write("cases.yaml", cases);
    scratch
}

#[test]
fn a_new_project_is_whole_and_overwrites_nothing() {
    let scratch = Scratch::new();
    scratch.run("policy new mine --kind writer").exits(0);
    let files = scratch.snapshot();
    for file in ["Cargo.toml", "src/lib.rs", "cases.yaml", "wit/policy.wit", "tagwright/guest/src/lib.rs"] {
        assert!(!files[&format!("mine/{file}")].contains("__NAME__"), "{file}");
    }
    for (name, why) in [("mine", "exists already"), ("../up", "cannot name"), ("semver", "is a built-in")] {
        assert!(scratch.run(&format!("policy new {name} --lang js")).exits(2).stderr.contains(why));
    }
    assert_eq!(scratch.snapshot(), files);
}

#[test]
fn a_missing_compiler_is_named_with_how_to_get_it() {
    let scratch = Scratch::new();
    for (language, advice) in [
        ("rust", "rustup target add wasm32-unknown-unknown"),
        ("python", "pip install componentize-py"),
        ("js", "npm install --global @bytecodealliance/jco"),
    ] {
        scratch.run(&format!("policy new {language} --lang {language}")).exits(0);
        let mut build = scratch.command(&format!("policy build {language}"));
        build
            .env("PATH", scratch.path("nothing"))
            .env_remove("RUSTC")
            .env_remove("TAGWRIGHT_GUEST_TOOLCHAIN");
        let run = Run::of(&mut build).exits(2);
        assert!(run.stderr.contains(advice), "{run:?}");
    }
}

#[test]
fn a_case_that_fails_says_how() {
    let cases = "\
{name: keeps a spelling, tags: [1.9, 1.10], expect: {status: updated, tag: 1.10}}
---
{name: wrong tag, tags: [1.9, 1.10], expect: {status: updated, tag: 1.9}}
---
{name: wrong code, current: 2, tags: [1], expect: {status: held, code: no-candidate}}
---
{name: idle option, tags: [1], settings: {option.colour: red}, expect: {status: updated}}
---
{name: paused, tags: [1], settings: {paused: true}, expect: {status: held}}
";
    let report = project("strategy", "semver", cases).run("policy test").exits(1).stdout;
    for line in [
        "ok      keeps a spelling",
        "FAILED  wrong tag (cases.yaml:3)",
        "tag: expected 1.9, got 1.10",
        "code: expected no-candidate, got would-downgrade",
        "`option.colour` is not an option of mine",
        "the policy was never called",
        "1 passed, 4 failed",
    ] {
        assert!(report.contains(line), "{line}:\n{report}");
    }
}

#[test]
fn a_writers_case_accounts_for_every_changed_line() {
    let case = |changes: &str| {
        let manifest = json!(crate::support::deployment("shop", "1.0.0"));
        format!(
            "name: writes\ntags: {{registry.example/shop/api: [1.1.0]}}\nmanifest: {manifest}\n\
             expect: {{status: updated, changes: {changes}}}"
        )
    };
    project("writer", "workload", &case("['image: registry.example/shop/api:1.1.0']"))
        .run("policy test")
        .exits(0);
    let run = project("writer", "workload", &case("[]")).run("policy test").exits(1);
    assert!(run.stdout.contains("changes: expected [], got"), "{run:?}");
}

#[test]
fn cases_that_cannot_be_read_are_named() {
    for (kind, cases, why) in [
        ("strategy", "", "has no cases"),
        ("strategy", "expect:\n\tstatus: held", "indent with spaces"),
        (
            "strategy",
            "\nname: a\ntags: []\nexpect: {status: held, tga: 1}",
            "cases.yaml:2: unknown field `tga`",
        ),
        ("writer", "{name: a, tags: [], expect: {status: held}}", "needs a `manifest`"),
        (
            "writer",
            "{name: a, tags: [], manifest: '', expect: {status: held}}",
            "is a strategy, not a writer",
        ),
    ] {
        let run = project(kind, "numerical", cases).run("policy test").exits(2);
        assert!(run.stderr.contains(why), "{run:?}");
    }
}

#[test]
fn bench_measures_against_the_limits() {
    let tags: Vec<_> = (0..500).collect();
    let case = |tags: &[u32]| json!({"name": "n", "tags": tags, "expect": {"status": "updated"}});
    let scratch = project("strategy", "numerical", &format!("{}\n---\n{}", case(&tags[..1]), case(&tags)));
    let figures = scratch.run("policy bench --runs 2 -o json").exits(0).json().unwrap();
    let figure = |case: usize, what: &str, part: &str| figures[case][what][part].as_u64().unwrap();
    assert!(figure(1, "fuel", "used") > 10 * figure(0, "fuel", "used"));
    for what in ["microseconds", "fuel", "memoryBytes"] {
        assert!((1..figure(1, what, "limit")).contains(&figure(1, what, "used")), "{figures}");
    }
}

#[test]
fn inspect_and_list_describe_policies() {
    let scratch = project("strategy", "numerical", "");
    let info = scratch.run("policy inspect mine.wasm -o json").exits(0).json().unwrap();
    assert_eq!(info, scratch.run("policy inspect numerical -o json").json().unwrap());
    assert_eq!(
        [&info["kind"], &info["interfaceVersion"], &info["options"][0]],
        ["strategy", "0.1.1", "order"]
    );
    assert_eq!(info["digest"], digest(&built_in("numerical")));
    assert!(info["imports"].to_string().contains("tagwright:policy/host@0.1.1"));
    assert!(scratch.run("policy inspect policy.yaml").exits(2).stderr.contains("is not WebAssembly"));

    let list = scratch.run("policy list --policy mine=mine.wasm").exits(0).stdout;
    let kind = |name| list.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().next());
    assert_eq!([kind("mine "), kind("workload ")], [Some("strategy"), Some("writer")]);
}

#[test]
fn only_the_pinned_bytes_are_run() {
    let (registry, scratch, component) =
        (Scripted::start(Access::Open), Scratch::new(), built_in("numerical"));
    let manifest = json!({
        "schemaVersion": 2,
        "config": {"mediaType": "application/vnd.wasm.config.v0+json"},
        "layers": [{"mediaType": "application/wasm", "digest": digest(&component)}],
    });
    let pin =
        registry.push("mine", "1", &Artifact::raw("application/vnd.oci.image.manifest.v1+json", &manifest));
    let serve = |path: &str, bytes: Vec<u8>| {
        registry.reset();
        registry.on(path, ALWAYS, move |_| Reply::new(200).body(bytes.clone()));
    };
    let inspect = |version: &str| {
        let mut command =
            scratch.command(&format!("policy inspect oci://{}{version}", registry.name("mine")));
        Run::of(command.env("TAGWRIGHT_CACHE", scratch.path("cache")))
    };
    let pinned = format!("@{pin}");
    for (path, other) in [("blobs", built_in("digest")), ("manifests", format!("{manifest} ").into_bytes())] {
        serve(path, other);
        assert!(inspect(&pinned).exits(2).stderr.contains("digest-mismatch"), "{path}");
    }

    serve("blobs", component.clone());
    assert!(inspect(":1").exits(0).stderr.contains("policy-unpinned"));
    let downloads = registry.count("blobs");
    assert_eq!(inspect(&pinned).exits(0).stderr, "");
    assert_eq!(registry.count("blobs"), downloads);

    let copy = format!("cache/downloads/{}", pin.replace(':', "-"));
    scratch.write(&copy, [manifest.to_string().into_bytes(), built_in("digest")].concat());
    assert!(inspect(&pinned).exits(0).stdout.contains(&digest(&component)));
    assert_eq!(registry.count("blobs"), downloads + 1);
}

#[test]
fn push_sends_nothing_that_cannot_be_meant() {
    let (registry, scratch) = (Scripted::start(Access::Open), project("strategy", "numerical", ""));
    let name = registry.name("mine");
    for (arguments, why) in
        [(format!("policy.yaml {name}:1"), "is not WebAssembly"), (format!("mine.wasm {name}"), "give a tag")]
    {
        assert!(scratch.run(&format!("policy push {arguments}")).exits(2).stderr.contains(why));
    }
    assert_eq!(registry.count("/v2/"), 0);
}
