use std::fs;

use serde_json::json;
use tagwright_charts::{Charts, Fields, Secrets};
use tagwright_facts::render::{Package, Requester};
use tagwright_registry::Client;
use tagwright_tests::registry::{ALWAYS, Access, Reply, encoded};

use crate::registries::registry;
use crate::repositories::repository;
use crate::{LOGIN, api, assert_unavailable, builder, outcome, pull, tenant};

fn with_password(more: &[(&str, &str)]) -> Fields {
    let fields = [("username", "me"), ("password", "hunter2\n")].into_iter().chain(more.iter().copied());
    fields.map(|(key, value)| (key.to_owned(), value.to_owned())).collect()
}

fn docker_config(host: &str) -> String {
    json!({"auths": {host: {"auth": encoded(LOGIN)}}}).to_string()
}

fn pull_as(charts: &Charts, requester: &Requester, repository: &str, secret: Option<&str>) -> String {
    let mut package = Package::new(repository, "api", "1.0.0");
    package.secret = secret.map(str::to_owned);
    outcome(charts.pull(&package, requester))
}

#[test]
fn the_users_logins_serve_a_tenant_only_where_its_grant_names_the_repository() {
    let (repository, of_helm, of_docker) =
        (repository(Some(LOGIN)), registry(Access::Token(LOGIN)), registry(Access::Basic(LOGIN)));
    let home = tempfile::tempdir().unwrap();
    let entry = json!({"name": "shop", "url": repository.url(), "username": "me", "password": "hunter2"});
    fs::create_dir(home.path().join("registry")).unwrap();
    fs::write(home.path().join("repositories.yaml"), json!({"repositories": [entry]}).to_string()).unwrap();
    fs::write(home.path().join("registry/config.json"), docker_config(&of_helm.host())).unwrap();
    fs::write(home.path().join("docker.json"), docker_config(&of_docker.host())).unwrap();
    let client = Client::builder().docker_config(Some(home.path().join("docker.json")));
    let charts = builder().helm_config(Some(home.path().into())).client(client);
    let charts = charts.cache_dir(home.path().join("cache")).build();

    for url in [
        repository.url(),
        format!("oci://{}", of_helm.name("charts")),
        format!("oci://{}", of_docker.name("charts")),
    ] {
        assert_eq!(pull(&charts, &url, "1.0.0"), "1.0.0");
        assert_eq!(pull_as(&charts, &tenant("shop", Some(&[&url])), &url, None), "1.0.0");
        assert_unavailable(&pull_as(&charts, &tenant("shop", None), &url, None), "log in with `helm re");
    }
    assert_eq!([pull(&charts, "@shop", "1.0.0"), pull(&charts, "alias:shop", "1.0.0")], ["1.0.0"; 2]);
    for stranger in [tenant("other", None), tenant("other", Some(&[]))] {
        assert_unavailable(&pull_as(&charts, &stranger, "@shop", None), "no Helm repository has the name");
    }
}

#[test]
fn a_projects_secret_is_for_neither_another_project_nor_a_tenant() {
    let (repository, registry, mut secrets) =
        (repository(Some(LOGIN)), registry(Access::Token(LOGIN)), Secrets::default());
    let (url, oci) = (repository.url(), format!("oci://{}", registry.name("charts")));
    secrets.add_argocd("repository", with_password(&[("type", "helm"), ("url", &url), ("project", "pay")]));
    secrets.add_argocd(
        "repo-creds",
        with_password(&[("type", "helm"), ("enableOCI", "true"), ("url", &registry.host())]),
    );
    let (charts, shop) = (builder().secrets(secrets).build(), tenant("shop", Some(&[&url, &oci])));
    let of_project = |mut requester: Requester, project: &str| {
        requester.project = Some(project.to_owned());
        pull_as(&charts, &requester, &url, None)
    };
    assert_eq!([of_project(Requester::default(), "pay"), pull_as(&charts, &shop, &oci, None)], ["1.0.0"; 2]);
    assert_unavailable(&of_project(Requester::default(), "shop"), "401");
    assert_unavailable(&of_project(shop, "pay"), "401");
}

#[test]
fn what_one_login_or_grant_pulled_is_not_anothers() {
    let (repository, registry, cache) =
        (repository(Some(LOGIN)), registry(Access::Token(LOGIN)), tempfile::tempdir().unwrap());
    let mut secrets = Secrets::default();
    secrets.add_named("shop", "basic", with_password(&[]));
    secrets.add_named("shop", "wrong", with_password(&[("password", "not-hunter2")]));
    secrets.add_named(
        "shop",
        "docker",
        [(".dockerconfigjson".to_owned(), docker_config(&registry.host()))].into(),
    );
    let charts =
        builder().secrets(secrets).cache_dir(cache.path()).remember_for(std::time::Duration::MAX).build();
    let shop = tenant("shop", None);
    for (url, secret) in
        [(repository.url(), "basic"), (registry.name("charts"), "basic"), (registry.name("charts"), "docker")]
    {
        assert_eq!(pull_as(&charts, &shop, &url, Some(&format!("shop/{secret}"))), "1.0.0");
        assert_unavailable(&pull_as(&charts, &shop, &url, Some("shop/wrong")), "check the login");
        assert_unavailable(&pull_as(&charts, &shop, &url, None), "secretRef");
    }
    assert_eq!(pull_as(&charts, &tenant("other", None), &repository.url(), Some("shop/basic")), "1.0.0");
    assert_eq!(repository.server.count(".tgz"), 2);
}

#[test]
fn a_login_goes_only_to_the_repositorys_own_server() {
    let (own, other) = (repository(Some(LOGIN)), repository(None));
    other.publish("api", "3.0.0", &api("3.0.0"));
    own.publish_at(&format!("{}/api-3.0.0.tgz", other.url()), "api", "3.0.0", &api("3.0.0"));
    let target = format!("{}/api-1.0.0.tgz", other.url());
    own.server.on("api-1.0.0.tgz", ALWAYS, move |_| Reply::new(307).header("location", &target));
    let (charts, url) = (builder().build(), own.url().replace("://", &format!("://{LOGIN}@")));
    for version in ["1.0.0", "1.2.0", "3.0.0"] {
        assert_eq!(pull(&charts, &url, version), version);
    }
    let logins: Vec<_> = other.server.requests("").iter().map(|it| it.authorization().is_some()).collect();
    assert_eq!(logins, [false, false]);
    assert_unavailable(&pull(&charts, &url, "9.0.0"), "no version");
}
