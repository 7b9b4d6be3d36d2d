//! Logins and proxies that come from the environment.

use serde_json::json;
use tagwright_tests::registry::{ALWAYS, Access, encoded, pod};

use super::{Stage, outcome_of};

const LOGIN: &str = "me:hunter2";

#[test]
fn a_manifest_reaches_the_environment_only_with_the_flag() {
    let stage = Stage::new(Access::Token(LOGIN));
    stage.deploy("1.1.0", "pull-secret=env:LOGIN");
    assert!(outcome_of(stage.command("plan").env("LOGIN", LOGIN)).starts_with("refused"));
    assert_eq!(stage.registry.count(""), 0);
    let allowed = || stage.command("plan --allow-local-credentials");
    assert_eq!(outcome_of(allowed().env("LOGIN", LOGIN)), "updated 1.5.0");
    assert_eq!(outcome_of(allowed().env("LOGIN", "me:hunter2!")), "failed registry-unauthorized");
}

#[test]
fn the_images_login_beats_the_registrys_which_beats_dockers() {
    let stage = Stage::new(Access::Basic(LOGIN));
    let config = json!({"auths": {stage.registry.host(): {"auth": encoded("me:wrong")}}});
    stage.scratch.write(".docker/config.json", config.to_string());
    stage.configure("credentials: 'env:REGISTRY'");
    let plan = |registry: &str| {
        let mut command = stage.command("plan --registries registries.conf --allow-local-credentials");
        outcome_of(command.env("REGISTRY", registry).env("IMAGE", LOGIN))
    };
    assert_eq!(plan(LOGIN), "updated 1.5.0");
    stage.deploy("1.1.0", "pull-secret=env:IMAGE");
    assert_eq!(plan("me:wrong"), "updated 1.5.0");
}

#[test]
fn a_short_name_is_looked_up_in_the_default_namespace_and_keeps_its_spelling() {
    let stage = Stage::empty(Access::Open);
    stage.registry.push("shop/api", "1.2.0", &tagwright_tests::registry::Artifact::of_day(1));
    stage.scratch.write("pod.yaml", pod("api", "1.1.0", ""));
    // Without a prefix it takes every host, which keeps this test off Docker Hub whatever breaks.
    let entry = json!({"name": "own", "api_url": format!("http://{}", stage.registry.host()), "default": true, "defaultns": "shop"});
    stage.scratch.write("registries.conf", json!({"registries": [entry]}).to_string());
    assert_eq!(stage.outcome("apply --registries registries.conf"), "updated 1.2.0");
    assert_eq!(stage.scratch.read("pod.yaml"), pod("api", "1.2.0", ""));
}

#[cfg(unix)]
#[test]
fn credential_helpers_are_asked_for_the_host() {
    let stage = Stage::new(Access::Token(LOGIN));
    let (host, folder) = (stage.registry.host(), stage.scratch.path(""));
    for (name, body) in [
        (
            "good",
            format!(
                r#"read host; [ "$1 $host" = "get {host}" ] && echo '{{"Username":"me","Secret":"hunter2"}}'"#
            ),
        ),
        ("empty", "echo credentials not found in native keychain; exit 1".to_owned()),
        ("broken", "echo hunter2; exit 1".to_owned()),
    ] {
        tagwright_tests::registry::script(&folder, &format!("docker-credential-{name}"), &body);
    }
    for (config, want) in [
        (json!({"credsStore": "good", "auths": {&host: {}}}), "updated 1.5.0"),
        (json!({"credsStore": "broken", "credHelpers": {&host: "good"}}), "updated 1.5.0"),
        (json!({"credsStore": "empty", "auths": {&host: {"auth": encoded(LOGIN)}}}), "updated 1.5.0"),
        (json!({"credHelpers": {"registry.example": "good"}}), "failed registry-unauthorized"),
        (json!({"credsStore": "empty"}), "failed registry-unauthorized"),
        (json!({"credsStore": "broken"}), "failed login-unavailable"),
        (json!({"credsStore": "absent"}), "failed login-unavailable"),
    ] {
        stage.scratch.write(".docker/config.json", config.to_string());
        assert_eq!(outcome_of(stage.command("plan").env("PATH", &folder)), want, "{config}");
    }
}

#[test]
fn a_proxy_is_used_but_not_for_loopback() {
    // The scripted registry takes a whole URL as its target, so it can play the proxy.
    let (proxy, direct) = (Stage::new(Access::Token(LOGIN)), Stage::new(Access::Open));
    let plan = |stage: &Stage, flags: &str| {
        let mut command = stage.command(&format!("plan {flags}"));
        for name in ["HTTP_PROXY", "http_proxy", "HTTPS_PROXY", "https_proxy"] {
            command.env(name, format!("http://{}", proxy.registry.host()));
        }
        outcome_of(command.env("LOGIN", LOGIN).env_remove("NO_PROXY").env_remove("no_proxy"))
    };
    assert_eq!((plan(&direct, "").as_str(), proxy.registry.count("")), ("updated 1.5.0", 0));

    let conf = "registries: [{name: far, api_url: 'http://registry.example', credentials: 'env:LOGIN'}]";
    proxy.scratch.write("registries.conf", conf).write("pod.yaml", pod("registry.example/api", "1.1.0", ""));
    assert_eq!(plan(&proxy, "--registries registries.conf"), "updated 1.5.0");
    assert_eq!(proxy.registry.count("GET http://registry.example/v2/api/tags/list"), 3);

    // Over plain HTTP, anybody on the way could have named another host's token service.
    proxy.registry.reset();
    proxy.registry.on("/v2/", ALWAYS, |reply| {
        reply.header("www-authenticate", "Bearer realm=\"http://auth.example/token\"")
    });
    assert_eq!(plan(&proxy, "--registries registries.conf"), "failed registry-unsafe");
    assert_eq!(proxy.registry.count("auth.example"), 0);
}

#[cfg(unix)]
#[test]
fn a_clouds_helper_serves_its_own_hosts_and_only_the_operator() {
    // The scripted registry plays the proxy, so no name is ever looked up.
    let proxy = Stage::new(Access::Basic(LOGIN));
    let folder = proxy.scratch.path("");
    proxy.scratch.write("grants.yaml", "grants: [{name: shop, namespaces: [shop]}]");
    let plan = |host: &str, flags: &str| {
        let conf = format!("registries: [{{name: cloud, api_url: 'http://{host}'}}]");
        proxy.scratch.write("registries.conf", conf).write(
            "pod.yaml",
            pod(&format!("{host}/api"), "1.1.0", "").replace("metadata:", "metadata:\n  namespace: shop"),
        );
        let mut command = proxy.command(&format!("plan --registries registries.conf {flags}"));
        for name in ["HTTP_PROXY", "http_proxy", "HTTPS_PROXY", "https_proxy"] {
            command.env(name, format!("http://{}", proxy.registry.host()));
        }
        outcome_of(command.env("PATH", &folder).env_remove("NO_PROXY").env_remove("no_proxy"))
    };
    for (host, helper) in [
        ("123456789012.dkr.ecr.eu-west-1.amazonaws.com", "ecr-login"),
        ("europe-docker.pkg.dev", "gcr"),
        ("shop.azurecr.io", "acr-env"),
    ] {
        assert_eq!(plan(host, ""), "failed registry-unauthorized", "{host}");
        let body = r#"echo '{"Username":"me","Secret":"hunter2"}'"#;
        tagwright_tests::registry::script(&folder, &format!("docker-credential-{helper}"), body);
        assert_eq!(plan(host, ""), "updated 1.5.0", "{host}");
        assert_eq!(plan(host, "--grants grants.yaml"), "failed registry-unauthorized", "{host}");
    }
    assert_eq!(plan("registry.example", ""), "failed registry-unauthorized");
    proxy.scratch.write(
        ".docker/config.json",
        json!({"auths": {"shop.azurecr.io": {"auth": encoded("me:wrong")}}}).to_string(),
    );
    assert_eq!(plan("shop.azurecr.io", ""), "failed registry-unauthorized");
}
