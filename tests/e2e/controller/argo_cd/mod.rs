//! The controller beside a real Argo CD, Gitea and registry. Each test has its own, in a network of its own.

mod getting_started;
mod layouts;
mod requests;
mod resets;
mod rolling;

use serde_json::{Value, json};
use tagwright_tests::argo_cd::{self, ArgoCd, IN_CLUSTER, NAMESPACE};
use tagwright_tests::daemon::eventually;
use tagwright_tests::gitea::{self, Gitea};
use tagwright_tests::network;
use tagwright_tests::registry::Artifact;

use super::fixtures::secret;
use super::world::{Controller, World};
use crate::registry::server::{Guard, Server};

const TO_GIT: [(&str, &str); 2] = [("write-back-method", "git"), ("write-back-target", "origin")];

struct Stack {
    argo: ArgoCd,
    gitea: Gitea,
    registry: Server,
    world: World,
}

impl Stack {
    /// `set_flags` go to the controller of ApplicationSets. The registry has `api` at 1.0.0.
    fn run(set_flags: &[&str], test: impl FnOnce(&Self)) {
        let work = || {
            let (world, gitea) = (World::alone(NAMESPACE, &[]), Gitea::start()?);
            let argo = ArgoCd::start(&world.cluster.read().unwrap(), set_flags)?;
            let mut login =
                secret("env", &json!({"url": gitea::URL, "username": "ops", "password": gitea.token}));
            login["metadata"]["labels"] = json!({"argocd.argoproj.io/secret-type": "repository"});
            world.apply([login]);
            let stack = Self { argo, gitea, registry: Server::start(Guard::Nothing), world };
            stack.push("1.0.0");
            test(&stack);
            Ok(())
        };
        network::test_alone(work).unwrap_or_else(|error| panic!("{error:#}"));
    }

    fn push(&self, tag: &str) {
        self.registry.push("api", tag, &Artifact::of_day(1));
    }

    fn controller(&self) -> Controller {
        self.world.controller("--interval=2s")
    }

    /// Its Deployment and its image are called `name`.
    fn chart(&self, folder: &str, name: &str) -> Vec<(String, String)> {
        argo_cd::chart(folder, name, &self.registry.name(name))
    }

    /// It keeps `api` current, and syncs itself into the namespace of its name.
    fn application(&self, name: &str, source: Value, settings: &[(&str, &str)]) -> Value {
        let mut application = super::fixtures::application(name, &self.registry.name("api"), settings);
        application["spec"] = json!({
            "project": "default",
            "destination": {"server": IN_CLUSTER, "namespace": name},
            if source.is_array() { "sources" } else { "source" }: source,
            "syncPolicy": {"automated": {"selfHeal": true}, "syncOptions": ["CreateNamespace=true"]},
        });
        application
    }

    /// Its template is an [`application`](Self::application) of `chart` that is named, and labelled, by each element.
    fn set(&self, name: &str, elements: Value, helm: Value) -> Value {
        let Value::Object(mut template) = self.application("{{.name}}", in_git("chart", helm), &[]) else {
            unreachable!()
        };
        template.retain(|key, _| key == "metadata" || key == "spec");
        template["metadata"]["labels"] = json!({"env": "{{.name}}"});
        json!({
            "apiVersion": "argoproj.io/v1alpha1", "kind": "ApplicationSet", "metadata": {"name": name},
            "spec": {"goTemplate": true, "generators": [{"list": {"elements": elements}}], "template": template},
        })
    }

    /// Waits until Argo CD says that an Application is synced and healthy, with `api` at this tag alone.
    fn wait_until_it_runs(&self, name: &str, tag: &str) {
        let (image, mut status) = (self.registry.name("api"), Value::Null);
        let runs = eventually(&format!("{name} to run {tag}"), || {
            std::thread::sleep(std::time::Duration::from_millis(300));
            let found = self.world.cluster.read().unwrap().get(NAMESPACE, &format!("application/{name}"));
            status = found.unwrap_or_default()["status"].clone();
            let images =
                status["summary"]["images"].as_array().into_iter().flatten().filter_map(Value::as_str);
            let tags: Vec<_> = images.filter_map(|it| it.strip_prefix(&image)?.strip_prefix(':')).collect();
            Ok((tags == [tag]
                && status["sync"]["status"] == "Synced"
                && status["health"]["status"] == "Healthy")
                .then_some(()))
        });
        runs.unwrap_or_else(|error| panic!("{error}: {status}\n{:#?}", self.events()));
    }

    /// Has Argo CD compare every Application anew, and waits until it has.
    fn refresh_all(&self) {
        let annotate =
            ["annotate", "applications", "--all", "--overwrite", "argocd.argoproj.io/refresh=hard"];
        tagwright_tests::stdout(self.world.kubectl().args(annotate)).unwrap();
        let is_done = |it: &Value| {
            it["metadata"]["annotations"]["argocd.argoproj.io/refresh"].is_null() && it["operation"].is_null()
        };
        eventually("the refreshes", || {
            Ok(self.world.items("applications").iter().all(is_done).then_some(()))
        })
        .unwrap();
    }

    fn events(&self) -> Vec<String> {
        self.world.events()
    }
}

fn in_git(path: &str, helm: Value) -> Value {
    let mut source = json!({"repoURL": gitea::URL, "targetRevision": "main", "path": path});
    if !helm.is_null() {
        source["helm"] = helm;
    }
    source
}

fn tag_parameter(value: &str) -> Value {
    json!({"name": "image.tag", "value": value, "forceString": true})
}
