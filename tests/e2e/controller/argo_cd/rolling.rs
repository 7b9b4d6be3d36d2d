//! RollingSync: no step runs a version that an earlier one has not run in health.

use serde_json::{Value, json};
use tagwright_tests::registry::{Access, Reply, Scripted};

use super::layouts::{deployed, rendered, synced_since};
use super::{Stack, tag_parameter};

const STEPS: [&str; 3] = ["dev", "eu", "us"];

/// The first of `names` is a step, and the others are one that syncs them in turn.
fn rolling(stack: &Stack, name: &str, names: &[&str], tag: &str) -> Value {
    let element = |name: &&str| json!({"name": name, "tag": "1.0.0", "rejected": if *name == "eu" { "1.1.0" } else { "none" }});
    let helm = json!({"parameters": [tag_parameter(tag), {"name": "rejected", "value": "{{.rejected}}"}]});
    let mut set = stack.set(name, names.iter().map(element).collect(), helm);
    let step = |names: &[&str]| json!({"matchExpressions": [{"key": "env", "operator": "In", "values": names}], "maxUpdate": 1});
    set["spec"]["strategy"] =
        json!({"type": "RollingSync", "rollingSync": {"steps": [step(&names[..1]), step(&names[1..])]}});
    set["spec"]["template"]["spec"]["syncPolicy"]["retry"] =
        json!({"limit": 1, "backoff": {"duration": "1s"}});
    set["metadata"]["annotations"] = json!({"tagwright.dev/drive-rollout": "true"});
    set
}

#[test]
fn after_a_halt_the_next_tag_waits_for_the_first_step() {
    Stack::run(&[], |stack| {
        stack.gitea.commit(stack.chart("chart/", "api")).unwrap();
        stack.world.apply([
            rolling(stack, "own", &STEPS, "{{.tag}}"),
            rolling(stack, "shared", &["first", "second"], "1.0.0"),
        ]);
        STEPS.iter().chain(&["first", "second"]).for_each(|name| stack.wait_until_it_runs(name, "1.0.0"));
        let has_event = |event: &str| stack.events().iter().any(|it| it == event);
        let tags = |name| stack.argo.kubelet.tags(name);

        stack.push("1.1.0");
        let (before, rendered) = (deployed(stack), rendered(stack));
        let receiver = Scripted::start(Access::Open);
        let (told, all_told) = std::sync::mpsc::channel();
        receiver.script(move |request, _| {
            _ = told.send(serde_json::from_str::<Value>(&request.body).unwrap());
            Reply::new(200)
        });
        let mut controller =
            stack.world.controller(&format!("--interval=2s --notify=http://{}", receiver.host()));
        controller.until("the halt", |_| has_event("eu RolloutHalted rollout-halted"));
        // Only the first step was planned then. Within the second, Argo CD may have begun with either.
        assert!(rendered.len() == 1 && rendered.is_subset(&synced_since(stack, &before)), "{rendered:?}");
        assert_eq!(["dev", "eu"].map(tags), [&["1.0.0", "1.1.0"][..], &["1.0.0"]]);

        stack.argo.kubelet.sicken("dev", &format!("{}:1.2.0", stack.registry.name("api")));
        stack.push("1.2.0");
        controller.until("the sick version", |_| tags("dev").contains(&"1.2.0".to_owned()));
        stack.refresh_all();
        controller.settle();
        for name in ["eu", "us"] {
            assert!(
                !stack.world.get(&format!("application/{name}"))["spec"].to_string().contains("1.2.0"),
                "{name}"
            );
        }

        stack.push("1.3.0");
        STEPS.iter().for_each(|name| stack.wait_until_it_runs(name, "1.3.0"));
        assert_eq!(tags("eu"), ["1.0.0", "1.3.0"]);
        assert!(!tags("us").contains(&"1.2.0".to_owned()));

        assert!(has_event("first UpdateRefused conflicting-updates"), "{:#?}", stack.events());
        assert_eq!(["first", "second"].map(tags), [["1.0.0"], ["1.0.0"]]);
        let halts = all_told.try_iter().filter(|it| it["event"] == "halted");
        assert_eq!(Vec::from_iter(halts.map(|it| it["resource"]["name"].clone())), ["eu"]);
    });
}
