//! What each command prints, to the letter.

use serde_json::json;

use crate::support::{Scratch, deployment};

/// `apps` holds an image to update, a current one, and one with a mistyped strategy.
fn mixed() -> Scratch {
    let scratch = Scratch::with_tags();
    let mistyped = "  annotations:\n    tagwright.dev/api.update-strategy: semvr\n";
    scratch
        .write("apps/a.yaml", deployment("api", "1.0.0"))
        .write("apps/b.yaml", deployment("配置", "1.2.0"));
    scratch.write("apps/c d.yaml", deployment("typo", "1.0.0").replace("  annotations:\n", mistyped));
    scratch
}

const TABLE: &str = "\
RESOURCE         IMAGE                      STATUS   FROM   TO     FILE           WHY
Deployment/api   registry.example/shop/api  updated  1.0.0  1.2.0  apps/a.yaml    highest of 3 tags by version
Deployment/配置  registry.example/shop/api  current  1.2.0  -      apps/b.yaml    highest of 3 tags by version
Deployment/typo  registry.example/shop/api  refused  1.0.0  -      apps/c d.yaml  invalid-rule
";

const TYPO: &str = "\
error[invalid-rule]: there is no strategy named `semvr`
    --> apps/c d.yaml:6 (Deployment/typo, api)
    6 | tagwright.dev/api.update-strategy: semvr
  help: did you mean `semver`?
  more: tagwright explain invalid-rule
";

#[test]
fn plan_and_apply_print_a_table_the_problems_and_a_summary() {
    let scratch = mixed();
    for (verb, summary) in [
        ("plan", "3 images: 1 to update, 1 current, 1 refused. Would change apps/a.yaml."),
        ("apply", "3 images: 1 updated, 1 current, 1 refused. Changed apps/a.yaml."),
    ] {
        let run = scratch.run(&format!("{verb} apps --tags tags.yaml")).exits(1);
        assert_eq!((run.stdout, run.stderr), (format!("{TABLE}\n{TYPO}\n{summary}\n"), String::new()));
    }
}

#[test]
fn a_diff_has_standard_output_to_itself() {
    let run = mixed().run("plan apps --tags tags.yaml -o diff").exits(1);
    let diff = "\
--- a/apps/a.yaml
+++ b/apps/a.yaml
@@ -9,4 +9,4 @@
     spec:
       containers:
         - name: api
-          image: registry.example/shop/api:1.0.0
+          image: registry.example/shop/api:1.2.0
";
    assert_eq!((run.stdout.as_str(), run.stderr.as_str()), (diff, TYPO));
}

#[test]
fn an_input_without_settings_says_how_to_start() {
    let run = Scratch::with_tags().run("plan tags.yaml").exits(0);
    let hint = "No image is configured in 1 file.
  `tagwright outdated` needs no settings, and `plan --all` and `apply --all` update what it finds.
  For rules of your own, run `tagwright init`, or annotate a workload or an Application:
    tagwright.dev/image-list: api=registry.example/shop/api:1.x\n";
    assert_eq!(run.stdout, hint);
}

#[test]
fn check_needs_no_registry_and_no_state() {
    let scratch = mixed();
    let before = scratch.snapshot();
    assert_eq!(
        scratch.run("check apps").exits(1).stdout,
        format!("{TYPO}\nChecked 3 images: 1 error, 0 warnings.\n")
    );
    assert_eq!(scratch.run("check apps/a.yaml").exits(0).stdout, "Checked 1 image: 0 errors, 0 warnings.\n");
    assert_eq!(scratch.snapshot(), before);
}

#[test]
fn check_writes_sarif() {
    let sarif = mixed().run("check apps -o sarif").exits(1).json().unwrap();
    assert_eq!(sarif["version"], "2.1.0");
    assert_eq!(sarif["runs"][0]["tool"]["driver"]["rules"][0]["id"], "invalid-rule");
    let place = json!({"artifactLocation": {"uri": "apps/c%20d.yaml"}, "region": {"startLine": 6}});
    let result = json!({
        "ruleId": "invalid-rule",
        "level": "error",
        "message": {"text": "Deployment/typo, api: there is no strategy named `semvr`\n\ndid you mean `semver`?"},
        "locations": [{"physicalLocation": place}],
    });
    assert_eq!(sarif["runs"][0]["results"], json!([result]));
}

#[test]
fn select_prints_the_tag_to_run() {
    let scratch = Scratch::with_tags();
    for (arguments, status, tag, complaint) in [
        ("api", 0, "1.2.0\n", ""),
        ("api:1.1.x --current 1.1.0", 0, "1.1.0\n", ""),
        ("api --strategy alphabetical --set ignore-tags=latest", 0, "2.0.0-rc.1\n", ""),
        ("api --current 3.0.0", 0, "3.0.0\n", "warning[would-downgrade]"),
        ("api:9.x", 0, "", "warning[no-candidate]"),
        ("api --strategy semvr", 1, "", "error[invalid-rule]"),
    ] {
        let run =
            scratch.run(&format!("select registry.example/shop/{arguments} --tags tags.yaml")).exits(status);
        assert_eq!(
            (run.stdout.as_str(), run.stderr.split(':').next().unwrap()),
            (tag, complaint),
            "{arguments}"
        );
    }
}

#[test]
fn select_explains_every_other_tag() {
    let run =
        Scratch::with_tags().run("select registry.example/shop/api:1.x --tags tags.yaml --explain").exits(0);
    let explained = "\
1.2.0

updated: highest of 3 tags within 1.x
  1.1.0       ranks below 1.2.0
  1.0.0       ranks below 1.2.0
  2.0.0-rc.1  is outside 1.x
  latest      is not a version
";
    assert_eq!(run.stdout, explained);
}

#[test]
fn plan_explains_the_layers() {
    let scratch = Scratch::with_tags();
    scratch.write("env/chart/Chart.yaml", "apiVersion: v2\nname: api\nversion: 0.1.0\n");
    scratch.write("env/chart/values.yaml", "image:\n  repository: registry.example/shop/api\n  tag: 0.9.0\n");
    scratch.write(
        "app.yaml",
        "apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: shop
  annotations:
    tagwright.dev/image-list: api=registry.example/shop/api
spec:
  source:
    repoURL: https://git.example/ops/env.git
    path: chart
    helm:
      parameters:
        - {name: image.tag, value: 1.0.0}
",
    );
    let run =
        scratch.run("plan app.yaml --repo git@git.example:ops/env=env --tags tags.yaml --explain").exits(0);
    let trail = "\
Application/shop, api: highest of 3 tags by version
  decided by auto, argocd
  belongs at app.yaml:13
    the chart's chart/values.yaml  env/chart/values.yaml:3  0.9.0
    the parameter `image.tag`      app.yaml:13              1.0.0  <- wins";
    assert_eq!(run.stdout.split("\n\n").nth(1).unwrap(), trail);
}

#[test]
fn a_written_tags_file_replays_the_decision() {
    let scratch = Scratch::new();
    let tag = |name: &str, day: u8| {
        let digest = format!("sha256:{}", day.to_string().repeat(64));
        json!({"tag": name, "digest": digest, "created": format!("2026-05-0{day}T00:00:00Z")})
    };
    scratch.write("all.json", json!({"registry.example/api": [tag("1.10", 1), tag("main", 2)]}).to_string());
    for (flags, strategy, want) in [
        ("", "newest-build", "main\n"),
        ("-o json", "newest-build", "main\n"),
        ("--names-only", "semver", "1.10\n"),
    ] {
        let written =
            scratch.run(&format!("tags registry.example/api --tags all.json {flags}")).exits(0).stdout;
        assert_eq!(written.contains("sha256:"), flags != "--names-only");
        scratch.write("copy", written);
        assert_eq!(
            scratch.run(&format!("select registry.example/api --tags copy --strategy {strategy}")).stdout,
            want
        );
    }
    assert_eq!(
        scratch.run("tags registry.example/api registry.example/gone --tags all.json").exits(1).stdout,
        ""
    );
}
