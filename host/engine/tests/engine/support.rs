//! A registry in memory, and short ways to write manifests and read plans.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::LazyLock;

use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};
use tagwright::{
    Build, Builder, Engine, Facts, Failure, File, Grants, Input, Need, Options, Plan, Provider, Timestamp,
};

pub(crate) const API: &str = "registry.example/api";
pub(crate) const WORKER: &str = "registry.example/worker";

pub(crate) static ENGINE: LazyLock<Engine> = LazyLock::new(|| builder().build().unwrap());

pub(crate) fn builder() -> Builder {
    Engine::builder().cache_dir(PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("policy-cache"))
}

/// An engine under `grants`, in which `DIGEST` stands for the digest of `component`.
pub(crate) fn under(grants: &str, component: &[u8]) -> Builder {
    let compiler = std::env::current_exe().unwrap().ancestors().nth(2).unwrap().join("examples/compiler");
    assert!(compiler.exists(), "these tests need `cargo build --example compiler`");
    let grants = grants.replace("DIGEST", &format!("sha256:{:x}", Sha256::digest(component)));
    builder()
        .grants(Grants::parse("grants.yaml", &grants).unwrap())
        .granted_policy(component)
        .compiler(compiler, &[])
}

pub(crate) fn options() -> Options {
    let mut options = Options::default();
    options.now = day(30);
    options
}

pub(crate) fn day(day: u8) -> Timestamp {
    format!("2026-05-{day:02}T00:00:00Z").parse().unwrap()
}

pub(crate) fn digest(letter: char) -> String {
    format!("sha256:{}", letter.to_string().repeat(64))
}

pub(crate) fn build(letter: char, built: u8, platforms: &[&str]) -> Build {
    let mut build = Build::new(digest(letter));
    build.created = Some(day(built));
    build.platforms = platforms.iter().map(ToString::to_string).collect();
    build
}

/// Lists `tags`. A tag without an entry in `builds` is gone when it is asked about.
#[derive(Default)]
pub(crate) struct Registry {
    pub(crate) tags: HashMap<String, Vec<String>>,
    pub(crate) builds: HashMap<String, Result<Build, Failure>>,
    /// Given for a tag until its digest has been asked for, as a cache would.
    pub(crate) stale: HashMap<String, Build>,
    pub(crate) written: HashMap<String, String>,
    /// The files of every repository. A text that starts with `->` is a link to another.
    pub(crate) files: HashMap<&'static str, &'static str>,
    pub(crate) rounds: RefCell<Vec<Vec<Need>>>,
}

impl Registry {
    pub(crate) fn with(mut self, image: &str, tags: &[impl AsRef<str>]) -> Self {
        self.tags.insert(image.to_owned(), tags.iter().map(|tag| tag.as_ref().to_owned()).collect());
        self
    }

    pub(crate) fn of(builds: impl IntoIterator<Item = (impl ToString, Build)>) -> Self {
        let builds: HashMap<_, _> =
            builds.into_iter().map(|(tag, build)| (tag.to_string(), Ok(build))).collect();
        let tags: Vec<_> = builds.keys().cloned().collect();
        Self { builds, ..Self::default() }.with(API, &tags)
    }
}

impl Provider for Registry {
    fn fetch(&self, needs: &[Need], facts: &mut Facts) {
        self.rounds.borrow_mut().push(needs.to_vec());
        let build = |tag: &String| self.builds.get(tag).cloned().transpose();
        for need in needs {
            match need {
                Need::Tags(image) => {
                    let tags = self.tags.get(&image.name).cloned();
                    facts.set_tags(image, tags.ok_or_else(|| Failure::new("registry-down", "no answer")));
                }
                Need::Digest(image, tag) => {
                    facts.set_digest(image, tag, build(tag).map(|b| b.map(|b| b.digest)))
                }
                Need::Build(image, tag) => {
                    let stale = if facts.digest(image, tag).is_none() { self.stale.get(tag) } else { None };
                    facts.set_build(
                        image,
                        tag,
                        stale.map_or_else(|| build(tag), |old| Ok(Some(old.clone()))),
                    );
                }
                Need::LastWritten(key) => facts.set_last_written(key, Ok(self.written.get(key).cloned())),
                Need::File(path) => {
                    let link = self.files.get(&*path.name).and_then(|text| text.strip_prefix("->"));
                    let name = link.unwrap_or(&path.name);
                    let file = self
                        .files
                        .get(name)
                        .map_or_else(|| File::absent(name), |text| File::new(name, *text));
                    facts.set_file(path, Ok(file.resolved_to(name)));
                }
                _ => {}
            }
        }
    }
}

/// A Pod with a container for each reference. A key without a `/` gets our prefix.
pub(crate) fn pod(annotations: &[(&str, &str)], references: &[impl AsRef<str>]) -> String {
    let name = |key: &str| if key.contains('/') { key.to_owned() } else { format!("tagwright.dev/{key}") };
    let annotations: Map<_, _> = annotations.iter().map(|(key, value)| (name(key), json!(value))).collect();
    let containers = references
        .iter()
        .enumerate()
        .map(|(n, image)| json!({"name": format!("c{n}"), "image": image.as_ref()}));
    let spec = json!({"containers": containers.collect::<Value>()});
    let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "p", "annotations": annotations}, "spec": spec});
    format!("{pod:#}")
}

/// A Pod that runs `API` at each of `tags`.
pub(crate) fn api_pod(settings: &[(&str, &str)], tags: &[&str]) -> String {
    let references: Vec<_> = tags.iter().map(|tag| format!("{API}:{tag}")).collect();
    pod(&[&[("image-list", API)], settings].concat(), &references)
}

pub(crate) fn inputs(text: &str) -> Vec<Input> {
    vec![Input::parse("in.yaml", text).unwrap()]
}

pub(crate) fn plan(text: &str, registry: &Registry) -> Plan {
    ENGINE.plan(inputs(text), &options(), registry)
}

/// Each update as `updated TAG`, `current` or `STATUS CODE`.
pub(crate) fn outcomes(plan: &Plan) -> Vec<String> {
    let outcome = |update: &tagwright::Update| match (&update.code, &update.to) {
        (Some(code), _) => format!("{} {code}", update.status),
        (None, to) if *to == update.from => update.status.to_string(),
        (None, to) => format!("{} {}", update.status, to.as_ref().unwrap()),
    };
    plan.updates.iter().map(outcome).collect()
}

pub(crate) fn codes(plan: &Plan) -> Vec<&str> {
    plan.diagnostics.iter().map(|diagnostic| diagnostic.code.as_str()).collect()
}
