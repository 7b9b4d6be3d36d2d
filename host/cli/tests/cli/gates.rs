//! Gates over time: from commit to commit, from run to run, and within one run.

use std::time::Duration;

use tagwright_tests::git::isolate;
use tagwright_tests::registry::{Access, Artifact, Scripted, outcome, pod};

use crate::support::{self, Run, Scratch};

const API: &str = "registry.example/shop/api";

fn with_follower() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("tags.yaml", format!("{API}: [1.0.0, 1.1.0, 1.2.0, 1.3.0]"));
    scratch.write("prod.yaml", pod(API, "1.0.0", "after=staging soak=24h"));
    scratch
}

fn stage(scratch: &Scratch, tag: &str) {
    scratch.write("staging.yaml", support::pod("staging", &format!("{API}:{tag}")));
}

/// `day` is in May 2026, with the hour.
fn at(scratch: &Scratch, day: &str, command: &str) -> String {
    let arguments =
        format!("{command} prod.yaml staging.yaml --tags tags.yaml --now 2026-05-{day}:00:00Z -o json");
    outcome(&scratch.run(&arguments).exits(0).json().unwrap())
}

fn commit(scratch: &Scratch, day: &str) {
    scratch.git("add .");
    let mut git = std::process::Command::new("git");
    isolate(&mut git)
        .env("GIT_COMMITTER_DATE", format!("2026-05-{day}:00:00Z"))
        .current_dir(scratch.path(""));
    Run::of(git.args("-c user.name=Test -c user.email=test@git.example commit -m change".split(' ')))
        .exits(0);
}

#[test]
fn in_files_a_version_moves_one_stage_in_a_run() {
    let scratch = Scratch::with_tags();
    scratch.write("staging.yaml", support::deployment("staging", "1.0.0"));
    scratch.write("prod.yaml", pod(API, "1.0.0", "after=staging"));
    assert_eq!(at(&scratch, "01T00", "apply"), "held not-promoted, updated 1.2.0");
    assert_eq!(at(&scratch, "01T00", "apply"), "updated 1.2.0, current");
}

#[test]
fn a_soak_counts_from_the_commit_that_set_the_version() {
    let scratch = with_follower();
    scratch.git("init");
    let commit = |day| commit(&scratch, day);
    stage(&scratch, "1.0.0");
    commit("01T00");
    stage(&scratch, "1.1.0");
    assert_eq!(at(&scratch, "10T00", "plan"), "held not-promoted", "it is not committed");
    commit("10T00");
    scratch.write("staging.yaml", scratch.read("staging.yaml") + "# A later change of something else.\n");
    commit("10T22");
    assert_eq!(at(&scratch, "10T23", "plan"), "held not-promoted");
    assert_eq!(at(&scratch, "11T00", "plan"), "updated 1.1.0");
}

#[test]
fn a_soak_counts_from_the_removal_of_what_hid_the_version() {
    let pinned = format!("images: [{{name: {API}, newTag: 1.0.0}}]\n");
    let overridden = format!("kustomize: {{images: ['{API}:1.0.0']}}\n");
    for (file, before, after) in [
        (
            "stage/kustomization.yaml",
            format!("resources: [../base]\n{pinned}"),
            Some("resources: [../base]\n"),
        ),
        ("stage/.argocd-source.yaml", overridden, None),
    ] {
        let scratch = with_follower();
        scratch.git("init");
        scratch.git("remote add origin https://git.example/env.git");
        let source = "{repoURL: 'https://git.example/env.git', path: stage}";
        let head = "apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: staging}";
        scratch.write("staging.yaml", format!("{{{head}, spec: {{source: {source}}}}}"));
        scratch.write("base/pod.yaml", support::pod("api", &format!("{API}:1.1.0")));
        scratch.write("base/kustomization.yaml", "resources: [pod.yaml]");
        scratch.write("stage/kustomization.yaml", "resources: [../base]\n").write(file, before);
        commit(&scratch, "01T00");
        match after {
            Some(text) => _ = scratch.write(file, text),
            None => std::fs::remove_file(scratch.path(file)).unwrap(),
        }
        commit(&scratch, "10T00");
        assert_eq!(at(&scratch, "10T23", "plan"), "held not-promoted", "{file}");
        assert_eq!(at(&scratch, "11T00", "plan"), "updated 1.1.0", "{file}");
    }
}

#[test]
fn with_state_a_version_that_has_soaked_counts_after_the_stage_has_moved_on() {
    let scratch = with_follower();
    let closed = pod(API, "1.0.0", "after=staging soak=24h freeze=2026-05-01..2026-05-03");
    scratch.write("prod.yaml", closed);
    for (day, staged, want) in [
        ("01T00", "1.1.0", "held not-promoted"),
        ("02T01", "1.1.0", "held outside-window"),
        ("03T00", "1.2.0", "held outside-window"),
        ("03T12", "1.3.0", "held outside-window"),
        ("04T00", "1.3.0", "updated 1.1.0"),
        ("04T11", "1.3.0", "held not-promoted"),
        ("04T12", "1.3.0", "updated 1.3.0"),
    ] {
        stage(&scratch, staged);
        assert_eq!(at(&scratch, day, "apply --state state"), want, "{day}");
    }
}

#[test]
fn a_window_that_closes_during_the_run_stops_the_write() {
    let (registry, scratch) = (Scripted::start(Access::Open), Scratch::new());
    registry.push("api", "1.1.0", &Artifact::nth(1));
    registry.on("tags/list", 1, |reply| {
        std::thread::sleep(Duration::from_secs(1));
        reply
    });
    let before = pod(&registry.name("api"), "1.0.0", "window=09:00-16:00 update-strategy=semver");
    scratch.write("pod.yaml", &before);
    let plan = scratch.run("apply pod.yaml --now 2026-06-01T15:59:59Z -o json").exits(0).json().unwrap();
    assert_eq!((outcome(&plan).as_str(), scratch.read("pod.yaml")), ("held outside-window", before));
}
