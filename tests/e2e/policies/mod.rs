//! Policies from real toolchains, in projects outside the repository.

mod publishing;
mod scale;
mod tutorial;
mod versions;
pub(crate) mod writers;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tagwright_tests::manual::root;
use tagwright_tests::registry::{outcome, pod};
use tagwright_tests::{json, run, stdout};
use tempfile::TempDir;

use scale::{Listing, version};

const DIGEST: &str = "sha256:1111111111111111111111111111111111111111111111111111111111111111";

const DATABASE: &str = "\
apiVersion: db.example/v1
kind: Database
metadata:
  name: orders
  annotations:
    tagwright.dev/image-list: registry.example/db:16.x
spec:
  version: 16.1 # in use
";

/// All tests share what they compile, which is most of their time.
fn share_builds(command: &mut Command) -> &mut Command {
    let shared = Path::new(env!("CARGO_TARGET_TMPDIR"));
    command.env("CARGO_TARGET_DIR", shared.join("policy-builds"));
    command.env("TAGWRIGHT_CACHE", shared.join("policy-cache"))
}

fn tagwright(folder: &Path, arguments: &str) -> Command {
    let mut command = tagwright_tests::tagwright(folder).unwrap();
    share_builds(&mut command).args(arguments.split(' '));
    command
}

/// A project of `policy new`.
struct Project {
    _parent: TempDir,
    folder: PathBuf,
    name: String,
}

impl Project {
    fn new(language: &str, kind: &str) -> Self {
        Self::named(&format!("{language}-{kind}"), language, kind)
    }

    /// Projects share their builds, so those with different sources need different names.
    fn named(name: &str, language: &str, kind: &str) -> Self {
        let (parent, name) = (tempfile::tempdir().unwrap(), name.to_owned());
        stdout(&mut tagwright(parent.path(), &format!("policy new {name} --kind {kind} --lang {language}")))
            .unwrap();
        Self { folder: parent.path().join(&name), _parent: parent, name }
    }

    fn succeeds(&self, arguments: &str) -> String {
        stdout(&mut tagwright(&self.folder, arguments)).unwrap()
    }

    fn component(&self) -> PathBuf {
        self.folder.join(format!("{}.wasm", self.name))
    }

    fn append(&self, file: &str, text: &str) {
        let file = self.folder.join(file);
        fs::write(&file, fs::read_to_string(&file).unwrap() + text).unwrap();
    }

    /// Builds it, runs its cases, and has it decide an update. Returns the manifest as it then is.
    fn apply(&self, manifest: &str, tags: &str, expected: &str) -> String {
        self.succeeds("policy build");
        assert!(self.succeeds("policy test").ends_with(" passed, 0 failed\n"));
        fs::write(self.folder.join("app.yaml"), manifest).unwrap();
        fs::write(self.folder.join("tags.yaml"), tags).unwrap();
        let arguments = format!("apply app.yaml --tags tags.yaml --policy {0}={0}.wasm", self.name);
        let plan = json(&mut tagwright(&self.folder, &arguments)).unwrap();
        assert_eq!(outcome(&plan), expected, "{plan:#}");
        assert!(plan["updates"][0]["policies"].to_string().contains(&self.name));
        fs::read_to_string(self.folder.join("app.yaml")).unwrap()
    }

    fn chooses_a_build(&self) {
        let before = pod("registry.example/api", "build-9", &format!("update-strategy={}", self.name));
        let after =
            self.apply(&before, "registry.example/api: [build-9, build-41, 2.0.0]", "updated build-41");
        assert_eq!(after, before.replace("build-9", "build-41"));
    }

    fn honours_a_constraint(&self) {
        let component = self.component();
        let listing = Listing::new(&component, |number| format!("build-{}", version(number)));
        listing.ranks(None, "build-9.49.19");
        let selection = listing.ranks(Some("1.x"), "build-1.49.19");
        assert_eq!(selection["rejected"][9_998]["reason"], "is not within 1.x");

        let select = |image: &str| {
            let arguments = format!(
                "select {image} --current build-50 --tags tags.yaml --strategy {0} --policy {0}={0}.wasm",
                self.name
            );
            json(&mut tagwright(&self.folder, &arguments)).unwrap()
        };
        assert_eq!(select("registry.example/api:<42")["code"], "would-downgrade");
        assert_eq!(select("registry.example/api:1.y")["code"], "invalid-rule");
    }

    fn writes_a_version(&self) {
        let after = self.apply(DATABASE, "registry.example/db: [16.1, 16.10, 17.0]", "updated 16.10");
        assert_eq!(after, DATABASE.replace("16.1", "\"16.10\""));
    }

    /// The replacement makes its wait end on 2026-06-02.
    fn gates_a_release(&self, file: &str, [old, new]: [&str; 2]) {
        let source = self.folder.join(file);
        fs::write(&source, fs::read_to_string(&source).unwrap().replace(old, new)).unwrap();
        let before = pod("registry.example/api", "1.0.1", &format!("gates={}", self.name));
        let after = self.apply(&before, "registry.example/api: [1.0.2, 1.0.3, 1.1.0]", "updated 1.0.3");
        assert_eq!(after, before.replace("1.0.1", "1.0.3"));
        assert!(self.succeeds("policy bench --runs 1").contains("leaves out a first release"));

        let select = format!(
            "select registry.example/api --tags tags.yaml --now 2026-06-01T00:00:00Z --set option.hold=audit \
             --set gates={0} --policy {0}={0}.wasm",
            self.name
        );
        let held = json(&mut tagwright(&self.folder, &select)).unwrap();
        assert_eq!([&held["code"], &held["nextCheck"]], ["on-hold", "2026-06-02T00:00:00Z"], "{held:#}");

        let tag = |number| if number == 0 { "0.0.1".to_owned() } else { format!("1.{number}.0") };
        Listing::new(&self.component(), tag).walks(Some("0.0.1"));
    }

    /// The log of a strategy that is made to look around and then to crash. It is the same every time.
    fn last_words(&self) -> String {
        let tags = format!(
            "registry.example/api: [{{tag: 2.0.0, created: 2026-01-01T00:00:00Z, digest: '{DIGEST}'}}]"
        );
        fs::write(self.folder.join("tags.yaml"), tags).unwrap();
        let arguments = format!(
            "select registry.example/api --tags tags.yaml --now 2026-06-01T00:00:00Z --set option.prefix=crash \
             --strategy {0} --policy {0}={0}.wasm --policy-log",
            self.name
        );
        let [first, second] =
            [(); 2].map(|()| run(tagwright(&self.folder, &arguments).env("SECRET", "1")).unwrap().stderr);
        assert_eq!(first, second);
        let words = String::from_utf8(first).unwrap();
        assert!(words.contains("policy-trap") && words.contains("the last straw"), "{words}");
        words
    }
}

#[test]
fn a_rust_strategy_decides_and_its_panic_is_shown() {
    let project = Project::new("rust", "strategy");
    let source = project.folder.join("src/lib.rs");
    let crash = "assert!(prefix != \"crash\", \"the last straw\"); // The greatest";
    fs::write(&source, fs::read_to_string(&source).unwrap().replace("// The greatest", crash)).unwrap();
    project.chooses_a_build();
    project.honours_a_constraint();
    assert!(project.last_words().contains("src/lib.rs:"));
}

#[test]
fn a_rust_writer_decides() {
    Project::new("rust", "writer").writes_a_version();
}

#[test]
fn a_rust_gate_decides() {
    Project::new("rust", "gate")
        .gates_a_release("src/lib.rs", ["until: None", "until: Some(1_780_358_400_000)"]);
}

#[test]
#[ignore = "the example of a release window is a gate in Python too: `cargo xtask e2e --ignored python`"]
fn a_python_gate_decides() {
    let dated = r#"{reason}", __import__("datetime").datetime.fromisoformat("2026-06-02T00:00Z"))"#;
    Project::new("python", "gate").gates_a_release("policy.py", [r#"{reason}")"#, dated]);
}

#[test]
fn a_javascript_gate_decides() {
    Project::new("js", "gate")
        .gates_a_release("policy.js", ["${reason}`)", "${reason}`, new Date('2026-06-02'))"]);
}

#[test]
fn a_python_strategy_decides_and_reaches_nothing() {
    let project = Project::new("python", "strategy");
    project.append("policy.py", include_str!("look_around.py"));
    project.chooses_a_build();
    project.honours_a_constraint();
    let words = project.last_words();
    assert!(words.contains("created=1767225600000, more=[])] half \\ud800"), "{words}");
    for seen in ["now 2026-06-01", "secret None", "no file", "no socket", "random 0.", "Traceback"] {
        assert!(words.contains(seen), "{seen}: {words}");
    }
}

#[test]
#[ignore = "a third Python component takes over a minute to compile: `cargo xtask e2e --ignored python`"]
fn a_python_writer_decides() {
    Project::new("python", "writer").writes_a_version();
}

#[test]
fn a_javascript_strategy_decides_and_logs_any_value() {
    let project = Project::new("js", "strategy");
    project.append("policy.js", include_str!("look_around.js"));
    project.chooses_a_build();
    project.honours_a_constraint();
    let words = project.last_words();
    for seen in [
        "loaded 1n",
        &format!("[{{digest: \"{DIGEST}\", created: 1767225600000n, more: []}}]"),
        "{name: \"loop\", next: [Circular]} Map {1 => Set {1.2.0}} {}",
        "Error: a mishap",
        "[Unreadable]",
        "half \u{fffd} Symbol(mark) Invalid Date undefined null",
        "0, 0, …]",
        "now 2026-06-01T00:00:00.000Z 0.",
    ] {
        assert!(words.contains(seen), "{seen}: {words}");
    }
    let quiet = "select registry.example/api --tags tags.yaml --strategy js --policy js=js-strategy.wasm --policy-log";
    assert!(run(&mut tagwright(&project.folder, quiet)).unwrap().stderr.starts_with(b"js: loaded 1n\n"));
}

#[test]
fn a_javascript_writer_decides() {
    Project::new("js", "writer").writes_a_version();
}

#[test]
fn the_examples_pass_their_cases() {
    let entries = fs::read_dir(root().join("examples/policies")).unwrap().map(|entry| entry.unwrap().path());
    let examples: Vec<_> = entries.filter(|entry| entry.is_dir()).collect();
    assert!(examples.len() >= 4);
    for example in examples {
        // An earlier run may have left an older SDK.
        _ = fs::remove_dir_all(example.join("tagwright"));
        _ = fs::remove_dir_all(example.join("wit"));
        stdout(&mut tagwright(&example, "policy build")).unwrap();
        assert!(stdout(&mut tagwright(&example, "policy test")).unwrap().ends_with(" passed, 0 failed\n"));
        if !fs::read_to_string(example.join("policy.yaml")).unwrap().contains("kind: writer") {
            gets_through_many_versions(&example);
        }
    }
    a_custom_writer_takes_part_in_discovery(&root().join("examples/policies/prometheus/prometheus.wasm"));
}

fn gets_through_many_versions(example: &Path) {
    let name = example.file_name().unwrap().to_str().unwrap();
    let component = example.join(format!("{name}.wasm"));
    let stable = |number| {
        let annotations = serde_json::json!({"com.example.channel": "stable"});
        serde_json::json!({"tag": version(number), "digest": format!("sha256:{number:064}"), "annotations": annotations})
    };
    let (listing, [best, best_of_one]) = match name {
        "channel" => (Listing::new(&component, stable), ["9.49.19", "1.49.19"]),
        "minor-behind" => (Listing::new(&component, version), ["9.48.19", "1.48.19"]),
        "release-window" => return Listing::new(&component, version).walks(None),
        _ => panic!("say what the example {name} makes of many versions"),
    };
    listing.ranks(None, best);
    listing.ranks(Some("1.x"), best_of_one);
}

fn a_custom_writer_takes_part_in_discovery(component: &Path) {
    let folder = tempfile::tempdir().unwrap();
    let manifest = "apiVersion: monitoring.coreos.com/v1\nkind: Prometheus\nmetadata: {name: main}\n\
                    spec:\n  image: registry.example/prometheus:v3.4.0\n  version: v3.4.0\n";
    fs::write(folder.path().join("app.yaml"), manifest).unwrap();
    fs::write(folder.path().join("tags.yaml"), "registry.example/prometheus: [v3.5.1, v4.0.0]").unwrap();
    let mut apply = tagwright(folder.path(), "apply app.yaml --all --tags tags.yaml --policy");
    stdout(apply.arg(format!("prometheus={}", component.display()))).unwrap();
    assert_eq!(
        fs::read_to_string(folder.path().join("app.yaml")).unwrap(),
        manifest.replace("v3.4.0", "v3.5.1")
    );
}
