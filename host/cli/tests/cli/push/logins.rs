//! Logins over HTTP, and what tenants may reach.

use std::fs;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_json::json;
use tagwright_tests::git::{Forge, PASSWORD, Repository};
use tagwright_tests::registry::{Delivery, Reply};
use walkdir::WalkDir;

use super::{PUSH, World, statuses};
use crate::support::Run;

const GRANTS: &str = "grants: [{name: team, namespaces: [argocd], repositories: ['**']}]";

impl World {
    fn store_own_login(&self) {
        self.scratch.write("login", format!("username=me\npassword={PASSWORD}\n"));
        self.scratch.write(
            "gitconfig",
            format!("[credential]\nhelper = \"!cat '{}' #\"\n", self.scratch.path("login").display()),
        );
    }
}

#[test]
fn the_users_own_login_pushes_and_opens_requests() {
    let world = World::new(&[("shop", &[("pull-request", "github")])]);
    let forge = world.host();
    assert_eq!(statuses(&world.push("", 1)), ["failed repository-error"]);
    world.store_own_login();
    assert_eq!(statuses(&world.push("", 0)), ["updated"]);
    assert_eq!(forge.requests(|all| all.len()), 1);
}

#[test]
fn a_password_is_in_no_argument_output_or_cache() {
    let world = World::new(&[("a", &[]), ("b", &[("write-back-method", "git:secret:env")])]);
    let forge = world.host();
    let with_login = forge.url().replace("://", "://me:pa55-w0rd%24%27x@");
    world.scratch.write("apps.yaml", world.scratch.read("apps.yaml").replacen(&forge.url(), &with_login, 1));
    world.scratch.write("secrets.yaml", forge.secret(PASSWORD).replace("repository}", "other}"));
    let mut command = world.command(&format!("{PUSH} --git-secrets secrets.yaml"));
    let run = Run::of(command.env("GIT_TRACE", world.scratch.path("trace"))).exits(0);

    // Each login pushes its own change.
    assert_eq!(
        (statuses(&run.json().unwrap()), world.repository.commits("main")),
        (vec!["updated".into(); 2], 3)
    );
    let cache = command.get_envs().find(|(name, _)| *name == "TAGWRIGHT_CACHE").unwrap().1.unwrap();
    // Other tests are at work in the same cache.
    let cached = WalkDir::new(Path::new(cache).join("git")).max_depth(3).into_iter().flatten();
    let cached: String = cached.filter_map(|file| fs::read_to_string(file.path()).ok()).collect();
    for text in [world.scratch.read("trace"), cached, run.stdout + &run.stderr] {
        assert!(text.contains(forge.url().trim_end_matches(".git")) && !text.contains("pa55"));
    }
}

#[test]
fn a_wrong_password_fails_without_the_users_own() {
    let world = World::new(&[("shop", &[])]);
    let forge = world.host();
    world.scratch.write("secrets.yaml", forge.secret("wrong-one"));
    world.store_own_login();
    let plan = world.push("--git-secrets secrets.yaml", 1);
    assert_eq!(statuses(&plan), ["failed repository-error"]);
    assert!(
        plan.to_string().contains("Authentication failed") && !plan.to_string().contains("wrong-one"),
        "{plan}"
    );
}

#[test]
fn a_server_that_never_answers_is_given_up() {
    let world = World::new(&[("shop", &[])]);
    let forge = world.host();
    forge.fail_once("GET", Reply::new(200).delivered(Delivery::Silent));
    let plan = world.push("--git-secrets secrets.yaml --git-timeout 1", 1);
    assert!(plan["updates"][0]["reason"].as_str().unwrap().contains("did not finish in 1s"), "{plan}");
}

#[test]
fn a_tenant_has_no_local_repository_and_not_the_users_login() {
    let world = World::new(&[("shop", &[])]);
    world.scratch.write("grants.yaml", GRANTS);
    assert_eq!(statuses(&world.push("--grants grants.yaml", 1)), ["refused invalid-repository"]);

    let _forge = world.host();
    world.store_own_login();
    assert_eq!(statuses(&world.push("--grants grants.yaml", 1)), ["failed repository-error"]);
    assert_eq!(statuses(&world.push("--grants grants.yaml --git-secrets secrets.yaml", 0)), ["updated"]);
}

#[test]
fn a_tenant_cannot_even_read_with_anothers_secret() {
    let world = World::new(&[("shop", &[("write-back-method", "git:secret:other/env")])]);
    let forge = world.host();
    let secret = forge.secret(PASSWORD).replace("name: env", "name: env\n  namespace: other");
    world.scratch.write("grants.yaml", GRANTS).write("secrets.yaml", secret);
    let plan = world.push("--grants grants.yaml --git-secrets secrets.yaml", 1);
    assert_eq!(statuses(&plan), ["refused credential-denied"]);
    assert!(forge.seen("").iter().all(|request| request.authorization().is_none()));
}

#[test]
fn a_tenant_gets_no_login_from_any_configuration_of_git() {
    let world = World::new(&[("shop", &[])]);
    let (forge, file) = (world.host(), world.scratch.path("own"));
    let (url, file) = (forge.url(), file.to_str().unwrap());
    let login = format!("Authorization: Basic {}", BASE64_STANDARD.encode(format!("me:{PASSWORD}")));
    let key = format!("http.{url}.extraHeader");
    world
        .scratch
        .write("grants.yaml", GRANTS)
        .write("own", format!("[http {url:?}]\nextraHeader = {login}\n"));
    for variables in [
        &[("GIT_CONFIG_GLOBAL", file)][..],
        &[("GIT_CONFIG_SYSTEM", file), ("GIT_CONFIG_NOSYSTEM", "0")],
        &[("GIT_CONFIG_COUNT", "1"), ("GIT_CONFIG_KEY_0", &key), ("GIT_CONFIG_VALUE_0", &login)],
    ] {
        for (flags, status) in [("", 0), ("--grants grants.yaml", 1)] {
            let mut command = world.command(&format!("plan --fetch apps.yaml --tags tags.yaml {flags}"));
            Run::of(command.envs(variables.iter().copied())).exits(status);
        }
    }
}

#[test]
fn a_named_secret_is_not_sent_to_a_source_that_has_its_own() {
    let settings = [
        ("write-back-method", "git:secret:write"),
        ("write-back-target", "helmvalues:$env/apps/shop/values.yaml"),
    ];
    let (world, charts) = (World::new(&[("shop", &settings)]), World::new(&[("shop", &[])]));
    let (forge, other) = (world.host(), charts.host());
    let manifest = world.scratch.read("apps.yaml");
    let sources = format!(
        "  sources:\n  - {{repoURL: {:?}, path: apps/shop, helm: {{valueFiles: [$env/apps/shop/values.yaml]}}}}\n  \
         - {{repoURL: {:?}, ref: env}}\n",
        other.url(),
        forge.url()
    );
    world.scratch.write("apps.yaml", manifest.split("  source:").next().unwrap().to_owned() + &sources);
    let named = format!("kind: Secret\nmetadata: {{name: write}}\nstringData: {{password: {PASSWORD:?}}}\n");
    world.scratch.write("secrets.yaml", format!("{named}---\n{}", other.secret(PASSWORD)));

    assert_eq!(statuses(&world.push("--git-secrets secrets.yaml", 0)), ["updated"]);
    assert_eq!(world.repository.tag("main", "shop"), "1.2.0");
    let mut logins: Vec<_> =
        other.seen("").iter().filter_map(|it| Some(it.authorization()?.to_owned())).collect();
    logins.dedup();
    assert_eq!(logins, [format!("Basic {}", BASE64_STANDARD.encode(format!("bot:{PASSWORD}")))]);
}

#[test]
fn the_named_secret_pushes_though_another_reads() {
    let world = World::new(&[("shop", &[("write-back-method", "git:secret:write")])]);
    let forge = world.host();
    let named = format!("kind: Secret\nmetadata: {{name: write}}\nstringData: {{password: {PASSWORD:?}}}\n");
    world.scratch.write("secrets.yaml", format!("{named}---\n{}", forge.secret(PASSWORD)));
    assert_eq!(statuses(&world.push("--git-secrets secrets.yaml", 0)), ["updated"]);
    let login = format!("Basic {}", BASE64_STANDARD.encode(format!("x-access-token:{PASSWORD}")));
    assert_eq!(forge.seen("git-receive-pack").last().unwrap().authorization(), Some(&*login));
}

#[test]
fn a_bearer_token_is_a_login() {
    let world = World::new(&[("shop", &[])]);
    let forge = world.host();
    world
        .scratch
        .write("secrets.yaml", forge.secret(PASSWORD).replace("username: bot, password", "bearerToken"));
    assert_eq!(statuses(&world.push("--git-secrets secrets.yaml", 0)), ["updated"]);
    assert_eq!(world.repository.tag("main", "shop"), "1.2.0");
}

#[test]
fn a_secret_is_chosen_by_the_applications_project() {
    for (project, want) in [("shop", "updated"), ("pay", "failed repository-error")] {
        let world = World::new(&[("shop", &[])]);
        let forge = world.host();
        world.replace("spec:", &format!("spec:\n  project: {project}"));
        world
            .scratch
            .write("secrets.yaml", forge.secret(PASSWORD).replace("username", "project: shop, username"));
        assert_eq!(statuses(&world.push("--git-secrets secrets.yaml", i32::from(project == "pay"))), [want]);
    }
}

#[test]
fn a_secret_without_a_url_is_not_sent_to_the_charts_server() {
    let settings = [
        ("write-back-method", "git:secret:env"),
        ("write-back-target", "helmvalues:$env/apps/shop/values.yaml"),
    ];
    let (world, theirs) = (World::new(&[("shop", &settings)]), Repository::with_charts(&["shop"]));
    let (forge, vendor) = (world.host(), Forge::start(&theirs));
    let chart = json!({"repoURL": vendor.url(), "path": "apps/shop", "helm": {"valueFiles": ["$env/apps/shop/values.yaml"]}});
    world.replace(
        "spec:",
        &format!("spec:\n  sources: {}", json!([chart, {"repoURL": forge.url(), "ref": "env"}])),
    );
    let secret = json!({"kind": "Secret", "metadata": {"name": "env"}, "stringData": {"password": PASSWORD}});
    world.scratch.write("secrets.yaml", secret.to_string());
    assert_eq!(statuses(&world.push("--git-secrets secrets.yaml", 0)), ["updated"]);
    let seen = vendor.seen("");
    assert!(!seen.is_empty() && seen.iter().all(|request| request.authorization().is_none()), "{seen:?}");
}

#[test]
fn while_git_is_down_only_a_value_in_the_application_is_written() {
    let settings =
        [("write-back-method", "argocd"), ("write-back-target", ""), ("helm.image-tag", "image.tag")];
    let world = World::new(&[("shop", &settings)]);
    let forge = world.host();
    forge.fail_once("info/refs", Reply::new(503));
    assert_eq!(statuses(&world.push("", 1)), ["failed repository-error"]);
    world.replace("    path:", "    helm: {parameters: [{name: image.tag, value: 1.0.0}]}\n    path:");
    forge.fail_once("info/refs", Reply::new(503));
    assert_eq!(statuses(&world.push("", 0)), ["updated"]);
}
