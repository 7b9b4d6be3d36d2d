//! Finding `tagwright.yaml`, and `init`.

use crate::support::{Run, Scratch, pod, tagwright};

const HEAD: &str = "apiVersion: tagwright.dev/v1\nkind: Config\n";
const OLD: &str = "registry.example/shop/api:1.0.0";

fn with_pods(names: &[&str]) -> Scratch {
    let scratch = Scratch::with_tags();
    names.iter().for_each(|name| _ = scratch.write(&format!("{name}/pod.yaml"), pod("shop", OLD)));
    scratch
}

fn changed(run: Run) -> Vec<String> {
    let plan = run.exits(0).json().unwrap();
    plan["patches"].as_array().unwrap().iter().map(|it| it["file"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn the_roots_file_holds_from_any_folder_of_a_checkout() {
    let scratch = with_pods(&["apps/dev", "apps/old", "apps/prod"]);
    scratch.git("init");
    scratch.write(
        "tagwright.yaml",
        format!("{HEAD}exclude: [apps/old]\nrules: [{{match: {{paths: [apps/dev/**, apps/old]}}}}]\n"),
    );
    let mut below = tagwright(&scratch.path("apps"));
    assert_eq!(
        changed(Run::of(below.args("plan . --tags ../tags.yaml -o json".split(' ')))),
        ["dev/pod.yaml"]
    );
    assert_eq!(
        changed(scratch.run("plan apps --all --tags tags.yaml -o json")),
        ["apps/dev/pod.yaml", "apps/prod/pod.yaml"]
    );
}

#[test]
fn a_named_file_replaces_the_roots_and_counts_from_the_root() {
    let scratch = with_pods(&["dev", "prod"]);
    scratch.write("tagwright.yaml", format!("{HEAD}rules: [{{match: {{paths: [dev/**]}}}}]\n"));
    scratch.write("ci/rules.yaml", format!("{HEAD}rules: [{{match: {{paths: [prod/**]}}}}]\n"));
    assert_eq!(
        changed(scratch.run("plan . --config ci/rules.yaml --tags tags.yaml -o json")),
        ["prod/pod.yaml"]
    );
}

#[test]
fn a_folder_with_its_own_file_is_not_updated_without_it() {
    let scratch = with_pods(&["ours", "theirs/frozen"]);
    scratch.write("theirs/tagwright.yaml", format!("{HEAD}exclude: [frozen]\n"));
    let run = scratch.run("plan . --all --tags tags.yaml -o json");
    assert!(run.stderr.contains("theirs/tagwright.yaml"), "{run:?}");
    assert_eq!(changed(run), ["ours/pod.yaml"]);
    let run = scratch.run("plan ours theirs --all --tags tags.yaml").exits(2);
    assert!(run.stderr.contains("only some of the PATHs"), "{run:?}");
}

#[test]
fn a_manifest_of_that_name_is_an_input() {
    let scratch = Scratch::with_tags();
    scratch.write("tagwright.yaml", pod("tagwright", OLD));
    assert_eq!(changed(scratch.run("plan . --all --tags tags.yaml -o json")), ["tagwright.yaml"]);
}

#[test]
fn a_slip_that_would_widen_the_rules_stops_the_run() {
    let scratch = with_pods(&["prod"]);
    for (slip, word) in [
        ("excludes: [prod]", "exclude"),
        ("rules: [{matches: {name: redis}}]", "match"),
        ("rules: [{match: {path: [dev/**]}}]", "paths"),
        ("rules: [{match: {type: helm}}]", "chart"),
    ] {
        scratch.write("tagwright.yaml", format!("{HEAD}{slip}\n"));
        let run = scratch.run("apply . --all --tags tags.yaml").exits(2);
        assert!(run.stderr.contains("tagwright.yaml:3") && run.stderr.contains(word), "{run:?}");
    }
    scratch.write("tagwright.yaml", HEAD.replace("Config", "Configuration"));
    assert!(scratch.run("apply . --all --tags tags.yaml").exits(2).stderr.contains("write `Config`"));
}

#[test]
fn the_file_may_not_read_the_environment() {
    let scratch = with_pods(&["prod"]);
    scratch.write(
        "tagwright.yaml",
        format!("{HEAD}rules: [{{match: {{name: '*'}}, pullSecret: 'env:HOME'}}]\n"),
    );
    for command in ["plan .", "outdated"] {
        let run = scratch.run(&format!("{command} --tags tags.yaml")).exits(1);
        assert!(run.stdout.contains("credential-denied"), "{run:?}");
    }
}

#[test]
fn init_writes_rules_that_work_and_replaces_nothing() {
    let scratch = with_pods(&["dev", "prod"]);
    scratch.run("init").exits(0);
    assert_eq!(changed(scratch.run("plan . --tags tags.yaml -o json")), ["dev/pod.yaml", "prod/pod.yaml"]);

    let written = scratch.read("tagwright.yaml");
    let with_examples =
        written.replace("  # - ", "  - ").replace("  #   minAge", "# minAge").replace("  #   ", "    ");
    scratch.write("tagwright.yaml", &with_examples);
    assert_eq!(changed(scratch.run("plan . --tags tags.yaml -o json")), ["dev/pod.yaml"], "{with_examples}");
    scratch.run("init").exits(2);
    assert_eq!(scratch.read("tagwright.yaml"), with_examples);
}

#[test]
fn only_a_plan_that_opens_no_request_refuses_a_rule_that_wants_one() {
    let scratch = with_pods(&["dev"]);
    scratch
        .write("tagwright.yaml", format!("{HEAD}rules: [{{match: {{type: image}}, pullRequest: auto}}]\n"));
    scratch.run("check .").exits(0);
    let refusal = scratch.run("apply . --tags tags.yaml").exits(1).stdout;
    assert!(refusal.contains("`apply --push`") && scratch.read("dev/pod.yaml").contains(OLD), "{refusal}");
}

#[test]
fn an_unknown_key_of_a_rule_ends_the_run_before_any_write() {
    for key in ["enabled: false", "bump: patch", "allowedVersions: '<1.1'", "helm: {colour: blue}"] {
        let scratch = with_pods(&["dev"]);
        scratch.write("tagwright.yaml", format!("{HEAD}rules:\n  - match: {{type: image}}\n    {key}\n"));
        let run = scratch.run("apply . --tags tags.yaml").exits(2);
        assert!(
            run.stderr.contains("tagwright.yaml:5") && run.stderr.contains("is not a setting"),
            "{run:?}"
        );
        assert!(scratch.read("dev/pod.yaml").contains(OLD));
    }
}
