//! Charts that the controller pulls and renders.

use serde_json::{Value, json};
use tagwright_tests::charts::{HelmRepository, chart};
use tagwright_tests::cluster::{any_object, definition};
use tagwright_tests::daemon::eventually;
use tagwright_tests::stdout;

use super::fixtures::{Charts, application, registry, secret};
use super::world::{ACCOUNT, APPLICATION, World};
use crate::charts::{files, set_by};
use crate::registry::server::LOGIN;

/// It renders only for a cluster that has the CRD of `deploy/`.
const NEEDS_THE_CLUSTER: (&str, &str) = (
    "templates/check.yaml",
    r#"{{ if not (.Capabilities.APIVersions.Has "tagwright.dev/v1/ImageRule") }}{{ fail "another cluster" }}{{ end }}"#,
);

fn repository(image: &str) -> HelmRepository {
    let (repository, [values, pod]) = (HelmRepository::start(Some(LOGIN)), files(image));
    let files = [(values.0, values.1.as_str()), (pod.0, &pod.1), NEEDS_THE_CLUSTER];
    repository.publish("api", "1.0.0", &chart("api", "1.0.0", &files));
    repository
}

#[test]
fn argo_cds_login_pulls_a_chart_for_its_own_namespace_alone() {
    let (world, (_registry, image)) = (World::alone("argocd", &[APPLICATION]), registry(&["1.0.0", "1.1.0"]));
    let (stranger, repository) = (world.beside("stranger"), repository(&image));
    let mut login = secret(
        "charts",
        &json!({"type": "helm", "url": repository.url(), "username": "me", "password": "hunter2"}),
    );
    login["metadata"]["labels"] = json!({"argocd.argoproj.io/secret-type": "repository"});
    let mut pulled = application("pulled", &image, &[]);
    pulled["spec"]["source"] = json!({"repoURL": repository.url(), "chart": "api", "targetRevision": "1.x"});
    world.apply([login, pulled.clone()]);
    stranger.apply([pulled]);
    let mut controller = world.controller("--namespace=stranger");
    controller.settle();

    assert_eq!(world.events(), ["pulled ImagesUpdated 1.1.0"]);
    assert_eq!(set_by(&world.get("application/pulled")["spec"]["source"]["helm"]), ["server.tag=1.1.0"]);
    assert_eq!(stranger.events(), ["pulled UpdateRefused image-not-found"]);
    assert_eq!(repository.server.count(".tgz"), 1);
    assert!(!controller.daemon.log().contains("hunter2"));
}

#[test]
fn a_chart_in_git_is_rendered() {
    let (world, (_registry, image)) = (World::new("rendered"), registry(&["1.0.0", "1.1.0"]));
    let charts = Charts::new(&["app"], &image);
    files(&image)
        .iter()
        .for_each(|(path, text)| _ = charts.repository.write(&format!("apps/app/{path}"), text));
    charts.repository.publish("main");
    world.apply([charts.application("app", &[]), charts.login()]);
    world.controller("").settle();

    assert_eq!(world.events(), ["app ImagesUpdated 1.1.0"]);
    let values = charts.repository.git(&["show", "main:apps/app/values.yaml"]);
    assert_eq!(values, "server:\n  tag: 1.1.0\nimage: {tag: 1.0.0}");
}

#[test]
fn a_release_is_rendered_with_its_source_its_values_and_its_login() {
    let (world, (_registry, image)) = (World::new("releases"), registry(&["1.0.0", "1.0.5", "1.1.0"]));
    let (sources, repository) = (world.beside("sources"), repository(&image));
    install_flux(&world);
    for world in [&world, &sources] {
        let bind = "create rolebinding flux --clusterrole=tagwright-flux --user";
        stdout(world.kubectl().args(bind.split(' ')).arg(ACCOUNT)).unwrap();
    }
    sources.apply([
        secret("login", &json!({"username": "me", "password": "hunter2"})),
        json!({
            "apiVersion": "source.toolkit.fluxcd.io/v1", "kind": "HelmRepository", "metadata": {"name": "shop"},
            "spec": {"url": repository.url(), "secretRef": {"name": "login"}},
        }),
    ]);
    let source = json!({"kind": "HelmRepository", "name": "shop", "namespace": "sources"});
    world.apply([
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "values"}, "data": {"values.yaml": "server: {tag: 1.0.5}"}}),
        json!({
            "apiVersion": "helm.toolkit.fluxcd.io/v2", "kind": "HelmRelease",
            "metadata": {"name": "api", "annotations": {"tagwright.dev/image-list": format!("api={image}")}},
            "spec": {"chart": {"spec": {"chart": "api", "sourceRef": source}}, "valuesFrom": [{"kind": "ConfigMap", "name": "values"}]},
        }),
    ]);
    let grant = json!({"name": "shop", "namespaces": ["releases", "sources"], "repositories": [repository.url()], "credentials": ["secret:sources/login"]});
    world.file("grants.yaml", &json!({"grants": [grant]}).to_string());
    let mut controller =
        world.controller("--kind=helm.toolkit.fluxcd.io/v2/HelmRelease --grants=grants.yaml");
    controller.settle();

    assert_eq!(world.events(), ["api ImagesUpdated 1.1.0"]);
    assert_eq!(world.get("helmrelease/api")["spec"]["values"], json!({"server": {"tag": "1.1.0"}}));
    assert_eq!(controller.logged("updated from")[0]["from"], "1.0.5");
}

fn install_flux(world: &World) {
    let crd = |group, version: &str, kind, plural: &str| -> Value {
        let mut crd = definition([group, kind], &any_object(&json!({})));
        crd["metadata"]["name"] = format!("{plural}.{group}").into();
        crd["spec"]["names"]["plural"] = plural.into();
        crd["spec"]["versions"][0]["name"] = version.into();
        crd
    };
    for crd in [
        crd("helm.toolkit.fluxcd.io", "v2", "HelmRelease", "helmreleases"),
        crd("source.toolkit.fluxcd.io", "v1", "HelmRepository", "helmrepositories"),
    ] {
        world.cluster.read().unwrap().apply(&crd.to_string()).unwrap();
    }
    let served = || stdout(world.kubectl().args(["get", "helmreleases,helmrepositories"])).ok();
    eventually("Flux's kinds to be served", || Ok(served())).unwrap();
}

#[test]
fn a_tag_that_is_written_and_not_deployed_is_told_once() {
    let (world, (_registry, image)) = (World::new("undeployed"), registry(&["1.0.0", "1.1.0"]));
    let synced = |name, running: &str| {
        let mut application = application(name, &image, &[]);
        application["spec"]["source"] = super::fixtures::source(&image, "1.1.0");
        application["status"] =
            json!({"sync": {"status": "Synced"}, "summary": {"images": [format!("{image}:{running}")]}});
        application
    };
    world.apply([synced("behind", "1.0.0"), synced("deployed", "1.1.0")]);
    let mut controller = world.controller("");
    controller.settle();
    assert_eq!(world.events(), ["behind Warning not-deployed"]);
    assert_eq!(controller.logged("cycle")[0]["current"], "2");
    assert_eq!(controller.logged("not-deployed").len(), 1);
}

#[test]
fn a_chart_list_moves_a_version_unless_it_breaks() {
    let (world, repository) = (World::alone("argocd", &[APPLICATION]), HelmRepository::start(None));
    let major = fastrand::u32(2..1000);
    let version = |minor: u32| format!("{major}.{minor}.0");
    for minor in [0, 1] {
        let template =
            if minor == 0 { "" } else { r#"{{ if .Values.old }}{{ fail "old is gone" }}{{ end }}"# };
        let map = format!("{template}\napiVersion: v1\nkind: ConfigMap\nmetadata: {{name: queue}}\n");
        repository.publish(
            "queue",
            &version(minor),
            &chart("queue", &version(minor), &[("templates/map.yaml", &map)]),
        );
    }
    let of = |name: &str, is_old: bool| {
        let mut application = application(name, "", &[]);
        application["metadata"]["annotations"] = json!({"tagwright.dev/chart-list": "queue"});
        let helm = json!({"valuesObject": {"old": is_old}});
        application["spec"]["source"] = json!({"repoURL": repository.url(), "chart": "queue", "targetRevision": version(0), "helm": helm});
        application
    };
    world.apply([of("fit", false), of("unfit", true)]);
    world.controller("").settle();

    assert_eq!(
        world.events(),
        [format!("fit ImagesUpdated {}", version(1)), "unfit UpdateRefused render-broken".to_owned()]
    );
    let revision =
        |name: &str| world.get(&format!("application/{name}"))["spec"]["source"]["targetRevision"].clone();
    assert_eq!([revision("fit"), revision("unfit")], [version(1), version(0)]);
}
