//! What is committed, and by whom.

use serde_json::json;
use tagwright_tests::git::values;

use super::{World, statuses};
use crate::support::Run;

#[test]
fn three_hundred_applications_make_one_fetch_one_commit_and_one_push() {
    let names: Vec<_> = (0..300).map(|number| format!("app-{number}")).collect();
    let world = World::new(&names.iter().map(|name| (name.as_str(), &[][..])).collect::<Vec<_>>());
    let forge = world.host();
    let plan = world.push("--git-secrets secrets.yaml", 0);

    assert_eq!(statuses(&plan), ["updated"; 300]);
    assert_eq!(world.repository.commits("main"), 2);
    assert_eq!(world.repository.git(&["grep", "-l", "tag: 1.2.0 # kept", "main"]).lines().count(), 300);
    assert_eq!(
        world.repository.git(&["log", "-1", "--format=%s"]),
        "build: automatic update of 300 applications"
    );
    let fetches =
        || forge.seen("POST").iter().filter(|request| request.body.contains("command=fetch")).count();
    assert_eq!((fetches(), forge.seen("POST /ops/env.git/git-receive-pack").len()), (1, 1));

    assert_eq!(statuses(&world.push("--git-secrets secrets.yaml", 0)), ["current"; 300]);
    assert_eq!((fetches(), world.repository.commits("main")), (1, 2));
}

#[test]
fn spellings_of_one_branch_share_a_commit() {
    let world = World::new(&[("a", &[]), ("b", &[("git-branch", "main")])]);
    let manifests =
        world.scratch.read("apps.yaml").replacen("targetRevision: main", "targetRevision: HEAD", 1);
    world.scratch.write("apps.yaml", manifests.replacen("file://", "", 1));
    let plan = world.push("", 0);

    let tip = world.repository.git(&["rev-parse", "main"]);
    assert_eq!(world.repository.commits("main"), 2);
    assert_eq!(
        (&plan["deliveries"][0]["commit"], &plan["deliveries"][0]["updates"]),
        (&json!(tip), &json!([0, 1]))
    );
    assert_eq!(world.repository.git(&["show", "main:apps/a/values.yaml"]), values("1.2.0").trim_end());
}

#[test]
fn a_plan_fetches_and_writes_nothing() {
    let world = World::new(&[("shop", &[])]);
    let run =
        Run::of(&mut world.command("plan --fetch apps.yaml --tags tags.yaml -o diff --exit-code")).exits(3);
    assert!(run.stdout.contains("ops/env@main:apps/shop/values.yaml"), "{run:?}");
    assert!(run.stdout.contains("+  tag: 1.2.0 # kept"), "{run:?}");
    assert_eq!(world.repository.commits("main"), 1);
}

#[test]
fn an_override_file_is_created() {
    let world = World::new(&[("shop", &[("write-back-target", "")])]);
    world.push("", 0);
    assert!(
        world.repository.git(&["show", "main:apps/shop/.argocd-source-shop.yaml"]).contains("value: 1.2.0")
    );
    assert_eq!(statuses(&world.push("", 0)), ["current"]);
}

#[test]
fn the_author_and_the_message_are_configured() {
    let world = World::new(&[("shop", &[])]);
    let template = "chore({{ .AppName }}): images\n\n{{ range .AppChanges }}{{ .Image }} {{ .OldTag }}>{{ .NewTag }}{{ end }}";
    world.scratch.write("message", template);
    world.push("--git-commit-user Bot --git-commit-email bot@git.example --git-commit-sign-off --git-commit-message-path message", 0);
    assert_eq!(
        world.repository.git(&["log", "-1", "--format=%an <%ae> %cn <%ce>%n%B"]),
        "Bot <bot@git.example> Bot <bot@git.example>\nchore(shop): images\n\nshop/api 1.0.0>1.2.0\n\n\
         Signed-off-by: Bot <bot@git.example>"
    );
}

#[test]
fn a_label_cannot_add_a_line_to_the_message() {
    let world = World::new(&[("shop", &[("update-strategy", "newest-build")])]);
    let tag = json!({"tag": "1.2.0", "digest": format!("sha256:{:064}", 1), "created": "2020-01-01T00:00:00Z",
                     "labels": {"rev": "abc\n\nSigned-off-by: Boss"}});
    world.scratch.write("tags.yaml", json!({"registry.example/shop/api": [tag]}).to_string());
    world.scratch.write("message", r#"{{ range .AppChanges }}{{ index .Labels "rev" }}{{ end }}"#);
    world.push("--git-commit-message-path message", 0);
    assert_eq!(world.repository.git(&["log", "-1", "--format=%B"]), "abc  Signed-off-by: Boss");
}

#[test]
fn a_broken_template_stops_the_run() {
    let world = World::new(&[("shop", &[])]);
    world.scratch.write("message", "{{ range .AppChanges }}");
    let run =
        Run::of(&mut world.command("apply --push apps.yaml --git-commit-message-path message")).exits(2);
    assert!(run.stderr.contains("the message template does not work"), "{run:?}");
}

#[test]
fn the_users_hooks_do_not_run() {
    let world = World::new(&[("shop", &[])]);
    let hooks = World::new(&[]);
    for name in ["pre-push", "reference-transaction", "post-index-change"] {
        hooks.repository.hook(name, &format!("touch '{}'", world.scratch.path("ran").display()));
    }
    let _forge = world.host();
    world
        .scratch
        .write("gitconfig", format!("[core]\nhooksPath = {}/hooks\n", hooks.repository.bare().display()));
    world.push("--git-secrets secrets.yaml", 0);
    assert!(!world.scratch.path("ran").exists());
}

#[test]
fn a_reverted_commit_is_respected() {
    let world = World::new(&[("shop", &[])]);
    world.push("", 0);
    world.repository.visit("main").write("apps/shop/values.yaml", &values("1.0.0")).publish("main");
    assert_eq!(statuses(&world.push("", 0)), ["held rolled-back"]);
}
