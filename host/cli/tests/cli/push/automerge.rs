//! `automerge` on GitHub and GitLab, whose answers are scripted after their documentation.

use serde_json::{Value, json};
use tagwright_tests::git::Forge;
use tagwright_tests::registry::Reply;

use super::{World, statuses};

const LOGIN: &str = "--git-secrets secrets.yaml";

fn world(forge: &str) -> (World, Forge) {
    let world = World::new(&[("shop", &[("pull-request", forge), ("automerge", "minor")])]);
    let forge = world.host();
    (world, forge)
}

fn answer(forge: &Forge, request: &str, body: &Value) {
    forge.fail_once(request, Reply::new(200).body(body.to_string()));
}

fn state(plan: &Value) -> &Value {
    &plan["deliveries"][0]["automerge"]["state"]
}

#[test]
fn github_is_asked_only_if_a_check_is_awaited_or_has_passed() {
    let (world, forge) = world("github");
    let show = |status: &str, checks: &str, pending: Value| {
        let commits = json!({"nodes": [{"commit": {"statusCheckRollup": {"state": checks}}}]});
        let request = json!({"id": "PR_1", "mergeStateStatus": status, "autoMergeRequest": pending, "commits": commits});
        let repository = json!({"viewerDefaultMergeMethod": "SQUASH", "pullRequest": request});
        answer(&forge, "POST /api/graphql", &json!({"data": {"repository": repository}}));
    };
    let last =
        || serde_json::from_str::<Value>(&forge.seen("POST /api/graphql").pop().unwrap().body).unwrap();
    for (status, checks, mutation) in [
        ("CLEAN", "", None),
        ("UNSTABLE", "FAILURE", None),
        ("CLEAN", "SUCCESS", Some("mergePullRequest(")),
        ("BLOCKED", "PENDING", Some("enablePullRequestAutoMerge(")),
    ] {
        show(status, checks, Value::Null);
        mutation.inspect(|_| answer(&forge, "POST /api/graphql", &json!({"data": {}})));
        let plan = world.push(LOGIN, 0);
        assert_eq!(state(&plan), if mutation.is_some() { "requested" } else { "waiting" }, "{status}");
        assert!(last()["query"].as_str().unwrap().contains(mutation.unwrap_or("query(")), "{status}");
        if mutation.is_some() {
            let input = json!({"pullRequestId": "PR_1", "mergeMethod": "SQUASH", "expectedHeadOid": plan["deliveries"][0]["commit"]});
            assert_eq!(last()["variables"]["input"], input);
        }
    }

    // Until the merge is taken back, the major step is not pushed.
    world.offer("2.0.0");
    let head = forge.requests(|all| all[0].head.clone());
    answer(&forge, "POST /api/graphql", &json!({"errors": [{"message": "Something went wrong"}]}));
    assert_eq!(statuses(&world.push(LOGIN, 1)), ["failed pull-request-failed"]);
    assert_eq!(world.repository.tag(&head, "shop"), "1.2.0");
    show("BLOCKED", "PENDING", json!({"enabledAt": "2026-01-01T00:00:00Z"}));
    answer(&forge, "POST /api/graphql", &json!({"data": {}}));
    assert_eq!(state(&world.push(LOGIN, 0)), "declined");
    assert!(last()["query"].as_str().unwrap().contains("disablePullRequestAutoMerge("));
    assert_eq!(world.repository.tag(&head, "shop"), "2.0.0");
}

#[test]
fn gitlab_is_asked_only_once_the_commit_has_a_pipeline() {
    let (world, forge) = world("gitlab");
    let request = "/api/v4/projects/ops%2Fenv/merge_requests/1";
    answer(&forge, &format!("GET {request}"), &json!({"head_pipeline": null}));
    let plan = world.push(LOGIN, 0);
    let commit = &plan["deliveries"][0]["commit"];
    assert_eq!(state(&plan), "waiting");

    answer(&forge, &format!("GET {request}"), &json!({"head_pipeline": {"status": "success", "sha": "0ld"}}));
    answer(&forge, "/repository/commits/0ld", &json!({"parent_ids": ["0lder"]}));
    assert_eq!(state(&world.push(LOGIN, 0)), "waiting");

    answer(
        &forge,
        &format!("GET {request}"),
        &json!({"head_pipeline": {"status": "running", "sha": commit}}),
    );
    answer(&forge, &format!("PUT {request}/merge"), &json!({}));
    assert_eq!(state(&world.push(LOGIN, 0)), "requested");
    let asked: Value = serde_json::from_str(&forge.seen(&format!("PUT {request}/merge"))[0].body).unwrap();
    assert_eq!(asked, json!({"auto_merge": true, "merge_when_pipeline_succeeds": true, "sha": commit}));

    let head = forge.requests(|all| all[0].head.clone());
    world.repository.visit(&head).write("README", "By a reviewer.").publish(&head);
    assert_eq!(state(&world.push(LOGIN, 0)), "declined");
    assert_eq!(forge.seen("/cancel_merge_when_pipeline_succeeds").len(), 1);
}

#[test]
fn a_setting_that_cannot_be_obeyed_is_refused() {
    for settings in [
        &[("automerge", "patch")][..],
        &[("automerge", "major"), ("pull-request", "auto")],
        &[("automerge", "true"), ("pull-request", "auto")],
        &[("automerge", "patch"), ("pull-request", "auto"), ("git-branch", ":images")],
    ] {
        assert_eq!(
            statuses(&World::new(&[("shop", settings)]).push("", 1)),
            ["refused invalid-rule"],
            "{settings:?}"
        );
    }
}
