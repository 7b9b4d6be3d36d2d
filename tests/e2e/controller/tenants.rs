//! What a namespace can and cannot reach through the controller.

use serde_json::json;
use tagwright_tests::registry::{Artifact, encoded, script};

use super::fixtures::{Charts, application, secret};
use super::world::World;
use crate::registry::server::{Guard, LOGIN, Server};

#[test]
fn a_tenant_reaches_its_own_secrets_and_nothing_of_another_namespace() {
    let (own, other, registry) =
        (World::new("granted"), World::new("intruder"), Server::start(Guard::Password));
    let image = registry.name("api");
    registry.push("api", "1.1.0", &Artifact::of_day(1));
    let program = format!("ext:{}", script(own.folder.path(), "login", &format!("echo {LOGIN}")).display());
    let with = |name, source: &str| application(name, &image, &[("pull-secret", source)]);
    let config = json!({"auths": {&registry.host: {"auth": encoded(LOGIN)}}}).to_string();
    let charts = Charts::new(&["pushes"], &image);
    let mut victim = application("victim", &image, &[]);
    victim["metadata"]["annotations"] = json!({});
    own.apply([
        secret("login", &json!({"pair": LOGIN, ".dockerconfigjson": config})),
        charts.login(),
        with("by-secret", "secret:login#pair"),
        with("by-pullsecret", "pullsecret:granted/login"),
        with("by-env", "env:LOGIN"),
        with("by-ext", &program),
        with("missing", "secret:absent#pair"),
        victim,
    ]);
    let rule = json!({"targets": [{"name": "victim"}], "images": [{"image": image, "pullSecret": "secret:mine#pair"}]});
    other.apply([
        secret("mine", &json!({"pair": LOGIN})),
        with("anonymous", ""),
        with("by-secret", "secret:granted/login#pair"),
        with("by-pullsecret", "pullsecret:granted/login"),
        with("by-env", "env:LOGIN"),
        with("by-ext", &program),
        charts.application("pushes", &[("write-back-method", "git:secret:granted/git"), ("pull-secret", "secret:mine#pair")]),
        json!({"apiVersion": "tagwright.dev/v1", "kind": "ImageRule", "metadata": {"name": "reaches"}, "spec": rule}),
    ]);
    let grant = json!({"name": "granted", "namespaces": ["granted"], "credentials": ["env:LOGIN", program]});
    own.file("grants.yaml", &json!({"grants": [grant]}).to_string());
    let mut controller = own.spawn(
        own.command("--namespace=intruder --grants=grants.yaml --allow-local-credentials")
            .env("LOGIN", LOGIN),
    );
    controller.settle();

    let forms = ["by-env", "by-ext", "by-pullsecret", "by-secret"];
    let mut events = forms.map(|name| format!("{name} ImagesUpdated 1.1.0")).to_vec();
    events.push("missing UpdateRefused secret-unavailable".to_owned());
    assert_eq!(own.events(), events);

    let mut events = vec!["anonymous UpdateFailed registry-unauthorized".to_owned()];
    events.extend(
        forms.iter().chain(&["pushes"]).map(|name| format!("{name} UpdateRefused credential-denied")),
    );
    events.push("reaches Warning rule-unused".to_owned());
    assert_eq!(other.events(), events);
    assert_eq!([own.tag("victim"), charts.repository.tag("main", "pushes")], ["1.0.0"; 2]);
    assert!(!controller.daemon.log().contains("hunter2"));
}
