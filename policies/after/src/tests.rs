use tagwright_guest::Rule;
use tagwright_guest::gate::Version;
use tagwright_guest::gate::streaks::Streak;
use tagwright_guest::serde_json::{Value, json};

use crate::soak::{self, Stay};
use crate::status::{self, Health};

const API: &str = "registry.example/api";

/// The versions that a resource runs in health.
fn healthy(resource: &Value, rule: &Rule) -> String {
    let status = status::read(resource, rule).unwrap();
    let versions = if status.health == Health::Good { status.versions.unwrap() } else { Vec::new() };
    versions.iter().map(Version::to_string).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_workload_counts_once_it_has_rolled_out() {
    let pod = json!({"containers": [{"name": "a", "image": format!("{API}:2")}, {"image": "other:3"}]});
    let counts = |all, updated, available| json!({"observedGeneration": 5, "replicas": all, "updatedReplicas": updated, "availableReplicas": available});
    let ready = json!([{"type": "Ready", "status": "True"}]);
    let daemons = |updated| json!({"observedGeneration": 5, "desiredNumberScheduled": 3, "updatedNumberScheduled": updated, "numberAvailable": 3});
    for (kind, generation, status, want) in [
        ("Deployment", 5, counts(2, 2, 2), "2"),
        ("Deployment", 6, counts(2, 2, 2), ""),
        ("Deployment", 5, counts(3, 2, 2), ""),
        ("Deployment", 5, counts(2, 2, 1), ""),
        ("StatefulSet", 5, counts(2, 2, 2), "2"),
        ("StatefulSet", 5, counts(2, 1, 2), ""),
        ("DaemonSet", 5, daemons(3), "2"),
        ("DaemonSet", 5, daemons(2), ""),
        ("Rollout", 5, json!({"observedGeneration": "5", "phase": "Healthy", "availableReplicas": 2}), "2"),
        ("Rollout", 5, json!({"observedGeneration": "5", "phase": "Paused", "availableReplicas": 2}), ""),
        ("Pod", 5, json!({"conditions": ready}), "2"),
        ("Pod", 5, json!({"conditions": ready, "containerStatuses": [{"name": "a", "image": "api:1"}]}), ""),
        ("Deployment", 5, json!({}), ""),
    ] {
        let spec =
            if kind == "Pod" { pod.clone() } else { json!({"replicas": 2, "template": {"spec": pod}}) };
        let resource =
            json!({"kind": kind, "metadata": {"generation": generation}, "spec": spec, "status": status});
        assert_eq!(healthy(&resource, &Rule::new("api", API)), want, "{resource}");
    }
}

#[test]
fn a_chart_counts_at_the_version_that_was_synced() {
    let rule = Rule::new("queue", "https://charts.example/queue").with("is-chart", "true");
    let source = |chart, version| json!({"repoURL": "https://charts.example/", "chart": chart, "targetRevision": version});
    let app = |sync: Value| json!({"kind": "Application", "spec": {"source": source("queue", "3.0.0")}, "status": {"health": {"status": "Healthy"}, "sync": sync}});
    let both = json!({"sources": [source("cache", "9.0.0"), source("queue", "2.x")]});
    assert_eq!(healthy(&app(json!({"status": "Synced", "revision": "2.0.0"})), &rule), "2.0.0");
    assert_eq!(
        healthy(
            &app(json!({"status": "Synced", "comparedTo": both, "revisions": ["9.0.0", "2.1.0"]})),
            &rule
        ),
        "2.1.0"
    );
    assert_eq!(healthy(&app(json!({"status": "OutOfSync", "revision": "3.0.0"})), &rule), "");

    let latest = json!({"chartName": "queue", "chartVersion": "2.0.0+0123456789ab", "ociDigest": "sha256:0123456789abcdef"});
    let release = json!({"kind": "HelmRelease", "status": {"conditions": [{"type": "Ready", "status": "True"}], "history": [latest]}});
    assert_eq!(healthy(&release, &rule), "2.0.0");
}

#[test]
fn a_soak_counts_until_its_version_breaks_or_is_rolled_back() {
    // Oldest first: `+` has lasted, `!` has failed, and `>` is running. The follower has 1.
    for (history, want) in [
        (">2", ""),
        (">2+", "2"),
        ("2+ >3", "2"),
        ("2+ 3+ >4!", "2 3"),
        ("2 >3", ""),
        ("2+ >2", "2"),
        ("2+ >2!", ""),
        ("2+ 2! >3", ""),
        ("2+ 2! >2+", "2"),
        ("2 3+ >2", ""),
        ("2+ >1", ""),
        ("1 2+ 3 >2", "2"),
    ] {
        let stay = |word: &str| Stay {
            version: Version::parse(word.trim_matches(['>', '+', '!'])),
            has_failed: word.contains('!'),
            streak: Streak {
                value: String::new(),
                since: 0,
                is_running: word.contains('>'),
                has_lasted: word.contains('+'),
            },
        };
        let promoted =
            soak::judge(&history.split(' ').map(stay).collect::<Vec<_>>(), 1, Some(&Version::parse("1")));
        let tags: Vec<_> = promoted.versions.iter().map(|it| it.tag.as_str()).collect();
        assert_eq!(tags.join(" "), want, "{history}");
    }
}
