//! An ApplicationSet that takes an update back is not a person who does.

use serde_json::{Value, json};
use tagwright_tests::stdout;

use super::{Stack, tag_parameter};

#[test]
fn a_reset_is_told_from_a_rollback_and_what_would_not_last_is_refused() {
    // With this flag, the controller disregards `applicationsSync`.
    Stack::run(&["--policy=sync", "--enable-policy-override=false"], |stack| {
        let set = |name: &str, field: &str, value: Value| {
            let mut set =
                stack.set(name, json!([{"name": name}]), json!({"parameters": [tag_parameter("1.0.0")]}));
            set["spec"][field] = value;
            set
        };
        let (whole, item) = (
            "/spec/source/helm/parameters",
            r#".spec.source.helm.parameters[] | select(.name == "image.tag")"#,
        );
        stack.gitea.commit(stack.chart("chart/", "api")).unwrap();
        stack.world.apply([
            set("fragile", "ignoreApplicationDifferences", json!([{"jqPathExpressions": [item]}])),
            set("overruled", "syncPolicy", json!({"applicationsSync": "create-only"})),
            set("undone", "ignoreApplicationDifferences", json!([{"jsonPointers": [whole]}])),
        ]);
        ["fragile", "overruled", "undone"].iter().for_each(|name| stack.wait_until_it_runs(name, "1.0.0"));
        stack.push("1.1.0");
        let mut controller = stack.controller();
        stack.wait_until_it_runs("undone", "1.1.0");
        stack.world.patch(
            "undone",
            &json!({"spec": {"source": {"helm": {"parameters": [tag_parameter("1.0.0")]}}}}),
        );
        let want = [
            "fragile UpdateRefused fragile-ignore-rule",
            "overruled ImagesUpdated 1.1.0",
            "overruled UpdateRefused owned-by-applicationset",
            "overruled UpdateReset",
            "undone ImagesUpdated 1.1.0",
            "undone UpdateHeld rolled-back",
        ];
        controller.until("all events", |_| stack.events().len() >= want.len());
        controller.settle();
        assert_eq!(stack.events(), want);

        // Once the set spares the value, the same version is written again.
        let patch =
            json!({"spec": {"ignoreApplicationDifferences": [{"jsonPointers": [whole]}]}}).to_string();
        stdout(stack.world.kubectl().args([
            "patch",
            "applicationset/overruled",
            "--type=merge",
            "-p",
            &patch,
        ]))
        .unwrap();
        stack.wait_until_it_runs("overruled", "1.1.0");
        stack.wait_until_it_runs("undone", "1.0.0");
    });
}
