use std::path::PathBuf;
use std::process::Command;

use tagwright_facts::Checkout;
use tempfile::{TempDir, tempdir};

use super::*;

const REFUSED: &str = "target-not-read";

fn git(folder: &Path, arguments: &str) -> String {
    let mut git = Command::new("git");
    git.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path))).env("GIT_CONFIG_NOSYSTEM", "1");
    git.args(["-c", "user.name=Test", "-c", "user.email=test@git.example"]);
    let output = git.args(arguments.split(' ')).current_dir(folder).output().unwrap();
    assert!(output.status.success(), "git {arguments}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

/// Commits a file `at` that holds `text`.
fn commit(folder: &Path, text: &str) {
    write(folder, "at", text);
    git(folder, "add at");
    git(folder, &format!("commit -m {text}"));
}

/// A clone on its default branch `trunk`. History: production (tag v1), then trunk, then staging.
fn clone() -> (TempDir, PathBuf) {
    let outer = tempdir().unwrap();
    let (remote, clone) = (outer.path().join("remote"), outer.path().join("env"));
    git(outer.path(), "init -b production remote");
    commit(&remote, "production");
    git(&remote, "tag v1");
    for branch in ["trunk", "staging"] {
        git(&remote, &format!("switch -c {branch}"));
        commit(&remote, branch);
    }
    git(outer.path(), "-C remote switch trunk");
    git(outer.path(), "clone remote env");
    git(&clone, "remote set-url origin https://token@git.example/ops/env");
    (outer, clone)
}

fn at(clone: &Path, revision: &str) -> String {
    outcome(&named(&[clone]), revision, "at")
}

#[test]
fn the_default_branch_stands_in_for_no_other() {
    let (_outer, clone) = clone();
    for revision in ["", "HEAD", "trunk", "refs/heads/trunk"] {
        assert_eq!(at(&clone, revision), "trunk", "{revision}");
    }
    assert_eq!(["staging", "never-fetched", "--help"].map(|revision| at(&clone, revision)), [REFUSED; 3]);
    let failure = read(&named(&[&clone]), "production", "at").0.unwrap_err();
    assert!(
        failure.message.contains("follows the branch production") && failure.message.ends_with("is on trunk")
    );

    git(&clone, "switch production");
    assert_eq!(at(&clone, "HEAD"), REFUSED);
}

#[test]
fn a_clone_of_one_branch_stands_in_for_no_other() {
    let (outer, _) = clone();
    git(outer.path(), "clone --single-branch --branch staging remote single");
    let single = outer.path().join("single");
    assert_eq!(["staging", "production", "HEAD"].map(|it| at(&single, it)), ["staging", REFUSED, REFUSED]);
}

#[test]
fn tags_and_commits_take_no_write_even_when_checked_out() {
    let (_outer, clone) = clone();
    git(&clone, "switch --detach v1");
    for revision in
        ["v1", "refs/tags/v1", &git(&clone, "rev-parse HEAD"), &git(&clone, "rev-parse --short HEAD")]
    {
        assert_eq!(at(&clone, revision), REFUSED, "{revision}");
    }
}

#[test]
fn a_version_is_a_tag_unless_git_knows_it_as_a_branch() {
    let ((_outer, clone), plain) = (clone(), tempdir().unwrap());
    write(plain.path(), "at", "plain");
    for revision in ["v2", "1.2", "1.x", "v1.2.3-rc.1", "chart-1.2.3", "chart/v1.2.3"] {
        assert_eq!([at(plain.path(), revision), at(&clone, revision)], [REFUSED; 2], "{revision}");
    }
    for revision in ["main", "release-1.2", "v2-preview", "x", "refs/heads/1.2.3"] {
        assert_eq!(at(plain.path(), revision), "plain", "{revision}");
    }
    git(&clone, "switch -c 1.2");
    assert_eq!(at(&clone, "1.2"), "trunk");
}

#[test]
fn a_topic_counts_as_the_branch_that_it_grew_from() {
    let (_outer, clone) = clone();
    git(&clone, "switch -c bump origin/production");
    commit(&clone, "bump");
    assert_eq!([at(&clone, "production"), at(&clone, "trunk")], ["bump", REFUSED]);
    git(&clone, "switch --detach origin/trunk");
    assert_eq!([at(&clone, "production"), at(&clone, "trunk")], [REFUSED, "trunk"]);
}

#[test]
fn a_branch_that_another_source_follows_is_no_topic() {
    let (_outer, clone) = clone();
    git(&clone, "switch staging");
    let paths = ["trunk", "staging"].map(|revision| RepoPath::new(URL, revision, "at"));
    let mut facts = Facts::default();
    named(&[&clone]).fetch(&paths.clone().map(Need::File), &mut facts);
    assert_eq!(paths.map(|path| facts.file(&path).unwrap().is_ok()), [false, true]);
}

#[test]
fn worktrees_are_picked_by_revision_and_never_guessed() {
    let (outer, clone) = clone();
    git(&clone, "worktree add ../production production");
    let checkouts = named(&[&clone, &outer.path().join("production")]);
    for (revision, want) in [("production", "production"), ("HEAD", "trunk"), ("never-fetched", REFUSED)] {
        assert_eq!(outcome(&checkouts, revision, "at"), want, "{revision}");
    }
}

#[test]
fn a_checkout_is_found_by_its_remote_and_listed_without_its_token() {
    let (outer, clone) = clone();
    let mut checkouts = Checkouts::default();
    checkouts.discover(outer.path());
    checkouts.discover(&outer.path().join("remote/at"));
    assert_eq!(outcome(&checkouts, "", "at"), "missing-repository");
    checkouts.discover(&clone.join("at"));
    let listed = Checkout::new("https://git.example/ops/env", Some(git(&clone, "rev-parse HEAD")));
    assert_eq!(read(&checkouts, "", "at").1.checkouts().collect::<Vec<_>>(), [&listed]);
}

#[test]
fn a_folder_inside_a_checkout_is_that_checkout_only_if_the_remote_agrees() {
    let (_outer, clone) = clone();
    write(&clone, "apps/at", "apps");
    assert_eq!(at(&clone.join("apps"), "trunk"), "trunk");
    git(&clone, "remote set-url origin https://git.example/unrelated");
    assert_eq!(at(&clone.join("apps"), "staging"), "apps");
}
