//! Components that were compiled against a released interface run on every later host.

use std::sync::{Arc, Mutex};

use tagwright::{Engine, Facts, Need, Provider, Signed};

use crate::support::{API, Registry, api_pod, build, builder, codes, digest, inputs, options, outcomes};

const STRATEGY: &[u8] = include_bytes!("../frozen/0.1.0/strategy.wasm");
const WRITER: &[u8] = include_bytes!("../frozen/0.1.0/writer.wasm");
const GATE: &[u8] = include_bytes!("../frozen/0.1.1/gate.wasm");

/// An engine with the component, and the log of its calls.
fn engine(component: &[u8], version: &str, digest: &str) -> (Engine, Arc<Mutex<Vec<String>>>) {
    let log = Arc::new(Mutex::new(Vec::new()));
    let kept = Arc::clone(&log);
    let builder = builder().on_call(move |call| kept.lock().unwrap().extend_from_slice(call.log));
    let engine = builder.policy("frozen", component).build().unwrap();
    let info = engine.inspect("frozen").unwrap().unwrap();
    assert_eq!((&*info.interface_version, &*info.digest), (version, digest), "never rebuild it");
    (engine, log)
}

#[test]
fn a_strategy_of_0_1_0_runs() {
    let (engine, log) =
        engine(STRATEGY, "0.1.0", "sha256:309d2cf151b9e776c5b8aaf97a0d220eb39ea41e73165e6ec9b8ccb7baaa550b");
    let registry = Registry::of([
        ("old", build('a', 1, &[])),
        ("new", build('b', 2, &[])),
        ("future", build('c', 31, &[])),
    ]);
    let plan = |wait| {
        let pod = api_pod(&[("update-strategy", "frozen"), ("option.wait", wait)], &["old"]);
        engine.plan(inputs(&pod), &options(), &registry)
    };
    let updated = plan("false");
    assert_eq!(outcomes(&updated), ["updated new"]);
    assert_eq!(codes(&updated), ["a-warning", "a-note"]);
    assert_eq!((&*updated.diagnostics[0].message, &*updated.diagnostics[1].message), ("files", API));
    assert!(log.lock().unwrap().iter().any(|line| line == "3 digests"));
    assert_eq!(outcomes(&plan("true")), ["held told-to-wait"]);
}

#[test]
fn a_writer_of_0_1_0_runs() {
    let (engine, log) =
        engine(WRITER, "0.1.0", "sha256:a502e41b9b7b4d5c5cb2fbf70332846c8a13fd022d866ed2574eee4af8e9147a");
    let release = "
apiVersion: frozen.example/v1
kind: Release
metadata:
  name: shop
  annotations: {tagwright.dev/image-list: registry.example/api}
spec:
  values: |
    tag: 1.0.0 # stays
";
    let plan = engine.plan(inputs(release), &options(), &Registry::default().with(API, &["1.0.0", "1.1.0"]));
    assert_eq!(outcomes(&plan), ["updated 1.1.0"]);
    assert_eq!(plan.files()[0].after, release.replace("1.0.0", "1.1.0"));
    let answers = r#"Ok(None) Err("missing-repository") 1 Some("1.10") Some(4..6) "a: d # c""#;
    assert_eq!(log.lock().unwrap().last().unwrap(), answers);
}

/// Finds a signature on every image.
struct AllSigned;

impl Provider for AllSigned {
    fn fetch(&self, needs: &[Need], facts: &mut Facts) {
        for need in needs {
            if let Need::Signatures(image, asked) = need {
                let mut signed = Signed::default();
                signed.has_signature = true;
                facts.set_signed(image, asked, Ok(signed.into()));
            }
        }
    }
}

#[test]
fn a_gate_of_0_1_1_runs() {
    let (engine, log) =
        engine(GATE, "0.1.1", "sha256:afcaffa1af63f3a8b7593488d571998b6595dd756fe6543e7d90931a3d06122b");
    let stage = api_pod(&[("paused", "true")], &["0"]).replace("\"p\"", "\"stage\"");
    let plan = |tags: &[&str], more: &[(&str, &str)]| {
        let registry = Registry::of(tags.iter().map(|tag| (tag, build('a', 1, &[]))));
        let pod =
            api_pod(&[&[("update-strategy", "alphabetical"), ("gates", "frozen")], more].concat(), &["1"]);
        engine.plan(inputs(&format!("--- {pod}\n--- {stage}")), &options(), &(AllSigned, registry))
    };
    let pinned = plan(&["2-pin", "3-wait", "4-flagged", "5-unfit"], &[]);
    assert_eq!(outcomes(&pinned)[0], format!("updated 2-pin@{}", digest('a')));
    assert!(codes(&pinned).contains(&"a-flag") && pinned.updates[0].next_check.is_some());
    assert_eq!(log.lock().unwrap().last().unwrap(), "\"p\" 1 0 up true");
    assert_eq!(outcomes(&plan(&["2-wait"], &[]))[0], "held a-wait");
    assert_eq!(
        outcomes(&plan(&["2"], &[("verify.key", "secret:key")]))[0],
        format!("updated 2@{}", digest('a'))
    );
    assert_eq!(log.lock().unwrap().last().unwrap(), "\"p\" 1 0 up true true");
}
