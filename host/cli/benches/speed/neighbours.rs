//! Whether work waits for other work that is slow: in the controller, in the service, and in pushes.

use std::net::TcpListener;
use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tagwright_tests::cluster::{ADMIN, Cluster};
use tagwright_tests::daemon::Daemon;
use tagwright_tests::git::{self, Repository};
use tagwright_tests::registry::{Access, Artifact, Scripted};
use tagwright_tests::service::{Connection, Service};
use tagwright_tests::stdout;

use crate::layouts::{application, list, write};
use crate::measure::{in_turns, median, ratio, tagwright};

const SECRET: &str = "a-secret-of-the-benchmark";

/// The controller on a real API server, with the Application `quick`.
struct Controller {
    daemon: Daemon,
    address: String,
    registry: Scripted,
    cluster: Cluster,
    pushes: usize,
}

impl Controller {
    fn start(folder: &Path) -> Result<Self> {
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
        stdout(cluster.kubectl(ADMIN).args(["wait", "--for=condition=Established", "crd", "--all"]))?;
        ["quick", "idle"].iter().for_each(|name| _ = registry.push(name, "1.0.0", &Artifact::of_day(1)));
        cluster.apply(&running("argocd", "quick", &registry.name("quick"), None).to_string())?;

        write(folder, "hooks/docker.io", SECRET)?;
        let flags = "controller --listen=127.0.0.1:0 --webhook-secrets=hooks --interval=1h --log-format=json";
        let mut command = tagwright(folder, flags);
        git::isolate(&mut command).env("KUBECONFIG", cluster.kubeconfig(ADMIN)).env("NO_PROXY", "127.0.0.1");
        // Without Helm, nobody asks for the chart.
        let git = stdout(std::process::Command::new("git").arg("--exec-path"))?;
        let mut daemon = Daemon::start(command.env("PATH", git.trim()), &folder.join("log"))?;
        let address = daemon.wait_for_line("listening on http://")?.replace(['"', '}'], "");
        daemon.wait_for_line(r#""message":"cycle""#)?;
        Ok(Self { daemon, address, registry, cluster, pushes: 0 })
    }

    fn cycles(daemon: &Daemon, cause: &str) -> Vec<Value> {
        let log = daemon.log();
        log.lines()
            .filter_map(|line| serde_json::from_str(line).ok())
            .filter(|it: &Value| it["cause"] == cause)
            .collect()
    }

    /// The time from a webhook until `quick` has the new tag, and how many objects were planned for it.
    fn webhook(&mut self) -> Result<(Duration, String)> {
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
fn running(namespace: &str, name: &str, image: &str, repository: Option<String>) -> Value {
    let helm = json!({"valuesObject": {"image": {"repository": image, "tag": "1.0.0"}}});
    let mut application = application(name, json!({"tagwright.dev/image-list": image}), helm.clone());
    application["metadata"]["namespace"] = namespace.into();
    application["spec"]["source"] = match repository {
        Some(url) => json!({"repoURL": url, "path": "chart", "helm": helm}),
        None => json!({"repoURL": "https://charts.example", "chart": "shop", "helm": helm}),
    };
    application
}

pub(crate) fn webhook_to_patch() -> Result<()> {
    let (folder, silent) = (tempfile::tempdir()?, TcpListener::bind("127.0.0.1:0")?);
    let mut controller = Controller::start(folder.path())?;
    let (alone, _) = controller.webhook()?;
    let report = |what: &str, (time, objects): (Duration, String)| {
        println!(
            "  {what}: {time:.2?}, and {objects} planned; alone {alone:.2?} (1/{:.1})",
            ratio(time, alone)
        );
    };

    let (address, idle) = (silent.local_addr()?, controller.registry.name("idle"));
    let mut unanswered = Vec::new();
    for (what, neighbour) in [
        ("beside a silent registry", running("other", "a", &format!("{address}/shop/api"), None)),
        (
            "beside a silent git server too",
            running("other", "b", &idle, Some(format!("http://{address}/env.git"))),
        ),
    ] {
        controller.cluster.apply(&neighbour.to_string())?;
        unanswered.push(silent.accept()?);
        report(what, controller.webhook()?);
    }

    controller
        .cluster
        .apply(&list((0..2_000).map(|n| running("argocd", &format!("idle-{n}"), &idle, None))))?;
    let has_all = |cycle: &Value| cycle["current"].as_str().and_then(|it| it.parse().ok()) >= Some(2_000);
    controller
        .daemon
        .wait_for("all to be planned", |it| Controller::cycles(it, "change").into_iter().find(has_all))?;
    report("among 2,000 Applications", controller.webhook()?);
    Ok(())
}

pub(crate) fn abandoned_requests() -> Result<()> {
    let (folder, silent) = (tempfile::tempdir()?, TcpListener::bind("127.0.0.1:0")?);
    let (service, registry) =
        (Service::start(&mut tagwright(folder.path(), "serve"))?, Scripted::start(Access::Open));
    registry.push("api", "1.0.0", &Artifact::of_day(1));
    let select =
        || service.post("/v1/select", "", &json!({"image": registry.name("api")}))?.json(200).map(drop);
    let before = median(select)?;
    for n in 0..20 {
        let body = json!({"image": format!("{}/shop/{n}", silent.local_addr()?)}).to_string();
        let mut caller = service.connect()?;
        caller.send(&format!(
            "POST /v1/select HTTP/1.1\r\nHost: a\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        ))?;
        sleep(Duration::from_millis(100));
    }
    let after = median(select)?;
    println!(
        "  after 20 abandoned requests: {after:.2?}, all 200; before {before:.2?} (1/{:.1})",
        ratio(after, before)
    );
    Ok(())
}

pub(crate) fn slow_repositories() -> Result<()> {
    let push = |count: usize| {
        let folder = tempfile::tempdir()?;
        let repositories: Vec<_> =
            (0..count).map(|n| Repository::with_charts(&[format!("app-{n}")])).collect();
        for (n, repository) in repositories.iter().enumerate() {
            repository.hook("pre-receive", "sleep 2");
            let name = format!("app-{n}");
            write(
                folder.path(),
                &format!("apps/{name}.yaml"),
                git::application(&name, &repository.url(), &[]),
            )?;
        }
        write(
            folder.path(),
            "tags.json",
            json!({"registry.example/shop/api": ["1.0.0", "1.1.0"]}).to_string(),
        )?;
        let mut command = tagwright(folder.path(), "apply apps --push --tags tags.json");
        git::isolate(&mut command)
            .envs([("GIT_COMMIT_USER", "tagwright"), ("GIT_COMMIT_EMAIL", "tagwright@git.example")]);
        let start = Instant::now();
        stdout(&mut command)?;
        let time = start.elapsed();
        ensure!(repositories.iter().all(|it| it.commits("main") == 2), "not all were pushed to");
        Ok(time)
    };
    let [one, many] = in_turns(|| Ok([push(1)?, push(16)?]))?;
    println!("  16 slow repositories: {many:.2?}; one takes {one:.2?} (1/{:.1})", ratio(many, one));
    Ok(())
}
