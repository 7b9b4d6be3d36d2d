//! Annotations, and what is said about wrong ones.

use crate::support::{API, Registry, api_pod, codes, outcomes, plan, pod};

const THEIRS: &str = "argocd-image-updater.argoproj.io";

fn registry() -> Registry {
    Registry::default().with(API, &["1.0.0", "1.1.0", "1.2.0", "1.3.0"])
}

#[test]
fn the_nearer_setting_wins() {
    let (wide, own) = (format!("{THEIRS}/constraint"), format!("{THEIRS}/api.constraint"));
    let listed = format!("{API}:1.1.x");
    for (settings, want) in [
        (&[(&wide[..], "1.1.x")][..], "1.1.0"),
        (&[("constraint", "1.2.x"), (&wide, "1.1.x")], "1.2.0"),
        (&[("constraint", "1.2.x"), (&own, " 1.1.x ")], "1.1.0"),
        (&[("api.constraint", "1.2.x"), (&own, "1.1.x")], "1.2.0"),
        (&[("image-list", &listed), ("constraint", "1.2.x")], "1.1.0"),
        (&[("image-list", &listed), ("api.constraint", "1.2.x")], "1.2.0"),
        (&[("constraint", "1.2.x"), ("api.constraint", "")], "1.2.0"),
        (&[("ignore-tags", "1.3.*"), ("api.ignore-tags", "")], "1.3.0"),
        (&[("api.tag-match", "regexp:^1\\.1")], "1.1.0"),
    ] {
        let plan = plan(&api_pod(settings, &["1.0.0"]), &registry());
        assert_eq!(
            (outcomes(&plan), codes(&plan)),
            (vec![format!("updated {want}")], vec![]),
            "{settings:?}"
        );
    }
}

#[test]
fn an_alias_may_hold_dots_and_slashes() {
    let list = format!("team/api.v1={API}");
    let text = pod(&[("image-list", &list), ("team_api.v1.constraint", "1.1.x")], &[format!("{API}:1.0.0")]);
    assert_eq!(outcomes(&plan(&text, &registry())), ["updated 1.1.0"]);
}

#[test]
fn a_wrong_setting_is_named_with_its_line_and_fix() {
    for (key, value, want, help) in [
        ("api.pin-digets", "true", "unknown-setting", "did you mean `pin-digest`?"),
        ("api.allow-tag", "any", "invalid-rule", "did you mean `allow-tags`?"),
        ("apj.pin-digest", "true", "unknown-alias", "did you mean `api`?"),
        ("apj.allow-tags", "any", "invalid-rule", "did you mean `api`?"),
        ("option.strikt", "true", "unknown-option", "did you mean `strict`?"),
        ("update-strategy", "semvar", "invalid-rule", "did you mean `semver`?"),
        ("update-strategy", "workload", "invalid-rule", "tagwright policy list"),
        ("writer", "workloads", "invalid-rule", "did you mean `workload`?"),
        ("allow-tags", "^1", "invalid-rule", "`regexp:^1`"),
        ("allow-tags", "regexp:(", "invalid-rule", "unclosed group"),
        ("ignore-tags", "regexp:rc", "invalid-rule", "globs"),
        ("extract", "$1", "invalid-rule", "needs an `allow-tags`"),
        ("min-age", "3", "invalid-rule", "`72h`"),
        ("paused", "yes", "invalid-rule", "\"true\""),
        ("platforms", "amd64", "invalid-rule", "`os/arch`"),
        ("write-back-method", "gti", "invalid-rule", "`git`"),
        ("pull-secret", "env:HOME", "credential-denied", "--allow-local-credentials"),
        ("api.verify-signature", "true", "unsupported-setting", "`verify.key`"),
        ("pull-request", "github", "unsupported-setting", "apply --push"),
    ] {
        let text = api_pod(&[(key, value)], &["1.0.0"]);
        let plan = plan(&text, &registry());
        assert_eq!(codes(&plan), [want], "{key}");
        let diagnostic = &plan.diagnostics[0];
        assert!(diagnostic.help.as_ref().unwrap().contains(help), "{diagnostic:?}");
        assert!(text.lines().nth(diagnostic.line.unwrap() - 1).unwrap().contains(key), "{diagnostic:?}");
        assert_eq!(plan.files().is_empty(), !want.starts_with("unknown"), "{key}");
    }
}

#[test]
fn extract_may_name_only_groups_that_exist() {
    for (template, want) in [
        ("${v}.0", "updated 1.3.0"),
        ("$1.0", "updated 1.3.0"),
        ("$1_x", "refused invalid-rule"),
        ("$2", "refused invalid-rule"),
    ] {
        let text = api_pod(&[("allow-tags", r"regexp:^(?P<v>\d+\.\d+)"), ("extract", template)], &["1.0.0"]);
        assert_eq!(outcomes(&plan(&text, &registry())), [want], "{template}");
    }
}

#[test]
fn a_pasted_password_is_not_repeated() {
    let plan = plan(&api_pod(&[("pull-secret", "robot:hunter2")], &["1.0.0"]), &registry());
    assert_eq!(outcomes(&plan), ["refused invalid-rule"]);
    assert!(!serde_json::to_string(&plan).unwrap().contains("hunter2"));
}

#[test]
fn a_bad_constraint_is_refused_even_while_the_registry_is_down() {
    let plan = plan(&api_pod(&[("constraint", "latest")], &["1.0.0"]), &Registry::default());
    assert_eq!(outcomes(&plan), ["refused invalid-rule"]);
}
