//! The controller, as the parts that measure it run it.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tagwright_tests::cluster::{ADMIN, Cluster};
use tagwright_tests::daemon::Daemon;
use tagwright_tests::registry::{Access, Artifact, Scripted};
use tagwright_tests::service::Connection;
use tagwright_tests::{git, stdout};

use crate::layouts::{application, list, write};
use crate::measure::{in_turns, tagwright};

const SECRET: &str = "a-secret-of-the-benchmark";

/// The controller on a real API server, with the Application `quick`.
pub(crate) struct Controller {
    pub(crate) daemon: Daemon,
    address: String,
    pub(crate) registry: Scripted,
    pub(crate) cluster: Cluster,
    pushes: usize,
}

impl Controller {
    pub(crate) fn start(folder: &Path, more_flags: &[&str]) -> Result<Self> {
        let (cluster, registry) = (Cluster::start(&[])?, Scripted::start(Access::Open));
        let schema =
            json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
        let definition = json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": "applications.argoproj.io"},
            "spec": {
                "group": "argoproj.io",
                "scope": "Namespaced",
                "names": {"kind": "Application", "plural": "applications"},
                "versions": [{"name": "v1alpha1", "served": true, "storage": true, "schema": schema}],
            },
        });
        let namespace = |name| json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}});
        cluster.apply(&list(["argocd", "other"].map(namespace).into_iter().chain([definition])))?;
        cluster.apply(include_str!("../../../../deploy/policy-crd.yaml"))?;
        stdout(cluster.kubectl(ADMIN).args(["wait", "--for=condition=Established", "crd", "--all"]))?;
        ["quick", "idle"].iter().for_each(|name| _ = registry.push(name, "1.0.0", &Artifact::of_day(1)));
        cluster.apply(&running("argocd", "quick", &registry.name("quick"), None).to_string())?;

        write(folder, "hooks/docker.io", SECRET)?;
        let flags = "controller --listen=127.0.0.1:0 --webhook-secrets=hooks --interval=1h --log-format=json";
        let mut command = tagwright(folder, flags);
        git::isolate(command.args(more_flags))
            .env("KUBECONFIG", cluster.kubeconfig(ADMIN))
            .env("NO_PROXY", "127.0.0.1");
        // Without Helm, nobody asks for the chart.
        let git = stdout(std::process::Command::new("git").arg("--exec-path"))?;
        let mut daemon = Daemon::start(command.env("PATH", git.trim()), &folder.join("log"))?;
        let address = daemon.wait_for_line("listening on http://")?.replace(['"', '}'], "");
        daemon.wait_for_line(r#""message":"cycle""#)?;
        Ok(Self { daemon, address, registry, cluster, pushes: 0 })
    }

    pub(crate) fn cycles(daemon: &Daemon, cause: &str) -> Vec<Value> {
        let log = daemon.log();
        log.lines()
            .filter_map(|line| serde_json::from_str(line).ok())
            .filter(|it: &Value| it["cause"] == cause)
            .collect()
    }

    /// The time from a webhook until `quick` has the new tag, and how many objects were planned for it.
    pub(crate) fn webhook(&mut self) -> Result<(Duration, String)> {
        let mut objects = String::new();
        let [time] = in_turns(|| {
            self.pushes += 1;
            let (pushes, tag) = (self.pushes, format!("1.{}.0", self.pushes));
            self.registry.push("quick", &tag, &Artifact::of_day(1));
            let (start, body) = (Instant::now(), json!({"repository": {"repo_name": "quick"}}).to_string());
            let path = format!("/webhook?type=docker.io&secret={SECRET}");
            Connection::to(&self.address)?.request("POST", &path, "", &body)?;
            let cycle =
                self.daemon.wait_for("a cycle", |it| Self::cycles(it, "webhook").get(pushes - 1).cloned())?;
            let time = start.elapsed();
            ensure!(self.cluster.get("argocd", "application/quick")?.to_string().contains(&tag), "no patch");
            cycle["objects"].as_str().context("no count")?.clone_into(&mut objects);
            Ok([time])
        })?;
        Ok((time, objects))
    }
}

/// An Application at 1.0.0, of a packaged chart or of one in `repository`.
pub(crate) fn running(namespace: &str, name: &str, image: &str, repository: Option<String>) -> Value {
    let helm = json!({"valuesObject": {"image": {"repository": image, "tag": "1.0.0"}}});
    let mut application = application(name, json!({"tagwright.dev/image-list": image}), helm.clone());
    application["metadata"]["namespace"] = namespace.into();
    application["spec"]["source"] = match repository {
        Some(url) => json!({"repoURL": url, "path": "chart", "helm": helm}),
        None => json!({"repoURL": "https://charts.example", "chart": "shop", "helm": helm}),
    };
    application
}
