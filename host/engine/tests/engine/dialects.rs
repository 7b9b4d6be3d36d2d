//! Rule resources: where their problems are shown, and what a deliverer learns of their updates.

use tagwright::Delivery;

use crate::support::{API, ENGINE, Registry, codes, inputs, options, outcomes, plan};

fn registry() -> Registry {
    Registry::default().with(API, &["1.0.0", "1.1.0"])
}

/// An `ImageRule` whose image has one more line, and then a Pod.
fn ruled(line: &str) -> String {
    format!(
        "apiVersion: tagwright.dev/v1
kind: ImageRule
metadata: {{name: rule}}
spec:
  targets: [{{kind: Pod}}]
  images:
    - image: {API}
      {line}
---
apiVersion: v1
kind: Pod
metadata: {{name: p}}
spec: {{containers: [{{name: c, image: '{API}:1.0.0'}}]}}
"
    )
}

#[test]
fn a_problem_is_shown_at_its_field_in_the_rule() {
    for (line, code) in [
        ("constraint: latest", "invalid-rule"),
        ("updateStrategy: semvar", "invalid-rule"),
        ("minAge: [3d]", "invalid-rule"),
        ("helm: {imageTags: a}", "unknown-setting"),
        ("pullRequest: github", "unsupported-setting"),
    ] {
        let plan = plan(&ruled(line), &registry());
        assert_eq!((codes(&plan), plan.diagnostics[0].line), (vec![code], Some(8)), "{line}");
    }
}

#[test]
fn an_update_tells_its_rule_settings_and_documents() {
    let second = format!("pullSecret: pullsecret:a/b\n    - {{alias: twin, image: {API}, gitBranch: main}}");
    let plan = plan(&ruled(&second), &registry());
    assert_eq!(outcomes(&plan), ["updated 1.1.0", "updated 1.1.0"]);
    for update in &plan.updates {
        assert_eq!(update.rule_resource().unwrap().to_string(), "ImageRule/rule");
        assert_eq!(update.documents().collect::<Vec<_>>(), [("in.yaml", 1)]);
        assert_eq!(update.setting("pull-secret"), None);
    }
    assert_eq!(plan.updates[1].setting("git-branch"), Some("main"));
}

#[test]
fn a_pull_request_needs_a_caller_that_opens_it_for_a_change_in_git() {
    for (line, delivery, want) in [
        ("pullRequest: gitlab", Delivery::Files, "updated 1.1.0"),
        ("pullRequest: gitlob", Delivery::Files, "refused invalid-rule"),
        ("pullRequest: gitlab", Delivery::Cluster, "refused unsupported-setting"),
    ] {
        let mut options = options();
        (options.pull_requests, options.delivery) = (true, delivery);
        assert_eq!(outcomes(&ENGINE.plan(inputs(&ruled(line)), &options, &registry())), [want], "{line}");
    }
}
