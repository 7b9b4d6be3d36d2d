//! A memo spares calls, and never changes a plan.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use tagwright::{Engine, Options, Plan};

use crate::guests::strategy;
use crate::support::{API, ENGINE, Registry, api_pod, build, builder, day, inputs, options, outcomes};

struct Counted(Engine, Arc<AtomicUsize>);

impl Counted {
    fn new(builder: tagwright::Builder) -> Self {
        let calls = Arc::new(AtomicUsize::new(0));
        let counter = Arc::clone(&calls);
        Self(builder.on_call(move |_| _ = counter.fetch_add(1, Ordering::Relaxed)).build().unwrap(), calls)
    }

    fn plan(&self, text: &str, options: &Options, registry: &Registry) -> (Plan, usize) {
        (self.0.plan(inputs(text), options, registry), self.1.swap(0, Ordering::Relaxed))
    }
}

#[test]
fn unchanged_inputs_run_no_policy_and_changed_ones_do() {
    let engine = Counted::new(builder().memo(1 << 20));
    let old = Registry::of([("1.0.0", build('a', 1, &[])), ("1.1.0", build('b', 2, &[]))]);
    let pushed_over = Registry::of([("1.0.0", build('c', 3, &[])), ("1.1.0", build('b', 2, &[]))]);
    let more_tags = Registry::default().with(API, &["1.0.0", "1.1.0", "1.2.0"]);
    let newest = [("update-strategy", "newest-build")];
    let drifted = api_pod(&[], &["1.0.0"])
        .replace(r#""name": "p","#, r#""name": "p", "labels": {"keptn.sh/version": "0.1"},"#);
    for (text, registry) in [
        (api_pod(&[], &["1.0.0"]), &old),
        (api_pod(&[], &["1.1.0"]), &old),
        (api_pod(&[], &["1.1.0"]), &more_tags),
        (api_pod(&newest, &["1.1.0"]), &old),
        (api_pod(&newest, &["1.1.0"]), &pushed_over),
        (drifted, &old),
    ] {
        let want = serde_json::to_value(ENGINE.plan(inputs(&text), &options(), registry)).unwrap();
        let (first, calls) = engine.plan(&text, &options(), registry);
        assert!(calls > 0, "{text}");
        assert_eq!(serde_json::to_value(&first).unwrap(), want);
        assert_eq!(serde_json::to_value(engine.plan(&text, &options(), registry).0).unwrap(), want);
    }
    let current = api_pod(&[], &["1.2.0"]);
    engine.plan(&current, &options(), &more_tags);
    assert_eq!(engine.plan(&current, &options(), &more_tags).1, 0);
}

#[test]
fn a_call_that_waited_for_a_render_is_not_made_again() {
    let application = format!(
        "{{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {{name: shop, annotations: {{tagwright.dev/image-list: '{API}'}}}},
         spec: {{source: {{repoURL: 'https://charts.example', chart: api, helm: {{valuesObject: {{image: '{API}:1.0.0'}}}}}}}}}}"
    );
    let (engine, registry) =
        (Counted::new(builder().memo(1 << 20)), Registry::default().with(API, &["1.0.0"]));
    let (first, calls) = engine.plan(&application, &options(), &registry);
    assert!(calls > 1 && first.updates[0].status == tagwright::Status::Current, "{first:?}");
    assert_eq!(engine.plan(&application, &options(), &registry).1, 0);
}

#[test]
fn a_policy_that_reads_the_clock_runs_again_when_it_has_moved() {
    let now = r#"(import "tagwright:policy/host@0.1.1" "now" (func $now (result i64)))"#;
    let body = format!(
        "(if (i64.gt_s (call $now) (i64.const {})) (then unreachable)) i32.const 0",
        day(30).as_millisecond()
    );
    let engine = Counted::new(builder().memo(1 << 20).policy("clock", strategy(now, &body)));
    let (text, registry) =
        (api_pod(&[("update-strategy", "clock")], &["1"]), Registry::default().with(API, &["1"]));
    let mut options = options();
    assert_eq!(outcomes(&engine.plan(&text, &options, &registry).0), ["held no-candidate"]);
    assert_eq!(engine.plan(&text, &options, &registry).1, 0);
    options.now = day(31);
    assert_eq!(outcomes(&engine.plan(&text, &options, &registry).0), ["failed policy-trap"]);
}

#[test]
fn one_run_asks_a_strategy_the_same_question_once_for_each_worker() {
    let calls = Arc::new(AtomicUsize::new(0));
    let counter = Arc::clone(&calls);
    let count = move |call: &tagwright::CallReport| {
        counter.fetch_add((call.policy == "semver").into(), Ordering::Relaxed);
    };
    let engine = builder().on_call(count).build().unwrap();
    let pods = 20 * std::thread::available_parallelism().unwrap().get();
    let pod = |n: usize| {
        let pod = api_pod(&[("constraint", ["1.0.x", "1.x"][n % 2])], &["1.0.0"]);
        format!("---\n{}\n", pod.replace(r#""name": "p""#, &format!(r#""name": "p{n}""#)))
    };
    let registry = Registry::default().with(API, &["1.0.0", "1.0.1", "1.1.0"]);
    let plan = engine.plan(inputs(&String::from_iter((0..pods).map(pod))), &options(), &registry);
    assert_eq!(outcomes(&plan), ["updated 1.0.1", "updated 1.1.0"].repeat(pods / 2));
    assert!(calls.load(Ordering::Relaxed) < pods / 2, "{calls:?}");
}
