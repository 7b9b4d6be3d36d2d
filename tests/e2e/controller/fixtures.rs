//! What the controller is given to work on: objects, a repository and a registry.

use std::sync::LazyLock;

use serde_json::{Value, json};
use tagwright_tests::charts::HelmRepository;
use tagwright_tests::git::{self, Forge, Repository};
use tagwright_tests::registry::{Access, Artifact, Scripted};

/// A registry that has `api` at each of `tags`.
pub(super) fn registry(tags: &[&str]) -> (Scripted, String) {
    let registry = Scripted::start(Access::Open);
    tags.iter().enumerate().for_each(|(n, tag)| _ = registry.push("api", tag, &Artifact::nth(n)));
    let image = registry.name("api");
    (registry, image)
}

/// An Application of a chart, with `image` at 1.0.0 in its parameters. `settings` are by annotation key.
pub(super) fn application(name: &str, image: &str, settings: &[(&str, &str)]) -> Value {
    let list = format!("api={image}");
    let all = [("image-list", list.as_str())].into_iter().chain(settings.iter().copied());
    json!({
        "apiVersion": "argoproj.io/v1alpha1", "kind": "Application",
        "metadata": {"name": name, "annotations": all.map(|(key, value)| (format!("tagwright.dev/{key}"), value)).collect::<Value>()},
        "spec": {"project": "default", "destination": {"name": "in-cluster", "namespace": "shop"}, "source": source(image, "1.0.0")},
    })
}

/// Of a chart repository that lacks the chart, so that nothing is rendered.
pub(super) fn source(image: &str, tag: &str) -> Value {
    static EMPTY: LazyLock<HelmRepository> = LazyLock::new(|| HelmRepository::start(None));
    let parameters =
        json!([{"name": "image.repository", "value": image}, {"name": "image.tag", "value": tag}]);
    json!({"repoURL": EMPTY.url(), "chart": "api", "targetRevision": "1.0.0", "helm": {"parameters": parameters}})
}

pub(super) fn tag(application: &Value) -> &str {
    application["spec"]["source"]["helm"]["parameters"][1]["value"].as_str().unwrap()
}

/// An ApplicationSet whose list has an element for each of `names`, with the tag 1.0.0.
pub(super) fn application_set(image: &str, names: &[&str], settings: &[(&str, &str)]) -> Value {
    let Value::Object(mut template) = application("{{.name}}", image, settings) else { unreachable!() };
    template.retain(|key, _| key == "metadata" || key == "spec");
    template["metadata"]["labels"] = json!({"env": "{{.name}}"});
    template["spec"]["source"] = source(image, "{{.tag}}");
    let elements: Value = names.iter().map(|name| json!({"name": name, "tag": "1.0.0"})).collect();
    json!({
        "apiVersion": "argoproj.io/v1alpha1", "kind": "ApplicationSet", "metadata": {"name": "set"},
        "spec": {"goTemplate": true, "generators": [{"list": {"elements": elements}}], "template": template},
    })
}

/// A repository with a chart for each name, behind a password.
pub(super) struct Charts {
    pub(super) repository: Repository,
    pub(super) forge: Forge,
    image: String,
}

impl Charts {
    pub(super) fn new(names: &[impl AsRef<str>], image: &str) -> Self {
        let repository = Repository::with_charts(names);
        let charts = Self { forge: Forge::start(&repository), repository, image: image.to_owned() };
        charts.set(names, "1.0.0");
        charts
    }

    /// Commits a tag by hand.
    pub(super) fn set(&self, names: &[impl AsRef<str>], tag: &str) {
        let values = format!("image:\n  repository: {}\n  tag: {tag} # kept\n", self.image);
        self.repository.visit("main");
        names.iter().for_each(|name| {
            _ = self.repository.write(&format!("apps/{}/values.yaml", name.as_ref()), &values)
        });
        self.repository.publish("main");
    }

    /// It writes to its values file, with the login in the Secret `git` unless `settings` say otherwise.
    pub(super) fn application(&self, name: &str, settings: &[(&str, &str)]) -> Value {
        let defaults = [("write-back-method", "git:secret:git"), ("write-back-target", "helmvalues")];
        let mut application = application(name, &self.image, &[&defaults, settings].concat());
        application["spec"]["source"] =
            json!({"repoURL": self.forge.url(), "path": format!("apps/{name}"), "targetRevision": "main"});
        application
    }

    pub(super) fn login(&self) -> Value {
        secret("git", &json!({"url": self.forge.url(), "username": "bot", "password": git::PASSWORD}))
    }
}

pub(super) fn secret(name: &str, fields: &Value) -> Value {
    json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": fields})
}
