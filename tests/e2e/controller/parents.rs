//! Live Applications that a parent's chart makes.

use serde_json::json;

use super::fixtures::{Charts, application, registry};
use super::world::{APPLICATION, World};

#[test]
fn a_live_child_is_written_in_its_parents_values() {
    let (world, (_registry, image)) = (World::alone("argocd", &[APPLICATION]), registry(&["1.0.0", "1.1.0"]));
    let charts = Charts::new(&["root"], &image);
    let mut child =
        application("child", &image, &[("write-back-method", "git"), ("write-back-target", "origin")]);
    let template = child.to_string().replace(r#""value":"1.0.0""#, r#""value":"{{ .Values.image.tag }}""#);
    charts.repository.visit("main").write("apps/root/templates/child.yaml", &template).publish("main");

    child["metadata"]["annotations"]["argocd.argoproj.io/tracking-id"] =
        "root:argoproj.io/Application:argocd/child".into();
    let mut root = charts.application("root", &[]);
    root["metadata"]["annotations"] = json!({});
    root["spec"]["destination"] = json!({"name": "in-cluster", "namespace": "argocd"});
    root["status"] = json!({"resources": [{"group": "argoproj.io", "kind": "Application", "name": "child"}]});
    let mut login = charts.login();
    login["metadata"]["labels"] = json!({"argocd.argoproj.io/secret-type": "repository"});
    world.apply([login, root, child]);

    let mut controller = world.controller("");
    controller.settle();
    assert_eq!(world.events(), ["child ImagesUpdated 1.1.0"]);
    assert_eq!([charts.repository.tag("main", "root"), world.tag("child")], ["1.1.0", "1.0.0"]);
}
