//! Components that were compiled against a released interface run on every later host.

use std::sync::{Arc, Mutex};

use tagwright::Engine;

use crate::support::{API, Registry, api_pod, build, builder, codes, inputs, options, outcomes};

const STRATEGY: &[u8] = include_bytes!("../frozen/0.1.0/strategy.wasm");
const WRITER: &[u8] = include_bytes!("../frozen/0.1.0/writer.wasm");

/// An engine with the component, and the log of its calls.
fn engine(component: &[u8], digest: &str) -> (Engine, Arc<Mutex<Vec<String>>>) {
    let log = Arc::new(Mutex::new(Vec::new()));
    let kept = Arc::clone(&log);
    let builder = builder().on_call(move |call| kept.lock().unwrap().extend_from_slice(call.log));
    let engine = builder.policy("frozen", component).build().unwrap();
    let info = engine.inspect("frozen").unwrap().unwrap();
    assert_eq!((&*info.interface_version, &*info.digest), ("0.1.0", digest), "never rebuild it");
    (engine, log)
}

#[test]
fn a_strategy_of_0_1_0_runs() {
    let (engine, log) =
        engine(STRATEGY, "sha256:309d2cf151b9e776c5b8aaf97a0d220eb39ea41e73165e6ec9b8ccb7baaa550b");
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
        engine(WRITER, "sha256:a502e41b9b7b4d5c5cb2fbf70332846c8a13fd022d866ed2574eee4af8e9147a");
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
