//! The `git` method on real checkouts.

use serde_json::json;

use crate::support::Scratch;

const URL: &str = "https://git.example/ops/env.git";

fn application(name: &str, revision: &str, target: &str) -> String {
    format!(
        "apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: {name}
  namespace: argocd
  annotations:
    tagwright.dev/image-list: api=registry.example/shop/api
    tagwright.dev/write-back-method: git
    {target}
spec:
  source: {{repoURL: '{URL}', path: chart, targetRevision: {revision}}}
"
    )
}

const ORIGIN: &str = "tagwright.dev/write-back-target: origin";

fn values(tag: &str) -> String {
    format!("image:\n  repository: registry.example/shop/api\n  tag: {tag}\n")
}

/// With a checkout `env` that is on `main` and also has `production`.
fn checkout() -> Scratch {
    let scratch = Scratch::with_tags();
    scratch.write("env/chart/Chart.yaml", "apiVersion: v2\nname: api\nversion: 0.1.0\n");
    scratch
        .write("env/chart/values.yaml", values("1.0.0"))
        .write("env/app.yaml", application("shop", "main", ORIGIN));
    for step in [
        "init -b main",
        "add .",
        "commit -m Start",
        "branch production",
        "remote add origin git@git.example:ops/env",
    ] {
        scratch.git(&format!("-C env {step}"));
    }
    scratch
}

#[test]
fn the_checkout_that_holds_an_input_is_found_and_listed() {
    let scratch = checkout();
    let plan = scratch.run("apply env --tags tags.yaml -o json").exits(0).json().unwrap();
    let commit = scratch.git("-C env rev-parse HEAD");
    assert_eq!(plan["repositories"], json!([{"url": "git@git.example:ops/env", "commit": commit}]));
    assert_eq!(scratch.git("-C env status --short"), "M chart/values.yaml");
    assert_eq!(scratch.read("env/chart/values.yaml"), values("1.2.0"));
}

#[test]
fn each_branch_is_written_in_its_own_worktree_only() {
    let scratch = checkout();
    scratch.write("app.yaml", application("shop", "production", ORIGIN));
    let apply = format!("apply app.yaml --tags tags.yaml --repo {URL}=env");
    let run = scratch.run(&apply).exits(1);
    assert!(run.stdout.contains("error[target-not-read]") && run.stdout.contains("is on main"), "{run:?}");

    scratch.git("-C env worktree add ../production production");
    scratch.run(&format!("{apply} --repo {URL}=production")).exits(0);
    assert_eq!(scratch.read("production/chart/values.yaml"), values("1.2.0"));
    assert_eq!(scratch.read("env/chart/values.yaml"), values("1.0.0"));
}

#[test]
fn without_git_a_checkout_is_a_plain_folder_that_must_be_named() {
    let scratch = checkout();
    let plan = |flags: &str| {
        let mut command = scratch.command(&format!("plan env/app.yaml --tags tags.yaml -o json {flags}"));
        crate::support::Run::of(command.env("PATH", scratch.path("empty")))
    };
    assert!(plan("").exits(1).stdout.contains(&format!("--repo {URL}=DIR")));
    let named = plan(&format!("--repo {URL}=env")).exits(0).json().unwrap();
    assert_eq!(named["repositories"], json!([{"url": URL, "commit": null}]));
}

#[test]
fn git_applies_the_diff_of_a_new_file() {
    let scratch = checkout();
    scratch.write("env/app.yaml", application("shop", "main", ""));
    scratch.write("new.diff", scratch.run("plan env --tags tags.yaml -o diff").exits(0).stdout);
    scratch.git("apply new.diff");
    assert!(scratch.read("env/chart/.argocd-source-shop.yaml").contains("1.2.0"));
    scratch.run("plan env --tags tags.yaml --exit-code").exits(0);
}
